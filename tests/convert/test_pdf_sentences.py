"""A sentence goes on over columns and pages, and each thing around it keeps its page."""

import json

from docsaga.participants.convert.commands import ConvertCommands
from docsaga.participants.convert.converter import Converter
from tests.convert.making import convert, lines_at, pdf, texts
from tests.convert.test_long_pdfs import BASIC, Submission

FIRST = [
    "The trustees met in March to talk about",
    "the roof of the press house, which has",
    "let in the rain since the great storm of",
]
SECOND = [
    "the autumn before last. They agreed that",
    "the money must wait until the surveyor has",
    "been, and that it is not to be spent on or-",
]
THIRD = ["chard trees. The meeting closed at nine,", "and the warden locked up."]
WHOLE = " ".join(FIRST + SECOND + THIRD).replace("or- ", "or")


def page(number, *columns, top=200, note=""):
    def draw(canvas):
        lines_at(canvas, 72, 800, ["Annual report"], size=8)
        for left, lines in zip((72, 320), columns, strict=False):
            lines_at(canvas, left, top, lines)
        lines_at(canvas, 72, 130, [note], size=8)
        lines_at(canvas, 72, 40, [f"Page {number} of 2"], size=8)

    return draw


def report():
    return pdf(page(1, FIRST, SECOND, note="1 The minutes are in the library."), page(2, THIRD, top=750))


def test_a_paragraph_goes_on_in_the_next_column_and_on_the_next_page():
    markdown = convert(report()).markdown
    start, rest = WHOLE.split(" The meeting")
    assert markdown == (
        "<!-- page 1 -->\n\nAnnual report\n\n1 The minutes are in the library.\n\nPage 1 of 2\n\n"
        f"{start}\n    <!-- page 2 -->\nThe meeting{rest}\n\nAnnual report\n\nPage 2 of 2\n"
    )
    assert WHOLE in [" ".join(text.split()) for text in texts(markdown, "p")]


def test_chunks_have_the_pages_that_their_text_is_on():
    chunks = map(json.loads, convert(report(), chunks=True, chunk_characters=260).chunks.splitlines())
    pages = {
        word: chunk["pages"] for chunk in chunks for word in ("minutes", "orchard", "locked") if word in chunk["text"]
    }
    assert pages == {"minutes": [1], "orchard": [1, 2], "locked": [2]}


def test_a_sentence_is_joined_over_the_end_of_a_range(tmp_path):
    submission = Submission(tmp_path, report())
    commands = ConvertCommands(Converter(BASIC), submission.working)
    assert submission.in_ranges(commands, [(1, 1), (2, 2)]) == commands.perform(submission.work())


def test_the_footer_of_a_page_that_is_all_one_paragraph_stays_on_it_and_out_of_the_sentences():
    middle = ["last autumn. The money must wait until", "the surveyor has been, and is not for or-"]
    markdown = convert(pdf(page(1, FIRST), page(2, middle), page(3, THIRD))).markdown
    assert markdown.split("<!-- page 2 -->\n")[1].startswith(
        "The money must wait until the surveyor has been, and is not for orchard trees.\n\n"
        "Annual report\n\nPage 2 of 2\n\n<!-- page 3 -->\n\nThe meeting closed"
    )


def test_a_paragraph_that_has_ended_does_not_go_on():
    for ending in ("let in the rain since the great storm.", "let in rain"):
        content = pdf(page(1, [*FIRST[:2], ending]), page(2, ["Nothing else was said about the roof."], top=750))
        assert f"{ending}\n\nPage 1 of 2\n\n<!-- page 2 -->\n\nAnnual report\n\nNothing" in convert(content).markdown


def test_a_paragraph_goes_on_under_a_box_that_it_flows_around():
    wide = "the autumn before last, and they agreed that the money must wait for the surveyor."

    def draw(canvas):
        lines_at(canvas, 72, 700, [*FIRST, wide])
        lines_at(canvas, 330, 700, ["Did you know?", "Ask at Press House 4"], size=8)

    assert " ".join([*FIRST, wide]) in convert(pdf(draw)).markdown


def test_an_item_goes_on_and_those_under_it_keep_their_depth_on_the_next_page():
    def first(canvas):
        page(1, ["1. The roof"])(canvas)
        lines_at(canvas, 90, 188, [f"• {FIRST[0]}"])
        lines_at(canvas, 97, 176, FIRST[1:])

    def second(canvas):
        page(2, ["2. The gate"], top=726)(canvas)
        lines_at(canvas, 97, 750, ["last autumn. It is urgent."])
        lines_at(canvas, 90, 738, ["• Slates"])

    assert convert(pdf(first, second)).markdown.startswith(
        f"<!-- page 1 -->\n\nAnnual report\n\nPage 1 of 2\n\n1. The roof\n   - {' '.join(FIRST)} last autumn.\n"
        "         <!-- page 2 -->\n     It is urgent.\n   - Slates\n"
    )
