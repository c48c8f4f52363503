"""Reads a table that the file's tags declare, if the page agrees with them."""

import math
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from docsaga.participants.convert.grids import placed
from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.lines import lines_of, phrases_of
from docsaga.participants.convert.pdf.tables.table import PROSE_WORDS, FoundCell, FoundTable, compact
from docsaga.participants.convert.pdf.words import INDENT_EMS, LEVEL_EMS, Phrase, Word, WordIndex

LUMPED_LINES = 3
"""A cell with so many lines of bare figures is a part of a column, which an automatic tagger took for one cell."""


class TaggedCell(NamedTuple):
    words: list[Word]
    rows: int = 1
    columns: int = 1


@dataclass
class TaggedTable:
    rows: list[list[TaggedCell]] = field(default_factory=list)
    is_layout: bool = False
    """It has headings or tables in its cells, and so only places the parts of a page."""


def tagged_table(table: TaggedTable, index: WordIndex) -> FoundTable | None:
    """`index` has all the words of the page."""
    rows = _with_empty_cells(table.rows)
    places, width = placed([[("", cell.rows, cell.columns) for cell in row] for row in rows], lambda count: None)
    cells = [
        FoundCell(cell.words, place.row, place.column, min(cell.rows, len(rows) - place.row), cell.columns)
        for cell, place in zip((cell for row in rows for cell in row), places, strict=True)
        if cell.words
    ]
    if table.is_layout or len({cell.row for cell in cells}) < 2 or len({cell.column for cell in cells}) < 2:
        return None
    sizes = [len(cell.words) for cell in cells]
    if (max(sizes) > PROSE_WORDS and 2 * max(sizes) > sum(sizes)) or any(map(_is_lumped, cells)):
        return None
    boxes = [_box_of(cell.words) for cell in cells]
    box, em = bounding_box(boxes), cells[0].words[0].size
    across = [(cell.column, cell.columns, box.left, box.right) for cell, box in zip(cells, boxes, strict=True)]
    down = [(cell.row, cell.rows, box.top, box.bottom) for cell, box in zip(cells, boxes, strict=True)]
    if not (_are_in_order(across, em) and _are_in_order(down, em)) or _has_other_words(cells, box, index):
        return None
    return compact(box, cells, [_edges(across, column) for column in range(width)], confident=True)


def _with_empty_cells(rows: list[list[TaggedCell]]) -> list[list[TaggedCell]]:
    """A browser tags no empty cell. Those of a short row belong to the columns that they stand in."""
    width = max(map(len, rows), default=0)
    if all(len(row) == width for row in rows) or any(cell.rows > 1 for row in rows for cell in row):
        return rows
    plain = [row for row in rows if all(cell.words and cell.columns == 1 for cell in row)]
    full = [row for row in plain if len(row) == width]
    columns = [_box_of([word for cell in column for word in cell.words]) for column in zip(*full, strict=True)]
    short = {id(row) for row in plain if len(row) < width} if full else set()
    return [_spread(row, columns) if id(row) in short else row for row in rows]


def _spread(row: list[TaggedCell], columns: list[Box]) -> list[TaggedCell]:
    spread: list[TaggedCell] = []
    for cell in row:
        overlaps = [part.width for part in map(_box_of(cell.words).intersection, columns)]
        spread += [TaggedCell([])] * (overlaps.index(max(overlaps)) - len(spread)) + [cell]
    return spread if len(spread) <= len(columns) else row


def _box_of(words: list[Word]) -> Box:
    return bounding_box(word.box for word in words)


def _are_in_order(spans: list[tuple[int, int, float, float]], em: float) -> bool:
    """Whether each cell ends before any cell of a later row or column starts."""
    count = max(first + size for first, size, _, _ in spans)
    ends, starts = [-math.inf] * (count + 1), [math.inf] * (count + 1)
    for first, size, start, end in spans:
        starts[first], ends[first + size] = min(starts[first], start), max(ends[first + size], end)
    return all(end < start + LEVEL_EMS * em for end, start in zip(accumulate(ends, max), starts, strict=True))


def _edges(across: list[tuple[int, int, float, float]], column: int) -> tuple[float, float]:
    own = [span for span in across if span[0] == column]
    own = [span for span in own if span[1] == 1] or own
    return min((left for _, _, left, _ in own), default=0), max((right for *_, right in own), default=0)


def _is_lumped(cell: FoundCell) -> bool:
    """Whether it holds several rows or columns of figures."""
    if len(cell.words) < 2 or not any(word.text[-1].isdigit() for word in cell.words[:2]):
        return False
    phrases: list[Phrase] = [phrase for line in lines_of(cell.words) for phrase in phrases_of(line)]
    return len(phrases) >= LUMPED_LINES and all(phrase.is_numeric for phrase in phrases)


def _has_other_words(cells: list[FoundCell], box: Box, index: WordIndex) -> bool:
    """Tags leave out the values of form fields, and the header that is repeated on a further page."""
    own = {word for cell in cells for word in cell.words}
    over = box._replace(top=box.top - INDENT_EMS * cells[0].words[0].size, bottom=box.top)
    untagged = [word for word in index.inside(over) if word.rank < 0]
    is_header = any(len(phrases_of(line)) > 1 for line in lines_of(untagged))
    return is_header or any(word not in own and not word.rotation for word in index.inside(box))
