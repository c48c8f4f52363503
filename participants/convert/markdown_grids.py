"""Lays out a table's cells for Markdown, which cannot merge them."""

from collections.abc import Iterable
from typing import NamedTuple

from docsaga.participants.convert import markdown

LABEL_CHARACTERS = 200


class Cell(NamedTuple):
    markdown: str
    row: int
    column: int
    rows: int
    columns: int


def grid(cells: Iterable[Cell], height: int, width: int) -> list[list[str]]:
    """A merged label is repeated, so that each row reads by itself. A long text or a picture is given once."""
    rows = [[""] * width for _ in range(height)]
    for content, top, left, spanned_rows, spanned_columns in cells:
        if not content or top >= height or left >= width:
            continue
        if len(content) > LABEL_CHARACTERS or "![" in content:
            spanned_rows = spanned_columns = 1
        spanned_columns = min(spanned_columns, width - left)
        for row in rows[top : top + spanned_rows]:
            row[left : left + spanned_columns] = [content] * spanned_columns
    return rows


def table_or_paragraph(cells: list[Cell], height: int, width: int) -> str:
    """A cell that stands alone, merged or not, is a paragraph."""
    if len(cells) == 1:
        return markdown.paragraph(cells[0].markdown)
    return markdown.table(grid(cells, height, width))
