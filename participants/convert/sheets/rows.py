"""The filled cells of a sheet, stored compactly by row."""

from bisect import bisect_left
from collections.abc import Iterable
from operator import lt
from sys import intern
from typing import NamedTuple

from docsaga.participants.convert.model import Link, Note, NoteReference, Paragraph, Text, joined
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.sheets.hidden_lines import Hidden
from docsaga.participants.convert.sheets.references import Position, name_of

WORDS, NUMBER, DATE = "w", "n", "d"


class Row(NamedTuple):
    number: int
    columns: tuple[int, ...]
    """In ascending order."""
    texts: tuple[Text, ...]
    kinds: str
    """A letter for each cell: `WORDS`, `NUMBER` or `DATE`, in upper case if the cell is bold."""


class Rows:
    def __init__(self) -> None:
        self.merges: dict[int, dict[int, Position]] = {}
        """The last cell of each merge, by the row and then the column of its first."""
        self._rows: dict[int, Row] = {}
        self._ascending: dict[tuple[int, ...], tuple[int, ...]] = {}
        """Rows that fill the same columns share one tuple."""
        self._edits: dict[int, dict[int, tuple[Text, str]]] = {}
        """The text and kind of each cell that was set, by row and column. A row is built anew once for all of them."""

    def in_order(self) -> list[Row]:
        while self._edits:
            number, edits = self._edits.popitem()
            self._rows[number] = _edited(self._rows.get(number) or Row(number, (), (), ""), edits)
        return [self._rows[number] for number in sorted(self._rows)]

    def add(self, number: int, columns: Iterable[int], texts: Iterable[Text], kinds: str = "") -> None:
        """Takes the cells that are not blank. Without `kinds`, they all count as text."""
        if not (filled := tuple(columns)):
            return
        kinds = intern(kinds or WORDS * len(filled))
        if filled not in self._ascending and all(map(lt, filled, filled[1:])):
            self._ascending[filled] = filled
        if filled in self._ascending and number not in self._rows and number not in self._edits:
            self._rows[number] = Row(number, self._ascending[filled], tuple(texts), kinds)
            return
        # Some programs write cells out of order, or a row twice.
        for column, text, kind in zip(filled, texts, kinds, strict=True):
            self.set((number, column), text, kind)

    def merge(self, first: Position, last: Position) -> None:
        if self.get(first):
            self.merges.setdefault(first[0], {})[first[1]] = (max(first[0], last[0]), max(first[1], last[1]))

    def is_shown(self, position: Position, hidden: Hidden) -> bool:
        """A merged cell is shown if any part of it is."""
        return not hidden.covers(position, self.merges.get(position[0], {}).get(position[1], position))

    def without(self, hidden: Hidden, notices: Notices) -> "Rows":
        """The sheet as if its hidden rows and columns had been deleted, so that they leave no gap in a table."""
        if not any(hidden):
            return self
        shown, has_lost_cells = Rows(), False
        places: dict[tuple[int, ...], tuple[list[int], list[int]]] = {}
        for number, columns, texts, kinds in self.in_order():
            if number in self.merges or hidden.rows.covers(number, number):
                kept = [index for index, column in enumerate(columns) if self.is_shown((number, column), hidden)]
                moved = [hidden.columns.renumbered(columns[index]) for index in kept]
            else:
                if columns not in places:
                    kept = [index for index, column in enumerate(columns) if not hidden.columns.covers(column, column)]
                    places[columns] = kept, [hidden.columns.renumbered(columns[index]) for index in kept]
                kept, moved = places[columns]
            has_lost_cells |= len(kept) < len(columns)
            shown.add(hidden.rows.renumbered(number), moved, [texts[i] for i in kept], "".join(kinds[i] for i in kept))
        for top, merges in self.merges.items():
            for left, last in merges.items():
                if not hidden.covers((top, left), last):
                    shown.merge(hidden.renumbered((top, left)), hidden.renumbered_end(last))
        if not has_lost_cells:  # Empty columns still part two tables.
            return self
        notices.add(WarningCode.HIDDEN_CONTENT)
        return shown

    def link(self, position: Position, address: str, fragment: str | None) -> None:
        if not isinstance(text := self.get(position), Link):
            self.set(position, Link(text, f"{address}#{fragment}" if fragment else address))

    def comment(self, position: Position, sheet_number: int, lines: Iterable[Text]) -> Note:
        """Puts a reference into the cell, and returns its footnote."""
        label = f"comment-{sheet_number}-{name_of(position)}"
        self.set(position, joined([self.get(position), NoteReference(label)]))
        return Note(label, list(map(Paragraph, lines)))

    def get(self, position: Position) -> Text:
        number, column = position
        if column in self._edits.get(number, ()):
            return self._edits[number][column][0]
        if (row := self._rows.get(number)) is None:
            return ""
        index = bisect_left(row.columns, column)
        return row.texts[index] if row.columns[index : index + 1] == (column,) else ""

    def set(self, position: Position, text: Text, kind: str = WORDS) -> None:
        """A cell that is filled already keeps its kind."""
        edits, column = self._edits.setdefault(position[0], {}), position[1]
        edits[column] = text, edits[column][1] if column in edits else kind


def _edited(row: Row, edits: dict[int, tuple[Text, str]]) -> Row:
    texts = dict(zip(row.columns, row.texts, strict=True)) | {column: text for column, (text, _) in edits.items()}
    kinds = {column: kind for column, (_, kind) in edits.items()} | dict(zip(row.columns, row.kinds, strict=True))
    columns = tuple(sorted(texts))
    return Row(row.number, columns, tuple(texts[each] for each in columns), "".join(kinds[each] for each in columns))
