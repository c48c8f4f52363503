"""Prose in a PDF: its order, and what is a heading, a list or code."""

import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.platypus import Paragraph, Table

from tests.convert.making import codes, lines_at, pdf, prose_at, texts, typed
from tests.convert.making import convert_unmarked as convert
from tests.convert.test_pdf_tables import LOOKS, PLANTS, PROSE, STYLE, document


def test_two_columns_are_read_one_after_the_other_under_their_title():
    left, right = (f"{side} column. {PROSE * 2}".strip() for side in ("Left", "Right"))

    def draw(canvas):
        canvas.setFont("Helvetica-Bold", 18)
        canvas.drawCentredString(300, 730, "A title across both of the columns")
        for across, text in [(310, right), (60, left)]:
            paragraph = Paragraph(text, STYLE)
            paragraph.drawOn(canvas, across, 700 - paragraph.wrapOn(canvas, 230, 500)[1])

    assert convert(pdf(draw)).markdown == f"# A title across both of the columns\n\n{left}\n\n{right}\n"


def test_prose_above_a_long_table_in_smaller_type_is_a_plain_paragraph():
    prose = Paragraph(PROSE, ParagraphStyle("larger", fontSize=12, leading=14, spaceAfter=8))
    assert convert(document(prose, Table(PLANTS[:30], style=LOOKS["grid"]))).markdown.startswith(
        f"{PROSE.strip()}\n\n|"
    )


def test_typewritten_prose_is_a_paragraph_and_a_listing_among_prose_is_code():
    typewritten = Paragraph(PROSE, ParagraphStyle("typed", fontName="Courier", alignment=4))
    assert convert(document(typewritten)).markdown == f"{PROSE.strip()}\n"

    def draw(canvas):
        typed("Run these two lines of the program to see all of the trees.")(canvas)
        canvas.setFont("Courier", 10)
        typed("for tree in orchard:", "    print(tree)", top=670, step=12)(canvas)

    assert convert(pdf(draw)).markdown.endswith("```\nfor tree in orchard:\n    print(tree)\n```\n")


def test_wrapped_chinese_has_no_space_in_it():
    registerFont(UnicodeCIDFont("STSong-Light"))
    lines = [
        "果园位于河流上方的山坡上一年中的大部分时间都能照到",
        "早晨的阳光最老的树木是为了给年轻的树挡风而种下的修",
        "剪工作在落叶之后开始。",
    ]

    def draw(canvas):
        canvas.setFont("STSong-Light", 12)
        typed(*lines, step=16)(canvas)

    assert convert(pdf(draw)).markdown == "".join(lines) + "\n"


def test_invisible_text_over_other_text_or_off_the_page_is_left_out_with_a_warning():
    def draw(canvas):
        typed("The visible words.")(canvas)
        for left, size in [(72, 14), (540, 100)]:
            junk = canvas.beginText(left, 700)
            junk.setFont("Helvetica", size)
            junk.setTextRenderMode(3)
            junk.textOut("zyxwvutsrqponm")
            canvas.drawText(junk)

    conversion = convert(pdf(draw))
    assert (conversion.markdown, codes(conversion)) == ("The visible words.\n", ["hidden_content"])


def test_text_that_is_drawn_twice_for_a_shadow_is_given_once():
    def draw(canvas):
        canvas.drawString(72, 700, "Opening hours")
        canvas.drawString(73, 699, "Opening")
        canvas.drawString(122, 699, "hours")

    assert convert(pdf(draw)).markdown == "Opening hours\n"


def test_a_line_through_words_strikes_them_and_one_under_them_does_not():
    def draw(canvas):
        typed("Old price", "New price")(canvas)
        canvas.lines([(72, 703.5, 120, 703.5), (72, 658, 126, 658)])

    assert texts(convert(pdf(draw)).markdown, "s") == ["Old price"]


def test_a_deletion_is_struck_out_although_its_replacement_touches_it():
    def draw(canvas):
        typed("Pay 100250 now")(canvas)
        canvas.line(96, 703.5, 116, 703.5)

    assert convert(pdf(draw)).markdown == "Pay ~~100~~ 250 now\n"


def test_a_list_keeps_its_numbers_its_depth_and_its_wrapped_lines():
    def draw(canvas):
        lines = [(72, "3. Cut each branch just above a bud that faces"), (86, "outwards."), (100, "• Use a clean saw.")]
        for number, (left, line) in enumerate([*lines, (72, "4. Seal the cut.")]):
            canvas.drawString(left, 700 - 14 * number, line)

    assert convert(pdf(draw)).markdown == (
        "3. Cut each branch just above a bud that faces outwards.\n   - Use a clean saw.\n4. Seal the cut.\n"
    )


def test_justified_columns_stay_apart_where_a_space_is_as_wide_as_the_gutter():
    def draw(canvas):
        canvas.setFont("Helvetica", 10)
        for left, word in [(60, "west"), (240, "east")]:
            for line in range(12):
                text = " ".join([word] * (6 if line == 5 else 7))
                space = (170 - canvas.stringWidth(text)) / text.count(" ")
                canvas.drawString(left, 700 - 12 * line, text, wordSpace=space)

    assert convert(pdf(draw)).markdown.split() == ["west"] * 83 + ["east"] * 83


def test_a_number_alone_in_the_margin_is_left_out_only_if_it_counts_pages():
    def pages(*numbers):
        return convert(pdf(*(typed("Sown", str(number), step=660) for number in numbers))).markdown.split()

    assert pages(1) == ["Sown"]
    assert pages(41, 42) == ["Sown", "Sown"]
    assert pages(1250, 2) == ["Sown", "1250", "Sown"]


def letter_by_letter(*parts):
    """Each part is a text, and the space after each of its characters in points. No space is drawn, as in TeX."""

    def draw(canvas):
        left = 72
        for text, spacing in parts:
            for letter in text:
                lines_at(canvas, left, 700, [letter.strip()])
                left += canvas.stringWidth(letter, "Helvetica", 10) + spacing

    return convert(pdf(draw)).markdown.strip()


@pytest.mark.parametrize("spacing", [1.5, 2, 3, 5, 7])
def test_words_that_are_set_wide_are_whole(spacing):
    assert letter_by_letter(("ANNUAL REPORT, MAY 2024", spacing)) == "ANNUAL REPORT, MAY 2024"
    assert (
        letter_by_letter(("This is ", 0), ("very good", spacing), (" to all of us", 0))
        == "This is very good to all of us"
    )


@pytest.mark.parametrize("text", ["A B C D E", "Y N N Y Y", "1 3 5 7 9", "so a i v to"])
def test_single_letters_that_are_no_word_stay_apart(text):
    assert letter_by_letter((text, 0)) == text


def test_spaces_that_were_typed_between_letters_stay():
    assert convert(pdf(typed("Take x a q z in turn"))).markdown == "Take x a q z in turn\n"


@pytest.mark.parametrize("alignment", [0, 4], ids=["ragged", "justified"])
@pytest.mark.parametrize("gutter", [4, 6])
def test_columns_that_are_little_more_than_a_space_apart_are_read_in_turn(gutter, alignment):
    left, right = (f"{side} column. {PROSE * 2}".strip() for side in ("Left", "The right"))

    def draw(canvas):
        prose_at(canvas, 72, 700, 190, left, alignment=alignment)
        prose_at(canvas, 262 + gutter, 700, 190, right, alignment=alignment)

    assert " ".join(texts(convert(pdf(draw)).markdown, "p")) == f"{left} {right}"
