"""The reader `docling`."""

import base64
import os
import socket

import docx
import pytest

from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.settings import ConvertSettings, DoclingServeSettings
from docsaga.participants.errors import PermanentError, UnhealthyError
from tests.convert.making import EXAMPLES, FILES, codes, convert, image, pack, pdf, refusal, saved, texts, typed, unpack
from tests.convert.test_hidden_cells import xlsx
from tests.convert.test_mail import eml
from tests.convert.test_scans import note, scanned
from tests.servers.process import LOOPBACK, free_port

DOCLING = {"readers": {"*": "docling"}}
APPLE = " ".join(
    f'xmlns:{prefix}="http://developer.apple.com/namespaces/{name}"'
    for prefix, name in {"sf": "sf", "sfa": "sfa", "sl": "sl", "ls": "ls", "key": "keynote2"}.items()
)
NEWTS = "<sf:text-body><sf:p>Nine newts</sf:p></sf:text-body>"
LAYER = f"<sf:layer><sf:drawables><sf:shape>{NEWTS}</sf:shape></sf:drawables></sf:layer>"
SLIDES = f"<key:slide-list><key:slide><key:page><sf:layers>{LAYER}</sf:layers></key:page></key:slide></key:slide-list>"
CELLS = "".join(f'<sf:t><sf:ct sfa:s="{text}"/></sf:t>' for text in ("Site", "Eggs", "North", "40"))
SHEET = (
    '<ls:workspace ls:workspace-name="Counts"><sf:tabular-info><sf:tabular-model>'
    '<sf:grid sf:numrows="2" sf:numcols="2">'
    f'<sf:rows><sf:grid-row sf:nc="2"/><sf:grid-row sf:nc="2"/></sf:rows><sf:datasource>{CELLS}</sf:datasource>'
    "</sf:grid></sf:tabular-model></sf:tabular-info></ls:workspace>"
)
LATEX = r"""\documentclass{article}
\usepackage{amsmath}
\begin{document}
\section{Größe}
Nine \textbf{newts} weigh $x^2$. % A SECRET remark
\begin{enumerate}\item North \item South\end{enumerate}
\end{document}
"""
CALENDAR = (
    "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nUID:1\r\nDTSTART:20210304T093000Z\r\n"
    "SUMMARY:Count the newts\r\nLOCATION:North pond\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
)
JATS = (
    '<?xml version="1.0"?>\n<!DOCTYPE article PUBLIC "-//NLM//DTD JATS (Z39.96) Journal Publishing DTD v1.2//EN" '
    '"JATS-journalpublishing1.dtd"{}>\n<article><front><article-meta><title-group><article-title>Pond</article-title>'
    "</title-group></article-meta></front><body><sec><title>Counts</title><p>Nine newts{}</p></sec></body></article>"
)
ONLY_DOCLING = {
    "a.pages": (pack({"index.xml": f"<sl:document {APPLE}>{NEWTS}</sl:document>"}), ["Nine newts"]),
    "a.key": (
        pack({"index.apxl": f"<key:presentation {APPLE}>{SLIDES}</key:presentation>"}),
        ["<!-- page 1 -->", "Nine newts"],
    ),
    "a.numbers": (pack({"index.xml": f"<ls:document {APPLE}>{SHEET}</ls:document>"}), ["# Counts", "| North | 40 |"]),
    "a.tex": (LATEX.encode("utf-16"), ["# Größe", "Nine newts weigh $x^2$.", "1. North\n2. South"]),
    "a.adoc": (
        b"= Pond\n\n// A SECRET remark\n== Counts\n\n* North\n** Deep\n",
        ["# Pond", "## Counts", "- North\n  - Deep"],
    ),
    "a.vtt": (b"WEBVTT\n\n00:01.000 --> 00:04.000\n<v Ada>Nine newts\n", ["00:00:01 **Ada:** Nine newts"]),
    "a.ics": (CALENDAR.encode(), ["Count the newts", "North pond", "2021"]),
    "a.xml": (JATS.format("", "").encode(), ["# Pond", "## Counts", "Nine newts"]),
}


