"""What stands side by side on a page is read in turn, and the rows of a table stay whole."""

import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, Table

from tests.convert.making import convert_unmarked as convert
from tests.convert.making import lines_at, pdf, prose_at, texts
from tests.convert.test_pdf_tables import ALL, BOLD_HEADER, PROSE, UNDER_HEADER, between_prose, tables

SENDER = ["Larkfield Seeds Ltd", "14 Mill Row", "Eastham EH4 2QT", "Tel. 01234 555", "billing@larkfield.invalid"]
RECIPIENT = ["Ms Odile Varga", "7 Heron Walk", "Westby WB1 9ZZ"]
ITEMS = [["Description", "Qty", "Amount"], ["Cold frame", "2", "29.00"], ["Water butt", "1", "6.25"]]
TIGHT = [("TOPPADDING", *ALL, 0), ("BOTTOMPADDING", *ALL, 0)]
CELL = ParagraphStyle("cell", fontSize=10, leading=12)


def paragraphs(draw):
    return [text.split("\n") for text in texts(convert(pdf(draw)).markdown, "p")]


def columns_at(canvas, lefts, top, rows, step=12):
    for left, column in zip(lefts, zip(*rows, strict=True), strict=True):
        lines_at(canvas, left, top, column, step=step)


@pytest.mark.parametrize(("sender", "drop"), [(SENDER, 0), (SENDER, 5), (SENDER[:3], 0), (SENDER[:2], 0)])
def test_two_addresses_side_by_side_are_read_in_turn(sender, drop):
    def draw(canvas):
        lines_at(canvas, 330, 700 - drop, RECIPIENT)
        lines_at(canvas, 72, 700, sender)

    assert paragraphs(draw) == [sender, RECIPIENT]


def test_an_address_beside_labelled_values_is_read_before_them():
    values = [["Number:", "2031-045"], ["Customer:", "10077"], ["Date:", "02.05.2031"]]

    def draw(canvas):
        lines_at(canvas, 72, 700, RECIPIENT)
        columns_at(canvas, (330, 410), 700, values)

    assert paragraphs(draw) == [RECIPIENT, [" ".join(row) for row in values]]


def test_addresses_above_the_items_are_no_rows_of_their_table():
    def draw(canvas):
        lines_at(canvas, 72, 700, SENDER)
        lines_at(canvas, 230, 700, RECIPIENT)
        columns_at(canvas, (72, 380, 460), 625, ITEMS, step=18)

    assert (paragraphs(draw), tables(convert(pdf(draw)))) == ([SENDER, RECIPIENT], [ITEMS])


@pytest.mark.parametrize(("font", "size"), [("Helvetica-Bold", 10), ("Helvetica", 7)])
def test_each_value_stays_with_the_label_above_it(font, size):
    fields = [["Invoice date", "2 May 2031"], ["Reference", "Plot A"], ["Terms", "On receipt"]]

    def draw(canvas):
        for left, (label, value) in zip((72, 220, 370), fields, strict=True):
            lines_at(canvas, left, 700, [label], font, size)
            lines_at(canvas, left, 687, [value])

    assert paragraphs(draw) == fields


def test_form_fields_stay_with_the_labels_above_and_beside_them():
    def draw(canvas):
        for left, label, value in [(72, "Family name", "Varga"), (250, "Given name", "Odile")]:
            lines_at(canvas, left, 700, [label])
            canvas.acroForm.textfield(name=f"f{left}", value=value, x=left, y=677, width=150, height=18)
        canvas.rect(72, 640, 10, 10)
        canvas.acroForm.checkbox(name="c1", checked=True, x=72, y=640, size=10)
        lines_at(canvas, 88, 641, ["I keep bees"])

    assert convert(pdf(draw)).markdown == "Family name  \nVarga\n\nGiven name  \nOdile\n\n- ☒ I keep bees\n"


def test_a_value_stays_with_the_label_on_its_left():
    rows = [["Name", "Odile Varga"], ["Town", "Westby"]]
    assert paragraphs(lambda canvas: columns_at(canvas, (72, 160), 700, rows)) == [[" ".join(row) for row in rows]]


@pytest.mark.parametrize("left", [40, 470])
def test_a_note_in_either_margin_stays_out_of_the_sentences(left):
    def draw(canvas):
        prose_at(canvas, 130, 700, 320, PROSE * 2)
        lines_at(canvas, left, 675, RECIPIENT, size=7, step=9)

    assert sorted(paragraphs(draw)) == [RECIPIENT, [(PROSE * 2).strip()]]


def test_prose_is_read_in_whole_lines_beside_a_frame_that_its_underlines_nearly_touch():
    def draw(canvas):
        prose_at(canvas, 60, 700, 285, PROSE * 3, alignment=4)
        canvas.lines([(245, 677, 345, 677), (245, 653, 345, 653)])
        canvas.rect(347, 500, 190, 200)
        canvas.rect(360, 680, 160, 12)
        canvas.circle(440, 620, 40, fill=1)
        lines_at(canvas, 360, 540, ["Planted in 1961"])

    assert [(PROSE * 3).strip()] in paragraphs(draw)


