import json
import shutil
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from docsaga.events.history import SCHEMA_VERSION
from docsaga.events.log.reading import Selection
from tests.documents import word_document
from tests.retention.traces import found_in, traces_under
from tests.servers.broker_fixtures import postgres, rabbitmq  # noqa: F401
from tests.servers.process import LOOPBACK
from tests.servers.webhook_receiver import Receiver
from tests.site import eventually, files_under
from tests.stored.writing import Driver, fixed_site

FORMATS = sorted(Path(__file__).parent.glob("format-*"))
STATES = {"running", "compensating", "completed", "failed", "cancelled", "stuck", "deleted"}
DELIVERED = {"completed", "pruned", "running", "unconverted", "failed", "cancelled", "compensating", "stuck"}


def unpack(file, site):
    with tarfile.open(file) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has no filters.
        archive.extractall(site.folder)


def test_the_present_format_has_a_stored_log():
    assert f"format-{SCHEMA_VERSION}" in [folder.name for folder in FORMATS]


@contextmanager
def unpacked(folder, kind, request):
    with fixed_site(kind) as site, Receiver() as receiver:
        site.environment |= {"HOOK_URL": receiver.url, "no_proxy": LOOPBACK}
        unpack(folder / f"{kind}.tar.xz", site)
        if kind == "postgresql":
            server = request.getfixturevalue("postgres")
            site.environment["DOCSAGA_DATABASE_URL"] = url = server.new_database()
            server.client("psql", "--set=ON_ERROR_STOP=1", "--file", site / "log.sql", url)
        yield site, receiver


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_what_a_release_stored_can_be_pruned_and_forgotten(folder, kind, request):
    with unpacked(folder, kind, request) as (site, _):
        site.call("migrate")
        before = {each["id"]: each for each in site.json("status")}
        [pruned] = site.json("prune", "--history", "0s")
        now = {each["id"]: each for each in site.json("status")}
        changed = {saga_id for saga_id, each in before.items() if now[saga_id] != each}
        assert len(changed) == pruned["histories"] and changed >= {"completed", "failed", "stuck", "deleted"}
        assert all(now[each] == before[each] | {"version": before[each]["version"] + 1} for each in changed)

        assert all(each["name"] == "" for each in site.json("delete", "--since", "2020-01-01", "--forget", "--yes"))
        site.call("replay", "--check")
        marks = ["leave", "cancelled.docx", "/documents/", "unconverted", "signalled"]
        assert traces_under(marks, *(site / each for each in (".docsaga", "a", "b", "mirror", "index"))) == {}
        if url := site.environment.get("DOCSAGA_DATABASE_URL"):
            assert found_in(request.getfixturevalue("postgres").client("pg_dump", url), marks) == []


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_replays_and_finishes(folder, kind, request):
    with unpacked(folder, kind, request) as (site, receiver):
        then = {each["id"]: each for each in map(json.loads, (site / "status.jsonl").read_text().splitlines())}
        assert {each["state"] for each in then.values()} - {"waiting"} == STATES

        site.call("migrate")
        site.call("replay", "--check")
        now = {each["id"]: each for each in site.json("status")}
        for saga_id, summary in then.items():
            outputs = [{"revision": 1, **output} for output in summary["outputs"]]
            assert {**now[saga_id], **summary, "outputs": outputs} == now[saga_id]
        assert [letter["reason"] for letter in site.json("dead-letters")] == ["malformed"]
        assert site.json("results", "completed") == [{"index": {"pictures": 2}}]

        if "trimmed" in then:
            assert site.json("log", "trimmed")[0]["version"] > 1
            assert [each["revision"] for each in site.json("reconvert", "trimmed", "reborn")] in ([5, 3], [3, 5])
            with Driver(site) as driver:
                driver.submit("forgotten", request_id="again")
            assert site.json("status", "forgotten")[0]["revision"] == 2
            site.call("delete", "trimmed", "reborn", "forgotten", "--forget")

        (site / "nothing").mkdir()
        site.call("run", "nothing")
        site.call("retry", "failed", "cancelled", "compensating", "stuck")
        mirrored = {saga_id for saga_id in then if saga_id.startswith("leave-")}
        if reviewed := then.keys() & {"waiting", "signalled"}:
            assert sorted(name for _, name in receiver.taken()) == ["signalled.docx", "waiting.docx"]
            assert site.json("results", "signalled") == [{"ask": {"by": "Ada"}}]
            site.call("signal", "waiting~1", "ask")
        assert {each["id"] for each in site.json("status", "--state", "completed")} == DELIVERED | mirrored | reviewed
        assert files_under(site / "index").keys() == DELIVERED
        assert len(files_under(site / "a")) == len(files_under(site / "b")) == 3 * len(DELIVERED)
        site.call("verify")

        [renewed] = site.json("reconvert", "completed")
        outputs = [(each["markdown"], each["revision"]) for each in renewed["outputs"]]
        assert outputs == [(each["markdown"], 2) for each in then["completed"]["outputs"]]
        assert files_under(site / "index").keys() == DELIVERED - {"completed"} | {"completed~2"}
        assert len(files_under(site / "a")) == len(files_under(site / "b")) == 3 * len(DELIVERED)
        if mirrored:
            before = {each: each.stat().st_mtime_ns for each in (site / "mirror").rglob("[!.]*")}
            assert site.json("sync") == []
            assert {each: each.stat().st_mtime_ns for each in (site / "mirror").rglob("[!.]*")} == before
            site.write("drive/hr/leave.docx", word_document("Amended"))
            assert [(each["change"], each["revision"]) for each in site.json("sync")] == [("updated", 3)]
        site.call("verify")

        site.call("delete", "--since", "2020-01-01", "--yes")
        assert not any(files_under(site / each) for each in ("a", "b", "mirror", "index", ".docsaga/working"))


