"""Finds the tables among a sheet's cells.

A sheet is cut at its empty rows and columns, except where what lies beyond the gap is more of the same table.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby

from docsaga.participants.convert.grids import is_label
from docsaga.participants.convert.input_errors import check_limit
from docsaga.participants.convert.model import Block, Paragraph, Table, Text, joined, plain
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.convert.sheets.header_rows import (
    NUMERIC,
    SAMPLE_ROWS,
    contents,
    continues_table,
    could_be_header,
    has_own_labels,
    is_header,
    usual_contents,
)
from docsaga.participants.convert.sheets.references import Position
from docsaga.participants.convert.sheets.rows import WORDS, Row, Rows

MAX_CUT_DEPTH = 8
MAX_GAP = 3
"""More empty rows or columns than this always part two tables, unless one side has only the labels of the other."""
CAPTION_LINES = 3
"""So few lines of text that stand alone are a title, a group's name or a remark. More are a table of one column."""
TITLE_ROWS = 8
LABEL_CHARACTERS = 60

PlacedBlock = tuple[int, Block]
"""A block, and the row at which it starts."""


@dataclass
class Strip:
    """The cells between two empty columns."""

    left: int
    right: int
    numbers: list[int] = field(default_factory=list)
    """Those of the rows that it fills."""
    sample: list[Row] = field(default_factory=list)

    @property
    def is_wide(self) -> bool:
        return any(len(row.columns) > 1 for row in self.sample)

    @property
    def has_numbers(self) -> bool:
        return NUMERIC in usual_contents(self.sample[1:] or self.sample).values()


