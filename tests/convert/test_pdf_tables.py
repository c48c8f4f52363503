from io import BytesIO

import pytest
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.tables.columns import Columns
from docsaga.participants.convert.pdf.words import Phrase, Word
from tests.convert.making import codes, lines_at, pdf, prose_at, rendered, texts, typed
from tests.convert.making import convert_unmarked as convert

PROSE = "The orchard lies on a slope above the river, and it catches the morning sun for most of the year. " * 2
STYLE = ParagraphStyle("text", fontSize=10, leading=12, spaceAfter=8)
ALL = (0, 0), (-1, -1)
BOLD_HEADER = ("FONT", (0, 0), (-1, 0), "Helvetica-Bold")
UNDER_HEADER = ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black")
LOOKS = {
    "grid": [("GRID", *ALL, 0.5, "black")],
    "three rules": [("LINEABOVE", (0, 0), (-1, 1), 0.5, "black"), ("LINEBELOW", (0, -1), (-1, -1), 0.5, "black")],
    "rules between rows": [("LINEBELOW", *ALL, 0.5, "grey")],
    "rules between columns": [("BOX", *ALL, 0.5, "black"), ("LINEAFTER", *ALL, 0.5, "black"), UNDER_HEADER],
    "stripes": [("ROWBACKGROUNDS", *ALL, ["lightgrey", "white"])],
    "no rules": [BOLD_HEADER],
}
STATEMENT = [
    ["Date", "Details", "Paid out", "Paid in", "Balance"],
    ["02 May", "Opening balance", "", "", "1 500.00"],
    ["03 May", "Seed order", "42.10", "", "1 457.90"],
    ["07 May", "Plot rents", "", "180.00", "1 637.90"],
    ["12 May", "Hose repair", "18.75", "", "1 619.15"],
]
PLANTS = [["Code", "Plant", "Count"], *([f"P{number}", "Leek", str(7 * number)] for number in range(60))]


def document(*flowables, **options):
    stream = BytesIO()
    SimpleDocTemplate(stream, invariant=True).build(list(flowables), **options)
    return stream.getvalue()


def between_prose(table):
    return document(Paragraph(PROSE, STYLE), table, Paragraph(PROSE, STYLE))


def tables(conversion):
    found = rendered(conversion.markdown).iter("table")
    return [[[cell.text_content().strip() for cell in row] for row in table.iter("tr")] for table in found]


def footer(canvas, template):
    canvas.drawString(72, 40, f"Planting list, page {template.page}")


@pytest.mark.parametrize("look", LOOKS)
def test_each_amount_stays_in_its_row_and_column(look):
    table = Table(STATEMENT, style=[*LOOKS[look], ("ALIGN", (2, 0), (-1, -1), "RIGHT")], spaceAfter=10)
    conversion = convert(between_prose(table))
    assert tables(conversion) == [STATEMENT]
    assert texts(conversion.markdown, "p") == [PROSE.strip()] * 2
    assert (conversion.pictures, conversion.warnings) == ([], [])


@pytest.mark.parametrize("level", ["TOP", "MIDDLE"])
@pytest.mark.parametrize("look", LOOKS)
def test_a_cell_that_wraps_is_one_cell(look, level):
    rows = [
        ["Task", "Method", "Hours"],
        ["Pruning", "Cut just above an outward bud so that the crown stays open to light and air all summer", "12"],
        ["Watering", "Soak the roots", "3"],
        ["Grafting", "Bind the scion to the stock and seal the cut with wax", "8"],
        ["Picking", "Lift each fruit until it parts from the spur and lay it in a lined crate in the shade", "40"],
    ]
    cells = [rows[0], *([Paragraph(text, STYLE) for text in row] for row in rows[1:])]
    table = Table(cells, colWidths=[90, 170, 60], style=[*LOOKS[look], ("VALIGN", *ALL, level)], spaceAfter=10)
    assert tables(convert(between_prose(table))) == [rows]


