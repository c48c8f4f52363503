"""Groups the paths and images of a page that touch each other, as those of one drawing do."""

import numpy

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.objects import Graphic

GRID_CELLS = 150
"""Along the page's longer side. Paths that come within a cell of each other belong together."""
LABEL_POINTS = 12
"""A drawing's labels, such as the numbers along an axis, stand within a line's height of it."""


def touching(graphics: list[Graphic], page: Box) -> list[list[Graphic]]:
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
