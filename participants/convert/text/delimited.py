"""Reads CSV and TSV as one sheet, whose values stay as they were typed."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import chain, islice

from docsaga.participants.convert.context import Context, ReadResult, engine_name
from docsaga.participants.convert.input_errors import InputError
from docsaga.participants.convert.sheets.rows import Rows
from docsaga.participants.convert.sheets.tables import TableFinder
from docsaga.participants.convert.text.decoding import decoded

DELIMITERS = "\t;,|"
"""Of two that fit equally, the first wins: between semicolons, a comma is a decimal sign."""
DECLARATION = re.compile(r'"?sep=([^"\n])"?[,;]*\n', re.IGNORECASE)
"""A first line that Excel obeys."""
SAMPLE_ROWS = 200
LAST_LINE = "\ufdd0"
"""A sentinel that is added to the file. It ends up inside a quotation that is never closed."""

csv.field_size_limit(2**31 - 1)


def read_csv(content: bytes, context: Context) -> ReadResult:
    text = decoded(content, notices=context.notices)
    if declared := DECLARATION.match(text):
        return _read("\n" + text[declared.end() :], declared[1], context)
    return _read(text, _delimiter(text), context)


def read_tsv(content: bytes, context: Context) -> ReadResult:
    text = decoded(content, notices=context.notices)
    return _read(text, "\t" if "\t" in text else _delimiter(text), context)


def _delimiter(text: str) -> str:
    """The one that gives the most rows of one width. `csv.Sniffer` is misled by titles and by decimal commas."""

    def fit(delimiter: str) -> int:
        widths = [
            len(row) for row in islice(filter(None, csv.reader(StringIO(text), delimiter=delimiter)), SAMPLE_ROWS)
        ]
        divided = Counter(width for width in widths if width > 1)
        return max(divided.values(), default=0) if divided.total() >= min(2, len(widths)) else 0

    fits = {delimiter: fit(delimiter) for delimiter in DELIMITERS}
    return max(fits, key=fits.__getitem__) if any(fits.values()) else ","


def _read(text: str, delimiter: str, context: Context) -> ReadResult:
    rows, count = Rows(), 0
    for number, values in enumerate(_records(text, delimiter), 1):
        columns = [column for column, value in enumerate(values, 1) if value.strip()]
        context.check_cells(count := count + len(columns))
        rows.add(number, columns, filter(None, map(str.strip, values)))
    return [block for _, block in TableFinder(context.settings).blocks(rows)], engine_name("docsaga")


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(chain(StringIO(text), [LAST_LINE]), delimiter=delimiter, skipinitialspace=delimiter != " ")
    line = 1
    for values in reader:
        if values == [LAST_LINE]:
            continue
        if values and values[-1].endswith(LAST_LINE):
            remedy = "If the file is incomplete, get it again. Otherwise close the quotation or double the mark."
            raise InputError("corrupt", f"has a quotation mark in line {line} that is never closed. {remedy}")
        line = reader.line_num + 1
        yield values
