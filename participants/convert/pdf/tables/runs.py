"""Finds the runs of lines that may be a table without a grid."""

import re
from collections.abc import Iterator

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.rules import Rule
from docsaga.participants.convert.pdf.tables.columns import Columns, Line
from docsaga.participants.convert.pdf.words import (
    BLANK_EMS,
    CAPTION,
    INDENT_EMS,
    LEVEL_EMS,
    NEAR_EMS,
    SENTENCE_WORDS,
    SERIES,
    SMALLER,
    WIDE_SPACE_EMS,
)

YEAR = re.compile(r"\W*(?:19|20)\d\d(?:\W+\d{1,4})?\W*")
HEADER_LINES = 8
"""A header has no more, and neither has a stretch of a table in which only one cell has text."""
SPANNING_LINES = 4
"""Of headings that each stand alone over several columns."""
MAX_GAP_EMS = 3
"""Two empty lines end a table. Its outer rules are nearer than this to its text, too."""
BLANK_LINE_EMS = 0.9
"""A space of about a line, after which another table may start."""
WIDER_RATIO = 1.5
"""A gap must be so many times the usual one to be seen as wider."""
HEADING_GAP_EMS = 1.2
"""A heading over columns is nearer than this to theirs."""
BORDER_SHARE = 0.8
"""Of a table's width. A shorter rule is under a group of columns, or over a sum."""
PADDING_EMS = 1.5
"""A table's rules and its text are out of line by less."""


