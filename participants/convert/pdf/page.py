"""One page as PDFium sees it: its words, images and drawn paths, and a rendering of any part of it."""

import ctypes
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy
import pypdfium2
from PIL import Image
from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import POINTS_PER_INCH, Box
from docsaga.participants.convert.pdf.covers import Cover, covers_of
from docsaga.participants.convert.pdf.objects import Graphic, PageObjects, placed
from docsaga.participants.convert.pdf.redactions import blacked_out
from docsaga.participants.convert.pdf.renderings import Boxes, Mask, Rendering
from docsaga.participants.convert.pdf.replacements import Replacements
from docsaga.participants.convert.pdf.text_layer import TextLayer
from docsaga.participants.convert.pdf.visibility import Characters, Visibility

ROTATED_SHARE = 2 / 3
"""A header or a page number often stays upright beside a table that was turned to fit."""
MIN_SIDE_PIXELS = 2
"""pypdfium2 rounds both margins up, and refuses to render what is then left of a thinner region."""


class Page:
    def __init__(self, document: pypdfium2.PdfDocument, number: int, omits_hidden: bool = False) -> None:
        self.number, self.omits_hidden = number, omits_hidden
        self.document = document
        self.native = _load(document, number)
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
                for cached in ("text", "objects", "graphics", "covers", "redactions"):
                    vars(self).pop(cached, None)

    @cached_property
    def text(self) -> TextLayer:
        find_hidden = self._hidden_characters if self.omits_hidden else None
        return TextLayer(self.native, self._to_view, self.box, self._replacements, find_hidden)

    @cached_property
    def _replacements(self) -> Replacements:
        return Replacements(self.objects.texts)

    @cached_property
    def objects(self) -> PageObjects:
        return PageObjects(self.native, self._to_view, self.box)

    @cached_property
    def graphics(self) -> list[Graphic]:
        """The images and paths that show on the page."""
        return [graphic for graphic in self.objects.graphics if graphic.kind != raw.FPDF_PAGEOBJ_SHADING]

    @cached_property
    def covers(self) -> list[Cover]:
        return covers_of(self.native, self.objects, self._to_view.get())

    @cached_property
    def redactions(self) -> list[Box]:
        """The areas that are marked for redaction, if hidden content is left out."""
        return [cover.box for cover in self.covers if cover.is_redaction] if self.omits_hidden else []

    def covers_over(self, graphic: Graphic, box: Box) -> list[Cover]:
        """Those that are painted later, and overlap a box."""
        left, top, right, bottom, order = self._cover_table
        overlaps = (left < box.right) & (top < box.bottom) & (right > box.left) & (bottom > box.top)
        return [self.covers[index] for index in numpy.flatnonzero(overlaps & (order > graphic.order))]

    @cached_property
    def _cover_table(self) -> Boxes:
        return numpy.array([(*cover.box, cover.order) for cover in self.covers], float).reshape(-1, 5).T

    def rendering(self, region: Box, scale: float) -> Rendering:
        return Rendering(self.native, self.box, self._rotation, region, scale)

    def _hidden_characters(self, characters: Characters) -> Mask:
        return Visibility(characters, self.objects, self.covers, self.box, self.rendering).hidden()

    def box_of(self, annotation: Any) -> Box:
        raw.FPDFAnnot_GetRect(annotation, rectangle := raw.FS_RECTF())
        return placed(self._to_view.get(), rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)

    def render(self, region: Box, dots_per_inch: float, side_pixels: int, grey: bool = False) -> Image.Image:
        region = region.intersection(self.box)
        scale = min(dots_per_inch / POINTS_PER_INCH, side_pixels / max(region.width, region.height))
        if min(region.width, region.height) * scale < MIN_SIDE_PIXELS:
            region = region.padded(MIN_SIDE_PIXELS / scale).intersection(self.box)
        margins = (region.left, self.box.bottom - region.bottom, self.box.right - region.right, region.top)
        bitmap = self.native.render(scale=scale, rotation=self._rotation, crop=margins, grayscale=grey)
        image: Image.Image = bitmap.to_pil().convert("L" if grey else "RGB")
        return blacked_out(image, region, self.redactions)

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
        self.box = placed(self._to_view.get(), left, bottom, right, top)


def _load(document: pypdfium2.PdfDocument, number: int) -> pypdfium2.PdfPage:
    """A crop box that leaves nothing of the page is a fault of the file, and is ignored."""
    page = document[number - 1]
    if min(page.get_size()) > 0:
        return page
    page.set_cropbox(0, 0, 0, 0)  # For an empty one, PDFium takes the media box.
    page.close()
    return document[number - 1]


def wide_string(function: Callable[..., int], *arguments: object) -> str:
    """Calls one of the functions with which PDFium gives a string's length, and then the string in UTF-16."""
    buffer = (ctypes.c_ushort * (function(*arguments, None, 0) // 2 + 1))()
    function(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
