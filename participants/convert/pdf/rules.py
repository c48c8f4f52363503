"""The straight lines of a page, which are a table's borders if anything is."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from docsaga.participants.convert.pdf.boxes import Box

TOLERANCE_POINTS = 3
"""How thick a rule may be, and by how much two may miss each other."""
MIN_LENGTH_POINTS = 6
"""A shorter line is a dash, a tick on an axis or the corner of a border."""
DASH_GAP_POINTS = 2
"""Pieces of a line that are nearer than this are one rule."""


class Rule(NamedTuple):
    position: float
    start: float
    end: float

    @property
    def length(self) -> float:
        return self.end - self.start

    def reaches(self, point: float) -> bool:
        return self.start - TOLERANCE_POINTS <= point <= self.end + TOLERANCE_POINTS

    def has(self, box: Box) -> bool:
        """Whether a horizontal line is this one, or a piece of it."""
        is_level = abs(box.y - self.position) + box.height / 2 <= TOLERANCE_POINTS
        return is_level and self.reaches(box.left) and self.reaches(box.right)

    def overlap(self, start: float, end: float) -> float:
        return max(0.0, min(self.end, end) - max(self.start, start))


class Drawing(NamedTuple):
    """What is drawn on a page besides its text."""

    horizontal: list[Rule]
    vertical: list[Rule]
    shapes: list[Box]
    """Curves, slanted lines and bars, which tell a chart or a diagram from a table."""

    def without(self, rules: Collection[Rule]) -> "Drawing":
        """`rules` are horizontal."""
        return self._replace(horizontal=[rule for rule in self.horizontal if rule not in rules])

    def vertical_borders(self, y: float) -> list[float]:
        """The x of each vertical rule that crosses this height."""
        return [x for x, start, end in self.vertical if start < y < end]


def joined(pieces: Iterable[Rule]) -> list[Rule]:
    """Makes whole rules of those drawn cell by cell, dashed or double, and sorts them by position."""
    levels: list[list[Rule]] = []
    for piece in sorted(pieces):
        if not levels or piece.position - levels[-1][0].position > TOLERANCE_POINTS / 2:
            levels.append([])
        levels[-1].append(piece)
    rules: list[Rule] = []
    for level in levels:
        first, *others = sorted(level, key=lambda piece: piece.start)
        rules.append(first)
        for piece in others:
            last = rules[-1]
            if piece.start > last.end + DASH_GAP_POINTS:
                rules.append(piece)
            elif piece.end > last.end:
                rules[-1] = Rule(max(last, piece, key=lambda rule: rule.length).position, last.start, piece.end)
    return sorted(rule for rule in rules if rule.length > MIN_LENGTH_POINTS)


def rules_in(mask: NDArray[numpy.bool_], shortest: int) -> list[Rule]:
    """The runs of set pixels along a bitmap's rows."""
    rows = numpy.flatnonzero(numpy.count_nonzero(mask, axis=1) >= shortest)
    padded = numpy.zeros((len(rows), mask.shape[1] + 2), bool)
    padded[:, 1:-1] = mask[rows]
    row, column = numpy.divmod(numpy.flatnonzero(padded[:, 1:] != padded[:, :-1]), mask.shape[1] + 1)
    runs = numpy.column_stack([rows[row[::2]], column[::2], column[1::2]])
    return list(map(Rule._make, runs[runs[:, 2] - runs[:, 1] >= shortest].tolist()))
