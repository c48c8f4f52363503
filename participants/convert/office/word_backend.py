"""Docling's Word parser, asked about one paragraph or table at a time.

Left to walk a document, it counts lists its own way, moves paragraphs under headings that it guesses from styles'
names, and takes time that grows with the square of the length.
"""

from collections.abc import Iterator
from typing import NamedTuple

from docling.backend.msword_backend import MsWordDocumentBackend
from docling_core.types.doc import DoclingDocument
from docx.oxml.parser import parse_xml
from docx.table import _Cell
from docx.text.paragraph import Paragraph
from lxml import etree

from docsaga.participants.convert.docling_blocks import style_of
from docsaga.participants.convert.model import Style
from docsaga.participants.convert.office.markup import Element


class TableCell(NamedTuple):
    element: Element
    row: int
    column: int
    rows: int
    columns: int


class WordBackend(MsWordDocumentBackend):
    def adopt(self, story: Element) -> Element:
        """A copy of the tree, in the classes that Docling reads."""
        self._uses_hidden_text = False  # That has been taken out already.
        return parse_xml(etree.tostring(story))

    def runs(self, paragraph: Element) -> Iterator[tuple[str, Style]]:
        for text, look, _ in self._get_paragraph_elements(self._paragraph(paragraph)):
            yield text, style_of(look)

    def is_code(self, element: Element, after_code: bool) -> bool:
        paragraph = self._paragraph(element)
        self._prev_sibling_is_code = after_code
        style = paragraph.style
        return self._is_code_style(style) or self._is_code_by_font(paragraph, style)

    def cells(self, table: Element) -> tuple[list[TableCell], int, int]:
        """The cells that no merge covers, and the table's height and width."""
        self._cells: list[Element] = []
        document = DoclingDocument(name="table")
        self._handle_tables(table, document)  # type: ignore[arg-type]
        data = document.tables[0].data
        cells = [
            TableCell(element, cell.start_row_offset_idx, cell.start_col_offset_idx, cell.row_span, cell.col_span)
            for element, cell in zip(self._cells, data.table_cells, strict=True)
        ]
        return cells, data.num_rows, data.num_cols

    def _paragraph(self, element: Element) -> Paragraph:
        return Paragraph(element, self.docx_obj)  # type: ignore[arg-type]

    # These keep Docling from reading what is in a cell, and from looking for what has been taken out.

    def _get_cell_text(self, cell: _Cell) -> str:
        self._cells.append(cell._tc)
        return ""

    def _is_rich_table_cell(self, cell: _Cell) -> bool:
        return False

    def _handle_equations_in_text(self, element: Element, text: str) -> tuple[str, list[str]]:
        return text, []

    def _get_numId_and_ilvl(self, paragraph: Paragraph) -> tuple[None, None]:
        return None, None
