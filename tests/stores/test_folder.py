import errno
import io
import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from docsaga.participants.errors import MissingError, PermanentError, UnhealthyError
from docsaga.participants.stores import marks
from docsaga.participants.stores.interface import ABSENT, Condition, Stamp
from docsaga.participants.upload.place import Place
from tests.stores.contract import StoreContract, get, keys, now, opened, put
from tests.stores.service_contract import failure_of

WRITER_THAT_HANGS = """
import sys
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import FolderSettings

class Source:
    def read(self, size):
        print("writing", flush=True)
        return sys.stdin.buffer.read(1)

store = open_store(FolderSettings(path=sys.argv[1]), setting="--to")
store.put("id/a", Source(), size=1, sha256="", content_type="")
"""

COUNTER = """
import sys
from docsaga.participants.errors import ConflictError
from tests.stores.contract import now, opened, put

store, written = opened({"type": "folder", "path": sys.argv[1]}), 0
print("ready", flush=True)
sys.stdin.read()
while written < 40:
    condition = now(store, "id/a")
    condition = condition._replace(stamp=condition.stamp._replace(fence=condition.seen.stamp.fence + 1))
    try:
        put(store, "id/a", condition=condition) if written % 2 else store.delete("id/a", condition)
        written += 1
    except ConflictError:
        pass
"""


