"""Groups a table's lines into rows: a cell's text may wrap, and its neighbours may stand level with any line of it."""

import math
import re
from collections import Counter
from itertools import pairwise
from statistics import median_high, median_low
from typing import NamedTuple

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.words import LEVEL_EMS, SERIES, SMALLER, Phrase, would_have_fitted

Cells = dict[int, Phrase]
"""One line, by column."""
Row = list[Cells]

UNFINISHED = re.compile(r"(?:[,/&(]|\w-|\b(?:and|or|of|the|for|to|in|by|with|on|from))$")
AMOUNT = re.compile(r"\d[\d.,]* \S{1,3}")
PADDING_EMS = 0.2
"""Padding makes the gap between two rows wider than that within a cell by at least this."""
ROUNDING_EMS = 0.12
"""The lines of one cell are evenly spaced to within this."""
LOOSE_LINE_EMS, FAR_LINE_EMS = 0.6, 0.8
"""The gap between the lines of a row is usually under the first, and over the second only if rows are further apart."""
TEXT_SHARE = 0.9
"""Of a column's width. A line that leaves less than the rest free is full."""


class _Spacing(NamedTuple):
    between_rows: float
    within_cells: float
    """Infinite if no cell is seen to wrap."""


def rows_of(lines: list[Cells], widths: list[float]) -> list[Row]:
    """The layout is tried first: the space between rows, and then cells that are centred. The text decides the rest."""
    if len(lines) == 1:
        return [lines]
    boxes = [bounding_box(phrase.box for phrase in line.values()) for line in lines]
    gaps = [below.top - above.bottom for above, below in pairwise(boxes)]
    stub, em = min(min(line) for line in lines), max(phrase.size for phrase in lines[0].values())
    if (groups := _spaced_groups(lines, gaps, em)) and _are_mostly_rows(groups, stub):
        return [row for group in groups for row in ([group] if _is_one_row(group, stub) else rows_of(group, widths))]
    rows = _items_with_details(lines, stub) or _centred_rows(lines, boxes, em)
    return rows or _with_details(_rows_by_text(lines, gaps, stub, widths), stub)


def _spaced_groups(lines: list[Cells], gaps: list[float], em: float) -> list[Row]:
    """Splits where the gap is wider than that between the closest lines of one column."""
    lowest: dict[int, float] = {}
    leading = math.inf
    for line in lines:
        for column, phrase in line.items():
            leading, lowest[column] = min(leading, phrase.box.top - lowest.get(column, -math.inf)), phrase.box.bottom
    starts = [at for at, gap in enumerate(gaps, start=1) if gap > leading + LEVEL_EMS * em]
    return [lines[start:stop] for start, stop in pairwise([0, *starts, len(lines)])] if starts else []


def _are_mostly_rows(groups: list[Row], stub: int) -> bool:
    """Space sets groups of rows apart too, and the paragraphs of one cell."""
    tall = [_is_one_row(group, stub) for group in groups if len(group) > 1]
    are_labelled = all(any(stub in line for line in group) or any(map(_has_figure, group)) for group in groups)
    return are_labelled and 2 * sum(tall) > len(tall)


def _is_one_row(group: Row, stub: int) -> bool:
    """Whether a value on one line has the others to itself."""
    heights = Counter(column for line in group for column in line)
    figures = Counter(column for line in group for column, phrase in line.items() if _is_amount(phrase))
    if len(group) == 1 or any(count > 1 and 2 * count >= heights[column] for column, count in figures.items()):
        return len(group) == 1
    is_single = [height == 1 for column, height in heights.items() if column != stub]
    is_off_top = any(column not in group[0] for column in heights)
    is_under_label = (
        len(group) == 2 and set(group[0]) == {stub} and group[0][stub].bold > group[1].get(stub, group[0][stub]).bold
    )
    return not is_under_label and (any(is_single) or (heights[stub] == 1 and (len(heights) == 2 or is_off_top)))


def _is_amount(phrase: Phrase) -> bool:
    """Also with a unit or a currency after it."""
    return phrase.is_numeric or (len(phrase.words) == 2 and bool(AMOUNT.fullmatch(phrase.text)))


def _has_figure(line: Cells) -> bool:
    return any(phrase.is_numeric for column, phrase in line.items() if column)


def _items_with_details(lines: list[Cells], stub: int) -> list[Row]:
    """If most lines of figures, from the very first, have lines under their label, those describe it.

    The label of a group would stand above the first too, and a label that wraps down to its figures goes on in them.
    """
    starts = [at for at, line in enumerate(lines) if set(line) != {stub}]
    rows = [lines[start:stop] for start, stop in pairwise([*starts, len(lines)])]
    items = [row for row in rows if stub in row[0]]
    if not items or starts[0] or len(rows[0]) == 1 or not all(_has_figure(row[0]) for row in rows):
        return []
    described = [row for row in rows if len(row) > 1]
    are_details = all(
        stub in first
        and line[stub].bold <= first[stub].bold
        and line[stub].box.left > first[stub].box.left - LEVEL_EMS * line[stub].size
        for first, *details in described
        for line in details
    )
    are_names = not any(row[0][stub].text[0].islower() for row in items[1:]) or items[0][0][stub].text[0].islower()
    return rows if are_details and are_names and 2 * len(described) >= len(items) else []


