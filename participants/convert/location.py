"""Takes the location out of a picture's EXIF, XMP and IPTC data, and leaves its pixels and other metadata alone.

The data is overwritten where it stands, so every offset in the file stays true. It is found by its own signatures,
which reaches any container, and the previews and further frames that a camera puts inside a photo.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

TIFF_HEADERS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
GPS_DIRECTORY = 0x8825
GPS_PLACE_TAGS = {2, 4, 20, 22, 28}
"""Latitude and longitude of the camera and of its subject, and the area's name. Many cameras write none of them."""
LAST_GPS_TAG = 31
TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 16: 8}
MAX_DIRECTORY_ENTRIES = 512
MAX_VALUE_BYTES = 4096
"""No part of a location is longer, and a damaged length must not wipe out the picture."""

XMP_PLACE = (
    rb"[\w-]{1,40}:(?:(?i:gps)(?!VersionID)\w*|Latitude|Longt?itude|City|State|ProvinceState|Country(?:Code|Name)?"
    rb"|Location(?:Created|Shown)?|Sublocation)"
)
XMP_PROPERTY = re.compile(rb"""\s%b\s*=\s*(?:"[^"<\0]+"|'[^'<\0]+')|<(%b)(?:\s[^<>\0]*)?>""" % (XMP_PLACE, XMP_PLACE))
IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04\0\0(....)", re.DOTALL)
IPTC_PLACES = {26, 27, 90, 92, 95, 100, 101}
VIDEO_PLACE = re.compile(rb"\xa9xyz\0...([-+][-+.\d]{6,40})/", re.DOTALL)
"""In the short film at the end of a phone's motion photo."""

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
PNG_PLACE_KEYWORD = re.compile(rb"exif:GPS(?!VersionID|Info)")
"""ImageMagick copies each EXIF field into a text of its own."""
MAX_PNG_TEXT_BYTES = 16 * 1024**2


def without_location(content: bytes) -> bytes:
    """The same bytes if the picture has no location."""
    return _png_without_location(content) if content.startswith(PNG_SIGNATURE) else _overwritten(content)


def _overwritten(content: bytes) -> bytes:
    changes = [*_exif_changes(content), *_xmp_changes(content), *_iptc_changes(content)]
    changes += [(found.start(1), re.sub(rb"\d", b"0", found[1])) for found in VIDEO_PLACE.finditer(content)]
    if not changes:
        return content
    result = bytearray(content)
    for start, replacement in changes:
        result[start : start + len(replacement)] = replacement
    return bytes(result)


Change = tuple[int, bytes]
"""Where to write, and what."""


def _exif_changes(content: bytes) -> Iterator[Change]:
    for header in TIFF_HEADERS:
        visited: set[int] = set()
        start = -1
        while (start := content.find(header, start + 1)) >= 0:
            with suppress(struct.error, OverflowError):  # The signature was chance, or the data is cut short.
                yield from _Tiff(content, start).changes(visited)


class _Tiff:
    """A TIFF file, or EXIF data, which has the same structure."""

    def __init__(self, content: bytes, start: int) -> None:
        end = len(content)
        if start >= 10 and content[start - 10 : start - 8] == b"\xff\xe1":  # A JPEG segment, which says where it ends.
            end = start - 8 + int.from_bytes(content[start - 8 : start - 6])
        self._data, self._start = memoryview(content)[start:end], start
        order = "<" if content[start : start + 2] == b"II" else ">"
        count, offset = "QQ" if b"+" in content[start : start + 4] else "HI"
        self._count, self._offset = struct.Struct(order + count), struct.Struct(order + offset)
        self._entry = struct.Struct(f"{order}HH{offset}{offset}")

    def changes(self, visited: set[int]) -> Iterator[Change]:
        (position,) = self._offset.unpack_from(self._data, self._offset.size)
        while position and self._start + position not in visited:
            visited.add(self._start + position)
            entries = self._entries(position)
            end = position + self._count.size + len(entries) * self._entry.size
            for index, (tag, _, _, value) in enumerate(entries):
                if tag == GPS_DIRECTORY and (wiped := self._wiped_directory(value)):
                    yield from wiped
                    at = position + self._count.size + index * self._entry.size
                    following = bytes(self._data[at + self._entry.size : end + self._offset.size])
                    yield self._start + position, self._count.pack(len(entries) - 1)
                    yield self._start + at, following + bytes(self._entry.size)
                    break
            (position,) = self._offset.unpack_from(self._data, end)

    def _entries(self, position: int) -> list[tuple[int, int, int, int]]:
        """The tag, type, count and value of each."""
        (count,) = self._count.unpack_from(self._data, position)
        if count > MAX_DIRECTORY_ENTRIES:
            raise struct.error
        first = position + self._count.size
        return list(self._entry.iter_unpack(self._data[first : first + count * self._entry.size]))

    def _wiped_directory(self, position: int) -> list[Change]:
        """Nothing unless it holds a place."""
        entries = self._entries(position)
        known = [entry for entry in entries if entry[0] <= LAST_GPS_TAG and entry[1] in TYPE_BYTES]
        if 2 * len(known) <= len(entries) or not any(tag in GPS_PLACE_TAGS for tag, *_ in known):
            return []
        values = [(value, TYPE_BYTES[kind] * count) for _, kind, count, value in known]
        spans = [(at, size) for at, size in values if self._offset.size < size <= MAX_VALUE_BYTES]
        spans.append((position, self._count.size + len(entries) * self._entry.size))
        return [(self._start + at, bytes(size)) for at, size in spans if at + size <= len(self._data)]


