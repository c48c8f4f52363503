"""The cells of a binary workbook whose fonts change their meaning, which office-oxide does not give ([MS-XLSB]).

Each is replaced by a placeholder for what it shows.
"""

import struct
from functools import cached_property

from docsaga.participants.convert.legacy.xlsb_records import BLANK, SHORT_CELLS, packed, records
from docsaga.participants.convert.model import Text
from docsaga.participants.convert.office.package import Package
from docsaga.participants.convert.placeholders import Placeholders
from docsaga.participants.convert.sheets.cell_fonts import BOLD_WEIGHT, ESCAPEMENTS, NO_FONT, Font, formatted
from docsaga.participants.convert.sheets.number_formats import STANDARD_FORMATS, displayed_number

SHORT_NUMBER, NUMBER, STRING, SHARED_STRING, STRING_FORMULA, NUMBER_FORMULA, RICH_STRING = 2, 5, 6, 7, 8, 9, 62
SHARED_ITEM, FONT, NUMBER_FORMAT, STYLE, WORKBOOK_PROPERTIES, CELL_STYLES = 19, 43, 44, 47, 153, 617
FONT_HEADER = struct.Struct("<2xHHH13x")
IS_STRUCK = 0x08

_String = tuple[str, list[tuple[int, int]]]
"""With the place at which each of its fonts starts, and the number of that font."""


class CellFonts:
    """Raises `struct.error`."""

    def __init__(self, package: Package, main: str) -> None:
        self.placeholders = Placeholders()
        self._package, self._main = package, main
        self._fonts: dict[int, Font] = {}
        self._styles: dict[int, tuple[str, Font]] = {}
        codes, is_of_cells = dict(STANDARD_FORMATS), False
        for kind, data in records(package.read(package.part_of(main, "styles")) or b""):
            is_of_cells |= kind == CELL_STYLES
            if kind == FONT:
                flags, weight, escapement = FONT_HEADER.unpack_from(data)
                name, script = _string(data, FONT_HEADER.size)[0], ESCAPEMENTS.get(escapement, "")
                self._fonts[len(self._fonts)] = Font.of(name, weight >= BOLD_WEIGHT, bool(flags & IS_STRUCK), script)
            elif kind == NUMBER_FORMAT:
                codes[int.from_bytes(data[:2], "little")] = _string(data, 2)[0]
            elif kind == STYLE and is_of_cells:
                code, font = struct.unpack_from("<2xHH", data)
                self._styles[len(self._styles)] = codes.get(code, "General"), self._fonts.get(font, NO_FONT)

    def marked(self, sheet: bytes) -> bytes:
        if all(font.is_plain for font in self._fonts.values()):
            return sheet
        return b"".join(packed(*self._marked_cell(kind, data)) for kind, data in records(sheet))

    def _marked_cell(self, kind: int, data: bytes) -> tuple[int, bytes]:
        shift, start = (SHORT_CELLS.start - BLANK, 4) if kind in SHORT_CELLS else (0, 8)
        style = self._styles.get(int.from_bytes(data[start - 4 : start - 1], "little"), ("General", NO_FONT))
        if not (text := self._shown(kind - shift, data[start:], *style)):
            return kind, data
        units = self.placeholders.put(text).encode("utf-16le")
        return STRING + shift, data[:start] + struct.pack("<I", len(units) // 2) + units

    def _shown(self, kind: int, value: bytes, number_format: str, font: Font) -> Text:
        """Empty if the fonts change nothing, or if the record is no cell."""
        if kind in (SHARED_STRING, RICH_STRING):
            index = int.from_bytes(value[:4], "little")
            string, runs = _rich_string(value) if kind == RICH_STRING else self._shared_strings.get(index, ("", []))
            fonts = (font, *(self._fonts.get(number, NO_FONT) for _, number in runs))
            return "" if all(each.is_plain for each in fonts) else formatted(string, runs, self._fonts, font)
        if font.is_plain:
            return ""
        if kind in (STRING, STRING_FORMULA):
            return font.shown(_string(value, 0)[0])
        if kind in (SHORT_NUMBER, NUMBER, NUMBER_FORMULA):
            number = _short_number(value) if kind == SHORT_NUMBER else struct.unpack_from("<d", value)[0]
            return font.shown(displayed_number(repr(number).removesuffix(".0"), number_format, self._from_1904))
        return ""

    @cached_property
    def _shared_strings(self) -> dict[int, _String]:
        part = self._package.read(self._package.part_of(self._main, "sharedStrings")) or b""
        return dict(enumerate(_rich_string(data) for kind, data in records(part) if kind == SHARED_ITEM))

    @cached_property
    def _from_1904(self) -> bool:
        found = records(self._package.read(self._main) or b"")
        return any(struct.unpack_from("<B", data)[0] & 1 for kind, data in found if kind == WORKBOOK_PROPERTIES)


def _string(data: bytes, start: int) -> tuple[str, int]:
    """With where it ends."""
    end = start + 4 + 2 * struct.unpack_from("<I", data, start)[0]
    return data[start + 4 : end].decode("utf-16le", "replace"), end


def _rich_string(data: bytes) -> _String:
    string, end = _string(data, 1)
    count = struct.unpack_from("<I", data, end)[0] if data[0] & 1 else 0
    return string, list(struct.iter_unpack("<HH", data[end + 4 : end + 4 + 4 * count]))


def _short_number(data: bytes) -> float:
    """An RkNumber: an integer or the upper bits of a double, and whether it counts hundredths."""
    bits = struct.unpack_from("<i", data)[0]
    number: float = bits >> 2 if bits & 2 else struct.unpack("<d", struct.pack("<4xi", bits & ~3))[0]
    return number / 100 if bits & 1 else number
