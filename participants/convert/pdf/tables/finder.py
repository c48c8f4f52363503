"""The table finder: grids first, and then text that lines up in what is left of each column of the page."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.lines import lines_of, phrases_by_line, phrases_of
from docsaga.participants.convert.pdf.rules import Drawing, Rule, joined
from docsaga.participants.convert.pdf.tables.aligned import aligned_tables
from docsaga.participants.convert.pdf.tables.ruled import extent, grids_in, ruled_table
from docsaga.participants.convert.pdf.tables.runs import has_figures
from docsaga.participants.convert.pdf.tables.table import FoundTable
from docsaga.participants.convert.pdf.tables.tagged import TaggedTable, tagged_table
from docsaga.participants.convert.pdf.words import SERIES, Word, WordIndex
from docsaga.participants.convert.pdf.zones import Zone, zones_of

LEADER = re.compile(r"[.…·]{4,}$")
NEARBY_POINTS = 30
"""Above and below a grid, where a row without rules may stand."""
RULE_CHARACTERS = "-_=─━═+|"
TYPED_RULE_CHARACTERS = 8
"""Fewer are a dash, or a blank to fill in."""
LETTER_EMS = 0.6
"""The widest that the letters of a word are on average."""
STRIPE_ROWS = 3
"""A grid with more rows is a table of its own, whatever figures are next to it."""
ROW_EMS = 1.5
"""From a grid's edge to the middle of the next row."""
MOST_SHARE = 0.7
"""Of the columns that a row fills, of a table's width that its longest rule has, and of its area that cells take."""
CHART_SHARE = 0.1
"""Of a table's area. With more in curves and bars it is a chart, and with more of another table in it, that table."""
AROUND_SHARE = 0.9
"""A shape that has so much of a table in it is its frame."""
ICON_EMS = 3
"""A tick or an icon in a cell is smaller."""


class Found(NamedTuple):
    tables: list[FoundTable]
    words: list[Word]
    """Those outside the tables."""
    zones: list[Zone] | None
    """Of these words and tables, if the search has found them already."""


def find_tables(words: list[Word], drawing: Drawing, tagged: Sequence[TaggedTable] = ()) -> Found:
    index = WordIndex(words if tagged else [])
    declared = [table for each in tagged if (table := tagged_table(each, index))]
    if declared:
        in_tables = {word for table in declared for word in table.words}
        words = [word for word in words if word not in in_tables]
    typed = [Rule(word.box.y, word.box.left, word.box.right) for word in words if _is_typed_rule(word)]
    if typed:
        drawing = drawing._replace(horizontal=joined(drawing.horizontal + typed))
    content = list(_without_leaders([word for word in words if word.rotation % 90 == 0]))
    grids = _read_grids(content, drawing)
    tables = declared + [table for table in grids.tables if table.height > 1]
    count, lone_rows = len(tables), [table for table in grids.tables if table.height == 1]
    lines = phrases_by_line(grids.other_words, drawing)
    phrases = [phrase for line in lines for phrase in line]
    zones = zones_of(phrases, [table.box for table in tables], drawing.horizontal)
    for zone in zones if len(phrases) > len(lines) else []:
        own = lines if len(zones) == 1 else phrases_by_line([w for p in zone.phrases for w in p.words], drawing)
        for table in aligned_tables(own, drawing):
            rows = [row for row in lone_rows if row.box.touches(table.box)]
            is_prose = len(rows) == 1 and _is_prose_beside(rows[0], table)
            if not (
                is_prose or _is_chart(table, drawing) or _is_boxed(table, grids.frames) or _overlaps(table, tables)
            ):
                tables.append(table)
    # One ruled row may be the end of the table on the page before, or a stripe of one that was just found.
    for row in lone_rows:
        if not any(row.box.intersection(table.box).area for table in tables):
            tables.append(row)
    taken = {word for table in tables for word in table.words}
    leaders = [word for word in set(words).difference(content) if word.rotation % 90 == 0] if tables else []
    taken |= {word for word in leaders if any(table.box.contains_centre_of(word.box) for table in tables)}
    others = [word for word in words if word not in taken]
    are_whole = len(tables) == count and len(others) == len(grids.other_words) and not any(w.rotation for w in others)
    return Found(tables, others, zones if are_whole else None)


class _Grids(NamedTuple):
    tables: list[FoundTable]
    frames: list[Box]
    """The boxes around text that are no tables."""
    other_words: list[Word]
    """Those that may still be in a table without a grid."""


