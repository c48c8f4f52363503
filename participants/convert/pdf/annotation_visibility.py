"""Which of a page's links, comments and fields its reader does not see, or is not meant to."""

from typing import Any

from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.covers import DARK, ON_TOP
from docsaga.participants.convert.pdf.objects import Graphic, Layer
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.redactions import is_redaction

GRAZED_POINTS = 3
"""The mark on one line reaches so far into the rectangle of a link or field on the next."""
MAX_REPLY_DEPTH = 100
"""A damaged file can make a thread of comments circular."""


def is_hidden(page: Page, annotation: Any, box: Box) -> bool:
    """`box` is its place on the page. A reply is hidden with the comment that it answers."""
    if _is_hidden_itself(page, annotation, box):
        return True
    thread = [annotation]
    while len(thread) <= MAX_REPLY_DEPTH and (answered := raw.FPDFAnnot_GetLinkedAnnot(thread[-1], b"IRT")):
        thread.append(answered)
    found = any(_is_hidden_itself(page, each, page.box_of(each)) for each in thread[1:])
    for each in thread[1:]:
        raw.FPDFPage_CloseAnnot(each)
    return found


def _is_hidden_itself(page: Page, annotation: Any, box: Box) -> bool:
    """The address of a link often repeats its text, and so does the comment of a highlight or a redaction."""
    if (kind := raw.FPDFAnnot_GetSubtype(annotation)) == raw.FPDF_ANNOT_POPUP:
        return False
    if is_redaction(annotation) or any(_is_marked(box, area) for area in page.redactions):
        return True
    if raw.FPDFAnnot_HasKey(annotation, b"OC"):
        # It is in a layer. PDFium cannot tell whether that is switched off, and would draw its text into a figure.
        if kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT):
            raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
        return True
    if kind == raw.FPDF_ANNOT_LINK:
        return not box.touches(page.box) or any(map(box.contains_centre_of, page.text.hidden_boxes))
    if kind == raw.FPDF_ANNOT_WIDGET and _is_unreadable_field(page, annotation, box):
        return True
    flags = raw.FPDFAnnot_GetFlags(annotation)
    is_never_shown = flags & (raw.FPDF_ANNOT_FLAG_NOVIEW | raw.FPDF_ANNOT_FLAG_PRINT) == raw.FPDF_ANNOT_FLAG_NOVIEW
    return bool(flags & raw.FPDF_ANNOT_FLAG_HIDDEN or is_never_shown)


def _is_unreadable_field(page: Page, annotation: Any, box: Box) -> bool:
    """Whether it has no room on the page, shows dots for a password, or lies under a black annotation."""
    flags = raw.FPDFAnnot_GetFormFieldFlags(page.document.formenv, annotation) if page.document.formenv else 0
    if flags & raw.FPDF_FORMFLAG_TEXT_PASSWORD or not box.intersection(page.box).area:
        return True
    field = Graphic(box, 0, raw.FPDF_PAGEOBJ_UNKNOWN, Layer((), box), ON_TOP - 1)  # Only annotations can lie over it.
    if not any(cover.box != box and cover.box.contains_centre_of(box) for cover in page.covers_over(field, box)):
        return False
    return bool(page.rendering(box.padded(-min(GRAZED_POINTS, box.height / 2)), 1).without().max() <= DARK)


def _is_marked(box: Box, area: Box) -> bool:
    shared = box.intersection(area)
    return (
        area.contains_centre_of(box) or box.contains_centre_of(area) or min(shared.width, shared.height) > GRAZED_POINTS
    )
