"""Splits a zone into the blocks that stand side by side in it, such as two addresses, or a note beside a paragraph.

This is a recursive XY-cut: across at blank lines, and then down at the tallest gutter that parts no row.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from docsaga.participants.convert.pdf.boxes import Box, bands_of
from docsaga.participants.convert.pdf.words import (
    BLANK_EMS,
    CELL_GAP_EMS,
    CHECK_BOXES,
    LEVEL_EMS,
    MAX_STRETCH_EMS,
    NEAR_EMS,
    PHRASE_WORDS,
    SECTION_NUMBER,
    SERIES,
    SMALLER,
    UNEVEN_RATIO,
    Phrase,
    is_marker,
)
from docsaga.participants.convert.pdf.zones import COLUMN_EMS, MAX_SPLITS, Zone, in_reading_direction

MAX_GUTTERS = 40
"""Tried in one band. With more it is a table or a chart that was not recognised, and the first ones do."""
NOTE_NUMBER = re.compile(r"[\d⁰¹²³⁴-⁹*†‡]{1,3}|[a-z]")


class _Item(NamedTuple):
    box: Box
    phrase: Phrase | None
    """None for a table or a picture."""


class _Cut(NamedTuple):
    above: list[_Item]
    left: list[_Item]
    right: list[_Item]
    below: list[_Item]


def blocks_of(zone: Zone, is_code: Callable[[list[Phrase]], bool]) -> list[Zone]:
    """In reading order. What stands beside nothing stays together."""
    items = [_Item(phrase.box, phrase) for phrase in zone.phrases] + [_Item(box, None) for box in zone.objects]
    items.sort(key=lambda item: (item.box[1] + item.box[3], item.box[0]))
    if not zone.phrases:
        return [zone]
    em = sorted(phrase.size for phrase in zone.phrases)[len(zone.phrases) // 2]
    if next(_gaps(items, em), None) is None:
        return [zone]
    parts = _Splitter(em, is_code).split(items, MAX_SPLITS, is_beside=False)
    return [
        Zone([phrase for _, phrase in part if phrase], [box for box, phrase in part if not phrase], is_beside)
        for part, is_beside in parts
        if part
    ]


class _Splitter(NamedTuple):
    em: float
    is_code: Callable[[list[Phrase]], bool]
    """A program's comments line up too."""

    def split(self, items: list[_Item], depth: int, is_beside: bool) -> list[tuple[list[_Item], bool]]:
        """Each block, and whether it has another beside it."""
        blocks: list[tuple[list[_Item], bool]] = [([], is_beside)]
        for band in _bands(items, self.em):
            cut = _tallest_cut(band, self.em) if depth else None
            phrases = [phrase for _, phrase in cut.left + cut.right if phrase] if cut else []
            if cut is None or (phrases and self.is_code(phrases)):
                blocks[-1][0].extend(band)
                continue
            (first, _), *others = self.split(cut.above, depth - 1, is_beside)
            blocks[-1][0].extend(first)
            blocks += others
            for left, right in _entries(cut.left, cut.right, self.em):
                for side in in_reading_direction(left, right, phrases):
                    blocks += self.split(side, depth - 1, is_beside=True)
            blocks += self.split(cut.below, depth - 1, is_beside)
        return blocks


def _bands(items: list[_Item], em: float) -> list[list[_Item]]:
    """Splits where all is blank. A line of captions stays with the blocks under them."""
    bands = bands_of(sorted(items, key=lambda item: item.box.top), lambda item: item.box, BLANK_EMS * em)
    joined = bands[:1]
    for band in bands[1:]:
        if _are_captions(joined[-1], band, em):
            joined[-1] = joined[-1] + band
        else:
            joined.append(band)
    return [sorted(band, key=lambda item: (item.box.y, item.box.left)) for band in joined]


def _are_captions(line: list[_Item], band: list[_Item], em: float) -> bool:
    if len(line) < 2 or line[-1].box.top > line[0].box.y or band[0].box.top - line[0].box.bottom > NEAR_EMS * em:
        return False
    under = [[item for item in band if item.box.intersection(caption.box).width > 0] for caption in line]
    are_labels = all(
        caption.phrase and (_is_label(caption.phrase) or (len(items) == 1 and _is_value(items[0], caption.phrase)))
        for caption, items in zip(line, under, strict=True)
    )
    return all(len(items) > (0 if are_labels else 1) for items in under) and sum(map(len, under)) <= len(band)


