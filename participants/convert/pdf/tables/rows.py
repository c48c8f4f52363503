"""Groups a table's lines into rows: a cell's text may wrap, and its neighbours may stand level with any line of it."""

import math
import re
from itertools import pairwise
from statistics import median_high, median_low
from typing import NamedTuple

from docsaga.participants.convert.pdf.boxes import bounding_box
from docsaga.participants.convert.pdf.words import Phrase, would_have_fitted

Cells = dict[int, Phrase]
"""One line, by column."""

UNFINISHED = re.compile(r"(?:[,/&(]|\w-|\b(?:and|or|of|the|for|to|in|by|with|on|from))$")


class _Spacing(NamedTuple):
    between_rows: float
    within_cells: float
    """Infinite if no cell is seen to wrap."""


def rows_of(lines: list[Cells], widths: list[float]) -> list[list[Cells]]:
    boxes = [bounding_box(phrase.box for phrase in line.values()) for line in lines]
    gaps = [below.top - above.bottom for above, below in pairwise(boxes)]
    stub = min(min(line) for line in lines)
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
    if any(above[column].is_numeric and line[column].is_numeric for column in shared):
        # A number in brackets under another is its error or its share.
        return stub not in line and all(line[c].text[0] in "([" and above[c].text[0] not in "([" for c in shared)
    if not shared:
        return gap < 0.6 * em or (stub not in line and gap < max(0.8 * em, spacing.between_rows - 0.2 * em))
    step = min(line[column].box.top - above[column].box.bottom for column in shared)
    continuing = [column for column in shared if _continues_text(above[column], line[column])]
    if step > spacing.within_cells + 0.12 * em and not continuing:
        return False
    if gap < -0.25 * em:
        return True
    is_tight = gap < spacing.between_rows - 0.2 * em
    if (gap > 0.8 * em and not is_tight) or any(above[column].bold != line[column].bold for column in shared):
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
    is_text = len(line) < len(above) or len(above) == 1 or all(above[column].length > 2 for column in shared)
    return wrapped == shared and is_text


def _continues_text(above: Phrase, below: Phrase) -> bool:
    if above.text.endswith(":"):
        return False
    return below.text[0].islower() or below.text[0] == "(" or bool(UNFINISHED.search(above.text))


def _has_no_room(above: Phrase, below: Phrase, width: float) -> bool:
    return not would_have_fitted(below.words[0], above.box, 0.9 * width)
