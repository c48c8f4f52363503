"""The working store's files that are flushed together."""

import errno
import io
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import count

import pytest

from docsaga.participants.errors import UnhealthyError
from docsaga.participants.stores.working import WorkingStore
from tests.stores.contract import keys, opened

SUBMISSION = "0" * 16


@pytest.fixture
def working(tmp_path):
    working = WorkingStore(opened({"type": "folder", "path": str(tmp_path)}))
    working.check()
    return working


@pytest.fixture
def flushed(monkeypatch):
    inodes = []
    monkeypatch.setattr(os, "fsync", lambda handle: inodes.append(os.fstat(handle).st_ino))
    return inodes


def keep(working, content, saga_id="doc"):
    return working.keep(saga_id, SUBMISSION, io.BytesIO(content), name="a", content_type="")


def inodes_of(*paths):
    return sorted(path.stat().st_ino for path in paths)


def test_each_file_and_each_folder_above_it_is_flushed_and_only_at_the_end(working, tmp_path, flushed):
    with working.flushing_once():
        files = [keep(working, content, name) for name in ("a", "b") for content in (b"", b"text", b"text")]
        assert flushed == []
    assert sorted(set(flushed)) == inodes_of(tmp_path, *tmp_path.rglob("*"))
    assert [working.read(file) for file in files] == [b"", b"text", b"text"] * 2


def test_beside_an_original_only_its_own_folder_is_flushed(working, tmp_path, flushed):
    keep(working, b"original")
    flushed.clear()
    with working.flushing_once(trusts_folders=True):
        file = tmp_path / keep(working, b"text").key
    assert sorted(flushed) == inodes_of(file, file.parent)


def test_more_files_than_a_process_may_hold_open_are_all_flushed(working, tmp_path, flushed):
    with working.flushing_once():
        for number in range(1100):
            keep(working, b"%d" % number)
    assert sorted(set(flushed)) == inodes_of(tmp_path, *tmp_path.rglob("*"))


def test_the_groups_of_several_mirrors_share_the_limit_on_open_files(tmp_path):
    script = """
import contextlib, io, os, resource
from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.settings import FolderSettings
from docsaga.participants.stores.working import WorkingStore
os.fsync = lambda handle: None
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
with contextlib.ExitStack() as groups:
    for mirror in "abcd":
        working = WorkingStore(FolderStore(FolderSettings(path="."), "working"))
        groups.enter_context(working.flushing_once())
        for number in range(100):
            working.keep(f"{mirror}{number}", "0" * 16, io.BytesIO(b"text"), name="a", content_type="")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert [path.read_bytes() for path in tmp_path.glob("*/*/*")] == [b"text"] * 400


@pytest.mark.parametrize("torn", [b"", b"te", b"\0\0\0\0", b"text and more"])
def test_a_file_that_a_crash_left_torn_is_replaced(working, tmp_path, torn):
    (tmp_path / keep(working, b"text").key).write_bytes(torn)
    with working.flushing_once():
        file = keep(working, b"text")
    assert working.read(file) == b"text"


@pytest.mark.parametrize("files", [1, 400])
def test_a_flush_that_fails_fails_the_group_even_if_the_writer_carries_on(working, monkeypatch, files):
    errors = [OSError(errno.EIO, "Input/output error")]

    def fail_once(handle):
        if errors and os.fstat(handle).st_size == len(b"first"):
            raise errors.pop()

    earlier = keep(working, b"earlier")
    monkeypatch.setattr(os, "fsync", fail_once)
    with pytest.raises(UnhealthyError), working.flushing_once():
        first, second = keep(working, b"first"), keep(working, b"b")
        for number in range(files):
            with suppress(UnhealthyError):
                keep(working, b"%d" % number)
    # Only the file whose own flush has failed goes, since another writer may have flushed the others.
    assert (first.key in keys(working.store), working.read(earlier), working.read(second)) == (False, b"earlier", b"b")


def test_erasing_a_submission_removes_its_folders_with_one_flush(working, tmp_path, flushed):
    for content in (b"a", b"b", b"c"):
        keep(working, content)
    flushed.clear()
    working.erase("doc", SUBMISSION)
    assert (list(tmp_path.iterdir()), flushed) == ([], inodes_of(tmp_path))


def test_slow_flushes_are_waited_for_together(working, monkeypatch):
    """Each flush after the second goes on only when another has begun, so one after another they would never end."""
    barrier, calls = threading.Barrier(2, timeout=60), count()
    monkeypatch.setattr(os, "fsync", lambda _: barrier.wait() if next(calls) > 1 else time.sleep(0.01))
    with working.flushing_once():
        files = [keep(working, content) for content in (b"a", b"b", b"c")]
    assert (next(calls), [working.read(file) for file in files]) == (6, [b"a", b"b", b"c"])


def test_on_a_slow_disk_the_last_flushes_can_be_left_to_the_caller(working, tmp_path, flushed, monkeypatch):
    note = os.fsync
    monkeypatch.setattr(os, "fsync", lambda handle: (time.sleep(0.005), note(handle)))
    with working.flushing_once():
        keep(working, b"original")
        assert working.hand_over_flushes() == ()  # It has yet to learn that.
    flushed.clear()
    with working.flushing_once(trusts_folders=True):
        file, erased = (tmp_path / keep(working, content).key for content in (b"text", b"erased"))
        paths = working.hand_over_flushes()
    assert flushed == []
    erased.unlink()
    working.flush(paths)
    assert sorted(flushed) == inodes_of(file, file.parent)
