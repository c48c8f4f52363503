"""The filled cells of a sheet, kept by rows and in little memory."""

from bisect import bisect_left
from operator import lt
from typing import NamedTuple

from openpyxl.utils.cell import get_column_letter, range_boundaries

from docsaga.participants.convert.model import Text

Position = tuple[int, int]
"""Row and column, counted from 1."""

WORDS, NUMBER, DATE = "w", "n", "d"
LAST_COLUMN = 18278


class Row(NamedTuple):
    number: int
    columns: tuple[int, ...]
    """In rising order."""
    texts: tuple[Text, ...]
    kinds: str
    """A letter for each cell: `WORDS`, `NUMBER` or `DATE`, in upper case if the cell is bold."""


class Rows:
    def __init__(self) -> None:
        self.merges: dict[int, dict[int, Position]] = {}
        """The last cell of each merge, by the row and then the column of its first."""
        self._rows: dict[int, Row] = {}
        self._rising: tuple[int, ...] = ()

    def in_order(self) -> list[Row]:
        return [self._rows[number] for number in sorted(self._rows)]

    def add(self, row: Row) -> None:
        if not row.columns:
            return
        is_rising = row.columns is self._rising or all(map(lt, row.columns, row.columns[1:]))
        if is_rising and row.number not in self._rows:
            self._rows[row.number], self._rising = row, row.columns
            return
        # Some programs write cells out of order, or a row twice.
        for column, text, kind in zip(row.columns, row.texts, row.kinds, strict=True):
            self.set((row.number, column), text, kind)

    def merge(self, reference: str) -> None:
        if (corners := corners_of(reference)) and self.get(corners[0]):
            (top, left), (bottom, right) = corners
            self.merges.setdefault(top, {})[left] = (max(top, bottom), max(left, right))

    def get(self, position: Position) -> Text:
        row, index, is_filled = self._find(position)
        return row.texts[index] if is_filled else ""

    def set(self, position: Position, text: Text, kind: str = WORDS) -> None:
        """A cell that is filled already keeps its kind."""
        row, index, is_filled = self._find(position)
        if not is_filled:
            columns = (*row.columns[:index], position[1], *row.columns[index:])
            row = row._replace(columns=columns, kinds=row.kinds[:index] + kind + row.kinds[index:])
        self._rows[row.number] = row._replace(texts=(*row.texts[:index], text, *row.texts[index + is_filled :]))

    def _find(self, position: Position) -> tuple[Row, int, bool]:
        number, column = position
        row = self._rows.get(number) or Row(number, (), (), "")
        index = bisect_left(row.columns, column)
        return row, index, row.columns[index : index + 1] == (column,)


def corners_of(reference: str) -> tuple[Position, Position] | None:
    try:
        left, top, right, bottom = range_boundaries(reference)
    except ValueError:
        return None
    return ((top, left), (bottom, right)) if left and top and right and bottom else None


def name_of(position: Position) -> str:
    return f"{get_column_letter(min(position[1], LAST_COLUMN))}{position[0]}"
