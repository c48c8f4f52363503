"""Reads the structure tags of a page: which words are a heading, a paragraph, an item or a cell, and in what order.

No text is taken from a tag. Tags only group the words that the page shows, so they bring back nothing that is hidden.
"""

import ctypes
from itertools import repeat
from typing import Any, NamedTuple

from pypdfium2 import raw

from docsaga.participants.convert.pdf.objects import pointer, unchecked
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.tables.tagged import TaggedCell, TaggedTable
from docsaga.participants.convert.pdf.words import Element, Word, is_marker

HEADING_LEVELS = {"Title": 1, **{f"H{level}": level for level in range(1, 7)}}
PARAGRAPHS = ("P", "Caption", "BlockQuote", "TOCI", "BibEntry")
CONTAINERS = ("Document", "Part", "Art", "Sect", "Div", "Aside", "Figure", "TD", "TH", "L")
MAX_DEPTH = 100
"""A browser nests a few dozen elements. This ends a circle of them."""
MAX_TAGGED_PAGES = 1000
"""For each page, PDFium goes through the paragraphs of all pages, which would be most of the work in a longer file."""
MAX_SPAN = 100
"""Of a cell. A larger number is damaged."""
TYPE_CHARACTERS = 16
"""The standard types have shorter names, and PDFium maps a file's own types to those."""

_count_children = unchecked(raw.FPDF_StructElement_CountChildren, ctypes.c_int)
_child_of = unchecked(raw.FPDF_StructElement_GetChildAtIndex, ctypes.c_size_t)
_content_number_of = unchecked(raw.FPDF_StructElement_GetChildMarkedContentID, ctypes.c_int)
_write_type = unchecked(raw.FPDF_StructElement_GetType, ctypes.c_ulong)


class _Context(NamedTuple):
    """What the elements around one say about it."""

    element: Element | None = None
    sections: int = 0
    lists: int = 0
    table: TaggedTable | None = None
    cell: TaggedCell | None = None


def read_tags(page: Page, words: list[Word]) -> list[TaggedTable]:
    """Gives each tagged word its element and its rank, and returns the tables."""
    if len(page.document) > MAX_TAGGED_PAGES or not (tree := raw.FPDF_StructTree_GetForPage(page.native)):
        return []
    try:
        reader = _Reader(page, words)
        for index in range(raw.FPDF_StructTree_CountChildren(tree)):
            if address := ctypes.cast(raw.FPDF_StructTree_GetChildAtIndex(tree, index), ctypes.c_void_p).value:
                reader.read(address, _Context(), MAX_DEPTH)
        return reader.tables
    finally:
        raw.FPDF_StructTree_Close(tree)


class _Reader:
    def __init__(self, page: Page, words: list[Word]) -> None:
        self.tables: list[TaggedTable] = []
        self._waiting: dict[int, list[Word]] = {}
        numbers = {owner: page.objects.content_number(owner) for owner in {word.owner for word in words}}
        for word in words:
            self._waiting.setdefault(numbers[word.owner], []).append(word)
        self._waiting.pop(-1, None)
        self._seen: set[int] = set()
        self._filled: set[Element | None] = set()
        self._rank = 0
        self._type = ctypes.create_string_buffer(2 * TYPE_CHARACTERS)

    def read(self, address: int, outer: _Context, depth: int) -> None:
        if not depth or address in self._seen:
            return
        self._seen.add(address)
        handle = pointer(address)
        size = _write_type(handle, self._type, ctypes.c_ulong(len(self._type)))
        kind = self._type.raw[: size - 2].decode("utf-16-le", "replace") if 0 < size <= len(self._type) else ""
        context = self._entered(kind, address, outer)
        # The children that are on other pages are there too, as nothing.
        for index, child in enumerate(map(_child_of, repeat(handle), range(_count_children(handle)))):
            if child:
                self.read(child, context, depth - 1)
            elif kind != "Document" and (number := _content_number_of(handle, index)) >= 0:
                self._take(self._waiting.pop(number, []), context)
            elif kind == "TR" and context.table:
                context.table.rows[-1].append(TaggedCell([]))
            elif context.element and context.element.role == "item" and context.element not in self._filled:
                context.element.role = "paragraph"  # It began on the page before.

    def _take(self, words: list[Word], context: _Context) -> None:
        self._rank += 1
        for word in words:
            word.element, word.rank = context.element, self._rank
        if not all(is_marker(word.text) for word in words):
            self._filled.add(context.element)
        if context.cell:
            context.cell.words.extend(words)

    def _entered(self, kind: str, address: int, outer: _Context) -> _Context:
        role = outer.element.role if outer.element else ""
        if kind in ("Note", "FENote"):
            return _Context(Element("note"))
        if role in ("note", "heading"):
            return outer
        if kind in (*HEADING_LEVELS, "H", "Table") and outer.table:
            outer.table.is_layout = True
        if kind in HEADING_LEVELS or kind == "H":
            return outer._replace(element=Element("heading", HEADING_LEVELS.get(kind, max(1, outer.sections))))
        if kind in PARAGRAPHS:  # The first paragraph of an item is the item.
            is_item = role == "item" and outer.element not in self._filled
            return outer if is_item else outer._replace(element=Element("paragraph"))
        if kind == "LI":
            return outer._replace(element=Element("item", max(0, outer.lists - 1)))
        if kind == "Table":
            self.tables.append(TaggedTable())
            return outer._replace(table=self.tables[-1], cell=None)
        if kind == "TR" and outer.table:
            outer.table.rows.append([])
        elif kind in ("TD", "TH") and outer.table and outer.table.rows:
            outer.table.rows[-1].append(cell := TaggedCell([], *_spans(address)))
            outer = outer._replace(cell=cell)
        if kind not in CONTAINERS or (kind in ("Div", "Figure") and role in ("item", "paragraph")):
            return outer
        return _Context(Element("other"), outer.sections + (kind == "Sect"), outer.lists + (kind == "L"), *outer[-2:])


def _spans(address: int) -> tuple[int, int]:
    """How many rows and columns a cell covers."""
    element: Any = ctypes.cast(address, raw.FPDF_STRUCTELEMENT)
    spans = {b"RowSpan": 1, b"ColSpan": 1}
    for index in range(raw.FPDF_StructElement_GetAttributeCount(element)):
        attributes = raw.FPDF_StructElement_GetAttributeAtIndex(element, index)
        for name in spans:
            if value := raw.FPDF_StructElement_Attr_GetValue(attributes, name):
                raw.FPDF_StructElement_Attr_GetNumberValue(value, number := ctypes.c_float())
                spans[name] = int(number.value) if 1 <= number.value <= MAX_SPAN else 1
    return spans[b"RowSpan"], spans[b"ColSpan"]
