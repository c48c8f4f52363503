"""Page markers and chunks, both of which are made from the blocks."""

import hashlib
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from tokenizers import Tokenizer, models, processors, trainers

from docsaga.participants.convert import model
from docsaga.participants.convert.chunks import chunker, chunks_of
from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.model import Code, Heading, Image, ListItem, Paragraph, Table
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.convert.writer import PAGE_MARKER, write, write_block
from docsaga.participants.errors import UnhealthyError
from tests.convert.making import convert, pdf, typed

WORDS = st.lists(st.text("abcя7", min_size=1, max_size=6) | st.sampled_from("*|#.<-\n"), max_size=50).map(" ".join)
TEXTS = WORDS | st.tuples(WORDS, st.builds(Image, st.just("001.png"), WORDS))
CELLS = st.text("abc 7|", max_size=8)
BLOCKS = st.one_of(
    st.builds(Heading, WORDS, st.integers(1, 4)),
    st.builds(Paragraph, TEXTS),
    st.builds(ListItem, TEXTS, st.sampled_from(["", "1.", "2.", "12)", "b)"]), st.integers(0, 2)),
    st.builds(Table, st.lists(st.tuples(CELLS, CELLS | WORDS), min_size=1, max_size=12)),
    st.builds(Code, WORDS),
    st.builds(model.Aside, st.just("Notes"), st.lists(st.builds(Paragraph, TEXTS), max_size=2)),
    st.builds(model.Rule),
)


@st.composite
def documents(draw):
    page, blocks = 1, []
    for block in draw(st.lists(BLOCKS.filter(write_block), max_size=12)):
        page += draw(st.sampled_from([0, 0, 1, 2]))
        blocks.append(model.on_page(block, page))
    return blocks


def words(markdown):
    return re.findall(r"[^\W_]+", re.sub(r"<!-- page \d+ -->|\(pictures/001.png\)|<br>|<br|br>", " ", markdown))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(documents(), st.sampled_from([200, 350, 2000]))
def test_the_chunks_hold_every_word_in_order_and_stay_under_the_limit(blocks, limit):
    chunks = chunks_of(blocks, limit)

    held = iter(word for chunk in chunks for word in words(chunk.text))
    assert [word for word in words(write(blocks)) if word not in held] == [], (write(blocks), limit)
    assert all(0 < len(chunk.text) <= limit and chunk.pages for chunk in chunks)
    if not any(isinstance(block, Table) for block in blocks):  # Only a table's header is repeated.
        assert [word for chunk in chunks for word in words(chunk.text)] == words(write(blocks))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(documents())
def test_markers_come_in_order_and_change_nothing_that_a_reader_sees(blocks):
    marked = write(blocks)

    numbers = list(map(int, PAGE_MARKER.findall(marked)))
    assert numbers == list(range(1, len(numbers) + 1))
    with_markers, without = map(MarkdownIt().enable("table").render, (marked, write(blocks, marks_pages=False)))
    assert re.sub(r"<!-- page \d+ -->|\s", "", with_markers) == re.sub(r"\s", "", without), marked


def test_a_marker_stands_in_a_list_and_after_a_table():
    table = Table([("Name",), ("Ada",), ("Bo",)], [2], page=2)
    blocks = [ListItem("one", "1.", page=1), ListItem("two", "2.", page=2), table]

    assert write(blocks) == (
        "<!-- page 1 -->\n\n1. one\n   <!-- page 2 -->\n2. two\n\n| Name |\n| --- |\n| Ada |\n| Bo |\n\n<!-- page 3 -->"
    )


def test_a_split_table_repeats_its_header_and_each_part_names_its_own_pages():
    rows = [("Part", "Price"), *((f"Part {number}", "10") for number in range(1, 13))]
    chunks = chunks_of([Heading("Prices", 2, page=4), Table(rows, [7], page=4)], 110)

    assert chunks[0].text.startswith("## Prices\n\n| Part | Price |\n| --- | --- |\n| Part 1 | 10 |\n")
    assert all(chunk.text.startswith("| Part | Price |\n| --- | --- |\n| Part ") for chunk in chunks[1:])
    assert [chunk.pages for chunk in chunks] == [[4], [4, 5], [5]]
    assert {tuple(chunk.headings) for chunk in chunks} == {("Prices",)}


