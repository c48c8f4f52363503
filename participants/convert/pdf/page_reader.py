"""Reads one page whole: from its text, by OCR, or from the layout engine's blocks, with pictures and annotations."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import combinations

import numpy
from msgspec import structs
from PIL import Image, ImageDraw

from docsaga.participants.convert import model
from docsaga.participants.convert.notices import Loss, Notices
from docsaga.participants.convert.pdf.annotations import Annotations
from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.figures import drawn_figures
from docsaga.participants.convert.pdf.images import Images, backgrounds, dots_per_inch, is_picture
from docsaga.participants.convert.pdf.laid_out import LaidOutPage
from docsaga.participants.convert.pdf.ocr.engine import OcrEngine
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.page_layout import PageLayout
from docsaga.participants.convert.pdf.paths import drawing_of
from docsaga.participants.convert.pdf.pieces import PageContent, Piece, insert
from docsaga.participants.convert.pdf.words import UNKNOWN, Word, even_sizes
from docsaga.participants.convert.pictures import Pictures, as_png

DOTS_PER_INCH = 150
FIGURE_SIDE_PIXELS = 2500
OCR_DOTS_PER_INCH = (200, 300)
"""The least and the most. Between them, a scan is read at its own resolution."""
OCR_SIDE_PIXELS = 5000
STAMP_CHARACTERS = 200
"""A scanner or a court may type this much onto a scan."""
MOST_PHOTOS = 20
FRAME_PATHS = 2

Content = tuple[list[Piece], dict[float, int]]


class PageReader:
    def __init__(self, pictures: Pictures, notices: Notices, ocr: Callable[[], OcrEngine]) -> None:
        self.ocr_engine = ""
        """The name of the engine, once a page has needed it."""
        self._pictures, self._notices, self._ocr = pictures, notices, ocr
        self._images = Images(pictures, notices)

    def read(self, page: Page, laid_out: LaidOutPage | None) -> PageContent:
        if laid_out is None:
            page.set_upright()
        self._images.check_sizes(page)
        annotations = Annotations(page, self._notices)
        words = page.text.words + annotations.field_words
        typed = "".join([word.text for word in words])
        junk_share = typed.count(UNKNOWN) / max(1, len(typed))
        # A scan may come as hundreds of strips, which mean nothing one by one.
        is_covered = len(typed) < STAMP_CHARACTERS and _is_covered(page)
        images = (
            [] if is_covered and sum(map(is_picture, page.graphics)) > MOST_PHOTOS else list(self._images.pieces(page))
        )
        if page.text.has_hidden_text:
            self._notices.add(Loss.HIDDEN_CONTENT)
        if max(page.text.unmapped_share, junk_share) > 0.5:
            pieces, sizes = self._recognised(page, [])
            pieces = [self._rendered(page, page.box), *pieces, *images]
        else:
            if junk_share:
                self._notices.add(Loss.TEXT_UNREADABLE)
            is_scan = (is_covered and not _shares_background(page)) if typed else not _is_blank(page)
            pieces, sizes = self._scan(page, words, images) if is_scan else self._typed(page, words, images, laid_out)
        return PageContent(page.number, page.box.height, pieces + annotations.pieces(pieces), sizes)

    def _typed(self, page: Page, words: list[Word], images: list[Piece], laid_out: LaidOutPage | None) -> Content:
        if laid_out is not None:
            words = laid_out.left_out(words)
        layout = PageLayout(words, drawing_of(page.graphics, page.box), page.box.height)
        seen = [box for box in laid_out.figures if box.common(page.box).area > 1] if laid_out else []
        tables = [table.box for table in layout.tables] + (laid_out.tables if laid_out else [])
        drawn = [
            box for box in drawn_figures(page, tables, page.text.words) if not any(box.common(b).area for b in seen)
        ]
        figures = [
            self._rendered(page, region)
            for region in seen + drawn
            if not any(region.share_in(image.box) > 0.7 and image.box.share_in(region) > 0.5 for image in images)
        ]
        pieces = layout.pieces(
            images, figures, lambda box: [self._unsure_table(self._render(page, box.padded(4)), box)]
        )
        if laid_out is None:
            return pieces, layout.characters_by_size()
        whole = list(laid_out.pieces)
        for piece in pieces:
            insert(whole, structs.replace(piece, title=None))
        return whole, {}

    def _scan(self, page: Page, words: list[Word], images: list[Piece]) -> Content:
        """The page's images, then its text. If they are layers, or there is more than they show, it is rendered too."""
        layered = any(one.box.common(other.box).area for one, other in combinations(images[:MOST_PHOTOS], 2))
        if layered or not images or len(page.graphics) > len(images) + FRAME_PATHS:
            images = [self._rendered(page, page.box), *images]
        pieces, sizes = self._recognised(page, words)
        return images + pieces, sizes

    def _recognised(self, page: Page, typed: list[Word]) -> Content:
        least, most = OCR_DOTS_PER_INCH
        image = page.render(page.box, min(max(dots_per_inch(page) or most, least), most), OCR_SIDE_PIXELS, grey=True)
        return self.read_scan(image, image.width / page.box.width, typed)

    def read_scan(self, image: Image.Image, scale: float, typed: list[Word]) -> Content:
        """`image` is grey, and `scale` is its pixels to a point."""
        from docsaga.participants.convert.pdf.ocr.scan import Scan

        engine = self._ocr()
        self.ocr_engine = engine.name
        for word in typed:  # Typed text is known already.
            ImageDraw.Draw(image).rectangle(word.box.padded(1).scaled(scale), fill="white")
        reading = engine.read(Scan(numpy.asarray(image), scale))
        if reading.doubts:
            self._notices.add(Loss.OCR_UNSURE, reading.missing_language)
        elif not reading.words and not typed:
            self._notices.add(Loss.OCR_NO_TEXT)
        words = [replace(word, box=word.box.scaled(1 / scale), size=word.size / scale) for word in reading.words]
        even_sizes(words)
        scan = reading.scan
        layout = PageLayout(words + typed, scan.drawing, len(scan.pixels) / scale)

        def unsure(box: Box) -> list[Piece]:
            left, top, right, bottom = (max(0, round(edge)) for edge in box.padded(4).scaled(scale))
            return [self._unsure_table(Image.fromarray(scan.straightened[top:bottom, left:right]), box)]

        return layout.pieces([], [], unsure), layout.characters_by_size()

    def _unsure_table(self, picture: Image.Image, box: Box) -> Piece:
        self._notices.add(Loss.TABLE_UNSURE)
        return self._kept(picture, box)

    def _rendered(self, page: Page, region: Box) -> Piece:
        return self._kept(self._render(page, region), region)

    def _render(self, page: Page, region: Box) -> Image.Image:
        return page.render(region, DOTS_PER_INCH, FIGURE_SIDE_PIXELS)

    def _kept(self, picture: Image.Image, box: Box) -> Piece:
        return Piece(model.Paragraph(model.Image(self._pictures.keep(as_png(picture)))), box)


def _is_covered(page: Page) -> bool:
    return sum(graphic.box.common(page.box).area for graphic in page.graphics if graphic.is_image) > page.box.area / 2


def _shares_background(page: Page) -> bool:
    """Slides have little text over a large image too, but it is the image of the page before."""
    if page.number == 1 or not (own := backgrounds(page)):
        return False
    with closing(Page(page.document, page.number - 1)) as before:
        return own <= backgrounds(before)


def _is_blank(page: Page) -> bool:
    if any(graphic.is_image for graphic in page.graphics):
        return False
    darkest, lightest = page.render(page.box, 36, FIGURE_SIDE_PIXELS, grey=True).getextrema()
    return darkest == lightest
