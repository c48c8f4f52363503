"""A mirror follows its source."""

import csv
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import unicodedata
from collections import Counter
from contextlib import closing

from tests.documents import word_document
from tests.site import SAMPLES, eventually, files_under
from tests.sync.drive import changes, mirrored, save, sync, texts

HOLD = """
import os, time

def run(task):
    open("began", "w").close()
    while os.path.exists("hold"):
        time.sleep(0.02)
    return [task.source, task.revision, [each.markdown for each in task.deliveries]]
"""


def events(site):
    with closing(sqlite3.connect(site / ".docsaga/log.sqlite")) as log:
        return log.execute(
            'SELECT count(*), count(*) FILTER (WHERE data LIKE \'%"stage":"convert"%\') FROM events'
        ).fetchone()


def test_additions_edits_renames_reverts_and_removals_are_followed_and_a_quiet_pass_does_nothing(site):
    for name in ("hr/leave.docx", "old.docx", "drafts/x.docx", "same/1.docx", "same/2.docx"):
        save(site, name, name.partition("/")[0], pictures=2)
    assert set(changes(site, "--dry-run").values()) == {"added"}
    assert sorted(path.name for path in site.folder.iterdir()) == ["drive"]
    first = sync(site)["hr/leave.docx"]
    assert (first["outputs"][0]["markdown"], events(site)[1]) == ("hr/leave.docx.md", 4)
    assert first["outputs"][0]["pictures"][0] == "hr/leave.docx.pictures/001.png"
    fields = mirrored(files_under(site / "mirror"))["hr/leave.docx"][0]
    assert (list(fields)[:6], fields["id"]) == (
        ["source", "sha256", "id", "revision", "engine", "warnings"],
        first["id"],
    )

    before = events(site)
    save(site, "old.docx", "old.docx", pictures=2)
    assert (
        site.call("sync", "drive", "--to", "mirror").stdout
        == "0 added, 0 updated, 0 removed, 5 unchanged, 0 failed, 0 skipped.\n"
    )
    assert events(site) == before

    save(site, "hr/leave.docx", "Edited")
    site.call("prune", "--older-than", "0")
    (site / "drive/old.docx").rename(site / "drive/new.docx")
    expected = {"hr/leave.docx": "updated", "new.docx": "added", "old.docx": "removed", "drafts/x.docx": "removed"}
    assert changes(site, "--exclude", "drafts", "--dry-run") == changes(site, "--exclude", "drafts") == expected
    assert texts(site) == {
        "hr/leave.docx": "Edited",
        "new.docx": "old.docx",
        "same/1.docx": "same",
        "same/2.docx": "same",
    }
    assert (events(site)[1], (site / "mirror/drafts").exists()) == (5, False)

    save(site, "hr/leave.docx", "hr", pictures=2)
    shutil.rmtree(site / "mirror/same")
    again = sync(site, "--exclude", "drafts")
    assert {path: each["revision"] for path, each in again.items()} == {
        "hr/leave.docx": 3,
        "same/1.docx": 1,
        "same/2.docx": 1,
    }
    assert texts(site)["hr/leave.docx"] == "hr" and len(texts(site)) == 4
    assert len(list((site / ".docsaga/working" / first["id"]).iterdir())) == 1
    site.call("verify")
    site.call("replay", "--check")

    for given in ("drive/hr/leave.docx", "mirror/hr/leave.docx.md", f"{first['id']}~3"):
        assert site.json("status", given)[0]["id"] == first["id"]
    assert "brings a mirrored document back" in site.call("delete", first["id"]).stdout
    assert sync(site, "--exclude", "drafts")["hr/leave.docx"]["revision"] == 4


def test_an_edit_that_kept_size_and_time_is_found(site):
    file = save(site, "a.docx", "aaaa", pictures=0)
    file.write_bytes(file.read_bytes() + b"\0" * 50)
    os.utime(file, (1e9, 1e9))
    sync(site)
    file.write_bytes(word_document("bbbb", 0).ljust(file.stat().st_size, b"\0"))
    os.utime(file, (1e9, 1e9))
    assert (changes(site), changes(site, "--checksum"), texts(site)) == ({"a.docx": "updated"}, {}, {"a.docx": "bbbb"})


def test_an_edit_that_breaks_a_file_leaves_its_last_good_output_and_is_reported_once(site):
    good = save(site, "a.docx", "Good").read_bytes()
    save(site, "=empty.docx", content=b"")
    save(site, "archive.bin", content=b"\x1f\x8b\x08" + bytes(40))
    assert sync(site, expect=1)["=empty.docx"]["error"]["code"] == "empty"
    delivered = files_under(site / "mirror")

    save(site, "a.docx", content=good[:500])
    assert sync(site, expect=1)["a.docx"]["outputs"][0]["revision"] == 1
    assert "out of date" in site.call("status").stdout and "out of date" in site.call("status", "drive/a.docx").stdout
    before = events(site)
    assert (changes(site, "--report", "report.csv"), events(site), files_under(site / "mirror")) == (
        {},
        before,
        delivered,
    )
    with (site / "report.csv").open(encoding="utf-8-sig") as report:
        rows = [(row["path"], row["status"], bool(row["reason"])) for row in csv.DictReader(report)]
    assert rows == [("'=empty.docx", "failed", True), ("a.docx", "failed", True), ("archive.bin", "skipped", True)]

    (site / "mirror/a.docx.md").unlink()
    sync(site)
    assert files_under(site / "mirror") == delivered
    site.configure(convert={"max_file_bytes": 100})
    save(site, "a.docx", "Too large now")
    assert (sync(site, expect=1)["a.docx"]["error"]["code"], files_under(site / "mirror")) == ("too_large", delivered)
    site.configure()
    save(site, "a.docx", content=good)
    assert (sync(site, expect=1)["a.docx"]["revision"], files_under(site / "mirror")) == (1, delivered)


