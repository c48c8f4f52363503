"""Private output stays so when its folder is removed, its destinations change, or its file is moved or rewritten."""

import shutil

import pytest

from tests.site import eventually, files_under
from tests.sync.drive import WITH_PASSWORD, changes, mode_of, reasons, report, save, save_texts, sync


@pytest.fixture(autouse=True)
def as_an_ordinary_user(site):
    site.drop_privileges()


@pytest.mark.parametrize(("prefix", "removed"), [("", "mirror"), ("hr", "mirror"), ("hr", "mirror/hr")])
def test_only_a_pass_makes_a_removed_mirror_again_since_only_a_pass_closes_it(site, prefix, removed):
    save_texts(site, ["salary.txt"])
    (site / "drive").chmod(0o700)
    site.configure(sync={"hr": {"source": "drive", "to": "mirror", "prefix": prefix}})
    site.call("sync")
    for commands in ([("verify", "--repair")], [("reset", "mirror"), ("reconvert", "drive/salary.txt")]):
        shutil.rmtree(site / removed)
        said = [site.call(*each, expect=int(each[0] != "reset")) for each in commands][-1]
        assert "was removed" in said.stdout + said.stderr and files_under(site / "mirror") == {}
        site.call("sync")
        assert (mode_of(site / "mirror" / prefix), len(files_under(site / "mirror"))) == (0o700, 1)


def test_a_destination_that_is_named_again_after_the_root_was_closed_gets_nothing_until_it_is_closed_too(site):
    save_texts(site, ["open.txt", "salary.txt"])
    (site / "drive/salary.txt").chmod(0o600)
    sync(site, "--to", "other")
    (site / "drive").chmod(0o700)
    sync(site, "--take-over")
    assert (changes(site, "--to", "other", expect=3), files_under(site / "other").keys()) == ({}, {"open.txt.md"})
    sync(site, "--to", "other", "--take-over")
    assert (mode_of(site / "other"), len(files_under(site / "other"))) == (0o700, 2)


def test_a_reconversion_brings_no_later_content_to_a_destination_that_is_no_longer_named(site):
    save_texts(site, ["edited.txt", "same.txt"])
    sync(site, "--to", "other")
    save(site, "edited.txt", content=b"Confidential")
    sync(site)
    for _ in range(2):
        site.call("reconvert", "--state", "completed")
    ours, theirs = files_under(site / "mirror"), files_under(site / "other")
    assert b"Confidential" in ours["edited.txt.md"] and b"Confidential" not in theirs["edited.txt.md"]
    assert ours["same.txt.md"] == theirs["same.txt.md"]


def test_held_output_is_closed_in_a_destination_that_is_no_longer_named(site):
    save_texts(site, ["salary.txt", "stays.txt"])
    sync(site, "--to", "other")
    for mode, status in ((0o600, 3), (0o644, 0)):
        (site / "drive/salary.txt").chmod(mode)
        sync(site, "--max-delete", "0", expect=status)
        assert mode_of(site / "other/salary.txt.md") == mode
    (site / "drive/salary.txt").chmod(0o600)
    assert (changes(site, "--restricted"), mode_of(site / "other/salary.txt.md")) == ({"salary.txt": "updated"}, 0o600)


def test_held_output_is_closed_if_its_file_was_moved_into_a_closed_folder(site):
    save_texts(site, ["salary.txt", "deleted.txt", "stays.txt", "hr/other.txt"])
    (site / "drive/hr").chmod(0o700)
    sync(site)
    (site / "drive/salary.txt").rename(site / "drive/hr/2026.txt")
    (site / "drive/deleted.txt").unlink()
    for _ in range(2):
        sync(site, "--max-delete", "0", expect=3)
        assert [mode_of(site / f"mirror/{name}.txt.md") for name in ("salary", "deleted")] == [0o600, 0o644]


def test_a_link_leaves_the_mirror_with_its_target(site):
    save_texts(site, ["2026/salary.txt", "stays.txt"])
    (site / "drive/latest.txt").symlink_to("2026/salary.txt")
    sync(site)
    (site / "drive/2026/salary.txt").unlink()
    assert changes(site) == {"2026/salary.txt": "removed", "latest.txt": "removed"}
    assert reasons(site, "sync", "drive", "--to", "mirror")[0] == {"latest.txt": "broken link"}


def test_a_held_withdrawal_stands_while_its_file_is_being_written(site):
    save(site, "salary.docx")
    save_texts(site, ["stays.txt"])
    sync(site)
    file = save(site, "salary.docx", content=WITH_PASSWORD.read_bytes())
    sync(site, "--max-delete", "0", expect=3)
    with file.open("ab"):
        file.touch()
        assert report(site, "--max-delete", "0", expect=3) == {"salary.docx": "held"}
    assert mode_of(site / "mirror/salary.docx.md") == 0o600
    save(site, "salary.docx", "For everyone again.")
    assert (changes(site), mode_of(site / "mirror/salary.docx.md")) == ({"salary.docx": "updated"}, 0o644)


def test_a_restricted_file_that_is_no_longer_wanted_counts_as_withdrawn(site):
    save_texts(site, ["salary.txt", "stays.txt"])
    (site / "drive/salary.txt").chmod(0o600)
    sync(site, "--restricted")
    sync(site, "--max-delete", "0", expect=3)
    said = site.call("reconvert", "drive/salary.txt", expect=1)
    assert "is being withdrawn" in said.stdout + said.stderr


def test_a_run_to_a_private_folder_does_not_open_the_output_in_a_public_one(site):
    site.write("home/salary.txt", "Secret")
    (site / "home").chmod(0o700)
    for destination in ("public", "home/out", "home/out"):
        site.call("run", "home/salary.txt", "--to", destination)
    site.call("reconvert", "salary")
    assert [mode_of(each) for each in (site / "public").glob("*/*.md")] == [0o600]


@pytest.mark.parametrize("is_reset", [False, True])
def test_a_destination_that_is_made_again_still_hides_the_names_of_private_files(site, is_reset):
    site.write("home/salary.txt", "Secret")
    (site / "home").chmod(0o700)
    site.call("run", "home/salary.txt", "--to", "public")
    shutil.rmtree(site / "public")
    for command in [("reset", "public")] * is_reset + [("verify", "--repair")]:
        site.call(*command)
    assert (mode_of(site / "public"), len(files_under(site / "public"))) == (0o711, 1)


def test_a_watch_makes_its_removed_folder_again_and_closes_it(site):
    save_texts(site, ["salary.txt"])
    (site / "drive").chmod(0o700)
    site.configure(sync={"hr": {"source": "drive", "to": "mirror", "prefix": "hr"}})
    watching = site.start("sync", "--watch")
    eventually(lambda: "1 added" in watching.output())
    (site / "mirror/hr").rename(site / "removed")
    save_texts(site, ["bonus.txt"])
    eventually(lambda: files_under(site / "mirror").keys() == {"hr/salary.txt.md", "hr/bonus.txt.md"})
    assert mode_of(site / "mirror/hr") == 0o700
