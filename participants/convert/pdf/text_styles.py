"""How a page's text objects are painted. Each question is put to all of them at once, since there may be thousands."""

import ctypes
from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import numpy
from numpy.typing import NDArray
from pypdfium2 import raw

from docsaga.participants.convert.pdf.objects import (
    Layer,
    PageObjects,
    clip_of,
    clip_segment,
    content_number_of,
    count_clips,
    count_marks,
    pointer,
    unchecked,
    write_fill,
    write_point,
)
from docsaga.participants.convert.pdf.renderings import Boxes, Integers, Mask

UNPAINTED_MODES = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
OUTLINED_MODES = (raw.FPDF_TEXTRENDERMODE_STROKE, raw.FPDF_TEXTRENDERMODE_STROKE_CLIP)
STROKED_MODES = (*OUTLINED_MODES, raw.FPDF_TEXTRENDERMODE_FILL_STROKE, raw.FPDF_TEXTRENDERMODE_FILL_STROKE_CLIP)
OPPOSITE_CORNERS = (0, 2)
"""Among the points of a rectangle."""

render_mode_of = unchecked(raw.FPDFTextObj_GetTextRenderMode, ctypes.c_int)
_has_transparency = unchecked(raw.FPDFPageObj_HasTransparency, ctypes.c_int)


class TextStyles:
    """Each array has a row for each of the objects. `page` is the layer of one that lies in too many forms."""

    def __init__(self, objects: PageObjects, addresses: list[int], page: Layer) -> None:
        self._objects, self._addresses, self._handles = objects, addresses, list(map(pointer, addresses))
        orders, self._layers = zip(*map(objects.texts.get, addresses, repeat((0, page))), strict=True)
        self.orders = numpy.array(orders)
        self.forms = numpy.array([layer.form for layer in self._layers])
        fills = numpy.full((len(addresses), 4), 255, numpy.int32)  # Nothing is written for a pattern.
        has_colour = self._asked(write_fill, *_columns(fills)) != 0
        self.colours = fills[:, :3]
        self.is_unpainted: Mask = fills[:, 3] == 0
        self.is_unusual: Mask = ~has_colour | (self._asked(_has_transparency) != 0)
        """It is translucent or outlined, has a pattern, or is in a layer that a viewer can switch off."""
        if (modes := self._asked(render_mode_of)).any():
            self.is_unpainted = (self.is_unpainted & ~_is_among(modes, STROKED_MODES)) | _is_among(
                modes, UNPAINTED_MODES
            )
            self.is_unusual |= _is_among(modes, OUTLINED_MODES)
        if (marks := self._asked(count_marks)).any():  # The one mark of a tagged PDF's text has a number.
            for at in numpy.flatnonzero(marks > (self._asked(content_number_of) >= 0)).tolist():
                self.is_unusual[at] |= objects.is_optional(addresses[at])

    def clipped(self, points: Boxes, owners: Integers) -> Mask:
        """Which points lie outside the clip of their object, whose row is in `owners`."""
        paths = list(map(pointer, map(clip_of, self._handles)))
        counts = numpy.fromiter(map(count_clips, paths), int, len(paths))
        if counts.max() <= 0 and not self.forms.any():
            return _is_outside(points, numpy.array([self._layers[0].clip]))
        _, firsts, forms = numpy.unique(self.forms, return_index=True, return_inverse=True)
        layers = [self._layers[at] for at in firsts.tolist()]
        clips, matrices = (
            numpy.array(each)[forms] for each in zip(*((x.clip, x.to_view) for x in layers), strict=True)
        )
        # Word clips each run of text anew. Two points of a path are quick to read, and never span more than all do.
        for path in range(counts.max()):
            rows = numpy.flatnonzero(counts > path)
            own = [paths[at] for at in rows.tolist()]
            one, other = (_in_view(_points(own, path, corner), matrices[rows]) for corner in OPPOSITE_CORNERS)
            clips[rows, :2] = numpy.maximum(clips[rows, :2], numpy.minimum(one, other))
            clips[rows, 2:] = numpy.minimum(clips[rows, 2:], numpy.maximum(one, other))
        if (outside := _is_outside(points, clips.take(owners, axis=0))).any():
            for at in numpy.unique(owners[outside]).tolist():
                clips[at] = self._objects.clip(self._addresses[at], self._layers[at])
            outside = _is_outside(points, clips.take(owners, axis=0))
        return outside

    def _asked(self, function: Callable[..., int], *arguments: Iterable[Any]) -> Integers:
        return numpy.fromiter(map(function, self._handles, *arguments), int, len(self._handles))


def _columns(table: NDArray[Any]) -> list[Iterable[Any]]:
    """For each column, a pointer to its cell in each row, for PDFium to write to."""
    memory = (ctypes.c_char * table.nbytes).from_buffer(table.data)
    row_bytes = table.shape[1] * table.itemsize
    starts = range(0, row_bytes, table.itemsize)
    return [map(ctypes.byref, repeat(memory), range(start, table.nbytes, row_bytes)) for start in starts]


def _points(clips: list[Any], path: int, index: int) -> Boxes:
    """One point of one path of each clip. It is not a number if the path is too short."""
    segments = numpy.fromiter(map(clip_segment, clips, repeat(path), repeat(index)), numpy.uint64, len(clips))
    distinct, rows = numpy.unique(segments, return_inverse=True)  # Objects share their outer paths.
    points = numpy.full((len(distinct), 2), numpy.nan, numpy.float32)
    sum(map(write_point, map(pointer, distinct.tolist()), *_columns(points)))
    return points[rows].astype(float)


def _in_view(points: Boxes, matrices: Boxes) -> Boxes:
    with numpy.errstate(invalid="ignore"):
        return points[:, :1] * matrices[:, :2] + points[:, 1:] * matrices[:, 2:4] + matrices[:, 4:]


def _is_outside(points: Boxes, boxes: Boxes) -> Mask:
    (x, y), (left, top, right, bottom) = points.T, boxes.T
    found: Mask = ~((x >= left) & (y >= top) & (x <= right) & (y <= bottom))
    return found


def _is_among(modes: Integers, chosen: tuple[int, ...]) -> Mask:
    found: Mask = numpy.logical_or.reduce([modes == mode for mode in chosen])
    return found
