import pytest

from tests.operations.jobs import configure_job, result_of, run_jobs
from tests.site import files_under

FORKING = """
import os, sys

def run(task):
    pid = os.fork()
    if pid == 0:
        task.progress(1, 2)
        if task.input == "exits":
            sys.exit(3)
        if task.input == "raises":
            os.close(2)
            raise KeyError
        return "from the fork"
    return [task.input, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])]
"""

POOLS = """
import multiprocessing

def square(number):
    return number * number

def run(task):
    with multiprocessing.get_context(task.input).Pool(1) as pool:
        return pool.map(square, [2, 3])
"""


@pytest.mark.parametrize("kind", ["def run", "async def run"])
def test_a_fork_of_a_handler_ends_as_a_script_would_and_answers_for_no_document(site, kind):
    configure_job(site, FORKING.replace("def run", kind))
    summaries = run_jobs(site, ["exits", "returns", "raises"])
    assert [result_of(site, each) for each in summaries] == [["exits", 3], ["returns", 0], ["raises", 1]]
    assert len(files_under(site / ".docsaga/working")) == 2 * len(summaries)


def test_multiprocessing_runs_functions_of_the_handlers_file_whatever_that_is_called(site):
    configure_job(site, POOLS, file="v1.2/json.py", step={"timeout_seconds": 60, "attempts": 1})
    assert [result_of(site, each) for each in run_jobs(site, ["fork", "spawn", "forkserver"])] == [[4, 9]] * 3


def test_a_handler_that_dies_while_its_fork_lives_has_crashed(site):
    source = "import os, time\n\ndef run(task):\n    os._exit(7) if os.fork() else time.sleep(300)\n"
    configure_job(site, source, step={"timeout_seconds": 30, "attempts": 1})
    assert run_jobs(site, [1], expect=1)[0]["error"]["code"] == "crashed"


def test_a_handler_imports_its_own_events_py(site):
    site.write("events.py", "NAME = 'mine'\n")
    configure_job(site, "import events\n\ndef run(task):\n    return events.NAME\n")
    assert result_of(site, *run_jobs(site, [1])) == "mine"
