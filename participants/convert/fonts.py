"""What a font's name says about it."""

import re

BOLD_FONT = re.compile(r"bold|black|heavy|demi|(?:cm|sf)bx|-medi(?!um)|[-.,]bd?(?:it)?$|bd(?:cn|it)", re.IGNORECASE)
ITALIC_FONT = re.compile(r"ital|oblique|(?:cm|sf)ti|-(?:bold|semibold)?it$", re.IGNORECASE)
MONOSPACED_FONT = re.compile(
    r"courier|mono(?!type)|monaco|consol|menlo|typewriter|(?:cm|sf)tt|lettergothic", re.IGNORECASE
)
DINGBAT_FONT = re.compile(r"dings|dingbat", re.IGNORECASE)
