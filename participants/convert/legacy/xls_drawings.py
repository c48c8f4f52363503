"""The pictures, text boxes, controls and charts that float over the sheets of an .xls workbook.

A sheet's shapes are one OfficeArt drawing, cut into records. After each shape come an Obj record, which says what kind
it is, and a TxO record with its text ([MS-XLS], section 2.1.7.20.6).
"""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.legacy import office_art
from docsaga.participants.convert.legacy.office_art import (
    ANCHOR,
    GROUP_CONTAINER,
    HEADER,
    IS_CONTAINER,
    LINES,
    PROPERTIES,
    SHAPE_CONTAINER,
    SHAPE_TYPE,
    Properties,
)
from docsaga.participants.convert.legacy.xls_records import Record, sheet_starts, substream
from docsaga.participants.convert.model import Block, Paragraph, Text, checkbox, is_blank, joined
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.pictures import linked
from docsaga.participants.convert.sheets.floating import placed
from docsaga.participants.convert.sheets.hidden_lines import Hidden
from docsaga.participants.convert.sheets.references import Position
from docsaga.participants.convert.sheets.rows import Rows
from docsaga.participants.convert.sheets.tables import PlacedBlock

DRAWING_GROUP, DRAWING, OBJECT, TEXT_OBJECT, CONTINUE = 0xEB, 0xEC, 0x5D, 0x1B6, 0x3C
CHART, PICTURE, NOTE, BOXES, FIGURES = 5, 8, 25, (11, 12), (2, 3, 4, 9, 30)
"""Kinds of object. The boxes are check boxes and option buttons."""
COMMON, PICTURE_OPTIONS, BOX_STATE = 0x15, 0x08, 0x12
IS_ACTIVEX = 0x10
CORNERS = struct.Struct("<2xH2xH2xHHHH")
"""The first column and row, and then the last of each with how far the shape reaches into it."""
TEXT_RUN = struct.Struct("<HH4x")

Formatter = Callable[[str, list[tuple[int, int]]], Text]
"""Takes a string, with the place at which each of its fonts starts and the number of that font."""


@dataclass
class _Shape:
    start: int
    """In the sheet's drawing."""
    group: "_Shape | None"
    shape_type: int = 0
    properties: Properties = field(default_factory=Properties)
    corners: tuple[Position, Position] | None = None
    kind: int = 0
    settings: dict[int, int] = field(default_factory=dict)
    text: Text = ""


class Drawings:
    def __init__(self, workbook: bytes, context: Context, formatted: Formatter = lambda string, _: string) -> None:
        self._workbook, self._context, self._formatted = workbook, context, formatted
        self._store = b"".join(_drawing_group(workbook))
        self._entries = office_art.store_entries(self._store)
        self._starts = sheet_starts(workbook)

    def blocks(self, number: int, rows: Rows, hidden: Hidden) -> list[PlacedBlock]:
        """Of the sheet with that number, which counts sheets of charts and macros too."""
        if not self._store or number > len(self._starts):
            return []
        found: list[PlacedBlock] = []
        for shape in self._shapes(substream(self._workbook, self._starts[number - 1])):
            lineage = list(_with_groups(shape))
            corners = next((each.corners for each in lineage if each.corners), None)
            # The corners decide its size, so nothing is left of a shape that has both in hidden cells.
            is_shut = corners is not None and hidden.covers(*corners)
            if shape.kind == NOTE or not _has_content(shape):
                continue
            if is_shut or self._context.omits(any(each.properties.is_hidden for each in lineage)):
                self._context.notices.add(WarningCode.HIDDEN_CONTENT)
                continue
            found += placed(corners[0] if corners else (1, 1), self._picture(shape), self._text(shape), rows, hidden)
        return found

    def _picture(self, shape: _Shape) -> Text:
        context, number = self._context, shape.properties.picture_number
        content, extension = b"", ""
        is_control = shape.settings.get(PICTURE_OPTIONS, 0) & IS_ACTIVEX  # Its picture is only a preview.
        if 0 < number <= len(self._entries) and not is_control:
            try:
                entry = self._entries[number - 1]
                content, extension = office_art.picture_file(self._store, entry, context.settings.max_markup_bytes)
            except (struct.error, zlib.error):
                context.notices.add(WarningCode.PART_MISSING)
                return ""
        if not content:
            if number or shape.kind == PICTURE:
                context.notices.add(WarningCode.CONTENT_NOT_READ, "pictures or controls")
            return ""
        description = shape.properties.string(office_art.DESCRIPTION)
        return linked(context.pictures.keep_shown(content, description, extension, shape.properties.crop), description)

    def _text(self, shape: _Shape) -> list[Block]:
        text = shape.text or shape.properties.string(office_art.WORD_ART)
        if shape.kind == CHART:
            self._context.notices.add(WarningCode.CONTENT_NOT_READ, "charts")
        elif shape.kind in BOXES:
            text = joined([checkbox(shape.settings.get(BOX_STATE) == 1), text])
        elif is_blank(text) and shape.kind in FIGURES and not shape.properties.picture_number and not shape.group:
            self._context.notices.add(WarningCode.DRAWING_LEFT_OUT)
        return [] if is_blank(text) else [Paragraph(text)]

    def _shapes(self, sheet: Iterable[Record]) -> list[_Shape]:
        drawing, attached = _drawing(sheet)
        shapes = list(_shapes_in(drawing))
        later = shapes[::-1]
        shape = None
        for position, kind, pieces in attached:
            while later and later[-1].start < position:
                shape = later.pop()
            if shape and kind == OBJECT:
                shape.settings = _settings(pieces[0])
                shape.kind = shape.settings.get(COMMON, 0)
            elif shape:
                shape.text = self._formatted(*_string_and_runs(pieces))
        return shapes