def test_any_name_gets_a_key_of_its_own(site):
    names = [
        "n" * 250 + ".docx",
        "Отчёт #2 (май).docx",
        "Case.docx",
        "case.docx",
        "é.docx",
        unicodedata.normalize("NFD", "é.docx"),
    ]
    names += ["a.docx", "a.docx.md/b.docx", "a.docx.pictures/001.png/c.docx", "back\\slash\n.docx", "x.docx"]
    for name in (*names, os.fsdecode(b"latin-\xe9.docx")):
        save(site, name)
    assert len(sync(site)) == len(texts(site)) == len(names) + 1
    assert all((site / f"mirror/{name}.md").is_file() for name in names[1:7])

    (site / "drive/x.docx").unlink()
    save(site, "x.docx/inner.docx")
    assert changes(site) == {"x.docx": "removed", "x.docx/inner.docx": "added"}
    assert changes(site) == {}


def test_a_file_that_is_being_written_is_left_and_one_that_changes_during_its_run_ends_at_its_latest_content(site):
    site.write(
        "hold.py",
        HOLD,
    )
    site.configure(steps={"hold": {"handler": "hold.py:run", "after": "markdown"}})
    site.write("hold", "")
    save(site, "a.docx", "First")
    with (site / "drive/b.docx").open("wb") as unfinished:
        unfinished.write(word_document("Whole")[:900])
        unfinished.flush()
        running = site.start("sync", "drive", "--to", "mirror")
        eventually((site / "began").exists)
        save(site, "a.docx", "Second")
        (site / "hold").unlink()
        assert running.process.wait(120) == 0
    assert (texts(site), "still being written" in running.output()) == ({"a.docx": "Second"}, True)
    assert site.json("results", "a-docx") == [{"hold": ["a.docx", 2, ["a.docx.md"]]}]


def test_configured_sources_are_served_with_their_settings_and_outdated_documents_are_left_to_reconvert(site):
    save(site, "a.docx")
    save(site, "skip.docx")
    table = {"source": "files:", "to": "mirror", "prefix": "team", "exclude": ["skip*"]}
    stores = {"files": {"type": "folder", "path": "drive"}}
    site.configure(stores=stores, sync={"main": table})
    site.call("sync")
    assert (changes(site), min(files_under(site / "mirror")).startswith("team/a.docx")) == ({}, True)

    site.configure(stores=stores, sync={"main": table | {"prefix": "moved"}}, convert={"chunks": True})
    assert "1 document is outdated" in site.call("sync", "main").stdout
    assert {key.partition("/")[0] for key in files_under(site / "mirror")} == {"moved"}
    site.call("reconvert", "--outdated")
    assert (mirrored(files_under(site / "mirror"))["a.docx"][0]["revision"], changes(site)) == (2, {})

    site.configure(stores=stores, sync={"main": table | {"prefix": "moved"}})
    site.call("prune", "--older-than", "0")
    assert changes(site, "--reconvert", "--dry-run") == {"a.docx": "updated"}
    assert "outdated" not in site.call("sync", "--reconvert").stdout
    assert mirrored(files_under(site / "mirror"))["a.docx"][0]["revision"] == 3
    assert site.json("run", "files:a.docx", "--to", "plain")[0]["state"] == "completed"


def opened_by_a_pass(site):
    """The files of the source, each as often as it is read."""
    script = "import os, sys; is_read = lambda event, given: event == 'open' and given[1] == 'r';"
    script += "name = lambda file: os.readlink(f'/proc/self/fd/{file}') if isinstance(file, int) else file;"
    script += "sys.addaudithook(lambda event, given: is_read(event, given) and print('opens', name(given[0])));"
    script += "read = os.read; os.read = lambda file, size: read(file, size) or print('opens', name(file)) or b'';"
    script += "from docsaga.cli.main import main; main()"
    command = [sys.executable, "-c", script, "sync", "drive", "--to", "mirror"]
    result = subprocess.run(command, cwd=site.folder, env=site.environment, capture_output=True, text=True, check=True)
    return Counter(re.findall(r"opens \S*/drive/(\S+)", result.stdout))


def test_each_of_many_copies_is_read_at_most_twice_and_a_quiet_pass_opens_no_file(site):
    content = save(site, "minutes.2024", pictures=0).read_bytes()
    for number in range(8):
        save(site, f"{number}.docx", content=content)
    save(site, "unknown.bin", content=b"\0\1")
    opened = opened_by_a_pass(site)
    assert (max(opened[f"{number}.docx"] for number in range(8)), len(texts(site))) == (2, 9)
    assert opened_by_a_pass(site) == {}


def test_a_further_destination_that_is_served_after_a_prune_outdates_nothing(site):
    site.configure(convert={"chunks": True, "docling_json": True})
    for sample in SAMPLES.iterdir():
        save(site, sample.name, content=sample.read_bytes())
    sync(site)
    site.call("prune", "--older-than", "0s")
    sync(site, "--to", "second")
    assert (files_under(site / "second"), site.json("status", "--outdated")) == (files_under(site / "mirror"), [])
