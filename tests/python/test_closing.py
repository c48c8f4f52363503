"""Who does the work, and what becomes of it when a client ends."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import docsaga
from tests.python.program import STEPS
from tests.site import eventually, files_under
from tests.sync.drive import save


def threads_since(before):
    """A worker's idle threads end by themselves, a little later."""
    return {each.name for each in set(threading.enumerate()) - before} & {"coordinator", "sync", "client"}


def test_looking_leaves_no_home(program, site):
    with program.client() as client:
        assert client.list() == []
        with pytest.raises(docsaga.RequestError):
            client.delete("nothing")
    assert not (site / ".docsaga").exists()
    with pytest.raises(docsaga.UsageError, match="closed"):
        client.list()


def test_closing_finishes_documents_and_passes_that_nobody_waited_for(program, site):
    before = set(threading.enumerate())
    save(site, "a.txt", content=b"One.")
    with pytest.raises(docsaga.SyncError, match="unmounted"), program.client() as client:
        document = client.submit(b"Two.", name="b.txt")
        client.sync(site / "drive", to=site / "mirror")
        client.sync(site / "unmounted", to=site / "other")
    assert "a.txt.md" in files_under(site / "mirror")
    assert files_under(site / "out")[f"{document.id}/b.md"] == b"Two.\n"
    assert not threads_since(before)


def test_a_pass_stops_when_its_reader_leaves(program, site):
    steps = {"act": {"handler": f"{STEPS}:hold_file"}}
    program.configure(pipelines={"hold": {"steps": steps}}, sync={"drive": {"source": "drive", "pipeline": "hold"}})
    save(site, "a.txt", content=b"One.")
    save(site, "b.txt", content=b"Two.")
    before, order = set(threading.enumerate()), site.write("hold-b.txt", "")
    with program.client() as client:
        assert next(client.sync()).path == "a.txt"
        eventually(lambda: "sync" not in threads_since(before))
        order.unlink()
    with program.client() as client:
        assert [each.state for each in client.list()] == ["completed"] * 2


def test_a_second_client_leaves_the_work_to_the_first_and_takes_it_over(program, site):
    order = site.write("hold", "")
    with program.client() as second, ThreadPoolExecutor() as threads:
        with pytest.raises(KeyError), program.client() as first:
            first.submit_input({}, pipeline="obey")
            assert second.submit_input({"n": 1}, pipeline="obey", wait=True).state == "completed"
            held = second.submit_input({"hold": "hold"}, pipeline="obey")
            waiting = threads.submit(first.wait, held.id)
            eventually((site / f"began-{held.id}").exists)
            raise KeyError
        assert "closed" in str(waiting.exception())
        assert second.status(held.id).state == "running"
        order.unlink()
        eventually(lambda: second.status(held.id).state == "completed")


def test_a_dropped_client_finishes_and_gives_the_home_up(program):
    before = set(threading.enumerate())
    document = program.client().submit_input({}, pipeline="obey")
    eventually(lambda: not threads_since(before))
    with program.client() as client:
        assert client.status(document.id).state == "completed"


def test_documents_wait_for_a_service_that_is_away_and_closing_says_so(program, site):
    program.configure(patience_seconds=0.5)
    site.write("away", "")
    client = program.client()
    first = client.submit_input({"away": "away"}, pipeline="obey")
    eventually(lambda: any("away" in event.get("reason", "") for event in client.events(first.id)))
    assert client.submit_input({"away": "away", "n": 2}, pipeline="obey").state == "running"
    with pytest.raises(docsaga.ServiceError, match=r"its service is away.*safe in the log"):
        client.close()


def test_a_handler_that_cannot_be_loaded_is_known_before_anything_is_submitted(program, site):
    site.write("broken.py", "import no_such_package\ndef run(task): pass")
    program.configure(pipelines={"broken": {"input": "json", "steps": {"act": {"handler": "broken.py:run"}}}})
    with program.client() as client:
        with pytest.raises(docsaga.UsageError, match="no_such_package"):
            client.submit_input(1, pipeline="broken")
        assert client.list() == []
