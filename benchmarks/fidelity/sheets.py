"""A workbook with every feature that the manual promises for one, each on a sheet of its own."""

from collections.abc import Sequence
from datetime import datetime
from io import BytesIO
from typing import Any

import xlsxwriter  # type: ignore[import-untyped]

from benchmarks.fidelity.features import (
    ESCAPED_LOOKALIKE,
    LOOKALIKE,
    Expected,
    Generated,
    Words,
    add_features,
    exactly,
    picture,
    shown_picture,
    table,
)

DAY = datetime(2021, 3, 4)
COLUMN_CHARACTERS = 22


class Workbook:
    def __init__(self, saved: BytesIO) -> None:
        self.book = xlsxwriter.Workbook(saved, {"in_memory": True})
        self.book.set_properties({"created": DAY})
        self.sheet: Any = None

    def start(self, name: str) -> None:
        self.sheet = self.book.add_worksheet(name)
        self.sheet.set_column(0, 2, COLUMN_CHARACTERS)

    def format(self, **properties: object) -> Any:
        return self.book.add_format({"border": 1, **properties})

    def table(self, rows: Sequence[Sequence[object]], top: int = 0) -> None:
        for index, row in enumerate(rows, top):
            self.sheet.write_row(index, 0, row, self.format())

    def picture(self, cell: str, colour: str, **options: object) -> None:
        self.sheet.insert_image(cell, f"{colour}.png", {"image_data": picture(colour), **options})


def _values(book: Workbook, words: Words, *cells: tuple[object, dict[str, object], str]) -> Expected:
    """Each cell is its value or its runs, its format, and what it shows."""
    rows = words.grid(len(cells) + 2, 2)
    book.table(rows)
    for index, (value, properties, shown) in enumerate(cells, 1):
        write = book.sheet.write_rich_string if isinstance(value, list) else book.sheet.write
        write(index, 1, *(value if isinstance(value, list) else [value]), book.format(**properties))
        rows[index][1] = shown
    return exactly(table(rows))


def sheet_name(book: Workbook, words: Words) -> Expected:
    book.table(words.grid(2, 2))
    return exactly(f"# {book.sheet.name}\n")


def numbers(book: Workbook, words: Words) -> Expected:
    return _values(
        book,
        words,
        (1234.5, {"num_format": "#,##0.00"}, "1,234.50"),
        (0.25, {"num_format": "0.0%"}, "25.0%"),
        (7, {"num_format": "000"}, "007"),
        (-5, {"num_format": '0.00" kg";(0.00)'}, "(5.00)"),
        (123000, {"num_format": "0.00E+00"}, "1.23E+05"),
        ("0042", {}, "0042"),
        (True, {}, "TRUE"),
    )


def general_number(book: Workbook, words: Words) -> Expected:
    return _values(book, words, (1234.56789012, {}, "1234.56789012"))


def dates(book: Workbook, words: Words) -> Expected:
    return _values(
        book,
        words,
        (DAY, {"num_format": "yyyy-mm-dd"}, "2021-03-04"),
        (DAY, {"num_format": "d mmmm yyyy"}, "4 March 2021"),
        (1.5, {"num_format": "[h]:mm"}, "36:00"),
    )


def regional_date(book: Workbook, words: Words) -> Expected:
    return _values(book, words, (DAY, {"num_format": 14}, "2021-03-04"))


def formula(book: Workbook, words: Words) -> Expected:
    book.table(rows := words.grid(3, 2))
    book.sheet.write_formula(1, 1, "=6*7", book.format(), 42)
    rows[1][1] = "42"
    return exactly(table(rows))


def superscript(book: Workbook, words: Words) -> Expected:
    raised, lowered = book.format(font_script=1), book.format(font_script=2)
    return _values(
        book, words, (["10", raised, "4"], {}, "10<sup>4</sup>"), (["CO", lowered, "2"], {}, "CO<sub>2</sub>")
    )


def struck(book: Workbook, words: Words) -> Expected:
    whole, old, new = words.some(3)
    in_part = [book.format(font_strikeout=True), old, f" {new}"]
    return _values(book, words, (whole, {"font_strikeout": True}, f"~~{whole}~~"), (in_part, {}, f"~~{old}~~ {new}"))


def symbol_font(book: Workbook, words: Words) -> Expected:
    return _values(book, words, (["5 ", book.format(font_name="Symbol"), "m", "g"], {}, "5 μg"))


def wingdings(book: Workbook, words: Words) -> Expected:
    return _values(book, words, ("ü", {"font_name": "Wingdings", "font_charset": 2}, "✓"))


def markup_lookalikes(book: Workbook, words: Words) -> Expected:
    return _values(book, words, (LOOKALIKE, {}, ESCAPED_LOOKALIKE), ("Пруд | λίμνη", {}, r"Пруд \| λίμνη"))


def line_break(book: Workbook, words: Words) -> Expected:
    first, second = words.some(2)
    book.sheet.set_row(1, 34)
    return _values(book, words, (f"{first}\n{second}", {"text_wrap": True}, f"{first} <br>{second}"))


