"""Writes stacked fractions and roots on one line, and finds the formulas that cannot be written so."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.limits import PROSE_WORD, with_limits
from docsaga.participants.convert.pdf.lines import lines_of, phrases_of
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.rules import MIN_LENGTH_POINTS, TOLERANCE_POINTS, Drawing, Rule
from docsaga.participants.convert.pdf.scripts import appended, fraction, with_scripts
from docsaga.participants.convert.pdf.spelling import is_shifted
from docsaga.participants.convert.pdf.strokes import STRIKE_EMS
from docsaga.participants.convert.pdf.words import (
    BULLET,
    CELL_GAP_EMS,
    LEVEL_EMS,
    NEAR_EMS,
    SERIES,
    UNKNOWN,
    WIDE_SPACE_EMS,
    Phrase,
    Word,
    WordIndex,
)

TALL_SIGN = re.compile("[∑∏∐∫-∳⋀-⋃⨀-⨆√⌠⌡⎛-⎳\uf8e5-\uf8fe]")
"""The signs that take limits or grow with what they enclose, and their pieces."""
RELATION = re.compile("[=<>≈≠≡≤≥∝∼∈→⇒]")
TERM = re.compile(r"[0-9.,]+|\w[⁰¹²³⁴-⁹₀-₉]*")
"""What needs no brackets above or below a slash, or after a root sign."""
MAX_BAR_POINTS = 300
"""A longer rule parts the page or a table."""
PART_POINTS = 20
"""The centres of a numerator and a denominator are nearer than this to their bar."""
AXIS_EMS = (0.1, 0.55)
"""A fraction's bar lies between these heights over the baseline of the words beside it."""
REACH_EMS = (1.2, 0.4)
"""The parts of one formula are nearer than this to each other, across and down."""
FORMULA_WORDS = 2
"""A formula may have so many words in it, such as "for all" or "otherwise"."""
MAX_PARTS = 500
"""Of all formulas on a page. More short phrases than this are a table."""


class Formulas(NamedTuple):
    words: list[Word]
    """With scripts and fractions joined, and without the words of `regions`."""
    drawing: Drawing
    """Without the formulas' bars."""
    regions: list[Box]
    """Of the formulas that cannot be written."""


def read_formulas(page: Page, words: list[Word], drawing: Drawing) -> Formulas:
    bars = [rule for rule in drawing.horizontal if rule.length < MAX_BAR_POINTS]
    bars += [Rule(box.y, box.left, box.right) for box in (graphic.box for graphic in page.graphics) if _is_short(box)]
    words, used = _with_fractions(words, bars, drawing) if bars else (words, [])
    words = with_scripts(with_limits(words))
    regions = []
    text = "".join([word.text for word in words])
    if (RELATION.search(text) or TALL_SIGN.search(text) or UNKNOWN in text) and any(map(_is_mathematical, words)):
        bars = [bar for bar in bars if bar not in used]
        for cluster in _clusters(words):
            if _is_stacked(cluster, bars, drawing):
                own = [word for phrase in cluster for word in phrase.words]
                regions.append(bounding_box([*(word.box for word in own), *_ink_boxes(page, own)]))
                words = [word for word in words if not regions[-1].contains_centre_of(word.box)]
        used += _bracket_roots(words, bars)
    boxes = [region.padded(TOLERANCE_POINTS) for region in regions]
    used += [rule for rule in drawing.horizontal if any(_lies_in(rule, box) for box in boxes)]
    return Formulas(words, drawing.without(set(used)), regions)


def _is_short(box: Box) -> bool:
    """Whether it is a bar too short to count as a rule, as that under one digit is."""
    return box[2] - box[0] <= MIN_LENGTH_POINTS and box[2] - box[0] > 2 * (box[3] - box[1])


def _lies_in(rule: Rule, box: Box) -> bool:
    return box.top < rule.position < box.bottom and box.left < rule.start and rule.end < box.right


