import random

from tests.power_cut.model import Model
from tests.power_cut.trace import Call

WRITTEN = [("mkdir", "/a/new"), ("create", "/a/draft"), ("write", "/a/draft", None, b"text")]
RENAMED = ("rename", "/a/new/file", "/a/draft")


def left_after(*steps, survives=lambda change: False):
    model = Model(["/a", "/b"], random.Random(1))
    calls = [step if isinstance(step, Call) else Call(line, line, *step) for line, step in enumerate(steps)]
    list(model.replay(calls))
    return {path: entry.content for path, entry in model.after_cut(survives).items()}


def test_a_files_flush_does_not_save_its_name():
    assert left_after(*WRITTEN, ("fsync", "/a/draft")) == {}


def test_a_folders_flush_saves_its_names_and_nothing_below_them():
    assert left_after(*WRITTEN, RENAMED, ("fsync", "/a")) == {"/a/new": None, "/a/draft": b""}


def test_a_file_is_safe_once_it_and_each_folder_on_its_way_are_flushed():
    flushes = (("fsync", path) for path in ("/a/new/file", "/a/new", "/a"))
    assert left_after(*WRITTEN, RENAMED, *flushes) == {"/a/new": None, "/a/new/file": b"text"}


def test_syncfs_saves_only_its_own_file_system():
    assert left_after(*WRITTEN, RENAMED, ("syncfs", "/a/new")) == {"/a/new": None, "/a/new/file": b"text"}
    assert left_after(*WRITTEN, RENAMED, ("syncfs", "/b")) == {}


def test_a_flush_does_not_save_what_was_written_while_it_ran():
    left = left_after(*WRITTEN, Call(3, 9, "syncfs", "/a"), ("write", "/a/draft", None, b" and more"))
    assert left["/a/draft"] == b"text"


def test_a_removal_that_was_not_flushed_is_undone():
    assert left_after(*WRITTEN, ("syncfs", "/a"), ("remove", "/a/draft"))["/a/draft"] == b"text"


def test_a_name_can_reach_the_disk_before_its_content():
    assert left_after(*WRITTEN, RENAMED, survives=lambda change: change.node.is_folder)["/a/new/file"] == b""
