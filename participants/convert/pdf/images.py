"""The images that are embedded in a PDF. A JPEG keeps its bytes; other pixels become a PNG, which loses none."""

import hashlib
import math
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy
import pypdfium2
from PIL import Image
from pypdfium2 import raw

from docsaga.participants.convert import model
from docsaga.participants.convert.crops import WHOLE, Crop, as_png
from docsaga.participants.convert.dependencies import HIDDEN
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pdf.boxes import POINTS_PER_INCH, Box
from docsaga.participants.convert.pdf.image_visibility import (
    crop_of,
    has_shaped_clip,
    is_painted,
    is_redacted,
    upright_clip,
)
from docsaga.participants.convert.pdf.objects import Graphic
from docsaga.participants.convert.pdf.page import Page, wide_string
from docsaga.participants.convert.pdf.page_content import PageBlock
from docsaga.participants.convert.pdf.visibility import ALIKE
from docsaga.participants.convert.pictures import Pictures

IMAGE_FILE_FILTERS = (["DCTDecode"], ["JPXDecode"])
SLIVER_POINTS = 4
"""A thinner image is lower than small print, and shows nothing by itself."""
THUMBNAIL_PIXELS = 48
"""The side of a rendering that is quick, and still shows an image's mask and palette."""
BACKGROUND_SHARE = 0.5
"""Of the page. An image that covers more is a scan or a background."""
REDACTED_DOTS_PER_INCH = (150, 300)
"""The least and the most. Between them, a redacted image is rendered at its own resolution."""
REDACTED_SIDE_PIXELS = 5000
"""An A3 page at 300 dpi. It bounds the memory that a poster takes."""
MAX_ELEMENTS = 100_000
"""Of one page's structure tree, which a damaged file can make circular."""


def is_picture(graphic: Graphic) -> bool:
    """A sliver is a rule, a dot or a strip of a larger drawing."""
    return graphic.is_image and min(graphic.box.width, graphic.box.height) >= SLIVER_POINTS


class Images:
    def __init__(self, pictures: Pictures, notices: Notices) -> None:
        self._pictures = pictures
        self._notices = notices
        self._names: dict[tuple[bytes, Crop], str] = {}

    def check_sizes(self, page: Page) -> None:
        for graphic in page.graphics:
            if graphic.is_image:
                self._pictures.check_size(*_image(page, graphic).get_px_size())

    def pieces(self, page: Page, is_scan: bool) -> Iterator[PageBlock]:
        graphics = list(filter(is_picture, page.graphics))
        descriptions = _descriptions(page) if graphics else {}
        # Clips are measured first, since storing an image moves its clip.
        clips = [page.objects.clip(graphic.address, graphic.layer) for graphic in graphics]
        for graphic, clip in zip(graphics, clips, strict=True):
            description = descriptions.get(raw.FPDFPageObj_GetMarkedContentID(graphic.handle), "")
            try:
                name, box, description = self._shown(page, graphic, clip, description, is_scan)
            except pypdfium2.PdfiumError:
                self._notices.add(WarningCode.PART_MISSING)
                continue
            if name:
                yield PageBlock(model.Paragraph(model.Image(name, description)), box)
            else:
                self._notices.add(WarningCode.HIDDEN_CONTENT)

    def _shown(self, page: Page, graphic: Graphic, clip: Box, description: str, is_scan: bool) -> tuple[str, Box, str]:
        """The name, place and alt text of what shows of an image. It has no name if nothing does."""
        image = _image(page, graphic)
        if not page.omits_hidden:
            return self._keep(image, description, WHOLE, omits_hidden=False), graphic.box, description
        box = graphic.box.intersection(clip)
        if not box.area or not is_painted(page, graphic, box, partial(_is_blank, image)):
            return "", box, ""
        if is_redacted(page, graphic, box, is_scan):
            self._notices.add(WarningCode.HIDDEN_CONTENT)
            least, most = REDACTED_DOTS_PER_INCH
            resolution = min(max(_dots_per_inch(page, graphic), least), most)
            # Its alt text may say what is covered.
            return self._pictures.keep(as_png(page.render(box, resolution, REDACTED_SIDE_PIXELS))), box, ""
        crop = crop_of(graphic, box)
        if crop != WHOLE or has_shaped_clip(graphic):
            self._notices.depends_on(HIDDEN)
        with upright_clip(image):
            name = self._keep(image, description, crop, omits_hidden=True)
        return name, graphic.box if crop == WHOLE else box, description

    def _keep(self, image: pypdfium2.PdfImage, description: str, crop: Crop, *, omits_hidden: bool) -> str:
        # A logo on every page is encoded once. Images with the same data may differ in mask or palette.
        thumbnail = _pixels(image, THUMBNAIL_PIXELS, THUMBNAIL_PIXELS)
        identity = hashlib.sha256(bytes(image.get_data(decode_simple=False)) + thumbnail.tobytes()).digest()
        if (key := (identity, crop)) not in self._names:
            part = None if crop == WHOLE else _part(image, crop)
            is_masked, name = (part or thumbnail).mode == "RGBA", ""
            is_file = image.get_filters(skip_simple=True) in IMAGE_FILE_FILTERS
            if is_file and is_masked:
                self._notices.depends_on(HIDDEN)  # The file itself shows what the mask hides.
            if is_file and not (is_masked and omits_hidden):
                name = self._pictures.keep_cropped(bytes(image.get_data(decode_simple=True)), crop, description)
            # A JPEG without its mask may be a black rectangle, so the link goes to a PNG of both.
            if not name or is_masked:
                name = self._pictures.keep(as_png(part or _pixels(image, *image.get_px_size())), description)
            self._names[key] = name
        return self._names[key]


