"""A conversion is outdated by what would change it, and by nothing else."""

import os
import shutil
from io import BytesIO

import msgspec
import pypdfium2
import pytest

from docsaga.events.conversion import Converted, Dependencies
from docsaga.participants.convert import dependencies, formats, readers
from docsaga.participants.convert.commands import ConvertCommands
from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.pdf.ocr import installation
from docsaga.participants.convert.settings import ConvertSettings, DoclingServeSettings
from tests.convert import test_hidden_cells as cells
from tests.convert import test_hidden_pdf as pdfs
from tests.convert import test_hidden_pictures as pictures
from tests.convert.making import convert, image, pack, paragraph, pdf, typed, with_picture, word
from tests.convert.test_archives import mailbox
from tests.convert.test_long_pdfs import Submission
from tests.convert.test_mail import attach, mail

WORD, PDF = word(paragraph("Text")), pdf(typed("One"), typed("Two"))


def today(with_engines=False, **settings):
    chosen = ConvertSettings(**{"pdf_engine": "basic", **settings})
    engines = dependencies.engine_values(chosen, with_versions=True) if with_engines else {}
    return Dependencies(tuple(dependencies.settings_values(chosen).items()), tuple(engines.items()))


def with_attachment(name, content):
    attach(message := mail("Pond", "See this."), name, content)
    return bytes(message)


def scan():
    pypdfium2.PdfDocument(pdf(typed("Nine newts", top=30), pagesize=(200, 60)))[0].render(scale=3).to_pil().save(
        picture := BytesIO(), "PNG"
    )
    return picture.getvalue()


CHANGES = [
    ("a.pdf", PDF, {}, {"max_pages": 20_000, "max_cells": 5, "timeout_seconds": 1}, False),
    ("a.pdf", PDF, {"max_pages": 2}, {}, False),
    ("a.eml", with_attachment("a.pdf", PDF), {"max_pages": 2}, {}, False),
    ("a.eml", with_attachment("a.pdf", PDF), {"max_pages": 1}, {}, True),
    ("a.eml", with_attachment("a.pdf", PDF), {"max_pages": 1}, {"max_pages": 1, "max_cells": 5}, False),
    ("a.txt", b"Text", {}, {"chunk_characters": 500}, False),
    ("a.txt", b"Text", {}, {"chunks": True}, True),
    ("a.txt", b"Text", {"chunks": True}, {"chunks": True, "chunk_characters": 500}, True),
    ("a.txt", b"Text", {}, {"docling_json": True}, True),
    ("a.txt", b"Text", {}, {"docling_serve": DoclingServeSettings("http://a", options={"do_ocr": True})}, False),
    ("a.docx", WORD, {}, {"readers": {"pdf": "docling", "log": "text", "docx": "docsaga"}}, False),
    ("a.docx", WORD, {}, {"readers": {"docx": "docling"}}, True),
    ("a.docx", WORD, {}, {"readers": {"*": "docling"}}, True),
    ("a.docx", WORD, {}, {"readers": {"*": "docling", "docx": "docsaga"}}, False),
    ("a.docx", WORD, {}, {"readers": {"dotx": "docling"}}, False),
    ("a.dotx", WORD, {}, {"readers": {"dotx": "docling"}}, True),
    ("a.tsv", b"a\tb", {}, {"readers": {"*": "docling"}}, False),
    ("really-word.pdf", WORD, {}, {"readers": {"docx": "docling"}}, True),
    ("a.scan.pdf", PDF, {}, {"readers": {"scan.pdf": "docling"}}, True),
    ("a.log", b"Started", {}, {"readers": {"log": "text"}}, False),
    ("a.log", b"Started", {}, {"readers": {"log": "mine.py:read"}}, True),
    ("a.log", b"<html><p>Started", {}, {"readers": {"log": "text"}}, True),
    ("a.csv", b"a,b", {"readers": {"csv": "text"}}, {}, True),
    ("a.zip", pack({"a.txt": "Text", "b.log": "Started"}), {}, {"readers": {"log": "text"}}, True),
    ("a.zip", pack({"a.txt": "Text", "b.log": "Started"}), {"readers": {"log": "text"}}, {}, True),
    ("a.zip", pack({"a.txt": "Text", "b.log": "Started"}), {}, {"readers": {"json": "text", "pdf": "docling"}}, False),
    ("a.zip", pack({"a.txt": "Text", "b.pdf": PDF[:200]}), {}, {"readers": {"pdf": "docling"}}, True),
    ("a.zip", pack({"b.zip": pack({"c.docx": WORD})}), {}, {"readers": {"docx": "docling"}}, True),
]


