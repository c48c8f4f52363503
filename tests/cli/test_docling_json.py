"""The `DoclingDocument` and the properties, from the converter to the destinations and back."""

import shutil
import sqlite3
from contextlib import closing
from io import BytesIO

import docx
import pytest
import yaml
from docling_core.transforms.chunker import HierarchicalChunker
from docling_core.types.doc import DoclingDocument
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json

from docsaga import Client
from docsaga.events.commands import Rendering
from docsaga.events.front_matter import FrontMatter, properties_in
from docsaga.participants.convert.docling.export import as_docling_json
from docsaga.participants.convert.model import Image, Paragraph
from docsaga.participants.upload.rendering import render, unrender
from tests.convert.making import image, saved
from tests.convert.test_hidden_cells import HIDDEN, ROWS, xlsx
from tests.site import files_under
from tests.sync.drive import changes, save, split

STATED = {"title": 'Zq: "newts" #1', "author": "null", "created": "2013-12-23T23:15:00+00:00"}
REFUSING = """
from pathlib import Path
from docsaga.steps import PermanentError

def run(task):
    if Path("refuse").exists():
        raise PermanentError("No.")
    return task.properties
"""


def survey(text):
    document = docx.Document()
    document.add_heading("Pond")
    document.add_paragraph(text)
    document.add_picture(BytesIO(image()))
    document.core_properties.title, document.core_properties.author = STATED["title"], STATED["author"]
    return saved(document)


def chunks_in(path):
    """As a user of Docling would get them. The pictures must be where the file says."""
    document = DoclingDocument.load_from_json(path)
    document.load_local_images(path.parent)
    assert [each.image.pil_image.size for each in document.pictures] == [(40, 30)] * len(document.pictures)
    return [chunk.text for chunk in HierarchicalChunker().chunk(document) if chunk.text.strip()]


def conversions(site):
    with closing(sqlite3.connect(site / ".docsaga/log.sqlite")) as log:
        return log.execute("""SELECT count(*) FROM events WHERE data LIKE '%"stage":"convert"%'""").fetchone()[0]


def test_a_mirror_keeps_both_through_failures_prune_a_rename_and_a_lost_log(site):
    site.write("step.py", REFUSING)
    site.configure(convert={"docling_json": True}, steps={"late": {"handler": "step.py:run", "after": "markdown"}})
    save(site, "hr/a: b.docx", content=survey("Old words."))
    save(site, "pay.xlsx", content=xlsx({2: HIDDEN}, {}, False))
    changes(site)
    first = files_under(site / "mirror")
    assert split(first["hr/a: b.docx.md"])[0].items() >= STATED.items()
    assert chunks_in(site / "mirror/hr/a: b.docx.docling.json") == ["Old words."]
    cells = DoclingDocument.model_validate_json(first["pay.xlsx.docling.json"]).tables[0].data.table_cells
    assert [cell.text for cell in cells] == [text for row in (*ROWS[:2], *ROWS[3:]) for text in row]

    # Restored from the working store, and then from what the claim has saved.
    (site / "mirror/hr/a: b.docx.md").unlink(), (site / "mirror/pay.xlsx.docling.json").write_text("{}")
    site.call("verify", "--repair")
    site.call("prune", "--older-than", "0s")
    site.write("refuse", "")
    save(site, "hr/a: b.docx", content=survey("New words."))
    changes(site, expect=1)
    assert files_under(site / "mirror") == first

    (site / "refuse").unlink()
    save(site, "hr/a: b.docx", content=survey("Newest words."))
    changes(site)
    site.call("prune", "--older-than", "0s")
    before = conversions(site)
    (site / "drive/hr/a: b.docx").rename(site / "drive/c.docx")
    changes(site)
    renamed = files_under(site / "mirror")
    assert (conversions(site), [key for key in renamed if key.startswith("hr/")]) == (before, [])
    assert split(renamed["c.docx.md"])[0].items() >= STATED.items()
    assert site.json("results", "drive/c.docx", "late")[0].items() >= STATED.items()
    assert chunks_in(site / "mirror/c.docx.docling.json") == ["Newest words."]
    assert not any(b"newts" in each for key, each in files_under(site / ".docsaga").items() if "working" not in key)

    # What is adopted is removed with its file, though the settings no longer ask for it.
    shutil.rmtree(site / ".docsaga")
    site.configure()
    (site / "drive/pay.xlsx").unlink()
    changes(site, "--take-over")
    assert files_under(site / "mirror") == {key: each for key, each in renamed.items() if key.startswith("c.docx")}