def link(book: Workbook, words: Words) -> Expected:
    book.table(rows := words.grid(3, 2))
    book.sheet.write_url(1, 1, address := f"https://example.org/{words.one()}", book.format(), rows[1][1])
    return exactly(f"[{rows[1][1]}]({address})")


def merged_cells(book: Workbook, words: Words) -> Expected:
    book.table(rows := words.grid(4, 3))
    book.sheet.merge_range(1, 1, 1, 2, rows[1][1], book.format())
    book.sheet.merge_range(2, 0, 3, 0, rows[2][0], book.format())
    rows[1][2], rows[3][0] = rows[1][1], rows[2][0]
    return exactly(table(rows))


def two_tables(book: Workbook, words: Words) -> Expected:
    book.sheet.write(0, 0, title := words.phrase())
    book.table(first := words.grid(3, 3), top=2)
    book.table(second := words.grid(3, 2), top=10)
    return exactly(f"{title}\n\n{table(first)}\n\n{table(second)}")


def comment(book: Workbook, words: Words) -> Expected:
    book.table(rows := words.grid(3, 2))
    book.sheet.write_comment(1, 1, remark := words.sentence())
    return Expected([rf"{rows[1][1]}\[\^(?:\w+: )?{remark}\]"])


def printed_header(book: Workbook, words: Words) -> Expected:
    book.table(words.grid(2, 2))
    book.sheet.set_header(f"&C{(header := words.phrase())}")
    book.sheet.set_footer(f"&L{(footer := words.phrase())}")
    return exactly(header, footer)


def text_box(book: Workbook, words: Words) -> Expected:
    book.sheet.insert_textbox("A1", boxed := words.sentence(3), {"width": 300, "height": 30})
    book.table(rows := words.grid(3, 2), top=4)
    return exactly(f"{boxed}\n\n{table(rows)}")


def picture_between_tables(book: Workbook, words: Words) -> Expected:
    book.table(first := words.grid(2, 2))
    book.picture("A5", "red")
    book.table(second := words.grid(2, 3), top=12)
    return Expected([rf"{first[1][1]} \|\n\n{shown_picture('red')}\n\n\| {second[0][0]}"])


def picture_in_a_row(book: Workbook, words: Words) -> Expected:
    book.table(rows := words.grid(3, 2))
    book.sheet.set_row(1, 60)
    book.picture("C2", "green", x_offset=4, y_offset=4)
    return Expected([rf"{rows[1][1]} \| {shown_picture('green')} \|"])


def alt_text(book: Workbook, words: Words) -> Expected:
    book.picture("A1", "cyan", description=(description := words.phrase()))
    return exactly(f"![{description}](cyan)")


def chart(book: Workbook, words: Words) -> Expected:
    series, first, second = words.some(3)
    book.table([[words.one(), series], [first, 12], [second, 34]])
    added, name = book.book.add_chart({"type": "column"}), book.sheet.name
    added.add_series({"name": [name, 0, 1], "categories": [name, 1, 0, 2, 0], "values": [name, 1, 1, 2, 1]})
    book.sheet.insert_chart("A6", added, {"x_scale": 0.7, "y_scale": 0.7})
    return exactly(table([["", series], [first, "12"], [second, "34"]]), warning="chart_as_table")


def hidden_row_and_column(book: Workbook, words: Words) -> Expected:
    book.table(rows := words.grid(4, 3))
    book.sheet.set_row(2, options={"hidden": True})
    book.sheet.set_column(1, 1, options={"hidden": True})
    book.sheet.write_comment(2, 0, remark := words.one())
    secrets = [*rows.pop(2), *(row.pop(1) for row in rows), remark]
    return exactly(table(rows), never=secrets)


def collapsed_group(book: Workbook, words: Words) -> Expected:
    book.table(rows := words.grid(4, 2))
    for index in (1, 2):
        book.sheet.set_row(index, options={"hidden": True, "level": 1})
    book.sheet.set_row(3, options={"collapsed": True})
    return exactly(table(rows))


def filtered_rows(book: Workbook, words: Words) -> Expected:
    book.table(rows := words.grid(4, 2))
    book.sheet.autofilter(0, 0, 3, 1)
    book.sheet.filter_column_list(0, [rows[1][0], rows[3][0]])
    book.sheet.set_row(2, options={"hidden": True})
    return exactly(table(rows))


def hidden_sheet(book: Workbook, words: Words) -> Expected:
    book.table(words.grid(2, 2))
    book.start(name := words.one())
    book.table(rows := words.grid(2, 2))
    book.picture("D1", "magenta")
    book.sheet.hide()
    return exactly(never=[name, *rows[0], "magenta"])


FEATURES = (
    *(sheet_name, numbers, general_number, dates, regional_date, formula, merged_cells, two_tables),
    *(superscript, struck, symbol_font, wingdings, markup_lookalikes, line_break, link, comment, printed_header),
    *(text_box, picture_between_tables, picture_in_a_row, alt_text, chart),
    *(hidden_row_and_column, collapsed_group, filtered_rows, hidden_sheet),
)


def generate(seed: int) -> Generated:
    book = Workbook(saved := BytesIO())
    features, labels = add_features(book, FEATURES, Words(seed), book.start)
    book.book.close()
    return Generated(saved.getvalue(), features, labels)
