"""Adds to the blocks that an engine found on a page, until the page is whole."""

import re
from collections.abc import Iterator
from itertools import combinations

from liteparse import ParsedPage
from PIL import ImageDraw

from docsaga.participants.convert import markdown
from docsaga.participants.convert.notices import Loss, Notices
from docsaga.participants.convert.pdf import omissions
from docsaga.participants.convert.pdf.blocks import Block, Box, around, box_of, insert
from docsaga.participants.convert.pdf.figures import drawn_figures
from docsaga.participants.convert.pdf.images import Images, is_picture
from docsaga.participants.convert.pdf.lines import Line, columns_of, letters, paragraphs_of, rows_of
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pictures import Pictures, as_png

DOTS_PER_INCH = 150
FIGURE_SIDE_PIXELS = 2500
STAMP_CHARACTERS = 200
"""A scanner or a court may type this much onto a scan."""
MOST_PHOTOS = 20
FRAME_PATHS = 2
JUNK = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")


class PageReader:
    def __init__(self, pictures: Pictures, notices: Notices, paragraphs_run_over: bool) -> None:
        """`paragraphs_run_over` says that the engine gives a paragraph whole on the page where it starts."""
        self.ocr_engine = ""
        self._pictures = pictures
        self._notices = notices
        self._paragraphs_run_over = paragraphs_run_over
        self._images = Images(pictures, notices)
        self._previous_letters = ""
        self._backgrounds: set[str] = set()

    def complete(self, page: Page, parsed: ParsedPage, blocks: list[Block]) -> list[str]:
        self._images.check_sizes(page)
        typed = "".join(item.text for item in parsed.text_items).strip()
        junk_share = len(JUNK.findall(typed)) / max(1, len(typed))
        # A scan may come as hundreds of strips, which mean nothing one by one.
        in_strips = len(typed) < STAMP_CHARACTERS and _is_covered(page) and _picture_count(page) > MOST_PHOTOS
        images = [] if in_strips else list(self._images.blocks(page, parsed))
        if max(page.unnamed_share(), junk_share) > 0.5:
            blocks = [self._rendered(page, page.box), *self._recognised(page, []), *images]
        else:
            if junk_share:
                self._notices.add(Loss.TEXT_UNREADABLE)
            self._add_stray_text(page, parsed, blocks)
            is_scan = self._is_scan(page, typed, images)
            blocks = (self._as_scan if is_scan else self._with_pictures)(page, parsed, blocks, images)
        written = _joined(blocks)
        return [*written, *omissions.annotations(parsed, "\n".join(written), self._notices)]

    def _add_stray_text(self, page: Page, parsed: ParsedPage, blocks: list[Block]) -> None:
        carried = self._previous_letters if self._paragraphs_run_over else ""
        self._previous_letters = written = _letters_of(blocks)
        stray = list(omissions.stray_text(parsed, blocks, carried + written))
        written += _letters_of(stray)
        if omissions.lacks_letters(page, carried + written):
            self._notices.add(Loss.TEXT_OVERLAPPING)
        for block in [*stray, *omissions.form_values(parsed, written)]:
            insert(blocks, block)

    def _is_scan(self, page: Page, typed: str, images: list[Block]) -> bool:
        if not typed:
            return not _is_blank(page)
        if len(typed) >= STAMP_CHARACTERS or not _is_covered(page):
            return False
        # Slides have little text over a large image too, but it is the same image each time.
        large = {image.markdown for image in images if page.box.share_in(image.box) > 0.5}
        repeated = bool(large) and large <= self._backgrounds
        self._backgrounds |= large
        return not repeated

    def _with_pictures(self, page: Page, parsed: ParsedPage, blocks: list[Block], images: list[Block]) -> list[Block]:
        seen = [block.box for block in blocks if block.kind == "figure" and block.box.common(page.box).area > 1]
        drawn = drawn_figures(page, blocks, [box_of(item) for item in parsed.text_items])
        regions = seen + [region for region in drawn if not any(region.common(other).area for other in seen)]
        blocks = [block for block in blocks if block.kind != "figure"]
        for image in images:
            insert(blocks, image)
        for region in regions:
            if not any(region.share_in(image.box) > 0.7 and image.box.share_in(region) > 0.5 for image in images):
                insert(blocks, self._rendered(page, region))
        return blocks

    def _as_scan(self, page: Page, parsed: ParsedPage, blocks: list[Block], images: list[Block]) -> list[Block]:
        """The page's images, then its text. If they are layers, or there is more than they show, it is rendered too."""
        layered = any(one.box.common(other.box).area for one, other in combinations(images[:MOST_PHOTOS], 2))
        if layered or not images or len(page.graphics) > len(images) + FRAME_PATHS:
            images = [self._rendered(page, page.box), *images]
        recognised = list(self._recognised(page, [box_of(item) for item in parsed.text_items]))
        for block in blocks:
            if block.kind != "figure":
                insert(recognised, block)
        return images + recognised

    def _recognised(self, page: Page, typed: list[Box]) -> Iterator[Block]:
        from docsaga.participants.convert.pdf import ocr

        self.ocr_engine = ocr.ENGINE
        image = page.render(page.box, 2 * DOTS_PER_INCH, ocr.SIDE_PIXELS)
        scale = image.width / page.box.width
        for box in typed:  # Typed text is known already.
            ImageDraw.Draw(image).rectangle([edge * scale for edge in box], fill="white")
        reading = ocr.read_scan(image)
        if reading.doubts:
            self._notices.add(Loss.OCR_UNSURE)
        elif not reading.sure and not typed:
            self._notices.add(Loss.OCR_NO_TEXT)
        for column in columns_of([Line(text, Box(*(edge / scale for edge in box))) for text, box in reading.sure]):
            lines = [Line(" ".join(p.text for p in row), around(p.box for p in row)) for row in rows_of(column)]
            yield from (Block(markdown.paragraph(markdown.escape(text)), box) for text, box in paragraphs_of(lines))

    def _rendered(self, page: Page, region: Box) -> Block:
        name = self._pictures.keep(as_png(page.render(region, DOTS_PER_INCH, FIGURE_SIDE_PIXELS)))
        return Block(markdown.picture("", name), region)


def _letters_of(blocks: list[Block]) -> str:
    return letters(" ".join(block.markdown for block in blocks))


def _is_covered(page: Page) -> bool:
    return sum(graphic.box.common(page.box).area for graphic in page.graphics if graphic.is_image) > page.box.area / 2


def _picture_count(page: Page) -> int:
    return sum(map(is_picture, page.graphics))


def _is_blank(page: Page) -> bool:
    if any(graphic.is_image for graphic in page.graphics):
        return False
    darkest, lightest = page.render(page.box, 36, FIGURE_SIDE_PIXELS).convert("L").getextrema()
    return darkest == lightest


def _joined(blocks: list[Block]) -> list[str]:
    """The items of a list stand on consecutive lines."""
    joined: list[str] = []
    for index, block in enumerate(blocks):
        if index and block.kind == blocks[index - 1].kind == "item" and not block.markdown.startswith(" "):
            joined[-1] += f"\n{block.markdown}"
        else:
            joined.append(block.markdown)
    return joined