def test_an_edit_leaves_the_digests_of_other_sections_as_they_were():
    def handbook(leave, picture, page):
        return [
            Heading("Handbook", 1, page=1),
            Heading("Leave", 2, page=1),
            *(Paragraph(each, page=1) for each in leave),
            Heading("Travel", 2, page=page),
            Paragraph(("Take the train. " * 20, Image(picture, "A map")), page=page),
        ]

    before = chunks_of(handbook(["25 days."], "001.png", 1), 200)
    after = chunks_of(handbook(["30 days. " * 40, Image("001.png")], "002.png", 2), 200)

    assert (before[0].text, before[0].headings) == ("# Handbook\n\n## Leave\n\n25 days.", ["Handbook", "Leave"])
    assert [each.sha256 for each in before[1:]] == [each.sha256 for each in after if "Travel" in each.headings] != []
    assert before[-1].text.endswith("[A map]")


def test_a_pdf_has_its_pages_in_the_markdown_and_in_the_chunks():
    conversion = convert(pdf(typed("Apples are red."), typed("Pears are green.")), chunks=True)

    assert conversion.markdown == "<!-- page 1 -->\n\nApples are red.\n\n<!-- page 2 -->\n\nPears are green.\n"
    text = "Apples are red.\n\nPears are green."
    digest = hashlib.sha256(text.encode()).hexdigest()
    assert json.loads(conversion.chunks) == {"text": text, "headings": [], "pages": [1, 2], "sha256": digest}


def test_a_slide_with_no_title_is_not_under_that_of_the_slide_before():
    blocks = [model.Heading("Pond", 1, page=1), model.Rule(page=2), model.Paragraph("Newts", page=2)]
    assert [chunk.headings for chunk in chunks_of(blocks, 100)] == [["Pond"], []]


@pytest.fixture(scope="module")
def tokenizer_file(tmp_path_factory):
    """One whose tokens span spaces and lines, and that cuts and pads every text, as some models' files do."""
    tokenizer = Tokenizer(models.BPE(unk_token="?"))
    trainer = trainers.BpeTrainer(vocab_size=60, special_tokens=["?", "[CLS]", "[SEP]"], show_progress=False)
    tokenizer.train_from_iterator(["abc cab я7 7a\n\nbca | a | b |\n- ab\n# c"] * 3, trainer)
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", None, [("[CLS]", 1), ("[SEP]", 2)])
    tokenizer.enable_truncation(16)
    tokenizer.enable_padding(length=16)
    tokenizer.save(path := str(tmp_path_factory.mktemp("model") / "tokenizer.json"))
    return path


@settings(max_examples=60, derandomize=True, deadline=None)
@given(documents(), st.sampled_from([64, 256]))
def test_no_chunk_has_more_tokens_than_the_model_takes(tokenizer_file, blocks, limit):
    lines = chunker(ConvertSettings(chunk_tokens=limit, chunk_tokenizer=tokenizer_file))(blocks)

    held = [json.loads(line)["text"] for line in lines.splitlines()]
    tokenizer = Tokenizer.from_file(tokenizer_file)
    tokenizer.no_truncation()
    assert all(len(tokenizer.encode(text).ids) <= limit for text in held)
    letters = iter("".join(word for text in held for word in words(text)))
    assert all(letter in letters for letter in "".join(words(write(blocks))))


def test_a_tokenizer_that_cannot_be_loaded_is_named_at_the_start(tmp_path):
    with pytest.raises(UnhealthyError, match=r"convert\.chunk_tokenizer"):
        Converter(ConvertSettings(chunks=True, chunk_tokens=256, chunk_tokenizer=str(tmp_path / "tokenizer.json")))


def test_each_part_of_a_long_code_block_keeps_its_indentation():
    lines = [f"    count({number})" for number in range(40)]
    chunks = chunks_of([Code("\n".join(lines), "py")], 100)
    assert [line for chunk in chunks for line in chunk.text.split("\n")[1:-1]] == lines
