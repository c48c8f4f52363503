"""Groups a table's lines into rows: a cell's text may wrap, and its neighbours may stand level with any line of it."""

import re
from itertools import pairwise

from docsaga.participants.convert.pdf.boxes import around
from docsaga.participants.convert.pdf.words import Phrase, would_have_fitted

Cells = dict[int, Phrase]
"""One line, by column."""

UNFINISHED = re.compile(r"(?:[,/&(]|\w-|\b(?:and|or|of|the|for|to|in|by|with|on|from))$")


def rows_of(lines: list[Cells], widths: list[float]) -> list[list[Cells]]:
    boxes = [around(phrase.box for phrase in line.values()) for line in lines]
    gaps = [below.top - above.bottom for above, below in pairwise(boxes)]
    stub = min(min(line) for line in lines)
    # The gap between rows shows above the lines that surely start one.
    starts = sorted(gap for gap, line in zip(gaps, lines[1:], strict=True) if _opens_row(line, stub))
    row_gap = starts[len(starts) // 2] if starts else max(gaps, default=0)
    rows = [[lines[0]]]
    for gap, line in zip(gaps, lines[1:], strict=True):
        if not _goes_on(rows[-1], line, gap, row_gap, stub, widths):
            rows.append([])
        rows[-1].append(line)
    return rows


def _opens_row(line: Cells, stub: int) -> bool:
    return stub in line and len(line) > 1 and not line[stub].text[0].islower()


def _goes_on(row: list[Cells], line: Cells, gap: float, row_gap: float, stub: int, widths: list[float]) -> bool:
    above = {column: phrase for earlier in row for column, phrase in earlier.items()}
    shared = [column for column in line if column in above]
    em = max(phrase.size for phrase in line.values())
    if any(above[column].is_figure and line[column].is_figure for column in shared):
        # A figure in brackets under another is its error or its share.
        return stub not in line and all(line[c].text[0] in "([" and above[c].text[0] not in "([" for c in shared)
    if gap > 0.8 * em and gap > row_gap - 0.2 * em:
        return False
    if gap < -0.25 * em or not shared:
        return gap < 0.6 * em or stub not in line
    if any(above[column].bold != line[column].bold for column in shared):
        return False
    if gap < row_gap - 0.2 * em and not above[shared[0]].text.endswith(":") and len(shared) < 2:
        return _has_no_room(above[shared[0]], line[shared[0]], widths[shared[0]]) or _reads_on(above, line, shared[0])
    wrapped = [_reads_on(above, line, c) and _has_no_room(above[c], line[c], widths[c]) for c in shared]
    if gap < row_gap - 0.2 * em:
        return any(wrapped) or stub not in line
    if stub not in line:
        return not any(line[c].is_figure for c in line) and all(
            _has_no_room(above[c], line[c], widths[c]) for c in shared
        )
    # A column of single words in small letters is a list of values.
    return all(wrapped) and (len(line) < len(above) or len(above) == 1 or all(above[c].length > 2 for c in shared))


def _reads_on(above: Cells, line: Cells, column: int) -> bool:
    before, text = above[column].text, line[column].text
    if before.endswith(":"):
        return False
    return text[0].islower() or text[0] == "(" or bool(UNFINISHED.search(before))


def _has_no_room(above: Phrase, below: Phrase, width: float) -> bool:
    return not would_have_fitted(below.words[0], above.box, 0.9 * width)
