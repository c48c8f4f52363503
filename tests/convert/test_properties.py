"""The title, author and dates that a file states, and how steps get them."""

from datetime import datetime
from io import BytesIO

import docx
import pytest

from docsaga.participants.convert.properties import read_properties
from tests.convert.making import FILES, convert, pack, pdf, saved, typed, unpack
from tests.convert.test_mail import msg
from tests.site import files_under

TITLE, AUTHOR = "Пруд: a survey", "Zoë Ada"
BOTH = {"title": TITLE, "author": AUTHOR}
DATES = {"created": "2021-03-04T09:30:00+00:00", "modified": "2022-05-06T10:00:00+00:00"}
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:meta="urn:oasis:names:tc:opendocument:xmlns:meta:1.0"'


def word_file():
    document = docx.Document()
    document.add_paragraph("Nine newts")
    stated = document.core_properties
    stated.title, stated.author = TITLE, AUTHOR
    stated.created, stated.modified = datetime(2021, 3, 4, 9, 30), datetime(2022, 5, 6, 10)
    return saved(document)


def pdf_file(date):
    def draw(canvas):
        canvas.setTitle(TITLE), canvas.setAuthor(AUTHOR), typed("Text")(canvas)

    return pdf(draw).replace(b"D:20000101000000+00'00'", date.ljust(23))


OPEN_DOCUMENT = (
    f"<meta {DC}><dc:title>{TITLE}</dc:title><meta:initial-creator>{AUTHOR}</meta:initial-creator><dc:creator>Bo"
    "</dc:creator><meta:creation-date>2021-03-04T09:30:00.123456789</meta:creation-date></meta>"
)
BOOK = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
    "book.opf": f"<package {DC}><dc:title>{TITLE}</dc:title><dc:creator>{AUTHOR}</dc:creator>"
    "<dc:creator>Bo</dc:creator>"
    '<dc:date>2021-03-04</dc:date><meta property="dcterms:modified">2022-05-06T10:00:00Z</meta></package>',
}
RTF = (
    rb"{\rtf1\ansi\ansicpg1251{\info{\title \'cf\'f0\'f3\'e4: a survey}"
    rb"{\upr{\author Zo? Ada}{\*\ud{\author Zo\u235\'3f Ada}}}"
    rb"{\creatim\yr2021\mo3\dy4\hr9\min30}{\revtim\yr0\mo0\dy0}}Text}"
)
MAIL = f"Subject: {TITLE}\nFrom: {AUTHOR}\nDate: Thu, 4 Mar 2021 09:30:00 +0000\n\nText"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.docx", word_file(), BOTH | DATES),
        ("a.pdf", pdf_file(b"D:20210304093000-05'30'"), BOTH | dict.fromkeys(DATES, "2021-03-04T09:30:00-05:30")),
        ("b.pdf", pdf_file(b"D:20210304"), BOTH | dict.fromkeys(DATES, "2021-03-04")),
        ("c.pdf", pdf_file(b"last week"), BOTH),
        (
            "a.odt",
            pack(unpack((FILES / "survey.odt").read_bytes()) | {"meta.xml": OPEN_DOCUMENT}),
            BOTH | {"created": "2021-03-04T09:30:00"},
        ),
        ("a.epub", pack(BOOK), BOTH | DATES | {"author": f"{AUTHOR}, Bo", "created": "2021-03-04"}),
        ("a.rtf", RTF, BOTH | {"created": "2021-03-04T09:30:00"}),
        ("a.html", f'<title>\n{TITLE}</title><meta name="Author" content="{AUTHOR}"><p>Text'.encode("utf-16"), BOTH),
        (
            "a.md",
            f'---\r\ntitle: "{TITLE}"\r\nauthor: [{AUTHOR}]\r\ndate: 2021-03-04\r\n---\r\nText'.encode(),
            BOTH | {"created": "2021-03-04"},
        ),
        ("b.md", b"---\n[: no YAML\n---\nText", {}),
        ("a.eml", MAIL.encode(), BOTH | {"created": DATES["created"]}),
        ("a.msg", msg(), {"title": "Пруд", "author": "Ada <ada@example.org>"}),
        (
            "a.doc",
            (FILES / "survey.doc").read_bytes(),
            {"author": "python-docx"} | dict.fromkeys(DATES, "2013-12-23T23:15:00+00:00"),
        ),
        ("a.txt", b"Text", {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_has_the_properties_that_it_states(name, content, expected):
    assert read_properties(BytesIO(content), name) == expected


def test_damaged_properties_cost_nothing_else_and_the_reader_makes_no_difference():
    conversion = convert(pack(unpack(word_file()) | {"docProps/core.xml": "<cut"}))
    assert (conversion.markdown, conversion.properties) == ("Nine newts\n", {})
    assert convert(word_file(), readers={"docx": "docling"}).properties == BOTH | DATES


STEP = """
import json

def run(task):
    document = json.loads(task.outputs["convert"]["docling_json"].read())
    return {"properties": task.properties, "text": document["texts"][0]["text"]}

def early(task):
    return task.properties
"""


def test_steps_get_the_properties_and_the_docling_document_and_the_log_gets_neither(site):
    site.write("step.py", STEP)
    steps = {
        "first": {"handler": "step.py:run"},
        "later": {"handler": "step.py:run", "after": ["first"]},
        "early": {"handler": "step.py:early", "after": []},
    }
    site.configure(convert={"docling_json": True}, steps=steps)
    site.write("a.docx", word_file()), site.write("b.txt", "Plain")

    site.call("run", "a.docx", "b.txt")

    expected = {"properties": BOTH | DATES, "text": "Nine newts"}
    assert site.json("results", "a.docx") == [{"first": expected, "later": expected, "early": {}}]
    assert site.json("results", "b.txt", "first") == [{"properties": {}, "text": "Plain"}]
    log = b"".join(content for name, content in files_under(site / ".docsaga").items() if "working" not in name)
    assert b"properties.json" in log and b"a survey" not in log and b"Nine newts" not in log
