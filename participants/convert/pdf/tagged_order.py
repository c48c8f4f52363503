"""Puts the blocks of a page in the order of its tags, if a reader could follow that order."""

import math
from itertools import pairwise

from docsaga.participants.convert.pdf.page_content import PageBlock, is_in_margin

TAGGED_SHARE = 0.8
"""Of the paragraphs outside the margins. With fewer, the tags are those of only a part of the page."""
MAX_BLOCKS = 300
"""A page with more is a map or a chart, and comparing each with each would take long."""


def in_tagged_order(ranked: list[tuple[int, PageBlock]], height: float) -> list[PageBlock]:
    """Takes the blocks in the order of the page's layout, each with its rank in the tags, or -1.

    A block that has none stays after the one before it. So does a footnote, which tags put where it is referred to.
    """
    pieces = [piece for _, piece in ranked]
    ranks = [-1 if piece.setting and piece.setting.is_note else rank for rank, piece in ranked]
    tagged = [(rank, piece) for rank, piece in zip(ranks, pieces, strict=True) if rank >= 0]
    if all(one <= other for (one, _), (other, _) in pairwise(tagged)):
        return pieces
    body = [rank >= 0 for rank, piece in ranked if piece.setting and not is_in_margin(piece.box, height)]
    tagged.sort(key=lambda entry: entry[0])
    if (
        len(tagged) > MAX_BLOCKS
        or sum(body) < TAGGED_SHARE * len(body)
        or not _goes_down([piece for _, piece in tagged])
    ):
        return pieces
    bottom = max(piece.box.bottom for _, piece in tagged)
    keys: list[float] = []
    for rank, piece in zip(ranks, pieces, strict=True):
        is_footer = piece.box.top > bottom
        keys.append(rank if rank >= 0 else math.inf if is_footer else keys[-1] if keys else -1)
    return [pieces[at] for at in sorted(range(len(pieces)), key=keys.__getitem__)]


def _goes_down(pieces: list[PageBlock]) -> bool:
    """Whether no block comes after one that is under it, as on a slide whose shapes are tagged as they were drawn."""
    return not any(
        later.box.bottom <= piece.box.top and later.box.intersection(piece.box).width > 0
        for at, piece in enumerate(pieces)
        for later in pieces[at + 1 :]
    )
