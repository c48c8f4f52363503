"""The images that are embedded in a PDF. A JPEG keeps its bytes; other pixels become a PNG, which loses none."""

import hashlib
import math
from collections.abc import Iterator
from itertools import islice

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from docsaga.participants.convert import model
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pdf.page import Graphic, Page, wide_string
from docsaga.participants.convert.pdf.page_content import PageBlock
from docsaga.participants.convert.pictures import Pictures, as_png

IMAGE_FILE_FILTERS = (["DCTDecode"], ["JPXDecode"])
SLIVER_POINTS = 4
THUMBNAIL_PIXELS = 48
MAX_ELEMENTS = 100_000
"""Of one page's structure tree, which a damaged file can make circular."""


def is_picture(graphic: Graphic) -> bool:
    """A sliver is a rule, a dot or a strip of a larger drawing."""
    return graphic.is_image and min(graphic.box.width, graphic.box.height) >= SLIVER_POINTS


class Images:
    def __init__(self, pictures: Pictures, notices: Notices) -> None:
        self._pictures = pictures
        self._notices = notices
        self._names: dict[bytes, str] = {}

    def check_sizes(self, page: Page) -> None:
        for graphic in page.graphics:
            if graphic.is_image:
                self._pictures.check_size(*_image(page, graphic).get_px_size())

    def pieces(self, page: Page) -> Iterator[PageBlock]:
        graphics = list(filter(is_picture, page.graphics))
        descriptions = _descriptions(page) if graphics else {}
        for graphic in graphics:
            description = descriptions.get(raw.FPDFPageObj_GetMarkedContentID(graphic.handle), "")
            try:
                name = self._keep(_image(page, graphic), description)
            except pypdfium2.PdfiumError:
                self._notices.add(WarningCode.PART_MISSING)
                continue
            yield PageBlock(model.Paragraph(model.Image(name, description)), graphic.box)

    def _keep(self, image: pypdfium2.PdfImage, description: str) -> str:
        # A logo on every page is encoded once. Images with the same data may differ in mask or palette.
        thumbnail = _pixels(image, THUMBNAIL_PIXELS, THUMBNAIL_PIXELS)
        identity = hashlib.sha256(bytes(image.get_data(decode_simple=False)) + thumbnail.tobytes()).digest()
        if identity not in self._names:
            has_own_file = image.get_filters(skip_simple=True) in IMAGE_FILE_FILTERS
            if has_own_file:
                self._names[identity] = self._pictures.keep(bytes(image.get_data(decode_simple=True)), description)
            # A JPEG without its mask may be a black rectangle, so the link goes to a PNG of both.
            if not has_own_file or thumbnail.mode == "RGBA":
                self._names[identity] = self._pictures.keep(as_png(_pixels(image, *image.get_px_size())), description)
        return self._names[identity]


def dots_per_inch(page: Page) -> float:
    """The resolution of the page's largest image, or 0 if it has none."""
    largest = max(filter(is_picture, page.graphics), key=lambda graphic: graphic.box.area, default=None)
    return 72 * math.sqrt(math.prod(_image(page, largest).get_px_size()) / largest.box.area) if largest else 0


def backgrounds(page: Page) -> set[bytes]:
    """The digests of the images that cover most of a page."""
    large = [graphic for graphic in page.graphics if graphic.is_image and page.box.share_in(graphic.box) > 0.5]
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
