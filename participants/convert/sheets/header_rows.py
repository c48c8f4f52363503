"""Judges from what cells hold whether a row of a sheet is a header, a title, or more data."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from docsaga.participants.convert.model import Text, plain
from docsaga.participants.convert.sheets.rows import DATE, NUMBER, WORDS, Row

SAMPLE_ROWS = 12
"""How many rows at the edge of a table show what its columns hold."""
NUMERIC_TEXT = re.compile(r"[^\w]{0,3}\d[\d\s.,:/'-]{0,30}[^\w]{0,3}|[^@\s]{1,64}@\S{1,255}")
"""A number, a date, a telephone number or a mail address that is saved as text. None of these heads a column."""
NO_VALUE = re.compile(r"[\W_]{0,3}|n[/.]?a\.?|tb[acd]", re.IGNORECASE)
YEAR = re.compile(r"(?:19|20)\d\d(?:[-/](?:20)?\d\d)?")
NUMERIC = "numeric"


def contents(row: Row) -> dict[int, str]:
    """`WORDS` or `NUMERIC` by column. A dash, "n/a" or a picture is neither."""
    found = {}
    for column, text, kind in zip(row.columns, row.texts, row.kinds.lower(), strict=True):
        characters = plain(text).strip()
        if kind != WORDS or NUMERIC_TEXT.fullmatch(characters):
            found[column] = NUMERIC
        elif (characters.isalpha() and len(characters) == 1) or not NO_VALUE.fullmatch(characters):
            found[column] = WORDS
    return found


def usual_contents(rows: Iterable[Row]) -> dict[int, str]:
    """What most of the rows hold in each column."""
    balance: dict[int, int] = {}
    for row in rows:
        for column, content in contents(row).items():
            balance[column] = balance.get(column, 0) + (1 if content == NUMERIC else -1)
    return {column: NUMERIC if votes >= 0 else WORDS for column, votes in balance.items()}


def are_years(texts: Sequence[Text]) -> bool:
    """Years in even steps, as they head columns or rows. Amounts that happen to be near 2000 are not so regular."""
    found = [plain(text).strip() for text in texts]
    if not found or not all(map(YEAR.fullmatch, found)):
        return False
    steps = {int(later[:4]) - int(earlier[:4]) for earlier, later in pairwise(dict.fromkeys(found))}
    return len(steps) <= 1 and all(abs(step) in (1, 2, 5, 10) for step in steps)


def is_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row names the columns of those below it: words, years or dates over numbers, or bold over plain."""
    numbers = _numeric_cells(row)
    if numbers and not _names_periods(row, below):
        return False
    own, usual = contents(row), usual_contents(below)
    over_numbers = any(usual.get(column) == NUMERIC for column in own)
    return over_numbers or (row.kinds.isupper() and bool(below) and not below[0].kinds.isupper())


def _numeric_cells(row: Row) -> list[int]:
    """The places, among the row's cells, of those that hold a number."""
    own = contents(row)
    return [index for index, column in enumerate(row.columns) if own.get(column) == NUMERIC]


def _names_periods(row: Row, below: Sequence[Row]) -> bool:
    """Years or dates are a header only if the rows below do not have them too."""
    numbers = _numeric_cells(row)
    places = {row.columns[index] for index in numbers}
    under = [
        (text, kind)
        for other in below[:2]
        for column, text, kind in zip(other.columns, other.texts, other.kinds.lower(), strict=True)
        if column in places
    ]
    if all(row.kinds[index].lower() == DATE for index in numbers):
        return any(kind == NUMBER for _, kind in under) and not any(kind == DATE for _, kind in under)
    return are_years([row.texts[index] for index in numbers]) and not all(YEAR.fullmatch(plain(t)) for t, _ in under)


def could_be_header(row: Row, below: Sequence[Row]) -> bool:
    """Also a row of words over more words, or one that counts its columns: 1, 2, 3."""
    numbers = [plain(row.texts[index]) for index in _numeric_cells(row)]
    counts = len(numbers) > 2 and numbers == [str(number + 1) for number in range(len(numbers))]
    return not numbers or counts or row.kinds.isupper() or is_header(row, below)


def continues_table(table: Sequence[Row], rows: Sequence[Row], is_plain_gap: bool) -> bool:
    """Whether `rows`, which follow a gap in the same columns, are more of the table.

    `table` is its first row and its last few. A plain gap is one empty row, with no line of text in it.
    """
    header, body, first = table[0], table[1:], rows[0]
    if first.texts == header.texts or is_header(first, rows[1:]):
        return False
    if not body:
        return could_be_header(header, rows) or contents(header) == contents(first)
    own, usual = contents(first), usual_contents(body)
    shared = [column for column in own if column in usual]
    agreeing = sum(own[column] == usual[column] == NUMERIC for column in shared)
    clashing = sum(own[column] != usual[column] for column in shared)
    if agreeing or clashing:
        return agreeing >= clashing
    # Words under words.
    if first.kinds.isupper() and not body[-1].kinds.isupper():
        return False
    known = {cell for row in body for cell in zip(row.columns, row.texts, strict=True)}
    repeats = any(cell in known for cell in zip(first.columns, first.texts, strict=True))
    has_bold_header = header.kinds.isupper() and not body[-1].kinds.isupper()
    return repeats or has_bold_header or (is_plain_gap and first.columns in (header.columns, body[-1].columns))


def has_own_labels(rows: Sequence[Row]) -> bool:
    """Whether the first column names the rows: with words, dates, years, or a count from 1."""
    left = min(row.columns[0] for row in rows)
    body = [row for row in rows if len(row.columns) > 1][1:] or rows[1:]
    labelled = [row for row in body if row.columns[0] == left]
    if not labelled or 2 * len(labelled) < len(body):
        return False
    labels = [row.texts[0] for row in labelled]
    if usual_contents(labelled).get(left) != NUMERIC or all(row.kinds[0].lower() == DATE for row in labelled):
        return True
    return len(labels) > 1 and (are_years(labels) or labels == [str(number + 1) for number in range(len(labels))])
