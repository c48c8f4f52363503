"""A mirror holds only what everyone who can read its source can see there."""

import json
import os
import shutil
import struct
import time
from contextlib import closing
from random import Random

import pytest
from msgspec.structs import replace

from docsaga.coordinator.batch import Batch
from docsaga.coordinator.committer import Committer
from docsaga.events.requests import Reconvert, Repair, RetryRun, Signal
from docsaga.participants.errors import RefusedError
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.opening import open_store
from docsaga.sources.candidates import SourceFile, snapshot
from docsaga.sources.folder import FolderSource
from tests.servers.small_disk import as_root, exfat_disk
from tests.servers.store_fixtures import moto, settings_from  # noqa: F401
from tests.site import eventually, files_under
from tests.sync.drive import WITH_PASSWORD, changes, mode_of, reasons, save, save_texts, sync, texts

INDEX = """
import json
from pathlib import Path

def run(task):
    access = task.access
    Path("index", task.id).write_text(json.dumps([task.source, access.owner, access.group, oct(access.mode)]))

def undo(task):
    Path("index", task.id).unlink(missing_ok=True)
"""
NOBODY, TEAM = 65534, 3000
OWNER, NAMED_USER, GROUP, NAMED_GROUP, MASK, OTHERS = (1 << each for each in range(6))


@pytest.fixture(autouse=True)
def as_an_ordinary_user(site):
    site.drop_privileges()


def with_index(site):
    site.write("index.py", INDEX)
    (site / "index").mkdir()
    site.configure(steps={"index": {"handler": "index.py:run", "undo": "index.py:undo"}})


def indexed(site):
    """By path, the mode that the step was told."""
    return {path: mode for path, _, _, mode in map(json.loads, files_under(site / "index").values())}


def set_acl(path, *entries, kind="access"):
    """Each entry is a tag, permissions and an id, in the order of the tags."""
    packed = b"".join(struct.pack("<HHI", *each) for each in entries)
    os.setxattr(path, f"system.posix_acl_{kind}", struct.pack("<I", 2) + packed)


def shut_out_by_acl(path, uid):
    """The mode goes on saying that all may read it."""
    set_acl(path, (OWNER, 6, 0), (NAMED_USER, 0, uid), (GROUP, 4, 0), (MASK, 4, 0), (OTHERS, 4, 0))


def give_to_group_by_acl(path, gid, kind="access"):
    set_acl(path, (OWNER, 7, 0), (GROUP, 5, 0), (NAMED_GROUP, 5, gid), (MASK, 5, 0), (OTHERS, 0, 0), kind=kind)


@pytest.mark.parametrize("command", ["sync", "run"])
def test_restricted_files_links_that_lead_out_and_trash_are_skipped_and_reported(site, command):
    trash = [".Trash-1000/files/a.txt", "hr/$RECYCLE.BIN/S-1/a.txt", "#recycle/a.txt", "hr/.snapshot/daily/a.txt"]
    save_texts(site, ["open.txt", "salary.txt", "group.txt", "acl.txt", "board/plan.txt", "theirs/a.txt", *trash])
    save_texts(site, ["hr/code/.git/a.txt"])
    for path, mode in (("salary.txt", 0o600), ("group.txt", 0o640), ("board", 0o750), ("theirs", 0o700)):
        (site / f"drive/{path}").chmod(mode)
    as_root("chown", NOBODY, site / "drive/theirs")
    shut_out_by_acl(site / "drive/acl.txt", NOBODY)
    for name, target in (("out", site.write("secret.txt", "Secret")), ("closed", "board/plan.txt"), ("in", "open.txt")):
        (site / f"drive/{name}.txt").symlink_to(target)
    (site / "drive/deleted.txt").symlink_to("#recycle/a.txt")

    for _ in range(2):
        found, said = reasons(site, command, "drive", "--to", "mirror")
        assert found == {
            **dict.fromkeys(("salary.txt", "group.txt", "acl.txt", "board/plan.txt", "theirs"), "restricted"),
            **dict.fromkeys((".Trash-1000", "hr/$RECYCLE.BIN", "#recycle", "deleted.txt"), "trash"),
            "closed.txt": "restricted",
            "out.txt": "link that leads out of the source",
            "hr/.snapshot": "snapshots",
            "hr/code/.git": "version control",
        }
        assert "add --restricted" in said and mode_of(site / "report.csv") == 0o600
    assert {content.split()[-1] for content in files_under(site / "mirror").values()} == {b"open.txt"}
    as_root("chown", os.getuid(), site / "drive/theirs")


