"""Recognises running headers and footers, and the numbers of pages."""

import re

from msgspec import structs

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.line_numbers import bare_numbers
from docsaga.participants.convert.pdf.page_content import PageBlock, PageContent, is_in_margin
from docsaga.participants.convert.pdf.words import Word

PAGE_LABEL = re.compile(r"\W*(?:(?:page|p|seite|página)\W*)?#(?:\W*(?:of|von|de|sur)?\W*#)?\W*", re.IGNORECASE)
PAGE_WORD = re.compile(r"\W*(?:page|seite|página) \d", re.IGNORECASE)
WIDE_MARGIN_SHARE = 0.2
"""Of a page's height. A book or a small page has its headers further in."""
TEXT_BLOCKS = (model.Paragraph, model.Heading, model.ListItem)
NEARBY_PAGES = (-2, -1, 1, 2)
"""Facing pages have different headers, so one may come back only on the next page but one."""
CLEAR_EMS = 1.6
"""From the middle of a page's number to that of any other word. The next line of a paragraph is nearer."""


class RunningHeaders:
    def __init__(self, pages: list[PageContent]) -> None:
        self._margins = {page.number: {_signature(page, piece) for piece in page.pieces} for page in pages}

    def contains(self, page: PageContent, piece: PageBlock) -> bool:
        """Whether the block is in a margin, and is a page's number or stands there on a page nearby too."""
        signature = _signature(page, piece)
        if signature is None:
            return False
        nearby = (self._margins.get(page.number + step, ()) for step in NEARBY_PAGES)
        return bool(PAGE_LABEL.fullmatch(signature)) or any(signature in margins for margins in nearby)


def _signature(page: PageContent, piece: PageBlock) -> str | None:
    """What must come back: in a margin its words, and a little further in its very text and place."""
    if not is_in_margin(piece.box, page.height, WIDE_MARGIN_SHARE) or not isinstance(piece.block, TEXT_BLOCKS):
        return None
    if is_in_margin(piece.box, page.height):
        return re.sub(r"\d+", "#", model.plain(piece.block.text))
    if piece.box in (page.pieces[0].box, page.pieces[-1].box):
        text = model.plain(piece.block.text)
        return re.sub(r"\d+", "#", text) if PAGE_WORD.match(text) else f"{round(piece.box.top)} {text}"
    return None


def numbers_alone(words: list[Word], height: float) -> list[Word]:
    """Those that may be the page's number."""
    return [number for number in bare_numbers(words) if is_in_margin(number.box, height) and _is_alone(number, words)]


def without_page_numbers(pages: list[PageContent]) -> list[PageContent]:
    """A page's number is no more than its place in the file, or counts up with a page nearby. Others are values."""
    offsets = {page.number: {p.number - page.number for p in page.pieces if p.number is not None} for page in pages}

    def is_page_number(piece: PageBlock, page: int) -> bool:
        nearby = (offset for step in NEARBY_PAGES for offset in offsets.get(page + step, ()))
        return piece.number is not None and (piece.number <= page or piece.number - page in nearby)

    return [
        structs.replace(page, pieces=[piece for piece in page.pieces if not is_page_number(piece, page.number)])
        for page in pages
    ]


def _is_alone(number: Word, words: list[Word]) -> bool:
    """Whether it stands by itself, above or below everything else."""
    y, clearance = number.box.y, CLEAR_EMS * number.size
    others = [word for word in words if word is not number]
    is_first = all(word.box[1] + word.box[3] > 2 * (y + clearance) for word in others)
    return bool(others) and (is_first or all(word.box[1] + word.box[3] < 2 * (y - clearance) for word in others))
