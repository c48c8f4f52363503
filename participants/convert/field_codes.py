"""The fields that Word computes whenever it shows them, and saves with no result in any of its formats."""

import re

from docsaga.participants.convert.symbols import in_unicode

NUMBER_OR_EQUATION = re.compile(r"\s*(?:LISTNUM|AUTONUM(?:LGL|OUT)?|EQ)\b", re.IGNORECASE)
SYMBOL = re.compile(r"\s*SYMBOL\s+(?:0x([0-9a-f]{1,4})|([0-9]{1,5}))\b", re.IGNORECASE)
FONT_SWITCH = re.compile(r'\\f\s*(?:"([^"]+)"|(\w+))', re.IGNORECASE)


def symbol_of(instruction: str) -> str:
    """The character that a SYMBOL field shows. Empty for any other field."""
    if not (symbol := SYMBOL.match(instruction)):
        return ""
    code = int(symbol[1], 16) if symbol[1] else int(symbol[2])
    if not (0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE):
        return ""
    character = bytes([code]).decode("cp1252", "replace") if code < 0x100 else chr(code)
    font = FONT_SWITCH.search(instruction)
    return in_unicode(character, font[1] or font[2]) if font else character
