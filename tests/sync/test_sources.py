"""What a pass makes of its source, and what it says about it."""

import os
import time
from contextlib import closing

import docsaga
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.opening import open_store
from tests.http.served import Served
from tests.servers.fault_proxy import FaultProxy, Refusal
from tests.servers.small_disk import as_root, exfat_disk
from tests.servers.store_fixtures import moto, settings_from  # noqa: F401
from tests.site import eventually
from tests.sync.drive import changes, report, save, save_texts, sync, texts


def test_two_files_of_one_size_and_time_that_are_swapped_get_each_others_text(site):
    for name in "ab":
        os.utime(save(site, f"{name}.txt", content=name.encode()), (1e9, 1e9))
    sync(site)
    for old, new in ("ac", "ba", "cb"):
        (site / f"drive/{old}.txt").rename(site / f"drive/{new}.txt")
    assert (len(sync(site)), texts(site)) == (2, {"a.txt": "b", "b.txt": "a"})


def test_a_source_that_ignores_case_loses_the_old_spelling_of_a_renamed_file(site):
    with exfat_disk(site / "drive"):
        save_texts(site, ["report.txt", "stays.txt"])
        sync(site)
        (site / "drive/report.txt").rename(site / "drive/Report.txt")
        assert changes(site) == {"report.txt": "removed", "Report.txt": "added"}


def test_a_mark_in_the_source_hides_only_markdown_that_docsaga_delivered(site):
    own = {"notes.md", "hr/leave.md", "pictures/2024.txt"}
    save_texts(site, own)
    sync(site)
    site.call("run", "drive/notes.md", "--to", "drive")
    site.write("drive/copied.txt.md", (site / "mirror/notes.md.md").read_bytes())
    assert (changes(site), texts(site).keys()) == ({}, own)


def test_a_file_that_is_no_longer_included_is_removed(site):
    save_texts(site, ["a.txt", "secrets.env", "edited.env"])
    assert len(sync(site, "--include", "*.env")) == 3
    save(site, "edited.env", content=b"KEY=new")
    assert changes(site) == {"secrets.env": "removed", "edited.env": "removed"}


def test_an_object_that_fails_once_is_read_again_and_one_that_keeps_failing_harms_only_itself(site, moto):  # noqa: F811
    with FaultProxy(moto.url) as proxy:
        table = moto.table(url=proxy.url)
        site.configure(stores={"inbox": table})
        (store := open_store(settings_from(table), setting="test")).prepare()
        for name in "abc":
            small_objects.write(store, f"{name}.txt", name.encode())
        faults = {"a.txt": iter([Refusal(503, "SlowDown")]), "b.txt": iter([Refusal(500)] * 100)}
        proxy.inject(lambda request: next(faults.get(request.path.rpartition("/")[2], iter(())), None))
        found = site.json("sync", "inbox:", "--to", "mirror", expect=1)
        assert {each["path"]: each["state"] for each in found} == {
            "a.txt": "completed",
            "b.txt": "failed",
            "c.txt": "completed",
        }
        proxy.heal()
        assert [each["path"] for each in site.json("sync", "inbox:", "--to", "mirror")] == ["b.txt"]


def test_a_folder_that_cannot_be_read_is_called_a_folder_and_its_files_are_named(site):
    site.drop_privileges()
    save_texts(site, ["a.txt", "hr/b.txt"])
    sync(site)
    (site / "drive/hr").chmod(0o055)
    said = site.call("sync", "drive", "--to", "mirror", "--restricted", expect=3)
    assert "hr cannot be read" in said.stderr and "1 file" not in said.stdout
    assert report(site, "--restricted", expect=3) == {"hr": "unreadable", "hr/b.txt": "unreadable"}
    (site / "drive/hr").chmod(0o755)
    assert (report(site), len(texts(site))) == ({}, 2)


def test_a_file_that_another_user_keeps_writing_is_left_by_a_pass(site):
    site.drop_privileges()
    with site.write("drive/theirs.txt", "Half").open("a") as file:
        as_root("chown", "nobody", file.name)
        running = site.start("sync", "drive", "--to", "mirror")
        while running.running:
            print("and more", file=file, flush=True)
            eventually(lambda: not running.running or os.fstat(file.fileno()).st_mtime < time.time() - 2)
    assert ("still being written" in running.output(), texts(site)) == (True, {})


def test_every_interface_selects_by_source_and_by_age_and_the_counts_follow_the_log(site):
    save_texts(site, ["a.txt", "b.txt"])
    save(site, "broken.docx", content=b"PK\3\4")
    site.write("other/c.txt", "Another source.")
    tables = {"drive": {"source": "drive", "to": "mirror"}, "other": {"source": "other", "to": "second"}}
    site.configure(sync=tables)
    site.call("sync", expect=1)
    site.configure(sync=tables, convert={"chunks": True})
    site.call("reconvert", "drive/a.txt")

    assert {each["name"] for each in site.json("status", "--outdated")} == {"b.txt", "c.txt"}
    assert [each["name"] for each in site.json("status", "--source", "drive", "--outdated")] == ["b.txt"]
    assert "The sources are drive, other." in site.call("status", "--source", "typo", expect=2).stderr
    with closing(docsaga.Client(site / "docsaga.toml", environment=site.environment)) as client:
        assert [each.name for each in client.list(source="other", outdated=True)] == ["c.txt"]
    with Served(site.folder, (site / "docsaga.toml").read_text()) as server:

        def counts():
            return {name: count for name, count in server.api.get("/api/sources").json()[0]["files"].items() if count}

        listed = server.api.get("/api/documents", params={"source": "drive", "outdated": True}).json()["documents"]
        assert [each["name"] for each in listed] == ["b.txt"]
        assert server.api.get("/api/counts", params={"source": "typo"}).status_code == 422
        assert [(each["path"], each["condition"]) for each in server.api.get("/api/sources/drive/files").json()] == [
            ("broken.docx", "failed")
        ]
        assert counts() == {"current": 2, "failed": 1, "outdated": 1}
        save(site, "broken.docx", "Mended")
        server.api.post("/api/reconversions", params={"source": "drive"})
        eventually(lambda: counts() == {"current": 3})


def test_doctor_tries_each_source_and_no_destination_that_nobody_named(site):
    save_texts(site, ["a.txt"])
    site.configure(sync={"drive": {"source": "drive", "to": "mirror"}, "away": {"source": "no", "to": "second"}})
    checks = {each["subject"]: each["well"] for each in site.json("doctor", expect=1)}
    assert (checks["sync.drive"], checks["sync.away"], (site / "out").exists()) == (True, False, False)
    assert "[sync.NAME]" in site.call("sync", "--help").stdout
