"""Reads the tables that have no grid, from runs of lines whose phrases stand in columns."""

import re
from collections.abc import Iterator
from itertools import pairwise

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.lines import phrases_by_line, phrases_of
from docsaga.participants.convert.pdf.rules import Drawing, Rule
from docsaga.participants.convert.pdf.tables.columns import Columns, Line
from docsaga.participants.convert.pdf.tables.headers import header_cells, split_at_gutters
from docsaga.participants.convert.pdf.tables.neighbours import gutter_between_blocks
from docsaga.participants.convert.pdf.tables.rows import Cells, rows_of
from docsaga.participants.convert.pdf.tables.runs import HEADER_LINES, PADDING_EMS, Lines, borders_of, has_figures
from docsaga.participants.convert.pdf.tables.table import FoundCell, FoundTable, compact
from docsaga.participants.convert.pdf.words import (
    BULLET,
    CAPTION,
    CHECK_BOXES,
    INDENT_EMS,
    LEVEL_EMS,
    NEAR_EMS,
    SENTENCE_WORDS,
    SERIES,
    SPACE_EMS,
    Phrase,
    Word,
    is_marker,
    phrase_of,
)
from docsaga.participants.convert.pdf.zones import is_prose

LABEL = re.compile(r"\(?\d{1,3}(?:\.\d{1,3})*[.)]?|\W{1,3}|[a-z]")
"""The number of a section, a clause or a footnote."""
TAB_STOP_EMS = 0.03
"""Words that start at one tab stop are level to within rounding, as words of prose hardly ever are."""
STUB_SHARE = 0.2
"""Of a table's width: the label of a row starts within it."""
CROSSING_SHARE = 0.25
"""Of a table's lines. If more run over its gutters, its columns are in doubt."""
FULL_ROWS_SHARE = 0.4
"""Of a table's rows, at least so many have two cells. The others are the labels of groups."""
FIGURE_ROWS_SHARE = 0.6
"""A table is one of figures if so many of those rows have one."""
MIN_ROWS = (4, 3, 2, 2, 1)
"""By how many of these a table has: rules, a header, figures, and a third column."""
UNMARKED_ROWS_SHARE = 0.7
"""Of the rows of a table with none of them, so many must have two cells."""


def aligned_tables(zone: list[Line], drawing: Drawing) -> Iterator[FoundTable]:
    found = list(map(_with_marker_joined, zone))
    lines = Lines(_with_offset_lines_joined(_split_at_tab_stops(found)), drawing.horizontal)
    free = 0
    while run := lines.next_run(free):
        rules, block = lines.rules_across(run), lines.with_lines_under(run)
        box, em = bounding_box(lines.boxes[run.start : run.stop]), lines.lines[run.start][0].size
        is_ruled = any(box.top < y < box.bottom for y in borders_of(rules, box, em))
        if not is_ruled and (gutter := gutter_between_blocks(lines.lines[block.start : block.stop])) is not None:
            inside = [
                word for line in lines.lines[block.start : block.stop] for phrase in line for word in phrase.words
            ]
            for on_left in (True, False):
                side = [word for word in inside if (word.box.x < gutter) == on_left]
                yield from aligned_tables(phrases_by_line(side, drawing), drawing)
            free = block.stop
            continue
        whole = lines.with_edge_lines(run, free)
        if table := _table(lines.lines[whole.start : whole.stop], rules):
            yield table
        free = whole.stop if table else run.stop


def _with_marker_joined(line: Line) -> Line:
    """A list's item, a numbered heading and a caption each have a gap, but are no rows."""
    first = line[0]
    if len(line) == 2 and not line[1].is_numeric:
        numbered = LABEL.fullmatch(first.text) and (line[1].length >= SENTENCE_WORDS or "." in first.text)
        if is_marker(first.text) or numbered or CAPTION.match(first.text):
            return [Phrase(first.words + line[1].words)]
    joined = [first]
    for phrase in line[1:]:
        last = joined[-1]
        is_bullet = BULLET.fullmatch(last.text) and not last.is_numeric and phrase.length > 1
        is_box = last.text in CHECK_BOXES and phrase.text not in CHECK_BOXES
        if (is_bullet or is_box) and phrase.box.left - last.box.right < INDENT_EMS * last.size:
            joined[-1] = Phrase(last.words + phrase.words)
        else:
            joined.append(phrase)
    return joined