@pytest.mark.parametrize("name", ONLY_DOCLING)
def test_docling_is_the_default_for_what_only_it_reads(name):
    content, expected = ONLY_DOCLING[name]
    conversion = convert(content, name=name)
    assert [text for text in expected if text not in conversion.markdown] == [], conversion.markdown
    assert "SECRET" not in conversion.markdown and "amsmath" not in conversion.markdown
    assert (conversion.engine.startswith("docling 2."), conversion.warnings) == (True, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pages", ONLY_DOCLING["a.pages"][0][:-30]),
        ("a.key", pack({"Index/Document.iwa": bytes(range(256))})),
        ("a.numbers", pack({"index.xml": "<ls:document"})),
        ("a.tex", bytes(range(256))),
        ("a.adoc", bytes(range(256))),
        ("a.vtt", b"Access denied"),
        ("a.ics", b"Access denied"),
        ("a.xml", JATS.format("", "").encode()[:-40]),
        ("a.docx", pack(unpack((EXAMPLES / "report.docx").read_bytes()) | {"word/document.xml": "<SECRET"})),
        ("a.pdf", (EXAMPLES / "paper.pdf").read_bytes()[:-500]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_corrupt(name, content):
    error = refusal(content, name=name, **DOCLING)
    assert (error.code, "SECRET" in error.message) == ("corrupt", False)


@pytest.mark.parametrize("name", ["report.docx", "slides.pptx", "budget.xlsx"])
def test_docling_finds_the_headings_and_tables_of_the_samples(name):
    content = (EXAMPLES / name).read_bytes()
    own, docling = convert(content), convert(content, **DOCLING)
    headings = ("h1", "h2", "h3")
    assert texts(docling.markdown, *headings)[0] == texts(own.markdown, *headings)[0]
    assert set(texts(docling.markdown, "th")) & set(texts(own.markdown, "th"))
    assert (len(docling.pictures), docling.engine.split()[0]) == (len(own.pictures), "docling")


def test_a_transcript_says_when_each_cue_starts_and_who_speaks():
    cues = "01:02:03.900 --> 01:02:05.000\n<v Ada>Nine <b>big</b> newts\nin all</v> <v Bo>No</v>\n\n"
    cues += "01:02:06.000 --> 01:02:07.000\nRain\n"
    assert convert(f"WEBVTT\n\n{cues}".encode(), name="a.vtt").markdown == (
        "01:02:03 **Ada:** Nine **big** newts\n\nin all **Bo:** No\n\n01:02:06 Rain\n"
    )


def test_markdown_keeps_its_styles_lists_and_code():
    text = "# The *north* pond\n\nSee `count()` and [this](https://example.org/).\n\n1. One\n2. Two\n   - Deep\n"
    assert convert(text.encode(), name="a.md", **DOCLING).markdown == text


def test_a_pdf_has_its_pages_and_a_scan_a_warning():
    conversion = convert(pdf(typed("Apples"), typed("Pears")), **DOCLING)
    assert conversion.markdown == "<!-- page 1 -->\n\nApples\n\n<!-- page 2 -->\n\nPears\n"
    assert "text in the pictures of page 1" in convert(scanned(note()), **DOCLING).warnings[0].message


def test_a_hidden_sheet_is_left_out_unless_the_settings_include_it():
    from openpyxl import Workbook

    book = Workbook()
    book.active["A1"], hidden = "Shown", book.create_sheet("Pay")
    hidden["A1"], hidden.sheet_state = "SECRET", "hidden"
    conversion = convert(saved(book), **DOCLING)
    assert ("SECRET" in conversion.markdown, "Pay" in conversion.markdown) == (False, False)
    assert codes(conversion) == ["hidden_sheet"]
    assert "SECRET" in convert(saved(book), hidden="include", **DOCLING).markdown


def test_a_hidden_row_that_docling_keeps_is_not_said_to_be_left_out():
    content = xlsx({2: (True, 0)}, {}, False)
    assert codes(convert(content, **DOCLING)) == ["hidden_content_kept"]
    assert codes(convert(content, hidden="include", **DOCLING)) == []


def test_a_linked_picture_of_an_open_document_is_warned_of():
    parts = unpack((FILES / "survey.odt").read_bytes())
    frame = b'<text:p><draw:frame><draw:image xlink:href="https://example.org/a.png"/></draw:frame></text:p>'
    parts["content.xml"] = parts["content.xml"].replace(b"</office:text>", frame + b"</office:text>")
    assert "picture_linked" in codes(convert(pack(parts), **DOCLING))


def test_text_counts_once_toward_its_limit_though_two_readers_read_it():
    assert convert(b"a" * 100, name="a.md", max_markup_bytes=150, **DOCLING).markdown == "a" * 100 + "\n"


def test_what_docling_drops_is_warned_of():
    document = docx.Document()
    document.add_paragraph("Kept")
    moved = b'<w:moveTo w:id="1" w:author="A"><w:r><w:t>These words were moved here</w:t></w:r></w:moveTo></w:p>'
    parts = unpack(saved(document))
    parts["word/document.xml"] = parts["word/document.xml"].replace(b"</w:p>", moved)
    assert codes(convert(saved(document), **DOCLING)) == []
    assert "(text)" in convert(pack(parts), **DOCLING).warnings[0].message
    assert "pictures" in convert((FILES / "wmf.pptx").read_bytes(), **DOCLING).warnings[0].message
    assert "counts.csv is not read by Docling" in str(convert(eml(), name="a.eml", **DOCLING).warnings)


@pytest.mark.parametrize(
    ("name", "setting", "limit"),
    [
        ("report.docx", "max_unpacked_bytes", 1000),
        ("report.docx", "max_markup_bytes", 1000),
        ("slides.pptx", "max_pages", 1),
        ("budget.xlsx", "max_cells", 3),
        ("report.docx", "max_picture_pixels", 10),
    ],
)
def test_the_limits_hold_for_docling(name, setting, limit):
    assert setting in refusal((EXAMPLES / name).read_bytes(), **DOCLING, **{setting: limit}).message


def test_docling_opens_no_other_file_and_fetches_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.tex").write_text("SECRET")
    (tmp_path / "other.png").write_bytes(image())
    with socket.create_server((LOOPBACK, 0)) as server:
        pictures = ["other.png", f"{tmp_path}/other.png", f"http://{LOOPBACK}:{server.getsockname()[1]}/a.png"]
        latex = "".join(rf"\input{{{each[:-3]}tex}}\includegraphics{{{each}}}" for each in pictures)
        files = {
            "a.tex": LATEX.replace("Nine", latex),
            "a.adoc": "".join(f"include::{each[:-3]}tex[]\n\nimage::{each}[]\n\n" for each in pictures),
            "a.html": "".join(f'<p>Text <img src="{each}"></p>' for each in pictures),
            "a.md": "".join(f"Text\n\n![]({each})\n\n" for each in pictures),
        }
        for name, text in files.items():
            conversion = convert(text.encode(), name=name, **DOCLING)
            assert ("SECRET" in conversion.markdown, conversion.pictures) == (False, [])
            linked = ["picture_linked"] if name in ("a.html", "a.md") else []
            assert codes(conversion) == ["docling_left_out", *linked], name
        article = JATS.format(f' [<!ENTITY other SYSTEM "{tmp_path}/other.tex">]', "&other;")
        assert "SECRET" not in convert(article.encode(), name="a.xml").markdown
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    inside = f'<p>Text</p><img src="data:image/png;base64,{base64.b64encode(image()).decode()}">'
    assert len(convert(inside.encode(), name="a.html", **DOCLING).pictures) == 1


def test_libreoffice_is_started_only_when_asked_for(tmp_path, monkeypatch):
    monkeypatch.delenv("DOCLING_LIBREOFFICE_CMD", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    old, drawing, started = (FILES / "survey.doc").read_bytes(), (FILES / "wmf.pptx").read_bytes(), tmp_path / "started"
    with pytest.raises(PermanentError, match="needs LibreOffice"):
        convert(old, readers={"doc": "docling"})
    (program := tmp_path / "soffice").write_text(f"#!/bin/sh\necho >> {started}")
    program.chmod(0o755)

    convert(old, **DOCLING), convert(drawing, **DOCLING)
    assert not started.exists() and "DOCLING_LIBREOFFICE_CMD" not in os.environ

    monkeypatch.setenv("DOCLING_LIBREOFFICE_CMD", str(program))
    convert(drawing, **DOCLING)
    assert started.exists()


def test_a_format_that_only_docling_knows_is_read_when_it_is_named():
    document = convert((EXAMPLES / "report.docx").read_bytes(), docling_json=True)
    again = convert(document.docling_json, name="a.json", readers={"json": "docling"})
    assert texts(again.markdown, "h1", "h2", "td") == texts(document.markdown, "h1", "h2", "td")
    archive = pack({"a.md": "# First", "b.md": "# Second"})
    assert refusal(archive, name="a.bundle", readers={"bundle": "docling"}).code == "unsupported"


def test_a_server_that_is_down_is_waited_for_and_a_misspelt_option_is_named():
    url, readers = f"http://{LOOPBACK}:{free_port()}", {"md": "docling-serve"}
    with pytest.raises(UnhealthyError, match="cannot be reached"):
        convert(b"Text", name="a.md", readers=readers, docling_serve=DoclingServeSettings(url))
    options = {"do_orc": True, "table_mode": "best"}
    with pytest.raises(UnhealthyError, match="do_orc, table_mode"):
        Converter(ConvertSettings(readers=readers, docling_serve=DoclingServeSettings(url, None, options)))
