"""Reads one page whole: from its text, by OCR, or from the layout engine's blocks, with pictures and annotations."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy
from msgspec import structs
from PIL import Image, ImageDraw

from docsaga.participants.convert import model
from docsaga.participants.convert.crops import as_png
from docsaga.participants.convert.dependencies import OCR
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pdf.annotations import Annotations
from docsaga.participants.convert.pdf.bookmarks import Bookmarks
from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.figures import drawn_figures
from docsaga.participants.convert.pdf.formulas import read_formulas
from docsaga.participants.convert.pdf.images import Images, backgrounds, dots_per_inch, is_picture
from docsaga.participants.convert.pdf.layout_page import LayoutPage
from docsaga.participants.convert.pdf.marks import with_marks
from docsaga.participants.convert.pdf.ocr.engine import OcrEngine
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.page_content import PageBlock, PageContent, insert
from docsaga.participants.convert.pdf.page_layout import PageLayout
from docsaga.participants.convert.pdf.paths import drawing_of
from docsaga.participants.convert.pdf.ranges import UNMAPPED_SHARE
from docsaga.participants.convert.pdf.scripts import with_scripts
from docsaga.participants.convert.pdf.tags import read_tags
from docsaga.participants.convert.pdf.visibility import MAX_STAMP_CHARACTERS, SCAN_SHARE
from docsaga.participants.convert.pdf.words import UNKNOWN, Word, normalise_sizes
from docsaga.participants.convert.pictures import Pictures

DOTS_PER_INCH = 150
"""Of a figure or a formula: enough to read its smallest labels."""
FIGURE_SIDE_PIXELS = 2500
"""A poster is rendered more coarsely, to bound the memory."""
OCR_DOTS_PER_INCH = (200, 300)
"""The least and the most. Between them, a scan is read at its own resolution."""
OCR_SIDE_PIXELS = 5000
"""An A3 page at the highest resolution."""
BLANK_DOTS_PER_INCH = 36
"""Enough to see whether anything is on a page."""
MAX_PHOTOS = 20
"""More images that cover a page are the strips of one scan."""
FRAME_PATHS = 2
"""A scan may have a background and a border. More paths are a drawing over it."""
SAME_FIGURE_SHARES = (0.7, 0.5)
"""A figure is an image that is kept already, if so much of the one lies in the other, and of the other in the one."""
MARGIN_POINTS = 4
"""Around the picture of a table or a formula."""

Content = tuple[list[PageBlock], dict[float, int]]


class PageReader:
    def __init__(
        self,
        pictures: Pictures,
        notices: Notices,
        ocr: Callable[[], OcrEngine],
        bookmarks: Mapping[int, Bookmarks] | None = None,
    ) -> None:
        self.ocr_engine = ""
        """The name of the engine, once a page has needed it."""
        # Tesseract is looked for again in each document, since it may be installed while this process runs.
        self._pictures, self._notices, self._ocr = pictures, notices, cache(ocr)
        self._bookmarks = bookmarks or {}
        self._images = Images(pictures, notices)

    def read(self, page: Page, layout_page: LayoutPage | None) -> PageContent:
        if layout_page is None:
            page.set_upright()
        self._images.check_sizes(page)
        annotations = Annotations(page, self._notices)
        words = page.text.words + annotations.field_words
        typed = "".join([word.text for word in words])
        unknown_share = typed.count(UNKNOWN) / max(1, len(typed))
        # A scan may come as hundreds of strips, which mean nothing one by one.
        is_covered = len(typed) < MAX_STAMP_CHARACTERS and _is_covered(page)
        is_scan = (is_covered and not _shares_background(page)) if typed else not _is_blank(page)
        is_in_strips = is_covered and sum(map(is_picture, page.graphics)) > MAX_PHOTOS
        is_unreadable = max(page.text.unmapped_share, unknown_share) > UNMAPPED_SHARE
        if layout_page is None and not (is_scan or is_unreadable or page.text.is_mostly_invisible):
            words = with_marks(page, words)
        images = [] if is_in_strips else list(self._images.pieces(page, is_scan or page.text.is_mostly_invisible))
        if page.text.has_hidden_text:
            self._notices.add(WarningCode.HIDDEN_CONTENT)
        if is_unreadable:
            pieces, sizes = self._recognised(page, [])
            pieces = [self._rendered(page, page.box), *pieces, *images]
        else:
            if unknown_share:
                self._notices.add(WarningCode.TEXT_UNREADABLE)
            pieces, sizes = (
                self._scan(page, words, images) if is_scan else self._typed(page, words, images, layout_page)
            )
        return PageContent(page.number, page.box.height, pieces + annotations.pieces(pieces), sizes)

    def _typed(self, page: Page, words: list[Word], images: list[PageBlock], layout_page: LayoutPage | None) -> Content:
        drawing, formulas, tagged = drawing_of(page.graphics, page.box), list[Box](), []
        if layout_page is not None:
            words = with_scripts(layout_page.left_out(words))
        elif not page.text.is_mostly_invisible:
            words, drawing, formulas = read_formulas(page, words, drawing)
            tagged = read_tags(page, words)
        layout = PageLayout(words, drawing, page.box.height, tagged, page)
        page.graphics = [each for each in page.graphics if not any(rule.has(each.box) for rule in layout.strokes)]
        seen = [box for box in layout_page.figures if box.intersection(page.box).area > 1] if layout_page else []
        tables = [table.box for table in layout.tables] + (layout_page.tables if layout_page else [])
        drawn = [
            box
            for box in drawn_figures(page, tables, page.text.words)
            if not any(box.intersection(b).area for b in seen + formulas)
        ]
        inside, around = SAME_FIGURE_SHARES
        figures = [
            self._rendered(page, region)
            for region in seen + drawn
            if not any(region.share_in(image.box) > inside and image.box.share_in(region) > around for image in images)
        ]
        pieces = layout.pieces(
            images,
            figures + [self._formula(page, region) for region in formulas],
            lambda box: [self._unsure_table(self._render(page, box.padded(MARGIN_POINTS)), box)],
            self._bookmarks.get(page.number),
        )
        if layout_page is None:
            return pieces, layout.characters_by_size()
        whole = list(layout_page.pieces)
        for piece in pieces:
            insert(whole, structs.replace(piece, title=None))
        return whole, {}

    def _scan(self, page: Page, words: list[Word], images: list[PageBlock]) -> Content:
        """The page's images, then its text. If they are layers, or there is more than they show, it is rendered too."""
        layered = any(one.box.intersection(other.box).area for one, other in combinations(images[:MAX_PHOTOS], 2))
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
        from docsaga.participants.convert.pdf.ocr.check_boxes import as_words
        from docsaga.participants.convert.pdf.ocr.scan import Scan

        engine = self._ocr()
        self.ocr_engine = engine.name
        self._notices.depends_on(OCR, "+".join(engine.languages))
        for word in typed:  # Typed text is known already.
            ImageDraw.Draw(image).rectangle(word.box.padded(1).scaled(scale), fill="white")
        result = engine.read(Scan(numpy.asarray(image), scale))
        if result.has_low_confidence:
            self._notices.add(WarningCode.OCR_UNSURE, result.missing_language)
        elif not result.words and not typed:
            self._notices.add(WarningCode.OCR_NO_TEXT)
        scan = result.scan
        read = [*result.words, *as_words(scan.check_boxes, result.words)]
        words = [replace(word, box=word.box.scaled(1 / scale), size=word.size / scale) for word in read]
        normalise_sizes(words)
        layout = PageLayout(words + typed, scan.drawing, len(scan.pixels) / scale)

        def unsure(box: Box) -> list[PageBlock]:
            left, top, right, bottom = (max(0, round(edge)) for edge in box.padded(MARGIN_POINTS).scaled(scale))
            return [self._unsure_table(Image.fromarray(scan.straightened[top:bottom, left:right]), box)]

        return layout.pieces([], [], unsure), layout.characters_by_size()

    def _unsure_table(self, picture: Image.Image, box: Box) -> PageBlock:
        self._notices.add(WarningCode.TABLE_UNSURE)
        return self._kept(picture, box)

    def _formula(self, page: Page, region: Box) -> PageBlock:
        self._notices.add(WarningCode.FORMULA_AS_PICTURE)
        name = self._pictures.keep(as_png(self._render(page, region.padded(MARGIN_POINTS / 2))))
        return PageBlock(model.Paragraph(model.Image(name, "Formula")), region, is_formula=True)

    def _rendered(self, page: Page, region: Box) -> PageBlock:
        return self._kept(self._render(page, region), region)

    def _render(self, page: Page, region: Box) -> Image.Image:
        return page.render(region, DOTS_PER_INCH, FIGURE_SIDE_PIXELS)

    def _kept(self, picture: Image.Image, box: Box) -> PageBlock:
        return PageBlock(model.Paragraph(model.Image(self._pictures.keep(as_png(picture)))), box)


def _is_covered(page: Page) -> bool:
    return (
        sum(graphic.box.intersection(page.box).area for graphic in page.graphics if graphic.is_image)
        > SCAN_SHARE * page.box.area
    )


def _shares_background(page: Page) -> bool:
    """Slides have little text over a large image too, but it is the image of the page before."""
    if page.number == 1 or not (own := backgrounds(page)):
        return False
    with closing(Page(page.document, page.number - 1)) as before:
        return own <= backgrounds(before)


def _is_blank(page: Page) -> bool:
    if any(graphic.is_image for graphic in page.graphics):
        return False
    darkest, lightest = page.render(page.box, BLANK_DOTS_PER_INCH, FIGURE_SIDE_PIXELS, grey=True).getextrema()
    return darkest == lightest
