"""Finds a table's columns from how its phrases line up."""

from bisect import bisect_left, bisect_right

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.words import Phrase

Line = list[Phrase]


class Columns:
    def __init__(self, lines: list[Line], headers: list[Line] | None = None) -> None:
        """`headers` may span columns, so they only tell apart the columns that no line of the body fills together."""
        self._lefts: list[float] = []
        self._rights: list[float] = []
        # Narrow phrases go first, so that one which spans columns finds them there.
        for box in sorted((p.box for line in lines if len(line) > 1 for p in line), key=lambda box: box.width):
            self._add(box)
        for line in (headers or [])[-1:]:
            self._add_empty(line)
        self._merge_fragments(lines, headers or [])

    def __len__(self) -> int:
        return len(self._lefts)

    @property
    def edges(self) -> list[tuple[float, float]]:
        return list(zip(self._lefts, self._rights, strict=True))

    def touched(self, box: Box) -> range:
        """The columns that a box overlaps or touches. A box may have no width."""
        return range(bisect_left(self._rights, box.left), bisect_right(self._lefts, box.right))

    def of(self, box: Box) -> range:
        """The columns that a box overlaps, or else the nearest."""
        if touched := self.touched(box):
            return touched
        near = [index for index in (touched.start - 1, touched.start) if 0 <= index < len(self)]
        index = min(near, key=lambda index: max(self._lefts[index] - box.right, box.left - self._rights[index]))
        return range(index, index + 1)

    def _add(self, box: Box) -> None:
        touched = self.touched(box)
        if not touched:
            self._lefts.insert(touched.start, box.left)
            self._rights.insert(touched.start, box.right)
        elif len(touched) == 1:
            self._lefts[touched.start] = min(self._lefts[touched.start], box.left)
            self._rights[touched.start] = max(self._rights[touched.start], box.right)

    def _add_empty(self, header: Line) -> None:
        """A heading over nothing, between neighbours that have headings of their own, is an empty column."""
        headed = {index for phrase in header for index in self.touched(phrase.box)} | {-1, len(self)}
        gaps = [(phrase.box, self.touched(phrase.box)) for phrase in header]
        for box in [box for box, gap in gaps if not gap and {gap.start - 1, gap.start} <= headed]:
            self._add(box)

    def _merge_fragments(self, lines: list[Line], headers: list[Line]) -> None:
        """Indented labels, or dashes centred among numbers, make two columns of what is one."""
        while True:
            together, bridged = [0] * len(self), [0] * len(self)
            for number, line in enumerate([*lines, *headers]):
                before = range(0)
                for phrase in line if len(line) > 1 else ():
                    span = self.touched(phrase.box)
                    if before and span and before.stop == span.start:
                        together[span.start] += 1
                    for index in span[1:] if number < len(lines) else ():
                        bridged[index] += 1
                    before = span
            apart = [index for index in range(1, len(self)) if not together[index] or bridged[index] > together[index]]
            if not apart:
                return
            index = min(apart, key=lambda index: self._lefts[index] - self._rights[index - 1])
            del self._lefts[index], self._rights[index - 1]
            for box in (phrase.box for line in lines if len(line) > 1 for phrase in line):
                if self.touched(box):  # No column may come of it, or this loop might never end.
                    self._add(box)
