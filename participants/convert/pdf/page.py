"""One page as PDFium sees it: its characters, images and drawn paths, and a rendering of any part of it."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from docsaga.participants.convert.pdf.blocks import Box
from docsaga.participants.convert.pdf.lines import Line

FORM_DEPTH = 15
SAMPLED_CHARACTERS = 200
NUMBERED_WORD = re.compile(r"(?<!\S)\S{1,40}[0-9](?=[.,;:)]*(?!\S))")
LINE_END_HYPHENS = dict.fromkeys([0x02, 0xFFFE])
"""What PDFium puts where a word was broken across lines."""


class Graphic(NamedTuple):
    box: Box
    handle: Any
    is_image: bool


class Page:
    def __init__(self, document: pypdfium2.PdfDocument, number: int, turn_degrees: int = 0) -> None:
        """A page whose content lies turned clockwise is turned back."""
        if turn_degrees:  # PDFium takes a page's rotation in as it loads the page.
            with closing(document[number - 1]) as turned:
                turned.set_rotation((turned.get_rotation() - turn_degrees) % 360)
        self.native = document[number - 1]
        self.box = Box(0, 0, *self.native.get_size())
        left, bottom, right, top = self.native.get_bbox()
        mirror, corner = {
            0: ((1, 0, 0, -1), (left, top)),
            90: ((0, 1, 1, 0), (left, bottom)),
            180: ((-1, 0, 0, 1), (right, bottom)),
            270: ((0, -1, -1, 0), (right, top)),
        }[self.native.get_rotation()]
        self._from_view = pypdfium2.PdfMatrix(*mirror, *corner)
        self._to_view = pypdfium2.PdfMatrix().translate(-corner[0], -corner[1]).multiply(pypdfium2.PdfMatrix(*mirror))

    @cached_property
    def text(self) -> str:
        return self.hyphenated_text.translate(LINE_END_HYPHENS)

    @cached_property
    def hyphenated_text(self) -> str:
        return str(self._text.get_text_bounded())

    def text_in(self, region: Box) -> str:
        # PDFium takes whatever touches the region, as the descenders of the line above may.
        inner = Box(region.left, region.top + 2, region.right, region.bottom - 2)
        return str(self._text.get_text_bounded(*self._from_view.on_rect(*inner))).translate(LINE_END_HYPHENS)

    @cached_property
    def graphics(self) -> list[Graphic]:
        """The images and paths that show on the page."""
        handles = [raw.FPDFPage_GetObject(self.native, i) for i in range(raw.FPDFPage_CountObjects(self.native))]
        return [graphic for graphic in _graphics(handles, self._to_view, FORM_DEPTH) if self._shows(graphic.box)]

    @cached_property
    def characters(self) -> list[Line]:
        """Each character that is drawn, in PDFium's order."""
        characters = []
        for index in range(self._text.count_chars()):
            code = raw.FPDFText_GetUnicode(self._text, index)
            if 32 <= code < 0x110000 and not raw.FPDFText_IsGenerated(self._text, index):
                box = Box(*self._to_view.on_rect(*self._text.get_charbox(index, loose=True)))
                if code != 32 or box.width:  # PDFium makes up spaces of no width, even inside a word.
                    characters.append(Line(chr(code), box))
        return characters

    def numbered_words(self) -> Iterator[list[Line]]:
        """The characters of each word that ends in a digit of another size than its first character."""
        for word in NUMBERED_WORD.finditer(self._text.get_text_range()):
            start = raw.FPDFText_GetCharIndexFromTextIndex(self._text, word.start())
            indexes = range(start, start + len(word[0]))
            if start >= 0 and self._font_size(indexes[0]) != self._font_size(indexes[-1]):
                boxes = (Box(*self._to_view.on_rect(*self._text.get_charbox(index, loose=True))) for index in indexes)
                yield list(map(Line, word[0], boxes))

    def unnamed_share(self) -> float:
        """The share of the characters whose font does not say which letters they are."""
        count = self._text.count_chars()
        sample = range(0, count, count // SAMPLED_CHARACTERS + 1)
        return sum(raw.FPDFText_HasUnicodeMapError(self._text, index) == 1 for index in sample) / max(1, len(sample))

    def render(self, region: Box, dots_per_inch: int, side_pixels: int) -> Image.Image:
        region = region.common(self.box)
        scale = min(dots_per_inch / 72, side_pixels / max(region.width, region.height))
        margins = (region.left, self.box.bottom - region.bottom, self.box.right - region.right, region.top)
        image: Image.Image = self.native.render(scale=scale, crop=margins).to_pil().convert("RGB")
        return image

    @cached_property
    def _text(self) -> pypdfium2.PdfTextPage:
        return self.native.get_textpage()

    def _font_size(self, index: int) -> float:
        raw.FPDFText_GetMatrix(self._text, index, matrix := raw.FS_MATRIX())
        return float(raw.FPDFText_GetFontSize(self._text, index) * math.hypot(matrix.c, matrix.d))

    def _shows(self, box: Box) -> bool:
        common = box.common(self.box)
        return common.width >= 0 and common.height >= 0


def _graphics(handles: list[Any], to_view: pypdfium2.PdfMatrix, depth: int) -> Iterator[Graphic]:
    bounds = [ctypes.c_float() for _ in range(4)]
    for handle in handles:
        kind = raw.FPDFPageObj_GetType(handle)
        if kind == raw.FPDF_PAGEOBJ_FORM and depth:
            raw.FPDFPageObj_GetMatrix(handle, matrix := raw.FS_MATRIX())
            inner = [raw.FPDFFormObj_GetObject(handle, i) for i in range(raw.FPDFFormObj_CountObjects(handle))]
            yield from _graphics(inner, pypdfium2.PdfMatrix.from_raw(matrix).multiply(to_view), depth - 1)
        elif kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH) and raw.FPDFPageObj_GetBounds(handle, *bounds):
            box = Box(*to_view.on_rect(*(bound.value for bound in bounds)))
            yield Graphic(box, handle, kind == raw.FPDF_PAGEOBJ_IMAGE)
