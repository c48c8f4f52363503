"""Writes blocks as a `DoclingDocument`, so that it holds what the Markdown holds, whichever reader gave them.

Blocks have pages but no places on them, so each box and each page's size is zero.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

from docling_core.types import doc as docling
from docling_core.types.doc import DocItemLabel, GroupLabel
from docling_core.types.doc.common.formatting import Script
from PIL import Image
from pydantic import AnyUrl, ValidationError

from docsaga.events.values import PICTURES
from docsaga.participants.convert import markdown, model
from docsaga.participants.convert.model import PLAIN, Block, Style, Text
from docsaga.participants.convert.pictures import CONTENT_TYPES, EXTENSIONS
from docsaga.participants.convert.writer import MAX_LIST_DEPTH, runs

PORTABLE_TYPES = ("png", "jpg", "gif", "tiff", "bmp", "svg")
"""Docling accepts only the media types that the Python which loads the document knows."""
USUAL_DPI = 72
MAX_HEADING_LEVEL = 100
"""The most that Docling accepts."""
LANGUAGES = {each.value.lower(): each for each in docling.CodeLanguageLabel}
SCRIPTS = {"": Script.BASELINE, "sub": Script.SUB, "sup": Script.SUPER}
NOWHERE = docling.BoundingBox(l=0, t=0, r=0, b=0)


def as_docling_json(blocks: list[Block], pictures: Iterable[tuple[str, bytes]]) -> bytes:
    """`pictures` are their names and contents. The document has no name of its own, so that a rename keeps it."""
    builder = _Builder({name: _reference(name, content) for name, content in pictures})
    builder.add(blocks, None, None)
    for number in range(1, builder.last_page + 1):
        builder.document.add_page(number, docling.Size(width=0, height=0))
    return builder.document.model_dump_json(by_alias=True, exclude_none=True).encode()


def _reference(name: str, content: bytes) -> docling.ImageRef:
    width = height = 0
    with suppress(Exception):  # Each of Pillow's readers has errors of its own, and it has none for SVG.
        width, height = Image.open(BytesIO(content), formats=list(EXTENSIONS)).size
    extension = name.rpartition(".")[2]
    kind = CONTENT_TYPES[extension if extension in PORTABLE_TYPES else "bin"]
    size = docling.Size(width=width, height=height)
    return docling.ImageRef(mimetype=kind, dpi=USUAL_DPI, size=size, uri=Path(PICTURES + name))


class _Builder:
    def __init__(self, pictures: dict[str, docling.ImageRef]) -> None:
        self.document = docling.DoclingDocument(name="document")
        self.last_page = 0
        self._pictures = pictures

    def add(self, blocks: list[Block], parent: docling.NodeItem | None, page: int | None) -> None:
        """`page` is that of the block which these are inside."""
        for is_list, group in groupby(blocks, lambda block: isinstance(block, model.ListItem)):
            if is_list:
                self._add_list([item for item in group if isinstance(item, model.ListItem)], parent, page)
                continue
            for block in group:
                if isinstance(block, model.Heading) and block.member:
                    parent = self.document.add_group(GroupLabel.SECTION, block.member)
                self._add_block(block, parent, block.page or page)

    def _add_block(self, block: Block, parent: docling.NodeItem | None, page: int | None) -> None:
        document = self.document
        match block:
            case model.Heading():
                text = markdown.one_line(_characters(block.text))
                if text and block.level == 1:
                    document.add_title(**self._item(text, parent, page))
                elif text:
                    document.add_heading(
                        level=min(block.level - 1, MAX_HEADING_LEVEL), **self._item(text, parent, page)
                    )
                self._add_pictures([block.text], parent, page)
            case model.Paragraph():
                self._add_text(block.text, parent, page)
                self._add_pictures([block.text], parent, page)
            case model.Table() if any(map(any, block.rows)):
                table = document.add_table(_table_data(block), parent=parent)
                table.prov = [self._place(each) for each in model.pages_of(model.on_page(block, page))]
                self._add_pictures((cell for row in block.rows for cell in row), parent, page)
            case model.Code():
                language = LANGUAGES.get(block.language.lower())
                document.add_code(code_language=language, **self._item(markdown.printable(block.text), parent, page))
            case model.Aside():
                group = document.add_group(GroupLabel.SECTION, markdown.printable(block.label) or "quotation", parent)
                label = model.Paragraph(model.styled(block.label, Style(bold=True)))
                self.add([label, *block.blocks], group, page)
            case model.Note():
                note = document.add_text(DocItemLabel.FOOTNOTE, **self._item(f"[^{block.label}]:", parent, page))
                self.add(block.blocks, note, page)

    def _add_list(self, items: list[model.ListItem], parent: docling.NodeItem | None, page: int | None) -> None:
        open_lists: list[tuple[int, docling.ListGroup]] = []
        last = parent
        for item in items:
            while len(open_lists) > 1 and open_lists[-2][0] >= item.depth:
                open_lists.pop()
            if not open_lists or (open_lists[-1][0] < item.depth and len(open_lists) <= MAX_LIST_DEPTH):
                open_lists.append((item.depth, self.document.add_list_group(parent=last)))
            own_page, is_plain = item.page or page, isinstance(item.text, str)
            fields = self._item(_characters(item.text) if is_plain else "", open_lists[-1][1], own_page)
            marker = markdown.printable(item.marker)
            last = self.document.add_list_item(enumerated=bool(marker), marker=marker, **fields)
            if not is_plain:
                self._add_text(item.text, last, own_page, is_inline=True)
                self._add_pictures([item.text], last, own_page)

    def _add_text(self, text: Text, parent: docling.NodeItem | None, page: int | None, is_inline: bool = False) -> None:
        pieces = [(piece, style, address) for piece, style, address in _runs(text) if _characters(piece)]
        if not any(_characters(piece).strip() for piece, _, _ in pieces):
            return
        if is_inline or len(pieces) > 1:
            parent = self.document.add_inline_group(parent=parent)
        for piece, style, address in pieces:
            if isinstance(piece, model.Formula):
                self.document.add_formula(**self._item(markdown.printable(piece.latex), parent, page))
            else:
                fields = self._item(_characters(piece), parent, page)
                self.document.add_text(
                    DocItemLabel.TEXT, **fields, formatting=_formatting(style), hyperlink=_url(address)
                )

    def _add_pictures(self, texts: Iterable[Text], parent: docling.NodeItem | None, page: int | None) -> None:
        """Docling has no picture within a line or a plain cell, so it follows them."""
        for piece in (piece for text in texts if not isinstance(text, str) for piece in model.leaves(text)):
            if isinstance(piece, model.Image):
                place = self._place(page) if page else None
                picture = self.document.add_picture(image=self._pictures[piece.name], prov=place, parent=parent)
                if description := markdown.one_line(markdown.printable(piece.description)):
                    picture.meta = docling.PictureMeta(description=docling.DescriptionMetaField(text=description))

    def _item(self, text: str, parent: docling.NodeItem | None, page: int | None) -> dict[str, Any]:
        return {"text": text, "parent": parent, "prov": self._place(page, len(text)) if page else None}

    def _place(self, page: int, characters: int = 0) -> docling.ProvenanceItem:
        self.last_page = max(self.last_page, page)
        return docling.ProvenanceItem(page_no=page, bbox=NOWHERE, charspan=(0, characters))


def _runs(text: Text, outer: Style = PLAIN, address: str = "") -> Iterator[tuple[model.Inline, Style, str]]:
    """Each piece with its style, and the address that it links to."""
    for piece, style in runs(text, outer):
        if isinstance(piece, model.Link):
            yield from _runs(piece.text or piece.address, style, piece.address)
        else:
            yield piece, style, address


def _characters(text: Text) -> str:
    if isinstance(text, str):
        return markdown.printable(text)
    return markdown.printable("".join(map(_spelled, model.leaves(text))))


def _spelled(piece: str | model.Image | model.Formula | model.NoteReference) -> str:
    if isinstance(piece, model.Formula):
        return f"${piece.latex}$"
    if isinstance(piece, model.NoteReference):
        return f"[^{piece.label}]"
    return piece if isinstance(piece, str) else ""


def _formatting(style: Style) -> docling.Formatting | None:
    if style == PLAIN:
        return None
    script = SCRIPTS[style.script]
    return docling.Formatting(bold=style.bold, italic=style.italic, strikethrough=style.struck, script=script)


def _url(address: str) -> AnyUrl | None:
    with suppress(ValidationError):
        return AnyUrl(markdown.printable(address)) if markdown.SAFE_ADDRESS.match(address) else None
    return None


def _table_data(table: model.Table) -> docling.TableData:
    cells = [
        docling.TableCell(
            text=_characters(cell),
            start_row_offset_idx=top,
            end_row_offset_idx=top + 1,
            start_col_offset_idx=left,
            end_col_offset_idx=left + 1,
            column_header=top == 0,
        )
        for top, row in enumerate(table.rows)
        for left, cell in enumerate(row)
    ]
    return docling.TableData(table_cells=cells, num_rows=len(table.rows), num_cols=max(map(len, table.rows)))
