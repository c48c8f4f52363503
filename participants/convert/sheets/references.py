"""References to cells and ranges, such as "B3" and "$A$1:$C$9". openpyxl reads them too, but is slow to import."""

import re
from functools import lru_cache
from string import ascii_uppercase

Position = tuple[int, int]
"""Row and column, counted from 1."""

LAST_COLUMN = 18278
"""ZZZ."""
COLUMN = re.compile(r"\$*([A-Za-z]{1,3})\$*")
CORNER = r"\$?([A-Za-z]{0,3})\$?(\d{1,20})"
RANGE = re.compile(f"{CORNER}(?::{CORNER})?")


def name_of(position: Position) -> str:
    row, column = position
    letters, rest = "", min(column, LAST_COLUMN)
    while rest > 0:
        rest, index = divmod(rest - 1, len(ascii_uppercase))
        letters = ascii_uppercase[index] + letters
    return f"{letters}{row}"


@lru_cache(2**14)
def column_of(letters: str) -> int:
    """0 if there is no such column."""
    number = 0
    for letter in found[1].upper() if (found := COLUMN.fullmatch(letters)) else "":
        number = number * len(ascii_uppercase) + ascii_uppercase.index(letter) + 1
    return number


def corners_of(reference: str) -> tuple[Position, Position] | None:
    """The first and last cell of a range. None if it is not valid, or is of whole rows or columns."""
    if not (found := RANGE.fullmatch(reference)):
        return None
    first = int(found[2]), column_of(found[1])
    last = (int(found[4]), column_of(found[3])) if found[4] else first
    return (first, last) if all((*first, *last)) else None


def rows_of(reference: str) -> tuple[int, int] | None:
    """The first and last row of a range, which may be of whole rows."""
    found = RANGE.fullmatch(reference)
    return (int(found[2]), int(found[4] or found[2])) if found else None