def test_a_folder_of_format_1_is_not_marked_before_some_of_its_output_is_seen():
    with fixed_site("sqlite") as site:
        unpack(FORMATS[0] / "sqlite.tar.xz", site)
        site.environment["DOCSAGA_PATIENCE_SECONDS"] = "1"
        (site / "a").rename(site / "unmounted")
        site.write("a/stray.txt", "Left on the mount point.")
        assert "mount that" in site.call("run", site.write("new.txt", "New"), expect=1).stderr
        assert "mount that" in site.call("delete", "completed", expect=1).stderr
        assert [each.name for each in (site / "a").iterdir()] == ["stray.txt"]
        shutil.rmtree(site / "a")
        (site / "unmounted").rename(site / "a")
        assert site.json("delete", "completed")[0]["state"] == "deleted"


@pytest.mark.parametrize("secret", ["restricted", "link", "root"])
def test_the_first_pass_withdraws_what_format_2_published_and_should_not_have(secret):
    with fixed_site("sqlite") as site:
        unpack(FORMATS[1] / "sqlite.tar.xz", site)
        site.environment["HOOK_URL"] = f"http://{LOOPBACK}:1"
        site.environment["DOCSAGA_PATIENCE_SECONDS"] = "1"
        file = site / "drive/hr/leave.docx"
        if secret == "link":
            file.symlink_to(file.rename(site / "elsewhere.docx"))
        else:
            (file if secret == "restricted" else site / "drive").chmod(0o700)
        assert (site / "mirror/hr/leave.docx.md").exists()
        site.call("sync", expect=None)
        is_closed = not (site / "mirror").stat().st_mode & 0o077
        assert (is_closed, (site / "mirror/hr/leave.docx.md").exists()) == (secret == "root",) * 2


def test_an_embedded_backup_that_was_taken_in_mid_run_is_restored_and_finished(site):
    for number in range(5):
        site.write(f"in/{number}.docx", word_document(f"Document {number}"))
    run = site.start("run", "in")
    with closing(site.resources()) as resources:
        eventually(lambda: resources.has_log and len(resources.reader.ids(Selection())) == 5)
    site.call("backup", "backup")
    assert run.process.wait(120) == 0
    delivered = files_under(site / "out")

    for lost in (".docsaga", "out", "in"):
        shutil.rmtree(site / lost)
    (site / "backup").rename(site / ".docsaga")
    site.call("replay", "--check")
    site.call("retry", "--state", "running")
    site.call("verify", "--repair")

    assert files_under(site / "out") == delivered


def test_a_postgresql_backup_is_restored_beside_an_empty_broker_and_finished(site, postgres, rabbitmq):  # noqa: F811
    site.configure(lost_after_seconds=3)
    site.write("a.docx", word_document())
    site.environment |= {"DOCSAGA_DATABASE_URL": postgres.new_database(), "DOCSAGA_BROKER_URL": rabbitmq.new_vhost()}
    before = site.start("coordinator"), site.start("worker", "intake")
    [accepted] = site.json("submit", "a.docx")
    postgres.client("pg_dump", "--format=custom", "--file", site / "log.dump", site.environment["DOCSAGA_DATABASE_URL"])
    for process in before:
        process.kill()

    site.environment |= {"DOCSAGA_DATABASE_URL": postgres.new_database(), "DOCSAGA_BROKER_URL": rabbitmq.new_vhost()}
    postgres.client("pg_restore", "--no-owner", "--dbname", site.environment["DOCSAGA_DATABASE_URL"], site / "log.dump")
    site.start("coordinator"), site.start("worker", "all")

    assert site.json("status", accepted["id"], "--watch")[-1]["state"] == "completed"
    site.call("verify")
