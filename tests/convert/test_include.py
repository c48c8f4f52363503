"""Which patterns of `--include` take other text."""

import csv

import pytest

from docsaga.participants.stores import small_objects
from docsaga.participants.stores.opening import open_store
from docsaga.settings.loader import load_settings
from docsaga.settings.schema import PipelineSettings
from docsaga.sources.opening import selection_for
from tests.convert.making import image
from tests.servers.store_fixtures import moto, settings_from  # noqa: F401
from tests.sync.drive import changes


@pytest.mark.parametrize(
    ("pattern", "path", "is_taken"),
    [
        *((each, "scans/.env", False) for each in ("*", "**", "scans/*", "scans/**", "**/*", "*.*", "scan*", "*.json")),
        ("scans/[a-z]*", "scans/id_rsa", False),
        ("other/*.env", "scans/.env", False),
        *((each, "scans/.env", True) for each in ("*.env", ".env", "scans/.env", "**/*.env", "./scans/*.env")),
        ("Makefile", "code/Makefile", True),
        ("*.[ch]", "code/main.c", True),
        ("scans/*", "scans/a.PNG", True),
        ("scans/*", "photos/a.png", False),
    ],
)
def test_other_text_needs_a_pattern_whose_last_part_names_it(tmp_path, pattern, path, is_taken):
    (tmp_path / "docsaga.toml").write_text("")
    selection = selection_for(
        load_settings(tmp_path / "docsaga.toml", {}), PipelineSettings(convert=True), (), (), [pattern]
    )
    assert selection.takes(path.rpartition("/")[2], path, ()) == is_taken


@pytest.fixture
def scans(site):
    for name in (".env", "id_rsa", "a.txt"):
        site.write(f"drive/scans/{name}", "Text")
    for path in ("scans/fax.001", "photos/scans/fax.001"):
        site.write(f"drive/{path}", image())
    return site


def test_a_wildcard_takes_documents_and_images_in_a_run_and_reports_the_rest(scans):
    for _ in range(2):
        scans.call("run", "drive", "--include", "scans/*", "--report", "report.csv")
        rows = list(csv.reader((scans / "report.csv").read_text("utf-8-sig").splitlines()))[1:]
        assert sorted((path.partition("drive/")[2], status) for path, status, *_ in rows) == [
            (path, "skipped") for path in ("photos/scans/fax.001", "scans/.env", "scans/id_rsa")
        ]
        assert sorted(each.name for each in (scans / "out").rglob("*.md")) == ["a.md", "fax.md"]


def test_a_wildcard_takes_documents_and_images_in_a_mirror_and_withdraws_other_text(scans):
    assert changes(scans, "--include", "*.env") == {"scans/.env": "added", "scans/a.txt": "added"}
    assert changes(scans, "--include", "scans/*") == {"scans/.env": "removed", "scans/fax.001": "added"}
    second = scans.call("sync", "drive", "--to", "mirror", "--include", "scans/*")
    assert "1 file (text with no extension)" in " ".join((second.stdout + second.stderr).split())
    assert sorted(each.name for each in (scans / "mirror").rglob("*.md")) == ["a.txt.md", "fax.001.md"]


def test_a_wildcard_takes_documents_and_images_in_a_bucket_whatever_their_names(scans, moto):  # noqa: F811
    scans.configure(stores={"inbox": (table := moto.table())})
    (store := open_store(settings_from(table), setting="test")).prepare()
    for file in (scans / "drive/scans").iterdir():
        small_objects.write(store, f"scans/{file.name}", file.read_bytes())
    found = scans.json("sync", "inbox:", "--to", "mirror", "--include", "scans/*")
    assert sorted(each["path"] for each in found) == ["scans/a.txt", "scans/fax.001"]
