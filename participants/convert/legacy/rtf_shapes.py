"""The pictures and shapes of an RTF file."""

import struct
from contextlib import suppress
from typing import NamedTuple

from docsaga.participants.convert.crops import Crop
from docsaga.participants.convert.legacy.office_art import FIXED_POINT_ONE, LINES, bitmap_file
from docsaga.participants.convert.legacy.rtf_groups import Group, Word

SIDES = {b"Left": b"w", b"Top": b"h", b"Right": b"w", b"Bottom": b"h"}
"""With the letter of the length that each is a share of."""
TWIPS_PER_PIXEL = 15
METAFILES = {b"emfblip": "emf", b"wmetafile": "wmf", b"macpict": "pict"}


class Shape:
    """The named properties of a shape or a picture."""

    def __init__(self, holder: Group) -> None:
        entries = (item for item in holder.items if isinstance(item, Group) and item.name == b"sp")
        self._values = {entry.first(b"sn").text(): entry.first(b"sv") for entry in entries}

    def __contains__(self, name: bytes) -> bool:
        return name in self._values

    def get(self, name: bytes) -> Group:
        return self._values.get(name, Group(0))

    def number(self, name: bytes) -> int:
        with suppress(ValueError):
            return int(self.get(name).text())
        return 0

    @property
    def is_line(self) -> bool:
        return self.number(b"shapeType") in LINES or bool(self.number(b"fHorizRule"))


class Picture(NamedTuple):
    content: bytes
    """Empty if it is damaged."""
    extension: str
    crop: Crop


def picture_of(group: Group, shape: Shape) -> Picture:
    """Takes a `pict`, and the properties of its shape."""
    words, content = group.values(), b""
    with suppress(ValueError, struct.error):
        binary = (item for item in group.items if isinstance(item, Word) and item.name == b"bin" and item.value)
        digits = b"".join(b"".join(item.split()) for item in group.items if isinstance(item, bytes))
        content = b"".join(word.saved[-abs(word.value or 0) :] for word in binary) or bytes.fromhex(digits.decode())
        content = bitmap_file(content) if b"dibitmap" in words else content
    return Picture(content, next((METAFILES[word] for word in words if word in METAFILES), ""), _crop(words, shape))


def _crop(words: dict[bytes, int | None], shape: Shape) -> Crop:
    if any(b"cropFrom" + side in shape for side in SIDES):
        return Crop(*(shape.number(b"cropFrom" + side) / FIXED_POINT_ONE for side in SIDES))
    shares = []
    for side, length in SIDES.items():
        twips = words.get(b"pic%bgoal" % length) or (words.get(b"pic" + length) or 0) * TWIPS_PER_PIXEL
        shares.append((words.get(b"piccrop" + side[:1].lower()) or 0) / twips if twips else 0)
    return Crop(*shares)
