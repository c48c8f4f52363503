"""The records of a binary workbook ([MS-XLSB], section 2.4), and a sheet's records without its hidden cells."""

import struct
from collections.abc import Iterable, Iterator

from docsaga.participants.convert.sheets.hidden_lines import Hidden, Lines, Span, hidden_by_hand

Record = tuple[int, bytes]
"""Its type and its data."""

ROW, BLANK, COLUMNS, AUTO_FILTER, FILTER_COLUMN, MERGE = 0, 1, 60, 161, 163, 176
CELLS = (*range(1, 12), 62)
SHORT_CELLS = range(12, 19)
"""They stand in the next column, and are otherwise like the types from 1 on."""
ROW_HEADER = struct.Struct("<I4xHH")
COLUMN_INFO = struct.Struct("<III4xH")
RANGE = struct.Struct("<IIII")
ROW_IS_HIDDEN = 0x1000


def records(part: bytes) -> Iterator[Record]:
    position = 0
    while position < len(part):
        kind, position = _variable_integer(part, position)
        size, position = _variable_integer(part, position)
        yield kind, part[position : position + size]
        position += size


def without_hidden_cells(sheet: bytes, tables: Iterable[bytes]) -> tuple[bytes, Hidden, bool]:
    """The sheet as if they had been deleted, what was hidden, and whether that held anything. Raises `struct.error`."""
    rows, columns, merges = [], [], {}
    for kind, data in records(sheet):
        if kind == ROW:
            index, height, flags = ROW_HEADER.unpack_from(data)
            is_shut = bool(flags & 0x2000) and not height
            rows.append(Lines(index + 1, index + 1, bool(flags & ROW_IS_HIDDEN) or is_shut, flags >> 8 & 7))
        elif kind == COLUMNS:
            first, last, width, flags = COLUMN_INFO.unpack_from(data)
            columns.append(Lines(first + 1, last + 1, bool(flags & 1) or not width, flags >> 8 & 7))
        elif kind == MERGE:
            top, bottom, left, right = (index + 1 for index in RANGE.unpack_from(data))
            merges[top, left] = (bottom, right)
    if not any(each.is_hidden for each in (*rows, *columns)):
        return sheet, Hidden(), False
    filtered = [span for part in (sheet, *tables) for span in _filtered_rows(part)]
    hidden = Hidden(hidden_by_hand(rows, filtered), hidden_by_hand(columns))
    kept: list[bytes] = []
    row = column = written_row = 0
    has_content = False
    for kind, data in records(sheet):
        if kind in SHORT_CELLS:
            kind, data = kind - SHORT_CELLS.start + BLANK, struct.pack("<I", column) + data
        if kind == ROW:
            index, height, flags = ROW_HEADER.unpack_from(data)
            row, column = index + 1, 0
            if (number := hidden.rows.renumbered(row)) != written_row:
                header = ROW_HEADER.pack(number - 1, height or 1, flags & ~ROW_IS_HIDDEN)
                kept.append(packed(kind, header + data[ROW_HEADER.size :]))
                written_row = number
        elif kind in CELLS:
            column = struct.unpack_from("<I", data)[0] + 1
            if hidden.covers((row, column), merges.get((row, column), (row, column))):
                has_content |= kind != BLANK
            elif kind != BLANK:
                kept.append(packed(kind, struct.pack("<I", hidden.columns.renumbered(column) - 1) + data[4:]))
        elif kind == MERGE:
            top, bottom, left, right = (index + 1 for index in RANGE.unpack_from(data))
            if not hidden.covers((top, left), (bottom, right)):
                (top, left), (bottom, right) = hidden.renumbered((top, left)), hidden.renumbered_end((bottom, right))
                kept.append(packed(kind, RANGE.pack(top - 1, bottom - 1, left - 1, right - 1)))
        elif kind != COLUMNS:
            kept.append(packed(kind, data))
    return b"".join(kept) if has_content else sheet, hidden, has_content


def _filtered_rows(part: bytes) -> Iterator[Span]:
    """A filter without a condition hides nothing."""
    span = (0, 0)
    for kind, data in records(part):
        if kind == AUTO_FILTER:
            header, last, _, _ = RANGE.unpack_from(data)
            span = (header + 2, last + 1)
        elif kind == FILTER_COLUMN:
            yield span


def _variable_integer(part: bytes, start: int) -> tuple[int, int]:
    """Seven bits in each of up to four bytes, the lowest first. Returns the position after it too."""
    value = 0
    for index, byte in enumerate(part[start : start + 4]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    return value, start + 4


def packed(kind: int, data: bytes) -> bytes:
    header = bytearray()
    for value in (kind, len(data)):
        while value > 0x7F:
            header.append(value & 0x7F | 0x80)
            value >>= 7
        header.append(value)
    return bytes(header) + data