class Lines:
    """Those of one zone."""

    def __init__(self, lines: list[Line], rules: list[Rule]) -> None:
        self.lines, self._rules = lines, rules
        self.boxes = [bounding_box(phrase.box for phrase in line) for line in lines]

    def rules_across(self, run: range) -> list[Rule]:
        box = bounding_box(self.boxes[run.start : run.stop])
        return [rule for rule in self._rules if rule.overlap(box.left, box.right)]

    def gap_above(self, index: int) -> float:
        return self.boxes[index].top - self.boxes[index - 1].bottom

    def next_run(self, start: int) -> range | None:
        """From a line of several phrases to the last such line before prose, a caption, a wide gap or a new header."""
        lines, boxes = self.lines, self.boxes
        first = next((index for index in range(start, len(lines)) if len(lines[index]) > 1), None)
        if first is None:
            return None
        last, box, second_column = first, boxes[first], lines[first][1].box.left
        has_numbers = False
        for index in range(first + 1, len(lines)):
            line, em = lines[index], lines[index][0].size
            if self.gap_above(index) > MAX_GAP_EMS * em or CAPTION.match(line[0].text):
                break
            if len(line) == 1:
                crosses = boxes[index].left < second_column - em and boxes[index].right > max(second_column + em, box.x)
                is_prose = crosses and line[0].length >= SENTENCE_WORDS and not self._is_inside(index, last)
                # A label with its values is no header of the paragraphs under it.
                is_prose |= last == first and lines[first][0].text[-1] == ":" and self.gap_above(index) > BLANK_EMS * em
                if is_prose or index - last > HEADER_LINES or self._is_heading(index, last):
                    break
                continue
            numbers, blank = has_figures(line), max(map(self.gap_above, range(last + 1, index + 1)))
            starts_anew = not numbers or line[0].text == lines[first][0].text
            is_header = index - first >= SERIES and all(p.bold for p in line) and not any(p.bold for p in lines[last])
            is_apart = blank > BLANK_LINE_EMS * em and (has_numbers or is_header) and starts_anew
            if is_apart and blank > WIDER_RATIO * self._usual_gap(range(first, last + 1)):
                break
            if blank > BLANK_EMS * em and not numbers and self._has_other_columns(range(first, last + 1), index):
                break
            last, box, has_numbers = index, bounding_box([box, boxes[index]]), has_numbers or numbers
            if line[0].box.left < box.left + MAX_GAP_EMS * em:
                second_column = line[1].box.left
        return range(first, last + 1)

    def _is_heading(self, index: int, last: int) -> bool:
        """Whether a line stands apart in larger type than the rows before and after it."""
        size = self.lines[index][0].size
        rows = [self.lines[last], *self.lines[index + 1 : index + 2]]
        is_larger = all(phrase.size < SMALLER * size for row in rows for phrase in row)
        is_group = 2 * len(rows[-1]) > len(rows[0]) >= SERIES and has_figures(rows[-1])
        return (
            is_larger
            and not is_group
            and self.gap_above(index) > BLANK_EMS * size
            and self.boxes[index].left < rows[0][0].box.x
        )

    def _is_inside(self, index: int, last: int) -> bool:
        """Whether a long line is a detail or a label between two rows that have the same columns of numbers."""
        lines, em = self.lines, self.lines[index][0].size
        after = next((at for at in range(index + 1, min(len(lines), last + HEADER_LINES)) if len(lines[at]) > 1), 0)
        if not after or len(lines[last]) != len(lines[after]):
            return False
        pairs = list(zip(lines[last], lines[after], strict=True))[1:]
        is_close = all(self.gap_above(at) < PADDING_EMS * em for at in range(last + 1, after + 1))
        # Several lines of prose would run into the last column.
        is_short = after == last + 2 or self.boxes[index].right < lines[last][-1].box.left
        return (
            is_close
            and is_short
            and any(a.is_numeric and b.is_numeric for a, b in pairs)
            and all(a.box.intersection(b.box).width > 0 for a, b in pairs)
        )

    def _usual_gap(self, run: range) -> float:
        gaps = sorted(map(self.gap_above, run[1:]))
        return gaps[len(gaps) // 2] if gaps else 0

    def _has_other_columns(self, run: range, index: int) -> bool:
        """Whether the lines from `index` on do not fit the columns of a run that is more than a header."""
        run = run[-2 * HEADER_LINES :]
        above, line = self.lines[run.start : run.stop], self.lines[index]
        edge = min(box.left for box in self.boxes[run.start : index + 1]) + INDENT_EMS * line[0].size
        is_whole = sum(each[0].box.left < edge for each in above) > 1 or any(":" in p.text for p in above[0])
        if not is_whole and all(phrase.size * SMALLER < line[0].size for phrase in above[0]):
            return False
        upper, lower = Columns(above), Columns(self.lines[index : index + SERIES])
        spans = [upper.touched(Box(left, 0, right, 0)) for left, right in lower.edges]
        if (
            len(lower) > len(upper)
            or any(len(span) > 1 for span in spans)
            or len(set(filter(None, spans))) < sum(map(bool, spans))
        ):
            return True
        # A heading may be centred over short text, and so miss it.
        return not all(spans) and all(phrase.bold or phrase.text[-1] == ":" for phrase in line)

    def with_edge_lines(self, run: range, free: int) -> range:
        """Adds the lines of one phrase that belong to the table: headings above it, and the end of its last row."""
        box, em = bounding_box(self.boxes[run.start : run.stop]), self.lines[run.start][0].size
        borders = borders_of(self.rules_across(run), box, em)
        start = min(self._headings_above(run, free, box, borders), default=run.start)
        return range(start, max(self._ends_below(run, borders), default=run.stop - 1) + 1)

    def _headings_above(self, run: range, free: int, box: Box, borders: list[float]) -> Iterator[int]:
        em = self.lines[run.start][0].size
        stub = min(line[0].box for line in self.lines[run.start : run.stop] if len(line) > 1)
        for index in reversed(range(max(free, run.start - SPANNING_LINES), run.start)):
            above, below = self.boxes[index], self.boxes[index + 1]
            if self.gap_above(index + 1) > HEADING_GAP_EMS * em or any(above.y < y < below.y for y in borders):
                return
            is_framed = any(0 < above.y - y < MAX_GAP_EMS * em for y in borders) and above.width < box.width / 2
            over_values = (
                above.left > stub.right and abs(above.x - box.x) > em and above.right < box.right + NEAR_EMS * em
            )
            is_title = all(phrase.size < SMALLER * self.lines[index][0].size for phrase in self.lines[run.stop - 1])
            is_title |= len(first := self.lines[run.start]) == 2 and self.lines[index][0].bold > first[1].bold
            # The rule over the last line of a paragraph is that of the table before.
            is_framed &= not (
                index and self.lines[index][0].text[-1] == "." and self.gap_above(index) < below.top - above.bottom
            )
            if CAPTION.match(self.lines[index][0].text) or is_title or not (is_framed or over_values):
                return
            yield index

    def _ends_below(self, run: range, borders: list[float]) -> Iterator[int]:
        lines, last = self.lines, self.lines[run.stop - 1]
        em, columns = last[0].size, Columns(lines[run.start : run.stop])
        # If the rows above have lines of detail, the last may have too, and as far apart.
        details = [
            at for at in run[1:] if len(lines[at]) == 1 and (len(lines[at - 1]) == 1 or has_figures(lines[at - 1]))
        ]
        body = next((at for at in run if has_figures(lines[at])), run.stop)
        has_details = bool(details) and details[0] == body + 1 and has_figures(last)
        reach = max([WIDE_SPACE_EMS * em, *(self.gap_above(at) + LEVEL_EMS * em for at in details[:1] if has_details)])
        for index in range(run.stop, len(lines)):
            above, below, phrase = self.boxes[index - 1], self.boxes[index], lines[index][0]
            if len(lines[index]) > 1 or CAPTION.match(phrase.text) or self.gap_above(index) > reach:
                return
            touched = columns.touched(below)
            if len(touched) != 1 or any(above.y < y < below.y for y in borders):
                return
            is_framed = any(0 < y - below.y < MAX_GAP_EMS * em for y in borders)
            is_tight = self.gap_above(index) < self.gap_above(run.stop - 1) - LEVEL_EMS * em
            if not (touched.start or is_framed or phrase.text[0].islower() or has_details or is_tight):
                return
            yield index

    def with_lines_under(self, run: range) -> range:
        """Adds all lines that follow with no space between."""
        stop = run.stop
        while stop < len(self.lines) and len(self.lines[stop]) == 1:
            if self.gap_above(stop) > BLANK_EMS * self.lines[stop][0].size:
                break
            stop += 1
        return range(run.start, stop)


def has_figures(line: Line) -> bool:
    """Whether it has a number after its label. Years are as often the headings of columns."""
    return any(phrase.is_numeric and not YEAR.fullmatch(phrase.text) for phrase in line[1:])


def borders_of(rules: list[Rule], box: Box, em: float) -> list[float]:
    """The heights of the rules that run across the whole table."""
    wide = [rule for rule in rules if rule.overlap(box.left, box.right) > BORDER_SHARE * box.width]
    return [rule.position for rule in wide if rule.start < box.left + PADDING_EMS * em]
