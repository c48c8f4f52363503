"""The engine that needs no models: liteparse finds headings, paragraphs, lists and tables from the page's geometry."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from liteparse import LayoutBlock, LayoutCell, ParsedPage

from docsaga.participants.convert import markdown
from docsaga.participants.convert.markdown import Style
from docsaga.participants.convert.pdf import right_to_left
from docsaga.participants.convert.pdf.aligned_tables import with_aligned_tables
from docsaga.participants.convert.pdf.blocks import Block, Box, box_of
from docsaga.participants.convert.pdf.exponents import Exponents
from docsaga.participants.convert.pdf.hyphens import Hyphens
from docsaga.participants.convert.pdf.inline import InlineReader, as_inline
from docsaga.participants.convert.pdf.lines import Line, paragraphs_of
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.paragraphs import split_paragraphs
from docsaga.participants.convert.pdf.right_to_left import RIGHT_TO_LEFT
from docsaga.participants.convert.pdf.ruled_tables import with_ruled_tables
from docsaga.participants.convert.pdf.spelling import Spelling
from docsaga.participants.convert.pdf.tables import with_mended_tables

LIST_MARKER = re.compile(r"^(?:[•◦▪\uf0b7-]|\w{1,3}[.)]) ")


class BasicPage:
    def __init__(self, parsed: ParsedPage, page: Page) -> None:
        self._parsed = parsed
        self._graphics = page.graphics
        self._unplaced = page.characters if RIGHT_TO_LEFT.search(parsed.text) else []
        self._inline = InlineReader(parsed)
        self._spelling = Spelling(parsed, page)
        self._hyphens = Hyphens(page.hyphenated_text)
        self._exponents = Exponents(page)

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for reordered, group in groupby(self._mended(), key=_is_right_to_left_paragraph):
            found = list(group)
            blocks += self._reordered_paragraphs(found) if reordered else map(self._block, found)
        return [block for block in blocks if block.markdown]

    def _mended(self) -> Iterator[LayoutBlock]:
        blocks = with_ruled_tables(with_mended_tables(self._parsed), self._parsed, self._graphics)
        for found in with_aligned_tables(blocks, self._parsed):
            if found.kind not in ("paragraph", "list_item") or RIGHT_TO_LEFT.search(found.text or ""):
                yield found
                continue
            corrected = self._spelling.corrected(found.text or "", box_of(found.bbox))
            yield from split_paragraphs(replace(found, text=as_inline(corrected)) if corrected else found, self._parsed)

    def _block(self, found: LayoutBlock) -> Block:
        box, text = box_of(found.bbox), "\n".join(found.lines or [found.text or ""])
        if found.kind == "table":
            return Block(self._table(found.rows or []), box, "table")
        if found.kind == "heading":
            return Block(markdown.heading(self._plain(text, box), found.level or 1), box)
        if RIGHT_TO_LEFT.search(text):
            inline = LIST_MARKER.sub("", self._plain(text, box))
        elif found.lines:
            return Block(markdown.code_block(text), box)
        else:
            inline = self._inline.markdown(self._retouched(text, box), Style(found.bold, found.italic))
        if found.kind == "list_item" and inline:
            item = markdown.list_item((found.marker or "") if found.ordered else "", markdown.paragraph(inline))
            # Three spaces nest under both "- " and "1. ". More, with no parent above, would make it code.
            return Block(markdown.hanging("   " if found.level else "", item), box, "item")
        return Block(markdown.paragraph(inline), box)

    def _table(self, rows: list[list[LayoutCell]]) -> str:
        cells = [[self._plain(cell.text, box_of(cell.bbox)) for cell in row] for row in rows]
        if 2 * sum(bool(RIGHT_TO_LEFT.search("".join(row))) for row in cells) > len(cells):
            lefts = [cell.bbox.x for cell in rows[0] if cell.bbox]
            cells = [row[::-1] for row in cells] if lefts == sorted(lefts) else cells
        return markdown.table(cells)

    def _plain(self, text: str, region: Box) -> str:
        """For headings and cells, in which liteparse puts no markup."""
        if RIGHT_TO_LEFT.search(text):
            better = " ".join(line.text for line in self._reordered_lines(region))
        else:
            better = self._spelling.corrected(text, region) or ""
        return markdown.escape(self._retouched(better or text, region))

    def _retouched(self, text: str, region: Box) -> str:
        return self._exponents.raised(self._hyphens.restored(text), region)

    def _reordered_paragraphs(self, found: list[LayoutBlock]) -> list[Block]:
        """liteparse takes a ragged left edge for indents, so the lines are grouped into paragraphs afresh."""
        lines = [line for block in found for line in self._reordered_lines(box_of(block.bbox))]
        return [Block(markdown.paragraph(markdown.escape(text)), box) for text, box in paragraphs_of(lines)]

    def _reordered_lines(self, region: Box) -> list[Line]:
        """Regions overlap, and a character belongs to one of them only."""
        region = Box(region.left - 1, region.top, region.right + 1, region.bottom)
        taken = [character for character in self._unplaced if region.holds_centre_of(character.box)]
        self._unplaced = [character for character in self._unplaced if not region.holds_centre_of(character.box)]
        return right_to_left.lines_in(taken)


def _is_right_to_left_paragraph(found: LayoutBlock) -> bool:
    return found.kind == "paragraph" and bool(RIGHT_TO_LEFT.search(found.text or ""))
