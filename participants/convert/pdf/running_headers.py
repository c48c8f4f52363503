"""Recognises running headers and footers."""

import re

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.page_content import PageBlock, PageContent, is_in_margin

PAGE_LABEL = re.compile(r"\W*(?:(?:page|p|seite|página)\W*)?#(?:\W*(?:of|von|de|sur)?\W*#)?\W*", re.IGNORECASE)
PAGE_WORD = re.compile(r"\W*(?:page|seite|página) \d", re.IGNORECASE)
WIDE_MARGIN_SHARE = 0.2
"""Of a page's height. A book or a small page has its headers further in."""
TEXT_BLOCKS = (model.Paragraph, model.Heading, model.ListItem)
NEARBY_PAGES = (-2, -1, 1, 2)
"""Facing pages have different headers, so one may come back only on the next page but one."""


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