@pytest.mark.parametrize(("left", "step"), [(40, 1), (540, 1), (40, 5)])
def test_line_numbers_are_no_words_of_the_sentences(left, step):
    lines = ["and the pickers needed no more than 6 days to bring it under cover"] * 25

    def draw(canvas):
        lines_at(canvas, 72, 700, lines, step=22)
        lines_at(canvas, left, 700, [str(n) if n % step == 0 else "" for n in range(1, 26)], size=8, step=22)

    assert paragraphs(draw) == [[" ".join(lines)]]


def test_the_numbers_of_steps_are_kept():
    def draw(canvas):
        columns_at(canvas, (50, 72), 700, [[str(n), "Prune the older trees in the north field"] for n in range(1, 7)])

    assert all(f"{n} Prune" in convert(pdf(draw)).markdown for n in range(1, 7))


@pytest.mark.parametrize("padding", [[], TIGHT], ids=["padded", "tight"])
@pytest.mark.parametrize("numbered", [True, False])
def test_items_with_lines_of_detail_are_a_table(numbered, padding):
    details = ["Basic fee for each unit", "Site: north field", "01.04.31-30.04.31"]
    rows = [["Pos.", "Description", "Qty", "Amount"]]
    rows += [[str(n), "\n".join([f"Frame {n}", *details]), "2", f"{n}9.00"] for n in (1, 2, 3)]
    rows = [row[not numbered :] for row in rows]
    style = [BOLD_HEADER, UNDER_HEADER, ("VALIGN", *ALL, "TOP"), *padding]
    found = tables(convert(between_prose(Table(rows, style=style, spaceAfter=24))))
    assert found == [[[cell.replace("\n", " ") for cell in row] for row in rows]]


@pytest.mark.parametrize("padding", [[], TIGHT], ids=["padded", "tight"])
@pytest.mark.parametrize("values", [("4.00", "15.00", "22.50"), ("North", "South", "Shed")])
def test_a_row_whose_wrapped_cell_is_centred_keeps_all_its_lines(values, padding):
    sentences = [PROSE[:97], "Fixed fee", f"Two baskets. {PROSE[:150].strip()}"]
    rows = [["Code", "Description", "Value"], *map(list, zip(("A1", "B2", "C3"), sentences, values, strict=True))]
    cells = [rows[0], *([code, Paragraph(text, CELL), value] for code, text, value in rows[1:])]
    table = Table(cells, (50, 190, 60), style=[BOLD_HEADER, ("VALIGN", *ALL, "MIDDLE"), *padding], spaceAfter=24)
    assert tables(convert(between_prose(table))) == [rows]


def test_columns_each_keep_the_title_above_them_and_the_list_under_them():
    def draw(canvas):
        for left, title in ((60, "Pruning"), (310, "Picking")):
            lines_at(canvas, left, 720, [title], "Helvetica-Bold", 13)
            lines_at(canvas, left, prose_at(canvas, left, 700, 220, PROSE) - 20, ["• Boots", "• Gloves"])

    text = f"{PROSE.strip()}\n\n- Boots\n- Gloves\n"
    assert convert(pdf(draw)).markdown == f"# Pruning\n\n{text}\n# Picking\n\n{text}"


def test_authors_above_two_columns_come_before_both():
    def draw(canvas):
        for left, author in ((60, ["Ilse Roke", "Eastham College", "Eastham"]), (310, RECIPIENT)):
            lines_at(canvas, left + 60, 740, author)
            prose_at(canvas, left, 702, 220, PROSE)

    assert [lines[0][:9] for lines in paragraphs(draw)] == ["Ilse Roke", "Ms Odile ", "The orcha", "The orcha"]


def test_small_tables_at_the_top_of_two_pages_are_not_joined():
    def page(rows):
        return lambda canvas: columns_at(canvas, (72, 200, 300), 750, rows, step=16)

    more = [["Spade", "3", "12.00"], ["Fork", "1", "9.50"]]
    assert tables(convert(pdf(page(ITEMS), page(more)))) == [ITEMS, more]


def test_a_bold_line_over_a_block_that_is_flush_right_stays_a_line_of_its_own():
    def draw(canvas):
        lines_at(canvas, 72, 700, RECIPIENT)
        for at, line in enumerate(["Statement of your account", "Sort code 20-11-33", "Account 44556677", "Sheet 12"]):
            canvas.setFont("Helvetica" if at else "Helvetica-Bold", 10)
            canvas.drawRightString(520, 700 - 12 * at, line)

    assert paragraphs(draw)[1][:2] == ["Statement of your account", "Sort code 20-11-33"]
