"""The limit on removals, over several passes."""

import shutil
from random import Random

import pytest

from tests.sync.drive import changes, report, save_texts, sync, texts

OURS, THEIRS = ([f"{folder}/{number}.txt" for number in range(12)] for folder in ("ours", "theirs"))


def test_the_wrong_share_removes_nothing_however_often_it_is_synced_and_the_right_one_ends_the_hold(site):
    save_texts(site, OURS)
    sync(site)
    (site / "drive").rename(site / "right")
    save_texts(site, THEIRS)
    assert changes(site, expect=3) == dict.fromkeys(THEIRS, "added")
    assert report(site, expect=3) == dict.fromkeys(OURS, "held")
    assert texts(site).keys() == {*OURS, *THEIRS}
    status = site.call("status", "--source", "drive").stdout
    assert "12 current, 12 held" in status and "ours/11.txt" in status and "More than half" in status

    shutil.rmtree(site / "drive")
    (site / "right").rename(site / "drive")
    assert (changes(site), texts(site).keys()) == (dict.fromkeys(THEIRS, "removed"), set(OURS))


def test_a_renamed_folder_is_never_held_and_a_hold_names_its_source(site):
    save_texts(site, OURS)
    site.write("other/a.txt", "Another source.")
    site.configure(sync={"drive": {"source": "drive", "to": "mirror"}, "other": {"source": "other", "to": "second"}})
    site.call("sync")
    (site / "drive/ours").rename(site / "drive/renamed")
    assert (
        sorted(changes(site, "--dry-run").values())
        == sorted(changes(site).values())
        == ["added"] * 12 + ["removed"] * 12
    )

    shutil.rmtree(site / "drive/renamed")
    save_texts(site, ["new.txt"])
    assert "run `docsaga sync drive --max-delete 12`" in site.call("sync", expect=3).stderr
    site.call("sync", "drive", "--max-delete", "12")
    assert texts(site).keys() == {"new.txt"}


def test_the_wrong_share_removes_nothing_when_it_comes_a_second_time(site):
    save_texts(site, OURS)
    sync(site)
    (site / "drive").rename(site / "right")
    save_texts(site, [*THEIRS, "one-more.txt"])
    sync(site, expect=3)
    for away, back in (("wrong", "right"), ("right", "wrong")):
        (site / "drive").rename(site / away)
        (site / back).rename(site / "drive")
        assert changes(site, expect=3) == {}


@pytest.mark.parametrize("log", ["lost", "restored"])
def test_the_wrong_share_removes_nothing_after_the_log_was(site, log):
    save_texts(site, OURS[:2])
    sync(site)
    site.call("backup", "backup")
    save_texts(site, OURS[2:])
    sync(site)
    shutil.rmtree(site / "drive")
    save_texts(site, THEIRS)
    shutil.rmtree(site / ".docsaga")
    if log == "restored":
        (site / "backup").rename(site / ".docsaga")
    for _ in range(2):
        sync(site, "--take-over", expect=3)
        assert texts(site).keys() == {*OURS, *THEIRS}


def test_a_very_long_path_is_mirrored_with_a_log_in_postgresql(site, postgres):
    site.environment["DOCSAGA_DATABASE_URL"] = postgres.new_database()
    site.call("migrate")
    path = "/".join(Random(depth).randbytes(100).hex() for depth in range(16)) + ".txt"
    save_texts(site, [path, "short.txt"])
    assert (changes(site), changes(site)) == ({path: "added", "short.txt": "added"}, {})
