"""Reads an image as a scan: each page of a TIFF, or the one picture of any other kind."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO

from PIL import Image, ImageOps

from docsaga.participants.convert import input_errors, model
from docsaga.participants.convert.crops import as_png
from docsaga.participants.convert.notices import Notices
from docsaga.participants.convert.pdf.boxes import POINTS_PER_INCH, Box
from docsaga.participants.convert.pdf.ocr.engine import OcrEngine
from docsaga.participants.convert.pdf.page_content import PageBlock, PageContent
from docsaga.participants.convert.pdf.page_reader import OCR_DOTS_PER_INCH, OCR_SIDE_PIXELS, PageReader
from docsaga.participants.convert.pdf.parts import Part
from docsaga.participants.convert.pdf.ranges import SCANNED_PAGES, even_ranges
from docsaga.participants.convert.pictures import EXTENSIONS, Pictures
from docsaga.participants.convert.result import PageRange, Picture
from docsaga.participants.convert.settings import ConvertSettings

SCREEN_DOTS_PER_INCH = 96
"""A file that states less has no real resolution, and is taken for a screenshot."""
PAGE_INCHES = (11, 17)
"""The length of a usual page, and of the largest that a scanner takes. A camera's resolution implies a larger one."""
MIN_SIDE_PIXELS = 64
"""The engines refuse a narrower picture, so it gets a margin."""
FAX_RATIOS = (1.5, 2.5)
"""Between these lies the ratio of a fax's resolutions, 204 dpi across to 98 down."""


class ImageReader:
    def __init__(self, settings: ConvertSettings, ocr: Callable[[], OcrEngine]) -> None:
        self._settings, self._ocr = settings, ocr

    def ranges(self, source: IO[bytes]) -> list[PageRange]:
        total = _page_count(_open(source)[1])
        input_errors.check_limit(self._settings, "max_pages", total, "pages")
        return even_ranges(total, SCANNED_PAGES, self._settings.timeout_seconds)

    def read(
        self, source: IO[bytes], pages: PageRange, page_done: Callable[[int], None], used: dict[str, str]
    ) -> tuple[Part, list[Picture]]:
        notices = Notices(used)
        pictures = Pictures(self._settings, notices)
        reader = PageReader(pictures, notices, self._ocr)
        original, image = _open(source)
        is_single = _page_count(image) == 1
        contents = []
        for number in range(pages.first, pages.last + 1):
            notices.place = f"page {number}"
            with _decoding():
                image.seek(number - 1)
                pictures.check_size(*image.size)
                page = ImageOps.exif_transpose(_evenly_spaced(image))
            name = pictures.keep(original if is_single else as_png(page))
            grey, scale = _for_ocr(page, max(_resolution(image)))
            pieces, sizes = reader.read_scan(grey, scale, [])
            whole = PageBlock(model.Paragraph(model.Image(name)), Box(0, 0, grey.width / scale, grey.height / scale))
            contents.append(PageContent(number, grey.height / scale, [whole, *pieces], sizes))
            page_done(number)
        entries = [picture.entry() for picture in pictures.stored]
        return Part(contents, entries, notices.occurrences(), [reader.ocr_engine]), pictures.stored


@contextmanager
def _decoding() -> Iterator[None]:
    """The file is in memory, so even an `OSError` is about its content."""
    try:
        yield
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError, struct.error):
        raise input_errors.corrupt() from None


def _open(source: IO[bytes]) -> tuple[bytes, Image.Image]:
    source.seek(0)
    content = source.read()
    with _decoding():
        return content, Image.open(BytesIO(content), formats=list(EXTENSIONS))


def _page_count(image: Image.Image) -> int:
    """The frames of other formats are an animation, or views of one scene."""
    with _decoding():
        return int(getattr(image, "n_frames", 1)) if image.format == "TIFF" else 1


def _resolution(image: Image.Image) -> tuple[float, float]:
    across, down = (float(value) if value > 0 else 1 for value in image.info.get("dpi", (1, 1)))
    return across, down


def _evenly_spaced(image: Image.Image) -> Image.Image:
    """A fax has half as many dots down the page as across it."""
    across, down = _resolution(image)
    least, most = FAX_RATIOS
    if not least < across / down < most:
        return image
    return image.resize((image.width, round(image.height * across / down)), Image.Resampling.NEAREST)


def _for_ocr(page: Image.Image, dots_per_inch: float) -> tuple[Image.Image, float]:
    """The page in grey, at a resolution that OCR reads well, and its pixels to a point."""
    if page.mode.startswith("I;16"):
        page = page.convert("I").point(lambda value: value * (1 / 256))
    elif page.has_transparency_data:
        page = Image.alpha_composite(Image.new("RGBA", page.size, "white"), page.convert("RGBA"))
    usual_inches, most_inches = PAGE_INCHES
    if dots_per_inch < SCREEN_DOTS_PER_INCH or max(page.size) / dots_per_inch > most_inches:
        dots_per_inch = max(SCREEN_DOTS_PER_INCH, max(page.size) / usual_inches)
    least, most = OCR_DOTS_PER_INCH
    factor = min(min(max(dots_per_inch, least), most) / dots_per_inch, OCR_SIDE_PIXELS / max(page.size))
    width, height = (max(1, round(side * factor)) for side in page.size)
    grey = Image.new("L", (max(width, MIN_SIDE_PIXELS), max(height, MIN_SIDE_PIXELS)), "white")
    grey.paste((page.getchannel("L") if page.mode == "LAB" else page.convert("L")).resize((width, height)))
    return grey, dots_per_inch * factor / POINTS_PER_INCH