def _xmp_changes(content: bytes) -> Iterator[Change]:
    end = 0
    while (start := content.find(b"<rdf:RDF", end)) >= 0 and (end := content.find(b"</rdf:RDF>", start)) >= 0:
        while found := XMP_PROPERTY.search(content, start, end):
            start = found.end()
            if found[1] and not found[0].endswith(b"/>"):
                closing = content.find(b"</%b>" % found[1], start, start + MAX_VALUE_BYTES)
                # A NUL is in the header of the next JPEG segment, which has to stay.
                if closing < 0 or b"\0" in content[start:closing]:
                    continue
                start = closing + len(found[1]) + len(b"</>")
            yield found.start(), b" " * (start - found.start())


def _iptc_changes(content: bytes) -> Iterator[Change]:
    position = 0
    while resource := IPTC_RESOURCE.search(content, position):
        position = resource.end()
        end = min(len(content), position + int.from_bytes(resource[1]))
        while position + 5 <= end and content[position] == 0x1C:
            record, field, size = struct.unpack_from(">BBH", content, position + 1)
            position += 5 + size
            if record == 2 and field in IPTC_PLACES and position <= end:
                yield position - size, b" " * size


def _png_without_location(content: bytes) -> bytes:
    """A PNG has checksums, and may compress its metadata."""
    pieces: list[bytes] = []
    copied, position = 0, len(PNG_SIGNATURE)
    while position + 12 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, position)
        end = position + 12 + size
        if kind in (b"eXIf", b"exIf", *PNG_TEXTS) and end <= len(content):
            data = content[position + 8 : end - 4]
            kept = _png_text(kind, data) if kind in PNG_TEXTS else _overwritten(data)
            if kept != data:
                chunk = struct.pack(">I", len(kept)) + kind + kept + struct.pack(">I", zlib.crc32(kind + kept))
                pieces += [content[copied:position], chunk if kept else b""]
                copied = end
        position = end
    return b"".join([*pieces, content[copied:]]) if pieces else content


def _png_text(kind: bytes, data: bytes) -> bytes:
    """A text chunk's data without a location, or nothing if the whole chunk is to go."""
    keyword, _, text = data.partition(b"\0")
    if PNG_PLACE_KEYWORD.match(keyword):
        return b""
    if not keyword.startswith((b"XML:", b"Raw profile type")):
        return data
    is_packed = kind == b"zTXt" or (kind == b"iTXt" and text[:1] == b"\1")
    stored = text[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else text[is_packed:]
    try:
        text = zlib.decompressobj().decompress(stored, MAX_PNG_TEXT_BYTES) if is_packed else stored
        # A raw profile is its name, its length, and then hexadecimal digits.
        digits = b"" if keyword.startswith(b"XML:") else text.split(None, 2)[-1]
        metadata = bytes.fromhex(digits.decode()) if digits else text
    except (zlib.error, ValueError, IndexError):
        return data
    if (cleaned := _overwritten(metadata)) == metadata:
        return data
    text = text.removesuffix(digits) + cleaned.hex().encode() + b"\n" if digits else cleaned
    return data[: len(data) - len(stored)] + (zlib.compress(text) if is_packed else text)
