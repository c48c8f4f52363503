"""Turns the sheets that office-oxide gives into blocks."""

import re
from collections.abc import Iterator
from functools import cache

from docsaga.participants.convert import grids, model, refusals
from docsaga.participants.convert.legacy import oxide
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office.sheet_rows import WORDS, Row, Rows, name_of
from docsaga.participants.convert.office.sheet_tables import TableFinder
from docsaga.participants.convert.readers import Context, Reading, engine_name

TRUNCATION = re.compile(r"\[\d+ of \d+ rows not shown")
"""office-oxide stops after 10,000 rows, and says so in a paragraph."""


def read_irregular_xls(content: bytes, context: Context) -> Reading:
    sheets = oxide.sections_of(content, "xls")
    context.notices.add(Loss.CONTENT_NOT_READ, oxide.IRREGULAR)
    pictures = [] if any(sheet.get("hidden") for sheet in sheets) else oxide.pictures_in(sheets, context)
    return [*sheet_blocks(content, sheets, context), *pictures], engine_name("office-oxide")


def sheet_blocks(content: bytes, sheets: list[oxide.Node], context: Context) -> Iterator[Block]:
    """Without pictures."""
    refusals.check_limit(context.settings, "max_pages", len(sheets), "sheets")
    reader, finder = oxide.OxideBlocks(context), TableFinder(context.settings)
    long_sheets = cache(lambda: _whole_sheets(content, context))
    for number, sheet in enumerate(sheets, 1):
        context.notices.place = f"sheet {number}"
        if sheet.get("hidden"):
            context.notices.add(Loss.HIDDEN_SHEET)
            continue
        name, elements = sheet.get("title") or "", sheet["elements"]
        others = list(reader.of(element for element in elements if element["type"] not in ("table", "image")))
        if any(isinstance(block, model.Paragraph) and TRUNCATION.match(model.plain(block.text)) for block in others):
            context.notices.add(Loss.CONTENT_NOT_READ, "notes, and hidden rows and columns, if there are any")
            tables, others = [long_sheets().get(name) or long_sheets().get("", [])], []
            if not tables[0]:
                raise refusals.corrupt()
        else:
            tables = [reader.cells(element)[0] for element in elements if element["type"] == "table"]
        yield model.Heading(name, 2)
        yield from (block for cells in tables for _, block in finder.blocks(_rows(cells)))
        yield from others
    context.notices.place = ""


def _whole_sheets(content: bytes, context: Context) -> dict[str, list[grids.Cell]]:
    """The visible cells by their sheet's name, which anydoc does not give if there is only one."""
    from docsaga.participants.convert.anydoc_blocks import AnydocBlocks

    return AnydocBlocks(content, "xlsx", context, str).cells_by_heading()


def _rows(cells: list[grids.Cell]) -> Rows:
    filled: dict[int, list[grids.Cell]] = {}
    for cell in cells:
        if not model.is_blank(cell.text):
            filled.setdefault(cell.row + 1, []).append(cell)
    rows = Rows()
    for number, row in filled.items():
        rows.add(
            Row(number, tuple(cell.column + 1 for cell in row), tuple(cell.text for cell in row), WORDS * len(row))
        )
        for _, top, left, height, width in (cell for cell in row if cell.rows * cell.columns > 1):
            rows.merge(f"{name_of((number, left + 1))}:{name_of((top + height, left + width))}")
    return rows
