import re
from base64 import b64encode
from contextlib import closing

import pytest

from docsaga.participants.stores import small_objects
from docsaga.settings import destinations
from tests.documents import picture, word_document
from tests.servers.store_fixtures import azurite, moto, pouchdb  # noqa: F401
from tests.site import Site, files_under

STEP = """
from pathlib import Path
from docsaga.steps import PermanentError

def run(task):
    if Path("refuse").exists():
        raise PermanentError("No.")
    Path("index", task.id).write_text(f"{task.document_id} {task.revision}")

def undo(task):
    Path("index", task.id).unlink(missing_ok=True)
"""
INDEX = {"handler": "step.py:run", "undo": "step.py:undo", "after": "markdown"}


@pytest.fixture
def everywhere(azurite, moto, pouchdb, tmp_path):  # noqa: F811
    """A destination of each kind."""
    folder = {"type": "folder", "path": str(tmp_path / "shared")}
    return {"folder": folder, "azure": azurite.table(), "cos": moto.table(), "couch": pouchdb.table()}


def with_step(site):
    site.write("step.py", STEP)
    (site / "index").mkdir()
    site.write("report.docx", word_document(pictures=2))
    return site


def contents(site):
    """By destination and key."""
    with closing(site.resources()) as resources:
        stores = {name: each.open() for name, each in destinations.configured(resources.settings).items()}
    return {name: {e.key: small_objects.read(store, e.key) for e in store.list("")} for name, store in stores.items()}


def conversions(site):
    return [event.get("stage") for event in site.json("log", "report")].count("convert")


def test_a_revision_replaces_the_last_in_every_store_or_in_none_even_after_prune(site, everywhere):
    with_step(site).configure(destinations=everywhere, steps={"index": INDEX})
    [first] = site.json("run", "report.docx")
    saga_id, key = first["id"], first["outputs"][0]["markdown"]

    [second] = site.json("reconvert", "report")
    assert (second["revision"], {(each["markdown"], each["revision"]) for each in second["outputs"]}) == (2, {(key, 2)})
    standing = contents(site)
    for files in standing.values():
        links = re.findall(r"\]\((.*?)\)", files[key].decode())
        assert (
            files.keys() == {key, *(f"{saga_id}/{link}" for link in links)} == {key, *second["outputs"][0]["pictures"]}
        )
    assert files_under(site / "index") == {f"{saga_id}~2": f"{saga_id} 2".encode()}
    assert site.json("status", f"{saga_id}~2")[0]["id"] == saga_id

    site.call("prune", "--older-than", "0")
    assert "with --reconvert" in site.call("reconvert", "report", expect=1).stderr
    site.write("refuse", "")
    [failed] = site.json("run", "report.docx", "--reconvert", expect=1)
    assert (failed["state"], failed["revision"], failed["outputs"]) == ("failed", 3, second["outputs"])
    assert (contents(site), list(files_under(site / "index"))) == (standing, [f"{saga_id}~2"])
    site.call("verify")

    site.call("delete", "report")
    assert not any(contents(site).values()) and not files_under(site / "index")


def test_no_store_lets_one_home_harm_what_another_delivered(site, everywhere, tmp_path):
    other = with_step(Site(tmp_path / "other"))
    with_step(site).configure(destinations=everywhere)
    site.call("run", "report.docx")
    delivered = contents(site)

    other.configure(destinations=everywhere, steps={"index": INDEX})
    other.call("run", "report.docx", "--to", "elsewhere")
    other.configure(destinations=everywhere, steps={"index": INDEX, "later": INDEX})
    other.write("refuse", "")
    other.call("run", "report.docx", expect=1)
    assert contents(site) == delivered

    other.configure(destinations=everywhere)
    assert len(other.json("retry", "report")[0]["outputs"]) == 5
    assert contents(site) == delivered
    [deleted] = other.json("delete", "report")
    other.call("verify", "--repair")
    assert ({each["code"] for each in deleted["warnings"]}, contents(site)) == ({"not_ours"}, delivered)

    # With other content under the same id, it takes a folder of its own.
    other.write("report.docx", word_document("Other words"))
    [own] = other.json("submit", "report.docx", "--id", deleted["id"])
    assert {each["markdown"] for each in own["outputs"]} == {f"{deleted['id']}~2/report.md"}
    other.call("delete", "report")
    assert contents(site) == delivered


def test_outdated_brings_a_new_step_without_converting_and_converts_for_new_settings(site):
    with_step(site).call("run", "report.docx")
    delivered = files_under(site / "out")
    assert "No document matches" in site.call("reconvert", "--outdated").stdout
    assert "is up to date" in site.call("reconvert", "report", "--outdated").stdout
    assert "nothing to retry" in site.call("retry", "report").stdout

    site.configure(steps={"index": INDEX}, convert={"timeout_seconds": 99})
    [second] = site.json("reconvert", "--outdated")
    assert (second["revision"], conversions(site), files_under(site / "out")) == (2, 1, delivered)
    assert list(files_under(site / "index")) == [f"{second['id']}~2"]

    site.configure(steps={"index": INDEX}, convert={"chunks": True})
    assert (site.json("reconvert", "--outdated")[0]["revision"], conversions(site)) == (3, 2)
    assert site.json("reconvert", "--outdated") == []


def test_a_selection_of_failures_passes_over_a_document_whose_delivery_stands(site):
    site.write("in/report.docx", word_document())
    site.write("in/empty.docx", b"")
    saga_id = site.json("run", "in/report.docx", "--to", "a")[0]["id"]
    site.write(f"b/{saga_id}", "In the way.")
    site.call("run", "in", "--to", "b", expect=1)

    said = site.call("delete", "--state", "failed", "--yes").stdout

    assert f"Skipped 1 document with earlier output: {saga_id}" in said
    assert (len(files_under(site / "a")), {each["state"] for each in site.json("status")}) == (2, {"failed", "deleted"})


