"""Groups words into lines, and splits the lines into phrases at wide gaps, borders and the edges of columns."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.rules import Drawing
from docsaga.participants.convert.pdf.words import (
    BACKWARD_NUMBERING,
    BORDER_OVERLAP_POINTS,
    CELL_GAP_EMS,
    DESCENT,
    INDENT_EMS,
    LINE_DROP_EMS,
    MAX_STRETCH_EMS,
    NUMERIC,
    PHRASE_WORDS,
    RIGHT_TO_LEFT,
    SERIES,
    SMALLER,
    SPACE_EMS,
    UNEVEN_RATIO,
    WIDE_SPACE_EMS,
    Phrase,
    Word,
    is_marker,
)

TWO_SPACES_EMS = 1.3
"""A little more than two spaces of a typewriter."""
MAX_LINE_SIZE_RATIO = 1.6
"""Large type counts as only so much larger here, or it would gather the small lines beside it into one."""
MAX_COLUMNS = 8
"""Of text on one page. A newspaper has no more."""
GUTTER_LINES = 5
"""Spaces in a paragraph do not end one exactly under another in so many lines."""
DIGIT = re.compile(r"\d")
CURRENCY_SIGNS = ("$", "€", "£", "¥")
_BOX, _ROTATION = attrgetter("box"), attrgetter("rotation")


def lines_of(words: Iterable[Word]) -> list[list[Word]]:
    """Groups the words that share a baseline: from top to bottom, and each line from left to right."""
    lines: list[list[Word]] = []
    line: list[Word] = []
    level, size = -math.inf, 0.0
    for baseline, word in sorted([(word.box[3] - DESCENT * word.size, word) for word in words], key=itemgetter(0)):
        if baseline != level or word.size != size:  # Most words are just like the one before.
            em = min(max(size, word.size), MAX_LINE_SIZE_RATIO * min(size, word.size))
            if not lines or baseline - level > LINE_DROP_EMS * em:
                lines.append(line := [])
                level, size = baseline, word.size
            elif size < SMALLER * word.size:  # What opened the line was a superscript.
                level, size = baseline, word.size
        line.append(word)
    for line in lines:
        line.sort(key=_BOX)
    return lines


def phrases_by_line(words: Iterable[Word], drawing: Drawing) -> list[list[Phrase]]:
    lines = [phrases_of(line, drawing.vertical_borders(line[0].box.y)) for line in lines_of(words)]
    for edge in _column_edges(lines):
        lines = [[part for phrase in line for part in _split_before(phrase, edge, CELL_GAP_EMS)] for line in lines]
    for edge in _edges_within_phrases(lines):
        lines = list(_split_at_narrow_gutter(lines, edge))
    return lines


def _column_edges(lines: list[list[Phrase]]) -> list[int]:
    """Where more lines of text start than run across. A gutter may be no wider than the spaces of a justified line."""
    boxes = [phrase.box for line in lines for phrase in line if phrase.length >= PHRASE_WORDS]
    starts = Counter(round(box[0]) for box in boxes).most_common(MAX_COLUMNS)
    return [
        edge
        for edge, count in starts
        if count >= SERIES and 0 < sum([box[0] + 1 < edge < box[2] for box in boxes]) < count
    ]


def _edges_within_phrases(lines: list[list[Phrase]]) -> list[int]:
    """Where words in the middle of several long phrases start after more than a space. A typewriter's do by chance."""
    starts: Counter[int] = Counter()
    for phrase in (phrase for line in lines for phrase in line if len(phrase.words) >= 2 * SERIES):
        if not phrase.words[0].font.monospaced:
            space, inner = SPACE_EMS * phrase.size, map(_BOX, phrase.words[SERIES - 1 : 1 - SERIES])
            starts.update([round(after[0]) for before, after in pairwise(inner) if after[0] - before[2] > space])
    return [edge for edge, count in starts.most_common(MAX_COLUMNS) if count > 1]


