"""A mirror loses nothing by accident."""

import shutil
import subprocess
import sys

import pytest

from tests.servers.small_disk import SmallDisk
from tests.site import Site, files_under
from tests.sync.drive import changes, mirrored, save, sync, texts


def test_a_source_that_is_missing_or_empty_or_loses_most_of_its_files_retires_nothing_until_that_is_allowed(site):
    for number in range(20):
        save(site, f"{'many' if number < 12 else 'few'}/{number}.docx", pictures=0)
    sync(site)
    delivered = files_under(site / "mirror")

    (site / "drive").rename(site / "away")
    assert "cannot be read" in site.call("sync", "drive", "--to", "mirror", expect=3).stderr
    (site / "drive/lost+found").mkdir(parents=True)
    assert "has no files" in site.call("sync", "drive", "--to", "mirror", "--max-delete", "99", expect=3).stderr
    assert files_under(site / "mirror") == delivered

    (site / "away/few").rename(site / "drive/few")
    save(site, "new.docx")
    assert changes(site, "--dry-run", expect=3) == changes(site, expect=3) == {"new.docx": "added"}
    assert "--max-delete 12" in site.call("sync", "drive", "--to", "mirror", "--max-delete", "11", expect=3).stderr
    assert list(changes(site, "--max-delete", "12").values()) == ["removed"] * 12


def test_a_drive_that_is_not_mounted_retires_nothing_even_if_its_mount_point_has_files(site):
    with SmallDisk(2**22) as outer, SmallDisk(2**22) as inner, outer.removable(site / "drive") as drive:
        save(site, "a.docx")
        with inner.removable(site / "drive/share") as share:
            save(site, "share/b.docx")
            sync(site)
            share.unmount()
            everything = site.call("sync", "drive", "--to", "mirror", "--include", "*", expect=3)
            assert "a drive was mounted there" in everything.stderr
        drive.unmount()
        save(site, "stray.docx")
        assert "is not mounted" in site.call("sync", "drive", "--to", "mirror", expect=3).stderr
    assert texts(site).keys() == {"a.docx", "share/b.docx"}


def test_a_folder_that_cannot_be_read_retires_nothing_in_it(site):
    save(site, "hr/a.docx")
    save(site, "b.docx")
    save(site, "c.docx")
    sync(site)
    shutil.rmtree(site / "drive/hr")
    (site / "drive/hr").symlink_to("hr")
    (site / "drive/b.docx").unlink()
    assert (changes(site, expect=3), texts(site).keys()) == ({"b.docx": "removed"}, {"hr/a.docx", "c.docx"})


def test_files_that_docsaga_did_not_write_are_neither_overwritten_nor_removed(site):
    theirs = {"a.docx.md": b"Mine.", "b.docx.pictures/001.png": b"Mine too.", "notes.md": b"---\ntitle: x\n---\n"}
    for key, content in theirs.items():
        site.write(f"mirror/{key}", content)
    (site / "mirror/link.docx.md").symlink_to("notes.md")
    for name in ("a", "b", "c", "d", "f", "link"):
        save(site, f"{name}.docx", name)
    assert {path for path, each in sync(site, expect=1).items() if each["error"]} == {"a.docx", "b.docx", "link.docx"}

    (site / "mirror/f.docx.md").unlink()
    (site / "mirror/f.docx.md").symlink_to("notes.md")
    theirs |= {"c.docx.md": b"I replaced it.", "d.docx.md": b"And this."}
    for key, content in theirs.items():
        site.write(f"mirror/{key}", content)
    save(site, "c.docx", "Edited")
    (site / "drive/d.docx").unlink()
    again = sync(site, expect=1)
    assert again["c.docx"]["error"]["code"] == "key_taken"
    assert (again["a.docx"]["change"], again["c.docx"]["change"]) == ("added", "updated")
    site.call("delete", "--since", "1h", "--yes")
    assert files_under(site / "mirror") == theirs | dict.fromkeys(("link.docx.md", "f.docx.md"), theirs["notes.md"])


def test_a_second_source_or_log_is_refused_and_a_lost_home_or_moved_source_is_taken_over_in_place(site, tmp_path):
    for name in ("same", "edited", "gone"):
        save(site, f"{name}.docx", name, pictures=2)
    sync(site)
    save(site, "same.docx", "same again", pictures=2)
    sync(site)
    delivered = files_under(site / "mirror")

    site.write("other/x.docx", (site / "drive/same.docx").read_bytes())
    assert f"a mirror of {site / 'drive'}." in site.call("sync", "other", "--to", "mirror", expect=2).stderr
    shutil.rmtree(site / ".docsaga")
    assert "--take-over" in site.call("sync", "drive", "--to", "mirror", expect=2).stderr
    assert files_under(site / "mirror") == delivered

    save(site, "edited.docx", "edited since")
    (site / "drive/gone.docx").unlink()
    expected = {"edited.docx": "updated", "gone.docx": "removed"}
    assert changes(site, "--take-over", "--dry-run") == changes(site, "--take-over") == expected
    now = files_under(site / "mirror")
    assert texts(site) == {"same.docx": "same again", "edited.docx": "edited since"}
    assert {key: now[key] for key in now if "same" in key} == {
        key: delivered[key] for key in delivered if "same" in key
    }
    assert mirrored(now)["edited.docx"][0]["revision"] == 2

    moved = Site(site.folder.rename(tmp_path / "moved"))
    assert changes(moved) == {}
    (moved / "drive").rename(moved / "renamed")
    moved.call("sync", "renamed", "--to", "mirror", expect=2)
    assert moved.json("sync", "renamed", "--to", "mirror", "--take-over") == []
    assert files_under(moved / "mirror") == now
    moved.call("verify")


