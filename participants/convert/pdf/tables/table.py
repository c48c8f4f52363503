"""A table as it was found on a page."""

from bisect import bisect_left
from typing import NamedTuple

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.words import Word

PROSE_WORDS = 100
"""A cell with more, that holds most of a table's text, is a column of the page's layout."""


class FoundCell(NamedTuple):
    words: list[Word]
    row: int
    column: int
    rows: int = 1
    columns: int = 1


class FoundTable(NamedTuple):
    box: Box
    cells: list[FoundCell]
    """Only those with text."""
    columns: list[tuple[float, float]]
    """The left and right edge of each."""
    confident: bool = True

    @property
    def height(self) -> int:
        return max(cell.row + cell.rows for cell in self.cells)

    @property
    def words(self) -> list[Word]:
        return [word for cell in self.cells for word in cell.words]


def compact(box: Box, cells: list[FoundCell], columns: list[tuple[float, float]], confident: bool) -> FoundTable:
    """Leaves out the rows and columns in which no cell starts, such as those between double rules."""
    rows_kept, columns_kept = sorted({cell.row for cell in cells}), sorted({cell.column for cell in cells})

    def renumbered(kept: list[int], start: int, count: int) -> tuple[int, int]:
        first = bisect_left(kept, start)
        return first, bisect_left(kept, start + count) - first

    placed = []
    for cell in cells:
        row, height = renumbered(rows_kept, cell.row, cell.rows)
        column, width = renumbered(columns_kept, cell.column, cell.columns)
        placed.append(FoundCell(cell.words, row, column, height, width))
    return FoundTable(box, placed, [columns[index] for index in columns_kept], confident)
