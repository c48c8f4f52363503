"""The table of readers, `[convert.readers]`, the reader `text`, and the user's own functions."""

import base64
import json
import re
from io import BytesIO
from pathlib import Path

import pytest

from docsaga.errors import UsageError
from docsaga.participants.convert import formats, readers
from docsaga.participants.convert.readers import Readers
from docsaga.participants.errors import PermanentError, UnhealthyError
from docsaga.settings.loader import load_settings
from tests.convert.making import FILES, codes, convert, image, pack, paragraph, pdf, refusal, stored, texts, typed, word
from tests.convert.test_mail import mail
from tests.site import PROJECT, files_under

WORD, PDF = word(paragraph("Text")), pdf(typed("Text"))
RTF = (FILES / "survey.rtf").read_bytes()


@pytest.mark.parametrize(
    ("chosen", "name", "content", "reader"),
    [
        ({}, "a.docx", WORD, "docsaga"),
        ({}, "a.tex", b"Text", "docling"),
        ({}, "a.yaml", b"a: 1", "text"),
        ({"docx": "docling"}, "A.DOTX", WORD, "docling"),
        ({"docx": "docling"}, "really-word.pdf", WORD, "docling"),
        ({"docx": "docling"}, "really-pdf.docx", PDF, "docsaga"),
        ({"docx": "docling", "dotx": "docsaga"}, "a.dotx", WORD, "docsaga"),
        ({"*": "docling"}, "a.pdf", PDF, "docling"),
        ({"*": "docling", "pdf": "docsaga"}, "a.pdf", PDF, "docsaga"),
        ({"*": "docling"}, "a.rtf", RTF, "docsaga"),
        ({"rtf": "docling"}, "a.rtf", RTF, "docling"),
        ({"*": "docling"}, "a.zip", pack({"a.txt": "Text"}), "docsaga"),
        ({"*": "docling"}, "a.txt", b"<ABC123>", "docsaga"),
        ({"*": "docling-serve"}, "a.txt", b"<ABC123>", "docsaga"),
        ({"txt": "docling"}, "a.txt", b"Text", "docling"),
        ({"*": "docling"}, "a.log", b"Text", "text"),
        ({"*": "mine.py:read"}, "a.docx", WORD, "mine.py:read"),
        ({"log": "text"}, "a.log", PDF, "docsaga"),
        ({"gz": "a.py:read", "tar.gz": "b.py:read"}, "a.tar.gz", b"\x1f\x8b\x08" + bytes(99), "b.py:read"),
        ({"boxnote": "docling"}, "a.boxnote", b"{}", "docling"),
        ({"dwg": "cad.py:read"}, "a.dwg", b"", None),
        ({"png": "docling"}, "a.png", b"Access denied", None),
        ({"*": "text"}, "a.docx", b"Access denied", None),
        ({}, "a.docx", pack({"a.txt": "Text"}), None),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_the_extension_goes_before_the_format_and_that_before_the_star(chosen, name, content, reader):
    choice = Readers(chosen).choose(name, formats.identify(BytesIO(content), name))
    assert (choice and choice.reader) == reader


def test_a_reader_for_keynote_takes_no_private_key(tmp_path):
    (path := tmp_path / "server.key").write_text("-----BEGIN PRIVATE KEY-----")
    chosen = Readers({"key": "docling"})
    assert (chosen.has_document_name(path.name), chosen.why_skipped(path)) == (False, "text with the extension .key")


def test_the_manual_lists_every_format_under_its_default_reader():
    manual = (PROJECT / "docs/conversion.md").read_text().partition("\n## ")[0]
    rows = re.findall(r"^\| .* \| (`\..*) \| `(.*)` \|$", manual, re.MULTILINE)
    listed = {extension: reader for names, reader in rows for extension in re.findall(r"`(\.\w+)`", names)}
    assert listed == {each: entry.reader for found, entry in readers.DEFAULTS.items() for each in found.extensions}


def loaded(tmp_path, text):
    (tmp_path / "docsaga.toml").write_text(text)
    return load_settings(tmp_path / "docsaga.toml", {}).convert


def test_an_extension_may_be_spelled_as_people_do_and_is_never_taken_for_a_path(tmp_path):
    text = '[convert.readers]\n"*.LOG" = "text"\n".Dwg" = "cad.py:read"\nschema = "text"'
    assert loaded(tmp_path, text).readers == {"dwg": "cad.py:read", "log": "text", "schema": "text"}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('readers.docx = "Docling"', 'no reader "Docling"'),
        ('readers.xlsb = "docling"', "cannot read a binary Excel workbook"),
        ('readers.pdf = "text"', "cannot read a PDF"),
        ('readers.dwg = "docsaga"', "no reader of its own"),
        ('readers.word = "docling"', "such as docx"),
        ("readers.log = 3", "readers.log must be the name of a reader"),
        ('readers."logs/*" = "text"', "Give an extension"),
        ('readers = {log = "text", LOG = "a.py:read"}', "another reader for log"),
        ('readers.pdf = "docling-serve"', r"url in \[convert.docling_serve\]"),
        ('docling_serve.url = "gpu:5001"', "url must be like"),
        ('docling_serve.url = "http://ada:secret@gpu"', "without a password"),
        ("chunk_tokens = 256", "go together"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_remedy(tmp_path, line, words):
    with pytest.raises(UsageError, match=words):
        loaded(tmp_path, f"[convert]\n{line}")


SOURCE = 'def main():\n    """```"""\n\tprint("<b>Grüße</b>")'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_is_a_code_block_that_keeps_its_indentation(encoding):
    content = f"{SOURCE}\n".replace("\n", "\r\n").encode(encoding)
    assert convert(content, name="main.py").markdown == f"````py\n{SOURCE}\n````\n"


def test_text_refuses_binary_data_and_too_much():
    assert refusal(bytes(range(256)), name="a.log", readers={"log": "text"}).code == "unsupported"
    assert refusal(b"line\n" * 100, name="a.log", max_markup_bytes=99).code == "too_large"


def test_a_walk_takes_other_text_only_when_asked(site):
    for name in (".env", "a.json", "b.log", "c.yaml", "d.ipynb", "e.txt"):
        site.write(f"drive/{name}", "  secret: 1")
    site.write("named.xml", "<a/>")
    site.configure(convert={"readers": {"log": "text"}})
    results = site.json("run", "drive", "named.xml", "--include", "*.yaml")
    assert sorted((each["name"], each["state"]) for each in results) == [
        (name, "completed") for name in ("b.log", "c.yaml", "e.txt", "named.xml")
    ]


MIME = b"Content-Type: text/plain\nMIME-Version: 1.0\n"


@pytest.mark.parametrize(
    ("name", "headers", "is_mail"),
    [
        *((name, b"From: ada@example.org\n", False) for name in ("cloud-init.yaml", "smtp.log", "a.conf", "a.key")),
        ("user-data", b"", False),
        ("saved.doc", b"", True),
        *((name, b"From: ada@example.org\n", True) for name in ("note", "a.mail", "a.17", "1614592800.M7P12.host")),
    ],
)
def test_text_of_another_kind_is_not_taken_for_a_mail(name, headers, is_mail):
    found = formats.identify(BytesIO(headers + MIME + b"\npassword: SECRET\n"), name)
    assert (found == formats.MAIL, Readers({}).takes(name, found)) == (is_mail, is_mail)


def notebook():
    picture = base64.b64encode(image()).decode()
    outputs = [
        {"output_type": "stream", "text": ["\x1b[1mnine\x1b[0m\n", "  newts\n"]},
        {"data": {"image/png": picture, "text/plain": "<Figure>"}},
        {"data": {"text/html": "<table><tr><th>Site<th>Eggs<tr><td>North<td>40</table>", "text/plain": "North 40"}},
        {"data": {"application/vnd.jupyter.widget-view+json": {}}},
        {"ename": "KeyError", "evalue": "'south'", "traceback": ["..."]},
    ]
    attachments = {"map.png": {"image/png": picture}}
    cells = [
        {"cell_type": "markdown", "source": ["# Pond\n", "![Map](attachment:map.png)"], "attachments": attachments},
        {"cell_type": "code", "source": "for site in sites:\n    count(site)", "outputs": outputs},
    ]
    return json.dumps({"nbformat": 4, "metadata": {"language_info": {"name": "python"}}, "cells": cells}).encode()


def test_a_notebook_is_read_by_cell_with_its_outputs():
    conversion = convert(notebook(), name="pond.ipynb")
    assert conversion.markdown == (
        "# Pond\n\n![Map](pictures/001.png)\n\n```python\nfor site in sites:\n    count(site)\n```\n\n"
        "> **Output**\n>\n> ```\n> nine\n>   newts\n> ```\n>\n> ![](pictures/001.png)\n>\n"
        "> | Site | Eggs |\n> | --- | --- |\n> | North | 40 |\n>\n> ```\n> KeyError: 'south'\n> ```\n"
    )
    assert (stored(conversion), codes(conversion)) == ([image()], ["embedded_file"])


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        ({"application/json": {"größe": 9}}, '```json\n> {\n>   "größe": 9\n> }\n> ```'),
        ({"text/latex": ["$\\frac{1}{2}$"]}, "$$\\frac{1}{2}$$"),
        ({"text/latex": "Let $a$ be $b$"}, "```latex\n> Let $a$ be $b$\n> ```"),
    ],
)
def test_json_and_latex_outputs_go_before_their_plain_text(data, shown):
    cell = {"cell_type": "code", "outputs": [{"data": data | {"text/plain": "<IPython.core.display.Object>"}}]}
    content = json.dumps({"nbformat": 4, "cells": [cell]}).encode()
    assert convert(content, name="a.ipynb").markdown == f"> **Output**\n>\n> {shown}\n"


@pytest.mark.parametrize(
    "content", [notebook()[:-20], b"[]", b'{"nbformat": 4, "cells": [7]}', b"[" * 100_000], ids=len
)
def test_a_damaged_notebook_is_corrupt(content):
    assert refusal(content, name="pond.ipynb").code == "corrupt"


FUNCTIONS = """
from docsaga.steps import PermanentError, UnavailableError

def same(file):
    with file.open() as copy:
        copy.read()
    return file.text()

async def document(file):
    from docling_core.types.doc import DoclingDocument
    document = DoclingDocument(name="plan")
    document.add_title(f"{file.name} has {file.size} bytes")
    return document

def failing(file):
    error = file.text()
    if error == "forgot":
        return None
    raise {"bad": PermanentError("It is damaged.", "corrupt"), "down": UnavailableError("No licence")}[error]
"""


@pytest.fixture
def by(tmp_path):
    (tmp_path / "cad.py").write_text(FUNCTIONS)
    return lambda function: {"name": "plan.dwg", "readers": {"dwg": f"{tmp_path}/cad.py:{function}"}}


def test_the_markdown_of_a_function_gets_pictures_pages_and_chunks_and_loses_its_scripts(by):
    picture = f"![Hall](data:image/png;base64,{base64.b64encode(image()).decode()})"
    code = "```\n<!-- page 9 -->\n```"
    text = f"<!-- page 1 -->\n# Hall\n{picture}\n<!-- page 2 -->\n# Roof\n\n<script>x</script>\n\n{code}"
    conversion = convert(text.encode(), chunks=True, **by("same"))
    assert conversion.markdown == (
        f"<!-- page 1 -->\n\n# Hall\n\n![Hall](pictures/001.png)\n\n<!-- page 2 -->\n\n# Roof\n\n{code}\n"
    )
    assert stored(conversion) == [image()]
    assert [json.loads(line)["pages"] for line in conversion.chunks.splitlines()] == [[1], [2]]
    assert refusal(b"<!-- page 99999 -->\nText", **by("same")).code == "too_large"


def test_a_function_may_give_a_docling_document_and_reads_members_too(by):
    conversion = convert(pack({"plans/hall.dwg": bytes(300)}), **by("document") | {"name": "plans.zip"})
    assert texts(conversion.markdown, "h1", "h2") == ["plans/hall.dwg", "hall.dwg has 300 bytes"]


@pytest.mark.parametrize(
    ("content", "kind", "code"),
    [
        (b"bad", PermanentError, "corrupt"),
        (b"forgot", PermanentError, "bad_output"),
        (b"down", UnhealthyError, "unavailable"),
    ],
)
def test_the_errors_of_a_function_mean_what_those_of_a_step_do(by, content, kind, code):
    with pytest.raises(kind) as raised:
        convert(content, **by("failing"))
    assert raised.value.code == code


@pytest.mark.parametrize("name", ["all.zip", "mail.eml"])
def test_an_inner_file_that_its_reader_refuses_is_left_out_but_an_outage_is_waited_for(by, name):
    def holding(error):
        files = {"a.dwg": error, "b.txt": b"Kept"}
        return convert(
            pack(files) if name == "all.zip" else bytes(mail("Plans", **files)), **by("failing") | {"name": name}
        )

    conversion = holding(b"bad")
    assert conversion.markdown.endswith("b.txt\n\nKept\n")
    assert "(a.dwg was refused by its reader as corrupt)" in conversion.warnings[0].message
    with pytest.raises(UnhealthyError):
        holding(b"down")


def test_an_archive_fails_with_the_readers_error_if_that_refuses_every_member(by):
    with pytest.raises(PermanentError, match="It is damaged"):
        convert(pack({"a.dwg": "bad"}), **by("failing") | {"name": "all.zip"})


def test_a_function_beside_the_settings_reads_a_folder_and_its_exception_stays_out_of_the_log(site):
    site.write("settings/cad.py", FUNCTIONS)
    site.write("settings/docsaga.toml", '[convert.readers]\ndwg = "cad.py:same"\ndxf = "cad.py:failing"')
    site.write("drive/hall.dwg", "# Hall")
    site.write("drive/roof.dxf", "SECRET")
    site.environment["DOCSAGA_CONFIG"] = "settings/docsaga.toml"

    hall, roof = sorted(site.json("run", "drive", "--to", "out", expect=1), key=lambda each: each["name"])

    assert files_under(site / "out")[hall["outputs"][0]["markdown"]].endswith(b"# Hall\n")
    assert (roof["error"]["code"], "SECRET" in str(roof)) == ("step_error", False)
    assert "SECRET" in Path(roof["error"]["message"].rpartition(" is in ")[2].split()[0]).read_text()


def test_a_missing_function_is_found_before_anything_is_submitted(site):
    site.write("cad.py", FUNCTIONS)
    site.configure(convert={"readers": {"dwg": "cad.py:read"}})
    result = site.call("run", site.write("hall.dwg", "Hall"), expect=2)
    assert "convert.readers.dwg" in result.stderr and "has no function read" in " ".join(result.stderr.split())
