import json

from tests.convert.making import pdf, typed
from tests.documents import word_document
from tests.site import files_under
from tests.sync.drive import save, sync

REFUSING = """
from pathlib import Path
from docsaga.steps import PermanentError

def run(task):
    if Path("refuse").exists():
        raise PermanentError("No.")
    return {"characters": len(task.outputs["convert"]["chunks"].text())}
"""


def test_chunks_come_and_go_with_the_setting_and_only_beside_the_markdown(site):
    site.write("report.docx", word_document("Some words.", pictures=1))
    folders = {"a": {"type": "folder", "path": "a"}, "b": {"type": "folder", "path": "b", "content": "pictures"}}
    site.configure(destinations=folders)
    [plain] = site.json("run", "report.docx")

    site.configure(destinations=folders, convert={"chunks": True})
    [chunked] = site.json("reconvert", "--outdated")
    key = f"{plain['id']}/report.chunks.jsonl"
    assert [each.get("chunks") for each in chunked["outputs"]] == [key, None]
    assert "Some words." in json.loads(files_under(site / "a")[key])["text"]
    assert (len(files_under(site / "b")), site.json("status", f"a/{key}")[0]["id"]) == (1, plain["id"])

    (site / "a" / key).unlink()
    site.call("run", "report.docx")
    site.call("verify")

    site.configure(destinations=folders, convert={"chunks": False})
    site.call("reconvert", "--outdated")
    assert key not in files_under(site / "a")


def test_a_revision_that_fails_puts_the_old_chunks_back_even_after_prune(site):
    site.write("step.py", REFUSING)
    site.configure(convert={"chunks": True}, steps={"late": {"handler": "step.py:run", "after": "markdown"}})
    save(site, "a.docx", "Old words.")
    sync(site)
    before = files_under(site / "mirror")
    site.call("prune", "--older-than", "0s")

    site.write("refuse", "")
    save(site, "a.docx", "New words.")
    sync(site, expect=1)

    assert files_under(site / "mirror") == before
    assert b"Old words." in before["a.docx.chunks.jsonl"]


def test_someone_elses_chunks_in_a_mirror_are_left_alone(site):
    save(site, "a.docx")
    sync(site)
    site.write("mirror/a.docx.chunks.jsonl", "mine")

    site.configure(convert={"chunks": True})
    [failed] = site.json("reconvert", "--outdated", expect=1)

    assert (failed["error"]["code"], files_under(site / "mirror")["a.docx.chunks.jsonl"]) == ("key_taken", b"mine")


def test_a_pdf_that_is_converted_in_parts_delivers_only_the_whole(site):
    site.write("long.pdf", pdf(*(typed(f"Leaf {'x' * (number % 9)} of the book.") for number in range(320))))
    site.configure(convert={"chunks": True})

    [document] = site.json("run", "long.pdf")

    issued = [event["items"] for event in site.json("log", "long") if event.get("stage") == "convert"]
    assert issued == [[0], [1, 2], [3]]
    files = {key.partition("/")[2]: content for key, content in files_under(site / "out").items()}
    assert (files.keys(), document["warnings"]) == ({"long.md", "long.chunks.jsonl"}, [])
    assert json.loads(files["long.chunks.jsonl"].splitlines()[-1])["pages"][-1] == 320
