"""Reads the tables that have no grid, from runs of lines whose phrases stand in columns."""

import re
from collections.abc import Iterator
from itertools import pairwise

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.rules import Drawing, Rule
from docsaga.participants.convert.pdf.tables.columns import Columns, Line
from docsaga.participants.convert.pdf.tables.headers import header_cells, split_at_gutters
from docsaga.participants.convert.pdf.tables.rows import Cells, rows_of
from docsaga.participants.convert.pdf.tables.table import FoundCell, FoundTable, compact
from docsaga.participants.convert.pdf.words import BULLET, CAPTION, Phrase, Word, is_marker, lines_of, phrases_of
from docsaga.participants.convert.pdf.zones import is_prose

LABEL = re.compile(r"\(?\d{1,3}(?:\.\d{1,3})*[.)]?|\W{1,3}|[a-z]")
"""The number of a section, a clause or a footnote."""
YEAR = re.compile(r"\W*(?:19|20)\d\d(?:\W+\d{1,4})?\W*")
HEADER_LINES = 8


def aligned_tables(words: list[Word], drawing: Drawing) -> Iterator[FoundTable]:
    """The words are those of one zone."""
    lines = [_with_marker_joined(phrases_of(line, drawing.vertical_borders(line[0].box.y))) for line in lines_of(words)]
    lines = _with_offset_lines_joined(lines)
    boxes = [bounding_box(phrase.box for phrase in line) for line in lines]
    free = 0
    while run := _next_run(lines, boxes, free):
        box = bounding_box(boxes[run.start : run.stop])
        rules = [rule for rule in drawing.horizontal if rule.overlap(box.left, box.right)]
        whole = _with_edge_lines(lines, boxes, run, free, rules)
        table = _table(lines[whole.start : whole.stop], rules)
        if table:
            yield table
        free = whole.stop if table else run.stop


def _with_marker_joined(line: Line) -> Line:
    """A list's item, a numbered heading and a caption each have a gap, but are no rows."""
    first = line[0]
    if len(line) == 2 and not line[1].is_numeric:
        numbered = LABEL.fullmatch(first.text) and (line[1].length > 5 or "." in first.text)
        if is_marker(first.text) or numbered or CAPTION.match(first.text):
            return [Phrase(first.words + line[1].words)]
    joined = [first]
    for phrase in line[1:]:
        last = joined[-1]
        if BULLET.fullmatch(last.text) and not last.is_numeric and phrase.box.left - last.box.right < 2.5 * last.size:
            joined[-1] = Phrase(last.words + phrase.words) if phrase.length > 1 else last
            joined += [] if phrase.length > 1 else [phrase]
        else:
            joined.append(phrase)
    return joined


def _with_offset_lines_joined(lines: list[Line]) -> list[Line]:
    """A cell that is centred beside one with an even number of lines stands half a line off them."""
    joined = lines[:1]
    for line in lines[1:]:
        above, em = joined[-1], line[0].size
        both = sorted(above + line, key=lambda phrase: phrase.box.left)
        overlaps = line[0].box.top < min(phrase.box.bottom for phrase in above) - 0.25 * em
        if overlaps and all(one.box.right + em / 2 < other.box.left for one, other in pairwise(both)):
            joined[-1] = both
        else:
            joined.append(line)
    return joined


def _next_run(lines: list[Line], boxes: list[Box], start: int) -> range | None:
    """From a line of several phrases to the last such line before prose, a caption, a wide gap or a new header."""
    first = next((index for index in range(start, len(lines)) if len(lines[index]) > 1), None)
    if first is None:
        return None
    last, box, second_column = first, boxes[first], lines[first][1].box.left
    has_numbers = False
    for index in range(first + 1, len(lines)):
        line, em = lines[index], lines[index][0].size
        gap = boxes[index].top - boxes[index - 1].bottom
        if gap > 3 * em or CAPTION.match(line[0].text):
            break
        if len(line) == 1:
            crosses = boxes[index].left < second_column - em and boxes[index].right > second_column + em
            is_prose_line = crosses and line[0].length > 5 and boxes[index].right > box.x
            if (is_prose_line and not _is_group_label(lines, boxes, index)) or index - last > HEADER_LINES:
                break
            continue
        numbers = any(phrase.is_numeric and not YEAR.fullmatch(phrase.text) for phrase in line[1:])
        blank = max(below.top - above.bottom for above, below in pairwise(boxes[last : index + 1]))
        starts_anew = not numbers or line[0].text == lines[first][0].text
        if has_numbers and blank > 0.9 * em and starts_anew and blank > 1.5 * _usual_gap(boxes[first : last + 1]):
            break
        last, box, has_numbers = index, bounding_box([box, boxes[index]]), has_numbers or numbers
        if line[0].box.left < box.left + 3 * em:
            second_column = line[1].box.left
    return range(first, last + 1)


def _is_group_label(lines: list[Line], boxes: list[Box], index: int) -> bool:
    """Whether a long line stands closely between two rows that have the same columns of numbers."""
    if index + 1 == len(lines) or len(lines[index - 1]) != len(lines[index + 1]):
        return False
    pairs = list(zip(lines[index - 1], lines[index + 1], strict=True))[1:]
    is_close = boxes[index + 1].top - boxes[index - 1].bottom < 3 * lines[index][0].size
    return (
        is_close
        and any(a.is_numeric and b.is_numeric for a, b in pairs)
        and all(a.box.intersection(b.box).width > 0 for a, b in pairs)
    )


