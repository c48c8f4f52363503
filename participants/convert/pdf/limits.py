"""Gives a sum, a product or an integral inside a sentence its limits, which would otherwise land in other lines."""

import re
from collections.abc import Iterator
from itertools import pairwise

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.lines import lines_of, phrases_of
from docsaga.participants.convert.pdf.words import (
    LEVEL_EMS,
    NEAR_EMS,
    SERIES,
    SMALLER,
    SPACE_EMS,
    Script,
    Word,
    WordIndex,
)

OPERATOR = re.compile("[∑∏∐∫-∳⋀-⋃⨀-⨆]")
PROSE_WORD = re.compile(r"(?!(?:arc)?(?:sin|cos|tan)|arg|exp|log|lim|max|min|det|sup|inf|mod)[^\W\d_]{3,}\W*")
STACKED_EMS = (0.6, 1.9)
"""The baseline of a limit above or below its sign is between these distances from that of the sentence."""
BESIDE_EMS = 1.3
"""That of a limit beside its sign is nearer than this."""


def with_limits(words: list[Word]) -> list[Word]:
    """A formula on lines of its own is left as it is."""
    signs = [word for word in words if not word.text.isascii() and OPERATOR.match(word.text[-1])]
    index, taken = WordIndex(words if signs else []), set[Word]()
    for sign in signs:
        if sign.rotation or not (text := _prose_beside(sign, index)):
            continue
        limits = [limit for limit in _limits(sign, text, index) if taken.isdisjoint(limit)]
        lower = [limit for limit in limits if limit[0].baseline > text.baseline]
        upper = [limit for limit in limits if limit not in lower]
        for position, own in (("sub", lower), ("sup", upper)):
            if limit_text := "".join(word.text for limit in own for word in limit):
                sign.scripts += (Script(len(sign.text), len(sign.text) + len(limit_text), position),)
                sign.text += limit_text
        if parts := [word for limit in limits for word in limit]:
            left, _, right, _ = bounding_box(word.box for word in (sign, *parts))
            sign.box, sign.size, sign.is_tall = text.box._replace(left=left, right=right), text.size, True
            taken.update(parts)
    return [word for word in words if word not in taken] if taken else words


def _prose_beside(sign: Word, index: WordIndex) -> Word | None:
    """A word of the sentence that the sign stands in."""
    level = index.between(sign.box.y - sign.size * SPACE_EMS, sign.box.y + sign.size * SPACE_EMS)
    prose = [word for word in level if not word.font.mathematical and PROSE_WORD.fullmatch(word.text)]
    nearest = min(prose, key=lambda word: abs(word.box.x - sign.box.x), default=None)
    if len(prose) < SERIES or nearest is None:
        return None
    level.sort(key=lambda word: word.box)
    ends = sorted((level.index(sign), level.index(nearest)))
    between = level[ends[0] : ends[1] + 1]
    gaps = (after.box.left - before.box.right for before, after in pairwise(between))
    return nearest if all(gap < NEAR_EMS * nearest.size for gap in gaps) else None


def _limits(sign: Word, text: Word, index: WordIndex) -> Iterator[list[Word]]:
    """The phrases in smaller type that are centred over or under it, or start right after it and off the line."""
    em, (least, most) = text.size, STACKED_EMS
    x = sign.box.right - sign.box.width / len(sign.text) / 2  # A bracket or the like may come before it.
    near = Box(
        sign.box.left - 2 * NEAR_EMS * em,
        text.box.y - most * em,
        sign.box.right + 2 * NEAR_EMS * em,
        text.box.y + most * em,
    )
    small = [word for word in index.inside(near) if word.size < SMALLER * em and word is not sign]
    for phrase in (phrase for line in lines_of(small) for phrase in phrases_of(line)):
        offset = abs(phrase.words[0].baseline - text.baseline) / em
        is_stacked = least < offset < most and abs(phrase.box.x - x) < LEVEL_EMS * em
        is_beside = 0 < offset < BESIDE_EMS and x < phrase.box.left < sign.box.right + SPACE_EMS * em
        if is_stacked or is_beside:
            yield phrase.words
