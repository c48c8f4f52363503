"""Splits a page at the gutters between its columns of prose, into zones that are each read from top to bottom."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple, TypeVar

from docsaga.participants.convert.pdf.boxes import Box, bands_of, bounding_box
from docsaga.participants.convert.pdf.rules import Rule
from docsaga.participants.convert.pdf.words import (
    BLANK_EMS,
    INDENT_EMS,
    LEVEL_EMS,
    NEAR_EMS,
    PHRASE_WORDS,
    RIGHT_TO_LEFT,
    SENTENCE_WORDS,
    SERIES,
    SMALLER,
    WIDE_SPACE_EMS,
    Phrase,
    is_marker,
)

Side = TypeVar("Side")

NARROWEST_PROSE_EMS = 9
"""Three or four words to a line. A narrower column is that of a table."""
COLUMN_EMS = 12
"""A newspaper's column is wider, and most cells are narrower."""
NEIGHBOUR_EMS = 7
"""What is narrower than this beside prose is a label or a note, and no column."""
SHORTEST_LINE_EMS = 4
"""A shorter phrase says nothing about where a column's edges are."""
FULL_LINE_SHARE = 0.7
"""Of the longest line. A ragged margin leaves less than the rest free."""
FULL_LINES_SHARE = 0.6
"""Of the lines of prose. The others end its paragraphs."""
RUNNING_ON_SHARE = 0.4
"""Of the lines of prose, so many start with a small letter, even in German."""
BLANK_LINE_EMS = 1.3
"""A space higher than this is an empty line."""
STACK_GAP_EMS = 1.1
"""Between the lines of a paragraph, even with double spacing, there is less."""
HEADER_EMS = 2.6
"""A running header or footer has at most two lines."""
TABLE_EMS = 18
"""Between two rules, a gutter shorter than these fifteen lines is inside a table."""
LABEL_LINES = 2.5
"""The labels of a table's rows have, on average, no more."""
MAX_SPLITS = 20
"""One within another. No layout needs more, and each goes over the phrases again."""
MAX_TRIED = 12
"""Blocks of prose, the longest first, beside which a gutter is looked for."""


class Zone(NamedTuple):
    phrases: list[Phrase]
    objects: list[Box]
    """Tables and pictures."""
    is_beside: bool = False
    """It is a block with another beside it, and no column of the page."""


def zones_of(phrases: list[Phrase], objects: list[Box], rules: list[Rule]) -> list[Zone]:
    """In reading order."""
    return _split(Zone(sorted(phrases, key=lambda phrase: phrase.box.y), objects), rules, MAX_SPLITS)


def in_reading_direction(left: Side, right: Side, phrases: list[Phrase]) -> tuple[Side, Side]:
    """`phrases` are those of both sides."""
    is_backwards = 2 * sum(bool(RIGHT_TO_LEFT.search(phrase.text)) for phrase in phrases) > len(phrases)
    return (right, left) if is_backwards else (left, right)


def is_prose(lines: list[Phrase]) -> bool:
    """Whether lines, one under another, are sentences that wrap and not a column of labels."""
    if len(lines) < SERIES:
        return False
    widest = max(line.box.width for line in lines)
    full = [line for line in lines if line.box.width > FULL_LINE_SHARE * widest and line.length >= SERIES]
    if widest < NARROWEST_PROSE_EMS * lines[0].size or len(full) < FULL_LINES_SHARE * len(lines):
        return False
    runs_on = sum(line.text[0].isalpha() and not line.text[0].isupper() for line in lines[1:])
    return runs_on >= RUNNING_ON_SHARE * (len(lines) - 1) or all(line.length > SENTENCE_WORDS for line in full)


def _split(zone: Zone, rules: list[Rule], depth: int) -> list[Zone]:
    gutter = _tallest_gutter(zone, rules) if depth else None
    if gutter is None:
        return [zone] if zone.phrases or zone.objects else []
    above, left, right, below = parts = [Zone([], []) for _ in ("above", "left", "right", "below")]

    def part_of(box: Box) -> Zone:
        return above if box.y < gutter.start else below if box.y > gutter.end else parts[1 + (box.x > gutter.position)]

    for phrase in zone.phrases:
        part_of(phrase.box).phrases.append(phrase)
    for box in zone.objects:
        part_of(box).objects.append(box)
    left, right = in_reading_direction(left, right, left.phrases + right.phrases)
    return [piece for part in (above, left, right, below) for piece in _split(part, rules, depth - 1)]


