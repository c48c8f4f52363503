"""Joins a table that goes on over pages or columns, and leaves out its repeated header."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from msgspec import structs

from docsaga.participants.convert import model
from docsaga.participants.convert.model import Block, Text
from docsaga.participants.convert.pdf.page_content import FULL_PAGE_SHARE, PageBlock, PageContent
from docsaga.participants.convert.pdf.rules import TOLERANCE_POINTS, Rule
from docsaga.participants.convert.pdf.running_headers import RunningHeaders
from docsaga.participants.convert.pdf.words import NUMERIC

Row = tuple[Text, ...]

CONTINUED = re.compile(
    r"\b(?:continued|cont(?:'d|d?\.)|fortsetzung|suite|continuación)(?: \w+){0,4}\W*$", re.IGNORECASE
)
CAPTION_CHARACTERS = 200
"""A longer text that ends in such a word is a paragraph."""
SCAN_SHARE = 0.9
"""A picture that takes more of its page's height is the page itself."""


def with_edge_rows(pages: list[PageContent], running: RunningHeaders) -> list[PageContent]:
    """One row without a grid is a line of text, until the table on the page before or after shows what it is."""
    done = pages[:1]
    for page in pages[1:]:
        before = done[-1]
        last, first = _outermost(before, reversed(before.pieces), running), _outermost(page, page.pieces, running)
        if last and first and bool(last.cells) != bool(first.cells):
            ending, opening = _as_row(last), _as_row(first)
            if (
                isinstance(ending.block, model.Table)
                and isinstance(opening.block, model.Table)
                and (first.cells or len(last.cells) == len(first.columns))
                and _continuation(list(ending.block.rows), before, ending, opening)
            ):
                done[-1], page = _replaced(before, last, ending), _replaced(page, first, opening)
        done.append(page)
    return done


def _outermost(page: PageContent, pieces: Iterable[PageBlock], running: RunningHeaders) -> PageBlock | None:
    return next((piece for piece in pieces if not (running.contains(page, piece) or _is_aside(page, piece))), None)


def _as_row(piece: PageBlock) -> PageBlock:
    return PageBlock(model.Table([piece.cells]), piece.box, columns=piece.columns) if piece.cells else piece


def _replaced(page: PageContent, old: PageBlock, new: PageBlock) -> PageContent:
    return structs.replace(page, pieces=[new if piece is old else piece for piece in page.pieces])


def joined_blocks(pages: list[PageContent], running: RunningHeaders) -> list[Block]:
    """All the document's blocks. What stood between two parts of a table, such as a footer, follows the table."""
    blocks: list[Block] = []
    rows: list[Row] = []
    page_starts: list[int] = []
    last: tuple[PageContent, PageBlock] | None = None
    for page in pages:
        for piece in page.pieces:
            if not isinstance(piece.block, model.Table):
                blocks.append(model.on_page(piece.block, page.number))
                if last and not running.contains(page, piece) and not _is_aside(page, piece):
                    last = None
                continue
            more = _continuation(rows, *last, piece) if last and _is_turned(*last, page, piece) else None
            if more is None:
                rows, page_starts = list(piece.block.rows), []
                blocks.append(model.Table(rows, page_starts, page=page.number))
                last = page, piece
            elif last:
                page_starts += [] if last[0] is page else [len(rows)]
                rows += more
                last = page, PageBlock(piece.block, piece.box, columns=max(piece.columns, last[1].columns, key=len))
    return list(_without_single_rows(blocks))


def _is_turned(page: PageContent, before: PageBlock, next_page: PageContent, piece: PageBlock) -> bool:
    """Whether a table stands on the page after another, or further up in the next column."""
    if next_page is page:
        return piece.box.bottom < before.box.top and piece.box.left > before.box.right
    return next_page.number == page.number + 1


def _is_aside(page: PageContent, piece: PageBlock) -> bool:
    """Whether this is a comment, a line that says "continued", or the picture of a scanned page."""
    block = piece.block
    if isinstance(block, model.Paragraph) and isinstance(block.text, model.Image):
        return piece.box.height > SCAN_SHARE * page.height
    if isinstance(block, model.Paragraph | model.Heading):
        text = model.plain(block.text)
        return len(text) < CAPTION_CHARACTERS and bool(CONTINUED.search(text))
    return isinstance(block, model.Aside)


def _continuation(rows: list[Row], page: PageContent, before: PageBlock, piece: PageBlock) -> list[Row] | None:
    """The rows that a table adds to the one that ended the page before, or None if it is another table."""
    assert isinstance(piece.block, model.Table)
    places = _matching_columns(before.columns, piece.columns)
    if places is None:
        return None
    more = [
        tuple(row[places.index(at)] if at in places else "" for at in range(len(rows[0]))) for row in piece.block.rows
    ]
    # A tall row moves to the next page whole, and leaves its room free.
    is_cut_off = before.box.bottom + piece.box.height / len(more) > FULL_PAGE_SHARE * page.height
    if repeated := len(list(takewhile(lambda pair: pair[0] == pair[1], zip(rows, more, strict=False)))):
        return more[repeated:] if (is_cut_off or len(rows) == repeated) and repeated < len(more) else None
    labels_over_numbers = any(
        _is_numeric(above) and below and not _is_numeric(below) for above, below in zip(rows[-1], more[0], strict=True)
    )
    has_header = piece.bold_header or labels_over_numbers or more[0][0] == rows[0][0] != ""
    return more if is_cut_off and not has_header else None


def _matching_columns(
    before: tuple[tuple[float, float], ...], after: tuple[tuple[float, float], ...]
) -> list[int] | None:
    """Which column each one goes on from. One may be empty on the new page, and facing pages have other margins."""
    for shift in (0, before[0][0] - after[0][0]):
        places = [
            [
                at
                for at, edges in enumerate(before)
                if Rule(0, *edges).overlap(left + shift, right + shift) > TOLERANCE_POINTS
            ]
            for left, right in after
        ]
        if all(len(found) == 1 for found in places) and len({found[0] for found in places}) == len(after):
            return [found[0] for found in places] if 2 * len(after) > len(before) else None
    return None


def _is_numeric(text: Text) -> bool:
    return bool(NUMERIC.fullmatch(model.plain(text)))


def _without_single_rows(blocks: list[Block]) -> Iterator[Block]:
    """A row of boxes that turned out to be no part of a table is a line of text."""
    for block in blocks:
        if isinstance(block, model.Table) and len(block.rows) == 1:
            yield model.Paragraph(model.joined(block.rows[0], " "), page=block.page)
        else:
            yield block
