"""The embedded service's workers in processes of their own, as for a large job."""

import logging
import os

import psutil
import pytest

import docsaga
from docsaga.wiring import dispatcher, service
from tests.documents import word_document
from tests.site import eventually, files_under

FILES = 40


@pytest.fixture
def client(site, monkeypatch):
    monkeypatch.setattr(dispatcher, "LARGE_JOB", FILES)
    monkeypatch.setattr(service, "processes_that_fit", lambda _: 2)
    site.configure()
    with docsaga.Client(site / "docsaga.toml", environment={"DOCSAGA_PATIENCE_SECONDS": "8"}) as client:
        yield client
    assert child_workers() == []


def child_workers():
    children = (each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE)
    return [each for each in children if "docsaga.wiring.child_worker_main" in each.cmdline()]


def save_all(site, text):
    for number in range(FILES):
        os.utime(site.write(f"in/{number}.docx", word_document(f"{text} {number}")), (1000 + len(text),) * 2)


def test_a_large_job_is_converted_delivered_replaced_and_erased_by_other_processes(site, client):
    for text, workers in (("First", 2), ("Edited", 3)):
        save_all(site, text)
        assert [each.state for each in client.sync(site / "in", to=site / "out")] == ["completed"] * FILES
        assert len(child_workers()) == workers
        assert all(f"{text} {each}" in (site / f"out/{each}.docx.md").read_text() for each in range(FILES))
    site.call("delete", "--state", "completed", "--yes", "--wait")
    assert files_under(site / "out") == files_under(site / ".docsaga/working") == {}


def test_this_process_takes_over_the_commands_of_a_child_that_dies(site, client, caplog):
    save_all(site, "First")
    changes = client.sync(site / "in", to=site / "out")
    first = next(iter(changes))
    for child in child_workers():
        child.kill()
    assert [each.state for each in (first, *changes)] == ["completed"] * FILES
    eventually(lambda: caplog.text.count("process has ended") == 2)
    save_all(site, "Edited")
    assert [each.state for each in client.sync(site / "in", to=site / "out")] == ["completed"] * FILES
    site.call("verify")


def test_a_childs_warning_is_logged_by_this_process(site, client, caplog):
    caplog.set_level(logging.WARNING, "docsaga")
    save_all(site, "First")
    [document, *_] = client.sync(site / "in", to=site / "out")
    (site / "out").rename(site / "away")
    site.start("delete", document.id)
    eventually(lambda: "so it is not the destination that docsaga delivered to" in caplog.text)
    (site / "away").rename(site / "out")
