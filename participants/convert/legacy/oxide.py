"""Parses a binary Office file with office-oxide, and turns its model into blocks.

It keeps less than the other parsers, but reads .xlsb, Word 6 and 95, and irregular files that they refuse.
"""

import json
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import office_oxide

from docsaga.participants.convert import grids, model, refusals
from docsaga.participants.convert.model import Block, Style, Text
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office.sheet_rows import WORDS, Row, Rows, name_of
from docsaga.participants.convert.office.sheet_tables import TableFinder
from docsaga.participants.convert.readers import Context, Reading, engine_name
from docsaga.participants.convert.structure import demoted, list_item, running_texts

Kind = Literal["doc", "xls", "xlsx", "ppt"]
Node = dict[str, Any]

SCRIPTS = {"superscript": "sup", "subscript": "sub"}
RUNNING_TEXT = re.compile(r"(?:\w+_)?(header|footer)")


def sections_of(content: bytes, kind: Kind) -> list[Node]:
    """A workbook's sheets, a deck's slides or a text's sections."""
    try:
        sections: list[Node] = json.loads(office_oxide.Document.from_bytes(content, kind).to_ir_json())["sections"]
    except office_oxide.OfficeOxideError as error:
        raise refusals.encrypted() if "encrypted" in str(error) else refusals.corrupt() from None
    return sections


def slide_titles(content: bytes) -> dict[int, str]:
    try:
        slides = sections_of(content, "ppt")
    except refusals.Refusal:
        return {}
    return {
        number: "".join(inline.get("text", " ") for inline in element["content"])
        for number, slide in enumerate(slides, 1)
        for element in reversed(slide["elements"])
        if element["type"] == "heading"
    }


def pictures_in(sections: list[Node], context: Context) -> list[Block]:
    """office-oxide does not tell which sheet a picture is on."""
    pictures = (element for section in sections for element in section["elements"] if element["type"] == "image")
    return list(_Blocks(context).of(pictures))


def read_leniently(content: bytes, kind: Kind, context: Context) -> Reading:
    sections, reader = sections_of(content, kind), _Blocks(context)
    context.notices.add(Loss.CONTENT_NOT_READ, "it is very old or irregular, so tables and drawings may be incomplete")
    if kind == "xls":
        pictures = [] if any(sheet.get("hidden") for sheet in sections) else pictures_in(sections, context)
        blocks = [*sheet_blocks(sections, context), *pictures]
    elif kind == "ppt":
        blocks = list(_slide_blocks(sections, reader, context))
    else:
        blocks = demoted((block for section in sections for block in reader.of(section["elements"])), 1)
        blocks += running_texts(
            (f"Page {found[1]}", list(reader.of(value["content"])))
            for section in sections
            for key, value in section.items()
            if (found := RUNNING_TEXT.fullmatch(key))
        )
    return blocks, engine_name("office-oxide")


def sheet_blocks(sheets: list[Node], context: Context) -> Iterator[Block]:
    """Without pictures."""
    refusals.check_limit(context.settings, "max_pages", len(sheets), "sheets")
    reader, finder = _Blocks(context), TableFinder(context.settings)
    for number, sheet in enumerate(sheets, 1):
        context.notices.place = f"sheet {number}"
        if sheet.get("hidden"):
            context.notices.add(Loss.HIDDEN_SHEET)
            continue
        yield model.Heading(sheet.get("title") or "", 2)
        for element in sheet["elements"]:
            if element["type"] == "table":
                yield from (block for _, block in finder.blocks(_rows(reader.cells(element)[0])))
            elif element["type"] != "image":
                yield from reader.of([element])
    context.notices.place = ""


def _rows(cells: list[grids.Cell]) -> Rows:
    filled: dict[int, list[grids.Cell]] = {}
    for cell in cells:
        if not model.is_blank(cell.text):
            filled.setdefault(cell.row + 1, []).append(cell)
    rows = Rows()
    for number, row in filled.items():
        rows.add(
            Row(number, tuple(cell.column + 1 for cell in row), tuple(cell.text for cell in row), WORDS * len(row))
        )
        for _, top, left, height, width in (cell for cell in row if cell.rows * cell.columns > 1):
            rows.merge(f"{name_of((number, left + 1))}:{name_of((top + height, left + width))}")
    return rows


def _slide_blocks(slides: list[Node], reader: "_Blocks", context: Context) -> Iterator[Block]:
    refusals.check_limit(context.settings, "max_pages", len(slides), "slides")
    rule: list[Block] = []
    for number, slide in enumerate(slides, 1):
        context.notices.place = f"slide {number}"
        if slide.get("hidden"):
            context.notices.add(Loss.HIDDEN_SLIDE)
            continue
        notes = model.Aside("Speaker notes", list(reader.of(slide.get("speaker_notes") or [])))
        yield from (model.on_page(block, number) for block in [*rule, *reader.of(slide["elements"]), notes])
        rule = [model.Rule()]


class _Blocks:
    def __init__(self, context: Context) -> None:
        self._context = context

    def of(self, elements: Iterable[Node]) -> Iterator[Block]:
        for element in elements:
            kind, content = element["type"], element.get("content") or []
            if kind == "heading":
                yield model.Heading(_text(content), element["level"])
            elif kind == "paragraph":
                yield model.Paragraph(_text(content))
            elif kind == "list":
                yield from self._list(element)
            elif kind == "table":
                cells, width = self.cells(element)
                yield grids.table_or_paragraph(cells, len(element["rows"]), width)
            elif kind == "image" and element.get("data"):
                description, extension = element.get("alt_text") or "", element.get("format") or ""
                name = self._context.pictures.keep(b64decode(element["data"]), description, extension)
                yield model.Paragraph(model.Image(name, description))
            elif kind in ("footnote", "endnote"):
                yield model.Aside(f"Note {element.get('marker') or ''}".strip(), list(self.of(content)))
            elif isinstance(content, str):
                yield model.Code(content)
            else:
                yield from self.of(content)

    def cells(self, table: Node) -> tuple[list[grids.Cell], int]:
        rows = [
            [(grids.as_lines(self.of(cell["content"])), cell["row_span"], cell["col_span"]) for cell in row["cells"]]
            for row in table["rows"]
        ]
        return grids.placed(rows, self._context.check_cells)

    def _list(self, element: Node) -> Iterator[Block]:
        for number, item in enumerate(element["items"], element.get("start_number") or 1):
            blocks = [*self.of(item["content"]), *(self._list(item["nested"]) if item.get("nested") else ())]
            yield from list_item(blocks, f"{number}." if element["ordered"] else "")


def _text(inlines: Iterable[Node]) -> Text:
    pieces = []
    for inline in inlines:
        text = inline.get("text", "\n" if inline["type"] == "line_break" else "")
        bold, italic, struck = (bool(inline.get(name)) for name in ("bold", "italic", "strikethrough"))
        piece = model.styled(text, Style(bold, italic, struck, SCRIPTS.get(inline.get("vertical_align", ""), "")))
        address = inline.get("hyperlink") or "#"
        pieces.append(piece if address.startswith("#") else model.Link(piece, address))
    return model.joined(pieces)
