"""Which lines of a PDF without tags are headings, and of what level."""

import re

import pytest

from tests.convert.making import convert_unmarked as convert
from tests.convert.making import lines_at, pdf, prose_at
from tests.convert.test_pdf_tables import PROSE

PLAIN, BOLD, ITALIC = "Helvetica", "Helvetica-Bold", "Helvetica-Oblique"


def sections(*titles, then=lambda canvas: None):
    """Each title is its text and its font, and has prose under it."""

    def draw(canvas):
        top = 760
        for title, font, *size in titles:
            lines_at(canvas, 72, top, [title], font, *size)
            top = prose_at(canvas, 72, top - 8, 450, PROSE) - 24
        then(canvas)

    return pdf(draw)


def headings(content):
    return re.findall(r"(?m)^#.*", convert(content).markdown)


def bookmarked(*entries):
    def add(canvas):
        for number, (title, level) in enumerate(entries):
            canvas.bookmarkPage(str(number))
            canvas.addOutlineEntry(title, str(number), level)

    return add


def test_numbers_give_the_levels_of_headings_of_one_size():
    titles = ["1 Planting", "1.1 Apples", "1.1.1 Spacing", "1.2 PEARS", "2 Picking", "References"]
    levels = [2, 3, 4, 3, 2, 2]
    assert headings(sections(("Rules", BOLD, 18), *((title, BOLD) for title in titles))) == [
        "# Rules",
        *(f"{'#' * level} {title}" for level, title in zip(levels, titles, strict=True)),
    ]


def test_capitals_italics_and_numbers_make_headings_in_the_size_of_the_text():
    titles = [("I. INTRODUCTION", PLAIN), ("A. Soil and Water", ITALIC), ("II. RESULTS", PLAIN), ("THANKS", PLAIN)]
    assert headings(sections(*titles)) == ["# I. INTRODUCTION", "## A. Soil and Water", "# II. RESULTS", "# THANKS"]
    assert headings(sections(("2.1 Late payment", PLAIN))) == ["# 2.1 Late payment"]


@pytest.mark.parametrize(
    "line",
    [("A plain line", PLAIN), ("Ilse Roke, warden", ITALIC), ("NNA-21124", PLAIN), ("Total: $47.55", BOLD)],
    ids=lambda line: line[0],
)
def test_a_signature_a_reference_or_a_sum_is_no_heading(line):
    assert headings(sections(line)) == []


def test_the_items_of_a_list_are_no_headings_whatever_their_type():
    def draw(canvas):
        lines_at(canvas, 72, 700, ["1. BOOTS", "2. GLOVES", "3. SPADE"], BOLD, step=20)
        prose_at(canvas, 72, 650, 450, PROSE)

    assert convert(pdf(draw)).markdown.startswith("1. **BOOTS**\n2. **GLOVES**\n3. **SPADE**\n")


def test_a_heading_right_under_another_is_its_own():
    def draw(canvas):
        lines_at(canvas, 72, 700, ["4.9 Revocation", "4.9.1 Reasons"], BOLD, step=13)
        prose_at(canvas, 72, 680, 450, PROSE)

    assert headings(pdf(draw)) == ["# 4.9 Revocation", "## 4.9.1 Reasons"]


def test_bookmarks_make_headings_of_the_lines_that_they_name_and_add_no_text():
    marks = bookmarked(("1. Winter pruning", 0), ("Old trees", 1), ("Not on the page", 0))
    content = sections(("Year", BOLD, 18), ("Winter pruning", PLAIN), ("Old trees", PLAIN), then=marks)
    assert headings(content) == ["# Year", "## Winter pruning", "### Old trees"]
    assert "Not on" not in convert(content).markdown


def test_bookmarks_that_put_subsections_beside_their_sections_do_not_give_the_levels():
    titles = ["1 Planting", "1.1 Apples"]
    content = sections(*((title, PLAIN) for title in titles), then=bookmarked(*((title, 0) for title in titles)))
    assert headings(content) == ["# 1 Planting", "## 1.1 Apples"]


def test_a_bookmark_does_not_bring_back_a_covered_heading():
    def cover(canvas):
        bookmarked(("Plans for Varga", 0))(canvas)
        canvas.rect(115, 756, 60, 14, fill=1)

    assert "Varga" not in convert(sections(("Plans for Varga", BOLD), then=cover)).markdown
