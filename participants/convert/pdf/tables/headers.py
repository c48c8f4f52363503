"""Reads the header of a table with no grid, in which a heading may wrap, or stand over several columns."""

from dataclasses import dataclass
from itertools import pairwise

from docsaga.participants.convert.pdf.rules import Rule
from docsaga.participants.convert.pdf.tables.columns import Columns, Line
from docsaga.participants.convert.pdf.tables.table import FoundCell
from docsaga.participants.convert.pdf.words import LEVEL_EMS, SPACE_EMS, Phrase, Word

FLUSH_EMS, FLUSH_GAP_EMS = 0.1, 0.3
"""A word that ends within the first of its column's edge, with more than a thin space after it, ends its cell."""
TYPED_SPACE_EMS = 0.9
"""One space of a typewriter is narrower, and two are wider."""
STUB_COLUMNS = (1, 2, 3)
"""How many columns of labels may come before the repeated groups."""
CENTRED_SHARE = 0.3
"""Of the distance between two columns. A heading that is further off the middle of some is over others."""


@dataclass
class _Heading:
    words: list[Word]
    span: range
    tier: int
    is_underlined: bool


def header_cells(lines: list[Line], columns: Columns, rules: list[Rule]) -> list[FoundCell]:
    lines = [[part for phrase in line for part in split_at_gutters(phrase, columns)] for line in lines]
    headings: list[_Heading] = []
    lowest: dict[int, _Heading] = {}
    for number, line in enumerate(lines):
        below = [phrase for later in lines[number + 1 :] for phrase in later]
        underlines = [_underline(phrase, line, below, rules) for phrase in line]
        spans = _spans(line, underlines, below, columns)
        for phrase, span, underline in zip(line, spans, underlines, strict=True):
            above = [lowest[column] for column in span if column in lowest]
            if above and _wraps(above[0], span, phrase, line, columns):
                above[0].words += phrase.words
                above[0].is_underlined = underline is not None
                continue
            tier = max((heading.tier + 1 for heading in above), default=0)
            headings.append(_Heading(list(phrase.words), span, tier, underline is not None))
            lowest |= dict.fromkeys(span, headings[-1])
    depth = max((heading.tier + 1 for heading in headings), default=0)
    return [
        FoundCell(h.words, h.tier, h.span.start, depth - h.tier if _is_leaf(h, lowest) else 1, len(h.span))
        for h in headings
    ]


def split_at_gutters(phrase: Phrase, columns: Columns) -> list[Phrase]:
    """Neighbouring cells may come nearer to each other than the gap that ends a phrase."""
    if len(columns.touched(phrase.box)) < 2:
        return [phrase]
    edges, groups = columns.edges, [[phrase.words[0]]]
    for before, word in pairwise(phrase.words):
        column, gap = columns.of(before.box)[-1], word.box.left - before.box.right
        is_flush = abs(before.box.right - edges[column][1]) < FLUSH_EMS * word.size and gap > FLUSH_GAP_EMS * word.size
        is_wide = gap > (TYPED_SPACE_EMS if word.font.monospaced else SPACE_EMS) * word.size
        if column < columns.of(word.box)[-1] and (is_wide or is_flush):
            groups.append([])
        groups[-1].append(word)
    return list(map(Phrase, groups))


def _is_leaf(heading: _Heading, lowest: dict[int, _Heading]) -> bool:
    return all(lowest[column] is heading for column in heading.span)


def _wraps(above: _Heading, span: range, phrase: Phrase, line: Line, columns: Columns) -> bool:
    alone_under_it = sum(columns.of(other.box)[0] in above.span for other in line) == 1
    inside = span.start >= above.span.start and span.stop <= above.span.stop
    is_second_line = len(span) > 1 and inside and alone_under_it
    return (span == above.span and len(span) == 1) or (is_second_line and not above.is_underlined)


