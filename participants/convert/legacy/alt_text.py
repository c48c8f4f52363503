"""Warns of the alt text of pictures in a .doc, .ppt or .xls file that its parser did not give.

All three store it as a property of an OfficeArt shape ([MS-ODRAW], section 2.3.4.2). It is not added to the output,
because a search for it cannot tell whether its shape is hidden or deleted.
"""

import re
import struct
from collections.abc import Iterator

from docsaga.participants.convert import model
from docsaga.participants.convert.context import Context
from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.legacy.compound_files import open_container
from docsaga.participants.convert.notices import WarningCode

PROPERTY_TABLE = re.compile(rb"[%b].\x0b\xf0..\0\0" % re.escape(bytes(range(3, 256, 16))), re.DOTALL)
"""The header of an OfficeArtFOPT record."""
PICTURE, DESCRIPTION = 0x0104, 0x0381
ID_MASK, IS_COMPLEX = 0x3FFF, 0x8000
PROPERTY = struct.Struct("<HI")
STREAMS = ("Data", "0Table", "1Table", "PowerPoint Document", "Workbook")


def warn_of_lost_alt_text(content: bytes, blocks: list[model.Block], context: Context) -> None:
    with open_container(content) as container:
        streams = [container.openstream(name).read() for name in STREAMS if container.exists(name)]
    if not (saved := {text for stream in streams for text in _descriptions(stream)}):
        return
    pieces = model.leaves(as_lines(blocks))
    given = " ".join(" ".join(p.description if isinstance(p, model.Image) else model.plain(p) for p in pieces).split())
    if any(text not in given for text in saved):
        context.notices.place = ""
        context.notices.add(WarningCode.CONTENT_NOT_READ, "alt text")


def _descriptions(stream: bytes) -> Iterator[str]:
    for header in PROPERTY_TABLE.finditer(stream):
        version_and_count, _, size = struct.unpack("<HHI", header[0])
        record, start = stream[header.end() : header.end() + size], PROPERTY.size * (version_and_count >> 4)
        table = list(PROPERTY.iter_unpack(record[:start])) if start <= len(record) else []
        # Office makes up alt text for other shapes, from the text in them.
        is_picture = any(key & ID_MASK == PICTURE for key, _ in table)
        for key, length in table if is_picture else ():
            if key & IS_COMPLEX:  # Such values follow the table, in its order.
                if key & ID_MASK == DESCRIPTION and start + length <= len(record):
                    yield " ".join(record[start : start + length].decode("utf-16le", "replace").rstrip("\0").split())
                start += length
