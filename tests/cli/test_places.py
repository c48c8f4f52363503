"""Destinations that are unmounted, removed, moved or copied."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.documents import word_document
from tests.http.served import Served
from tests.servers.small_disk import SmallDisk
from tests.site import Site, eventually, files_under, visible_in


@pytest.fixture
def drive(tmp_path):
    with SmallDisk(8 * 2**20) as disk, disk.removable(tmp_path / "mnt") as drive:
        yield drive


def states(site):
    return {each["name"]: each["state"] for each in site.json("status")}


@pytest.mark.parametrize("inside", ["", "documents"])
def test_nothing_is_made_delivered_or_called_deleted_on_a_drive_that_is_not_mounted(site, drive, inside):
    table = {"type": "folder", "path": str(drive.path / inside)}
    site.configure(patience_seconds=1, destinations={"drive": table})
    for name in ("one", "two"):
        site.write(f"{name}.docx", word_document(name))
    site.call("run", "one.docx")
    drive.unmount()

    for command in (["doctor"], ["verify"], ["verify", "--repair"], ["run", "two.docx"], ["delete", "one"]):
        done = site.call(*command, expect=1)
        assert "If it is on a drive, mount that" in done.stdout + done.stderr
    assert "--force" in site.call("reset", "drive", expect=2).stderr
    with Served(site.folder, (site / "docsaga.toml").read_text()) as server:
        waiting = server.post(word_document("two"), name="two.docx").json()["id"]
        eventually(lambda: "mount that" in str(server.status(waiting)["waiting"]))
        assert (list(drive.path.iterdir()), states(site)) == ([], {"one.docx": "compensating", "two.docx": "running"})
        drive.mount()
        eventually(lambda: states(site) == {"one.docx": "deleted", "two.docx": "completed"})
    assert visible_in(drive.path / inside) == [waiting]


def test_a_run_whose_drive_is_unmounted_under_it_writes_nothing_beside_the_drive(site, drive):
    site.configure(patience_seconds=2)
    for number in range(30):
        site.write(f"in/{number}.docx", word_document(str(number), pictures=4))
    run = site.start("run", "in", "--to", drive.path)
    eventually(lambda: visible_in(drive.path))
    drive.unmount()
    assert (run.process.wait(120), list(drive.path.iterdir())) == (1, [])
    drive.mount()
    site.call("run", "in", "--to", drive.path)
    assert len(files_under(drive.path)) == 30 * 5


def test_a_folder_from_before_marks_is_not_made_again_where_its_drive_was(site, tmp_path):
    site.write("report.docx", word_document())
    site.call("run", "report.docx", "--to", folder := tmp_path / "mnt/out")
    with closing(sqlite3.connect(site / ".docsaga/log.sqlite")) as log, log:
        log.execute("DELETE FROM places")
    folder.rename(tmp_path / "away")
    assert "mount that" in site.call("run", "report.docx", "--to", folder, expect=1).stderr
    assert not folder.exists()
    site.call("reset", folder)
    site.call("run", "report.docx", "--to", folder)


def test_a_plain_folder_that_was_removed_is_set_up_again_by_run_or_reset_and_not_by_a_delete(site):
    site.configure(patience_seconds=1)
    site.write("report.docx", word_document())
    site.call("run", "report.docx")
    delivered = files_under(site / "out")
    (site / "out").rename(site / "moved")
    assert "`docsaga delete` will not remove them" in site.call("run", "report.docx").stderr
    assert files_under(site / "out") == delivered

    shutil.rmtree(site / "out")
    assert "docsaga reset" in site.call("delete", "report", expect=1).stderr
    assert "docsaga reset" in site.call("retry", "report", expect=1).stderr
    assert not (site / "out").exists()
    site.call("reset", "out")
    assert site.json("delete", "report")[0]["state"] == "deleted"

    for tombstone in (site / "out/.docsaga-fences").iterdir():
        os.utime(tombstone, (0, 0))
    site.call("prune", "--older-than", "1d")
    assert [each.name for each in (site / "out").iterdir()] == [".docsaga-mark"]


@pytest.mark.parametrize("has_noted_its_home", [True, False])
def test_a_copied_or_moved_project_acts_on_its_own_folders(site, tmp_path, has_noted_its_home):
    site.write(
        "step.py",
        "import pathlib\nrun = lambda t: pathlib.Path('i').touch()\nundo = lambda t: pathlib.Path('i').unlink()",
    )
    site.configure(steps={"index": {"handler": "step.py:run", "undo": "step.py:undo"}})
    site.write("report.docx", word_document())
    [done] = site.json("run", "report.docx", "--to", "out", "--to", tmp_path / "outside")
    site.configure()
    if not has_noted_its_home:
        with closing(sqlite3.connect(site / ".docsaga/log.sqlite")) as log, log:
            log.execute("DELETE FROM properties WHERE name = 'project'")
    delivered = files_under(site / "out")

    scratch = Site(shutil.copytree(site.folder, tmp_path / "scratch"))
    [copied] = scratch.json("status")
    assert copied["updated_at"] == done["updated_at"]
    locations = {each["location"] for each in copied["outputs"]}
    assert locations == {f"folder:{scratch / 'out'}/", f"folder:{tmp_path / 'outside'}/"}
    scratch.call("delete", "report")
    assert (files_under(scratch / "out"), files_under(site / "out")) == ({}, delivered)
    assert ((scratch / "i").exists(), (site / "i").exists()) == (False, True)

    moved = Site(site.folder.rename(tmp_path / "moved"))
    # The copy's delete looks like one that a restored log has missed, so the file must not come back by itself.
    assert "after this log was backed up or copied" in moved.call("verify", "--repair", expect=1).stdout
    assert (files_under(moved / "out"), files_under(tmp_path / "outside")) == (delivered, {})
    moved.call("run", "report.docx", "--to", "out", "--to", tmp_path / "outside")
    moved.call("verify")
    moved.call("replay", "--check")
    moved.call("delete", "report")
    assert files_under(moved / "out") == files_under(moved / ".docsaga/working") == {}
    assert not site.folder.exists()


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_home_that_is_moved_or_copied_alone_leaves_the_destinations_where_they_are(site, tmp_path, carry):
    site.write("report.docx", word_document())
    site.call("run", "report.docx")
    site.environment["DOCSAGA_HOME"] = str(carry(site / ".docsaga", tmp_path / "home"))
    site.call("delete", "report")
    assert files_under(site / "out") == files_under(tmp_path / "home/working") == {}


def test_a_home_that_has_not_noted_its_place_takes_no_second_folder_for_its_old_one(site, tmp_path):
    site.write("report.docx", word_document())
    [done] = site.json("run", "report.docx", "--to", "out", "--to", tmp_path / "drive/out")
    with closing(sqlite3.connect(site / ".docsaga/log.sqlite")) as log, log:
        log.execute("DELETE FROM properties WHERE name = 'project'")
    (tmp_path / "drive").rename(tmp_path / "away")
    assert site.json("status")[0]["outputs"] == done["outputs"]


def test_a_moved_destination_is_known_by_its_mark_or_named_with_one_command(site, tmp_path):
    site.configure(destinations={"archive": {"type": "folder", "path": "old"}})
    site.write("report.docx", word_document())
    site.call("run", "report.docx", "--to", "archive", "--to", tmp_path / "first")
    (site / "old").rename(site / "new")
    (tmp_path / "first").rename(tmp_path / "second")
    site.configure(destinations={"archive": {"type": "folder", "path": "new"}})

    assert "lacks the .docsaga-mark" in site.call("relocate", tmp_path / "first", site / "new", expect=2).stderr
    site.call("relocate", tmp_path / "first", tmp_path / "second")
    site.call("verify")
    site.call("delete", "report")

    assert files_under(site / "new") == files_under(tmp_path / "second") == {}
    assert not (site / "old").exists() and not (tmp_path / "first").exists()


def test_a_misspelt_destination_is_refused_unless_it_is_written_as_a_path(site):
    site.configure(destinations={"archive": {"type": "folder", "path": "kept"}})
    site.write("report.docx", word_document())
    assert "Did you mean archive?" in site.call("run", "report.docx", "--to", "archvie", expect=2).stderr
    assert not (site / "archvie").exists()
    for spelling in ("./archvie", "archvie"):
        site.call("run", "report.docx", "--to", spelling)


def test_a_copy_that_was_stored_and_never_accepted_is_found_by_verify_and_erased_by_delete(site):
    site.write("report.docx", word_document())
    [done] = site.json("run", "report.docx")
    orphan = site.write(f".docsaga/working/{done['id']}/{'0' * 16}/{'0' * 64}", "A whole original.")
    site.call("delete", "report")
    assert files_under(site / ".docsaga/working") == {}

    site.write(orphan, "A whole original.")
    assert [each["kind"] for each in site.json("verify", expect=1)] == ["orphan"]
    site.call("verify", "--repair")
    assert files_under(site / ".docsaga/working") == {}


def test_logs_that_share_a_working_store_leave_each_others_copies_alone(tmp_path):
    first, second, working = Site(tmp_path / "first"), Site(tmp_path / "second"), tmp_path / "working"
    for site in (first, second):
        site.configure(working={"type": "folder", "path": str(working)})
        site.write("report.docx", word_document())
        site.call("run", "report.docx", "--to", tmp_path / "out")
    for path in working.rglob("*"):
        os.utime(path, (time.time() - 3 * 86400,) * 2)
    assert first.json("prune", "--older-than", "0") == [{"pruned": 1, "strays": 0}]
    first.call("delete", "report")
    assert second.json("reconvert", "report")[0]["state"] == "completed"


def test_a_document_that_is_named_like_a_claim_is_seen_in_its_destination(site):
    site.write(".docsaga-owner.docx", word_document())
    site.call("run", ".docsaga-owner.docx")
    assert site.json("verify") == []


def test_a_misspelt_reset_makes_nothing(site):
    assert "nothing to reset" in site.call("reset", "typo", expect=2).stderr
    assert list(site.folder.iterdir()) == []


def test_a_repair_restores_every_document_of_a_folder_that_was_removed(site):
    for name in "abc":
        site.write(f"in/{name}.txt", name)
    site.call("run", "in")
    delivered = files_under(site / "out")
    shutil.rmtree(site / "out")
    site.call("verify", "--repair")
    assert files_under(site / "out") == delivered


def test_a_relocation_that_is_refused_changes_nothing(site):
    site.write("drive/a.txt", "A")
    site.call("sync", "drive", "--to", "mirror")
    site.call("relocate", "drive", "elsewhere", expect=2)
    site.call("sync", "drive", "--to", "mirror")
