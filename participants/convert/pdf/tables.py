"""Mends two faults in the tables that liteparse finds."""

from collections.abc import Iterator
from dataclasses import replace

from liteparse import LayoutBlock, LayoutCell, ParsedPage

from docsaga.participants.convert.pdf.blocks import around, box_of, rectangle_of
from docsaga.participants.convert.pdf.inline import as_inline
from docsaga.participants.convert.pdf.lines import letters

PROSE_CELL_CHARACTERS = 1000
HEADER_GAP_POINTS = 15


def with_mended_tables(parsed: ParsedPage) -> list[LayoutBlock]:
    blocks: list[LayoutBlock] = []
    for block in parsed.blocks or []:
        if block.kind == "rule":
            continue
        if block.kind != "table":
            blocks.append(block)
            continue
        rows = [row for row in [block.header or [], *(block.rows or [])] if any(cell.text for cell in row)]
        cells = [cell for row in rows for cell in row if cell.text]
        lengths = [len(cell.text) for cell in cells]
        # The frames of two figures side by side can be taken for a grid, with a whole column of prose as one cell.
        if max(lengths, default=0) > max(PROSE_CELL_CHARACTERS, 0.75 * sum(lengths)):
            blocks += _as_paragraphs(cells, block, parsed)
            continue
        if rows and blocks and (header := _header(blocks[-1], block, len(rows[0]), parsed)):
            blocks.pop()
            rows.insert(0, header)
        blocks.append(replace(block, header=None, rows=rows))
    return blocks


def _as_paragraphs(cells: list[LayoutCell], table: LayoutBlock, parsed: ParsedPage) -> Iterator[LayoutBlock]:
    for cell in cells:
        region = box_of(cell.bbox or table.bbox)
        lines = [box_of(item) for item in parsed.text_items if len(item.text) > 20 and item.text in cell.text]
        inked = around([line for line in lines if region.holds_centre_of(line)] or [region])
        yield LayoutBlock("paragraph", as_inline(cell.text), bbox=rectangle_of(inked))


def _header(above: LayoutBlock, table: LayoutBlock, columns: int, parsed: ParsedPage) -> list[LayoutCell]:
    """A shaded header row is often left outside its table, as a line with one piece of text for each column."""
    region = box_of(above.bbox)
    items = sorted((i for i in parsed.text_items if region.holds_centre_of(box_of(i))), key=lambda item: item.x)
    fits = len(items) == columns > 2 and all(item.height > region.height / 2 for item in items)
    if not fits or box_of(table.bbox).top - region.bottom > HEADER_GAP_POINTS:
        return []
    same_text = letters("".join(item.text for item in items)) == letters(above.text or "")
    return [LayoutCell(item.text, rectangle_of(box_of(item))) for item in items] if same_text else []
