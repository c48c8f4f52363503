"""Excel workbooks that are large in one way each."""

from collections.abc import Callable
from datetime import date, timedelta
from io import BytesIO
from typing import Any

import xlsxwriter

from benchmarks.growth.inputs import Generator, photo, sized


def _workbook(size: int) -> Callable[[Callable[[Any, Any, int], None]], Generator]:
    """For a function that fills a workbook, and its first sheet."""

    def enter(fill: Callable[[Any, Any, int], None]) -> Generator:
        def generate(count: int) -> bytes:
            with xlsxwriter.Workbook(stream := BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
                fill(book, book.add_worksheet(), count)
            return stream.getvalue()

        generate.__name__ = fill.__name__
        return sized(size, "xlsx")(generate)

    return enter


def _table(sheet: Any, count: int, top: int = 0, left: int = 0) -> None:
    sheet.write_row(top, left, ["Item", "Units", "Price"])
    for row in range(1, count + 1):
        sheet.write_row(top + row, left, [f"Item {top + row}", row % 40, row * 0.37])


@_workbook(5_000)
def sheet_rows(book: Any, sheet: Any, count: int) -> None:
    money = book.add_format({"num_format": "$#,##0.00"})
    sheet.write_row(0, 0, ["Order", "Customer", "Date", "Units", "Share", "Note", "Price"])
    for row in range(1, count + 1):
        day = date(2020, 1, 1) + timedelta(days=row % 2000)
        sheet.write_row(row, 0, [row, f"Customer {row % 977}", day, row % 40, row / count, f"Note {row}"])
        sheet.write(row, 6, row * 0.37, money)


@_workbook(1_000)
def sheet_columns(book: Any, sheet: Any, count: int) -> None:
    """Under merged headers, each with a link."""
    for column in range(0, count, 2):
        sheet.merge_range(0, column, 0, column + 1, f"Group {column}")
        sheet.write_url(1, column, f"https://example.org/{column}")
    for row in range(2, 7):
        sheet.write_row(row, 0, range(count))


@_workbook(100)
def sheets(book: Any, sheet: Any, count: int) -> None:
    for _ in range(count):
        _table(book.add_worksheet(), 10)


@_workbook(200)
def sheet_tables(book: Any, sheet: Any, count: int) -> None:
    """Half are one under another, and half side by side."""
    beside = book.add_worksheet()
    for number in range(count // 2):
        _table(sheet, 5, top=8 * number)
        _table(beside, 5, left=4 * number)


@_workbook(2_000)
def sheet_merges(book: Any, sheet: Any, count: int) -> None:
    _table(sheet, 2 * count, left=1)
    for number in range(count):
        sheet.merge_range(2 * number + 1, 0, 2 * number + 2, 0, f"Group {number}")


@_workbook(2_000)
def sheet_hidden_rows(book: Any, sheet: Any, count: int) -> None:
    _table(sheet, 2 * count)
    for number in range(1, count):
        sheet.set_row(2 * number, options={"hidden": True})


@_workbook(300)
def sheet_formats(book: Any, sheet: Any, count: int) -> None:
    _table(sheet, count)
    for row in range(1, count + 1):
        sheet.write(row, 3, row * 1.5, book.add_format({"num_format": f'0.0 "u{row}"', "font_color": f"#{row:06x}"}))


@_workbook(500)
def sheet_comments(book: Any, sheet: Any, count: int) -> None:
    _table(sheet, count)
    for row in range(1, count + 1):
        sheet.write_comment(row, 1, f"Remark {row}")


@_workbook(100)
def sheet_pictures(book: Any, sheet: Any, count: int) -> None:
    _table(sheet, count)
    for row in range(1, count + 1):
        sheet.insert_image(row, 3, "photo.jpg", {"image_data": photo(row, 40, 20)})


@_workbook(30)
def sheet_charts(book: Any, sheet: Any, count: int) -> None:
    _table(sheet, 10 * count)
    for top in range(1, 10 * count, 10):
        chart = book.add_chart({"type": "column"})
        chart.add_series({"categories": [sheet.name, top, 0, top + 9, 0], "values": [sheet.name, top, 1, top + 9, 1]})
        sheet.insert_chart(top, 5, chart)
