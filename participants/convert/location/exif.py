"""The location in EXIF data and TIFF files, which have one structure: in the GPS directory, and in maker notes."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from docsaga.participants.convert.location.findings import MAX_VALUE_BYTES, Findings
from docsaga.participants.convert.location.texts import find_in_iptc_records, find_in_prose, names_a_position

HEADERS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"II\xbc\1")
"""Of TIFF and BigTIFF in both byte orders, and of JPEG XR."""
JPEG_SEGMENT = re.compile(rb"\xff\xe1(..)Exif\0.", re.DOTALL)
JPEG_SEGMENT_BYTES = 10
"""Its marker, length and name, which stand before the header."""
GPS_DIRECTORY, IPTC = 0x8825, 0x83BB
INNER_DIRECTORIES = (0x8769, 0x014A)
MAKER_NOTES = (0x927C, 0xC634)
COMMENTS = (0x010E, 0x9286)
GPS_PLACE_TAGS = {2, 4, 20, 22, 28}
"""Latitude and longitude of the camera and of its subject, and the area's name. Many cameras write none of them."""
LAST_GPS_TAG = 31
TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 18: 8}
MAX_DIRECTORY_ENTRIES = 512
"""Cameras write about a hundred at most, so a header with more was chance."""
MAX_NOTE_BYTES = 256 * 1024
"""Only a preview makes a maker note longer, and a damaged length must not wipe out the picture."""


class _Maker(NamedTuple):
    """A kind of maker note that names places. The tags are those that ExifTool documents."""

    start: re.Pattern[bytes]
    """It ends where the directory starts."""
    tags: frozenset[int]
    bases: tuple[int | None, ...]
    """Where in the note its offsets may count from. None is the EXIF header."""
    unnamed_bytes: int = 0
    """At the start of a value, for its version and encoding."""


MAKERS = (
    _Maker(
        re.compile(rb"Panasonic\0{3}|LEICA\0{3}|LEICA CAMERA AG\0{3}"),
        frozenset({0x67, 0x69, 0x6B, 0x6D, 0x6F, 0x80}),
        (None, 0),
    ),
    _Maker(re.compile(rb"Nikon\0\x02...(?:II\*\0\x08\0{3}|MM\0\*\0{3}\x08)", re.DOTALL), frozenset({0x39}), (10,), 5),
    # Samsung's has no name, and starts with its version.
    _Maker(
        re.compile(rb"(?=(?:\0.\0\x01\0\x07\0{3}\x04|.\0\x01\0\x07\0\x04\0{3})0100)", re.DOTALL),
        frozenset({0x30, 0x31}),
        (None, 0),
    ),
)
NO_PLACE = b"\0\xff -"
"""What a camera fills such a value with when it knows no place."""


class _Entry(NamedTuple):
    tag: int
    kind: int
    length: int
    """In values of its kind."""
    value: int
    """Or the offset of a value that is longer."""

    @property
    def size(self) -> int:
        return TYPE_BYTES.get(self.kind, 0) * self.length


def find_in_exif(content: bytes, found: Findings) -> None:
    visited: set[int] = set()
    for header in HEADERS:
        start = -1
        while (start := content.find(header, start + 1)) >= 0:
            with suppress(struct.error):
                _Tiff(content, start, found).search(visited)