def _tallest_gutter(zone: Zone, rules: list[Rule]) -> Rule | None:
    heights = [phrase.box.y for phrase in zone.phrases]
    gutters = [gutter for box in zone.objects[:MAX_TRIED] for gutter in _gutters_beside(box, zone, rules)]
    for lines in nlargest(MAX_TRIED, filter(is_prose, _stacks(zone.phrases)), key=len):
        block, em = bounding_box(line.box for line in lines), lines[0].size
        level = zone.phrases[bisect_left(heights, block.top) : bisect_right(heights, block.bottom)]
        others = [phrase for phrase in level if not is_marker(phrase.text)]
        on_left = [phrase.box for phrase in others if phrase.box.right < block.left]
        on_right = [phrase.box for phrase in others if phrase.box.left > block.right]
        for beside in (on_left, on_right):
            if (
                len({round(box.y / em) for box in beside}) < max(2, len(lines) / 2)
                or bounding_box(beside).width < NEIGHBOUR_EMS * em
            ):
                continue
            clearance, neighbour = LEVEL_EMS * em, bounding_box(beside)
            left, right = (neighbour, block) if beside is on_left else (block, neighbour)
            # Another line of either column may be longer, so the gutter is tried beside both.
            for position in (left.right + clearance, right.left - clearance)[:: 1 if beside is on_left else -1]:
                known = any(abs(old.position - position) < clearance and old.reaches(block.y) for old in gutters)
                if not known and (gutter := _gutter(zone, rules, position, block, em)):
                    gutters.append(gutter)
    return max(gutters, key=lambda gutter: gutter.length, default=None)


def _gutters_beside(box: Box, zone: Zone, rules: list[Rule]) -> Iterator[Rule]:
    """Prose may flow around a table or a picture."""
    level = [phrase for phrase in zone.phrases if box.top < phrase.box.y < box.bottom]
    for on_left in (True, False):
        lines = [p for p in level if (p.box.right < box.left if on_left else p.box.left > box.right)]
        if is_prose(lines):
            edge = bounding_box(line.box for line in lines)
            x = (edge.right + box.left if on_left else edge.left + box.right) / 2
            yield from filter(None, [_gutter(zone, rules, x, box, lines[0].size)])


def _stacks(phrases: list[Phrase]) -> list[list[Phrase]]:
    """The runs of phrases that stand closely one under another, with an edge in common."""
    stacks: list[list[Phrase]] = []
    recent: list[list[Phrase]] = []
    for phrase in phrases:
        box, em = phrase.box, phrase.size
        if phrase.is_numeric or box.width < SHORTEST_LINE_EMS * em:
            continue
        recent = [stack for stack in recent if box.top - stack[-1].box.bottom < STACK_GAP_EMS * em]
        for stack in recent:
            last = stack[-1].box
            is_flush = abs(last.left - box.left) < INDENT_EMS * em or abs(last.right - box.right) < WIDE_SPACE_EMS * em
            if is_flush and last.y < box.top:
                stack.append(phrase)
                break
        else:
            stacks.append([phrase])
            recent.append(stacks[-1])
    return stacks


def _gutter(zone: Zone, rules: list[Rule], x: float, block: Box, em: float) -> Rule | None:
    """How far the white space at `x` runs up and down from a block of prose."""
    boxes = [phrase.box for phrase in zone.phrases] + zone.objects
    ruled = [rule.position for rule in rules if rule.start + em < x < rule.end - em]
    stops = [box.y for box in boxes if box.left < x < box.right] + ruled
    if any(block.top < y < block.bottom for y in stops):
        return None
    top = max((y for y in stops if y <= block.top), default=float("-inf"))
    bottom = min((y for y in stops if y >= block.bottom), default=float("inf"))
    if top in ruled and bottom in ruled and bottom - top < TABLE_EMS * em:
        return None
    # Rules that end at the gutter show that a table on each side of it is not one table across both.
    boxes += [
        Box(start, y, end, y)
        for y, start, end in rules
        if end - start > COLUMN_EMS * em and min(abs(start - x), abs(end - x)) < NEAR_EMS * em
    ]
    between = [box for box in boxes if top + LEVEL_EMS * em < box.y < bottom - LEVEL_EMS * em]
    bands = bands_of(sorted(between, key=lambda box: box.top), lambda box: box, BLANK_LINE_EMS * em)
    home = next((index for index, band in enumerate(bands) if bounding_box(band).bottom > block.y), None)
    if home is None:
        return None
    first, last = home, home
    while first and _is_in_columns(bands[first - 1], x, em, is_outermost=first == 1):
        first -= 1
    while last + 1 < len(bands) and _is_in_columns(bands[last + 1], x, em, is_outermost=last + 2 == len(bands)):
        last += 1
    inside = _trimmed(bands[first : last + 1], bands[first - 1] if first else [], block, x, em)
    if all(box.x < x for box in inside) or all(box.x > x for box in inside):
        return None
    gutter = Rule(x, min(box.y for box in inside), max(box.y for box in inside))
    on_left = [phrase for phrase in zone.phrases if gutter.start <= phrase.box.y <= gutter.end and phrase.box.x < x]
    return None if block not in zone.objects and _starts_with_labels(on_left, em) else gutter