@pytest.mark.parametrize(
    ("name", "content", "before", "after", "is_outdated"), CHANGES, ids=lambda each: "" if type(each) is bytes else None
)
def test_a_setting_outdates_only_what_it_would_change(name, content, before, after, is_outdated):
    recorded = convert(content, name=name, **before).dependencies
    assert recorded.hold_under(today(**before))
    assert recorded.hold_under(today(**after)) != is_outdated


WITH_HIDDEN = {
    **{f"{make.__name__}.xls": lambda make=make: make({2: cells.HIDDEN}, {}, False) for make in cells.FORMATS},
    **{f"cropped {kind}": pictures.CROPPED[kind] for kind in ("vml", "workbook", "odt", "rtf")},
    "cropped.xls": lambda: pictures.with_cropped_shape(pictures.sample("counts.xls")),
    "photo.docx": lambda: with_picture(pictures.photo(), "a.jpg"),
    "covered.pdf": lambda: next(iter(pdfs.HIDDEN.values())),
    "clipped.pdf": lambda: pdfs.with_picture(pdfs.halves(), (0, 0, 100, 100)),
    "hidden.html": lambda: b"<style>.a {display: none}</style><p>Shown</p><p class=a>Secret</p>",
    "white.html": lambda: b"<p>Shown</p><p style='color: white'>Secret</p>",
    "deleted.mbox": lambda: mailbox(b"Subject: A\n\nText\n", b"X-Mozilla-Status: 0009\nSubject: B\n\nText\n"),
    "inside.eml": lambda: with_attachment("a.zip", pack({"a.xlsx": cells.xlsx({2: cells.HIDDEN}, {}, False)})),
}


@pytest.mark.parametrize("name", WITH_HIDDEN)
def test_the_setting_for_hidden_content_outdates_a_document_that_has_some(name):
    content = WITH_HIDDEN[name]()
    omitted, included = convert(content, name=name), convert(content, name=name, hidden="include")
    assert (omitted.markdown, omitted.pictures) != (included.markdown, included.pictures)
    assert not omitted.dependencies.hold_under(today(hidden="include"))
    assert not included.dependencies.hold_under(today())


@pytest.mark.parametrize(
    ("name", "content", "is_searched_either_way"),
    [
        ("a.txt", b"Text", True),
        ("a.docx", with_picture(image()), True),
        ("a.xlsx", cells.xlsx({}, {}, False), True),
        ("a.ods", cells.ods({}, {}, False), True),
        ("a.pdf", PDF, False),
        ("a.html", b"<style>p {color: red}</style><p>Shown</p><p style='display: none'>Never shown</p>", False),
    ],
    ids=lambda each: "" if type(each) is bytes else None,
)
def test_it_outdates_no_other_unless_none_was_looked_for(name, content, is_searched_either_way):
    assert convert(content, name=name).dependencies.hold_under(today(hidden="include"))
    assert convert(content, name=name, hidden="include").dependencies.hold_under(today()) == is_searched_either_way


@pytest.mark.parametrize("only", [(), ("pdfium",), ("ocr", "pdf_engine"), ("tesseract", "unknown")])
def test_some_engines_can_be_asked_about_alone(only):
    settings = ConvertSettings(pdf_engine="basic")
    every = dependencies.engine_values(settings, with_versions=True)
    asked = dependencies.engine_values(settings, with_versions=True, only=only)
    assert asked == {name: every[name] for name in only if name != "unknown"}