class TableFinder:
    def __init__(self, settings: ConvertSettings) -> None:
        self._settings = settings
        self._cell_count = 0
        self._merges: dict[int, dict[int, Position]] = {}

    def blocks(self, rows: Rows) -> Iterator[PlacedBlock]:
        self._merges = rows.merges
        sections = self._sections(rows.in_order())
        has_table = any(len(row.columns) > 1 for section in sections for row in section)
        for section in sections:
            if has_table and len(section) <= CAPTION_LINES and all(map(_is_line, section)):
                yield from map(_paragraph, section)
            else:
                yield from self._cut(section, MAX_CUT_DEPTH)

    def _cut(self, rows: list[Row], cuts_left: int) -> Iterator[PlacedBlock]:
        if cuts_left and len(parts := self._side_by_side(rows)) > 1:
            for section in chain.from_iterable(map(self._sections, parts)):
                yield from self._cut(section, cuts_left - 1)
            return
        start, end = (self._title_count(rows), len(rows) - self._remark_count(rows)) if cuts_left else (0, len(rows))
        if (start, end) == (0, len(rows)):
            yield rows[0].number, self._table(rows)
            return
        yield from map(_paragraph, rows[:start])
        yield from self._cut(rows[start:end], cuts_left - 1)  # A title may have hidden a gap between two tables.
        yield from map(_paragraph, rows[end:])

    def _last_cell(self, row: Row, column: int) -> Position:
        return self._merges.get(row.number, {}).get(column, (row.number, column))

    def _bands(self, rows: list[Row]) -> Iterator[tuple[int, list[Row]]]:
        """Each run of filled rows, after the number of empty ones above it."""
        start, gap, bottom = 0, 0, rows[0].number if rows else 0
        for index, row in enumerate(rows):
            if row.number > bottom + 1:
                yield gap, rows[start:index]
                start, gap = index, row.number - bottom - 1
            bottom = max(bottom, row.number)
            if row.number in self._merges:
                bottom = max(bottom, *(self._last_cell(row, column)[0] for column in row.columns))
        if rows:
            yield gap, rows[start:]

    def _sections(self, rows: list[Row]) -> list[list[Row]]:
        """Joins the bands of one table. Lines of text between two bands go into it only if it goes on after them."""
        sections: list[list[Row]] = []
        lines: list[list[Row]] = []
        columns: set[int] = set()
        widest_gap = 0
        for gap, band in self._bands(rows):
            widest_gap = max(widest_gap, gap)
            if all(map(_is_line, band)):
                lines.append(band)
                continue
            if sections and widest_gap <= MAX_GAP and _continues(sections[-1], columns, lines, band, gap):
                sections[-1] += chain(*lines, band)
            else:
                sections += [*lines, band]
                columns = set()
            columns |= _columns_of(band)
            lines, widest_gap = [], 0
        return sections + lines

    def _side_by_side(self, rows: list[Row]) -> list[list[Row]]:
        strips = self._strips(rows)
        if len(strips) == 1:
            return [rows]
        lefts = [strip.left for strip in strips]
        for row in rows:
            for index, cells in _slices(row, lefts):
                strips[index].numbers.append(row.number)
                if len(strips[index].sample) < SAMPLE_ROWS:
                    strips[index].sample.append(_part_of(row, cells))
        tables, filled = [[strips[0]]], set(strips[0].numbers)
        for strip in strips[1:]:
            if not _belongs(strip, tables[-1], filled):
                tables.append([])
                filled = set()
            tables[-1].append(strip)
            filled.update(strip.numbers)
        if len(tables) == 1:
            return [rows]
        lefts = [table[0].left for table in tables]
        parts: list[list[Row]] = [[] for _ in tables]
        for row in rows:
            for index, cells in _slices(row, lefts):
                parts[index].append(_part_of(row, cells))
        return parts

    def _strips(self, rows: list[Row]) -> list[Strip]:
        reaches = {column: column for column in _columns_of(rows)}
        for row in rows:
            for column in row.columns if row.number in self._merges else ():
                reaches[column] = max(reaches[column], self._last_cell(row, column)[1])
        strips: list[Strip] = []
        for left, right in sorted(reaches.items()):
            if not strips or left > strips[-1].right + 1:
                strips.append(Strip(left, right))
            strips[-1].right = max(strips[-1].right, right)
        return strips

    def _title_count(self, rows: list[Row]) -> int:
        """How many rows stand above the table's header."""
        top = rows[: TITLE_ROWS + SAMPLE_ROWS]
        columns = sorted(_columns_of(top))
        lines = next((index for index, row in enumerate(top) if not _is_line(row)), TITLE_ROWS + 1)
        if lines > TITLE_ROWS or len(columns) < 2 or all(len(row.columns) == 1 for row in top):
            return 0
        # A few short rows, such as "Client: Smith", above a header that fills the table's width.
        for index, row in enumerate(top[: TITLE_ROWS + 1]):
            if 2 * len(row.columns) > len(columns) or not (index < lines or row.columns[0] == columns[0]):
                is_full = len(row.columns) == len(columns) and is_header(row, top[index + 1 :])
                if index > lines and is_full and not any(self._groups_columns(each, columns) for each in top[:index]):
                    return index
                break
        if lines == 0:
            return 0
        last, header = top[lines - 1], top[lines]
        if self._groups_columns(last, columns):
            return lines - 1
        # Where data follows at once, the last line is all the header that there is.
        has_header = header.columns[0] > columns[0] or could_be_header(header, top[lines + 1 :])
        return lines if has_header or self._spans(last, columns) else lines - 1

    def _spans(self, row: Row, columns: list[int]) -> bool:
        return row.columns[0] <= columns[0] < self._last_cell(row, row.columns[0])[1]

    def _groups_columns(self, row: Row, columns: list[int]) -> bool:
        """Whether it is the upper line of a header: merged downward, or over some of the columns after the first."""
        ends = ((column, *self._last_cell(row, column)) for column in row.columns)
        return any(right > left > columns[0] or (bottom > row.number and right == left) for left, bottom, right in ends)

    def _remark_count(self, rows: list[Row]) -> int:
        """How many lines under the table are remarks on it, such as its source, rather than labels without values."""
        bottom = rows[-SAMPLE_ROWS:]
        full = [row for row in bottom if len(row.columns) > 1]
        if not full:
            return 0
        columns, count = sorted(_columns_of(full)), 0
        labels_are_sentences = any(_is_sentence(row.texts[0]) for row in full)
        for row in reversed(bottom):
            is_sentence = row.columns[0] <= columns[0] and _is_sentence(row.texts[0]) and not labels_are_sentences
            if not _is_line(row) or not (is_sentence or self._spans(row, columns)):
                break
            count += 1
        return count

    def _table(self, rows: list[Row]) -> Block:
        """Empty columns, and rows with no cell of their own, are left out. A cell that stands alone is a paragraph."""
        if len(rows) == len(rows[0].columns) == 1:
            return Paragraph(rows[0].texts[0])
        columns = [column for strip in self._strips(rows) for column in range(strip.left, strip.right + 1)]
        self._count(len(rows) * len(columns))
        places = {column: index for index, column in enumerate(columns)}
        grid = [row.texts if len(row.columns) == len(columns) else _spread(row, places) for row in rows]
        filled: dict[int, list[Text]] = {}
        for top, row in enumerate(rows):
            for column, text in zip(row.columns, row.texts, strict=True) if row.number in self._merges else ():
                bottom, right = self._last_cell(row, column)
                if (bottom, right) == (row.number, column) or not is_label(text):
                    continue
                start, end = places[column], bisect_right(columns, right)
                for index in range(top, bisect_right(rows, bottom, top, key=lambda row: row.number)):
                    cells = filled.get(index) or filled.setdefault(index, list(grid[index]))
                    self._count(sum(map(bool, cells[start:end])) - (index == top))  # Only overlapping merges cost.
                    cells[start:end] = [cell or text for cell in cells[start:end]]
        for index, cells in filled.items():
            grid[index] = tuple(cells)
        return Table(grid)

    def _count(self, cells: int) -> None:
        self._cell_count += cells
        check_limit(self._settings, "max_cells", self._cell_count, "cells")


