"""Makes words of the pieces that a page draws, in the characters that they stand for."""

import re
import unicodedata
from collections.abc import Iterable
from functools import partial

from docsaga.participants.convert.fonts import in_unicode
from docsaga.participants.convert.pdf.boxes import bounding_box
from docsaga.participants.convert.pdf.lines import lines_of
from docsaga.participants.convert.pdf.words import (
    CELL_GAP_EMS,
    DESCENT,
    LINE_DROP_EMS,
    RIGHT_TO_LEFT,
    SMALLER,
    UNKNOWN,
    Word,
)

ITALIC_LETTERS = [0x210E, *range(0x1D434, 0x1D468), *range(0x1D6E2, 0x1D71C)]
"""Those of formulas, in Latin and Greek, which no search would find."""
SPELLED_OUT = {
    **dict.fromkeys(range(32), UNKNOWN),
    **dict.fromkeys([0x02, 0xAD, 0xFFFE], "-"),  # What PDFium gives for a hyphen at the end of a line.
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},  # Latin ligatures.
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in ITALIC_LETTERS},
}
ACCENTS = dict(zip("´`¨ˆ˜ˇ˚˘˙", "\u0301\u0300\u0308\u0302\u0303\u030c\u030a\u0306\u0307", strict=True))
ACCENTED = re.compile(f"([{''.join(ACCENTS)}])([a-zA-Z])")
WINGDINGS_TICK, SYMBOL_PLACE = re.compile("[û-þ\uf0fb-\uf0fe]"), re.compile("[A-Za-z³¹]")
KERNING_EMS = 0.13
"""A wider gap between two letters is a space. The thinnest is a sixth of an em."""
OVERLAP_EMS = 0.7
"""An accent or a fraction's slash steps back by less. What starts further back is drawn over the word."""
SHIFT_EMS = 0.05
"""Smaller type whose baseline is off by more is raised or lowered. Small capitals are not."""
DROP_CAPITAL_RATIO = 2
"""A drop capital is at least two lines high."""
MAX_DROP_CAPITALS = 20
"""More large letters on a page are an eye chart or a specimen."""
SAME_PLACE_SHARE = 0.6
"""Of a word's box, which its shadow or its second impression covers."""
NEARBY_WORDS = 20
"""About two lines, among which a vowel sign's letter is looked for."""


def whole_words(pieces: Iterable[tuple[Word, bool]]) -> list[Word]:
    """Takes each piece, and whether a space comes before it. What is raised or lowered stays a word of its own."""
    words: list[Word] = []
    signs: list[tuple[Word, int]] = []
    for piece, after_space in pieces:
        if piece.font.symbols:
            piece.text = _in_unicode(piece.text, piece.font.symbols)
        if piece.glyphs and all(map(unicodedata.combining, piece.text)) and RIGHT_TO_LEFT.match(piece.text):
            signs.append((piece, len(words)))
            continue
        if not words or (after_space and not piece.rotation) or not _join(words[-1], piece):
            words.append(piece)
    for sign, position in signs:  # A vowel sign stands off the line, and may be drawn before its letter or after it.
        nearby = words[max(0, position - NEARBY_WORDS) : position + NEARBY_WORDS]
        if nearby:
            base = min(nearby, key=partial(_distance, sign))
            base.glyphs = [*base.glyphs, *sign.glyphs]
    for word in words:
        if not (word.text.isascii() and word.text.isprintable()):
            word.text = _spelled(word.text)
    return _with_drop_capitals(words)


def _in_unicode(text: str, font: str) -> str:
    """PDFium knows the Symbol font. LibreOffice draws its signs and those of Wingdings in one font, by their places."""
    if font != "opensymbol":
        return in_unicode(text, font, private_only=font == "symbol")
    text = WINGDINGS_TICK.sub(lambda found: in_unicode(found[0], "wingdings"), text)
    return SYMBOL_PLACE.sub(lambda found: in_unicode(found[0], "symbol"), text)


def is_shifted(small: Word, base: Word) -> bool:
    """Whether a word is in smaller type than another, and raised or lowered beside it."""
    return (
        small.size < SMALLER * base.size
        and SHIFT_EMS * base.size < abs(small.baseline - base.baseline) < (1 - DESCENT) * base.size
        and not RIGHT_TO_LEFT.search(small.text + base.text)
    )


