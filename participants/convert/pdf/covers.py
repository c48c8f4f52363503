"""What may lie over a page's text or pictures, or behind its text: fills, thick lines, images and annotations."""

import ctypes
import math
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.objects import RECTANGLE_POINTS, Colour, Graphic, PageObjects, placed
from docsaga.participants.convert.pdf.redactions import is_redaction, marked_areas

THIN_POINTS = 2.5
"""A line of this width leaves a letter readable."""
SIMPLE_SEGMENTS = 20
"""A box with round corners has fewer. A longer path may leave much of its bounds bare."""
DARK = 48
"""Out of 255. The blacks of different colour spaces lie below it, and look alike."""
ON_TOP = 2**31 - 1
"""The order of an annotation, which is painted after all of the page."""
COVERING_ANNOTATIONS = (
    raw.FPDF_ANNOT_FREETEXT,
    raw.FPDF_ANNOT_LINE,
    raw.FPDF_ANNOT_SQUARE,
    raw.FPDF_ANNOT_CIRCLE,
    raw.FPDF_ANNOT_POLYGON,
    raw.FPDF_ANNOT_POLYLINE,
    raw.FPDF_ANNOT_HIGHLIGHT,
    raw.FPDF_ANNOT_STAMP,
    raw.FPDF_ANNOT_INK,
    raw.FPDF_ANNOT_WIDGET,
    raw.FPDF_ANNOT_WATERMARK,
)
"""The icon of a note or an attachment is not meant to hide the word that it happens to lie on."""


class Cover(NamedTuple):
    box: Box
    order: int
    colour: Colour | None = None
    """Only of a simple shape that is opaque."""
    is_image: bool = False
    is_rectangle: bool = False
    is_redaction: bool = False
    """It marks an area for redaction, and may paint nothing."""


def covers_of(page: pypdfium2.PdfPage, objects: PageObjects, to_view: tuple[float, ...]) -> list[Cover]:
    """In the order of painting."""
    drawn = (cover for graphic in objects.graphics if (cover := _cover(graphic, objects)))
    return [*drawn, *_annotations(page, to_view)]


def _cover(graphic: Graphic, objects: PageObjects) -> Cover | None:
    left, top, right, bottom = graphic.box
    if graphic.kind != raw.FPDF_PAGEOBJ_PATH:
        return Cover(graphic.box, graphic.order, is_image=graphic.is_image)
    if right - left <= THIN_POINTS or bottom - top <= THIN_POINTS:
        return None
    raw.FPDFPath_GetDrawMode(handle := graphic.handle, filled := ctypes.c_int(), stroked := ctypes.c_int())
    if stroked.value and _line_points(graphic) > THIN_POINTS:
        return Cover(graphic.box, graphic.order)
    if not filled.value:
        return None
    colour = objects.fill(address := graphic.address)
    if not (box := graphic.box.intersection(objects.clip(address, graphic.layer))).area:
        return None
    points = raw.FPDFPath_CountSegments(handle)
    is_plain = points <= SIMPLE_SEGMENTS and colour and colour[3] == 255
    return Cover(box, graphic.order, colour if is_plain else None, is_rectangle=points <= RECTANGLE_POINTS)


def _line_points(graphic: Graphic) -> float:
    raw.FPDFPageObj_GetStrokeWidth(graphic.handle, width := ctypes.c_float())
    raw.FPDFPageObj_GetMatrix(graphic.handle, own := raw.FS_MATRIX())
    a, b, c, d, _, _ = graphic.layer.to_view
    return float(width.value * math.sqrt(abs((own.a * own.d - own.b * own.c) * (a * d - b * c))))


def _annotations(page: pypdfium2.PdfPage, to_view: tuple[float, ...]) -> list[Cover]:
    covers = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if annotation := raw.FPDFPage_GetAnnot(page, index):
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            if kind in COVERING_ANNOTATIONS and raw.FPDFAnnot_GetRect(annotation, rectangle := raw.FS_RECTF()):
                box = placed(to_view, rectangle.left, rectangle.bottom, rectangle.right, rectangle.top)
                covers += [Cover(box, ON_TOP)] if math.isfinite(sum(box)) else []
            elif kind != raw.FPDF_ANNOT_LINK and is_redaction(annotation):
                areas = marked_areas(page, annotation, index, to_view)
                covers += [Cover(area, ON_TOP, is_redaction=True) for area in areas]
            raw.FPDFPage_CloseAnnot(annotation)
    return covers
