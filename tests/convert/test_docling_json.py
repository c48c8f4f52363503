"""The `DoclingDocument` that is made of the blocks."""

import json

import pytest
from docling_core.transforms.chunker import HierarchicalChunker, HybridChunker
from docling_core.transforms.chunker.tokenizer.base import BaseTokenizer
from docling_core.types.doc import DoclingDocument
from hypothesis import given, settings

from docsaga.participants.convert.commands import ConvertCommands
from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.docling.export import as_docling_json
from docsaga.participants.convert.model import Formula, Heading, Image, Link, ListItem, Paragraph, Style, Styled, Table
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.convert.writer import write
from tests.convert.making import EXAMPLES, FILES, convert, image, pack, texts
from tests.convert.test_chunks import documents, words
from tests.convert.test_long_pdfs import Submission, report
from tests.convert.test_mail import eml

SAMPLES = {path.name: path.read_bytes() for path in (*EXAMPLES.iterdir(), *FILES.glob("survey.*"), FILES / "wmf.pptx")}
SAMPLES |= {"mail.eml": eml(), "a.log": b"  Started", "all.zip": pack(SAMPLES)}


class Words(BaseTokenizer):
    def count_tokens(self, text):
        return len(text.split())

    def get_max_tokens(self):
        return 60

    def get_tokenizer(self):
        return self.count_tokens


def loaded(content):
    document = DoclingDocument.model_validate_json(content)
    assert document.validate_tree(document.body)
    return document


@pytest.mark.parametrize("name", SAMPLES)
def test_the_chunker_of_docling_takes_every_format(name):
    conversion = convert(SAMPLES[name], name=name, docling_json=True)
    document = loaded(conversion.docling_json)

    chunker = HybridChunker(tokenizer=Words(), always_emit_headings=True)
    held = {word for chunk in chunker.chunk(document) for word in words(chunker.contextualize(chunk))}
    apart = conversion.markdown.replace("<sup>", " <sup>")
    shown = set(words(" ".join(texts(apart, "h1", "h2", "h3", "p", "td", "li", "pre"))))
    assert shown <= held
    assert {str(each.image.uri) for each in document.pictures} == {f"pictures/{p.name}" for p in conversion.pictures}
    assert conversion.markdown == convert(SAMPLES[name], name=name).markdown


def test_it_has_headings_lists_tables_pictures_and_pages():
    line = ("See ", Link(Styled("this", Style(bold=True)), "https://example.org/"), " and ", Formula("x^2"))
    blocks = [
        Heading("Pond", 1, page=1),
        Heading("Counts", 2, page=1),
        Paragraph(line, page=1),
        *(ListItem(*each, page=1) for each in [("North", "1."), ("Deep", "", 1), ("South", "2.")]),
        Table([("Site", "Eggs"), ("North", "40"), ("South", "12")], [2], page=2),
        Paragraph(Image("001.png", "A newt"), page=3),
    ]
    document = loaded(as_docling_json(blocks, [("001.png", image())]))

    assert document.export_to_markdown(compact_tables=True).startswith(
        "# Pond\n\n## Counts\n\nSee [**this**](https://example.org/) and $x^2$\n\n1. North\n    - Deep\n2. South\n\n"
        "| Site | Eggs |\n| - | - |\n| North | 40 |\n| South | 12 |"
    )
    [picture] = document.pictures
    assert (picture.image.size.as_tuple(), picture.meta.description.text) == ((40, 30), "A newt")
    assert (list(document.pages), [each.page_no for each in document.tables[0].prov]) == ([1, 2, 3], [2, 3])
    assert {tuple(each.meta.headings) for each in HierarchicalChunker().chunk(document)} == {("Pond", "Counts")}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(documents())
def test_any_blocks_give_a_valid_document_with_all_their_words(blocks):
    content = as_docling_json(blocks, [("001.png", image())])
    loaded(content)
    assert set(words(write(blocks))) <= set(words(content.decode().replace("\\n", " ")))


def test_a_pdf_in_ranges_gives_the_same_document_and_properties(tmp_path):
    submission = Submission(tmp_path, report())
    commands = ConvertCommands(Converter(ConvertSettings(pdf_engine="basic", docling_json=True)), submission.working)
    whole, joined = commands.perform(submission.work()).output, submission.in_ranges(commands, [(1, 2), (3, 4)]).output
    assert whole == joined
    assert len(loaded(submission.read(joined["docling_json"])).pictures) == 3
    assert "created" in json.loads(submission.read(joined["properties"]))
