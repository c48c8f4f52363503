"""Rewrites the text that an RTF file has in a symbol font as Unicode."""

import re

from docsaga.participants.convert.legacy.rtf_groups import escaped
from docsaga.participants.convert.symbols import SYMBOL_FONTS, in_unicode

FONT_TABLE = re.compile(rb"\{\\fonttbl(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+")
FONT_ENTRY = re.compile(
    rb"\\f(\d{1,10})(?:\\(?!f\d)\w++|\s|\{[^{}]*+\})*+(%b)(?:\{[^{}]*+\})?;" % "|".join(SYMBOL_FONTS).encode(),
    re.IGNORECASE,
)
CHARACTER = re.compile(rb"\\u(-?\d{1,5}) ?(?:\\'..|\?)?|\\'([0-9a-fA-F]{2})|\\([\\{}])|\\[a-z]+|\\.|([!-~])")


def symbol_fonts(content: bytes) -> dict[int | None, str]:
    """Their names, by their numbers in the font table."""
    table = FONT_TABLE.search(content)
    return {int(number): name.decode() for number, name in FONT_ENTRY.findall(table[0])} if table else {}


def translated(text: bytes, font: str) -> bytes:
    def sign(match: re.Match[bytes]) -> bytes:
        unicode, hexadecimal, literal = match[1], match[2], match[3] or match[4]
        if not (unicode or hexadecimal or literal):
            return match[0]
        saved = chr(int(unicode) % 0x10000 if unicode else int(hexadecimal, 16) if hexadecimal else literal[0])
        shown = in_unicode(saved, font, private_only=bool(unicode))
        return match[0] if shown == saved else escaped(shown)

    return CHARACTER.sub(sign, text)
