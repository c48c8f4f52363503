"""The rows and columns of a sheet that someone hid.

Those behind a filter or in a collapsed group do not count: a reader sees that they are there, and opens them.
"""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

Span = tuple[int, int]
"""The first and the last of some rows or columns, counted from 1."""
EVERY_ROW = (1, 2**31)


class Lines(NamedTuple):
    """Rows or columns as a workbook describes them."""

    first: int
    last: int
    is_hidden: bool
    outline_level: int = 0


class HiddenLines:
    """Rows, or columns. They are kept as spans, since one entry of a file may stand for a million."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in sorted(span for span in spans if span[0] <= span[1]):
            if self._lasts and first <= self._lasts[-1] + 1:
                self._lasts[-1] = max(self._lasts[-1], last)
            else:
                self._firsts.append(first)
                self._lasts.append(last)
        sizes = (last - first + 1 for first, last in zip(self._firsts, self._lasts, strict=True))
        self._counts = [0, *accumulate(sizes)]

    def __bool__(self) -> bool:
        return bool(self._firsts)

    def covers(self, first: int, last: int) -> bool:
        index = bisect_right(self._firsts, first)
        return index > 0 and max(first, last) <= self._lasts[index - 1]

    def renumbered(self, number: int) -> int:
        """A line's number among those that are shown. A hidden one gets that of the next."""
        if not (index := bisect_right(self._firsts, number)):
            return number
        return max(number, self._lasts[index - 1] + 1) - self._counts[index]


class Hidden(NamedTuple):
    rows: HiddenLines = HiddenLines()
    columns: HiddenLines = HiddenLines()

    def covers(self, first: tuple[int, int], last: tuple[int, int]) -> bool:
        """Whether nothing shows of the cells between two corners."""
        return self.rows.covers(first[0], last[0]) or self.columns.covers(first[1], last[1])

    def renumbered(self, position: tuple[int, int]) -> tuple[int, int]:
        return self.rows.renumbered(position[0]), self.columns.renumbered(position[1])

    def renumbered_end(self, position: tuple[int, int]) -> tuple[int, int]:
        """For the last cell of a range, which moves back if it is hidden."""
        return self.rows.renumbered(position[0] + 1) - 1, self.columns.renumbered(position[1] + 1) - 1


def hidden_by_hand(lines: Iterable[Lines], filtered: Iterable[Span] = ()) -> HiddenLines:
    """Excel marks all three kinds alike. A group is collapsed if all of its lines are hidden."""
    lines = sorted(lines)
    if not (hidden := [each for each in lines if each.is_hidden]):
        return HiddenLines()
    behind_filter = HiddenLines(filtered)
    # What shows of a group, and so proves that it is open, reaches each of its lines from one side or the other.
    in_open_group = _after_shown_member(lines) | _after_shown_member(lines[::-1])
    return HiddenLines(
        (each.first, each.last)
        for each in hidden
        if (each.outline_level <= 0 or each in in_open_group) and not behind_filter.covers(each.first, each.last)
    )


def _after_shown_member(lines: list[Lines]) -> set[Lines]:
    found = set()
    open_level, previous = 0, None
    for each in lines:
        if previous and (each.first > previous.last + 1 or each.last < previous.first - 1):
            open_level = 0
        open_level = min(open_level, each.outline_level) if each.is_hidden else each.outline_level
        if each.is_hidden and open_level == each.outline_level:
            found.add(each)
        previous = each
    return found