def _underline(phrase: Phrase, line: Line, below: list[Phrase], rules: list[Rule]) -> Rule | None:
    """A rule right under this heading alone, with more headings under it."""
    floor = min(
        (other.box.y for other in below if other.box.intersection(phrase.box).width > -phrase.size), default=None
    )
    for rule in rules:
        under = phrase.box.y < rule.position < (floor or phrase.box.bottom + phrase.size) and rule.reaches(phrase.box.x)
        if below and under and sum(rule.reaches(other.box.x) for other in line) == 1:
            return rule
    return None


def _spans(line: Line, underlines: list[Rule | None], below: list[Phrase], columns: Columns) -> list[range]:
    spans = [columns.of(phrase.box) for phrase in line]
    if not below:
        return spans
    edges = columns.edges
    over_values = [index for index, span in enumerate(spans) if span.start > 0]
    groups = _repeated_groups(len(over_values), below, columns)
    if groups and all(spans[index].start in group for index, group in zip(over_values, groups, strict=True)):
        return spans[: len(spans) - len(groups)] + groups
    for index, (phrase, rule) in enumerate(zip(line, underlines, strict=True)):
        if spans[index].start == 0 and len(spans[index]) == 1:
            continue
        ruled = [
            at for at, (left, right) in enumerate(edges) if rule and rule.overlap(left, right) > (right - left) / 2
        ]
        if len(ruled) > 1 and rule and rule.length > phrase.box.width + LEVEL_EMS * phrase.size:
            spans[index] = range(max(ruled[0], min(1, spans[index].start)), ruled[-1] + 1)
        elif len(columns.touched(phrase.box)) != 1 or _stands_alone(phrase, line, below, columns):
            first = spans[index - 1].stop if index else min(1, spans[index].start)
            stop = spans[index + 1].start if index + 1 < len(line) else len(edges)
            spans[index] = _centred(phrase, columns, range(first, stop), line) or spans[index]
    return spans


def _repeated_groups(count: int, below: list[Phrase], columns: Columns) -> list[range]:
    """If the headings below repeat as often as this line has headings, each of these stands over one repetition."""
    labels = [""] * len(columns)
    for phrase in below:
        if len(span := columns.of(phrase.box)) == 1:
            labels[span.start] += phrase.text
    for first in STUB_COLUMNS:
        size, rest = divmod(len(labels) - first, max(1, count))
        if count > 1 and size > 1 and not rest and all(labels[first:]) and labels[first:] == labels[-size:] * count:
            return [range(start, start + size) for start in range(first, len(labels), size)]
    return []


def _stands_alone(phrase: Phrase, line: Line, below: list[Phrase], columns: Columns) -> bool:
    """Whether a heading over one column is more likely a group's than the first line of that column's own."""
    column = columns.of(phrase.box).start
    beside = {at for other in line for at in columns.of(other.box)} & {column - 1, column + 1}
    next_line = {at: other for other in below if other.box.top < below[0].box.y for at in columns.of(other.box)}
    if beside or column < 2 or not {column - 1, column, column + 1} <= next_line.keys():
        return False
    return not next_line[column].text[0].islower() and next_line[column].text[0] != "("


def _centred(phrase: Phrase, columns: Columns, free: range, line: Line) -> range | None:
    """The most columns that the heading is centred over, among those that are nearer to it than to its neighbours."""
    edges, touched = columns.edges, columns.touched(phrase.box)
    others = [other.box.x for other in line if other is not phrase and len(columns.touched(other.box)) != 1]
    centres = {at: sum(edges[at]) / 2 for at in free}
    own = [
        at for at, x in centres.items() if all(abs(x - phrase.box.x) < abs(x - other) + phrase.size for other in others)
    ]
    fitting = [
        range(first, last + 1)
        for first in own
        for last in own
        if first < last
        and (not touched or (first <= touched.start and touched[-1] <= last))
        and abs((edges[first][0] + edges[last][1]) / 2 - phrase.box.x)
        < CENTRED_SHARE * (centres[last] - centres[first]) / (last - first)
    ]
    return max(fitting, key=len, default=None)
