"""Reads the bullets, check boxes and radio buttons that a page draws as shapes or small images."""

import ctypes
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.objects import Graphic
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.paths import outlines_of
from docsaga.participants.convert.pdf.rules import TOLERANCE_POINTS
from docsaga.participants.convert.pdf.visibility import WHITE
from docsaga.participants.convert.pdf.words import (
    CELL_GAP_EMS,
    INDENT_EMS,
    LEVEL_EMS,
    NUMERIC,
    RIGHT_TO_LEFT,
    SERIES,
    Word,
    WordIndex,
    is_marker,
)

SIDE_POINTS = (2, 24)
"""From the bullet of small print to a box that is ticked by hand."""
SQUARE_RATIO = 1.35
"""A mark's longer side is at most so many times its shorter one."""
MAX_SHAPES = 600
"""More on one page are the points of a plot, or letters drawn as outlines."""
BULLET_EMS = 0.6
"""A bullet is smaller than this, and a check box is larger."""
PICTURE_BULLET_EMS = 1.3
"""An image that serves as a bullet has a margin of its own, but still fits its line."""
TICKS = frozenset("xX×✓✔✕✖✗✘√●•■")
TICK_SEGMENTS = 12
"""A tick or a cross has no more, even as an outline. An icon does."""
DOTS_PER_INCH, SIDE_PIXELS = 144, 2500
"""Enough to tell the inside of the smallest box from its border."""
INSIDE_SHARE = 0.4
"""Of a box's side: the middle part, which is clear of its border and of a circle's."""
CORNER_SHARE = 0.11
"""Of its side. The border of a square comes so near to the corner of its bounds, even if rounded. A circle does not."""
CONTRAST = 48
"""Out of 255. A border or a tick differs by more from what it is drawn on."""
ALIGNED_POINTS = 0.5
"""The boxes of one column or row are out of line by less, and so is a plotted line from the middle of its markers."""
SCATTERED_SHARE = 1 / 3
"""Of the markers of a plot, at least so many are in line with no other, even where they are dense."""


class _Shape(NamedTuple):
    box: Box
    graphics: list[Graphic]


def with_marks(page: Page, words: list[Word]) -> list[Word]:
    """Adds a word for each mark, and takes what drew it out of the page's graphics."""
    least, most = SIDE_POINTS
    sides = (
        (graphic, max(graphic.box[2] - graphic.box[0], graphic.box[3] - graphic.box[1])) for graphic in page.graphics
    )
    small = [graphic for graphic, side in sides if least <= side <= most]
    for area in page.redactions:
        small = [graphic for graphic in small if not area.touches(graphic.box)]
    if not words or not 0 < len(squares := list(_squares(small))) <= MAX_SHAPES:
        return words
    index = WordIndex(word for word in words if not word.rotation)
    shapes = _outermost(squares, small)
    shapes = _outside_plots(page, shapes, index)
    found = dict(_check_boxes(page, shapes, index))
    ticks = {word for at in found for word in index.inside(shapes[at].box)}
    found |= _bullets({at: shape for at, shape in enumerate(shapes) if at not in found}, index)
    used = {graphic.address for at in found for graphic in shapes[at].graphics}
    page.graphics = [graphic for graphic in page.graphics if graphic.address not in used]
    return [word for word in words if word not in ticks] + list(found.values())


def _squares(small: list[Graphic]) -> Iterator[Box]:
    """Those that are one shape, and those that are four lines."""
    lines: dict[int, list[Box]] = {}
    for graphic in small:
        box = graphic.box
        if _is_square(box):
            yield box
        elif box.width <= TOLERANCE_POINTS < box.height / 2:
            lines.setdefault(round(box.y), []).append(box)
    for level in lines.values():
        level.sort()
        yield from filter(_is_square, map(bounding_box, pairwise(level)))


def _is_square(box: Box) -> bool:
    shorter, longer = sorted((box.width, box.height))
    return shorter >= SIDE_POINTS[0] and longer <= SQUARE_RATIO * shorter


def _outermost(squares: list[Box], small: list[Graphic]) -> list[_Shape]:
    """Each with all that is drawn on it."""
    x, y = numpy.array([(graphic.box.x, graphic.box.y) for graphic in small]).T
    return [
        _Shape(
            box, [small[at] for at in numpy.flatnonzero((box[0] <= x) & (x <= box[2]) & (box[1] <= y) & (y <= box[3]))]
        )
        for box in _apart(squares)
    ]


def _apart(squares: list[Box]) -> list[Box]:
    """The outermost. Those that touch are the cells of a table or of a field for letters, and may hold boxes."""
    kept: list[Box] = []
    for box in sorted(squares, key=lambda box: -box.area):
        if not any(other.contains_centre_of(box) for other in kept):
            kept.append(box)
    found = []
    for box in kept:
        if sum(map(box.touches, kept)) == 1:
            found.append(box)
        else:
            inside = box.padded(-TOLERANCE_POINTS / 2)
            found += _apart([other for other in squares if inside.intersection(other) == other])
    return found


