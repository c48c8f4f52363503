"""Renders part of a page with some of its objects switched off, to see what they add to it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy
import pypdfium2
from numpy.typing import NDArray
from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.covers import DARK
from docsaga.participants.convert.pdf.objects import pointer, unchecked

Pixels = NDArray[Any]
Boxes = NDArray[numpy.float64]
Integers = NDArray[Any]
Mask = NDArray[numpy.bool_]

MAX_PIXELS = 6_000_000
"""Of one rendering, which then takes 18 MB. It is a whole A4 page at 250 dpi."""
FAINT = 6
"""Out of 255. Nobody sees a smaller difference."""
EDGE_SHARE = 0.2
"""Of a letter, at each side. What shows of one edge beside a box cannot be read."""
THIN_PIXELS = 2
"""Rounding could leave a thinner box no pixel at all."""

MAX_STRIPS = 4
"""Of one rendering. PDFium goes through all of the page's objects for each."""
STRIP_GAP_PIXELS = 50
"""Fewer rows are rendered sooner than a new strip is begun."""

_set_active = unchecked(raw.FPDFPageObj_SetIsActive, None)


class Rendering:
    """Of one region, at about `scale` pixels to a point. `rotation` is that of the view, in degrees."""

    def __init__(self, page: pypdfium2.PdfPage, bounds: Box, rotation: int, region: Box, scale: float) -> None:
        region = Box(*numpy.clip(numpy.nan_to_num(region.padded(1)), 0, bounds[2:] * 2).tolist())
        self._page, self._rotation = page, rotation
        scale = min(scale, math.sqrt(MAX_PIXELS / max(1, region.area)), MAX_PIXELS / max(1, *bounds))
        self._whole = max(1, round(bounds.width * scale)), max(1, round(bounds.height * scale))
        self._scales = numpy.array([self._whole[0] / bounds.width, self._whole[1] / bounds.height] * 2)
        left, top, right, bottom = (self._scales * region).astype(int).tolist()
        self._corner, self._size = (left, top), (max(1, right - left + 1), max(1, bottom - top + 1))
        self._strips = [(0, self._size[1])]
        """The first row of each part that is rendered, and the row after its last."""
        self._rows = numpy.arange(self._size[1] + 1)
        """For each row of the region, how many above it are rendered."""

    def only_at(self, boxes: Boxes) -> "Rendering":
        """Leaves out the tallest stretches that have none of these boxes, and so can tell nothing of other boxes."""
        if self._size[1] <= STRIP_GAP_PIXELS:
            return self
        _, tops, _, bottoms = self._edges(boxes[boxes[:, 1].argsort()]).T
        reach = numpy.maximum.accumulate(bottoms)[:-1]
        gaps = tops[1:] - reach
        cuts = [at for at in sorted(gaps.argsort()[1 - MAX_STRIPS :].tolist()) if gaps[at] > STRIP_GAP_PIXELS]
        self._strips = list(
            zip([0, *(tops[1:][cuts] - 1).tolist()], [*(reach[cuts] + 1).tolist(), self._size[1]], strict=True)
        )
        is_rendered = numpy.zeros(self._size[1], bool)
        for start, stop in self._strips:
            is_rendered[start:stop] = True
        self._rows = numpy.append(0, is_rendered.cumsum())
        return self

    def without(self, addresses: Iterable[int] = (), annotations: bool = True) -> Pixels:
        """Rows of blue, green and red, in which all blacks are the same."""
        handles = list(map(pointer, addresses))
        try:
            for handle in handles:
                _set_active(handle, 0)
            return numpy.vstack([self._strip(*rows, raw.FPDF_ANNOT if annotations else 0) for rows in self._strips])
        finally:
            for handle in handles:
                _set_active(handle, 1)

    def _strip(self, start: int, stop: int, flags: int) -> Pixels:
        bitmap = pypdfium2.PdfBitmap.new_native(self._size[0], stop - start, raw.FPDFBitmap_BGR)
        pixels = bitmap.to_numpy()
        pixels[:] = 255
        left, top = self._corner
        raw.FPDF_RenderPageBitmap(bitmap, self._page, -left, -top - start, *self._whole, self._rotation // 90, flags)
        result: Pixels = numpy.maximum(pixels, DARK)
        bitmap.close()
        return result

    def parts(self, pixels: Pixels, boxes: Boxes) -> list[Pixels]:
        return [pixels[top:bottom, left:right] for left, top, right, bottom in self._edges(boxes).tolist()]

    def colours_at(self, pixels: Pixels, points: Boxes) -> Pixels:
        """Red, green and blue."""
        x, y = numpy.clip(points * self._scales[:2] - self._corner, 0, numpy.subtract(self._size, 1)).astype(int).T
        return pixels[self._rows[y], x, ::-1].astype(int)

    def differs(self, one: Pixels, other: Pixels, boxes: Boxes) -> Mask:
        """For each box, whether two renderings differ over more of it than one edge."""
        channels = numpy.maximum(one, other) - numpy.minimum(one, other) > FAINT
        changed = channels[..., 0] | channels[..., 1] | channels[..., 2]
        if not changed.any():
            return numpy.zeros(len(boxes), bool)
        sums = numpy.zeros((changed.shape[0] + 1, changed.shape[1] + 1), numpy.int32)
        numpy.cumsum(changed, axis=1, out=sums[1:, 1:])
        numpy.cumsum(sums, axis=0, out=sums)

        def has_change(left: Pixels, top: Pixels, right: Pixels, bottom: Pixels) -> Mask:
            found: Mask = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0
            return found

        left, top, right, bottom = self._edges(boxes).T
        # The outermost pixels may be those of the next letter.
        x, y = (numpy.rint(EDGE_SHARE * length).astype(int) for length in (right - left, bottom - top))
        across = has_change(left + x, top, right - x, bottom) | (
            has_change(left, top, left + x, bottom) & has_change(right - x, top, right, bottom)
        )
        down = has_change(left, top + y, right, bottom - y) | (
            has_change(left, top, right, top + y) & has_change(left, bottom - y, right, bottom)
        )
        return across & down

    def _edges(self, boxes: Boxes) -> Pixels:
        """In pixels. What is thinner than a pixel gets those that it touches."""
        exact = boxes * self._scales - self._corner * 2
        edges = numpy.rint(exact)
        is_thin = numpy.tile(edges[:, 2:] - edges[:, :2] < THIN_PIXELS, 2)
        touched = numpy.hstack([numpy.floor(exact[:, :2]), numpy.ceil(exact[:, 2:])])
        found = numpy.clip(numpy.where(is_thin, touched, edges), 0, self._size * 2).astype(int)
        found[:, 1::2] = self._rows[found[:, 1::2]]
        return found