def _is_value(item: _Item, caption: Phrase) -> bool:
    """Whether it is a field or in larger type, and starts right under the caption."""
    box, phrase = item
    is_marked = phrase is not None and (phrase.words[0].is_value or caption.size < SMALLER * phrase.size)
    return is_marked and abs(box.left - caption.box.left) < caption.size / 2


def _gaps(items: list[_Item], em: float) -> Iterator[tuple[int, float, float]]:
    """Wherever an item stands beside the next: its index, and the edges of the space between them."""
    for index, ((one, first), (other, second)) in enumerate(pairwise(items)):
        if other[0] < one[0]:
            one, other, first = other, one, second
        is_beside = other[0] - one[2] > CELL_GAP_EMS * em and max(one[1], other[1]) - min(one[3], other[3]) < em / 2
        if is_beside and not (first and (is_marker(first.text) or NOTE_NUMBER.fullmatch(first.text))):
            yield index, one[2], other[0]


def _tallest_cut(band: list[_Item], em: float) -> _Cut | None:
    cuts: list[_Cut] = []
    tried: list[tuple[range, float, float]] = []
    for index, left, right in _gaps(band, em):
        if len(tried) > MAX_GUTTERS or any(index in span and left <= a and b <= right for span, a, b in tried):
            continue
        span, left, right = _gutter(band, index, left, right, em)
        tried.append((span, left, right))
        inside = band[span.start : span.stop]
        sides = [item for item in inside if item.box.left < left], [item for item in inside if item.box.left >= left]
        if all(sides) and _are_blocks(*sides, right - left, em):
            cuts.append(_Cut(band[: span.start], *sides, band[span.stop :]))
    return max(cuts, key=lambda cut: len(cut.left) + len(cut.right), default=None)


def _gutter(band: list[_Item], index: int, left: float, right: float, em: float) -> tuple[range, float, float]:
    """The items that a space runs between, up and down from one of them, and how narrow it gets."""
    ends = []
    for step, at in ((-1, index), (1, index + 1)):
        while 0 <= at + step < len(band):
            box = band[at + step].box
            narrowed = max((left, min(right, box.left)), (max(left, box.right), right), key=lambda e: e[1] - e[0])
            if narrowed[1] - narrowed[0] < CELL_GAP_EMS * em:
                # The rest of the line that ends the gutter is outside it too.
                while at not in (index, index + 1) and abs(band[at].box.y - box.y) < LEVEL_EMS * em:
                    at -= step
                break
            (left, right), at = narrowed, at + step
        ends.append(at)
    return range(ends[0], ends[1] + 1), left, right


def _are_blocks(left: list[_Item], right: list[_Item], gutter: float, em: float) -> bool:
    """Whether the two sides are read in turn. If not, each line on the right goes with that on its left."""
    if any(phrase is None for _, phrase in left + right):
        return True
    lefts, rights = [row[-1] for row in _rows(left)], [row[0] for row in _rows(right)]
    if max(len(lefts), len(rights)) < 2:
        return not SMALLER < lefts[0].size / rights[0].size < 1 / SMALLER and gutter > MAX_STRETCH_EMS * em
    if min(len(lefts), len(rights)) > 1 and _are_tagged_in_turn(lefts, rights):
        return True
    pairs = [(one, other) for one in lefts for other in rights if _are_level(one, other)]
    if sum(_is_key(one, other) for one, other in pairs) > len(pairs) / 2:
        return False
    if min(len(lefts), len(rights)) == 1 and pairs:  # A tab in one line, or a stretched space.
        is_term = len(lefts) == 1 and rights[0] is pairs[0][1]
        return (is_term or gutter > MAX_STRETCH_EMS * em) and not any(is_marker(p.words[0].text) for p in lefts)
    if (
        len(pairs) < SERIES
        and gutter < MAX_STRETCH_EMS * em
        and any(map(_is_stretched, _rows(sorted(left + right, key=lambda item: item.box.y))))
    ):
        return False
    if len(pairs) < max(len(lefts), len(rights)):
        return True
    has_captions = all(_is_label(side[0]) and not _is_label(side[1]) for side in (lefts, rights))
    has_captions |= all(side[0].size < SMALLER * side[1].size for side in (lefts, rights))
    has_captions |= all(side[1].words[0].is_value > side[0].words[0].is_value for side in (lefts, rights))
    # Labels with their values to the right make two columns, or four.
    has_captions |= all(len(row) == 2 for row in _rows(right)) and len(left) == len(lefts)
    is_flush = any(max(edges) - min(edges) < LEVEL_EMS * em for edges in zip(*(p.box[::2] for p in lefts), strict=True))
    return (
        has_captions
        or not is_flush
        or gutter > COLUMN_EMS * em
        or not all(one.length <= PHRASE_WORDS and _is_wordy(one) for one in lefts)
    )


