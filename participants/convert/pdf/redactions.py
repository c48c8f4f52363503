"""What someone has marked for redaction and never removed. docsaga treats it as if the redaction had been applied."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any

import pypdfium2
from PIL import Image, ImageDraw
from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.objects import placed

REDACT = "Redact\0".encode("utf-16le")
LINK = "Link\0".encode("utf-16le")


def is_redaction(annotation: Any) -> bool:
    """The entry itself is read, since PDFium no longer knows the subtype after `marked_areas`."""
    subtype = ctypes.create_string_buffer(len(REDACT))
    raw.FPDFAnnot_GetStringValue(annotation, b"Subtype", ctypes.cast(subtype, raw.FPDF_WIDESTRING), len(subtype))
    return subtype.raw == REDACT


def marked_areas(page: pypdfium2.PdfPage, annotation: Any, index: int, to_view: tuple[float, ...]) -> list[Box]:
    """Of the redaction at `index`: the piece of each line that it marks, or else its rectangle."""
    raw.FPDFAnnot_GetRect(annotation, whole := raw.FS_RECTF())
    # PDFium gives the quadrilaterals of a link, but not of a redaction. The change is never saved.
    _set_subtype(annotation, LINK)
    pieces = [placed(to_view, *edges) for edges in _link_areas(page, index)]
    _set_subtype(annotation, REDACT)
    boxes = [box for box in pieces if box.area] or [placed(to_view, whole.left, whole.bottom, whole.right, whole.top)]
    return [box for box in boxes if math.isfinite(sum(box))]


def blacked_out(image: Image.Image, region: Box, areas: list[Box]) -> Image.Image:
    """Paints over the areas in `image`, which shows `region` of their page."""
    for area in (each.intersection(region) for each in areas):
        if area.area:
            across = ((edge - region.left) * image.width / region.width for edge in (area.left, area.right))
            down = ((edge - region.top) * image.height / region.height for edge in (area.top, area.bottom))
            ImageDraw.Draw(image).rectangle(list(zip(across, down, strict=True)), "black")
    return image


def _set_subtype(annotation: Any, subtype: bytes) -> None:
    text = ctypes.create_string_buffer(subtype)
    raw.FPDFAnnot_SetStringValue(annotation, b"Subtype", ctypes.cast(text, raw.FPDF_WIDESTRING))


def _link_areas(page: pypdfium2.PdfPage, index: int) -> Iterator[tuple[float, float, float, float]]:
    raw.FPDFLink_Enumerate(page, ctypes.c_int(index), link := raw.FPDF_LINK())
    for at in range(raw.FPDFLink_CountQuadPoints(link)):
        raw.FPDFLink_GetQuadPoints(link, at, corners := raw.FS_QUADPOINTSF())
        across, up = (corners.x1, corners.x2, corners.x3, corners.x4), (corners.y1, corners.y2, corners.y3, corners.y4)
        yield min(across), min(up), max(across), max(up)
