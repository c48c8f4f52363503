import random
import socket
import subprocess
import sys
import zipfile
from io import BytesIO

import pytest

from docsaga.participants.convert import formats
from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.readers import Readers
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.errors import RefusedError, UnhealthyError
from tests.convert.making import (
    EXAMPLES,
    FILES,
    codes,
    convert,
    drawing,
    image,
    pack,
    paragraph,
    pdf,
    refusal,
    run,
    texts,
    typed,
    unpack,
    word,
)

OFFICE_SAMPLES = ["report.docx", "budget.xlsx", "slides.pptx"]
SAMPLES = [*OFFICE_SAMPLES, "paper.pdf"]


def sample(name):
    return (EXAMPLES / name).read_bytes()


def rewritten(name, old, new):
    parts = unpack(sample(name))
    assert any(old in part for part in parts.values())
    return pack({name: part.replace(old, new) for name, part in parts.items()})


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_gives_headings_a_table_and_its_pictures_with_no_warning(name):
    conversion = convert(sample(name))
    assert texts(conversion.markdown, "h1", "h2")
    assert texts(conversion.markdown, "table")
    assert conversion.pictures
    assert all(f"](pictures/{picture.name})" in conversion.markdown for picture in conversion.pictures)
    assert conversion.warnings == []
    assert conversion.engine.startswith({"pdf": "pdfium ", "pptx": "docling 2."}.get(name.split(".")[-1], "docsaga "))
    assert convert(sample(name)) == conversion


@pytest.mark.parametrize(
    ("name", "plain", "variant"),
    [
        ("report.docx", b"wordprocessingml.document.main", b"wordprocessingml.template.main"),
        ("report.docx", b"openxmlformats-officedocument.wordprocessingml.document.", b"ms-word.document.macroEnabled."),
        ("budget.xlsx", b"spreadsheetml.sheet.main", b"spreadsheetml.template.main"),
        ("budget.xlsx", b"openxmlformats-officedocument.spreadsheetml.sheet.", b"ms-excel.sheet.macroEnabled."),
        ("slides.pptx", b"presentationml.presentation.main", b"presentationml.slideshow.main"),
        ("slides.pptx", b"presentationml.presentation.main", b"presentationml.template.main"),
    ],
)
def test_templates_shows_and_macro_enabled_files_convert_like_plain_ones(name, plain, variant):
    assert convert(rewritten(name, plain, variant)) == convert(sample(name))


@pytest.mark.parametrize("name", OFFICE_SAMPLES)
def test_strict_open_xml_converts_like_transitional(name):
    parts = unpack(sample(name))
    for family in b"officeDocument", b"wordprocessingml", b"spreadsheetml", b"presentationml", b"drawingml":
        old, new = b"http://schemas.openxmlformats.org/%s/2006/" % family, b"http://purl.oclc.org/ooxml/%s/" % family
        parts = {name: part.replace(old, new) for name, part in parts.items()}
    assert convert(pack(parts)) == convert(sample(name))


@pytest.mark.parametrize("name", OFFICE_SAMPLES)
def test_part_names_may_have_any_case_and_backslashes(name):
    parts = {part.upper().replace("/", "\\"): content for part, content in unpack(sample(name)).items()}
    assert convert(pack(parts)) == convert(sample(name))


def test_word_markup_may_use_any_prefix():
    parts = unpack(sample("report.docx"))
    main = parts["word/document.xml"]
    for before in b"<", b"</", b" ":
        main = main.replace(before + b"w:", before + b"ns0:")
    parts["word/document.xml"] = main.replace(b"xmlns:w=", b"xmlns:ns0=")
    assert convert(pack(parts)) == convert(sample("report.docx"))


@pytest.mark.parametrize("name", OFFICE_SAMPLES)
def test_no_missing_part_but_the_main_ones_fails_a_document(name):
    parts = unpack(sample(name))
    essential = (
        "[Content_Types].xml",
        "_rels/.rels",
        "document.xml",
        "workbook.xml",
        "presentation.xml",
        "Strings.xml",
    )
    whole = convert(sample(name))
    for missing in (part for part in parts if not part.endswith(essential)):
        conversion = convert(pack({part: content for part, content in parts.items() if part != missing}))
        if len(conversion.pictures) < len(whole.pictures):
            assert "part_missing" in codes(conversion), missing


def test_a_relationship_to_nowhere_is_passed_over():
    conversion = convert(word(paragraph("Text"), broken=("image", "../NULL"), anchor=("hyperlink", "#top")))
    assert (conversion.markdown, conversion.warnings) == ("Text\n", [])