def test_what_all_readers_of_a_closed_source_can_read_is_not_restricted_and_its_mirror_is_as_closed(site):
    save_texts(site, ["team.txt", "own.txt"])
    for path, mode in (("", 0o750), ("team.txt", 0o640), ("own.txt", 0o600)):
        (site / f"drive/{path}").chmod(mode)
    assert (changes(site), mode_of(site / "mirror")) == ({"team.txt": "added"}, 0o750)
    (site / "mirror").chmod(0o755)
    assert (changes(site), mode_of(site / "mirror")) == ({}, 0o755)


def test_a_root_that_is_closed_publishes_no_restricted_file_until_a_person_says_so(site):
    save_texts(site, ["open.txt", "salary.txt"])
    (site / "drive/salary.txt").chmod(0o600)
    watching = site.start("sync", "drive", "--to", "mirror", "--watch")
    eventually(lambda: "1 added" in watching.output())
    (site / "drive").chmod(0o700)
    (site / "drive/salary.txt").touch()
    eventually(lambda: "Fewer people can read" in watching.output().rpartition("1 added")[2])
    watching.kill()
    assert (changes(site, expect=3), texts(site).keys()) == ({}, {"open.txt"})
    assert (changes(site, "--take-over"), mode_of(site / "mirror")) == ({"salary.txt": "added"}, 0o700)


def test_a_closed_source_is_not_mirrored_among_other_files_that_are_open(site):
    save_texts(site, ["a.txt"])
    (site / "drive").chmod(0o750)
    site.write("mirror/README", "Ours.")
    assert "is open to people" in site.call("sync", "drive", "--to", "mirror", expect=2).stderr
    (site / "mirror").chmod(0o750)
    assert changes(site) == {"a.txt": "added"}


def test_a_destinations_default_acl_opens_no_closed_output(site):
    save_texts(site, ["a.txt"])
    (site / "drive").chmod(0o750)
    (site / "srv").mkdir()
    give_to_group_by_acl(site / "srv", NOBODY, "default")
    site.call("sync", "drive", "--to", "srv/mirror")
    site.call("run", "drive/a.txt", "--to", "srv/out")
    [markdown] = (site / "srv/out").glob("*/a.md")
    assert os.listxattr(site / "srv/mirror") == [name for name in os.listxattr(markdown) if "acl" in name] == []


@pytest.mark.parametrize("owner", ["the superuser", "a service"])
def test_a_share_gives_what_its_group_can_read_whoever_owns_its_root(site, owner):
    save_texts(site, ["team.txt", "own.txt"])
    for path, mode in (("", 0o750), ("team.txt", 0o640), ("own.txt", 0o600)):
        (site / f"drive/{path}").chmod(mode)
    if owner == "a service":
        as_root("chown", NOBODY, site / "drive")
    else:
        give_to_group_by_acl(site / "drive", TEAM)
        as_root("chgrp", 0, site / "drive")
        as_root("chgrp", TEAM, site / "drive/team.txt")
    assert changes(site) == {"team.txt": "added"}
    as_root("chown", os.getuid(), site / "drive")


def test_a_link_does_not_bring_in_what_is_excluded(site):
    save_texts(site, ["a.txt", "secret/b.txt"])
    (site / "drive/link.txt").symlink_to("secret/b.txt")
    assert changes(site, "--exclude", "secret") == {"a.txt": "added"}


def test_what_is_closed_to_docsaga_too_is_withdrawn_even_with_restricted(site):
    save_texts(site, ["a.txt", "hr/b.txt", "stays.txt"])
    sync(site, "--restricted")
    for path in ("a.txt", "hr"):
        (site / f"drive/{path}").chmod(0o700)
        as_root("chown", NOBODY, site / f"drive/{path}")
    assert changes(site, "--restricted") == {"a.txt": "removed", "hr/b.txt": "removed"}
    as_root("chown", os.getuid(), site / "drive/hr")


def test_output_is_closed_at_once_though_a_step_is_down_or_an_edit_stays(site):
    down = "from pathlib import Path\nfrom docsaga.steps import UnavailableError\n\ndef run(task):\n"
    site.write("down.py", f"{down}    if Path('down').exists():\n        raise UnavailableError('Down')\n")
    site.configure(steps={"index": {"handler": "down.py:run"}}, patience_seconds=1)
    save(site, "a.docx")
    save_texts(site, ["stays.txt"])
    sync(site, "--restricted")
    picture = site.write("mirror/a.docx.pictures/001.png", b"My drawing.")
    site.write("down", "")
    (site / "drive/a.docx").chmod(0o600)
    sync(site, "--restricted", expect=3)
    assert mode_of(site / "mirror/a.docx.md") == mode_of(picture) == 0o600
    (site / "down").unlink()
    sync(site)
    assert (files_under(site / "mirror").keys(), mode_of(picture)) == (
        {"stays.txt.md", "a.docx.pictures/001.png"},
        0o600,
    )