def _outside_plots(page: Page, shapes: list[_Shape], index: WordIndex) -> list[_Shape]:
    """Leaves out the markers of a plot, and their like in its legend."""
    by_size: dict[int, list[Box]] = {}
    for shape in shapes:
        label = _neighbour(shape.box, index)
        is_labelled = label and _gap(shape.box, label) < INDENT_EMS * label.size and not NUMERIC.fullmatch(label.text)
        if not is_labelled and not any(graphic.is_image for graphic in shape.graphics):
            by_size.setdefault(round(shape.box.height), []).append(shape.box)
    for side, boxes in by_size.items():
        if len(boxes) >= SERIES and (_are_scattered(boxes) or _are_on_a_line(page, boxes)):
            plot = bounding_box(boxes)
            around = plot.padded(max(plot.width, plot.height) / 2)
            shapes = [
                shape
                for shape in shapes
                if not (
                    around.contains_centre_of(shape.box) and 1 / SQUARE_RATIO < shape.box.height / side < SQUARE_RATIO
                )
            ]
    return shapes


def _are_scattered(boxes: list[Box]) -> bool:
    """Check boxes without labels stand in columns or rows."""
    centres = numpy.array([(box.x, box.y) for box in boxes])
    in_line = (abs(centres[:, None] - centres) < ALIGNED_POINTS).any(axis=2).sum(axis=1)
    return bool((in_line == 1).sum() >= max(SERIES, SCATTERED_SHARE * len(boxes)))


def _are_on_a_line(page: Page, boxes: list[Box]) -> bool:
    """Whether longer paths bend or end in the middle of most of them."""
    region = bounding_box(boxes)
    paths = (
        graphic
        for graphic in page.graphics
        if not graphic.is_image
        and max(graphic.box.width, graphic.box.height) > SIDE_POINTS[1]
        and region.touches(graphic.box)
    )
    points = numpy.array([point for path in paths for outline in outlines_of(path) for point in outline]).reshape(-1, 2)
    met = sum((abs(points - (box.x, box.y)) < ALIGNED_POINTS).all(axis=1).any() for box in boxes)
    return bool(2 * met > len(boxes))


def _neighbour(box: Box, index: WordIndex) -> Word | None:
    """The nearest word on its line."""
    level = [word for word in index.between(box.top - box.height, box.bottom + box.height) if _is_level(box, word)]
    return min(
        (word for word in level if not box.contains_centre_of(word.box)), key=lambda w: _gap(box, w), default=None
    )


def _is_level(box: Box, word: Word) -> bool:
    return abs(word.box.y - box.y) < max(word.size, box.height) / 2


def _gap(box: Box, word: Word) -> float:
    return max(word.box.left - box.right, box.left - word.box.right)


def _mark(text: str, shape: _Shape, beside: Word) -> Word:
    box = beside.box._replace(left=shape.box.left, right=shape.box.right)
    return Word(text, box, beside.size, owner=shape.graphics[0].address if shape.graphics else 0)


def _bullets(shapes: dict[int, _Shape], index: WordIndex) -> dict[int, Word]:
    found: dict[int, Word] = {}
    images: dict[int, dict[int, bytes]] = {}
    for at, shape in shapes.items():
        box, first = shape.box, _neighbour(shape.box, index)
        if first is None or not shape.graphics or is_marker(first.text) or index.inside(box):
            continue
        is_image, em = shape.graphics[0].is_image, first.size
        is_on_right = first.box.x < box.x
        if is_on_right and not any(
            RIGHT_TO_LEFT.search(w.text) for w in index.between(first.box.top, first.box.bottom)
        ):
            continue
        left = box.right if is_on_right else box.left - INDENT_EMS * em
        before = index.inside(first.box._replace(left=left, right=left + INDENT_EMS * em))
        if (
            0 < _gap(box, first) < INDENT_EMS * em
            and abs(first.box.y - box.y) < LEVEL_EMS * em
            and box.height <= (PICTURE_BULLET_EMS if is_image else BULLET_EMS) * em
            and not any(_gap(box, word) < CELL_GAP_EMS * em for word in before)
        ):
            found[at] = _mark("•", shape, first)
            if is_image:
                images.setdefault(round(box.left), {})[at] = _content(shape.graphics[0])
    # One image alone is an icon. So are several that differ, such as ticks and crosses.
    for column in images.values():
        if len(column) == 1 or len(set(column.values())) > 1:
            found = {at: word for at, word in found.items() if at not in column}
    return found


