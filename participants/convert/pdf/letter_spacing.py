"""Joins the letters of words that are set wide, as in many headings. PDFium takes each gap between them for a space."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import median
from string import ascii_lowercase

from docsaga.participants.convert.pdf.words import CELL_GAP_EMS, RIGHT_TO_LEFT, SERIES, UNSPACED, Word

MAX_PIECE_CHARACTERS = 3
"""Kerning keeps at most so many letters together."""
MIN_LETTERS = 4
"""Fewer in a row may be words of one letter."""
KERNED_EMS = 0.15
"""The gaps within a word differ from their usual width by less, and a space between words adds more."""
TOUCHING_EMS = 0.04
"""The letters of an ordinary word are apart only by rounding."""
USUAL_SPACE_EMS = 0.3
"""About the width of a space in most fonts."""


def with_spaced_letters_joined(
    words: list[Word], follows_space: Callable[[Word], bool], widest_gap: Callable[[Word], float]
) -> list[Word]:
    """`words` are in the order of drawing. `widest_gap` is that between the characters of one, in points."""
    are_short = bytes([len(word.text) <= MAX_PIECE_CHARACTERS for word in words])
    joined: set[Word] = set()
    for stretch in re.finditer(b"\1{%d,}" % SERIES, are_short):
        pieces = words[stretch.start() : stretch.end()]
        if sum(len(piece.text) == 1 and piece.text.isalpha() for piece in pieces) > 1:
            spaced = [p for p in pieces if len(p.text) == 1 or widest_gap(p) > TOUCHING_EMS * p.size]
            for run in _runs(spaced, pieces):
                joined.update(_join(run, follows_space))
    return [word for word in words if word not in joined] if joined else words


def _runs(spaced: list[Word], pieces: list[Word]) -> Iterator[list[Word]]:
    """Those that follow each other among all the pieces, on one line and in one type."""
    neighbours, run = set(pairwise(pieces)), spaced[:1]
    for before, piece in pairwise(spaced):
        is_alike = (piece.font, piece.size, piece.box.bottom) == (before.font, before.size, before.box.bottom)
        if not ((before, piece) in neighbours and is_alike and 0 < _gap(before, piece) < SERIES * CELL_GAP_EMS):
            yield run
            run = []
        run.append(piece)
    yield run


def _gap(before: Word, after: Word) -> float:
    """In ems."""
    return (after.box.left - before.box.right) / after.size


def _join(run: list[Word], follows_space: Callable[[Word], bool]) -> list[Word]:
    """Gives each word to its first piece, and returns the other pieces."""
    gaps = [_gap(before, piece) for before, piece in pairwise(run) if not follows_space(piece)]
    if len(gaps) < 2 or (spacing := median(gaps)) >= CELL_GAP_EMS or run[0].font.mathematical or run[0].rotation:
        return []
    groups = [run[:1]]
    for before, piece in pairwise(run):
        if follows_space(piece) or abs(_gap(before, piece) - spacing) > KERNED_EMS:
            groups.append([])
        groups[-1].append(piece)
    if not _are_words("".join(piece.text for group in groups if len(group) > 1 for piece in group)):
        return []
    for group, following in pairwise(groups):  # The wide spaces between them must not look like those of a table.
        if _gap(last := group[-1], following[0]) < 2 * spacing + CELL_GAP_EMS:
            right = max(last.box.right, following[0].box.left - USUAL_SPACE_EMS * last.size)
            last.box = last.box._replace(right=right)
    for group in groups:
        first = group[0]
        first.text, first.glyphs = "".join(p.text for p in group), [glyph for p in group for glyph in p.glyphs]
        first.box = first.box._replace(right=group[-1].box.right)
    return [piece for group in groups for piece in group[1:]]


def _are_words(text: str) -> bool:
    """The figures along an axis are not, and neither are the marks or the headings A, B, C of narrow columns."""
    letters = "".join(filter(str.isalpha, text)).lower()
    is_varied = len(letters) >= MIN_LETTERS and len(set(letters)) >= SERIES and letters not in ascii_lowercase
    return is_varied and 2 * len(letters) > len(text) and not (UNSPACED.search(text) or RIGHT_TO_LEFT.search(text))