@pytest.mark.parametrize("look", ["grid", "no rules"])
def test_a_heading_over_several_columns_is_repeated_in_each(look):
    rows = [["Site", "Spring", "", "Autumn", ""], ["", "Min", "Max", "Min", "Max"]]
    body = [["Pond", "3", "14", "5", "16"], ["Wood", "4", "12", "6", "13"]]
    spans = [("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0))]
    table = Table(rows + body, colWidths=60, style=[*LOOKS[look], *spans, ("ALIGN", (1, 0), (-1, -1), "CENTER")])
    header = [["Site", "Spring", "Spring", "Autumn", "Autumn"], ["Site", "Min", "Max", "Min", "Max"]]
    assert tables(convert(document(table))) == [header + body]


def test_a_line_that_names_a_group_is_a_row_of_its_own():
    rows = [STATEMENT[0], ["Branch: riverside workshop", "", "", "", ""], *STATEMENT[2:]]
    assert tables(convert(document(Table(rows, colWidths=80, style=[BOLD_HEADER])))) == [rows]


def test_headings_that_read_upwards_keep_their_word_order():
    rows = [["Bed", "", ""], ["North", "31", "4.2"], ["South", "24", "3.8"]]

    def draw(canvas):
        table = Table(rows, colWidths=50, rowHeights=[90, 20, 20], style=LOOKS["grid"])
        table.wrapOn(canvas, 500, 500)
        table.drawOn(canvas, 100, 500)
        canvas.rotate(90)
        for across, line in [(170, "Water"), (184, "held back"), (225, "Organic matter")]:
            canvas.drawString(545, -across, line)

    assert tables(convert(pdf(draw))) == [[["Bed", "Water held back", "Organic matter"], *rows[1:]]]


def test_two_tables_with_a_caption_between_them_stay_apart():
    first, second = (Table(rows, colWidths=80, style=LOOKS["three rules"]) for rows in (STATEMENT, PLANTS[:4]))
    assert tables(convert(document(first, Paragraph("Table 2. Plants", STYLE), second))) == [STATEMENT, PLANTS[:4]]


def test_a_title_and_notes_inside_the_frame_are_paragraphs():
    rows = [["The plants in the east bed", "", ""], *PLANTS[:4], ["All were counted in May.", "", ""]]
    spans = [("SPAN", (0, 0), (-1, 0)), ("SPAN", (0, -1), (-1, -1))]
    conversion = convert(document(Table(rows, colWidths=80, style=LOOKS["grid"] + spans)))
    assert (tables(conversion), texts(conversion.markdown, "p")) == ([PLANTS[:4]], [rows[0][0], rows[-1][0]])


@pytest.mark.parametrize("repeats_header", [0, 1])
@pytest.mark.parametrize(("look", "count"), [("grid", 61), ("grid", 39), ("no rules", 61)])
def test_a_table_that_goes_on_over_a_page_is_one_table(look, count, repeats_header):
    table = Table(PLANTS[:count], colWidths=80, style=LOOKS[look], repeatRows=repeats_header)
    conversion = convert(document(table, onFirstPage=footer, onLaterPages=footer))
    assert tables(conversion) == [PLANTS[:count]]
    assert texts(conversion.markdown, "p") == ["Planting list, page 1", "Planting list, page 2"]


def test_a_table_with_another_header_on_the_next_page_is_another_table():
    other = [["Bed", "Soil", "Area"], ["East", "Loam", "40"], ["West", "Clay", "25"]]
    first, second = (Table(rows, colWidths=80, style=LOOKS["grid"]) for rows in (PLANTS[:35], other))
    assert tables(convert(document(first, PageBreak(), second))) == [PLANTS[:35], other]


def test_a_table_beside_a_column_of_prose_takes_none_of_it():
    def draw(canvas):
        for flowable, left in [(Paragraph(PROSE * 3, STYLE), 60), (Table(PLANTS[:7], style=[BOLD_HEADER]), 320)]:
            flowable.drawOn(canvas, left, 700 - flowable.wrapOn(canvas, 230, 500)[1])

    conversion = convert(pdf(draw))
    assert (tables(conversion), texts(conversion.markdown, "p")) == ([PLANTS[:7]], [(PROSE * 3).strip()])


def test_a_diagram_of_boxes_is_a_picture_and_no_table():
    def draw(canvas):
        for left, bottom, label in [
            (72, 600, "Taxes"),
            (212, 600, "Budget"),
            (352, 600, "Schools"),
            (212, 520, "Board"),
        ]:
            canvas.rect(left, bottom, 100, 40)
            canvas.drawString(left + 20, bottom + 15, label)
        canvas.lines([(172, 620, 212, 620), (312, 620, 352, 620), (262, 600, 262, 560)])

    conversion = convert(pdf(draw))
    assert (tables(conversion), len(conversion.pictures)) == ([], 1)


def test_the_labels_of_a_bar_chart_are_no_table():
    def draw(canvas):
        for number, length in enumerate([220, 90, 160, 40]):
            canvas.drawString(72, 600 - 20 * number, f"Bed {'ABCD'[number]}")
            canvas.rect(120, 598 - 20 * number, length, 12, stroke=0, fill=1)
            canvas.drawString(360, 600 - 20 * number, str(length))

    assert tables(convert(pdf(draw))) == []


def test_a_table_whose_columns_are_in_doubt_is_given_as_lines_and_a_picture_with_a_warning():
    rows = [
        {72: "Item", 200: "Spring", 280: "Summer", 360: "Autumn"},
        {72: "Leek", 200: "12", 280: "14", 360: "9"},
        {72: "Kale", 205: "sown late and not counted", 360: "4"},
        {72: "Bean", 200: "7", 280: "30", 360: "2"},
        {72: "Beet", 200: "5", 285: "lost to the frost in June"},
        {72: "Pea", 200: "8", 280: "11", 360: "6"},
    ]

    def draw(canvas):
        for number, row in enumerate(rows):
            for left, text in row.items():
                canvas.drawString(left, 700 - 16 * number, text)

    conversion = convert(pdf(typed("First page."), draw))
    lines = "  \n".join(" ".join(row.values()) for row in rows)
    assert conversion.markdown == f"First page.\n\n![](pictures/001.png)\n\n{lines}\n"
    assert codes(conversion) == ["table_unsure"]
    assert "(page 2)" in conversion.warnings[0].message


def test_words_of_no_width_in_a_damaged_font_still_make_columns():
    def line(top, *lefts):
        return [Phrase([Word("x", Box(left, top, left, top + 10), 10)]) for left in lefts]

    assert len(Columns([line(0, 72, 200), line(12, 72, 200), line(24, 72, 210)])) == 2


def rows_at(top, rows, left=72, step=100, grid=False):
    def draw(canvas):
        canvas.setFont("Helvetica", 10)
        for at, row in enumerate(rows):
            for column, text in enumerate(row):
                canvas.drawString(left + step * column + 4, top - 20 * at, text)
                if grid:
                    canvas.rect(left + step * column, top - 20 * at - 6, step, 20)
            canvas.line(left, top - 20 * at - 6, left + step * len(row), top - 20 * at - 6)

    return draw


def together(*parts):
    return lambda canvas: [draw(canvas) for draw in parts]


@pytest.mark.parametrize("grid", [True, False])
@pytest.mark.parametrize("count", [1, 5])
def test_one_row_at_the_edge_of_a_page_joins_its_table(count, grid):
    first, second = rows_at(100 + 20 * count, PLANTS[:count], grid=grid), rows_at(720, PLANTS[count:6], grid=grid)
    assert tables(convert(pdf(first, second))) == [PLANTS[:6]]


def test_one_ruled_row_does_not_take_in_the_paragraphs_under_it():
    def gaps(canvas):
        canvas.drawString(276, 664, "is signed here")
        canvas.drawString(276, 610, "and here")

    notes = typed("Seen by all.", "The form", "Nothing else.", "It is filed.", "The copy", top=682, step=18)
    rows = [["Crop", "Bed"], ["Leek", "North"], ["Kale", "South"], ["Beet", "East"]]
    top = together(rows_at(710, rows[3:], step=200, grid=True), notes, gaps)
    assert tables(convert(pdf(rows_at(140, rows[:3], step=200, grid=True), top))) == [rows]


def test_the_end_of_a_paragraph_between_two_tables_is_no_heading_of_the_second():
    def text(canvas):
        lines_at(canvas, 72, 618, ["The beds by the river were dug over in spring, and then they were", "sown."])

    conversion = convert(pdf(together(rows_at(700, PLANTS[:4]), text, rows_at(586, PLANTS[:4]))))
    assert tables(conversion) == [PLANTS[:4]] * 2
    assert "they were sown." in conversion.markdown


def in_columns(canvas):
    prose_at(canvas, 60, 630, 230, PROSE * 10)
    prose_at(canvas, 305, 630, 230, PROSE * 10)


def test_tables_at_the_top_of_two_columns_stay_apart():
    both = [rows_at(700, PLANTS[:4], left, step=76) for left in (60, 305)]
    assert tables(convert(pdf(together(*both, in_columns)))) == [PLANTS[:4]] * 2


def test_a_table_goes_on_in_the_next_column():
    def draw(canvas):
        rows_at(prose_at(canvas, 60, 660, 230, PROSE * 10) - 20, PLANTS[:3], 60, step=76, grid=True)(canvas)
        rows_at(642, PLANTS[3:4], 305, step=76, grid=True)(canvas)
        prose_at(canvas, 305, 630, 230, PROSE * 10)

    assert tables(convert(pdf(draw))) == [PLANTS[:4]]


def test_a_row_that_looks_like_a_numbered_clause_keeps_its_columns():
    rows = [["No", "Work", "Cost"], ["1", "Digging", "4.00"], ["2", "Sowing of the beds by the river", ""]]
    rows += [["3", "Weeding", "6.00"], ["4", "Watering", "2.00"]]
    style = [*LOOKS["rules between rows"], ("ALIGN", *ALL, "CENTRE")]
    assert tables(convert(between_prose(Table(rows, style=style)))) == [rows]