def _continues(table: list[Row], columns: set[int], lines: list[list[Row]], band: list[Row], gap: int) -> bool:
    if len(lines) > CAPTION_LINES:
        return False
    start = next(index for index, row in enumerate(band) if not _is_line(row))
    labels, rows = [*chain(*lines), *band[:start]], band[start : start + SAMPLE_ROWS]
    if len(labels) > CAPTION_LINES or any(len(plain(row.texts[0])) > LABEL_CHARACTERS for row in labels):
        return False
    header = next((index for index, row in enumerate(table[:TITLE_ROWS]) if not _is_line(row)), 0)
    body = [row for row in table[max(header + 1, len(table) - SAMPLE_ROWS) :] if not _is_line(row)]
    own = _columns_of(rows)
    # A remark may stand in one more column, and under an empty corner the labels do.
    if len(own - columns) > min(1, len(own) - 1) or (len(own) > 1 and len(own & columns) < 2 and body):
        return False
    return continues_table([table[header], *body], rows, is_plain_gap=gap == 1 and not labels)


def _belongs(strip: Strip, table: list[Strip], filled: set[int]) -> bool:
    """Whether a strip holds more columns of the table to its left, whose rows are `filled`."""
    first, numbers = table[0], strip.numbers
    beside = numbers[bisect_left(numbers, first.numbers[0]) :]
    shared = sum(number in filled for number in beside)
    # Above the labels there may be a header, and below them a total.
    if len(numbers) - len(beside) > 2 or not shared or len(beside) - shared > max(1, len(beside) // 5):
        return False
    only_labels = len(table) == 1 and not first.is_wide
    ends_alike = abs(numbers[-1] - first.numbers[-1]) <= only_labels * strip.has_numbers
    is_near = strip.left - table[-1].right - 1 <= MAX_GAP
    if strip.is_wide:
        if strip.sample[0].texts[0] == first.sample[0].texts[0]:
            return False
        if has_own_labels(strip.sample):
            return only_labels and is_near and ends_alike
        return only_labels or (is_near and has_own_labels(first.sample) and _runs_along(strip, first, ends_alike))
    if only_labels and strip.has_numbers:
        return is_near or not first.has_numbers
    # A list of its own has no gaps and a length of its own. Remarks are scattered beside the rows.
    is_list = len(numbers) > 2 - only_labels and numbers[-1] - numbers[0] < len(numbers) and not ends_alike
    return is_near and not (is_list and not strip.has_numbers)


def _runs_along(strip: Strip, first: Strip, ends_alike: bool) -> bool:
    """Whether a block of numbers runs along the table, give or take a title above it or a remark below."""
    rows = [row.number for row in first.sample if len(row.columns) > 1] or first.numbers
    return strip.numbers[0] <= rows[0] + 1 and (ends_alike or len(strip.numbers) >= len(first.numbers) - CAPTION_LINES)


def _is_line(row: Row) -> bool:
    """One cell of text."""
    return len(row.columns) == 1 and contents(row).get(row.columns[0], WORDS) == WORDS


def _is_sentence(text: Text) -> bool:
    line = plain(text).strip()
    return line.startswith("*") or ": " in line or (line.endswith(".") and line.count(" ") > 2)


def _paragraph(row: Row) -> PlacedBlock:
    return row.number, Paragraph(joined(row.texts, " "))


def _columns_of(rows: list[Row]) -> set[int]:
    return set(chain.from_iterable({row.columns for row in rows}))


def _slices(row: Row, lefts: list[int]) -> Iterator[tuple[int, slice]]:
    """Which of a row's cells lie in each of the strips that start at `lefts`."""
    start = 0
    for after, group in groupby(row.columns, lambda column: bisect_right(lefts, column)):
        end = start + len(list(group))
        yield after - 1, slice(start, end)
        start = end


def _part_of(row: Row, cells: slice) -> Row:
    return Row(row.number, row.columns[cells], row.texts[cells], row.kinds[cells])


def _spread(row: Row, places: dict[int, int]) -> tuple[Text, ...]:
    cells: list[Text] = [""] * len(places)
    for column, text in zip(row.columns, row.texts, strict=True):
        cells[places[column]] = text
    return tuple(cells)