def test_trash_in_a_bucket_is_skipped(site, moto):  # noqa: F811
    site.configure(stores={"inbox": (table := moto.table())})
    (store := open_store(settings_from(table), setting="test")).prepare()
    for key in ("a.txt", "hr/.Trash-1000/files/b.txt", "hr/deep/.git/c.txt"):
        small_objects.write(store, key, b"Words")
    assert [each["path"] for each in site.json("sync", "inbox:", "--to", "mirror")] == ["a.txt"]
    assert [each["name"] for each in site.json("run", "inbox:")] == ["a.txt"]


def test_a_file_that_became_a_link_or_restricted_after_it_was_looked_at_is_not_read(site):
    save_texts(site, ["link.txt", "folder/a.txt", "closed.txt"])
    site.write("elsewhere/a.txt", "Secret")
    source = FolderSource(str(site / "drive"))
    (site / "drive/link.txt").unlink()
    (site / "drive/link.txt").symlink_to(site / "elsewhere/a.txt")
    (site / "drive/folder").rename(site / "away")
    (site / "drive/folder").symlink_to(site / "elsewhere")
    (site / "drive/closed.txt").chmod(0o600)
    for path, cause in (("link.txt", "leads out"), ("folder/a.txt", "leads out"), ("closed.txt", "permissions")):
        with pytest.raises(RefusedError, match=cause), snapshot(SourceFile(source, path), 100):
            pass


def test_a_file_that_becomes_restricted_or_gets_a_password_is_withdrawn_and_a_damaged_one_is_not(site):
    with_index(site)
    names = ["closed.docx", "hr/inside.docx", "password.docx", "damaged.docx", "stays.docx"]
    for name in names:
        save(site, name, name)
    sync(site)
    (site / "drive/closed.docx").chmod(0o600)
    (site / "drive/hr").chmod(0o700)
    save(site, "password.docx", content=WITH_PASSWORD.read_bytes())
    save(site, "damaged.docx", content=b"PK\3\4")
    sync(site, expect=1)
    assert texts(site).keys() == indexed(site).keys() == {"damaged.docx", "stays.docx"}
    assert changes(site) == {}

    (site / "drive/closed.docx").chmod(0o644)
    (site / "drive/hr").chmod(0o755)
    save(site, "password.docx", "Open again")
    assert changes(site) == dict.fromkeys(names[:3], "added")


def test_a_withdrawal_is_held_back_like_any_removal(site):
    paths = [f"hr/{number}.txt" for number in range(11)]
    save_texts(site, [*paths, "stays.txt"])
    sync(site)
    for mode, status, output_mode in ((0o700, 3, 0o600), (0o755, 0, 0o644), (0o700, 3, 0o600)):
        (site / "drive/hr").chmod(mode)
        assert changes(site, expect=status) == {}
        assert {mode_of(site / f"mirror/{path}.md") for path in paths} == {output_mode}
    assert "may no longer be mirrored" in site.call("reconvert", "drive/hr/0.txt", expect=1).stderr
    # From the broker, a request comes to the coordinator without passing a client.
    with closing(site.resources()) as resources:
        asked = {"saga_id": site.json("status", "drive/hr/1.txt")[0]["id"], "request_id": ""}
        lost = ((f"folder:{site / 'mirror'}/", "hr/1.txt.md"),)
        requests = [
            Reconvert(**asked),
            RetryRun(**asked),
            Repair(**asked, missing=lost),
            Signal(**asked, step="review"),
        ]
        committed = Committer(resources.database, time.time, Random()).commit(
            Batch.of(replace(each, request_id=str(number)) for number, each in enumerate(requests)), claim_seconds=0
        )
    assert [each.code for each in committed.reaction.refusals.values()] == ["withdrawn"] * 4
    assert changes(site, "--max-delete", "11") == dict.fromkeys(paths, "removed")


