"""What becomes of a handler that fails, in each way that it can. All of this is embedded."""

import json
import re
from pathlib import Path

import pytest

from docsaga.events.saga_events import CommandDeferred, CommandFailed
from tests.site import Site, files_under
from tests.steps.handlers import SECRET
from tests.steps.scene import events_of, journal, json_pipeline, line_of, results_of, run_each, step, write_lines

RAISING = {"raises": "ValueError", "exits politely": "SystemExit", "is cancelled": "CancelledError"}
NOT_JSON = ["returns a set", "returns nan", "returns half a letter"]


class OneRun:
    """One process for all the handlers that leave their own process alive."""

    def __init__(self, site):
        names = [*RAISING, *NOT_JSON, "flaky", "gives up", "unavailable", "warns"]
        site.environment["DOCSAGA_LOG_LEVEL"] = "debug"
        site.configure(pipelines={"p": json_pipeline(work=step("misbehave"))})
        write_lines(site, "inputs.jsonl", [{"name": name} for name in names])
        self.site = site
        self.process = site.call("run", "inputs.jsonl", "--pipeline", "p", "--json", expect=1)
        self.ended = {names[line_of(each) - 1]: each for each in map(json.loads, self.process.stdout.splitlines())}

    def attempts(self, name):
        return [entry["attempt"] for entry in journal(self.site, id=self.ended[name]["id"])]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return OneRun(Site(tmp_path_factory.mktemp("site")))


def test_an_exception_is_tried_again_under_the_same_key(run):
    assert (run.ended["flaky"]["state"], run.attempts("flaky")) == ("completed", [1, 2, 3])
    assert len({entry["key"] for entry in journal(run.site, id=run.ended["flaky"]["id"])}) == 1


@pytest.mark.parametrize("name", RAISING)
def test_spent_attempts_fail_the_run_and_say_where_the_traceback_is(run, name):
    error = run.ended[name]["error"]
    assert (error["code"], run.attempts(name)) == ("step_error", [1, 2, 3])
    assert re.search(rf"raised {RAISING[name]} at handlers\.py:\d+", error["message"])
    assert SECRET in Path(error["message"].rpartition(" is in ")[2]).read_text()


def test_neither_an_exceptions_text_nor_a_result_is_in_the_log_or_a_log_line(run):
    assert results_of(run.site, run.ended["flaky"]["id"]) == {"work": SECRET}
    log = b"".join(content for name, content in files_under(run.site / ".docsaga").items() if "sqlite" in name)
    assert b"step_error" in log and "step_error" in run.process.stderr
    assert SECRET.encode() not in log and SECRET not in run.process.stdout + run.process.stderr


def test_a_permanent_error_is_not_tried_again(run):
    error = run.ended["gives up"]["error"]
    assert (error["code"], error["message"]) == ("no_account", "There is no such account.")
    assert run.attempts("gives up") == [1]


def test_waiting_for_a_service_uses_no_attempt(run):
    assert (run.ended["unavailable"]["state"], run.attempts("unavailable")) == ("completed", [1, 1, 1])
    reasons = [event.reason for event in events_of(run.site, run.ended["unavailable"]["id"], CommandDeferred)]
    assert 'Step "work" is deferred: the ledger is down.' in reasons


@pytest.mark.parametrize("name", NOT_JSON)
def test_a_result_that_is_not_json_fails_at_once(run, name):
    assert (run.ended[name]["error"]["code"], run.attempts(name)) == ("bad_output", [1])


def test_a_warning_reaches_the_document_though_it_and_the_progress_are_not_json(run):
    assert run.ended["warns"]["state"] == "completed"
    assert run.ended["warns"]["warnings"] == [{"code": "odd", "message": "caf\\udce9 is odd"}]


def test_a_handler_that_hangs_dies_or_eats_memory_harms_only_its_own_saga(site):
    work = step("misbehave", undo="undo", attempts=1, timeout_seconds=3, memory_limit_bytes=300 * 2**20, concurrency=2)
    site.configure(pipelines={"p": json_pipeline(work=work)})
    names = ["hangs", "well 1", "exits", "well 2", "segfaults", "well 3", "eats memory", "well 4"]
    ended = run_each(site, "p", [{"name": name} for name in names], expect=1)

    errors = {name: summary["error"] for name, summary in ended.items() if summary["state"] != "completed"}
    codes = {name: error["code"] for name, error in errors.items()}
    assert codes == {"hangs": "timeout", "exits": "crashed", "segfaults": "crashed", "eats memory": "memory"}
    assert "exit 7" in errors["exits"]["message"] and "Segmentation fault" in errors["segfaults"]["message"]
    assert {entry["id"] for entry in journal(site, what="undo")} == {ended[name]["id"] for name in errors}
    assert not [event for name in names[1::2] for event in events_of(site, ended[name]["id"], CommandFailed)]


def test_only_a_deadline_ends_the_wait_for_a_service(site):
    site.configure(pipelines={"p": json_pipeline(work=step("misbehave", attempts=1, deadline_seconds=1.5))})
    (summary,) = run_each(site, "p", [{"name": "always unavailable"}], expect=1).values()
    assert (summary["state"], summary["error"]["code"]) == ("failed", "deadline")


@pytest.mark.parametrize(
    ("code", "cause"),
    [("import nowhere\ndef run(task): pass", "No module named 'nowhere'"), ("run = 5", "not a function")],
)
def test_a_handler_that_cannot_be_loaded_is_refused_before_anything_is_submitted(site, code, cause):
    site.write("mine.py", code)
    site.configure(pipelines={"p": json_pipeline(work={"handler": "mine.py:run"})})
    complaint = site.call("run", site.write("one.json", "1"), "--pipeline", "p", expect=2).stderr
    assert cause in complaint and "Nothing was submitted" in complaint
    assert not files_under(site / ".docsaga/working")