class _Tiff:
    def __init__(self, content: bytes, start: int, found: Findings) -> None:
        end = len(content)
        if segment := JPEG_SEGMENT.fullmatch(content, max(0, start - JPEG_SEGMENT_BYTES), start):
            end = segment.start(1) + int.from_bytes(segment[1])
        self._content, self._data, self._start, self._found = content, memoryview(content)[start:end], start, found
        order = "<" if content[start : start + 2] == b"II" else ">"
        count, offset = "QQ" if b"+" in content[start : start + 4] else "HI"
        self._count, self._offset = struct.Struct(order + count), struct.Struct(order + offset)
        self._entry = struct.Struct(f"{order}HH{offset}{offset}")

    def search(self, visited: set[int]) -> None:
        """`visited` has the places in the file of the directories and values that were searched."""
        positions = list(self._offset.unpack_from(self._data, self._offset.size))
        for position in positions:
            if position and self._start + position not in visited:
                visited.add(self._start + position)
                with suppress(struct.error, OverflowError):  # The signature was chance, or the data is cut short.
                    positions.extend(self._search_directory(position, visited))

    def _search_directory(self, position: int, visited: set[int]) -> Iterator[int]:
        """Gives the directories that it leads to."""
        entries = self._entries(position)
        for entry in entries:
            if entry.tag in INNER_DIRECTORIES:
                is_list = entry.length > 1
                places = range(entry.value, entry.value + min(entry.size, MAX_VALUE_BYTES), self._offset.size)
                with suppress(struct.error, OverflowError):
                    yield from (
                        (self._offset.unpack_from(self._data, at)[0] for at in places) if is_list else [entry.value]
                    )
            elif entry.tag in (*MAKER_NOTES, *COMMENTS, IPTC) and self._start + entry.value not in visited:
                visited.add(self._start + entry.value)
                self._search_value(entry)
            elif entry.tag == GPS_DIRECTORY and self._wipe_gps(entry.value):
                self._drop(entry, entries, position)
        yield from self._offset.unpack_from(self._data, position + self._directory_bytes(entries))

    def _search_value(self, entry: _Entry) -> None:
        start = self._start + entry.value
        end = self._start + min(entry.value + min(entry.size, MAX_NOTE_BYTES), len(self._data))
        if entry.size <= self._offset.size or end <= start:
            return
        if entry.tag == IPTC:
            find_in_iptc_records(self._content, start, end, self._found)
        elif entry.tag in COMMENTS:
            find_in_prose(self._content, start, end, self._found)
        else:
            note = self._content[start:end]
            self._found.add_private(start, end, names_a_position(note) or _names_a_place(note, entry.value))

    def _entries(self, position: int) -> list[_Entry]:
        return _entries(self._data, position, self._count, self._entry)

    def _directory_bytes(self, entries: list[_Entry]) -> int:
        return self._count.size + len(entries) * self._entry.size

    def _wipe_gps(self, position: int) -> bool:
        """Only if the directory holds a place."""
        try:
            entries = self._entries(position)
        except (struct.error, OverflowError):
            return False
        known = [entry for entry in entries if entry.tag <= LAST_GPS_TAG and entry.kind in TYPE_BYTES]
        if 2 * len(known) <= len(entries) or not any(entry.tag in GPS_PLACE_TAGS for entry in known):
            return False
        spans = [(entry.value, entry.size) for entry in known if self._offset.size < entry.size <= MAX_VALUE_BYTES]
        for at, size in [*spans, (position, self._directory_bytes(entries))]:
            if at + size <= len(self._data):
                self._found.replace(self._start + at, bytes(size))
        return True

    def _drop(self, entry: _Entry, entries: list[_Entry], position: int) -> None:
        """The entries after it move up, and so does the offset of the next directory."""
        at = position + self._directory_bytes(entries[: entries.index(entry)])
        following = self._data[at + self._entry.size : position + self._directory_bytes(entries) + self._offset.size]
        self._found.replace(self._start + position, self._count.pack(len(entries) - 1))
        self._found.replace(self._start + at, bytes(following) + bytes(self._entry.size))


def _entries(data: bytes | memoryview, position: int, count: struct.Struct, entry: struct.Struct) -> list[_Entry]:
    (number,) = count.unpack_from(data, position)
    if number > MAX_DIRECTORY_ENTRIES:
        raise struct.error
    first = position + count.size
    return list(map(_Entry._make, entry.iter_unpack(data[first : first + number * entry.size])))


def _names_a_place(note: bytes, offset: int) -> bool:
    """`offset` is the note's own. A value that cannot be found, as after an editor moved the note, counts as one."""
    for maker in MAKERS:
        if start := maker.start.match(note):
            # A note has a byte order of its own, and fewer than 256 entries.
            order = "<" if note[start.end() : start.end() + 1].strip(b"\0") else ">"
            with suppress(struct.error):
                entries = _entries(note, start.end(), struct.Struct(f"{order}H"), struct.Struct(f"{order}HHII"))
                return any(_value(note, offset, maker, each, order) for each in entries if each.tag in maker.tags)
    return False


def _value(note: bytes, offset: int, maker: _Maker, entry: _Entry, order: str) -> bytes:
    """Without its filling. It is the whole note if the value is not in it."""
    inline = struct.pack(f"{order}I", entry.value)
    starts = (entry.value + (-offset if base is None else base) for base in maker.bases)
    values = (note[at : at + entry.size] for at in starts if 0 <= at <= len(note) - entry.size)
    value = inline[: entry.size] if entry.size <= len(inline) else next(values, note)
    return value[maker.unnamed_bytes :].strip(NO_PLACE)
