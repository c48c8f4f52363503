"""Finds the narrow tables of figures that liteparse reads as columns of prose, parting each label from its value."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from liteparse import LayoutBlock, LayoutCell, ParsedPage

from docsaga.participants.convert.pdf.blocks import around, box_of, rectangle_of
from docsaga.participants.convert.pdf.lines import Line, letters, rows_of

FIGURE = re.compile(r"\W{0,3}\d[\d\W]*")
FEWEST_ROWS = 3
CELL_CHARACTERS = 60


def with_aligned_tables(blocks: list[LayoutBlock], parsed: ParsedPage) -> list[LayoutBlock]:
    for rows in filter(_is_table, _runs(rows_of([Line(item.text, box_of(item)) for item in parsed.text_items]))):
        region = around(cell.box for row in rows for cell in row)
        inside = [index for index, block in enumerate(blocks) if region.holds_centre_of(box_of(block.bbox))]
        prose = "".join(blocks[index].text or "" for index in inside)
        same_letters = Counter(letters(prose)) == Counter(letters("".join(cell.text for row in rows for cell in row)))
        if same_letters and all(blocks[index].kind in ("paragraph", "heading") for index in inside):
            cells = [[LayoutCell(cell.text, rectangle_of(cell.box)) for cell in row] for row in rows]
            blocks = [block for index, block in enumerate(blocks) if index not in inside]
            blocks.insert(inside[0], LayoutBlock("table", rows=cells, bbox=rectangle_of(region)))
    return blocks


def _runs(rows: list[list[Line]]) -> Iterator[list[list[Line]]]:
    """Rows that follow each other closely, with the same number of pieces."""
    run: list[list[Line]] = []
    for row in rows:
        if run and (len(row) != len(run[-1]) or row[0].box.top - run[-1][0].box.bottom > 2 * row[0].box.height):
            yield run
            run = []
        run.append(row)
    yield run


def _is_table(rows: list[list[Line]]) -> bool:
    """Its columns stand apart, and one after the first holds figures. Columns of prose have none such."""
    if len(rows) < FEWEST_ROWS or any(len(cell.text) > CELL_CHARACTERS for row in rows for cell in row):
        return False
    columns = list(zip(*rows, strict=True))
    apart = all(left.right < right.left for left, right in pairwise(around(c.box for c in cells) for cells in columns))
    return apart and any(all(FIGURE.fullmatch(cell.text) for cell in cells[1:]) for cells in columns[1:])