def _read_grids(words: list[Word], drawing: Drawing) -> _Grids:
    tables, frames = [], []
    if not (grids := list(grids_in(drawing))):
        return _Grids([], [], words)
    index = WordIndex(words)
    used: set[Word] = set()
    for grid in grids:
        box = extent(grid)
        around = box._replace(top=box.top - NEARBY_POINTS, bottom=box.bottom + NEARBY_POINTS)
        near = [word for word in index.inside(around) if word not in used]
        inside = [word for word in near if box.top <= word.box.y <= box.bottom]
        if _is_diagram(grid):
            used.update(inside)
        elif len(inside) < 2 or (table := ruled_table(grid, inside)) is None:
            frames += [box] if inside and len(grid.vertical) > 1 else []
        elif not _is_chart(table, drawing) and not _continues_without_rules(table, near):
            tables.append(table)
            used.update(table.words if table.height > 1 else [])
    return _Grids(tables, frames, [word for word in words if word not in used])


def _is_typed_rule(word: Word) -> bool:
    return (
        word.text[0] in RULE_CHARACTERS
        and len(word.text) >= TYPED_RULE_CHARACTERS
        and not word.text.strip(RULE_CHARACTERS)
    )


def _without_leaders(words: list[Word]) -> Iterator[Word]:
    """Leaves out the dots that lead the eye from a label to its value, and rules that were typed."""
    dots = [word.text == "." for word in words] + [False, False]
    for index, word in enumerate(words):
        if (dots[index] and (dots[index - 1] or dots[index + 1])) or _is_typed_rule(word):
            continue
        if word.text[-1] in ".…·" and (leader := LEADER.search(word.text)):
            if not (kept := leader.start()):
                continue
            width = min(LETTER_EMS * word.size * kept, word.box.width * kept / (kept + len(leader[0]) / 2))
            word.text, word.box = word.text[:kept], word.box._replace(right=word.box.left + width)
        elif dots[index + 1] and dots[index + 2]:
            word.text = word.text.removesuffix(".")
        yield word


def _is_diagram(grid: Drawing) -> bool:
    """Boxes that are joined by lines have no rule that runs across them all."""
    return len(grid.vertical) > SERIES and max(r.length for r in grid.horizontal) < MOST_SHARE * extent(grid).width


def _is_boxed(table: FoundTable, frames: list[Box]) -> bool:
    """Whether most of its cells are in frames of their own, with wide spaces between those."""
    own = [frame for frame in frames if table.box.contains_centre_of(frame) and frame.width < table.box.width / 2]
    are_most = len(own) > max(2, len(table.cells) / 2)
    return are_most and sum(frame.area for frame in own) < MOST_SHARE * bounding_box(own).area


def _is_chart(table: FoundTable, drawing: Drawing) -> bool:
    """Labels line up in a chart too."""
    em = table.cells[0].words[0].size
    shapes = [
        box for box in drawing.shapes if table.box.contains_centre_of(box) and table.box.share_in(box) < AROUND_SHARE
    ]
    return sum(box.area for box in shapes if max(box.width, box.height) > ICON_EMS * em) > CHART_SHARE * table.box.area


def _continues_without_rules(table: FoundTable, words: list[Word]) -> bool:
    """Whether the grid is only a header, a stripe or another part of a table, with more rows right beside it."""
    box, em, width = table.box, table.cells[0].words[0].size, len(table.columns)
    over, under = (
        box._replace(top=box.top - em, bottom=box.top),
        box._replace(top=box.bottom, bottom=box.bottom + ROW_EMS * em),
    )
    for strip in (over, under):
        for phrases in map(phrases_of, lines_of(word for word in words if strip.contains_centre_of(word.box))):
            columns = {bisect(table.columns, (phrase.box.x, 0)) for phrase in phrases}
            is_stripe = table.height <= STRIPE_ROWS and any(phrase.is_numeric for phrase in phrases)
            if len(columns) >= max(SERIES, MOST_SHARE * width) or (is_stripe and len(columns) > width / 2):
                return True
    return False


def _is_prose_beside(row: FoundTable, table: FoundTable) -> bool:
    """Whether a table is only one ruled row, and paragraphs next to it of which a few lines have a gap."""
    own = set(row.words)
    lines = list(map(phrases_of, lines_of(word for word in table.words if word not in own)))
    nearest = min(lines, key=lambda line: abs(line[0].box.y - row.box.y), default=[])
    return (
        len(nearest) == 1 and 2 * sum(len(line) > 1 for line in lines) < len(lines) and not any(map(has_figures, lines))
    )


def _overlaps(table: FoundTable, others: list[FoundTable]) -> bool:
    return any(other.box.share_in(table.box) > CHART_SHARE for other in others)
