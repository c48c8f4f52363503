"""Rewrites the symbols of an RTF file as Unicode: text in a symbol font, and the fields that Word saves for them."""

import re
import struct

from docsaga.participants.convert.field_codes import symbol_of
from docsaga.participants.convert.symbols import SYMBOL_FONTS, in_unicode

FONT_TABLE = re.compile(rb"\{\\fonttbl(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+")
FONT_ENTRY = re.compile(
    rb"\\f(\d+)(?:\\(?!f\d)\w++|\s|\{[^{}]*+\})*+(%b)(?:\{[^{}]*+\})?;" % "|".join(SYMBOL_FONTS).encode(), re.IGNORECASE
)
CHARACTER = re.compile(rb"\\u(-?\d{1,5}) ?(?:\\'..|\?)?|\\'([0-9a-fA-F]{2})|\\([\\{}])|\\[a-z]+|\\.|([!-~])")
FORMATTING = rb"(?:\\(?!u-?\d)[a-z]++-?\d*+|\s)*+"
SYMBOL_FIELD = re.compile(
    rb"\{\\field%b\{\\\*\\fldinst%b(\{)?%b(SYMBOL[^{}]{1,200}+)(?(1)\})\}\s*" % (FORMATTING, FORMATTING, FORMATTING)
    + rb"\{\\fldrslt%b(?:\{%b\})?\}\s*\}" % (FORMATTING, FORMATTING)
)
"""One with an empty result."""


def symbol_fonts(content: bytes) -> dict[bytes, str]:
    """Their names, by their numbers in the font table."""
    table = FONT_TABLE.search(content)
    return {number: name.decode() for number, name in FONT_ENTRY.findall(table[0])} if table else {}


def without_symbol_fields(content: bytes) -> bytes:
    return SYMBOL_FIELD.sub(lambda field: escaped(symbol_of(field[2].decode("latin-1"))), content)


def translated(text: bytes, font: str) -> bytes:
    def sign(match: re.Match[bytes]) -> bytes:
        unicode, hexadecimal, literal = match[1], match[2], match[3] or match[4]
        if not (unicode or hexadecimal or literal):
            return match[0]
        saved = chr(int(unicode) % 0x10000 if unicode else int(hexadecimal, 16) if hexadecimal else literal[0])
        shown = in_unicode(saved, font, private_only=bool(unicode))
        return match[0] if shown == saved else escaped(shown)

    return CHARACTER.sub(sign, text)


def escaped(text: str) -> bytes:
    return rb"{\uc0%b}" % b"".join(rb"\u%d " % unit for (unit,) in struct.iter_unpack("<H", text.encode("utf-16le")))