def _distance(one: Word, other: Word) -> float:
    intersection = one.box.intersection(other.box)
    return max(0, -intersection.width) + max(0, -intersection.height)


def _with_drop_capitals(words: list[Word]) -> list[Word]:
    """A drop capital may be drawn at any time. It belongs to the first of the lines that are set in beside it."""
    smallest = min([word.size for word in words], default=0)
    large = [w for w in words if w.size > DROP_CAPITAL_RATIO * smallest and len(w.text) == 1 and w.text.isupper()]
    for capital in large[:MAX_DROP_CAPITALS]:
        beside = [
            word
            for word in words
            if capital.size > DROP_CAPITAL_RATIO * word.size
            and -DESCENT * capital.size < word.box.left - capital.box.right < word.size
            and capital.box.top < word.box.y < capital.baseline
            and not (word.rotation or capital.rotation)
        ]
        first = min(beside, key=lambda word: word.box.top, default=None)
        # A large letter that stands on the baseline of its line is followed by a space if it is a word.
        is_word = (
            first
            and first.baseline > capital.baseline - first.size / 2
            and first.box.left - capital.box.right > KERNING_EMS * first.size
        )
        if first and not is_word and (first.text[0].islower() or first.text.isupper()):
            first.text, first.box = capital.text + first.text, first.box._replace(left=capital.box.left)
            words.remove(capital)
    return words


def _join(word: Word, piece: Word) -> bool:
    """Adds the piece to the word if it goes on from there."""
    if word.rotation != piece.rotation:
        return False
    em, intersection = max(word.size, piece.size), word.box.intersection(piece.box)
    if word.rotation:
        along, across = intersection.width, intersection.height
        along, across = (along, across) if word.rotation == 180 else (across, along)
        # The boxes of slanted words only come near each other.
        if along < -CELL_GAP_EMS * em or across < (em / 2 if word.rotation % 90 == 0 else -CELL_GAP_EMS * em):
            return False
        word.text += (" " if along < -KERNING_EMS * em or word.rotation % 90 else "") + piece.text
    else:
        if intersection.width < -KERNING_EMS * em or intersection.height < DESCENT * min(word.size, piece.size):
            return False
        if piece.box.left < word.box.right - OVERLAP_EMS * em and not word.glyphs:
            return False
        if is_shifted(piece, word) or is_shifted(word, piece):
            return False
        if abs(piece.baseline - word.baseline) > LINE_DROP_EMS * em and not word.glyphs:  # As in a fraction.
            return False
        word.text += piece.text
        if piece.size < SMALLER * word.size:
            piece.box = piece.box._replace(top=word.box.top, bottom=word.box.bottom)
        elif word.size < SMALLER * piece.size:
            word.box = word.box._replace(top=piece.box.top, bottom=piece.box.bottom)
        if len(piece.text) > len(word.text) / 2:
            word.font = piece.font
    word.box, word.size = bounding_box([word.box, piece.box]), em
    word.glyphs = [*word.glyphs, *piece.glyphs]
    return True


def _spelled(text: str) -> str:
    # PDFium gives a character outside the basic plane as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(SPELLED_OUT)
    return ACCENTED.sub(_accented, text)


def _accented(match: re.Match[str]) -> str:
    """TeX draws an accent and then its letter."""
    letter = unicodedata.normalize("NFC", match[2] + ACCENTS[match[1]])
    return letter if len(letter) == 1 and match[1] != "`" else match[0]


def without_overprints(words: list[Word]) -> list[Word]:
    """Some programs draw a word several times, a little apart, for bold type or a shadow."""
    copies: set[Word] = set()
    for last, *others in lines_of(words):
        for word in others:
            if word.box[0] < last.box[2] - KERNING_EMS * word.size and not word.glyphs:
                if word.text in last.text and word.box.share_in(last.box) > SAME_PLACE_SHARE:
                    copies.add(word)
                    continue
                if last.text in word.text and last.box.share_in(word.box) > SAME_PLACE_SHARE:
                    copies.add(last)
            last = word
    return [word for word in words if word not in copies] if copies else words
