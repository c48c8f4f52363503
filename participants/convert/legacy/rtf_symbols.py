"""The fonts of an RTF file, and the text that it has in a symbol font as Unicode."""

import re

from docsaga.participants.convert.legacy.rtf_groups import Group, Word, escaped
from docsaga.participants.convert.symbols import in_unicode

CHARACTER = re.compile(rb"\\u(-?\d{1,5}) ?(?:\\'..|\?)?|\\'([0-9a-fA-F]{2})|\\([\\{}])|\\[a-z]+|\\.|([!-~])")


def font_names(table: Group) -> dict[int | None, str]:
    """By their numbers. An entry may be a group or not."""
    names: dict[int | None, str] = {}
    number = None
    for entry in table.items:
        for item in entry.items if isinstance(entry, Group) and entry.name not in (b"falt", b"panose") else (entry,):
            if isinstance(item, Word) and item.name == b"f":
                number = item.value
            elif isinstance(item, bytes) and (name := item.decode("latin-1").strip("; \r\n")):
                names.setdefault(number, name)
    return names


def translated(text: bytes, font: str) -> bytes:
    def sign(match: re.Match[bytes]) -> bytes:
        unicode, hexadecimal, literal = match[1], match[2], match[3] or match[4]
        if not (unicode or hexadecimal or literal):
            return match[0]
        saved = chr(int(unicode) % 0x10000 if unicode else int(hexadecimal, 16) if hexadecimal else literal[0])
        shown = in_unicode(saved, font)
        return match[0] if shown == saved else escaped(shown)

    return CHARACTER.sub(sign, text)
