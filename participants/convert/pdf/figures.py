"""Finds the charts and diagrams that a page draws with paths, which would otherwise leave only their labels."""

from collections.abc import Iterator

from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.images import is_picture
from docsaga.participants.convert.pdf.lines import lines_of, phrases_of
from docsaga.participants.convert.pdf.objects import LABEL_POINTS, Graphic, touching
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.words import Word

MIN_SIDE_POINTS = 36
"""Half an inch. A smaller drawing is an icon or a bullet."""
MIN_SHAPES = 3
"""One or two are a frame and its shadow."""
THIN_POINTS = 3
"""A path that is no thicker is a rule."""
RECTANGLE_SEGMENTS = 5
"""Its four corners, and the line back to the first."""
BACKGROUND_SHARE = 0.5
"""Of the page. A larger path is its background or its frame."""
MAX_TEXT_SHARE = 0.25
"""Of a figure's area. With more text, it is a decorated box of prose."""
MAX_LABEL_SHARE = 0.5
"""Of a figure's width. A wider text beside it is its caption, or a line of the page."""
MARGIN_POINTS = 2
"""Around a figure, so that its outermost lines are whole."""


def drawn_figures(page: Page, tables: list[Box], words: list[Word]) -> Iterator[Box]:
    """Rules, a table's grid and a frame around prose are drawn too, but are no figures."""
    largest = BACKGROUND_SHARE * page.box.area
    strokes = [graphic for graphic in page.graphics if not is_picture(graphic) and graphic.box.area < largest]
    # A table's shading is no figure, but a drawing in a cell is. Its box may be only that of its text.
    for table in (box.padded(THIN_POINTS) for box in tables):
        strokes = [graphic for graphic in strokes if not (table.touches(graphic.box) and _is_plain(graphic))]
    if sum(map(_is_shape, strokes)) < MIN_SHAPES:
        return
    text_boxes = [phrase.box for line in lines_of(words) for phrase in phrases_of(line)]
    for group in touching(strokes, page.box):
        region = bounding_box(graphic.box for graphic in group).intersection(page.box)
        shapes = list(filter(_is_shape, group))
        if min(region.width, region.height) < MIN_SIDE_POINTS or len(shapes) < MIN_SHAPES:
            continue
        texts = [box for box in text_boxes if region.contains_centre_of(box)]
        if sum(box.area for box in texts) < MAX_TEXT_SHARE * region.area:
            yield _with_labels(region, text_boxes)


def _is_plain(graphic: Graphic) -> bool:
    return not _is_shape(graphic) or bool(raw.FPDFPath_CountSegments(graphic.handle) <= RECTANGLE_SEGMENTS)


def _is_shape(graphic: Graphic) -> bool:
    return graphic.is_image or min(graphic.box.width, graphic.box.height) > THIN_POINTS


def _with_labels(region: Box, text_boxes: list[Box]) -> Box:
    """Takes in the short texts at its edge, such as the numbers along an axis."""
    near = region.padded(LABEL_POINTS)
    labels = [box for box in text_boxes if box.intersection(near).area and box.width < MAX_LABEL_SHARE * region.width]
    return bounding_box([region, *labels]).padded(MARGIN_POINTS)
