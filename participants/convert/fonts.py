"""What a font's name or size says about its text, and what the places in a symbol font stand for.

Office saves ticks, arrows and Greek letters as such places, which mean nothing without the font.
"""

import re
from functools import cache, lru_cache

BOLD_FONT = re.compile(r"bold|black|heavy|demi|(?:cm|sf)bx|-medi(?!um)|[-.,]bd?(?:it)?$|bd(?:cn|it)", re.IGNORECASE)
ITALIC_FONT = re.compile(r"ital|oblique|(?:cm|sf)ti|-(?:bold|semibold)?it$", re.IGNORECASE)
MONOSPACED_FONT = re.compile(
    r"courier|mono(?!type)|monaco|consol|menlo|typewriter|(?:cm|sf)tt|lettergothic", re.IGNORECASE
)
DINGBAT_FONT = re.compile(r"dings|dingbat", re.IGNORECASE)
MAX_TINY_POINTS = 1
"""The least size that Office offers. Text of that size looks like a line of dust, and is used to hide words."""

PRIVATE_AREA = 0xF000
"""A symbol is saved as its place in the font, with or without this added."""

# The common signs of Wingdings. Any other stays as it was saved.
TICKS = {0xFB: "✗", 0xFC: "✓", 0xFD: "☒", 0xFE: "☑", 0x78: "☒", 0x6F: "☐", 0x71: "☐", 0xA8: "☐"}
ARROWS = {0xDF: "←", 0xE0: "→", 0xE1: "↑", 0xE2: "↓", 0xE7: "←", 0xE8: "→", 0xEF: "⇦", 0xF0: "⇨", 0xF3: "⬄"}
BULLETS = {0x6C: "●", 0x6E: "■", 0x76: "❖", 0xA7: "▪", 0xAB: "★", 0xD8: "➢"}
PICTOGRAMS = {0x28: "☎", 0x2A: "✉", 0x4A: "☺", 0x4B: "😐", 0x4C: "☹"}

WINGDINGS = {
    "wingdings": TICKS | ARROWS | BULLETS | PICTOGRAMS,
    "wingdings 2": {0x4F: "✗", 0x50: "✓", 0x52: "☑", 0x53: "☒", 0x54: "☒", 0xA3: "☐"},
}
SYMBOL_FONTS = ("symbol", *WINGDINGS)
FONT_NUMBER = re.compile(r"(?<=[a-z])\d+$")
"""LibreOffice names a second declaration of a font so: "Symbol1"."""


def is_tiny(points: float) -> bool:
    return 0 < points <= MAX_TINY_POINTS


def is_symbol_font(font: str) -> bool:
    return _family(font) in SYMBOL_FONTS


def in_unicode(text: str, font: str, private_only: bool = False) -> str:
    return text.translate(_translation(_family(font), private_only)) if is_symbol_font(font) else text


@lru_cache
def _family(font: str) -> str:
    return FONT_NUMBER.sub("", font.lower())


@cache
def _translation(font: str, private_only: bool) -> dict[int, str]:
    from docling.backend.utils.symbol_fonts import SYMBOL_FONT_TO_UNICODE

    signs = WINGDINGS.get(font) or dict(SYMBOL_FONT_TO_UNICODE)
    private = {PRIVATE_AREA + place: sign for place, sign in signs.items()}
    return private if private_only else signs | private