def _rows(side: list[_Item]) -> list[list[Phrase]]:
    """Its phrases line by line, each from left to right."""
    rows: list[list[Phrase]] = []
    for phrase in (phrase for _, phrase in side if phrase):
        if not rows or not _are_level(rows[-1][0], phrase):
            rows.append([])
        rows[-1].append(phrase)
    return [sorted(row, key=lambda phrase: phrase.box) for row in rows]


def _are_tagged_in_turn(lefts: list[Phrase], rights: list[Phrase]) -> bool:
    """Whether the tags have all of one side before any of the other, and neither side is a column of labels."""
    first, second = sorted(sorted(phrase.words[0].rank for phrase in side) for side in (lefts, rights))
    return 0 <= first[0] <= first[-1] < second[0] and not all(map(_is_key, lefts, rights))


def _is_stretched(row: list[Phrase]) -> bool:
    """Whether it is one justified line, whose spaces are all as wide as a gutter."""
    gaps = [after.box.left - before.box.right for before, after in pairwise(w for phrase in row for w in phrase.words)]
    return len(gaps) >= PHRASE_WORDS and CELL_GAP_EMS * row[0].size < max(gaps) < UNEVEN_RATIO * min(gaps)


def _are_level(one: Phrase, other: Phrase) -> bool:
    return abs(one.words[0].baseline - other.words[0].baseline) < LEVEL_EMS * min(one.size, other.size)


def _is_label(phrase: Phrase) -> bool:
    return phrase.length <= PHRASE_WORDS and not phrase.is_numeric and (phrase.text[-1] == ":" or phrase.bold)


def _is_wordy(phrase: Phrase) -> bool:
    return phrase.text[0].isalpha() and not any(map(str.isdigit, phrase.text))


def _is_key(left: Phrase, right: Phrase) -> bool:
    """Whether it says what the phrase on its right is, or numbers it."""
    if is_marker(left.text) or SECTION_NUMBER.fullmatch(left.text) or NOTE_NUMBER.fullmatch(left.text):
        return True
    if any(word.text in CHECK_BOXES for word in left.words + right.words):  # An answer stays with its question.
        return True
    return (_is_label(left) and not _is_label(right)) or (right.is_numeric and not left.is_numeric)


def _entries(left: list[_Item], right: list[_Item], em: float) -> Iterator[tuple[list[_Item], list[_Item]]]:
    """Terms or dates, spread down the left, each stay with the text that starts level with them."""
    cuts = [
        term.box.top
        for above, term in pairwise(left)
        if term.box.top - above.box.bottom > BLANK_EMS * em
        and any(
            before.phrase
            and item.phrase
            and term.phrase
            and _are_level(term.phrase, item.phrase)
            and (before.phrase.ends_sentence or not item.phrase.text[0].islower())
            and -LEVEL_EMS * em < item.box.top - before.box.bottom < BLANK_EMS * em
            for before, item in pairwise(right)
        )
    ]
    for top, bottom in pairwise([float("-inf"), *cuts, float("inf")]):
        yield [item for item in left if top < item.box.y <= bottom], [i for i in right if top < i.box.y <= bottom]