def _split_at_narrow_gutter(lines: list[list[Phrase]], edge: int) -> Iterator[list[Phrase]]:
    """Two columns of prose may be little more than a space apart. Then only the straight edge of the second tells."""

    def is_clear(line: list[Phrase]) -> bool:
        words = (word for phrase in line if phrase.box[0] < edge for word in phrase.words)
        return not any(word.box[0] + 1 < edge < word.box[2] + SPACE_EMS * word.size - 1 for word in words)

    for has_gutter, group in groupby(lines, is_clear):
        whole = list(group)
        if has_gutter and len(whole) >= GUTTER_LINES:
            split = [[part for phrase in line for part in _split_before(phrase, edge, 0)] for line in whole]
            # Lines that start with the same words have their spaces in the same places.
            openings = {
                DIGIT.sub("0", left.text)
                for line in split
                for left, right in pairwise(line)
                if abs(right.box[0] - edge) < 1 and min(left.length, right.length) >= SERIES
            }
            whole = split if len(openings) >= GUTTER_LINES else whole
        yield from whole


def _split_before(phrase: Phrase, edge: int, gutter_ems: float) -> list[Phrase]:
    for at, (before, word) in enumerate(pairwise(phrase.words), 1) if phrase.box[0] < edge < phrase.box[2] else ():
        if before.box[2] + gutter_ems * min(before.size, word.size) < edge <= word.box[0] + 1:
            return [Phrase(phrase.words[:at]), Phrase(phrase.words[at:])]
    return [phrase]


def phrases_of(line: list[Word], vertical_borders: Sequence[float] = ()) -> list[Phrase]:
    """Splits a line at its wide gaps, and wherever a vertical border stands between two words."""
    if len(line) == 1:
        return [Phrase(line)]
    gaps = [after[0] - before[2] for before, after in pairwise(map(_BOX, line))]
    left, right = line[0].box[0], line[-1].box[2]
    borders = sorted([x for x in vertical_borders if left < x < right]) if vertical_borders else ()
    if not borders and max(gaps) < SPACE_EMS * line[0].size and not any(map(_ROTATION, line)):
        return [Phrase(line)]  # Most lines are prose.
    groups = [[line[0]]]
    for index, (gap, word) in enumerate(zip(gaps, line[1:], strict=True)):
        before = line[index]
        is_divided = bool(borders) and _has_border(before.box, word.box, borders)
        is_apart = gap > SPACE_EMS * word.size and _is_wide(line, gaps, index)
        if is_divided or is_apart or word.rotation or before.rotation:
            groups.append([])
        groups[-1].append(word)
    if len(groups) == 2 and len(groups[1]) == 1 and not borders and _is_backward_item(line, gaps[-1]):
        return [Phrase(line)]
    return [Phrase(group) for group in groups]


def _is_backward_item(line: list[Word], gap: float) -> bool:
    """Whether the last word is the bullet or the number of right-to-left text, with a tab before it."""
    last = line[-1]
    is_mark = is_marker(last.text) or BACKWARD_NUMBERING.fullmatch(last.text)
    return bool(is_mark) and gap < INDENT_EMS * last.size and any(RIGHT_TO_LEFT.search(w.text) for w in line[:-1])


def _has_border(before: Box, after: Box, borders: Sequence[float]) -> bool:
    at = bisect_right(borders, max((before[0] + before[2]) / 2, before[2] - BORDER_OVERLAP_POINTS))
    return at < len(borders) and borders[at] < (after[0] + after[2]) / 2


def _is_wide(line: list[Word], gaps: list[float], index: int) -> bool:
    before, after, gap = line[index], line[index + 1], gaps[index]
    em = max(before.size, after.size)
    if before.text in CURRENCY_SIGNS and NUMERIC.fullmatch(after.text):
        # A sign that follows its own amount closely, as in "14,50 €", does not start the next one.
        return index > 0 and gaps[index - 1] < SPACE_EMS * em < gap and line[index - 1].text[-1].isdigit()
    if after.text in CURRENCY_SIGNS and index + 2 < len(line):
        return True
    both_numeric = bool(NUMERIC.fullmatch(before.text) and NUMERIC.fullmatch(after.text))
    if both_numeric and before.text[-1].isdigit() and after.text[0].isdigit() and gap > WIDE_SPACE_EMS * em:
        return True
    # A typist puts two spaces after a sentence, or to fill a line.
    may_be_two_spaces = after.font.monospaced and (before.text[-1] in ".,:;?!" or after.text[0].islower())
    if gap < (TWO_SPACES_EMS if may_be_two_spaces else CELL_GAP_EMS) * em:
        return False
    # A justified line stretches all its spaces alike.
    if gap < MAX_STRETCH_EMS * em and len(gaps) > 1 and 2 * sum(word.text[0].islower() for word in line) > len(line):
        return gap > UNEVEN_RATIO * min(gaps[near] for near in (index - 1, index + 1) if 0 <= near < len(gaps))
    return True