def _with_fractions(words: list[Word], bars: list[Rule], drawing: Drawing) -> tuple[list[Word], list[Rule]]:
    """Also returns their bars."""
    index = WordIndex(words)
    replaced: dict[Word, Word | None] = {}
    used = []
    for bar in sorted(bars, key=lambda bar: bar.length):
        parts = _parts(bar, index)
        if not parts or any(word in replaced for part in parts for word in part):
            continue
        own = {*parts[0], *parts[1]}
        beside = _on_axis(bar, index, own)
        is_border = any(bar.reaches(rule.position) and rule.reaches(bar.position) for rule in drawing.vertical)
        if is_border or not (beside or all(any(word.font.mathematical for word in part) for part in parts)):
            continue
        above, below = ([word for word in words if word in part] for part in parts)  # As they were drawn.
        replaced |= dict.fromkeys(own)
        replaced[above[0]] = _fraction(above, below, bar, beside)
        used.append(bar)
    return ([found for word in words if (found := replaced.get(word, word))] if used else words), used


def _parts(bar: Rule, index: WordIndex) -> tuple[list[Word], list[Word]] | None:
    """What is centred closely over and under a bar, if the wider of the two fills it."""
    y, start, end = bar
    parts = []
    for top, bottom in ((y - PART_POINTS, y), (y, y + PART_POINTS)):
        near = index.inside(Box(start, top, end, bottom))
        if any(abs(word.box.y - y) < STRIKE_EMS * word.size for word in near):
            return None
        if not (part := [word for word in near if abs(word.box.y - y) < word.size + 1]):
            return None
        part += [word for word in near if word not in part and any(_is_script_of(word, base) for base in part)]
        if any(_is_over(one, other) for one in part for other in part):  # A fraction within this one.
            return None
        box, em = bounding_box(word.box for word in part), max(word.size for word in part)
        if abs(box.x - (start + end) / 2) > LEVEL_EMS * em or box.width > bar.length + LEVEL_EMS * em:
            return None
        parts.append((part, bar.length - box.width < CELL_GAP_EMS * em))
    (above, fills_above), (below, fills_below) = parts
    return (above, below) if fills_above or fills_below else None


def _is_script_of(word: Word, base: Word) -> bool:
    return is_shifted(word, base) and abs(word.box.left - base.box.right) < LEVEL_EMS * base.size


def _is_over(one: Word, other: Word) -> bool:
    return one.box.left < other.box.x < one.box.right and one.box.y < other.box.top


def _on_axis(bar: Rule, index: WordIndex, own: set[Word]) -> Word | None:
    """A word of the line that the fraction is in. A sum under its column of figures has none."""
    least, most = AXIS_EMS
    for word in index.between(bar.position - PART_POINTS, bar.position + PART_POINTS):
        gap = max(word.box.left - bar.end, bar.start - word.box.right)
        is_level = least * word.size < word.baseline - bar.position < most * word.size
        if word not in own and is_level and -LEVEL_EMS * word.size < gap < CELL_GAP_EMS * word.size:
            return word
    return None


def _fraction(above: list[Word], below: list[Word], bar: Rule, beside: Word | None) -> Word:
    numerator, denominator = _term(above), _term(below)
    size = beside.size if beside else numerator.size
    top = beside.box.top if beside else bar.position - size / 2
    whole = replace(numerator, box=Box(bar.start, top, bar.end, top + size), size=size, glyphs=(), is_tall=True)
    if numerator.text.isdecimal() and denominator.text.isdecimal():
        whole.text = fraction(numerator.text, denominator.text)
    else:
        appended(whole, "/", denominator)
    return whole


def _term(words: list[Word]) -> Word:
    """As one word, in brackets if it needs them."""
    first, *others = with_scripts(words)
    for word in others:
        appended(first, " ", word)
    if TERM.fullmatch(first.text):
        return first
    bracketed = appended(replace(first, text="", scripts=()), "(", first)
    bracketed.text += ")"
    return bracketed


