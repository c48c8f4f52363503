"""Recognises running headers and footers."""

import re

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.pieces import MARGIN_SHARE, PageContent, Piece

PAGE_LABEL = re.compile(r"\W*(?:(?:page|p|seite|página)\W*)?#(?:\W*(?:of|von|de|sur)?\W*#)?\W*", re.IGNORECASE)


class RunningText:
    def __init__(self, pages: list[PageContent]) -> None:
        self._margins = {page.number: {_signature(page, piece) for piece in page.pieces} for page in pages}

    def holds(self, page: PageContent, piece: Piece) -> bool:
        """Whether the piece is in a margin, and is a page's number or stands there on a page nearby too."""
        signature = _signature(page, piece)
        if signature is None:
            return False
        nearby = (self._margins.get(page.number + step, ()) for step in (-2, -1, 1, 2))
        return bool(PAGE_LABEL.fullmatch(signature)) or any(signature in margins for margins in nearby)


def _signature(page: PageContent, piece: Piece) -> str | None:
    in_margin = not MARGIN_SHARE * page.height < piece.box.y < (1 - MARGIN_SHARE) * page.height
    if not in_margin or not isinstance(piece.block, model.Paragraph | model.Heading | model.ListItem):
        return None
    return re.sub(r"\d+", "#", model.plain(piece.block.text))