def _split_at_tab_stops(lines: list[Line]) -> list[Line]:
    """The longest label comes as near to its value as a word to the next. The lines around show where values start."""
    stops = [[phrase.box.left for phrase in line[1:]] for line in lines]
    split = []
    for at, line in enumerate(lines):
        near = [x for other in stops[max(0, at - 1) : at + 2] for x in other]
        split.append([part for phrase in line for part in _split_at(phrase, near)] if near else line)
    return split


def _split_at(phrase: Phrase, stops: list[float]) -> list[Phrase]:
    for at, (before, word) in enumerate(pairwise(phrase.words[:SENTENCE_WORDS]), start=1):
        if before.text[-1] != ":" and word.box[0] - before.box[2] <= SPACE_EMS * word.size:
            continue
        is_value = not is_marker(before.text) and (not word.font.monospaced or word.text[0].isdigit())
        if is_value and any(abs(word.box.left - x) < TAB_STOP_EMS * word.size for x in stops):
            return [Phrase(phrase.words[:at]), Phrase(phrase.words[at:])]
    return [phrase]


def _with_offset_lines_joined(lines: list[Line]) -> list[Line]:
    """A cell that is centred beside one with an even number of lines stands half a line off them."""
    joined = lines[:1]
    for line in lines[1:]:
        above, em = joined[-1], line[0].size
        both = sorted(above + line, key=lambda phrase: phrase.box.left)
        overlaps = line[0].box.top < min(phrase.box.bottom for phrase in above) - LEVEL_EMS * em
        if overlaps and all(one.box.right + em / 2 < other.box.left for one, other in pairwise(both)):
            joined[-1] = both
        else:
            joined.append(line)
    return joined


def _table(lines: list[Line], rules: list[Rule]) -> FoundTable | None:
    if sum(len(line) > 1 for line in lines) < 2:
        return None
    box, em = bounding_box(phrase.box for line in lines for phrase in line), lines[0][0].size
    rules = [rule for rule in rules if box.top - PADDING_EMS * em < rule.position < box.bottom + PADDING_EMS * em]
    borders = borders_of(rules, box, em)
    count = _header_lines(lines, borders, box)
    header, body = lines[:count], lines[count:]
    columns = Columns(body, header)
    if len(columns) < 2:
        return None
    placed = [_by_column(line, columns) for line in body]
    rows = _rows(placed, columns, borders)
    cells = header_cells(header, columns, rules)
    depth = max((cell.row + cell.rows for cell in cells), default=0)
    for number, row in enumerate(rows, start=depth):
        for column in sorted({column for line in row for column in line}):
            cells.append(FoundCell([w for line in row if column in line for w in line[column].words], number, column))
    is_ruled_off = any(box.top < y < box.bottom for y in borders)
    has_header = bool(header) and (is_ruled_off or all(phrase.bold for phrase in header[-1]))
    if not _is_table(placed, rows, len(columns), len(borders) > 1, has_header):
        return None
    crossing = sum(len(line) > 1 and _crosses_columns(line, columns) for line in body)
    return compact(
        box, cells, columns.edges, confident=crossing <= CROSSING_SHARE * sum(len(line) > 1 for line in body)
    )


def _header_lines(lines: list[Line], borders: list[float], box: Box) -> int:
    """The header ends at a rule across the table, or else before the first labelled numbers."""
    levels = [line[0].box.y for line in lines]
    values = [
        at
        for at, line in enumerate(lines)
        if line[0].box.left < box.left + STUB_SHARE * box.width and has_figures(line)
    ]
    for count in range(1, min(HEADER_LINES + 1, len(lines))):
        is_ruled_off = any(levels[count - 1] < y < levels[count] for y in borders)
        if (
            is_ruled_off
            and sum(index < count for index in values) <= 1
            and any(len(line) > 1 for line in lines[:count])
        ):
            return count
    count = values[0] if values and values[0] <= HEADER_LINES else 1
    in_stub = [line[0].box.left < box.left + NEAR_EMS * line[0].size for line in lines]
    while count > 1 and len(lines[count - 1]) == 1 and in_stub[count - 1]:
        count -= 1
    count = _first_row_start(lines, count) if values else count
    # Rows with a label but no numbers are no headings.
    full = [index for index in range(count) if in_stub[index] and len(lines[index]) > 1]
    if len(full) > 1 and not lines[full[1]][0].text[0].islower() and not lines[full[1]][0].bold:
        return full[1]
    return count or int(len(lines[0]) == 1)


