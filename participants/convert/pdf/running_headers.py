"""Recognises running headers and footers."""

import re

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.page_content import PageBlock, PageContent, is_in_margin

PAGE_LABEL = re.compile(r"\W*(?:(?:page|p|seite|página)\W*)?#(?:\W*(?:of|von|de|sur)?\W*#)?\W*", re.IGNORECASE)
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
    if not is_in_margin(piece.box, page.height) or not isinstance(
        piece.block, model.Paragraph | model.Heading | model.ListItem
    ):
        return None
    return re.sub(r"\d+", "#", model.plain(piece.block.text))
