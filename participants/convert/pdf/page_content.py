"""The blocks of one page, with what is needed to choose headings and join tables once all pages are read."""

from msgspec import Struct

from docsaga.participants.convert.model import Block, Text
from docsaga.participants.convert.pdf.boxes import Box

MARGIN_SHARE = 0.12
"""Of a page's height: where running headers, footers and page numbers stand."""


class HeadingCandidate(Struct, frozen=True):
    """A short paragraph, which is a heading if its type stands out from the document's."""

    text: Text
    size: float
    bold: bool


class PageBlock(Struct, frozen=True, omit_defaults=True):
    block: Block
    box: Box
    title: HeadingCandidate | None = None
    columns: tuple[tuple[float, float], ...] = ()
    """A table's: the left and right edge of each."""
    bold_header: bool = False


class PageContent(Struct, frozen=True):
    number: int
    height: float
    pieces: list[PageBlock]
    characters_by_size: dict[float, int]


def is_in_margin(box: Box, page_height: float) -> bool:
    return not MARGIN_SHARE * page_height < box.y < (1 - MARGIN_SHARE) * page_height


def insert(pieces: list[PageBlock], new: PageBlock) -> None:
    """Puts a block into the reading order: before the next one down in its column, or else after the last one there."""
    column = [index for index, piece in enumerate(pieces) if piece.box.intersection(new.box).width > 0] or range(
        len(pieces)
    )
    below = [index for index in column if pieces[index].box.top >= new.box.top]
    above = [index for index in column if pieces[index].box.top < new.box.top]
    if not below:
        pieces.insert(max(above, key=lambda index: pieces[index].box.top, default=-1) + 1, new)
        return
    position = min(below, key=lambda index: pieces[index].box.top)
    # A short heading may be too narrow to share a column with a centred picture.
    while position and new.box.top <= pieces[position - 1].box.top <= pieces[position].box.top:
        position -= 1
    pieces.insert(position, new)
