"""Reads from the shapes of a .doc, .ppt or .xls file what their parsers do not give ([MS-ODRAW]).

The records are found by their headers, since each of the three formats leads to them in another way.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import olefile

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.crops import Crop
from docsaga.participants.convert.legacy.compound_files import open_container
from docsaga.participants.convert.legacy.xls_records import records

HEADER = struct.Struct("<HHI")
"""Of every record: its version and instance, its type, and its size."""
PROPERTY_TABLE = re.compile(rb"[%b].\x0b\xf0..\0\0" % re.escape(bytes(range(3, 256, 16))), re.DOTALL)
"""The header of an OfficeArtFOPT record."""
PICTURE_STORE = re.compile(rb"[%b].\x01\xf0.{6}\x07\xf0" % re.escape(bytes(range(15, 256, 16))), re.DOTALL)
"""The header of an OfficeArtBStoreContainer, and the start of its first entry."""
STORE_ENTRY = re.compile(rb"[%b]\0\x07\xf0" % re.escape(bytes(range(2, 256, 16))))
ENTRY_BYTES = 36
INLINE_SHAPE_BYTES = 4096
"""In a .doc, the picture of a shape in the line follows its properties within so many bytes."""
PROPERTY = struct.Struct("<Hi")
ID_MASK, IS_COMPLEX = 0x3FFF, 0x8000
PICTURE = 0x0104
CROP_SIDES = (0x0102, 0x0100, 0x0103, 0x0101)
FIXED_POINT_ONE = 65_536
METAFILES, BITMAPS = range(0xF01A, 0xF01D), range(0xF01D, 0xF02B)
SHEET_DRAWING_RECORDS = (0xEB, 0xEC, 0x3C)
"""MsoDrawingGroup, MsoDrawing and Continue, over which a workbook spreads its shapes."""


class PictureShape(NamedTuple):
    values: dict[int, int]
    data: dict[int, bytes]
    """Of the properties that are too long for a value."""
    end: int


def picture_shapes(stream: bytes) -> Iterator[PictureShape]:
    for header in PROPERTY_TABLE.finditer(stream):
        version_and_count, _, size = HEADER.unpack(header[0])
        record, start = stream[header.end() : header.end() + size], PROPERTY.size * (version_and_count >> 4)
        table = list(PROPERTY.iter_unpack(record[:start])) if start <= len(record) else []
        shape = PictureShape({key & ID_MASK: value for key, value in table}, {}, header.end() + size)
        if PICTURE not in shape.values:
            continue
        for key, length in table:
            if key & IS_COMPLEX:  # Such values follow the table, in its order.
                if 0 <= length <= len(record) - start:
                    shape.data[key & ID_MASK] = record[start : start + length]
                start += max(0, length)
        yield shape


def note_crops(content: bytes, context: Context) -> None:
    """Tells the document's pictures how each is cropped."""
    if not content.startswith(olefile.MAGIC):
        return
    with open_container(content) as container:

        def read(*names: str) -> bytes:
            return b"".join(container.openstream(name).read() for name in names if container.exists(name))

        of_sheets = (each.data for each in records(read("Workbook")) if each.kind in SHEET_DRAWING_RECORDS)
        drawings = read("1Table", "0Table", "PowerPoint Document") + b"".join(of_sheets)
        inline, delayed = read("Data"), read("WordDocument", "Pictures")
    stored = _store_entries(drawings)
    uses = [
        (shape, drawings, stored[shape.values[PICTURE] - 1])
        for shape in picture_shapes(drawings)
        if 0 < shape.values[PICTURE] <= len(stored)
    ]
    for shape in picture_shapes(inline):
        if entry := STORE_ENTRY.search(inline, shape.end, shape.end + INLINE_SHAPE_BYTES):
            uses.append((shape, inline, entry.start()))
    crops: dict[tuple[bytes, int], list[Crop]] = {}
    for shape, stream, position in uses:
        crop = Crop(*(shape.values.get(side, 0) / FIXED_POINT_ONE for side in CROP_SIDES))
        crops.setdefault((stream, position), []).append(crop)
    if not any(max(crop) > 0 for found in crops.values() for crop in found):
        return
    for (stream, position), found in crops.items():
        with suppress(struct.error, zlib.error):
            context.pictures.note_crops(_picture(stream, position, delayed, context.settings.max_markup_bytes), found)


def _store_entries(drawings: bytes) -> list[int]:
    """Where each is. A shape names its picture by its number in this list."""
    if not (store := PICTURE_STORE.search(drawings)):
        return []
    position = store.start() + HEADER.size
    end = min(position + HEADER.unpack_from(drawings, store.start())[2], len(drawings))
    entries = []
    while position + HEADER.size <= end:
        entries.append(position)
        position += HEADER.size + HEADER.unpack_from(drawings, position)[2]
    return entries


def _picture(stream: bytes, entry: int, delayed: bytes, max_bytes: int) -> bytes:
    """The picture of an OfficeArtFBSE, which either follows it or is in the `delayed` stream."""
    size = HEADER.unpack_from(stream, entry)[2]
    offset, name_bytes = struct.unpack_from("<28xIxB", stream, entry + HEADER.size)
    is_embedded = size > ENTRY_BYTES + name_bytes
    stream, start = (stream, entry + HEADER.size + ENTRY_BYTES + name_bytes) if is_embedded else (delayed, offset)
    instance, kind, size = HEADER.unpack_from(stream, start)
    identifier_bytes = 32 if instance & 0x10 else 16
    data = stream[start + HEADER.size + identifier_bytes : start + HEADER.size + size]
    if kind in METAFILES:
        return zlib.decompressobj().decompress(data[34:], max_bytes) if data[32:33] == b"\0" else data[34:]
    return data[1:] if kind in BITMAPS else b""
