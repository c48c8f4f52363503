import subprocess
import sys
import threading
from contextlib import closing

import psutil
import pytest

from docsaga.participants.errors import TransientError
from docsaga.participants.participant import Work
from docsaga.participants.runtime.children import ChildLostError, Children, Limits
from tests.site import PROJECT, eventually
from tests.workers import misbehaving
from tests.workers.test_worker import command


@pytest.fixture
def children(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))
    with closing(Children(misbehaving.build, Limits(2**28, commands_each=3), show_output=False)) as children:
        yield children


def pid_of_next(children):
    return children.perform(Work(command("plain"))).output["pid"]


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_child_is_reused_and_then_recycled(children):
    pids = [pid_of_next(children) for _ in range(4)]
    assert pids[0] == pids[1] == pids[2] != pids[3]
    assert is_gone(pids[0])


@pytest.mark.parametrize(
    ("what", "seconds", "fate"), [("hang", 1, "timeout"), ("eat", 200, "memory"), ("crash", 200, "crashed")]
)
def test_a_child_that_misbehaves_is_killed_and_the_next_command_gets_a_new_one(children, what, seconds, fate):
    first = pid_of_next(children)
    with pytest.raises(ChildLostError) as lost:
        children.perform(Work(command(what, timeout_seconds=seconds)))
    assert (lost.value.fate, is_gone(first)) == (fate, True)
    assert pid_of_next(children) != first


def test_a_child_that_died_while_idle_costs_no_command_anything(children):
    psutil.Process(first := pid_of_next(children)).kill()
    eventually(lambda: is_gone(first))
    assert pid_of_next(children) != first


def test_an_abort_kills_the_child_and_what_it_started(children):
    work = Work(command("hang"))
    threading.Thread(target=lambda: eventually(lambda: work.progress) and work.abort()).start()
    with pytest.raises(TransientError, match="interrupted"):
        children.perform(work)
    assert eventually(lambda: is_gone(work.progress.done) and is_gone(work.progress.total))


def test_a_child_dies_with_its_parent_even_while_it_holds_the_interpreter(children):
    with subprocess.Popen([sys.executable, "-m", misbehaving.__name__], stdout=subprocess.PIPE) as parent:
        pids = parent.stdout.readline().split()
        parent.kill()
    assert len(pids) == 2
    assert eventually(lambda: all(map(is_gone, pids)))


def test_the_start_of_a_child_does_not_count_as_work(children):
    class Watching(Work):
        def on_abort(self, interrupt):
            seen.append(self.working_since)

    seen, work = [], Watching(command("plain"))
    work.working_since = 0.5
    children.perform(work)
    assert seen[0] is None
    assert work.working_since > 0.5
