"""Finds the characters that are too small, or too squeezed, to read at any zoom that their page invites.

Sizes are those of the glyphs on the page. A font's nominal size tells nothing, since a matrix or the font may scale it.
"""

from collections.abc import Callable

import numpy

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.objects import LABEL_POINTS, Graphic, touching
from docsaga.participants.convert.pdf.renderings import Boxes, Integers, Mask

LEGIBLE_POINTS = 1.5
"""The height of a line. At a zoom of 400% that is 8 pixels, the fewest in which letters can be told apart."""
DRAWING_ZOOM = 4
"""The reader of a map or a drawing zooms in so many times further, to 1,600%."""
USUAL_PAGE_POINTS = (595, 1224)
"""The longer side of A5 and of tabloid paper. A viewer enlarges a smaller page, and a larger one is a plan."""
SQUEEZED_RATIO = 10
"""The narrowest letters of condensed fonts are about 7 times as high as wide."""
SQUEEZED_SHARE = 0.4
"""Of the legible height. It leaves a letter three pixels across."""
SQUEEZED_CHARACTERS = 3
"""One or two in a row may be accents, which take no room."""
ROUNDING_POINTS = 0.001
"""A side that is no longer is that of a character whose font gives no size for it."""
SMALL_POINTS = 4
"""The height of a line. No small print is lower, so this is text that was scaled down with its drawing."""
LABEL_CHARACTERS = 40
"""A longer run is a line of prose."""
DRAWING_LABELS, PAGE_LABELS = 3, 100
"""So many small labels show that a drawing was scaled down, or a page, such as a sheet that was made to fit one."""


def too_small(
    boxes: Boxes, owners: Integers, ink_boxes: Callable[[Integers], Boxes], graphics: list[Graphic], page: Box
) -> Mask:
    """`boxes` are those of the characters, as high as their line, and `owners` their text objects."""
    least, most = USUAL_PAGE_POINTS
    side = max(page.width, page.height)
    legible = LEGIBLE_POINTS * min(1, side / least) / (DRAWING_ZOOM if side > most else 1)
    sides = boxes[:, 2:] - boxes[:, :2]
    is_low = numpy.maximum(*sides.T) < legible
    found: Mask = is_low | (numpy.minimum(*sides.T) < SQUEEZED_SHARE * legible)
    if not found.any():
        return found
    ink = ink_boxes(numpy.arange(len(boxes)))
    sides = numpy.maximum(sides, ink[:, 2:] - ink[:, :2])
    # A full stop is as legible as the largest letter of its object.
    opens_run = numpy.append(True, owners[1:] != owners[:-1])
    sides = numpy.maximum.reduceat(sides, numpy.flatnonzero(opens_run))[numpy.cumsum(opens_run) - 1]
    short, long = sides.min(axis=1), sides.max(axis=1)
    if not (found := _is_illegible(short, long, legible)).any() or side > most:
        return found
    return numpy.where(
        _is_scaled_down(boxes, long, graphics, page), _is_illegible(short, long, legible / DRAWING_ZOOM), found
    )


def in_runs(flags: Mask, length: int) -> Mask:
    """Those that are set in at least so many places in a row."""
    runs = numpy.cumsum(~flags)
    found: Mask = flags & (numpy.bincount(runs, flags) >= length)[runs]
    return found


def _is_illegible(short: Boxes, long: Boxes, legible: float) -> Mask:
    is_squeezed = (short > ROUNDING_POINTS) & (short < SQUEEZED_SHARE * legible) & (long > SQUEEZED_RATIO * short)
    found: Mask = ((long > ROUNDING_POINTS) & (long < legible)) | in_runs(is_squeezed, SQUEEZED_CHARACTERS)
    return found


def _is_scaled_down(boxes: Boxes, sizes: Boxes, graphics: list[Graphic], page: Box) -> Mask:
    """Which characters are in a drawing, or on a page, where most labels are small."""
    gaps = numpy.maximum(boxes[1:, :2] - boxes[:-1, 2:], boxes[:-1, :2] - boxes[1:, 2:]).max(axis=1)
    jumps = numpy.abs(boxes[1:, :2] - boxes[:-1, :2]).max(axis=1) - sizes[:-1]  # As to the start of the next line.
    starts = numpy.flatnonzero(numpy.append(True, numpy.maximum(gaps, jumps) > numpy.minimum(sizes[1:], sizes[:-1])))
    lengths = numpy.diff(starts, append=len(boxes))
    is_small = (sizes[starts] < SMALL_POINTS) & (lengths <= LABEL_CHARACTERS)
    groups = touching(graphics, page) if graphics else []
    drawings = [(bounding_box(each.box for each in group).padded(LABEL_POINTS), DRAWING_LABELS) for group in groups]
    found = numpy.zeros(len(starts), bool)
    x, y = boxes[starts, :2].T
    for (left, top, right, bottom), needed in [(page, PAGE_LABELS), *drawings]:
        inside = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
        if (inside & is_small).sum() >= max(needed, inside.sum() / 2):
            found |= inside
    return found.repeat(lengths)
