"""What people do in a mirror, and logs that have gone back."""

import shutil

from tests.servers.small_disk import as_root, exfat_disk
from tests.site import files_under
from tests.steps.scene import step
from tests.sync.drive import changes, report, save, save_texts, sync, texts

INDEX = """
from pathlib import Path

def run(task):
    with Path("index", task.id).open("a") as file:
        file.write("x")

def undo(task):
    Path("index", task.id).unlink(missing_ok=True)
"""


def with_index(site):
    site.write("index.py", INDEX)
    (site / "index").mkdir()
    site.configure(steps={"index": {"handler": "index.py:run", "undo": "index.py:undo"}})


def warnings_of(change):
    return [each["code"] for each in change["warnings"]]


def test_a_mirror_that_is_rolled_back_is_brought_forward_even_after_a_prune(site):
    for name in ("edited", "gone", "emptied"):
        save(site, f"{name}.docx", name)
    sync(site)
    then = files_under(site / "mirror")
    save(site, "edited.docx", "Edited since")
    (site / "drive/gone.docx").unlink()
    sync(site)
    now = files_under(site / "mirror")
    for is_pruned in (False, True):
        if is_pruned:
            site.call("prune", "--older-than", "0")
        for key, content in (then | {"emptied.docx.md": b""}).items():
            site.write(f"mirror/{key}", content)
        expected = {"edited.docx": "updated", "emptied.docx": "updated", "gone.docx": "removed"}
        assert changes(site, "--dry-run") == changes(site) == expected
        assert (files_under(site / "mirror"), report(site)) == (now, {})


def test_an_edit_is_kept_and_reported_in_every_pass_and_goes_only_with_a_warning(site):
    for name in ("tagged", "noted", "drawn"):
        save(site, f"{name}.docx", name)
    save_texts(site, ["stays.txt"])
    sync(site)
    files = files_under(site / "mirror")
    site.write("mirror/tagged.docx.md", files["tagged.docx.md"].replace(b"\n---\n", b"\ntags:\n  - mine\n---\n"))
    site.write("mirror/noted.docx.md", files["noted.docx.md"] + b"My note.")
    site.write("mirror/drawn.docx.pictures/001.png", b"My drawing.")
    edited = files_under(site / "mirror")
    for _ in range(2):
        assert report(site) == dict.fromkeys(("tagged.docx", "noted.docx", "drawn.docx"), "edited")
    assert files_under(site / "mirror") == edited
    assert "was edited" in site.call("status", "drive/noted.docx").stdout

    save(site, "noted.docx", "A new text", pictures=0)
    for name in ("tagged", "drawn"):
        (site / f"drive/{name}.docx").unlink()
    warned = {path: warnings_of(change) for path, change in sync(site).items()}
    assert warned == {"tagged.docx": ["edit_lost"], "noted.docx": ["edit_lost"], "drawn.docx": ["edit_kept"]}
    assert files_under(site / "mirror").keys() == {"noted.docx.md", "stays.txt.md", "drawn.docx.pictures/001.png"}
    assert report(site) == {}


def test_a_restored_log_takes_over_what_was_delivered_since_its_backup(site):
    with_index(site)
    save(site, "old.docx", "Old")
    sync(site)
    site.call("backup", "backup")
    for text in ("One", "Two"):
        for name in ("old", "gone", "edited", "returned"):
            save(site, f"{name}.docx", f"{text} {name}")
        sync(site)
    returned = (site / "drive/returned.docx").rename(site / "returned.docx")
    sync(site)
    shutil.rmtree(site / ".docsaga")
    (site / "backup").rename(site / ".docsaga")
    (site / "drive/gone.docx").unlink()
    save(site, "edited.docx", "Three")
    returned.rename(site / "drive/returned.docx")

    assert {"gone.docx.md", "edited.docx.md"} <= {each["key"] for each in site.json("verify", expect=1)}
    assert changes(site) == {"gone.docx": "removed", "edited.docx": "updated", "returned.docx": "added"}
    assert texts(site) == {"old.docx": "Two old", "edited.docx": "Three", "returned.docx": "Two returned"}
    assert (len(files_under(site / "index")), site.json("verify"), changes(site)) == (3, [], {})


