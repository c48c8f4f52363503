"""Numbers as a spreadsheet displays them."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache, partial

from xlfmt import format_value

from docsaga.participants.convert.sheets.fixed_point import RANGE, FixedPoint, fixed_point

# These follow the reader's region, so the file does not say how they look. ISO 8601 cannot be misread.
REGIONAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
ERA_YEAR = re.compile(r"\[\$-(?:ja-JP[^\]]*|411|404|zh-TW)\]g*e+", re.IGNORECASE)
"""Without its era, such a year would be a wrong one. It is written in full."""
OWN_DIGITS = re.compile(r"[^\[]*[1-9]")
PLAIN_NUMBER = re.compile(r"-?[\d.,]+")
# The built-in formats that differ from one East Asian region to the next.
REGIONAL_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd") | {32: "h:mm", 33: "h:mm:ss"}
# openpyxl's copies of these two lack their separators.
CORRECTED_FORMATS = {44: '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', 47: "mm:ss.0"}
CACHED_NUMBERS = 50_000


def standard_formats() -> dict[int, str]:
    """The formats that a workbook names only by their number."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    return {**BUILTIN_FORMATS, **CORRECTED_FORMATS, **REGIONAL_FORMATS}


def number_formatter(from_1904: bool) -> Callable[[str, str], str]:
    """`displayed_number` with a cache, so that cells which show the same number share one string."""
    return lru_cache(CACHED_NUMBERS)(partial(displayed_number, from_1904=from_1904))


def displayed_number(value: str, number_format: str, from_1904: bool) -> str:
    try:
        number = float(value)
    except ValueError:
        return value
    # How much of a General number shows depends on its column's width. All 15 digits that Excel holds are kept.
    general = value if value.isdigit() else f"{number:.15g}"
    if number_format.lower() in ("general", "@"):
        return general
    number = float(general)  # Excel rounds from these digits, so 1.15 * 1.5 shows as 1.73 and not 1.72.
    layout = _fixed_point(number_format, 1 if number > 0 else -1) if RANGE[0] <= abs(number) < RANGE[1] else None
    shown = layout.show(number) if layout else _formatted(number, number_format, from_1904) or general
    # A format with digits of its own can pass 2 off as 1.02. The reader gets both.
    return f"{shown} ({general})" if OWN_DIGITS.match(number_format) and PLAIN_NUMBER.fullmatch(shown) else shown


def displayed_date(value: str, number_format: str) -> str:
    """For the ISO 8601 dates of a Strict workbook."""
    try:
        moment = datetime.fromisoformat(value).replace(tzinfo=None)
    except ValueError:
        return value
    return value if number_format == "General" else _formatted(moment, number_format, False) or value


@lru_cache(1024)
def _fixed_point(number_format: str, sign: int) -> FixedPoint | None:
    return fixed_point(number_format, sign, lambda number: _formatted(number, number_format, from_1904=False))


def _formatted(value: float | datetime, number_format: str, from_1904: bool) -> str:
    """Empty if the format hides the value or cannot show it."""
    number_format = ERA_YEAR.sub("yyyy", REGIONAL_DATES.get(number_format, number_format))
    try:
        shown = format_value(value, number_format, date1904=from_1904)
    except (ArithmeticError, LookupError, ValueError):
        return ""
    return " ".join(shown.split()) if shown.strip("#") else ""