def test_tesseract_and_its_languages_outdate_only_scans(monkeypatch):
    converter = Converter(ConvertSettings(pdf_engine="basic"))

    def recorded(content, name):
        return converter.convert(BytesIO(content), name, lambda done, total: None).dependencies

    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        lacking, text, without = recorded(scan(), "a.png"), recorded(PDF, "a.pdf"), today(with_engines=True)
    having, installed = recorded(scan(), "a.png"), today(with_engines=True)
    narrowed = today(with_engines=True, ocr_languages=("eng",))

    assert len(installation.languages()) > 1
    assert [each.hold_under(without) for each in (lacking, having, text)] == [True, True, True]
    assert [each.hold_under(installed) for each in (lacking, having, text)] == [False, True, True]
    assert [each.hold_under(narrowed) for each in (lacking, having, text)] == [False, False, True]


def test_tesseract_is_started_again_only_when_it_or_its_languages_have_changed(tmp_path, monkeypatch):
    real, program, starts = shutil.which("tesseract"), tmp_path / "tesseract", tmp_path / "starts"
    (folder := tmp_path / "tessdata").mkdir()
    (folder / "eng.traineddata").touch()
    monkeypatch.setenv("TESSDATA_PREFIX", str(folder))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(installation, "KEPT_SECONDS", 10**12)

    def install(version):
        (new := tmp_path / "new").write_text(f'#!/bin/sh\necho >> {starts}\n{real} "$@" | sed "1s/ .*/ {version}/"')
        new.chmod(0o755)
        new.replace(program)

    def asked():
        return installation.version(), installation.languages(), len(starts.read_text())

    install("5.8")
    assert asked() == asked() == ("5.8", ["eng"], 1)
    (folder / "deu.traineddata").touch()
    assert asked() == asked() == ("5.8", ["eng", "deu"], 2)
    install("5.9")
    assert asked() == asked() == ("5.9", ["eng", "deu"], 3)


def test_another_engine_or_version_outdates_only_what_it_has_read(monkeypatch):
    recorded = [convert(PDF, name="a.pdf").dependencies, convert(b"<p>Text", name="a.html").dependencies]
    now = today(with_engines=True)

    def held(dependencies):
        return [each.hold_under(dependencies) for each in recorded]

    assert held(now) == [True, True]
    assert held(Dependencies(now.settings, (*now.engines, ("lxml", "99")))) == [True, False]
    assert held(today(with_engines=True, pdf_engine="layout")) == [False, True]
    monkeypatch.setitem(readers.DEFAULTS, formats.PDF, readers.DEFAULTS[formats.PDF]._replace(version=99))
    assert held(today()) == [False, True]
    monkeypatch.setattr(dependencies, "CONVERTER_VERSION", 99)
    assert held(today()) == [False, False]


def test_a_long_pdf_depends_on_what_each_of_its_parts_was_read_with(tmp_path):
    submission = Submission(tmp_path, PDF)
    usual, including = (
        ConvertCommands(Converter(ConvertSettings(pdf_engine="basic", hidden=each)), submission.working)
        for each in ("omit", "include")
    )

    def recorded(*workers):
        parts = [{"part": {"first": number, "last": number}} for number in (1, 2)]
        answers = [each.perform(submission.work(part)).output for each, part in zip(workers, parts, strict=True)]
        return msgspec.convert(usual.perform(submission.work({"join": answers})).output, Converted).dependencies

    assert recorded(usual, usual) == convert(PDF, name="long.pdf").dependencies
    assert not recorded(including, usual).hold_under(today())


def test_the_record_of_an_archive_stays_short_and_has_no_part_of_a_name():
    members = {f"file.e{number}": "Text" for number in range(100)} | {"Mr. Secret Name": "Text", "a.txt": "Text"}
    recorded = convert(pack(members), name="a.zip").dependencies
    assert len(recorded.settings) < 10 and not recorded.hold_under(today(readers={"e7": "text"}))
    assert "secret" not in repr(convert(pack({"Mr. Secret Name": PDF}), name="a.zip").dependencies).lower()