def _has_content(shape: _Shape) -> bool:
    is_figure = shape.kind in FIGURES and shape.shape_type not in LINES
    return is_figure or shape.kind in (CHART, PICTURE, *BOXES) or bool(shape.text or shape.properties.picture_number)


def _with_groups(shape: _Shape | None) -> Iterator[_Shape]:
    while shape:
        yield shape
        shape = shape.group


def _drawing_group(workbook: bytes) -> Iterator[bytes]:
    """The pieces of the drawing that holds the pictures of all sheets."""
    is_inside = False
    for kind, data, _ in substream(workbook, 0):
        if is_inside := kind == DRAWING_GROUP or (is_inside and kind == CONTINUE):
            yield data


def _drawing(sheet: Iterable[Record]) -> tuple[bytes, list[tuple[int, int, list[bytes]]]]:
    """The drawing, and each Obj and TxO: where in the drawing it came, its kind, and its data with what continues it.

    A Continue record that no text is waiting for goes on with the drawing.
    """
    drawing = bytearray()
    attached: list[tuple[int, int, list[bytes]]] = []
    is_inside, characters, run_bytes = False, 0, 0
    for kind, data, _ in sheet:
        if kind == CONTINUE and (characters > 0 or run_bytes > 0):
            attached[-1][2].append(data)
            if characters > 0:
                characters -= _length(data)
            else:
                run_bytes -= len(data)
        elif is_inside := kind in (DRAWING, OBJECT, TEXT_OBJECT) or (is_inside and kind == CONTINUE):
            characters = int.from_bytes(data[10:12], "little") if kind == TEXT_OBJECT else 0
            run_bytes = int.from_bytes(data[12:14], "little") if characters else 0
            if kind in (DRAWING, CONTINUE):
                drawing += data
            else:
                attached.append((len(drawing), kind, [data]))
    return bytes(drawing), attached


def _length(piece: bytes) -> int:
    """In characters. The first byte says whether each takes two."""
    return len(piece[1:]) // (2 if any(piece[:1]) else 1)


def _string_and_runs(pieces: list[bytes]) -> tuple[str, list[tuple[int, int]]]:
    characters, string, runs = int.from_bytes(pieces[0][10:12], "little"), "", b""
    for piece in pieces[1:]:
        if characters > 0:
            string += piece[1:].decode("utf-16le" if any(piece[:1]) else "latin-1", "replace")
            characters -= _length(piece)
        else:
            runs += piece
    return string, list(TEXT_RUN.iter_unpack(runs[: len(runs) - len(runs) % TEXT_RUN.size]))


def _settings(record: bytes) -> dict[int, int]:
    """An Obj is a series of structures, each with its type and size. Gives the first two bytes of each."""
    found: dict[int, int] = {}
    position = 0
    while position + 6 <= len(record):
        kind, size, value = struct.unpack_from("<HHH", record, position)
        found.setdefault(kind, value)
        position += 4 + size
    return found


def _shapes_in(drawing: bytes) -> Iterator[_Shape]:
    """The first shape in a group's container stands for the group. The outermost group is the sheet itself."""
    groups: list[tuple[int, _Shape | None]] = []
    shape, position = None, 0
    while position + HEADER.size <= len(drawing):
        options, kind, size = HEADER.unpack_from(drawing, position)
        while len(groups) > 1 and groups[-1][0] <= position:
            groups.pop()
        start = position + HEADER.size
        if kind == GROUP_CONTAINER:
            groups.append((start + size, None))
        elif kind == SHAPE_CONTAINER:
            owners = (owner for _, owner in reversed(groups[1:][-2:]) if owner)
            yield (shape := _Shape(position, next(owners, None)))
            if groups and groups[-1][1] is None:
                groups[-1] = (groups[-1][0], shape)
        elif shape and kind == SHAPE_TYPE:
            shape.shape_type = options >> 4
        elif shape and kind == PROPERTIES:
            shape.properties = office_art.properties_at(drawing, position)
        elif shape and kind == ANCHOR and CORNERS.size <= min(size, len(drawing) - start):
            left, top, right, into_right, bottom, into_bottom = CORNERS.unpack_from(drawing, start)
            shape.corners = (top + 1, left + 1), (bottom + (into_bottom > 0), right + (into_right > 0))
        position = start if options & IS_CONTAINER == IS_CONTAINER else start + size