def _trimmed(bands: list[list[Box]], over: list[Box], block: Box, x: float, em: float) -> list[Box]:
    """The boxes of two columns, without what only stands over or under both, but with any titles from `over`."""
    parts = bands_of([box for band in bands for box in band], lambda box: box, BLANK_EMS * em)
    level = [at for at, part in enumerate(parts) if bounding_box(part).intersection(block).height > 0] or [0]
    first = max(_outer(parts, range(level[0]), x, em), default=-1) + 1
    stop = min(_outer(parts, range(len(parts) - 1, level[-1], -1), x, em), default=len(parts))
    is_title = stop - 1 > level[-1] and len(parts[stop - 1]) == 1  # Of what is under both columns.
    stop -= stop < len(parts) and is_title
    # Both columns may end in short lines, such as those of a list. What is under both has an empty line above it.
    while stop < len(parts) and parts[stop][0].top - bounding_box(parts[stop - 1]).bottom < NEAR_EMS * em:
        stop += 1
    over = parts[first - 1] if first else over
    titles = over if over and _are_titles(over, parts[first], x, em) else []
    return titles + [box for part in parts[first:stop] for box in part]


def _outer(bands: list[list[Box]], inwards: range, x: float, em: float) -> Iterator[int]:
    """The bands before any prose that have short lines on both sides, as a paper's authors or a menu do."""
    for at in inwards:
        if any(box.width > COLUMN_EMS * em for box in bands[at]):
            return
        if len({box.x < x for box in bands[at]}) > 1:
            yield at


def _are_titles(band: list[Box], below: list[Box], x: float, em: float) -> bool:
    """Whether each column has a line of its own over it, which is nearer and no smaller than a running header is."""
    is_near = below[0].top - bounding_box(band).bottom < NEAR_EMS * em and all(
        box.height > SMALLER * em for box in band
    )
    are_flush = all(any(min(abs(title.left - box.left), abs(title.x - box.x)) < em for box in below) for title in band)
    is_short = bounding_box(band).height < HEADER_EMS * max(box.height for box in band)
    return is_near and is_short and are_flush and len({box.x < x for box in band}) > 1


def _starts_with_labels(phrases: list[Phrase], em: float) -> bool:
    """Short labels, spread down the left edge, head the rows of a table whose other cells wrap like prose."""
    edge = min((phrase.box.left for phrase in phrases), default=0)
    first = [phrase for phrase in phrases if phrase.box.left < edge + INDENT_EMS * em]
    labels = 1 + sum(below.box.top - above.box.bottom > BLANK_EMS * em for above, below in pairwise(first))
    is_text = 2 * sum(phrase.text[0].isalpha() and phrase.size > SMALLER * em for phrase in first) > len(first)
    are_short = len(first) <= LABEL_LINES * labels and sum(p.length for p in first) < PHRASE_WORDS * len(first)
    return is_text and labels >= SERIES and are_short


def _is_in_columns(band: list[Box], x: float, em: float, is_outermost: bool) -> bool:
    """A running header or footer is not, and neither is a table with cells on both sides."""
    if is_outermost and bounding_box(band).height < HEADER_EMS * em:
        return False
    if 2 * sum(box.width > COLUMN_EMS * em for box in band) > len(band):
        return True
    sides = [[box for box in band if (box.x > x) == on_right] for on_right in (False, True)]
    return not all(
        2 * sum(abs(a.y - b.y) < LEVEL_EMS * em for a, b in pairwise(side)) >= len(side) - 2 > 0 for side in sides
    )
