"""Takes the location out of a picture's metadata, and leaves its pixels alone.

The data is overwritten where it stands, so every offset in the file stays true. It is found by its own signatures,
which reaches any container, and the previews and further frames that a camera puts inside a photo.
"""

import base64
import gzip
import re
import struct
import zlib

from docsaga.participants.convert.location.exif import find_in_exif
from docsaga.participants.convert.location.findings import Findings
from docsaga.participants.convert.location.jpeg import find_in_jpeg
from docsaga.participants.convert.location.texts import (
    PLACE_NAME,
    POSITION,
    find_in_film,
    find_in_iptc,
    find_in_xmp,
    names_a_position,
)

PNG_SIGNATURE, GZIP_SIGNATURE = b"\x89PNG\r\n\x1a\n", b"\x1f\x8b\x08"
GZIP_FORMAT = 31
"""zlib's number for it."""
PNG_HEADER, PNG_CHECKSUM = struct.Struct(">I4s"), struct.Struct(">I")
PNG_PIXELS = (b"IDAT", b"fdAT")
PNG_TEXTS = (b"tEXt", b"zTXt", b"iTXt")
PNG_PLACE_KEYWORD = re.compile(rb"(?:[\w-]+:)?" + PLACE_NAME)
"""ImageMagick copies each field of EXIF and XMP into a text of its own."""
PNG_PRIVATE = re.compile(rb"caBX|(?:tEXt|zTXt)exif:MakerNote\0")
"""Content credentials, and such a copy of a maker note."""
MAX_PNG_TEXT_BYTES = 16 * 1024**2
"""Unpacked. The largest XMP, with an editor's whole history, has a few megabytes."""
MAX_UNPACKED_BYTES = 256 * 1024**2
"""Of a compressed vector picture. It bounds the memory that a damaged one takes."""

BASE64 = rb"(?:[A-Za-z0-9+/\s]++|&#\w{1,4};)++"
ENCODED_PICTURES = re.compile(rb";base64,(%b)" % BASE64), re.compile(rb"""(/9j/(?<=["'>]/9j/)%b)""" % BASE64)
"""A photo in an SVG, and a preview or the unedited photo in XMP."""
BASE64_PIECE = re.compile(rb"&#\w+;|([A-Za-z0-9+/]+)")


def without_location(content: bytes) -> bytes:
    """The same bytes if the picture has no location."""
    if not content.startswith(GZIP_SIGNATURE):
        return _unpacked_without_location(content)
    try:
        unpacked = zlib.decompressobj(GZIP_FORMAT).decompress(content, MAX_UNPACKED_BYTES)
    except zlib.error:
        return content
    return content if (cleared := _unpacked_without_location(unpacked)) == unpacked else gzip.compress(cleared, mtime=0)


def _unpacked_without_location(content: bytes) -> bytes:
    content = _cleared(content)
    for pattern in () if content.startswith(PNG_SIGNATURE) else ENCODED_PICTURES:
        content = pattern.sub(_encoded_without_location, content)
    return content


def _cleared(content: bytes) -> bytes:
    return _png_without_location(content) if content.startswith(PNG_SIGNATURE) else _overwritten(content)


def _overwritten(content: bytes) -> bytes:
    found = Findings()
    for find in (find_in_exif, find_in_xmp, find_in_iptc, find_in_film, find_in_jpeg):
        find(content, found)
    return found.applied_to(content)


def _encoded_without_location(found: re.Match[bytes]) -> bytes:
    """It keeps its length and its line breaks. The end of a JPEG's segment may have cut it short."""
    digits = b"".join(BASE64_PIECE.findall(found[1]))
    picture = base64.b64decode((digits[:-1] if len(digits) % 4 == 1 else digits) + b"==")
    if (cleared := _cleared(picture)) == picture:
        return found[0]
    encoded, used = base64.b64encode(cleared.ljust(len(picture), b"\0")).rstrip(b"=").ljust(len(digits), b"A"), 0

    def piece(old: re.Match[bytes]) -> bytes:
        nonlocal used
        used += len(old[1] or b"")
        return encoded[used - len(old[1]) : used] if old[1] else old[0]

    return found[0].removesuffix(found[1]) + BASE64_PIECE.sub(piece, found[1])


def _png_without_location(content: bytes) -> bytes:
    """A PNG has checksums, and may compress its metadata."""
    pieces, position, is_changed, kind = [PNG_SIGNATURE], len(PNG_SIGNATURE), False, b""
    while kind != b"IEND" and position + PNG_HEADER.size <= len(content):
        size, kind = PNG_HEADER.unpack_from(content, position)
        start = position + PNG_HEADER.size
        if (end := start + size + PNG_CHECKSUM.size) > len(content):
            break
        chunk, data = content[position:end], content[start : start + size]
        if PNG_PRIVATE.match(kind + data):
            is_changed, chunk = is_changed or names_a_position(data), b""
        elif (
            kind not in PNG_PIXELS
            and (kept := _png_text(kind, data) if kind in PNG_TEXTS else _overwritten(data)) != data
        ):
            is_changed = True
            chunk = kept and PNG_HEADER.pack(len(kept), kind) + kept + PNG_CHECKSUM.pack(zlib.crc32(kind + kept))
        pieces.append(chunk)
        position = end
    rest = _overwritten(content[position:])
    return b"".join([*pieces, rest]) if is_changed or rest != content[position:] else content


def _png_text(kind: bytes, data: bytes) -> bytes:
    """A text chunk's data without a location, or nothing if the whole chunk is to go."""
    keyword, _, text = data.partition(b"\0")
    if PNG_PLACE_KEYWORD.fullmatch(keyword):
        return b""
    is_packed = kind == b"zTXt" or (kind == b"iTXt" and text[:1] == b"\1")
    stored = text[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else text[is_packed:]
    try:
        text = zlib.decompressobj().decompress(stored, MAX_PNG_TEXT_BYTES) if is_packed else stored
        # A raw profile is its name, its length, and then hexadecimal digits.
        digits = text.split(None, 2)[-1] if keyword.startswith(b"Raw profile type") else b""
        metadata = bytes.fromhex(digits.decode()) if digits else text
    except (zlib.error, ValueError, IndexError):
        return data
    if not digits and not keyword.startswith(b"XML:"):
        return b"" if POSITION.search(text) else data
    if (cleaned := _overwritten(metadata)) == metadata:
        return data
    text = text.removesuffix(digits) + cleaned.hex().encode() + b"\n" if digits else cleaned
    return data[: len(data) - len(stored)] + (zlib.compress(text) if is_packed else text)
