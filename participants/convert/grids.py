"""Lays out a table's cells for Markdown, which can neither merge cells nor put blocks in them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from docsaga.participants.convert import model
from docsaga.participants.convert.model import Block, Text, joined

LABEL_CHARACTERS = 200
"""A longer text is a paragraph, which would swamp its table if it were repeated."""

SpanningCell = tuple[Text, int, int]
"""A cell's text, and how many rows and columns it covers."""


class Cell(NamedTuple):
    text: Text
    row: int
    column: int
    rows: int = 1
    columns: int = 1


def is_label(text: Text) -> bool:
    """A merged label is repeated, so that each row reads by itself. A long text or a picture is given once."""
    has_picture = any(isinstance(piece, model.Image) for piece in model.leaves(text))
    return not has_picture and len(model.plain(text)) <= LABEL_CHARACTERS


def grid(cells: Iterable[Cell], height: int, width: int) -> list[tuple[Text, ...]]:
    rows: list[list[Text]] = [[""] * width for _ in range(height)]
    for text, top, left, spanned_rows, spanned_columns in cells:
        if not text or top >= height or left >= width:
            continue
        if spanned_rows * spanned_columns > 1 and not is_label(text):
            spanned_rows = spanned_columns = 1
        spanned_columns = min(spanned_columns, width - left)
        for row in rows[top : top + spanned_rows]:
            row[left : left + spanned_columns] = [text] * spanned_columns
    return list(map(tuple, rows))


def placed(rows: Sequence[Sequence[SpanningCell]], check_cells: Callable[[int], None]) -> tuple[list[Cell], int]:
    """Gives each cell the next free column of its row, as HTML does. Returns them with the table's width."""
    cells: list[Cell] = []
    free_from_row: dict[int, int] = {}
    width = 0
    for top, row in enumerate(rows):
        left = 0
        for text, spanned_rows, spanned_columns in row:
            while free_from_row.get(left, 0) > top:
                left += 1
            width = max(width, left + 1)
            check_cells(len(rows) * width)
            cells.append(Cell(text, top, left, spanned_rows, spanned_columns))
            if spanned_rows > 1:
                free_from_row |= dict.fromkeys(range(left, left + spanned_columns), top + spanned_rows)
            left += spanned_columns
    return cells, width


def table_or_paragraph(cells: list[Cell], height: int, width: int) -> Block:
    """A cell that stands alone, merged or not, is a paragraph."""
    return model.Paragraph(cells[0].text) if len(cells) == 1 else model.Table(grid(cells, height, width))


def as_lines(blocks: Iterable[Block]) -> Text:
    """Blocks as the lines of one cell."""
    return joined(_lines(blocks), "\n")


def _lines(blocks: Iterable[Block]) -> Iterator[Text]:
    for block in blocks:
        if isinstance(block, model.ListItem):
            yield joined([block.marker or "-", block.text], " ")
        elif isinstance(block, model.Table):
            yield from (joined(row, "; ") for row in block.rows)
        elif isinstance(block, model.Aside | model.Note):
            yield from _lines(block.blocks)
        elif isinstance(block, model.Paragraph | model.Heading | model.Code):
            yield block.text
