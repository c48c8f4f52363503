"""Parses a file with anydoc, and turns its model into blocks. `to_document` is local: it has no hosted OCR."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Literal

import anydoc

from docsaga.participants.convert import grids, input_errors, model
from docsaga.participants.convert.context import Context
from docsaga.participants.convert.model import Block, Style, Text
from docsaga.participants.convert.pictures import linked
from docsaga.participants.convert.source_code import looks_like_code
from docsaga.participants.convert.structure import list_item, list_marker

SECTION = "\ufdd5"
"""Starts a paragraph that a reader has put in to mark where a slide, a header or the like begins. Its key follows."""
TITLE, MONOSPACED = "\ufdd8", "\ufdd9"
"""A reader puts one at the end of a paragraph that has the style of a title, or a monospaced font."""
NUMBER_FORMATS = {
    "decimal": "decimal",
    "lower_alpha": "lowerLetter",
    "upper_alpha": "upperLetter",
    "lower_roman": "lowerRoman",
    "upper_roman": "upperRoman",
}


class AnydocBlocks:
    """`expand` gives the text for one of anydoc's strings, in which a reader may have left placeholders.

    Bold and italic are kept only in a text: `has_emphasis`.
    """

    def __init__(
        self,
        content: bytes,
        kind: Literal["rtf", "odt", "xlsx"],
        context: Context,
        expand: Callable[[str], Text],
        note_prefix: str = "",
        has_emphasis: bool = True,
    ) -> None:
        try:
            document = anydoc.to_document(content, kind)
        except anydoc.ResourceLimitError as error:
            remedy = "Split it, or save it as .docx, .xlsx or .pptx."
            raise input_errors.InputError(
                "too_large", f"exceeds a fixed limit of its parser ({error.limit}). {remedy}"
            ) from None
        except anydoc.ConvertError:
            raise input_errors.corrupt() from None
        self._document, self._context, self._expand = document, context, expand
        self._assets, self._has_emphasis = document.assets, has_emphasis
        self._labels = {note.id: f"{note_prefix}{number}" for number, note in enumerate(document.notes, 1)}

    def sections(self) -> dict[str, list[Block]]:
        """What comes before the first mark has the empty key."""
        sections: dict[str, list[Block]] = {"": []}
        current = sections[""]
        for block in self._blocks(self._document.blocks):
            if isinstance(block, model.Paragraph) and (line := model.plain(block.text)).startswith(SECTION):
                current = sections.setdefault(line.removeprefix(SECTION).strip(), [])
            else:
                current.append(block)
        return sections

    def cells_by_heading(self) -> dict[str, list[grids.Cell]]:
        """For a workbook, which has one table under each heading."""
        tables, heading = {}, ""
        for block in self._document.blocks:
            if block.table:
                tables[heading] = self._cells(block.table)[0]
            else:
                heading = model.plain(self._text(block.content))
        return tables

    def notes(self) -> list[Block]:
        return [model.Note(self._labels[note.id], list(self._blocks(note.blocks))) for note in self._document.notes]

    def _blocks(self, blocks: Iterable[anydoc.Block] | None) -> Iterator[Block]:
        code: list[str] = []
        for block in blocks or ():
            mark = _closing_mark(block)
            text = self._text(block.content, is_heading=block.kind == "heading" or mark == TITLE)
            if mark == MONOSPACED and block.kind == "paragraph" and _is_code(text, bool(code)):
                code.append(model.plain(text).rstrip())
                continue
            if code:
                yield model.Code("\n".join(code))
                code = []
            yield from self._block(block, text, is_title=mark == TITLE)
        if code:
            yield model.Code("\n".join(code))

    def _block(self, block: anydoc.Block, text: Text, is_title: bool) -> Iterator[Block]:
        if block.kind == "heading" or is_title:
            yield model.Heading(text, 1 if is_title else (block.level or 1) + 1)  # As in Word, under the title.
        elif [inline.kind for inline in block.content or ()] == ["math"] and isinstance(text, model.Formula):
            yield model.Paragraph(model.Formula(text.latex, display=True))
        elif block.kind == "paragraph":
            yield model.Paragraph(text)
        elif block.list:
            number_format = NUMBER_FORMATS.get(block.list.marker)
            for number, item in enumerate(block.list.items, block.list.start):
                marker = list_marker(number, number_format) if number_format else ""
                yield from list_item(list(self._blocks(item.blocks)), item.marker_label or marker)
        elif block.table:
            yield grids.table_or_paragraph(*self._cells(block.table))
        elif block.kind == "block_quote":
            yield model.Aside("", list(self._blocks(block.blocks)))
        elif block.kind == "code_block":
            text = self._expanded(block.text or "")
            yield model.Code(text) if isinstance(text, str) else model.Paragraph(text)
        elif block.kind == "math":
            yield model.Paragraph(model.Formula(block.text or "", display=True))
        elif block.kind == "rule":
            yield model.Rule()

    def _cells(self, table: anydoc.Table) -> tuple[list[grids.Cell], int, int]:
        """With the table's height and width."""
        rows = table.grid
        width = max(map(len, rows), default=0)
        self._context.check_cells(len(rows) * width)
        cells = [
            grids.Cell(grids.as_lines(self._blocks(cell.blocks)), top, left, cell.row_span, cell.col_span)
            for top, row in enumerate(rows)
            for left, slot in enumerate(row)
            if (cell := slot.cell)
        ]
        return cells, len(rows), width

    def _expanded(self, string: str) -> Text:
        return self._expand(string.replace(TITLE, "").replace(MONOSPACED, ""))

    def _text(self, inlines: Iterable[anydoc.Inline] | None, is_heading: bool = False) -> Text:
        pieces: list[Text] = []
        for style, group in groupby(inlines or (), _style):
            if style is None:
                pieces += map(self._inline, group)
            else:  # A placeholder may come in several pieces.
                style = style if self._has_emphasis and not is_heading else style._replace(bold=False, italic=False)
                pieces.append(model.styled(self._expanded("".join(each.text or "" for each in group)), style))
        return model.joined(pieces)

    def _inline(self, inline: anydoc.Inline) -> Text:
        if inline.target:
            text = self._text(inline.content)
            return text if inline.target.kind == "anchor" else model.Link(text, inline.target.value)
        if inline.source:
            return self._picture(inline.source, inline.alt or "")
        if inline.note_id in self._labels:
            return model.NoteReference(self._labels[inline.note_id or ""])
        if inline.kind == "math":
            return model.Formula(inline.text or "")
        if inline.kind == "checkbox":
            return model.checkbox(bool(inline.checked))
        return "\n" if inline.kind == "line_break" else ""

    def _picture(self, source: anydoc.ImageSource, description: str) -> Text:
        if source.asset_id is not None:
            asset = self._assets[source.asset_id]
            names = self._context.pictures.keep_shown(asset.data, description, asset.origin_part.rpartition(".")[2])
            return linked(names, description)
        return self._context.missing_picture(description, source.url or "")


def _closing_mark(block: anydoc.Block) -> str:
    return (block.content[-1].text or "")[-1:] if block.content else ""


def _is_code(text: Text, follows_code: bool) -> bool:
    """A code block cannot show a link, a picture, or text that is struck or raised."""
    styles = (piece.style if isinstance(piece, model.Styled) else piece for piece in model.inlines(text))
    is_plain = all(
        isinstance(each, str) or (isinstance(each, Style) and not (each.struck or each.script)) for each in styles
    )
    return is_plain and looks_like_code(model.plain(text), follows_code)


def _style(inline: anydoc.Inline) -> Style | None:
    """None for all but text."""
    if inline.kind != "text":
        return None
    return Style(style.bold, style.italic, style.strike, code=style.code) if (style := inline.style) else Style()
