"""One client on the embedded system, shared by the tests."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import msgspec
import pytest

import docsaga
from tests.documents import picture, word_document
from tests.python.program import SETTINGS, STEPS, Program
from tests.servers.process import fresh_name
from tests.site import Site, eventually, files_under
from tests.sync.drive import save


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("python"))


@pytest.fixture(scope="module")
def client(home):
    reviewed = {"deliver": True, "steps": {"review": {"handler": f"{STEPS}:review_edits"}}}
    settings = {
        "convert": {"chunks": True, "max_file_bytes": 100_000},
        "pipelines": SETTINGS["pipelines"] | {"reviewed": reviewed},
        "sync": {"reviewed": {"source": "drive", "to": "./reviewed", "pipeline": "reviewed"}},
    }
    with Program(home, **settings).client() as client:
        yield client


def refusal(kind, call, *arguments, **options):
    with pytest.raises(kind) as raised:
        call(*arguments, **options)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.code, str(copy)) == (raised.value.code, str(raised.value))
    return copy.code


def test_a_file_is_one_document_as_a_path_as_bytes_and_from_the_command_line(client, home):
    path = home.write("Отчёт.docx", word_document("The words."))
    document = client.submit(path.read_bytes(), name=path.name, wait=True)
    assert (document.state, document.sources) == ("completed", [])

    again = client.submit(path, wait=True)
    assert (again.id, again.revision, again.sources) == (document.id, 1, [str(path)])
    assert client.submit(str(path)) == again == client.status(path)
    assert home.json("run", path) == [msgspec.json.decode(msgspec.json.encode(again))]
    assert client.events(document.id) == home.json("log", document.id)

    delivered = home / "out" / document.outputs[0].markdown
    assert client.status(delivered).id == document.id
    assert client.markdown(document.id) == delivered.read_text()
    assert client.pictures(document.id) == {"pictures/001.png": picture(0)}
    assert [chunk.text for chunk in client.chunks(document.id)] == ["The words."]

    assert client.reconvert(document.id, outdated=True, wait=True).revision == 1
    assert client.submit(path, reconvert=True, wait=True).revision == 2
    assert client.delete(document.id, wait=True).state == "deleted"
    assert not delivered.exists() and path.exists()
    assert refusal(docsaga.RequestError, client.markdown, document.id) == "erased"


def test_a_folder_and_an_id_of_ones_own(client, home):
    document = client.submit(b"Ten.", name="a.txt", id="invoice-10", to=home / "own", priority="bulk", wait=True)
    assert files_under(home / "own")["invoice-10/a.md"] == b"Ten.\n"
    shutil.rmtree(home / "own")
    client.submit(b"Ten.", name="a.txt", id="invoice-10", to=home / "own", wait=True)
    assert files_under(home / "own")["invoice-10/a.md"] == b"Ten.\n"
    assert refusal(docsaga.RequestError, client.submit, b"Other.", name="a.txt", id=document.id) == "id_taken"
    assert refusal(docsaga.RequestError, client.delete, "invoice-1") == "unknown"
    assert refusal(docsaga.RequestError, client.cancel, document.id) == "completed"


def test_a_failure_is_a_state_and_can_be_retried(client, home):
    since, order = datetime.now(UTC), home.write("fail", "")
    document = client.submit_input({"fail": "fail"}, pipeline="obey", wait=True)
    assert (document.state, document.error.step) == ("failed", "act")
    assert client.list(state="failed", code=[document.error.code], since=since) == [document]
    assert client.list(state="stuck") == client.list(limit=0) == []

    order.unlink()
    assert client.retry(document.id, wait=True).state == "completed"
    assert client.results(document.id) == {"act": {"fail": "fail"}}
    assert client.submit(home.write("same.json", '{ "fail":"fail" }'), pipeline="obey").id == document.id
    assert refusal(docsaga.RequestError, client.markdown, document.id) == "no_markdown"


def test_a_wait_times_out_and_the_work_goes_on(client, home):
    order = home.write("hold", "")
    held, dropped = (client.submit_input({"hold": "hold", "n": n}, pipeline="obey") for n in range(2))
    assert held.state == "running"
    assert refusal(TimeoutError, client.wait, held.id, timeout_seconds=0.05) == "timeout"
    assert client.cancel(dropped.id, wait=True).state == "cancelled"
    order.unlink()
    eventually(lambda: client.status(held.id).state == "completed")


def test_a_signal_ends_a_wait(client):
    approved, rejected = (client.submit_input({"ask": n}, pipeline="obey", wait=True) for n in (1, 2))
    assert (approved.state, [each.message for each in approved.awaiting]) == ("waiting", ["Is it right?"])
    assert client.wait(approved.id) == approved
    assert refusal(docsaga.UsageError, client.signal, approved.id, "act", result=1, fail="No.") == "usage"
    assert refusal(docsaga.RequestError, client.signal, approved.id, "act", result=float("nan")) == "invalid_input"
    refusal(docsaga.RequestError, client.signal, f"{approved.id}~2", "act")

    assert client.signal(approved.id, "act", result={"by": "Ada"}, wait=True).state == "completed"
    assert client.results(approved.id) == {"act": {"by": "Ada"}}
    assert "No." in client.signal(rejected.id, "act", fail="No.", wait=True).error.message


def test_a_reviewer_reads_the_revision_that_waits(client, home):
    for content in (b"Old.", b"Newer."):
        save(home, "a.txt", content=content)
        [change] = client.sync("reviewed")
    assert change.state == "waiting"
    assert (client.markdown(change.id), client.markdown(f"{change.id}~2")) == ("Old.\n", "Newer.\n")
    assert refusal(docsaga.RequestError, client.markdown, f"{change.id}~3") == "old_revision"
    client.signal(f"{change.id}~2", "review", wait=True)
    assert refusal(docsaga.RequestError, client.markdown, f"{change.id}~1") == "old_revision"
    assert client.markdown(change.id) == "Newer.\n"


def test_threads_share_a_client(client):
    def result(number):
        return client.results(client.submit_input({"n": number // 2}, pipeline="obey", wait=True).id)["act"]["n"]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(result, range(24))) == [number // 2 for number in range(24)]


def test_wrong_arguments_submit_nothing(client, home):
    before, file = client.list(limit=None), home.write("fine.txt", "Fine.")
    for source in (home.folder, home / "missing.txt", "", "a\0b", 7, None, b"no name", home.write("~$a.docx", "x")):
        assert refusal(docsaga.UsageError, client.submit, source) == "usage"
    wrong = ({"name": "a"}, {"id": "A B"}, {"id": 7}, {"priority": "now"}, {"pipeline": "none"}, {"to": [3]})
    assert refusal(docsaga.UsageError, client.submit, b"x", name="\ud800") == "usage"
    for options in wrong:
        assert refusal(docsaga.UsageError, client.submit, file, **options) == "usage"
    for options in ({"state": "done"}, {"limit": -1}, {"since": "2h"}):
        assert refusal(docsaga.UsageError, client.list, **options) == "usage"
    assert refusal(docsaga.UsageError, client.submit, home.write("two.jsonl", "1\n2\n"), pipeline="obey") == "usage"
    assert refusal(docsaga.UsageError, client.submit, b"{}", name="a.json", pipeline="obey") == "usage"
    assert refusal(docsaga.UsageError, client.submit_input, {}, pipeline="default") == "usage"
    assert refusal(docsaga.UsageError, client.sync, file) == "usage"
    assert refusal(docsaga.UsageError, docsaga.Client, home / "missing.toml") == "usage"

    assert refusal(docsaga.RequestError, client.submit, bytes(100_001), name="a.txt") == "too_large"
    assert refusal(docsaga.RequestError, client.submit, file, pipeline="obey") == "invalid_input"
    for value in (float("inf"), {1, 2}, "\ud800"):
        assert refusal(docsaga.RequestError, client.submit_input, value, pipeline="obey") == "invalid_input"
    for given in ("nothing", "No Id", home / "missing.txt"):
        assert refusal(docsaga.RequestError, client.status, given) == "unknown"
    assert refusal(docsaga.ServiceError, client.submit, file, to=file / "below") != "internal"
    assert client.list(limit=None) == before


def test_sync_gives_each_change_and_says_when_it_could_not_finish(client, home):
    site = Site(home / fresh_name())

    def sync(**options):
        return client.sync(site / "drive", to=site / "mirror", exclude="*.tmp", **options)

    def changes(**options):
        return {each.path: (each.change, each.state) for each in sync(**options)}

    for name, content in {"a.txt": b"One.", "b.txt": b"Two.", "empty.txt": b"", "c.tmp": b"No."}.items():
        save(site, name, content=content)
    assert changes(dry_run=True).keys() == {"a.txt", "b.txt", "empty.txt"} and not (site / "mirror").exists()
    assert changes() == dict.fromkeys(("a.txt", "b.txt"), ("added", "completed")) | {"empty.txt": ("added", "failed")}
    assert changes() == {}

    save(site, "a.txt", content=b"Edited.")
    (site / "drive/b.txt").unlink()
    held = sync(max_delete=0)
    assert next(held).change == "updated"
    assert refusal(docsaga.SyncError, next, held) == "held_back"
    assert refusal(docsaga.SyncError, changes) == "held_back"
    assert changes(max_delete=1) == {"b.txt": ("removed", "deleted")}

    shutil.rmtree(site / "drive")
    assert refusal(docsaga.SyncError, changes) == "unfinished"
    assert "a.txt.md" in files_under(site / "mirror")
