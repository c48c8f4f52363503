"""Tells blocks that only stand side by side, such as an address beside an invoice's dates, from one table."""

import re
from itertools import pairwise

from docsaga.participants.convert.pdf.tables.columns import Columns, Line
from docsaga.participants.convert.pdf.words import BLANK_EMS, LEVEL_EMS, MAX_STRETCH_EMS, SERIES, Phrase, is_marker

MAX_LINES = 12
"""An address, with a telephone number and the like, has no more."""
FAR_RATIO = 3
"""A gutter so many times as wide as the next one parts two things."""
GUTTER_EMS = 1.5
"""Blocks are further apart than this."""
BASELINE_EMS = 0.1
"""The cells of a row mostly share their baseline more closely, even as OCR finds it."""
KEY_SHARE = 0.6
"""Of a column's lines, so many name the value on their right if it is a column of labels."""
FIELD = re.compile(
    r"(?i)(?:sub-?|grand |net |sous-)?total|tax|vat|gst|balance|amount (?:due|paid)|shipping|discount"
    r"|(?:zwischen|gesamt)?summe|gesamt|netto|brutto|mwst|ust|tva|iva|btw"
    r"|invoice|date|due|page|order|customer|account|terms|ref|rechnung|datum|kunde|factur"
)
"""How the labels on an invoice start, where they have no colon."""


def gutter_between_blocks(lines: list[Line]) -> float | None:
    """The x of a gutter across which the lines do not belong together, among lines that have no rules."""
    if len(lines) > MAX_LINES:
        return None
    edges, phrases = Columns(lines).edges, sorted((p for line in lines for p in line), key=lambda p: p.box.y)
    em = phrases[0].size
    columns = [[phrase for phrase in phrases if left <= phrase.box.x <= right] for left, right in edges]
    for at, ((_, left), (right, _)) in enumerate(pairwise(edges), start=1):
        if right - left < GUTTER_EMS * em or any(p.box.left < left + em / 2 and p.box.right > right for p in phrases):
            continue
        if not (columns[at - 1] and columns[at]):
            continue
        has_keys = at + 1 < len(columns) and _are_keys(columns[at], columns[at + 1])
        if (
            (has_keys and not _are_keys(columns[at - 1], columns[at]))
            or (at == 1 and _is_address_beside_pairs(columns, edges))
            or _are_out_of_step(columns[at - 1], columns[at])
            or (right - left > MAX_STRETCH_EMS * em and _are_addresses(columns))
        ):
            return (left + right) / 2
    return None


def _are_keys(keys: list[Phrase], values: list[Phrase]) -> bool:
    named = sum(key.text[-1] == ":" or bool(FIELD.match(key.text)) for key in keys)
    return len(keys) > 1 and named >= KEY_SHARE * len(keys) and len(values) >= named


def _is_address_beside_pairs(columns: list[list[Phrase]], edges: list[tuple[float, float]]) -> bool:
    """Whether two close columns go line by line with each other, and not with a first one that is far from them."""
    if len(columns) != SERIES:
        return False
    (address, keys, values), (wide, narrow) = columns, (right[0] - left[1] for left, right in pairwise(edges))
    are_pairs = len(address) != len(keys) == len(values) and not any(key.is_numeric for key in keys)
    return are_pairs and wide > FAR_RATIO * narrow and len(address) > 1 and _is_unbroken(address)


def _is_unbroken(column: list[Phrase]) -> bool:
    return all(below.box.top - above.box.bottom < BLANK_EMS * below.size for above, below in pairwise(column))


def _last_block(column: list[Phrase]) -> list[Phrase]:
    return next((column[at:] for at in range(len(column)) if _is_unbroken(column[at:])), [])


def _are_out_of_step(left: list[Phrase], right: list[Phrase]) -> bool:
    """Whether each side keeps its own line spacing. Cells that are centred on a row are half a line off, all alike."""
    shorter, longer = sorted((left, right), key=len)
    if len(shorter) < 2 or not (_is_unbroken(left) or _is_unbroken(right)):
        return False
    offsets = [
        min(abs(one.words[0].baseline - other.words[0].baseline) for other in longer) / one.size for one in shorter
    ]
    is_centred = abs(left[0].box.top + left[-1].box.bottom - right[0].box.top - right[-1].box.bottom) < left[0].size
    are_off = max(offsets) > LEVEL_EMS and 2 * sum(offset > BASELINE_EMS for offset in offsets) >= len(offsets)
    return are_off and _is_unbroken(shorter) and not is_centred


def _are_addresses(columns: list[list[Phrase]]) -> bool:
    """Whether all are lines of text that start together, have house numbers or the like, and end where they will."""
    if not all(map(_is_unbroken, columns)):  # A name or a title may stand above them.
        columns = list(map(_last_block, columns))
        if min(map(len, columns)) < SERIES:
            return False
    if len({len(column) for column in columns}) < 2 or min(map(len, columns)) < 2:
        return False
    top = min(column[0].box.bottom for column in columns)
    return all(
        column[0].box.top < top
        and 2 * sum(phrase.is_numeric or is_marker(phrase.text) for phrase in column) < len(column)
        and any(character.isdigit() or character == "@" for phrase in column for character in phrase.text)
        for column in columns
    )