def dots_per_inch(page: Page) -> float:
    """The resolution of the page's largest image, or 0 if it has none."""
    largest = max(filter(is_picture, page.graphics), key=lambda graphic: graphic.box.area, default=None)
    return _dots_per_inch(page, largest) if largest else 0


def _dots_per_inch(page: Page, graphic: Graphic) -> float:
    return POINTS_PER_INCH * math.sqrt(math.prod(_image(page, graphic).get_px_size()) / graphic.box.area)


def backgrounds(page: Page) -> set[bytes]:
    """The digests of the images that cover most of a page."""
    large = [
        graphic for graphic in page.graphics if graphic.is_image and page.box.share_in(graphic.box) > BACKGROUND_SHARE
    ]
    return {hashlib.sha256(_image(page, graphic).get_data(decode_simple=False)).digest() for graphic in large}


def _image(page: Page, graphic: Graphic) -> pypdfium2.PdfImage:
    return pypdfium2.PdfObject(graphic.handle, page=page.native, pdf=page.native.pdf)


def _pixels(image: pypdfium2.PdfImage, width: int, height: int) -> Image.Image:
    """With the image's mask applied, which PDFium does only when it renders. RGBA only if some of it is transparent."""
    placement = image.get_matrix()
    image.set_matrix(pypdfium2.PdfMatrix(width, 0, 0, height, 0, 0))
    try:
        pixels: Image.Image = image.get_bitmap(render=True, scale_to_original=False).to_pil()
    finally:
        image.set_matrix(placement)
    return pixels.convert("RGB") if pixels.getchannel("A").getextrema() == (255, 255) else pixels


def _is_blank(image: pypdfium2.PdfImage) -> bool:
    """Whether it would not show on white paper, wherever it lay."""
    thumbnail = _pixels(image, THUMBNAIL_PIXELS, THUMBNAIL_PIXELS).convert("RGBA")
    on_paper = Image.alpha_composite(Image.new("RGBA", thumbnail.size, "white"), thumbnail)
    return bool(numpy.asarray(on_paper).min() >= 255 - ALIKE)


def _part(image: pypdfium2.PdfImage, crop: Crop) -> Image.Image:
    """PDFium makes transparent what is clipped away. A pixel of that at the edge is only rounding."""
    pixels = _pixels(image, *image.get_px_size())
    part = pixels.crop(crop.box(*pixels.size) or (0, 0, 1, 1))
    if part.mode != "RGBA" or min(part.size) <= 2:
        return part
    inner = part.getchannel("A").crop((1, 1, part.width - 1, part.height - 1))
    return part.convert("RGB") if inner.getextrema() == (255, 255) else part


def _descriptions(page: Page) -> dict[int, str]:
    """The alt texts of a tagged PDF, by the content that they describe."""
    found: dict[int, str] = {}
    if not (tree := raw.FPDF_StructTree_GetForPage(page.native)):
        return found
    elements = [raw.FPDF_StructTree_GetChildAtIndex(tree, at) for at in range(raw.FPDF_StructTree_CountChildren(tree))]
    for element in filter(None, islice(elements, MAX_ELEMENTS)):
        if description := wide_string(raw.FPDF_StructElement_GetAltText, element):
            for at in range(raw.FPDF_StructElement_GetMarkedContentIdCount(element)):
                found[raw.FPDF_StructElement_GetMarkedContentIdAtIndex(element, at)] = description
        children = range(raw.FPDF_StructElement_CountChildren(element))
        elements += [raw.FPDF_StructElement_GetChildAtIndex(element, at) for at in children]
    raw.FPDF_StructTree_Close(tree)
    found.pop(-1, None)  # PDFium's number for content that is not marked.
    return found