def everything_in(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*"))


@pytest.fixture
def ordinary_user():
    """A folder of a user to whom permissions apply, which is not so for root."""
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            yield Path(folder)
    finally:
        os.seteuid(user)


class TestFolder(StoreContract):
    @pytest.fixture
    def root(self, tmp_path):
        return tmp_path / "new" / "out"

    @pytest.fixture
    def table(self, root):
        return {"type": "folder", "path": str(root)}

    def test_the_root_holds_only_what_was_delivered_with_the_users_permissions(self, store, root):
        before = os.umask(0o027)
        try:
            store.check()
            put(store, "id/pictures/a")
        finally:
            os.umask(before)
        modes = {name: stat.S_IMODE((root / name).stat().st_mode) for name in everything_in(root)}
        assert modes == {"id": 0o750, "id/pictures": 0o750, "id/pictures/a": 0o640}

    def test_the_file_its_folder_and_the_parents_of_new_folders_are_synced(self, store, root, monkeypatch):
        synced = []
        monkeypatch.setattr(os, "fsync", lambda handle: synced.append(os.fstat(handle).st_ino))
        for key, paths in [("id/p/a", ["id/p/a", "id/p", "id", ""]), ("id/p/b", ["id/p/b", "id/p"])]:
            synced.clear()
            put(store, key)
            assert synced == [(root / path).stat().st_ino for path in paths]

    def test_the_temporary_file_of_a_writer_is_swept_only_once_it_has_died(self, store, root):
        command = [sys.executable, "-c", WRITER_THAT_HANGS, root]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            store.prepare()
            assert len(everything_in(root)) == 1
            assert keys(store) == []
            writer.send_signal(signal.SIGKILL)
        store.prepare()
        assert everything_in(root) == []

    @pytest.mark.parametrize("condition", [None, Condition(ABSENT, Stamp("log", 0))])
    def test_content_for_a_closed_folder_is_never_outside_it_and_is_swept_there(self, store, root, condition):
        (root / "hr").mkdir()
        (root / f"hr/.docsaga-tmp-{'0a' * 12}").touch()
        store.sweep("hr/")
        assert everything_in(root) == ["hr"]
        seen = set()

        class Watching(io.BytesIO):
            def read(self, size=-1):
                seen.update(each.parent for each in root.rglob("*") if each.is_file())
                return super().read(size)

        inside = store.with_temporary_files_in("hr/")
        inside.put("hr/a.md", Watching(b"data"), size=4, sha256="", content_type="", condition=condition)
        assert (seen, everything_in(root)) == ({root / "hr"}, ["hr", "hr/a.md"])

    def test_delete_removes_the_folders_that_it_empties_even_for_a_missing_key(self, store, root):
        put(store, "id/a.md")
        put(store, "id/pictures/a")
        store.delete("id/pictures/a")
        assert everything_in(root) == ["id", "id/a.md"]
        (root / "id/a.md").unlink()
        store.delete("id/pictures/a")
        assert root.is_dir() and everything_in(root) == []

    def test_puts_survive_deletes_and_sweeps_that_race_them(self, store, root):
        def churn(number):
            for _ in range(60):
                put(store, f"id/pictures/{number}")
                assert get(store, f"id/pictures/{number}") == b"data"
                keys(store)
                store.delete(f"id/pictures/{number}")
                store.prepare()

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(churn, range(4)))
        assert everything_in(root) == []

    def test_a_root_that_vanishes_is_not_made_again(self, store, root):
        shutil.rmtree(root)
        assert isinstance(failure_of(put, store, "id/a"), UnhealthyError)
        assert not root.exists()

    @pytest.mark.parametrize("leaves_a_mount_point", [True, False])
    def test_a_store_whose_drive_goes_neither_writes_nor_believes_what_it_reads(
        self, store, root, leaves_a_mount_point
    ):
        checked = store.with_mark(marks.set_up(store))
        put(checked, "id/a")
        listing = checked.list("")
        next(listing)
        root.rename(root.with_name("away"))
        if leaves_a_mount_point:
            root.mkdir()
        calls = [(put, checked, "id/b"), (get, checked, "id/a"), (checked.check,), (checked.prepare,)]
        calls += [(each, "id/a") for each in (checked.head, checked.read, checked.delete, checked.is_link)]
        assert {failure_of(*call).code for call in (*calls, (list, listing))} == {"unmarked"}
        assert (root.exists(), everything_in(root)) == (leaves_a_mount_point, [])

    def test_a_command_ends_on_the_drive_that_it_began_on_and_the_next_finds_that_gone(self, store, root):
        place = Place(store)
        with place.present(None, (), may_be_new=True) as checked:
            put(checked, "id/a")
            away = root.rename(root.with_name("away"))
            root.mkdir()
            put(checked, "id/b", b"later")
            checked.delete("id/a")
            assert failure_of(list, checked.list("")).code == "unmarked"
        assert failure_of(place.present(None, (), may_be_new=True).__enter__).code == "unmarked"
        assert (everything_in(root), everything_in(away / "id")) == ([], ["b"])

    def test_a_read_is_repeated_if_an_editor_writes_meanwhile(self, store, root, monkeypatch):
        (root / "a.md").touch()
        read, saves = os.read, [b"Mine."]

        def read_then_save(*arguments):
            chunk = read(*arguments)
            if saves:
                (root / "a.md").write_bytes(saves.pop())
            return chunk

        monkeypatch.setattr(os, "read", read_then_save)
        assert store.read("a.md") == (store.head("a.md"), b"Mine.")

    def test_a_folder_that_another_writer_has_made_is_flushed_too(self, store, root, monkeypatch):
        (root / "id").mkdir()
        synced = []
        monkeypatch.setattr(os, "fsync", lambda handle: synced.append(os.fstat(handle).st_ino))
        put(store, "id/a")
        assert root.stat().st_ino in synced

    def test_a_file_where_the_root_should_be_is_named(self, tmp_path):
        (tmp_path / "file").touch()
        with pytest.raises(UnhealthyError, match="it is not a folder"):
            opened({"type": "folder", "path": str(tmp_path / "file")}).prepare()

    @pytest.mark.parametrize("key", ["file/a", "file/pictures/a", "folder/inner", "link/kept"])
    def test_what_stands_in_the_way_of_a_key_fails_that_key_alone_and_is_left(self, store, root, tmp_path, key):
        (root / "file").touch()
        (root / "folder/inner").mkdir(parents=True)
        (tmp_path / "outside").mkdir()
        (tmp_path / "outside/kept").write_text("theirs")
        (root / "link").symlink_to(tmp_path / "outside")
        before = everything_in(tmp_path)
        error = failure_of(put, store, key)
        assert (type(error), error.acted) == (PermanentError, False)
        assert isinstance(failure_of(get, store, key), MissingError)
        store.delete(key)
        store.check()
        assert keys(store) == ["file"]
        assert keys(store, f"{key}/") == []
        assert everything_in(tmp_path) == before
        assert (tmp_path / "outside/kept").read_text() == "theirs"

    def test_a_link_at_a_key_is_removed_and_not_followed(self, store, root, tmp_path):
        (tmp_path / "kept").touch()
        (root / "link").symlink_to(tmp_path / "kept")
        assert isinstance(failure_of(get, store, "link"), MissingError)
        store.delete("link")
        assert everything_in(root) == [] and (tmp_path / "kept").exists()

    def test_an_unwritable_folder_fails_its_keys_but_an_unwritable_root_is_unhealthy(self, ordinary_user):
        store = opened({"type": "folder", "path": str(ordinary_user)})
        put(store, "id/there")
        (ordinary_user / "id").chmod(0o555)
        error = failure_of(put, store, "id/a")
        assert (type(error), error.acted) == (PermanentError, False)
        store.delete("id/a")
        assert isinstance(failure_of(store.delete, "id/there"), PermanentError)
        ordinary_user.chmod(0o555)
        assert isinstance(failure_of(put, store, "other/a"), UnhealthyError)

    def test_what_lies_in_a_folder_that_may_not_be_entered_is_not_taken_for_gone(self, ordinary_user):
        store = opened({"type": "folder", "path": str(ordinary_user)})
        put(store, "id/there")
        (ordinary_user / "id").chmod(0)
        for call, argument in ((store.delete, "id/there"), (lambda prefix: list(store.list(prefix)), "id/")):
            assert "permission is denied" in failure_of(call, argument).message

    @pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO])
    def test_a_failing_disk_is_unhealthy_and_keeps_the_old_object(self, store, root, monkeypatch, number):
        def fail(handle):
            raise OSError(number, os.strerror(number))

        put(store, "id/a", b"old")
        monkeypatch.setattr(os, "fsync", fail)
        for error in (failure_of(put, store, "id/a", b"new"), failure_of(store.check)):
            assert (type(error), error.acted) == (UnhealthyError, False)
        assert get(store, "id/a") == b"old"
        assert everything_in(root) == ["id", "id/a"]

    def test_an_interrupted_put_leaves_nothing(self, store, root):
        class Interrupted(io.BytesIO):
            def read(self, size):
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            store.put("id/a", Interrupted(), size=1, sha256="", content_type="")
        assert everything_in(root) == []

    def test_a_first_delivery_writes_no_sidecar_and_a_later_delete_leaves_a_tombstone(self, store, root):
        put(store, "id/a", condition=now(store, "id/a", 0))
        assert (everything_in(root), store.head("id/a").stamp) == (["id", "id/a"], None)
        store.delete("id/a", now(store, "id/a", 2))
        assert store.head("id/a")[:2] == (False, Stamp("log1", 2))
        [folder, sidecar] = everything_in(root)
        assert folder == ".docsaga-fences" and sidecar.startswith(".docsaga-fences/.docsaga-")

    def test_only_old_tombstones_expire(self, store, root):
        put(store, "kept", condition=now(store, "kept"))
        store.delete("old", now(store, "old"))
        for sidecar in (root / ".docsaga-fences").iterdir():
            os.utime(sidecar, (0, 0))
        store.delete("recent", now(store, "recent"))
        store.expire_tombstones()
        assert [key for key in ("kept", "old", "recent") if store.head(key).stamp] == ["kept", "recent"]

    def test_a_file_that_someone_edits_loses_its_stamp_but_one_in_a_copied_folder_keeps_it(self, store, root, tmp_path):
        put(store, "id/a", condition=now(store, "id/a"))
        shutil.copytree(root, tmp_path / "copy")
        assert opened({"type": "folder", "path": str(tmp_path / "copy")}).head("id/a").stamp == Stamp("log1", 1)
        (root / "id/a").write_text("edit")
        assert store.head("id/a")[:2] == (True, None)

    def test_processes_that_count_by_compare_and_swap_lose_no_step_and_leave_no_lock(self, store, root):
        put(store, "id/a", condition=now(store, "id/a"))
        command = [sys.executable, "-c", COUNTER, root]
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": Path(__file__).parents[2]}
        with subprocess.Popen(command, **options) as one, subprocess.Popen(command, **options) as other:
            assert one.stdout.readline() == other.stdout.readline() == b"ready\n"
            one.stdin.close()
            other.stdin.close()
            assert (one.wait(), other.wait()) == (0, 0)
        assert store.head("id/a").stamp.fence == 81
        assert sorted(path.name for path in root.iterdir()) == [".docsaga-fences", "id"]

    def test_a_dead_writers_lock_and_a_temporary_file_of_version_0_1_are_swept(self, store, root):
        (root / f".docsaga-{'0a' * 12}").touch()
        (root / f".docsaga-lock-{'0a' * 16}").touch()
        store.prepare()
        assert everything_in(root) == []

    @pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
    def test_a_conditional_delete_works_where_no_file_can_be_made(self, store, root, monkeypatch, number):
        def open_existing(name, flags, *arguments, real=os.open, **options):
            if flags & os.O_CREAT:
                raise OSError(number, os.strerror(number))
            return real(name, flags, *arguments, **options)

        put(store, "id/a", condition=now(store, "id/a"))
        monkeypatch.setattr(os, "open", open_existing)
        assert failure_of(store.check).code == "full"
        store.delete("id/a", now(store, "id/a", 2))
        assert not (root / "id").exists()