def _centred_rows(lines: list[Cells], boxes: list[Box], em: float) -> list[Row]:
    """If each row reaches as far below its one-line cell as above it, and that takes up all the lines."""
    counts = Counter(column for line in lines for column in line)
    for key in sorted(column for column, count in counts.items() if column not in lines[0] or count < len(lines)):
        rows, start, offset_rows = [], 0, 0
        for at in (at for at, line in enumerate(lines) if key in line):
            if at < start:
                break
            bottom = 2 * lines[at][key].box.y - boxes[start].top
            stop = next((end for end in range(at, len(lines)) if boxes[end].bottom > bottom - LEVEL_EMS * em), None)
            if stop is None or boxes[stop].bottom > bottom + LEVEL_EMS * em:
                break
            rows.append(row := lines[start : stop + 1])
            offset_rows += len(row) > 1
            start = stop + 1
        is_whole = start == len(lines) and len(rows) == counts[key]
        if is_whole and offset_rows and all(map(_has_one_line_of_figures, rows)) and (offset_rows > 1 or _wraps(lines)):
            return rows
    return []


def _has_one_line_of_figures(row: Row) -> bool:
    return sum(map(_has_figure, row)) <= 1


def _wraps(lines: list[Cells]) -> bool:
    return any(phrase.text[0].islower() for line in lines[1:] for phrase in line.values())


def _with_details(rows: list[Row], stub: int) -> list[Row]:
    """Lines under an item's text, with nothing in the other columns, describe it.

    In the first column they may as well head the rows below, unless they are in smaller type.
    """
    joined = rows[:1]
    for row in rows[1:]:
        item, (column, *others) = joined[-1][0], {column for line in row for column in line}
        if not others and stub in item and column in item and _has_figure(item) and not item[column].is_numeric:
            own, name = row[0][column], item[column]
            if own.bold <= name.bold and (column != stub or own.size < SMALLER * name.size):
                joined[-1] = joined[-1] + row
                continue
        joined.append(row)
    return joined


def _rows_by_text(lines: list[Cells], gaps: list[float], stub: int, widths: list[float]) -> list[Row]:
    # The gap between rows shows above the lines that surely start one, and that within cells above small letters.
    starts = [gap for gap, line in zip(gaps, lines[1:], strict=True) if _opens_row(line, stub)]
    wraps = [
        below[column].box.top - above[column].box.bottom
        for above, below in pairwise(lines)
        for column in above.keys() & below.keys()
        if below[column].text[0].islower() and above[column].length > 1
    ]
    spacing = _Spacing(median_high(starts) if starts else max(gaps, default=0), median_low(wraps or [math.inf]))
    rows = [[lines[0]]]
    above = dict(lines[0])
    for gap, line in zip(gaps, lines[1:], strict=True):
        if not _continues_row(above, line, gap, spacing, stub, widths):
            rows.append([])
            above.clear()
        rows[-1].append(line)
        above |= line
    return rows


def _opens_row(line: Cells, stub: int) -> bool:
    return stub in line and len(line) > 1 and not line[stub].text[0].islower()


def _continues_row(above: Cells, line: Cells, gap: float, spacing: _Spacing, stub: int, widths: list[float]) -> bool:
    """Whether a line belongs to the row so far. `above` has the last line of each of that row's cells."""
    shared = [column for column in line if column in above]
    em = max(phrase.size for phrase in line.values())
    if any(_is_amount(above[column]) and _is_amount(line[column]) for column in shared):
        # A number in brackets under another is its error or its share.
        return stub not in line and all(line[c].text[0] in "([" and above[c].text[0] not in "([" for c in shared)
    is_tight = gap < spacing.between_rows - PADDING_EMS * em
    if not shared:
        return gap < LOOSE_LINE_EMS * em or (stub not in line and (is_tight or gap < FAR_LINE_EMS * em))
    step = min(line[column].box.top - above[column].box.bottom for column in shared)
    continuing = [column for column in shared if _continues_text(above[column], line[column])]
    if step > spacing.within_cells + ROUNDING_EMS * em and not continuing:
        return False
    if gap < -LEVEL_EMS * em:
        return True
    if (gap > FAR_LINE_EMS * em and not is_tight) or any(above[column].bold != line[column].bold for column in shared):
        return False
    full = [column for column in shared if _has_no_room(above[column], line[column], widths[column])]
    wrapped = [column for column in full if column in continuing]
    if is_tight and len(shared) == 1 and not above[shared[0]].text.endswith(":"):
        return bool(full or continuing)
    if is_tight:
        return bool(wrapped) or stub not in line
    if stub not in line:
        return full == shared and not any(phrase.is_numeric for phrase in line.values())
    if stub not in above:
        return continuing == shared
    # A column of single words in small letters is a list of values.
    is_text = len(line) < len(above) or len(above) == 1 or all(above[column].length >= SERIES for column in shared)
    return wrapped == shared and is_text


def _continues_text(above: Phrase, below: Phrase) -> bool:
    if above.text.endswith(":"):
        return False
    return below.text[0].islower() or below.text[0] == "(" or bool(UNFINISHED.search(above.text))


def _has_no_room(above: Phrase, below: Phrase, width: float) -> bool:
    return not would_have_fitted(below.words[0], above.box, TEXT_SHARE * width)