def test_a_destination_that_no_mirror_names_is_dropped_by_a_reset(site):
    save_texts(site, ["a.txt", "b.txt", "gone.txt"])
    site.call("sync", "drive", "--to", "old")
    (site / "drive/gone.txt").unlink()
    sync(site)
    shutil.rmtree(site / "old")
    assert "dropped from 3 documents" in site.call("reset", "old").stdout
    site.call("verify", "--repair")
    site.call("reconvert", "drive/a.txt")
    (site / "drive/b.txt").unlink()
    assert (changes(site), (site / "old").exists()) == ({"b.txt": "removed"}, False)
    site.call("replay", "--check")
    site.call("sync", "drive", "--to", "old")
    assert texts(site, "old") == texts(site) == {"a.txt": "a.txt"}


def test_a_pruned_document_is_reconverted_from_its_source_or_else_by_the_next_pass(site):
    with_index(site)
    save_texts(site, ["a.txt", "b.txt"])
    ids = {path: each["id"] for path, each in sync(site).items()}
    site.call("prune", "--older-than", "0")
    assert site.json("reconvert", "drive/a.txt")[0]["revision"] == 2
    (site / "drive").rename(site / "away")
    assert "The next pass" in site.call("reconvert", ids["b.txt"], expect=1).stderr
    (site / "away").rename(site / "drive")
    assert (changes(site), changes(site)) == ({"b.txt": "updated"}, {})
    assert files_under(site / "index").keys() == {f"{each}~2" for each in ids.values()}


def test_lost_output_that_waits_for_a_review_is_reported(site):
    site.configure(steps={"ask": step("ask")})
    save(site, "a.txt", content=b"One")
    assert report(site) == {"a.txt": "waiting"}
    site.call("signal", "drive/a.txt", "ask")
    save(site, "a.txt", content=b"Two")
    sync(site)
    (site / "mirror/a.txt.md").unlink()
    assert report(site, expect=1) == report(site) == {"a.txt": "missing"}


def test_a_folder_in_a_destination_that_may_not_be_read_is_passed_over(site):
    site.drop_privileges()
    save_texts(site, ["a.txt"])
    sync(site)
    as_root("install", "--directory", "--owner=nobody", "--mode=700", site / "mirror/lost+found")
    save_texts(site, ["b.txt"])
    assert (changes(site), site.json("verify")) == ({"b.txt": "added"}, [])


def test_a_mirror_on_exfat_starts_settles_and_follows_a_change_of_case(site):
    save_texts(site, ["two/a.txt", "TWO/b.txt", "what?.txt", "Twin.txt", "twin.txt", "case.txt"])
    with exfat_disk(site / "mirror"):
        assert len(sync(site)) == len(texts(site)) == 6
        assert changes(site) == changes(site) == {}
        (site / "drive/case.txt").rename(site / "drive/Case.txt")
        assert changes(site) == {"case.txt": "removed", "Case.txt": "added"}
        assert "Case.txt.md" in files_under(site / "mirror")
        assert (changes(site), site.json("verify")) == ({}, [])


def test_an_edit_that_a_waiting_revision_or_a_new_log_replaces_is_warned_of(site):
    save_texts(site, ["a.txt", "b.txt"])
    sync(site)
    shutil.rmtree(site / ".docsaga")
    site.write("mirror/a.txt.md", (site / "mirror/a.txt.md").read_text().replace("\n---\n", "\ntags: [mine]\n---\n"))
    assert {path: warnings_of(change) for path, change in sync(site, "--take-over").items()} == {"a.txt": ["edit_lost"]}

    site.configure(steps={"ask": step("ask", after="markdown")})
    site.write("mirror/b.txt.md", (site / "mirror/b.txt.md").read_text() + "My note.")
    save(site, "b.txt", content=b"New")
    [change] = sync(site).values()
    assert (change["state"], warnings_of(change)) == ("waiting", ["edit_lost"])