def _bracket_roots(words: list[Word], bars: list[Rule]) -> Iterator[Rule]:
    """Puts brackets where the bar of a root shows how far it reaches, and yields those bars."""
    for sign in (word for word in words if "√" in word.text):
        near = sign.box.padded(sign.size / 2)
        for bar in (
            bar for bar in bars if near.left < bar.start < near.right and near.top < bar.position < near.bottom
        ):
            span = Box(bar.start, bar.position, bar.end, bar.position + sign.size)
            under = [word for word in words if word is not sign and span.contains_centre_of(word.box)]
            if len(under) > 1 or (under and not sign.text.endswith("√")):
                sign.text, sign.scripts = sign.text.replace("√", "√(", 1), ()
                last = max(under, key=lambda word: word.box.right)
                last.text = re.sub(r"[.,;]?$", r")\g<0>", last.text, count=1)
            yield bar


def _clusters(words: list[Word]) -> Iterator[list[Phrase]]:
    """The groups of neighbouring phrases that have a mathematical sign and no prose."""
    phrases = [phrase for line in lines_of(words) for phrase in phrases_of(line)]
    waiting = [phrase for phrase in phrases if not _is_prose(phrase)]
    across, down = REACH_EMS
    seeds = [phrase for phrase in waiting if any(map(_is_mathematical, phrase.words))]
    for seed in seeds if len(waiting) <= MAX_PARTS else ():
        if seed not in waiting:
            continue
        waiting.remove(seed)
        cluster = [seed]
        for phrase in cluster:
            (left, top, right, bottom), em = phrase.box, seed.size
            reach = Box(left - across * em, top - down * em, right + across * em, bottom + down * em)
            cluster += [other for other in waiting if reach.touches(other.box)]
            waiting = [other for other in waiting if not reach.touches(other.box)]
        box = bounding_box(phrase.box for phrase in cluster)
        if not any(
            box.intersection(other.box).height > other.size / 2 and box.padded(other.size).touches(other.box)
            for other in phrases
            if other not in cluster
        ):
            yield cluster


def _is_mathematical(word: Word) -> bool:
    is_symbol = word.font.symbols == "symbol" and not BULLET.fullmatch(word.text)
    return word.font.mathematical or is_symbol or TALL_SIGN.match(word.text) is not None


def _is_prose(phrase: Phrase) -> bool:
    prose = sum(not _is_mathematical(word) and bool(PROSE_WORD.fullmatch(word.text)) for word in phrase.words)
    return prose > min(FORMULA_WORDS, sum(map(_is_mathematical, phrase.words))) or bool(phrase.words[0].rotation)


def _is_stacked(cluster: list[Phrase], bars: list[Rule], drawing: Drawing) -> bool:
    """Whether its parts stand over each other in a way that lines of text cannot show."""
    box, em = bounding_box(phrase.box for phrase in cluster), max(phrase.size for phrase in cluster)
    words = [word for phrase in cluster for word in phrase.words]
    # The pieces of a tall sign often have no Unicode mapping.
    has_tall_sign = any(TALL_SIGN.search(w.text) or (w.font.mathematical and UNKNOWN in w.text) for w in words)
    relations = [word for word in words if RELATION.search(word.text)]
    is_in_table = any(
        box.top < rule.position < box.bottom
        and rule.overlap(box.left, box.right)
        and rule.length > box.width + NEAR_EMS * em
        for rule in drawing.horizontal
    )
    if is_in_table or not (
        relations or (has_tall_sign and len(words) >= SERIES and not all(p.is_numeric for p in cluster))
    ):
        return False
    lines = [bounding_box(word.box for word in line) for line in lines_of(words)]
    overlap = any(above.bottom - below.top > LEVEL_EMS * em for above, below in pairwise(lines))
    has_bar = any(_lies_in(bar, box.padded(WIDE_SPACE_EMS * em)) and bar.position < box.bottom for bar in bars)
    # A matrix or a list of cases is centred on the sign before it.
    is_centred = len(lines) >= SERIES and any(
        abs(sign.box.y - box.y) < em / 2 and min(lines[0].left, lines[-1].left) > sign.box.right for sign in relations
    )
    return overlap or has_bar or is_centred or (has_tall_sign and len(lines) > 1)


def _ink_boxes(page: Page, words: list[Word]) -> Iterator[Box]:
    """A tall sign reaches far beyond the box of its line."""
    for word in words:
        if _is_mathematical(word) and word.owner in page.objects.texts:
            yield from filter(None, [page.objects.box(word.owner, page.objects.texts[word.owner][1])])