def _content(image: Graphic) -> bytes:
    buffer = (ctypes.c_ubyte * raw.FPDFImageObj_GetImageDataRaw(image.handle, None, 0))()
    raw.FPDFImageObj_GetImageDataRaw(image.handle, buffer, len(buffer))
    return bytes(buffer)


def _check_boxes(page: Page, shapes: list[_Shape], index: WordIndex) -> Iterator[tuple[int, Word]]:
    """A rendering tells whether a box is ticked, however the tick is drawn and whatever may cover it."""
    labels = {
        at: label
        for at, shape in enumerate(shapes)
        if not any(graphic.is_image for graphic in shape.graphics)
        and all(word.text in TICKS or word.font.dingbats for word in index.inside(shape.box))
        and (label := _neighbour(shape.box, index))
        and shape.box.height > BULLET_EMS * label.size
        and page.box.contains_centre_of(shape.box)
    }
    if not labels:
        return
    region = bounding_box(shapes[at].box for at in labels).padded(TOLERANCE_POINTS).intersection(page.box)
    pixels = numpy.asarray(page.render(region, DOTS_PER_INCH, SIDE_PIXELS, grey=True)).astype(int)
    looks = {at: _look(pixels, region, shapes[at].box) for at in labels}
    keys = [shapes[at].box for at, look in looks.items() if look == "solid" and _is_key(page, shapes[at], index)]
    looks = {at: look for at, look in looks.items() if not any(_is_in_line(shapes[at].box, key) for key in keys)}
    empty = [shapes[at].box for at, look in looks.items() if look == "empty"]
    for at, look in looks.items():
        shape, label = shapes[at], labels[at]
        has_twin = any(box != shape.box and abs(box.height - shape.box.height) < TOLERANCE_POINTS / 2 for box in empty)
        # A box far from any label is one only as a part of a column or a row of them.
        if not look or not (has_twin or _gap(shape.box, label) < INDENT_EMS * label.size or len(labels) > 1):
            continue
        if look == "empty":
            yield at, _mark("☐", shape, label)
        elif has_twin or (look == "marked square" and _has_tick(shape, index)):
            yield at, _mark("☒", shape, label)


def _is_key(page: Page, shape: _Shape, index: WordIndex) -> bool:
    """Whether it is in a chart's legend: it has the colour of a bar or a slice, which is no backdrop for text."""
    orders = {graphic.order for graphic in shape.graphics}
    colours = {cover.colour for cover in page.covers if cover.order in orders} - {None, (*WHITE, 255)}
    return any(
        cover.colour in colours
        and max(cover.box.width, cover.box.height) > SIDE_POINTS[1]
        and all(NUMERIC.fullmatch(word.text) for word in index.inside(cover.box))
        for cover in page.covers
    )


def _is_in_line(box: Box, other: Box) -> bool:
    return min(abs(box.x - other.x), abs(box.y - other.y)) < TOLERANCE_POINTS


def _look(pixels: NDArray[Any], region: Box, box: Box) -> str:
    """`empty`, `solid`, `marked` or `marked square`, or nothing if the shape is not closed on all four sides."""
    scale = pixels.shape[1] / region.width

    def part(half_width: float, half_height: float) -> NDArray[Any]:
        x, y = box.x - region.left, box.y - region.top
        edges = Box(x - half_width, y - half_height, x + half_width, y + half_height).scaled(scale)
        left, top, right, bottom = (max(0, round(edge)) for edge in edges)
        return pixels[top:bottom, left:right]

    around = part(box.width / 2 + 1, box.height / 2 + 1)
    inside = part(INSIDE_SHARE * box.width / 2, INSIDE_SHARE * box.height / 2)
    if not inside.size:
        return ""
    ink = abs(around - numpy.median(around[[0, 0, -1, -1], [0, -1, 0, -1]])) > CONTRAST
    across, down = ink[len(ink) // 2], ink[:, ink.shape[1] // 2]
    if not all(line[: len(line) // 2].any() for line in (across, across[::-1], down, down[::-1])):
        return ""
    if inside.max() - inside.min() > CONTRAST:
        side = min(ink.shape)
        corner = ink[ink.shape[0] - side :, :side][::-1].diagonal().argmax() / scale - 1
        return "marked square" if corner < CORNER_SHARE * box.width else "marked"
    return "solid" if across[len(across) // 2] else "empty"


def _has_tick(shape: _Shape, index: WordIndex) -> bool:
    """Whether what is on the box is a typed tick or a few strokes, and not an icon."""
    strokes = raw.FPDFPath_CountSegments(shape.graphics[-1].handle) if len(shape.graphics) > 1 else 0
    return bool(index.inside(shape.box)) or 0 < strokes <= TICK_SEGMENTS
