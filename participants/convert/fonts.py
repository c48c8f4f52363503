"""What a font's name or size says about it."""

import re

BOLD_FONT = re.compile(r"bold|black|heavy|demi|(?:cm|sf)bx|-medi(?!um)|[-.,]bd?(?:it)?$|bd(?:cn|it)", re.IGNORECASE)
ITALIC_FONT = re.compile(r"ital|oblique|(?:cm|sf)ti|-(?:bold|semibold)?it$", re.IGNORECASE)
MONOSPACED_FONT = re.compile(
    r"courier|mono(?!type)|monaco|consol|menlo|typewriter|(?:cm|sf)tt|lettergothic", re.IGNORECASE
)
DINGBAT_FONT = re.compile(r"dings|dingbat", re.IGNORECASE)
MAX_TINY_POINTS = 1
"""The least size that Office offers. Text of that size looks like a line of dust, and is used to hide words."""


def is_tiny(points: float) -> bool:
    return 0 < points <= MAX_TINY_POINTS
