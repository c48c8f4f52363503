"""Finds the charts and diagrams that a page draws with paths, which would otherwise leave only their labels."""

from collections.abc import Iterator

import numpy
from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.images import is_picture
from docsaga.participants.convert.pdf.objects import Graphic
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.words import Word, lines_of, phrases_of

GRID_CELLS = 150
"""Along the page's longer side. Paths that come within a cell of each other belong together."""
MIN_SIDE_POINTS = 36
MIN_SHAPES = 3
THIN_POINTS = 3
RECTANGLE_SEGMENTS = 5


def drawn_figures(page: Page, tables: list[Box], words: list[Word]) -> Iterator[Box]:
    """Rules, a table's grid and a frame around prose are drawn too, but are no figures."""
    strokes = [graphic for graphic in page.graphics if not is_picture(graphic) and graphic.box.area < page.box.area / 2]
    for table in (box.padded(THIN_POINTS) for box in tables):  # Its shading is no figure, but a drawing in a cell is.
        strokes = [graphic for graphic in strokes if not (table.contains_centre_of(graphic.box) and _is_plain(graphic))]
    if sum(map(_is_shape, strokes)) < MIN_SHAPES:
        return
    text_boxes = [phrase.box for line in lines_of(words) for phrase in phrases_of(line)]
    for group in _touching(strokes, page.box):
        region = bounding_box(graphic.box for graphic in group).intersection(page.box)
        shapes = list(filter(_is_shape, group))
        if min(region.width, region.height) < MIN_SIDE_POINTS or len(shapes) < MIN_SHAPES:
            continue
        texts = [box for box in text_boxes if region.contains_centre_of(box)]
        if sum(box.area for box in texts) < region.area / 4:
            yield _with_labels(region, text_boxes)


def _is_plain(graphic: Graphic) -> bool:
    return not _is_shape(graphic) or bool(raw.FPDFPath_CountSegments(graphic.handle) <= RECTANGLE_SEGMENTS)


def _is_shape(graphic: Graphic) -> bool:
    return graphic.is_image or min(graphic.box.width, graphic.box.height) > THIN_POINTS


def _touching(graphics: list[Graphic], page: Box) -> list[list[Graphic]]:
    import cv2  # Few pages need it.

    cell = max(page.width, page.height) / GRID_CELLS
    spans = [[min(max(int(edge / cell), 0), GRID_CELLS) for edge in graphic.box] for graphic in graphics]
    inked = numpy.zeros((GRID_CELLS + 2, GRID_CELLS + 2), numpy.uint8)
    for left, top, right, bottom in spans:
        inked[top : bottom + 2, left : right + 2] = 1
    _, labels = cv2.connectedComponents(inked, connectivity=4)
    groups: dict[int, list[Graphic]] = {}
    for graphic, (left, top, _, _) in zip(graphics, spans, strict=True):
        groups.setdefault(labels[top, left], []).append(graphic)
    return list(groups.values())


def _with_labels(region: Box, text_boxes: list[Box]) -> Box:
    """Takes in the short texts at its edge, such as the numbers along an axis."""
    near = region.padded(12)
    labels = [box for box in text_boxes if box.intersection(near).area and box.width < region.width / 2]
    return bounding_box([region, *labels]).padded(2)
