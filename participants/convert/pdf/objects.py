"""What a page paints, in the order of painting: paths, images, shadings and text, on the page or in its forms."""

import ctypes
import math
from collections.abc import Callable
from itertools import repeat
from typing import Any, NamedTuple

import numpy
import pypdfium2
from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box

FORM_DEPTH = 15
"""Real files nest a few forms. This ends a circle of them."""
DRAWN_KINDS = (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_SHADING)
RECTANGLE_POINTS = 6
"""Its corners, and the first again for a line back to it and for closing it."""
OPTIONAL_CONTENT = "OC\0".encode("utf-16le")
GRID_CELLS = 150
"""Along the page's longer side. Paths that come within a cell of each other belong together."""
LABEL_POINTS = 12
"""A drawing's labels, such as the numbers along an axis, stand within a line's height of it."""

Colour = tuple[int, int, int, int]
"""Red, green, blue and opacity, each up to 255."""


def unchecked(function: Any, result: Any) -> Callable[..., Any]:
    """The same function, without argument checks or a release of the GIL, which take most of so short a call.

    A pointer must be passed as `pointer` or `ctypes.byref` gives it: a bare integer would be cut to 32 bits.
    """
    return ctypes.PYFUNCTYPE(result)(ctypes.cast(function, ctypes.c_void_p).value or 0)


pointer = ctypes.c_void_p.from_param
_page_object = unchecked(raw.FPDFPage_GetObject, ctypes.c_size_t)
_form_object = unchecked(raw.FPDFFormObj_GetObject, ctypes.c_size_t)
_kind_of = unchecked(raw.FPDFPageObj_GetType, ctypes.c_int)
_write_bounds = unchecked(raw.FPDFPageObj_GetBounds, ctypes.c_int)
write_fill = unchecked(raw.FPDFPageObj_GetFillColor, ctypes.c_int)
clip_of = unchecked(raw.FPDFPageObj_GetClipPath, ctypes.c_size_t)
count_clips = unchecked(raw.FPDFClipPath_CountPaths, ctypes.c_int)
_count_clip_segments = unchecked(raw.FPDFClipPath_CountPathSegments, ctypes.c_int)
clip_segment = unchecked(raw.FPDFClipPath_GetPathSegment, ctypes.c_size_t)
write_point = unchecked(raw.FPDFPathSegment_GetPoint, ctypes.c_int)
content_number_of = unchecked(raw.FPDFPageObj_GetMarkedContentID, ctypes.c_int)
count_marks = unchecked(raw.FPDFPageObj_CountMarks, ctypes.c_int)
mark_of = unchecked(raw.FPDFPageObj_GetMark, ctypes.c_size_t)
_write_mark_name = unchecked(raw.FPDFPageObjMark_GetName, ctypes.c_int)


class Layer(NamedTuple):
    """The page, or one use of a form on it."""

    to_view: tuple[float, ...]
    clip: Box
    """Nothing of it shows outside this."""
    form: int = 0
    """The address of the form."""


class Graphic(NamedTuple):
    box: Box
    address: int
    kind: int
    layer: Layer
    order: int
    """What comes later is painted over it."""

    @property
    def is_image(self) -> bool:
        return bool(self.kind == raw.FPDF_PAGEOBJ_IMAGE)

    @property
    def handle(self) -> Any:
        return handle_at(self.address)