def test_the_next_run_tries_again_what_a_limit_or_a_timeout_stopped_and_status_has_every_failure(site):
    site.write("in/pictures.docx", word_document(pictures=3))
    site.write("in/large.docx", word_document(pictures=0) + bytes(200_000))
    (site / "in/dangling.docx").symlink_to("later.bin")

    def causes():
        live = (each for each in site.json("status") if each["state"] != "deleted")
        return sorted((each["name"], each["error"] and each["error"]["code"]) for each in live)

    site.configure(convert={"max_file_bytes": 100_000, "max_pictures": 2})
    site.call("run", "in", expect=1)
    assert causes() == [("dangling.docx", "unreadable"), ("large.docx", "too_large"), ("pictures.docx", "too_large")]
    before = site.json("status")
    site.call("run", "in", expect=1)
    assert site.json("status") == before

    site.write("in/large.docx", word_document(pictures=0))
    site.write("in/later.bin", word_document("Later"))
    site.configure(convert={"timeout_seconds": 0.001})
    assert {each["error"]["code"] for each in site.json("run", "in", expect=1)} == {"timeout"}
    version = site.json("status", "pictures")[0]["version"]
    assert site.json("run", "in/pictures.docx", expect=1)[0]["version"] > version
    site.configure()
    site.call("run", "in")
    assert {cause for _, cause in causes()} == {None}


def test_a_path_that_several_documents_came_from_is_not_deleted_and_one_without_files_verifies(site):
    site.configure(destinations={"pictures": {"type": "folder", "path": "pictures", "content": "pictures"}})
    ids = [site.json("run", site.write("a.txt", text))[0]["id"] for text in ("One", "Two")]
    site.call("verify")
    assert f"{ids[1]}, {ids[0]}" in site.call("delete", "a.txt", expect=2).stderr
    site.call("delete", ids[1])
    assert site.json("delete", "a.txt")[0]["id"] == ids[0]


def test_a_path_counts_every_mirror_and_run_that_it_went_to(site):
    site.write("drive/a.txt", "One")
    site.configure(sync={name: {"source": "drive", "to": [f"./{name}"]} for name in ("x", "y")})
    ids = [each["id"] for each in (*site.json("sync"), *site.json("run", "drive/a.txt"))]
    assert len(set(ids)) == 3
    while len(ids) > 1:
        refusal = site.call("delete", "drive/a.txt", expect=2).stderr
        assert all(each in refusal for each in ids)
        site.call("delete", ids.pop(0))
    assert [site.json("delete", "drive/a.txt")[0]["id"]] == ids


def test_a_path_does_not_name_the_document_of_a_source_that_has_moved_away(site):
    site.write("drive/a.txt", "One")
    site.call("sync", "drive", "--to", "mirror")
    (site / "drive").rename(site / "archive")
    site.call("sync", "archive", "--to", "mirror", "--take-over")
    site.call("delete", "drive/a.txt", expect=2)
    assert list(files_under(site / "mirror")) == ["a.txt.md"]


def test_the_name_of_a_file_or_a_folder_is_not_taken_for_the_start_of_an_id(site):
    site.write("reports/a.txt", "One")
    site.write("rep", "Not submitted")
    [other] = site.json("run", site.write("reports-2024.txt", "Two"))
    for name in ("reports/", "reports", "report/", "rep"):
        site.call("delete", name, expect=2)
    site.call("verify", "--repair", "reports", expect=2)
    assert site.json("status", "reports")[0]["state"] == "completed"
    assert site.json("delete", f"{other['id']}/")[0]["state"] == "deleted"


def test_a_document_stays_outdated_while_a_destination_has_its_earlier_conversion(site):
    site.configure(convert={"hidden": "include"})
    site.call("run", page := site.write("page.html", "<p>Open</p><p style='color: white'>Secret</p>"), "--to", "first")
    site.configure()
    site.call("run", page, "--to", "second", "--reconvert")
    assert [each["state"] for each in site.json("reconvert", "--outdated")] == ["completed"]
    assert (list(files_under(site / "first").values()), site.json("status", "--outdated")) == ([b"Open\n"], [])


def test_a_document_stays_outdated_while_a_destination_for_pictures_has_a_hidden_one(site):
    images = [f"<img src='data:image/png;base64,{b64encode(picture(number)).decode()}'>" for number in range(2)]
    page = site.write("page.html", "<p>Open</p>{}<div style='opacity: 0'>{}</div>".format(*images))
    pictures = {"pictures": {"type": "folder", "path": "first", "content": "pictures"}}
    site.configure(convert={"hidden": "include"}, destinations=pictures)
    site.call("run", page, "--to", "pictures", "--to", "second")
    assert len(files_under(site / "first")) == 2
    site.configure(destinations=pictures)
    site.call("run", page, "--to", "second", "--reconvert")
    assert [each["state"] for each in site.json("reconvert", "--outdated")] == ["completed"]
    assert (len(files_under(site / "first")), site.json("status", "--outdated")) == (1, [])


def test_a_conversion_that_is_repeated_under_a_setting_that_does_not_concern_it_outdates_nothing(site):
    site.configure()
    site.call("run", page := site.write("page.html", "<style>p {color: black}</style><p>Open</p>"), "--to", "first")
    site.call("prune", "--older-than", "0s")
    site.configure(convert={"hidden": "include"})
    site.call("run", page, "--to", "second")
    assert site.json("status", "--outdated") == []