def _first_row_start(lines: list[Line], figures: int) -> int:
    """A cell that is centred on its row starts above the row's figures, and nearer to them than to the header."""
    boxes = [bounding_box(phrase.box for phrase in line) for line in lines[: figures + 1]]
    gaps = [below.top - above.bottom for above, below in pairwise(boxes)]
    start, em = figures, lines[0][0].size
    while start > 1 and len(lines[start - 1]) < len(lines[0]) and not lines[start - 1][0].bold:
        start -= 1
        if gaps[start - 1] > max(gaps[start:], default=0) + LEVEL_EMS * em:
            return start
    # With even spacing, only a sentence that goes on shows it.
    start = figures
    while start > 1 and len(lines[start - 1]) == 1 and any(phrase.text[0].islower() for phrase in lines[start]):
        start -= 1
    return start


def _by_column(line: Line, columns: Columns) -> Cells:
    found: dict[int, list[Word]] = {}
    if len(line) == 1 and len(columns.touched(line[0].box)) > 1:  # What looked like a numbered clause may be two cells.
        parts = phrases_of(line[0].words)
        line = parts if all(len(columns.touched(part.box)) == 1 for part in parts) else line
    for phrase in line:
        for part in split_at_gutters(phrase, columns) if len(line) > 1 else [phrase]:
            span = columns.of(part.box)
            found.setdefault(0 if len(line) == 1 and len(span) > 1 else span.start, []).extend(part.words)
    whole = {phrase.words[0]: phrase for phrase in line}
    return {column: phrase_of(words, whole) for column, words in found.items()}


def _crosses_columns(line: Line, columns: Columns) -> bool:
    spans = [columns.of(part.box) for phrase in line for part in split_at_gutters(phrase, columns)]
    return any(len(span) > 1 for span in spans) or len({span.start for span in spans}) < len(spans)


def _rows(lines: list[Cells], columns: Columns, borders: list[float]) -> list[list[Cells]]:
    bands = [[lines[0]]]
    for above, line in pairwise(lines):
        if any(above[min(above)].box.y < y < line[min(line)].box.y for y in borders):
            bands.append([])
        bands[-1].append(line)
    widths = [right - left for left, right in columns.edges]
    rows = [rows_of(band, widths) for band in bands]
    # Where rules part most rows, they part all but those with numbers of their own.
    if len(bands) >= SERIES and 2 * sum(len(found) == 1 or sum(map(_has_number, found)) == 1 for found in rows) >= len(
        bands
    ):
        rows = [found if sum(map(_has_number, found)) > 1 else [band] for band, found in zip(bands, rows, strict=True)]
    return [row for found in rows for row in found]


def _has_number(row: list[Cells]) -> bool:
    return any(phrase.is_numeric for line in row for column, phrase in line.items() if column)


def _is_table(lines: list[Cells], rows: list[list[Cells]], width: int, is_ruled: bool, has_header: bool) -> bool:
    """Lists, addresses and columns of prose line up too. The less a table is marked as one, the more rows it needs."""
    full = [row for row in rows if len({column for line in row for column in line}) > 1]
    by_column = [[line[column] for line in lines if column in line] for column in range(width)]
    if len(full) < FULL_ROWS_SHARE * len(rows) or sum(len(column) >= min(2, len(full)) for column in by_column) < 2:
        return False
    if all(is_prose(column) or all(is_marker(phrase.text) for phrase in column) for column in by_column):
        return is_ruled and has_header and len(full) >= SERIES
    with_numbers = sum(map(_has_number, full)) >= FIGURE_ROWS_SHARE * len(full)
    is_monospaced = all(phrase.words[0].font.monospaced for line in lines for phrase in line.values())
    if is_monospaced and width == 2 and not (with_numbers or has_header):
        return False  # A program's text.
    evidence = is_ruled + has_header + with_numbers + (width >= SERIES)
    return len(full) >= MIN_ROWS[evidence] and (evidence > 0 or len(full) > UNMARKED_ROWS_SHARE * len(rows))