@pytest.mark.parametrize(
    ("options", "closed", "reason"),
    [
        ((), "hr", "It is gone"),
        (("--restricted",), "hr", "It is gone"),
        (("--exclude", "2026"), "hr", "It is now left out: excluded"),
        (("--exclude", "[0-9]*.txt"), "hr/2026/*", "It is now left out: excluded"),
    ],
)
def test_held_output_of_files_that_are_gone_or_excluded_is_closed_with_their_path(site, options, closed, reason):
    paths = [f"hr/2026/{number}.txt" for number in range(11)]
    save_texts(site, [*paths, "stays.txt"])
    sync(site)
    if "--exclude" not in options:
        shutil.rmtree(site / "drive/hr/2026")
    for mode, output_mode in ((0o755, 0o644), (0o700, 0o600)):
        for each in (site / "drive").glob(closed):
            each.chmod(mode)
        assert not changes(site, *options, "--report", "report.csv", expect=3).keys() & paths
        assert {mode_of(site / f"mirror/{path}.md") for path in paths} == {output_mode}
    assert ((site / "report.csv").read_text().count(reason), mode_of(site / "report.csv")) == (len(paths), 0o600)


def test_a_watch_withdraws_the_files_of_a_folder_that_is_closed(site):
    save_texts(site, ["hr/deep/a.txt", "b.txt", "stays.txt"])
    watching = site.start("sync", "drive", "--to", "mirror", "--watch")
    eventually(lambda: "3 added" in watching.output())
    (site / "drive/hr").chmod(0o700)
    (site / "drive/b.txt").chmod(0o600)
    eventually(lambda: watching.output().count("removed  ") == 2)
    assert texts(site).keys() == {"stays.txt"}


def test_restricted_output_is_for_its_owner_and_a_change_of_access_is_followed_without_converting(site):
    with_index(site)
    for name in ("salary.docx", "board/plan.docx", "open.docx"):
        save(site, name, name)
    (site / "drive/salary.docx").chmod(0o640)
    (site / "drive/board").chmod(0o700)

    def closed():
        return {key for key in files_under(site / "mirror") if mode_of(site / f"mirror/{key}") == 0o600}

    sync(site, "--restricted")
    assert {key.partition(".")[0] for key in files_under(site / "mirror").keys() - closed()} == {"open"}
    assert (len(closed()), mode_of(site / "mirror/board")) == (4, 0o700)
    assert indexed(site) == {"salary.docx": "0o640", "board/plan.docx": "0o600", "open.docx": "0o644"}

    for path, mode in (("salary.docx", 0o644), ("board", 0o755), ("open.docx", 0o600)):
        (site / f"drive/{path}").chmod(mode)
    changed = sync(site, "--restricted")
    assert ({key.partition(".")[0] for key in closed()}, len(closed())) == ({"open"}, 2)
    assert mode_of(site / "mirror/board") == 0o755
    assert indexed(site) == {"salary.docx": "0o644", "board/plan.docx": "0o644", "open.docx": "0o600"}
    assert site.call("log", changed["open.docx"]["id"]).stdout.count("convert sent") == 1
    assert (changes(site, "--restricted"), changes(site)) == ({}, {"open.docx": "removed"})


def test_a_restricted_file_is_not_delivered_to_a_drive_that_has_no_permissions(site):
    save_texts(site, ["salary.txt"])
    (site / "drive/salary.txt").chmod(0o600)
    with exfat_disk(site / "mirror"):
        [change] = sync(site, "--restricted", expect=1).values()
        assert (change["error"]["code"], files_under(site / "mirror")) == ("not_private", {})


def test_a_named_files_output_the_home_and_a_backup_are_no_more_open_than_the_file(site):
    file = save(site, "salary.docx")
    for mode in (0o600, 0o640, 0o644, 0o600):
        file.chmod(mode)
        site.call("run", file)
        assert {mode_of(site / f"out/{key}") for key in files_under(site / "out")} == {mode}
    site.call("backup", "backup")
    assert mode_of(site / ".docsaga") == mode_of(site / "backup") == 0o700


def test_a_new_destination_of_a_run_lists_no_name_to_those_who_cannot_list_it_in_the_source(site):
    save_texts(site, ["open.txt", "salary.txt", "board/plan.txt", "team/notes.txt"])
    for path, mode in (("salary.txt", 0o600), ("board", 0o700), ("team", 0o750)):
        (site / f"drive/{path}").chmod(mode)
    site.write("shared/README", "Ours.")
    for destination, given, mode in (
        ("all", ["drive", "--restricted"], 0o711),
        ("team", ["drive/team"], 0o751),
        ("listed", ["drive/salary.txt"], 0o755),
        ("shared", ["drive/board"], 0o755),
    ):
        site.call("run", *given, "--to", destination)
        assert mode_of(site / destination) == mode, destination
