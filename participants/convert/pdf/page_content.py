"""The blocks of one page, with what is needed to choose headings and join tables once all pages are read."""

from msgspec import Struct

from docsaga.participants.convert.model import Block, Text
from docsaga.participants.convert.pdf.boxes import Box

MARGIN_SHARE = 0.12
"""Of a page's height: where running headers, footers and page numbers stand."""
FULL_PAGE_SHARE = 0.6
"""A text or a table that ends further down than this may have been cut off, even above footnotes."""


class HeadingCandidate(Struct, frozen=True):
    """A short paragraph, which is a heading if its type stands out from the document's."""

    text: Text
    size: float
    bold: bool
    italic: bool = False
    underlined: bool = False
    has_columns: bool = False
    role: str = ""
    """That of its `Element`, if tags or bookmarks give it one."""
    level: int = 0


class Setting(Struct, frozen=True, array_like=True):
    """How a paragraph stands on its page, which tells whether it goes on from another. Lengths are in points."""

    size: float
    room: float
    """What is free at the end of its last line."""
    first_word: float
    """The width of it."""
    is_indented: bool
    is_prose: bool
    is_note: bool
    opens_zone: bool
    is_beside: bool


class PageBlock(Struct, frozen=True, omit_defaults=True):
    block: Block
    box: Box
    title: HeadingCandidate | None = None
    columns: tuple[tuple[float, float], ...] = ()
    """A table's: the left and right edge of each."""
    bold_header: bool = False
    setting: Setting | None = None
    is_formula: bool = False
    number: int | None = None
    """What it says, if it is a number that stands alone in the margin, and may be that of its page."""
    cells: tuple[Text, ...] = ()
    """Of a single line that may be a row of a table on the page before or after. It has `columns` too."""


class PageContent(Struct, frozen=True):
    number: int
    height: float
    pieces: list[PageBlock]
    characters_by_size: dict[float, int]


def rounded_size(size: float) -> float:
    """To half a point, since a page that was scaled to fit has sizes that differ by less."""
    return round(size * 2) / 2


def is_in_margin(box: Box, page_height: float, share: float = MARGIN_SHARE) -> bool:
    return not share * page_height < box.y < (1 - share) * page_height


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