def test_a_pass_removes_nothing_from_a_mirror_that_it_shares_only_a_source_or_a_name_with(site):
    save(site, "a.docx")
    save(site, "hr/b.docx")
    sync(site)
    delivered = files_under(site / "mirror")
    narrower = site.call("sync", "drive", "--to", "public", "--exclude", "hr", expect=3)
    assert (f"erased from {site / 'mirror'}" in narrower.stderr, texts(site, "public").keys()) == (True, {"a.docx"})

    site.write("other/readme.txt", "Another source.")
    site.configure(sync={"drive": {"source": "other", "to": "elsewhere"}})
    assert f"already mirrors {site / 'drive'}" in site.call("sync", expect=2).stderr
    assert site.json("sync", "./drive", "--to", "mirror") == []
    assert "is a file" in site.call("sync", "drive/a.docx", expect=2).stderr
    assert files_under(site / "mirror") == delivered


def test_verify_looks_only_at_a_mirrored_documents_own_keys(site):
    for name in ("a.docx", "gone.docx", "hr/b.docx"):
        save(site, name)
    sync(site)
    (site / "drive/gone.docx").unlink()
    sync(site)
    for key in ("notes.md", "gone.docx.md", "gone.docx.pictures/001.png", "a.docx.pictures/mine.png"):
        site.write(f"mirror/{key}", "Mine.")
    before = files_under(site / "mirror")
    site.write("mirror/a.docx.md", before["a.docx.md"] + b"An edit.")
    (site / "mirror/hr/b.docx.pictures/001.png").unlink()
    assert {(each["kind"], each["key"]) for each in site.json("verify", "--quick", "--repair")} == {
        ("altered", "a.docx.md"),
        ("missing", "hr/b.docx.pictures/001.png"),
        ("foreign", "a.docx.pictures/mine.png"),
    }
    assert files_under(site / "mirror") == before


def test_what_any_log_delivered_inside_the_source_is_no_source_but_what_people_keep_beside_it_is(site):
    save(site, "notes.md", content=b"Some words.")
    save(site, "shared/list.csv", content=b"a,b")
    site.call("run", "drive/notes.md", "--to", "drive/shared")
    shutil.rmtree(site / ".docsaga")

    assert changes(site) == {"notes.md": "added", "shared/list.csv": "added"}
    assert [each["name"] for each in site.json("run", "drive/shared", "--to", "drive/shared")] == ["list.csv"]


MOVED_IN_THE_LISTING = """
import contextlib, os, sys
from docsaga.cli.main import main

moved, scandir = sys.argv.pop(), os.scandir

def scandir_then_move(path):
    if not str(path).endswith("drive/z/"):
        return scandir(path)
    entries = list(scandir(path))
    os.rename(moved, "away")
    return contextlib.nullcontext(entries)

os.scandir = scandir_then_move
main()
"""


@pytest.mark.parametrize(("moved", "status"), [("drive", 3), ("drive/z", 0)])
def test_a_folder_that_is_moved_away_in_the_middle_of_its_listing_causes_no_removal(site, moved, status):
    for path in ("top.txt", "z/a.txt", "z/deep/b.txt"):
        save(site, path, content=path.encode())
    sync(site)
    delivered = files_under(site / "mirror")
    command = [sys.executable, "-c", MOVED_IN_THE_LISTING, "sync", "drive", "--to", "mirror", moved]
    assert subprocess.run(command, cwd=site.folder, env=site.environment).returncode == status
    assert ((site / "away").exists(), files_under(site / "mirror")) == (True, delivered)


def test_a_forgotten_or_swapped_destination_is_refused(site):
    save(site, "a.txt", content=b"One")
    sync(site)
    assert f"is mirrored to {site / 'mirror'}" in site.call("sync", "drive", expect=2).stderr
    assert "Swap the source and --to" in site.call("sync", "mirror", "--to", "drive", expect=2).stderr
    assert not (site / "out").exists() and [each.name for each in (site / "drive").iterdir()] == ["a.txt"]
    site.call("sync", "drive", "--to", "out")
    shutil.rmtree(site / "out")
    site.call("sync", "drive")
    assert texts(site, "out") == {"a.txt": "One"}
    site.write("other/b.txt", "Two")
    site.call("sync", "other", "--to", "drive")
    assert "Swap the source" in site.call("sync", "mirror", "--to", "drive", "--take-over", expect=2).stderr