def _usual_gap(boxes: list[Box]) -> float:
    gaps = sorted(below.top - above.bottom for above, below in pairwise(boxes))
    return gaps[len(gaps) // 2] if gaps else 0


def _with_edge_lines(lines: list[Line], boxes: list[Box], run: range, free: int, rules: list[Rule]) -> range:
    """Adds the lines of one phrase that belong to the table: headings above it, and the end of its last row."""
    box, em = bounding_box(boxes[run.start : run.stop]), lines[run.start][0].size
    borders = _borders(rules, box, em)
    stub = min((line[0].box for line in lines[run.start : run.stop] if len(line) > 1), key=lambda box: box.left)
    start, stop = run.start, run.stop
    while start > free and run.start - start < 4:
        above, below = boxes[start - 1], boxes[start]
        if below.top - above.bottom > 1.2 * em or any(above.y < y < below.y for y in borders):
            break
        is_framed = any(0 < above.y - y < 3 * em for y in borders) and above.width < 0.5 * box.width
        over_values = above.left > stub.right and abs(above.x - box.x) > em and above.right < box.right + 2 * em
        if CAPTION.match(lines[start - 1][0].text) or not (is_framed or over_values):
            break
        start -= 1
    columns = Columns(lines[run.start : run.stop])
    while stop < len(lines) and len(lines[stop]) == 1 and not CAPTION.match(lines[stop][0].text):
        above, below = boxes[stop - 1], boxes[stop]
        if below.top - above.bottom > 0.5 * em or any(above.y < y < below.y for y in borders):
            break
        touched = columns.touched(below)
        is_framed = any(0 < y - below.y < 3 * em for y in borders)
        if len(touched) != 1 or not (touched.start or is_framed or lines[stop][0].text[0].islower()):
            break
        stop += 1
    return range(start, stop)


def _borders(rules: list[Rule], box: Box, em: float) -> list[float]:
    """The heights of the rules that run across the whole table."""
    wide = [rule for rule in rules if rule.overlap(box.left, box.right) > 0.8 * box.width]
    return [rule.position for rule in wide if rule.start < box.left + 1.5 * em]


def _table(lines: list[Line], rules: list[Rule]) -> FoundTable | None:
    if sum(len(line) > 1 for line in lines) < 2:
        return None
    box, em = bounding_box(phrase.box for line in lines for phrase in line), lines[0][0].size
    rules = [rule for rule in rules if box.top - 1.5 * em < rule.position < box.bottom + 1.5 * em]
    borders = _borders(rules, box, em)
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
    return compact(box, cells, columns.edges, confident=crossing <= 0.25 * sum(len(line) > 1 for line in body))


def _header_lines(lines: list[Line], borders: list[float], box: Box) -> int:
    """The header ends at a rule across the table, or else before the first labelled numbers."""
    levels = [line[0].box.y for line in lines]
    values = [
        index
        for index, line in enumerate(lines)
        if line[0].box.left < box.left + box.width / 5
        and any(phrase.is_numeric and not YEAR.fullmatch(phrase.text) for phrase in line[1:])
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
    in_stub = [line[0].box.left < box.left + 2 * line[0].size for line in lines]
    while count > 1 and len(lines[count - 1]) == 1 and in_stub[count - 1]:
        count -= 1
    # A cell that is centred on its row starts above the row's label.
    while count > 1 and len(lines[count - 1]) == 1 and any(phrase.text[0].islower() for phrase in lines[count][1:]):
        count -= 1
    # Rows with a label but no numbers are no headings.
    full = [index for index in range(count) if in_stub[index] and len(lines[index]) > 1]
    if len(full) > 1 and not lines[full[1]][0].text[0].islower() and not lines[full[1]][0].bold:
        return full[1]
    return count or int(len(lines[0]) == 1)


def _by_column(line: Line, columns: Columns) -> Cells:
    found: dict[int, list[Word]] = {}
    for phrase in line:
        for part in split_at_gutters(phrase, columns) if len(line) > 1 else [phrase]:
            span = columns.of(part.box)
            found.setdefault(0 if len(line) == 1 and len(span) > 1 else span.start, []).extend(part.words)
    return {column: Phrase(words) for column, words in found.items()}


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
    if len(bands) > 2 and sum(len(found) == 1 for found in rows) >= len(bands) / 2:
        rows = [found if sum(map(_has_number, found)) > 1 else [band] for band, found in zip(bands, rows, strict=True)]
    return [row for found in rows for row in found]


def _has_number(row: list[Cells]) -> bool:
    return any(phrase.is_numeric for line in row for column, phrase in line.items() if column)


def _is_table(lines: list[Cells], rows: list[list[Cells]], width: int, is_ruled: bool, has_header: bool) -> bool:
    """Lists, addresses and columns of prose line up too. The less a table is marked as one, the more rows it needs."""
    full = [row for row in rows if len({column for line in row for column in line}) > 1]
    by_column = [[line[column] for line in lines if column in line] for column in range(width)]
    if len(full) < 0.4 * len(rows) or sum(len(column) >= min(2, len(full)) for column in by_column) < 2:
        return False
    if all(is_prose(column) or all(is_marker(phrase.text) for phrase in column) for column in by_column):
        return is_ruled and has_header and len(full) > 2
    with_numbers = sum(map(_has_number, full)) >= 0.6 * len(full)
    is_monospaced = all(phrase.words[0].font.monospaced for line in lines for phrase in line.values())
    if is_monospaced and width < 3 and not (with_numbers or has_header):
        return False  # A program's text.
    evidence = is_ruled + has_header + with_numbers + (width > 2)
    return len(full) >= (float("inf"), 3, 2, 2, 1)[evidence] or (evidence == 0 and len(full) > max(3, 0.7 * len(rows)))
