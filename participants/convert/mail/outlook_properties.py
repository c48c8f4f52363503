"""The properties of an Outlook item, a recipient or an attachment ([MS-OXMSG]).

python-oxmsg knows no named properties, takes the wrong code page for many an 8-bit string, and raises an error on a
code page that Python lacks.
"""

import struct
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from oxmsg.domain import constants, encodings
from oxmsg.domain.model import UnrecognizedCodePageError, UnsupportedEncodingError
from oxmsg.properties import BaseProperty
from oxmsg.storage import Storage

from docsaga.participants.convert.code_pages import LANGUAGES, of_language
from docsaga.participants.convert.notices import Notices
from docsaga.participants.convert.text.decoding import decoded

ENTRY_BYTES = 16
NAMES = "__nameid_version1.0"
SETS_STREAM, NAMES_STREAM = 0x0002, 0x0003
FIRST_NAMED, FIRST_SET = 0x8000, 3
MULTIPLE = 0x1000
MESSAGE_LOCALE = 0x3FF1
NO_DATE_YEAR = 4500
"""Outlook writes "None" as a day in 4501."""
UNICODE_CODE_PAGES = (1200, 1201)
"""A message may state these, although no 8-bit string can be in them."""
CHARSETS = {950: "big5", 10000: "macintosh", **dict.fromkeys([50220, 50221, 50222], "iso-2022-jp"), 65001: "utf-8"}
"""Where python-oxmsg's name for a code page is not one that mail uses."""
WINDOWS_CODE_PAGES = {
    874: (),
    932: (50220, 50221, 50222, 51932, 20932),
    936: (52936, 54936),
    949: (50225, 51949),
    950: (),
    1250: (28592,),
    1251: (866, 20866, 21866, 28595),
    1252: (28591, 28605),
    1253: (28597,),
    1254: (28599,),
    1255: (28598, 38598),
    1256: (28596,),
    1257: (28594, 28603),
    1258: (),
}
"""Each with the code pages in which mail of its languages is sent."""


class Named(NamedTuple):
    """A property whose id differs from file to file."""

    property_set: UUID
    number: int


Key = int | Named


class Properties:
    def __init__(self, storage: Storage, header_bytes: int, outer: "Properties | None" = None) -> None:
        """`outer` is the message that this is a part of."""
        self.storage = storage
        self.notices = Notices()
        """What came up while its strings were read."""
        self._streams = {stream.name: stream.bytes_ for stream in storage.streams}
        listed = storage.properties_stream_bytes
        entries = (
            listed[end - ENTRY_BYTES : end] for end in range(header_bytes + ENTRY_BYTES, len(listed) + 1, ENTRY_BYTES)
        )
        self._values = {each.pid: each for each in (BaseProperty.factory(e, storage, "", "") for e in entries)}
        self._ids: Mapping[Named, int] = outer._ids if outer else _named_ids(storage)
        self._charset: str | None = charset_of(self._code_page()) or (outer._charset if outer else None)

    def text(self, key: Key) -> str:
        if (content := self._stream(key, constants.PTYP_STRING)) is not None:
            return decoded(content, "utf-16le")
        content = self._stream(key, constants.PTYP_STRING8)
        return decoded(content.rstrip(b"\0"), self._charset, self.notices) if content else ""

    def binary(self, key: Key) -> bytes:
        content = self._value(key, constants.PTYP_BINARY)
        return content if isinstance(content, bytes) else b""

    def binaries(self, key: Key) -> list[bytes]:
        prefix = f"__substg1.0_{self._id(key):04X}{MULTIPLE | constants.PTYP_BINARY:04X}-"
        return [content for name, content in sorted(self._streams.items()) if name.startswith(prefix)]

    def number(self, key: Key) -> float | None:
        kinds = (constants.PTYP_INTEGER_32, constants.PTYP_BOOLEAN, constants.PTYP_FLOATING_64)
        return value if isinstance(value := self._value(key, *kinds), int | float) else None

    def time(self, key: Key) -> datetime | None:
        with suppress(OverflowError):
            if isinstance(value := self._value(key, constants.PTYP_TIME), datetime):
                return value if 1601 < value.year < NO_DATE_YEAR else None
        return None

    def html(self, notices: Notices) -> str:
        """The body, which is kept in the charset that it was sent in."""
        if not (page := self.binary(constants.PID_HTML)):
            return self.text(constants.PID_BODY_HTML)
        return decoded(page, charset_of(int(self.number(constants.PID_INTERNET_CODEPAGE) or 0)), notices)

    def _code_page(self) -> int:
        """That of its 8-bit strings. Without one of its own, its language or the way that it was sent tell it."""
        stated = (constants.PID_MESSAGE_CODEPAGE, constants.PID_INTERNET_CODEPAGE, MESSAGE_LOCALE)
        own, sent, locale = (int(self.number(each) or 0) for each in stated)
        by_sending = (page for page, others in WINDOWS_CODE_PAGES.items() if sent in (page, *others))
        by_language = of_language(locale)
        if charset_of(own):
            return own
        return by_language if by_language in LANGUAGES else next(by_sending, by_language)

    def _id(self, key: Key) -> int:
        return self._ids.get(key, 0) if isinstance(key, Named) else key

    def _stream(self, key: Key, kind: int) -> bytes | None:
        return self._streams.get(f"__substg1.0_{self._id(key):04X}{kind:04X}")

    def _value(self, key: Key, *kinds: int) -> object:
        found = self._values.get(self._id(key))
        return found.value if found and found.ptyp in kinds else None


def charset_of(code_page: int) -> str | None:
    with suppress(UnrecognizedCodePageError, UnsupportedEncodingError):
        if code_page not in UNICODE_CODE_PAGES:
            return CHARSETS.get(code_page) or encodings.encoding_from_codepage(code_page)
    return None


def _named_ids(root: Storage) -> dict[Named, int]:
    streams = {each.name: each.bytes_ for storage in root.storages if storage.name == NAMES for each in storage.streams}
    sets, names = (streams.get(f"__substg1.0_{number:04X}0102", b"") for number in (SETS_STREAM, NAMES_STREAM))
    ids = {}
    for number, set_and_kind, index in struct.iter_unpack("<IHH", names[: len(names) // 8 * 8]):
        start, has_string_name = 16 * ((set_and_kind >> 1) - FIRST_SET), set_and_kind & 1
        if not has_string_name and 0 <= start <= len(sets) - 16:
            ids[Named(UUID(bytes_le=sets[start : start + 16]), number)] = FIRST_NAMED + index
    return ids
