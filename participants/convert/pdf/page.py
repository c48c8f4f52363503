"""One page as PDFium sees it: its words, images and drawn paths, and a rendering of any part of it."""

import ctypes
import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.text_layer import TextLayer

FORM_DEPTH = 15
DRAWN_KINDS = (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH)
ROTATED_SHARE = 2 / 3
"""A header or a page number often stays upright beside a table that was turned to fit."""


class Graphic(NamedTuple):
    box: Box
    handle: Any
    is_image: bool
    to_view: tuple[float, ...]
    """The matrix of the page or form that it is drawn on."""


class Page:
    def __init__(self, document: pypdfium2.PdfDocument, number: int) -> None:
        self.number = number
        self.document = document
        self.native = document[number - 1]
        self._rotation = 0
        self._set_view()

    def set_upright(self) -> None:
        """Turns the view of a page whose text lies sideways or upside down."""
        if not any(word.rotation for word in self.text.words):
            return
        characters: Counter[int] = Counter()
        for word in self.text.words:
            characters[word.rotation] += len(word.text)
        for degrees in (90, 180, 270):
            if characters[degrees] > ROTATED_SHARE * characters.total():
                self._rotation = -degrees % 360
                self._set_view()
                del self.text

    @cached_property
    def text(self) -> TextLayer:
        return TextLayer(self.native, self._to_view, self.box)

    @cached_property
    def graphics(self) -> list[Graphic]:
        """The images and paths that show on the page."""
        handles = [raw.FPDFPage_GetObject(self.native, i) for i in range(raw.FPDFPage_CountObjects(self.native))]
        return [graphic for graphic in _graphics(handles, self._to_view, FORM_DEPTH) if self._shows(graphic.box)]

    def in_view(self, rectangle: raw.FS_RECTF) -> Box:
        return _placed(self._to_view.get(), rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)

    def render(self, region: Box, dots_per_inch: float, side_pixels: int, grey: bool = False) -> Image.Image:
        region = region.intersection(self.box)
        scale = min(dots_per_inch / 72, side_pixels / max(region.width, region.height))
        margins = (region.left, self.box.bottom - region.bottom, self.box.right - region.right, region.top)
        bitmap = self.native.render(scale=scale, rotation=self._rotation, crop=margins, grayscale=grey)
        image: Image.Image = bitmap.to_pil().convert("L" if grey else "RGB")
        return image

    def close(self) -> None:
        self.native.close()

    def _set_view(self) -> None:
        left, bottom, right, top = self.native.get_bbox()
        mirror, corner = {
            0: ((1, 0, 0, -1), (left, top)),
            90: ((0, 1, 1, 0), (left, bottom)),
            180: ((-1, 0, 0, 1), (right, bottom)),
            270: ((0, -1, -1, 0), (right, top)),
        }[(self.native.get_rotation() + self._rotation) % 360]
        self._to_view = pypdfium2.PdfMatrix().translate(-corner[0], -corner[1]).multiply(pypdfium2.PdfMatrix(*mirror))
        self.box = _placed(self._to_view.get(), left, bottom, right, top)

    def _shows(self, box: Box) -> bool:
        return box.touches(self.box) and math.isfinite(sum(box))


def wide_string(function: Callable[..., int], *arguments: object) -> str:
    """Calls one of the functions with which PDFium gives a string's length, and then the string in UTF-16."""
    buffer = (ctypes.c_ushort * (function(*arguments, None, 0) // 2 + 1))()
    function(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def _graphics(handles: list[Any], to_view: pypdfium2.PdfMatrix, depth: int) -> Iterator[Graphic]:
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    matrix = to_view.get()
    for handle in handles:
        kind = raw.FPDFPageObj_GetType(handle)
        if kind == raw.FPDF_PAGEOBJ_FORM and depth:
            raw.FPDFPageObj_GetMatrix(handle, own := raw.FS_MATRIX())
            inner = [raw.FPDFFormObj_GetObject(handle, i) for i in range(raw.FPDFFormObj_CountObjects(handle))]
            yield from _graphics(inner, pypdfium2.PdfMatrix.from_raw(own).multiply(to_view), depth - 1)
        elif kind in DRAWN_KINDS and raw.FPDFPageObj_GetBounds(handle, left, bottom, right, top):
            box = _placed(matrix, left.value, bottom.value, right.value, top.value)
            yield Graphic(box, handle, kind == raw.FPDF_PAGEOBJ_IMAGE, matrix)


def _placed(matrix: tuple[float, ...], left: float, bottom: float, right: float, top: float) -> Box:
    a, b, c, d, e, f = matrix
    x, y = (left + right) / 2, (bottom + top) / 2
    x, y = a * x + c * y + e, b * x + d * y + f
    width, height = abs(right - left) / 2, abs(top - bottom) / 2
    width, height = abs(a) * width + abs(c) * height, abs(b) * width + abs(d) * height
    return Box(x - width, y - height, x + width, y + height)
