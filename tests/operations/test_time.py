"""Pauses and jumps of the clock. Only the process under test sees its clock move."""

import os
import signal
import time

import psutil
import pytest

from tests.http.served import Served, eventually
from tests.operations.jobs import configure_job, job_command

MOVABLE_CLOCK = """
import os, time
true_time, shift = time.time, os.environ["CLOCK_SHIFT"]
time.time = lambda: true_time() + float(os.readlink(shift))
"""

WAITING = """
import pathlib, time

def run(task):
    if task.input == "fails once" and task.attempt == 1:
        raise OSError
    pathlib.Path("started").touch()
    while task.input == "waits" and not pathlib.Path("go").exists():
        time.sleep(0.02)
    return task.attempt
"""


class ShiftedServer(Served):
    def __init__(self, site, broker_url="", **step):
        configure_job(site, WAITING, step=step, lost_after_seconds=4)
        site.write("clock/sitecustomize.py", MOVABLE_CLOCK)
        self._link = site / "clock/shift"
        self.set_clock(0)
        path = os.pathsep.join(filter(None, (str(site / "clock"), os.environ.get("PYTHONPATH"))))
        variables = {"PYTHONPATH": path, "CLOCK_SHIFT": str(self._link), "DOCSAGA_BROKER_URL": broker_url}
        super().__init__(site.folder, (site / "docsaga.toml").read_text(), **variables)

    def set_clock(self, shift_seconds):
        (draft := self._link.with_name("draft")).symlink_to(str(shift_seconds))
        draft.replace(self._link)

    def submit(self, value):
        response = self.api.post("/api/documents", params={"pipeline": "job"}, json=value)
        return response.raise_for_status().json()["id"]

    def has_event(self, saga_id, kind):
        return kind in self.run("log", saga_id, "--json").stdout

    def outcome(self, saga_id):
        return self.status(saga_id, wait=60)["state"]


def test_work_that_ends_while_docsaga_is_stopped_for_longer_than_its_timeout_has_not_timed_out(site):
    configure_job(site, WAITING, step={"timeout_seconds": 4, "attempts": 1}, patience_seconds=8)
    run = site.start(*job_command(site, ["waits"]))
    eventually((site / "started").exists)
    processes = [psutil.Process(run.pid), *psutil.Process(run.pid).children()]
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    time.sleep(5)
    (site / "go").touch()
    for process in processes:
        process.send_signal(signal.SIGCONT)
        time.sleep(0.2)
    assert run.process.wait(60) == 0


def test_a_clock_that_is_set_forward_fails_no_step_that_is_at_work(site):
    with ShiftedServer(site, attempts=1) as server:
        saga_id = server.submit("waits")
        eventually(lambda: server.has_event(saga_id, "WorkStarted"))
        for hours in (1, 2, 3):
            server.set_clock(3600 * hours)
            time.sleep(0.6)
        (site / "go").touch()
        assert server.outcome(saga_id) == "completed"


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_that_is_set_back_holds_up_neither_a_retry_nor_new_work(site, restarts, request):
    # Without a broker, a restart sends everything again whatever the time is.
    broker_url = request.getfixturevalue("rabbitmq").new_vhost() if restarts else ""
    with ShiftedServer(site, broker_url, retry_delay_seconds=600) as server:
        waiting = server.submit("fails once")
        eventually(lambda: server.has_event(waiting, "CommandFailed"))
        if restarts:
            server.child.kill()
        server.set_clock(-3600)
        if restarts:
            server.start()
        assert server.outcome(waiting) == "completed"
        # Another process leaves its work in the outbox, which the server must go on polling.
        assert server.run(*job_command(site, ["plain"])).returncode == 0