class PageObjects:
    def __init__(self, page: pypdfium2.PdfPage, to_view: pypdfium2.PdfMatrix, bounds: Box) -> None:
        self.graphics: list[Graphic] = []
        """Those that touch the page."""
        self.texts: dict[int, tuple[int, Layer]] = {}
        """The order and the layer of each text object, by its address."""
        self._page = Layer(to_view.get(), bounds)
        self._clips: dict[tuple[int, int], Box] = {}
        self._floats, self._colour, self._name = (ctypes.c_float * 4)(), (ctypes.c_uint * 4)(), (ctypes.c_char * 8)()
        self._each_float, self._each_channel = (
            [ctypes.byref(values, 4 * index) for index in range(4)] for values in (self._floats, self._colour)
        )
        self._name_size = ctypes.c_ulong(len(self._name)), ctypes.byref(ctypes.c_ulong())
        addresses = map(_page_object, repeat(page.raw), range(raw.FPDFPage_CountObjects(page)))
        self._collect(list(addresses), self._page, FORM_DEPTH)

    def _collect(self, addresses: list[int], layer: Layer, depth: int) -> None:
        for address, kind in zip(addresses, map(_kind_of, map(pointer, addresses)), strict=True):
            order = len(self.graphics) + len(self.texts)
            if kind == raw.FPDF_PAGEOBJ_TEXT:
                self.texts[address] = order, layer
            elif kind in DRAWN_KINDS and (box := self.box(address, layer)):
                if box.touches(self._page.clip) and math.isfinite(sum(box)):
                    self.graphics.append(Graphic(box, address, kind, layer, order))
            elif kind == raw.FPDF_PAGEOBJ_FORM and depth:
                raw.FPDFPageObj_GetMatrix(form := handle_at(address), own := raw.FS_MATRIX())
                to_view = pypdfium2.PdfMatrix.from_raw(own).multiply(pypdfium2.PdfMatrix(*layer.to_view))
                indexes = map(ctypes.c_ulong, range(raw.FPDFFormObj_CountObjects(form)))
                inner = Layer(to_view.get(), self.clip(address, layer), address)
                self._collect(list(map(_form_object, repeat(form), indexes)), inner, depth - 1)

    def content_number(self, address: int) -> int:
        """By which the page's tags name an object, or -1. A form numbers its own content, and so has none."""
        is_in_form = address in self.texts and self.texts[address][1].form
        return -1 if is_in_form or not address else content_number_of(pointer(address))

    def box(self, address: int, layer: Layer) -> Box | None:
        return placed(layer.to_view, *self._floats[:]) if _write_bounds(pointer(address), *self._each_float) else None

    def fill(self, address: int) -> Colour | None:
        """None for a pattern that has no one colour."""
        return tuple(self._colour) if write_fill(pointer(address), *self._each_channel) else None

    def clip(self, address: int, layer: Layer) -> Box:
        """The rectangle outside which nothing of an object shows."""
        paths = pointer(clip_of(pointer(address)))
        return self._clip(paths, count_clips(paths), layer)

    def _clip(self, paths: Any, count: int, layer: Layer) -> Box:
        box = layer.clip
        for path in range(count):
            # Objects share their paths, and so the address of the first point.
            if (key := (clip_segment(paths, path, 0), layer.form)) not in self._clips:
                self._clips[key] = self._path_bounds(paths, path, layer)
            box = box.intersection(self._clips[key])
        return box

    def _path_bounds(self, paths: Any, path: int, layer: Layer) -> Box:
        count = _count_clip_segments(paths, path)
        segments = map(pointer, map(clip_segment, repeat(paths), repeat(path), range(count)))
        x, y = self._each_float[:2]
        if not (points := [self._floats[:2] for segment in segments if write_point(segment, x, y)]):
            return layer.clip
        across, up = zip(*points, strict=True)
        box = placed(layer.to_view, min(across), min(up), max(across), max(up))
        return box if math.isfinite(sum(box)) else layer.clip

    def is_optional(self, address: int) -> bool:
        """Whether it is marked as part of a layer that a viewer can switch off."""
        for index in range(count_marks(handle := pointer(address))):
            self._name[0] = b"\0"  # A longer name is not written at all.
            _write_mark_name(pointer(mark_of(handle, ctypes.c_ulong(index))), self._name, *self._name_size)
            if self._name.raw.startswith(OPTIONAL_CONTENT):
                return True
        return False


def touching(graphics: list[Graphic], page: Box) -> list[list[Graphic]]:
    """Groups the paths and images that touch each other, as those of one drawing do."""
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


def handle_at(address: int) -> Any:
    return ctypes.cast(address, raw.FPDF_PAGEOBJECT)


def placed(matrix: tuple[float, ...], left: float, bottom: float, right: float, top: float) -> Box:
    a, b, c, d, e, f = matrix
    x, y = (left + right) / 2, (bottom + top) / 2
    x, y = a * x + c * y + e, b * x + d * y + f
    width, height = (right - left) / 2, (top - bottom) / 2
    width, height = abs(a * width) + abs(c * height), abs(b * width) + abs(d * height)
    return Box(x - width, y - height, x + width, y + height)