def test_a_pdf_may_have_junk_before_and_after_it():
    served = b"HTTP/1.1 200 OK\r\n\r\n" + pdf(typed("Text")) + b"\n<!-- served in 2 ms -->"
    assert convert(served).markdown == "<!-- page 1 -->\n\nText\n"


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (b"", "empty", "is empty"),
        ((FILES / "password.docx").read_bytes(), "encrypted", "without the password"),
        (pdf(typed("Text"), encrypt="secret"), "encrypted", "without the password"),
        (pack({"mimetype": "application/vnd.oasis.opendocument.graphics"}), "unsupported", "OpenDocument drawing"),
        (b'<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>', "unsupported", "Office XML"),
        (pack({"notes.txt": "Text"}), "unsupported", "ZIP archive"),
        (b"\x04user".ljust(162), "unsupported", "lock file"),
        (b"Plain text", "unsupported", "give it the extension of its format"),
        (bytes(range(256)), "unsupported", "binary data of an unknown format"),
        (b"%PDF-1.7\nnothing more", "corrupt", "incomplete"),
        (word("<w:p>"), "corrupt", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_own_code_and_a_message_that_names_it(content, code, words):
    error = refusal(content, name="input.docx")
    assert error.code == code
    assert error.message.startswith("input.docx ")
    assert words in error.message


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("share", [0.05, 0.5, 0.98])
def test_a_truncated_file_is_corrupt(name, share):
    assert refusal(sample(name)[: int(len(sample(name)) * share)]).code == "corrupt"


def test_a_pdf_cut_short_within_its_last_revision_is_corrupt():
    assert refusal(pdf(typed("Text")) + b"9 0 obj\n<< /Length 99 >>\nstream\nBT").code == "corrupt"


@pytest.mark.parametrize("name", SAMPLES)
def test_random_damage_gives_a_result_or_a_refusal_that_quotes_nothing(name):
    generator = random.Random(name)
    for _ in range(15):
        content = bytearray(sample(name))
        content[generator.randrange(len(content))] ^= 0xFF
        try:
            assert convert(bytes(content)).markdown
        except RefusedError as error:
            assert error.code in ("corrupt", "unsupported")
            assert error.__suppress_context__


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("paper.pdf", "max_file_bytes"),
        ("report.docx", "max_unpacked_bytes"),
        ("report.docx", "max_markup_bytes"),
        ("slides.pptx", "max_pages"),
        ("budget.xlsx", "max_pages"),
        ("budget.xlsx", "max_cells"),
        ("report.docx", "max_pictures"),
        ("report.docx", "max_picture_pixels"),
        ("paper.pdf", "max_picture_pixels"),
    ],
)
def test_a_file_past_a_limit_is_refused_with_the_name_of_the_setting(name, setting):
    error = refusal(sample(name), **{setting: 1})
    assert error.code == "too_large"
    assert f"convert.{setting}" in error.message


def test_a_pdf_with_too_many_pages_is_refused_before_any_is_read():
    reports = []
    error = refusal(pdf(*[typed("Text")] * 3), max_pages=2, progress=lambda *report: reports.append(report))
    assert (error.code, reports) == ("too_large", [])


@pytest.mark.parametrize(("declared_bytes", "code"), [(2**32 - 2, "too_large"), (2**30, "too_large"), (10, "corrupt")])
def test_a_zip_bomb_is_refused_whatever_size_it_declares(declared_bytes, code):
    stream = BytesIO(word(paragraph("Text " * 100_000)))
    with zipfile.ZipFile(stream, "a") as archive:
        archive.getinfo("word/document.xml").file_size = declared_bytes
        archive.writestr("padding", "")
    assert refusal(stream.getvalue()).code == code


def test_an_entity_that_names_a_local_file_is_not_read(tmp_path):
    (secret := tmp_path / "secret").write_text("SECRET")
    parts = unpack(word(paragraph("&leak;")))
    parts["word/document.xml"] = (
        f'<!DOCTYPE d [<!ENTITY leak SYSTEM "{secret}">]>'.encode() + parts["word/document.xml"]
    )
    assert refusal(pack(parts)).code == "corrupt"


def test_nothing_that_a_document_links_to_is_fetched(tmp_path):
    (local := tmp_path / "local.png").write_bytes(image())
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/x"
        body = paragraph(
            drawing('<a:blip r:link="remote"/>'),
            drawing('<a:blip r:link="local"/>'),
            f'<w:hyperlink r:id="link">{run("link")}</w:hyperlink>',
        )
        links = {"remote": ("image", address), "local": ("image", local.as_uri()), "link": ("hyperlink", address)}
        conversion = convert(word(body, styles=("styles", address), template=("attachedTemplate", address), **links))
        convert(pdf(lambda canvas: (typed("Text")(canvas), canvas.linkURL(address, (70, 690, 150, 715)))))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (conversion.pictures, codes(conversion)) == ([], ["picture_linked"])
    assert "![" not in conversion.markdown
    assert f"[Linked picture]({address})" in conversion.markdown


