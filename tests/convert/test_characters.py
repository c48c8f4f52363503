"""Raised, lowered, struck and symbol characters, without which a text says something else."""

import pptx
import pytest
from pptx.oxml import parse_xml

from tests.convert.making import convert_unmarked as convert
from tests.convert.making import paragraph, pdf, run, saved, word, xml
from tests.convert.test_sheets import written

RAISED = '<w:vertAlign w:val="superscript"/>'
LINK = {"link": ("hyperlink", "https://example.org/")}


def symbol(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def test_a_power_stays_raised_in_a_word_heading_and_link():
    power = run("10") + run("3", RAISED)
    heading = paragraph('<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>', power)
    styles = xml("w:styles", '<w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/></w:style>')
    body = heading + paragraph(f'<w:hyperlink r:id="link">{power}</w:hyperlink>')
    markdown = convert(word(body, {"styles.xml": styles}, styles=("styles", "styles.xml"), **LINK)).markdown
    assert markdown == "## 10<sup>3</sup>\n\n[10<sup>3</sup>](https://example.org/)\n"


def test_a_double_line_strikes_text_out_too():
    assert convert(word(paragraph("Pay ", run("twice", "<w:dstrike/>")))).markdown == "Pay ~~twice~~\n"


@pytest.mark.parametrize(
    ("sign", "shown"),
    [
        (symbol("Wingdings", "F0FE"), "☑"),
        (symbol("Wingdings 2", "F0A3"), "☐"),
        (symbol("Symbol", "F0B3"), "≥"),
        (symbol("Arial", "2122"), "™"),
        (run("J", '<w:rFonts w:ascii="Wingdings"/>'), "☺"),
        (run("a", f'<w:rFonts w:ascii="Symbol"/>{RAISED}'), "<sup>\N{GREEK SMALL LETTER ALPHA}</sup>"),
    ],
)
def test_a_sign_in_a_symbol_font_becomes_unicode_and_keeps_its_place_in_a_link(sign, shown):
    body = paragraph(f'<w:hyperlink r:id="link">{run("Left ")}{sign}{run(" right")}</w:hyperlink>')
    assert convert(word(body, **LINK)).markdown == f"[Left {shown} right](https://example.org/)\n"


@pytest.mark.parametrize(
    ("text", "attributes", "font", "shown"),
    [
        ("3", 'baseline="30000"', "", "<sup>3</sup>"),
        ("3", 'baseline="-25%"', "", "<sub>3</sub>"),
        ("3", 'strike="sngStrike"', "", "<s>3</s>"),
        ("3", 'baseline="0" strike="noStrike"', "", "3"),
        (" \uf0e0 J", "", '<a:sym typeface="Wingdings"/>', " → J"),
    ],
)
def test_a_slide_and_its_notes_keep_such_characters(text, attributes, font, shown):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    for frame in (slide.shapes.title.text_frame, slide.notes_slide.notes_text_frame):
        frame.text = "10"
        frame.paragraphs[0]._p.append(parse_xml(xml("a:r", f"<a:rPr {attributes}>{font}</a:rPr><a:t>{text}</a:t>")))
    assert convert(saved(deck)).markdown == f"# 10{shown}\n\n> **Speaker notes**\n>\n> 10{shown}\n"


def test_a_sheet_keeps_raised_text_and_struck_cells():
    def fill(book, sheet):
        sheet.write_rich_string("A3", "10", book.add_format({"font_script": 1}), "3")
        sheet.write("B3", 7, book.add_format({"font_strikeout": True}))

    assert "| 10<sup>3</sup> | ~~7~~ |" in convert(written(fill)).markdown


def test_raised_digits_in_a_pdf_do_not_join_the_number_before_them():
    def draw(canvas):
        text = canvas.beginText(72, 700)
        for plain, raised in [
            ("It holds 10", "3"),
            (" litres, 25 m", "2"),
            (" of foil and 10", "-6"),
            (" g of A4.", ""),
        ]:
            for size, rise, piece in ((12, 0, plain), (8, 4, raised)):
                text.setFont("Helvetica", size)
                text.setRise(rise)
                text.textOut(piece)
        canvas.drawText(text)

    conversion = convert(pdf(draw))
    assert (conversion.markdown, conversion.warnings) == ("It holds 10³ litres, 25 m² of foil and 10⁻⁶ g of A4.\n", [])
