"""Writes a Docling document as Markdown.

Docling's own export leaves text that looks like Markdown unescaped, pads tables at great cost, and reformats numbers.
"""

import re
from collections.abc import Iterator

from docling_core.types.doc import (
    CodeItem,
    DoclingDocument,
    FormulaItem,
    InlineGroup,
    ListGroup,
    ListItem,
    NodeItem,
    RichTableCell,
    SectionHeaderItem,
    TableCell,
    TableItem,
    TextItem,
    TitleItem,
)
from docling_core.types.doc.common.formatting import Script
from docling_core.types.doc.labels import DocItemLabel, GroupLabel

from docsaga.participants.convert import markdown
from docsaga.participants.convert.markdown import Span, Style
from docsaga.participants.convert.markdown_grids import Cell, grid, table_or_paragraph
from docsaga.participants.convert.markers import MARKER, Markers

SCRIPT_TAGS = {Script.SUB: "sub", Script.SUPER: "sup"}
CHECKBOXES = {DocItemLabel.CHECKBOX_SELECTED: "☒ ", DocItemLabel.CHECKBOX_UNSELECTED: "☐ "}


class Export:
    def __init__(self, document: DoclingDocument, markers: Markers) -> None:
        self.texts: list[str] = []
        """Each paragraph and cell that was written, as Docling gave it."""
        self._document = document
        self._markers = markers
        self._in_table = False

    def blocks(self, node: NodeItem) -> list[str]:
        return [block for block in self._blocks(node) if block]

    def _children(self, node: NodeItem) -> list[NodeItem]:
        return [child.resolve(self._document) for child in node.children]

    def _blocks(self, node: NodeItem) -> Iterator[str]:
        children = self._children(node)
        if isinstance(node, InlineGroup):
            yield self._paragraph([child for child in children if isinstance(child, TextItem)])
            children = [child for child in children if not isinstance(child, TextItem)]
        elif isinstance(node, ListGroup):
            yield "\n".join(filter(None, map(self._list_item, children)))
            children = []
        elif isinstance(node, TableItem):
            yield from (block for caption in node.captions for block in self._blocks(caption.resolve(self._document)))
            yield self._table(node)
            children = [note.resolve(self._document) for note in node.footnotes]
        elif isinstance(node, TextItem):
            yield from self._text(node)
        for child in children:
            # A slide need not have a title, so a rule shows where it starts.
            if getattr(child, "label", None) == GroupLabel.CHAPTER and child is not children[0]:
                yield "---"
            yield from self._blocks(child)

    def _text(self, item: TextItem) -> Iterator[str]:
        if isinstance(item, TitleItem | SectionHeaderItem) and not self._in_table:
            self.texts.append(item.text)
            level = item.level + 1 if isinstance(item, SectionHeaderItem) else 1
            yield markdown.heading(self._markers.expand(item.text), level)
        elif isinstance(item, CodeItem) and not self._in_table and not MARKER.search(item.text):
            self.texts.append(item.text)
            yield markdown.code_block(item.text)
        elif isinstance(item, FormulaItem) and item.text:
            yield markdown.formula(item.text, display=True)
        else:
            yield self._paragraph([item])

    def _paragraph(self, items: list[TextItem]) -> str:
        # Without its model for formulas, the layout pipeline leaves a formula's characters in `orig`.
        texts = [item.text or item.orig for item in items]
        self.texts.append(whole := "".join(texts))
        if self._markers.is_block(whole):
            return self._markers.expand(whole)
        inline = markdown.styled(map(self._span, items, texts))
        return inline if self._in_table else markdown.paragraph(inline)

    def _span(self, item: TextItem, text: str) -> Span:
        inline = CHECKBOXES.get(item.label, "") + self._markers.expand(text)
        if item.hyperlink:
            inline = markdown.link(inline, str(item.hyperlink))
        if not (look := item.formatting) or MARKER.fullmatch(text.strip()):
            return Span(inline)
        return Span(inline, Style(look.bold, look.italic, look.strikethrough, SCRIPT_TAGS.get(look.script, "")))

    def _list_item(self, item: NodeItem) -> str:
        blocks = self.blocks(item)
        if not blocks:
            return ""
        # Only a bullet or a "1." may open a list on the line after its parent's text.
        body = blocks[0] + "".join(("\n" if re.match(r"- |1\. ", block) else "\n\n") + block for block in blocks[1:])
        return markdown.list_item((item.marker or "1.") if isinstance(item, ListItem) and item.enumerated else "", body)

    def _table(self, table: TableItem) -> str:
        nested, self._in_table = self._in_table, True
        cells = [self._cell(cell) for cell in table.data.table_cells]
        self._in_table = nested
        size = table.data.num_rows, table.data.num_cols
        if nested:
            return "\n".join("; ".join(filter(None, row)) for row in grid(cells, *size))
        return table_or_paragraph(cells, *size)

    def _cell(self, cell: TableCell) -> Cell:
        if isinstance(cell, RichTableCell):
            content = "\n".join(self.blocks(cell.ref.resolve(self._document)))
        else:
            self.texts.append(cell.text)
            content = self._markers.expand(cell.text)
        row, column = cell.start_row_offset_idx, cell.start_col_offset_idx
        return Cell(content, row, column, cell.end_row_offset_idx - row, cell.end_col_offset_idx - column)
