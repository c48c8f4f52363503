"""How much of an image its page shows: it may be clipped, redacted, or in a layer that is switched off."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy
import pypdfium2
from pypdfium2 import raw

from docsaga.participants.convert.crops import WHOLE, Crop
from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.covers import DARK, ON_TOP, Cover
from docsaga.participants.convert.pdf.objects import RECTANGLE_POINTS, Graphic, placed
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.renderings import FAINT

TRIMMED_POINTS = 2
"""Programs clip a picture by so little merely to fit its frame."""
PROBE_PIXELS = 200
BOX_POINTS = (8, 5)
"""The least width and height of a box that hides a word."""
MAX_LABEL_WORDS = 3
"""A redaction may name its reason. A box with more text on it is a caption."""
SOLID_SHARE = 0.6
"""So much of a redaction has one colour, whatever its label and its margin."""


def crop_of(graphic: Graphic, shown: Box) -> Crop:
    """`shown` is the part of the page where the image is not clipped away."""
    if all(abs(one - other) <= TRIMMED_POINTS for one, other in zip(graphic.box, shown, strict=True)):
        return WHOLE
    raw.FPDFPageObj_GetMatrix(graphic.handle, own := raw.FS_MATRIX())
    to_image = _inverse(pypdfium2.PdfMatrix.from_raw(own).multiply(pypdfium2.PdfMatrix(*graphic.layer.to_view))).get()
    # In its own space an image is the unit square, with its first row at the top.
    left, bottom, right, top = placed(to_image, *shown)
    return Crop(*(max(0.0, round(share, 4)) for share in (left, 1 - top, 1 - right, bottom)))


@contextmanager
def upright_clip(image: pypdfium2.PdfImage) -> Iterator[None]:
    """For rendering an image by itself and upright. PDFium scales its clip with it, but does not turn or mirror it."""
    left, bottom, right, top = image.get_bounds()
    turn = _inverse(image.get_matrix()).scale(right - left, top - bottom).translate(left, bottom)
    raw.FPDFPageObj_TransformClipPath(image, *turn.get())
    try:
        yield
    finally:
        raw.FPDFPageObj_TransformClipPath(image, *_inverse(turn).get())


def _inverse(matrix: pypdfium2.PdfMatrix) -> pypdfium2.PdfMatrix:
    a, b, c, d, e, f = matrix.get()
    if not (area := a * d - b * c):
        return pypdfium2.PdfMatrix()
    return pypdfium2.PdfMatrix(*(value / area for value in (d, -b, -c, a, c * f - d * e, b * e - a * f)))


def has_shaped_clip(graphic: Graphic) -> bool:
    paths = raw.FPDFPageObj_GetClipPath(graphic.handle)
    counts = (raw.FPDFClipPath_CountPathSegments(paths, at) for at in range(raw.FPDFClipPath_CountPaths(paths)))
    return any(count > RECTANGLE_POINTS for count in counts)


def is_painted(page: Page, graphic: Graphic, shown: Box) -> bool:
    """False for an image that a box covers whole, or that is in a layer which is switched off."""
    is_covered = any(shown.share_in(cover.box) > 0.95 for cover in page.covers_over(graphic, shown))
    if not (is_covered or graphic.layer.form or page.objects.is_optional(graphic.address)):
        return True
    rendering = page.rendering(shown.padded(-2), PROBE_PIXELS / max(shown.width, shown.height))
    return bool(numpy.abs(rendering.without().astype(int) - rendering.without([graphic.address])).max() > FAINT)


def is_redacted(page: Page, graphic: Graphic, shown: Box, is_scan: bool) -> bool:
    """Whether a black box lies on the image, or on a scan a box of any colour."""
    later = [cover for cover in page.covers_over(graphic, shown) if _may_redact(cover, shown, is_scan)]
    if not (later := [cover for cover in later if _has_no_caption(page, cover.box)]):
        return False
    boxes = numpy.array([cover.box.intersection(shown) for cover in later])
    rendering = page.rendering(shown, 1)
    over = [each.address for each in page.objects.graphics if each.order > graphic.order]
    renderings = rendering.without(), rendering.without([graphic.address]), rendering.without(over, annotations=False)
    for seen, without_image, uncovered in zip(*(rendering.parts(each, boxes) for each in renderings), strict=True):
        is_opaque = numpy.abs(seen.astype(int) - without_image).max(axis=2, initial=0) <= FAINT
        # White paper looks the same with the image and without, whatever lies on it.
        is_inked = uncovered.min(axis=2, initial=255) < 255 - FAINT
        if not is_inked.any() or is_opaque[is_inked].mean() <= SOLID_SHARE:
            continue
        colour = numpy.median(seen, axis=(0, 1)) if is_scan else DARK
        if (numpy.abs(seen.astype(int) - colour).max(axis=2) <= FAINT).mean() > SOLID_SHARE:
            return True
    return False


def _may_redact(cover: Cover, shown: Box, is_scan: bool) -> bool:
    part, (width, height) = cover.box.intersection(shown), BOX_POINTS
    if part.width < width or part.height < height or part.area < cover.box.area / 2:
        return False
    is_black = bool(cover.is_rectangle and cover.colour and max(cover.colour[:3]) <= DARK)
    is_patch = cover.is_image and part.area < shown.area / 2
    return is_black or cover.order == ON_TOP or (is_scan and (is_patch or not cover.is_image))


def _has_no_caption(page: Page, box: Box) -> bool:
    return sum(box.contains_centre_of(word.box) for word in page.text.words) <= MAX_LABEL_WORDS
