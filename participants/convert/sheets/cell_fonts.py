"""What a font does to the text of a cell: it may raise it, strike it out, or turn its letters into symbols."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from docsaga.participants.convert.fonts import in_unicode, is_symbol_font
from docsaga.participants.convert.model import PLAIN, Style, Text, joined, styled

ESCAPEMENTS = {1: "sup", 2: "sub"}
"""As the binary formats number them."""
BOLD_WEIGHT = 700


class Font(NamedTuple):
    is_bold: bool = False
    """It marks a header, and is not written."""
    style: Style = PLAIN
    symbols: str = ""
    """Its name, if it is a symbol font."""

    @classmethod
    def of(cls, name: str, is_bold: bool, is_struck: bool, script: str) -> "Font":
        style = Style(struck=is_struck, script=script) if is_struck or script else PLAIN
        return cls(is_bold, style, name if is_symbol_font(name) else "")

    @property
    def is_plain(self) -> bool:
        return self.style is PLAIN and not self.symbols

    def shown(self, string: str) -> Text:
        if self.style is PLAIN and not self.symbols:
            return string
        return styled(in_unicode(string, self.symbols), self.style)


NO_FONT = Font()
Run = tuple[str, Font | None]
"""A stretch of text. One without a font of its own has that of its cell."""


def rich_text(runs: Iterable[Run], of_cell: Font) -> Text:
    return joined((font or of_cell).shown(string) for string, font in runs)


def formatted(string: str, starts: list[tuple[int, int]] | None, fonts: Mapping[int, Font], of_cell: Font) -> Text:
    """For the binary formats, which give each place, in UTF-16, at which a font starts, with the font's number."""
    if not starts:
        return of_cell.shown(string)
    units = string.encode("utf-16le", "surrogatepass")
    places = [(0, -1), *sorted(starts), (len(units), -1)]
    pieces = ((units[2 * start : 2 * end], fonts.get(font)) for (start, font), (end, _) in pairwise(places))
    return rich_text(((piece.decode("utf-16le", "replace"), font) for piece, font in pieces), of_cell)
