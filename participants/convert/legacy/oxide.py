"""Parses a binary Office file with office-oxide, and turns its model into blocks.

It keeps less than the other parsers, but reads .xlsb, Word 6 and 95, and non-standard files that they reject.
"""

import json
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import office_oxide

from docsaga.participants.convert import grids, input_errors, model
from docsaga.participants.convert.context import Context, ReadResult, engine_name
from docsaga.participants.convert.legacy.doc_code_pages import recoded
from docsaga.participants.convert.model import SCRIPTS, Block, Style, Text
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.pictures import linked
from docsaga.participants.convert.sheets.number_formats import displayed_number
from docsaga.participants.convert.structure import demoted, headers_and_footers, list_item

Kind = Literal["doc", "xls", "xlsx", "ppt"]
Node = dict[str, Any]

IRREGULAR = "the file is very old or non-standard, so check its tables, drawings and non-English letters"
TEXT_KEYS = ("text", "content", "hyperlink", "marker")
HEADER_OR_FOOTER = re.compile(r"(?:\w+_)?(header|footer)")


def sections_of(content: bytes, kind: Kind, letters: dict[int, str] | None = None) -> list[Node]:
    """A workbook's sheets, a deck's slides or a text's sections. `letters` translates their text."""

    def translated(node: Node) -> Node:
        return node | {key: node[key].translate(letters) for key in TEXT_KEYS if isinstance(node.get(key), str)}

    try:
        saved = office_oxide.Document.from_bytes(content, kind).to_ir_json()
        sections: list[Node] = json.loads(saved, object_hook=translated if letters else None)["sections"]
    except office_oxide.OfficeOxideError as error:
        raise input_errors.encrypted() if "encrypted" in str(error) else input_errors.corrupt() from None
    return sections


def slide_titles(content: bytes) -> dict[int, str]:
    try:
        slides = sections_of(content, "ppt")
    except input_errors.InputError:
        return {}
    return {
        number: "".join(inline.get("text", " ") for inline in element["content"])
        for number, slide in enumerate(slides, 1)
        for element in reversed(slide["elements"])
        if element["type"] == "heading"
    }


def read_leniently(content: bytes, kind: Literal["doc", "ppt"], context: Context) -> ReadResult:
    content, letters = recoded(content) if kind == "doc" else (content, {})
    sections, reader = sections_of(content, kind, letters), OxideBlocks(context)
    context.notices.add(WarningCode.CONTENT_NOT_READ, IRREGULAR)
    if kind == "ppt":
        blocks = list(_slide_blocks(sections, reader, context))
    else:
        blocks = demoted((block for section in sections for block in reader.of(section["elements"])), 1)
        blocks += headers_and_footers(
            (f"Page {found[1]}", list(reader.of(value["content"])))
            for section in sections
            for key, value in section.items()
            if (found := HEADER_OR_FOOTER.fullmatch(key))
        )
    return blocks, engine_name("office-oxide")


def _slide_blocks(slides: list[Node], reader: "OxideBlocks", context: Context) -> Iterator[Block]:
    context.check_pages(len(slides), "slides")
    rule: list[Block] = []
    for number, slide in enumerate(slides, 1):
        context.notices.place = f"slide {number}"
        if slide.get("hidden"):
            context.notices.add(WarningCode.HIDDEN_SLIDE)
            continue
        notes = model.Aside("Speaker notes", list(reader.of(slide.get("speaker_notes") or [])))
        yield from (model.on_page(block, number) for block in [*rule, *reader.of(slide["elements"]), notes])
        rule = [model.Rule()]


class OxideBlocks:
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
                names = self._context.pictures.keep_shown(b64decode(element["data"]), description, extension)
                yield model.Paragraph(linked(names, description))
            elif kind in ("footnote", "endnote"):
                yield model.Aside(f"Note {element.get('marker') or ''}".strip(), list(self.of(content)))
            elif isinstance(content, str):
                yield model.Code(content)
            else:
                yield from self.of(content)

    def cells(self, table: Node) -> tuple[list[grids.Cell], int]:
        rows = [
            [(self._shown(cell), cell["row_span"], cell["col_span"]) for cell in row["cells"]] for row in table["rows"]
        ]
        return grids.placed(rows, self._context.check_cells)

    def _shown(self, cell: Node) -> Text:
        """office-oxide knows few number formats. It does know whether dates count from 1904, so those stay its own."""
        if cell.get("data_type") == "number" and "raw_number" in cell:
            number = repr(cell["raw_number"]).removesuffix(".0")
            return displayed_number(number, cell.get("number_format") or "General", from_1904=False)
        return grids.as_lines(self.of(cell["content"]))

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
