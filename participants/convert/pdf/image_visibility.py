"""How much of an image its page shows: it may be clipped, redacted, or in a layer that is switched off."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy
import pypdfium2
from pypdfium2 import raw

from docsaga.participants.convert.crops import WHOLE, Crop
from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.covers import DARK, ON_TOP, Cover
from docsaga.participants.convert.pdf.objects import RECTANGLE_POINTS, Graphic, placed
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.renderings import FAINT, Rendering

TRIMMED_POINTS = 2
"""Programs clip a picture by so little merely to fit its frame."""
PROBE_PIXELS = 200
"""The longer side of a rendering that tells whether an image shows at all."""
COVERED_SHARE = 0.95
"""Of an image. A box that is drawn over it by hand leaves an edge."""
CROP_DIGITS = 4
"""A crop is rounded, to less than a pixel, so that each use of a logo gives the same one."""
REDACTION_SHARE = 0.5
"""A redaction lies on its image with more than this share of its own area, and a patch covers less of the image."""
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
    return Crop(*(max(0.0, round(share, CROP_DIGITS)) for share in (left, 1 - top, 1 - right, bottom)))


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


def is_painted(page: Page, graphic: Graphic, shown: Box, is_blank: Callable[[], bool]) -> bool:
    """False for an image that is wholly covered, marked for redaction or transparent, or in a layer that is off."""
    if any(shown.share_in(area) > COVERED_SHARE for area in page.redactions):
        return False
    is_covered = any(shown.share_in(cover.box) > COVERED_SHARE for cover in page.covers_over(graphic, shown))
    whole = page.rendering(shown.padded(-TRIMMED_POINTS), PROBE_PIXELS / max(shown.width, shown.height))
    is_translucent = raw.FPDFPageObj_HasTransparency(graphic.handle)
    if is_covered or is_translucent or graphic.layer.form or page.objects.is_optional(graphic.address):
        return _adds_to(whole, graphic)
    # PDFium does not tell whether an image names a layer itself. Mostly, a spot of it shows that it is painted.
    spot = page.rendering(Box(shown.x, shown.y, shown.x, shown.y), 1)
    if _adds_to(spot, graphic) or _adds_to(whole, graphic) or is_blank():
        return True
    return _adds_to(whole, graphic, [each.address for each in page.objects.graphics if each is not graphic])


def _adds_to(rendering: Rendering, graphic: Graphic, without: Sequence[int] = ()) -> bool:
    both = rendering.without(without), rendering.without([*without, graphic.address])
    return bool(numpy.abs(both[0].astype(int) - both[1]).max() > FAINT)


def is_redacted(page: Page, graphic: Graphic, shown: Box, is_scan: bool) -> bool:
    """Whether part of the image is marked for redaction, a black box lies on it, or on a scan a box of any colour."""
    if any(min(part.width, part.height) > TRIMMED_POINTS for part in map(shown.intersection, page.redactions)):
        return True
    later = [cover for cover in page.covers_over(graphic, shown) if _may_redact(cover, shown, is_scan)]
    if not (later := [cover for cover in later if _has_no_caption(page, cover.box)]):
        return False
    boxes = numpy.array([cover.box.intersection(shown) for cover in later])
    rendering = page.rendering(bounding_box(map(Box._make, boxes.tolist())), 1)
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
    if part.width < width or part.height < height or part.area < REDACTION_SHARE * cover.box.area:
        return False
    is_black = bool(cover.is_rectangle and cover.colour and max(cover.colour[:3]) <= DARK)
    is_patch = cover.is_image and part.area < REDACTION_SHARE * shown.area
    return is_black or cover.order == ON_TOP or (is_scan and (is_patch or not cover.is_image))


def _has_no_caption(page: Page, box: Box) -> bool:
    return sum(box.contains_centre_of(word.box) for word in page.text.words) <= MAX_LABEL_WORDS
