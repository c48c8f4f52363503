"""Reads CSV and TSV as one sheet, whose values stay as they were typed."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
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
AMOUNT = re.compile(
    r"[-+(]?(?:[$£€] ?)?-?(?:\d+(?:[. \xa0\u202f']\d{3})*,\d+|\d{1,3}(?:,\d{3})+(?:\.\d+)?)\s?[^\d,]{0,4}"
)
"""A number with a decimal comma or with commas between its thousands, and perhaps a short unit."""
BACKSLASH_ESCAPE = re.compile(r'\\([\\"])')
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
    """The one that gives the most rows of one width. `csv.Sniffer` and CleverCSV split a single column of text."""
    lines = list(islice(filter(str.strip, StringIO(text)), SAMPLE_ROWS))

    def fit(delimiter: str) -> int:
        # Each line by itself too, since a stray quotation mark would swallow the others.
        readings = csv.reader(StringIO(text), delimiter=delimiter), _single_lines("".join(lines), delimiter)
        return max(_rows_of_one_width([len(row) for row in islice(filter(None, r), SAMPLE_ROWS)]) for r in readings)

    delimiters = DELIMITERS.replace(",", "") if _is_column_of_amounts(lines) else DELIMITERS
    fits = {delimiter: fit(delimiter) for delimiter in delimiters}
    return max(fits, key=fits.__getitem__) if any(fits.values()) or "," not in fits else ","


def _rows_of_one_width(widths: list[int]) -> int:
    divided = Counter(width for width in widths if width > 1)
    return max(divided.values(), default=0) if divided.total() >= min(2, len(widths)) else 0


def _is_column_of_amounts(lines: list[str]) -> bool:
    """Whether the header has one cell, and all commas under it are within numbers."""
    divided = [line.strip() for line in lines if "," in line]
    return bool(divided) and "," not in lines[0] and all(map(AMOUNT.fullmatch, divided))


def _read(text: str, delimiter: str, context: Context) -> ReadResult:
    rows, count = Rows(), 0
    for number, values in enumerate(_records(text, delimiter), 1):
        columns = [column for column, value in enumerate(values, 1) if value.strip()]
        context.check_cells(count := count + len(columns))
        rows.add(number, columns, filter(None, map(str.strip, values)))
    return [block for _, block in TableFinder(context.settings).blocks(rows)], engine_name("docsaga")


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    """Quotation marks are read as RFC 4180 says, unless another reading leaves fewer rows out of shape."""
    # A space after a closing mark is no sign that the marks mean something else.
    tidy = re.sub(rf'" ++(?=[{re.escape(delimiter)}\n])', '"', text)
    if '"' not in text or not (faults := _faults(_reader(tidy, delimiter, strict=True))):
        return _quoted(text, delimiter)
    readings: list[tuple[int, Callable[[], Iterator[list[str]]]]] = [(faults, lambda: _quoted(text, delimiter))]
    if '\\"' in text:  # As databases export it.
        doubled = BACKSLASH_ESCAPE.sub(lambda found: '""' if found[1] == '"' else "\\", text)
        readings.append((_faults(_reader(doubled, delimiter, strict=True)), lambda: _quoted(doubled, delimiter)))
    if not _may_be_cut_short(text, delimiter):
        readings.append((_faults(_single_lines(text, delimiter)), lambda: _single_lines(text, delimiter)))
    return min(readings, key=lambda reading: reading[0])[1]()


def _reader(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict)


def _faults(records: Iterator[list[str]]) -> int:
    """The records that are badly quoted, or of another width than most."""
    widths: Counter[int] = Counter()
    errors = 0
    while True:
        try:
            for record in filter(None, records):
                widths[len(record)] += 1
        except csv.Error:  # The reader goes on at the next line.
            errors += 1
        else:
            return errors + widths.total() - max(widths.values(), default=0)


def _may_be_cut_short(text: str, delimiter: str) -> bool:
    """Whether the last line has no end, and opens a quotation that it does not close."""
    last = text.rpartition("\n")[2]
    return bool(last) and next(_reader(f"{last}\n{LAST_LINE}", delimiter))[-1].endswith(LAST_LINE)


def _single_lines(text: str, delimiter: str) -> Iterator[list[str]]:
    """For programs that quote nothing. Each line is a record, and only marks around a whole cell are not text."""
    mark = re.escape(delimiter)
    cell = re.compile(rf' *+"([^"]*+(?:""[^"]*+)*+)" *{mark}|([^{mark}]*){mark}')
    for line in StringIO(text):
        cells = cell.findall(line.rstrip("\n") + delimiter) if line != "\n" else []
        yield [quoted.replace('""', '"') or bare for quoted, bare in cells]


def _quoted(text: str, delimiter: str) -> Iterator[list[str]]:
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