def test_lost_output_is_made_again_after_prune_and_someone_elses_file_is_left_alone(site):
    site.configure(convert={"docling_json": True})
    save(site, "a.docx", content=survey("Some words."))
    changes(site)
    delivered = files_under(site / "mirror")
    site.call("prune", "--older-than", "0s")
    (site / "mirror/a.docx.md").unlink(), (site / "mirror/a.docx.docling.json").unlink()
    save(site, "b.txt", content=b"Text"), site.write("mirror/b.txt.docling.json", "mine")

    assert "key_taken" in site.call("sync", "drive", "--to", "mirror", "--json", expect=1).stdout
    assert files_under(site / "mirror") == delivered | {"b.txt.docling.json": b"mine"}

    # A source that holds a mirror does not take its files for documents.
    site.configure(convert={"readers": {"json": "text"}})
    assert [each["name"] for each in site.json("run", "mirror", "drive/b.txt")] == ["b.txt"]


def test_a_later_delivery_links_its_own_pictures_and_a_delete_removes_it(site):
    site.write("a.docx", survey("Some words."))
    folders = {"a": {"type": "folder", "path": "a"}, "b": {"type": "folder", "path": "b", "content": "pictures"}}
    site.configure(destinations=folders, convert={"docling_json": True})

    with Client(site / "docsaga.toml") as client:
        first = client.submit(site / "a.docx", wait=True)
        second = client.reconvert(first.id, wait=True)
        key = f"{first.id}/a.docling.json"
        assert [each.docling_json or None for each in second.outputs] == [key, None]
        assert b'"uri":"pictures~2/001.png"' in files_under(site / "a")[key]
        assert chunks_in(site / "a" / key) == ["Some words."]
        client.delete(first.id, wait=True)
    assert files_under(site / "a") == {}


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(min_size=1, max_size=30))
@pytest.mark.parametrize("more", ["", "\n---\nid: x\x85\u2028"])
def test_any_property_stays_text_and_is_read_back(more, text):
    properties = json.encode({"title": text + more, "created": "2021-03-04"})
    fields = FrontMatter("a.docx", "0" * 64, "a", 1)
    rendering = Rendering("a.docx.pictures/", fields.text())
    delivered = render(b"---\n\n![](pictures/001.png)\n", rendering, properties)

    assert next(yaml.safe_load_all(delivered.partition(b"\n---\n")[0])).items() >= json.decode(properties).items()
    assert (FrontMatter.read(delivered), properties_in(delivered)) == (fields, properties)
    assert unrender(delivered, rendering) == b"---\n\n![](pictures/001.png)\n"


@pytest.mark.parametrize("name", ["http:x.docx", 'ä "b" 100%20.docx'])
def test_only_the_links_of_pictures_are_rewritten(name):
    lookalike = '"uri":"pictures/001.png" ](pictures/001.png)'
    converted = as_docling_json([Paragraph((lookalike, Image("001.png")))], [("001.png", image())])
    rendering = Rendering(f"{name}.pictures/2-3/", is_docling=True)

    document = DoclingDocument.model_validate_json(delivered := render(converted, rendering))
    assert (document.texts[0].text, document.pictures[0].image.uri.parts) == (
        lookalike,
        (f"{name}.pictures", "2-3", "001.png"),
    )
    assert unrender(delivered, rendering) == converted