def test_a_document_with_nothing_in_it_says_so():
    assert codes(convert(word(paragraph()))) == codes(convert(pdf(typed()))) == ["no_content"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("EMPTY.DOCX", b"", None),
        ("old.Ppt", b"", None),
        ("notes.txt", b"Text", None),
        ("fax.tif", image(kind="TIFF"), None),
        ("no-extension", sample("budget.xlsx"), None),
        ("download.bin", sample("paper.pdf"), None),
        ("archive.zip", pack({"paper.pdf": sample("paper.pdf")}), None),
        ("library.jar", pack({"notes.txt": "Text"}), "a ZIP archive"),
        ("talk.key", pack({"index.apxl": "<presentation/>"}), None),
        ("server.key", b"-----BEGIN PRIVATE KEY-----", "text with the extension .key"),
        ("Inbox", b"From - Mon Mar  1 10:00:00 2021\nSubject: Pond\n\nNewts", None),
        ("fix.patch", b"From 1f2e Mon Sep 17 00:00:00 2001\nFrom: Ada\n", "text with the extension .patch"),
        ("counts.ipynb", b'{"cells": []}', "a Jupyter notebook"),
        ("photo.png", image(), "a PNG image"),
        ("camera.nef", image(kind="TIFF"), "a TIFF image"),
        ("notes.log", b"A PDF starts with %PDF-1.7.", "text with the extension .log"),
        ("page.py", b'print("<html>")', "text with the extension .py"),
        ("graph.dot", b"digraph {}", "text with the extension .dot"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_walk_takes_known_extensions_and_otherwise_goes_by_content(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    assert (None if Readers({}).has_document_name(name) else Readers({}).why_skipped(tmp_path / name)) == reason


@pytest.mark.parametrize(
    ("name", "content", "content_type"),
    [
        ("paper.txt", sample("paper.pdf"), "application/pdf"),
        ("cut.docx", b"PK\x03\x04 and no more", "application/octet-stream"),
        ("survey", (FILES / "survey.odt").read_bytes(), "application/vnd.oasis.opendocument.text"),
        ("survey.doc", (FILES / "survey.rtf").read_bytes(), "application/rtf"),
        ("cars.csv", b"BMW,3", "text/csv"),
        ("mail.eml", b"Subject: Pond\n\n<html>", "message/rfc822"),
        ("photo.jpg", image(), "image/png"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_media_type_comes_from_the_content_and_for_text_from_the_name(name, content, content_type):
    assert formats.content_type(BytesIO(content), name) == content_type


def test_starting_a_converter_imports_no_parser():
    script = (
        "import sys; from docsaga.participants.convert.converter import *;"
        "Converter(ConvertSettings(pdf_engine='basic'));"
        "print([name for name in ('docling', 'pypdfium2', 'rapidocr', 'numpy', 'lxml', 'anydoc', 'chardet')"
        " if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("name", "unneeded"),
    [
        ("report.docx", {"docling_core", "numpy", "pydantic"}),
        ("budget.xlsx", {"docling_core", "numpy", "openpyxl"}),
        ("slides.pptx", {"cv2", "docling.datamodel.base_models", "numpy", "pandas", "requests"}),
    ],
)
def test_an_office_file_converts_without_the_slow_imports(name, unneeded):
    script = (
        "import sys; from docsaga.participants.convert.converter import *;"
        "Converter(ConvertSettings(pdf_engine='basic')).convert(open(sys.argv[1], 'rb'), 'a', lambda *_: None);"
        "print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script, EXAMPLES / name], text=True).split()
    assert not unneeded & set(imported)


def test_docling_still_has_all_its_parts_after_their_imports_were_postponed():
    script = """
import sys
import docsaga.participants.convert.office.powerpoint.reader
from docling.document_converter import DocumentConverter
document = DocumentConverter().convert(sys.argv[1]).document
document.save_as_yaml("/dev/null")
print(document.tables[0].export_to_dataframe(document).size, document.pictures[0].image.pil_image.width)
"""
    cells, width = subprocess.check_output([sys.executable, "-c", script, EXAMPLES / "slides.pptx"]).split()
    assert int(cells) > 0 < int(width)


def test_a_layout_engine_without_its_models_names_the_setting_for_the_other(monkeypatch):
    monkeypatch.setitem(sys.modules, "docsaga.participants.convert.pdf.layout", None)
    with pytest.raises(UnhealthyError, match=r'convert\.pdf_engine = "basic"'):
        Converter(ConvertSettings(pdf_engine="layout"))
