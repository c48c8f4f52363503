"""The table finder: grids first, and then text that lines up in what is left of each column of the page."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.rules import Drawing, Rule, joined
from docsaga.participants.convert.pdf.tables.aligned import aligned_tables
from docsaga.participants.convert.pdf.tables.ruled import extent, grids_in, ruled_table
from docsaga.participants.convert.pdf.tables.table import FoundTable
from docsaga.participants.convert.pdf.words import Word, lines_of, phrases_of
from docsaga.participants.convert.pdf.zones import zones_of

LEADER = re.compile(r"[.…·]{4,}$")
NEARBY_POINTS = 30
RULE_CHARACTERS = "-_=─━═+|"


def find_tables(words: list[Word], drawing: Drawing) -> tuple[list[FoundTable], list[Word]]:
    """The tables, and the words outside them."""
    typed = [Rule(word.box.y, word.box.left, word.box.right) for word in words if _is_typed_rule(word)]
    if typed:
        drawing = drawing._replace(horizontal=joined(drawing.horizontal + typed))
    content = list(_without_leaders([word for word in words if word.rotation % 90 == 0]))
    grids = _read_grids(content, drawing)
    tables = [table for table in grids.tables if table.height > 1]
    lines = lines_of(grids.other_words)
    phrases = [phrase for line in lines for phrase in phrases_of(line)]
    has_gaps = len(phrases) > len(lines) or bool(drawing.vertical)
    for zone in zones_of(phrases, [table.box for table in tables], drawing.horizontal) if has_gaps else []:
        for table in aligned_tables([word for phrase in zone.phrases for word in phrase.words], drawing):
            if not (_is_chart(table, drawing) or _is_boxed(table, grids.frames) or _overlaps(table, tables)):
                tables.append(table)
    # One ruled row may be the end of the table on the page before, or a stripe of one that was just found.
    for row in grids.tables:
        if row.height == 1 and not any(row.box.intersection(table.box).area for table in tables):
            tables.append(row)
    taken = {word for table in tables for word in table.words}
    leaders = [word for word in set(words).difference(content) if word.rotation % 90 == 0] if tables else []
    taken |= {word for word in leaders if any(table.box.contains_centre_of(word.box) for table in tables)}
    return tables, [word for word in words if word not in taken]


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
    words = sorted(words, key=lambda word: word.box.y)
    heights = [word.box.y for word in words]
    used: set[Word] = set()
    for grid in grids:
        box = extent(grid)
        near = words[bisect(heights, box.top - NEARBY_POINTS) : bisect(heights, box.bottom + NEARBY_POINTS)]
        near = [word for word in near if box.left <= word.box.x <= box.right and word not in used]
        inside = [word for word in near if box.top <= word.box.y <= box.bottom]
        if _is_diagram(grid):
            used.update(inside)
        elif len(inside) < 3 or (table := ruled_table(grid, inside)) is None:
            frames += [box] if inside and len(grid.vertical) > 1 else []
        elif not _is_chart(table, drawing) and not _continues_without_rules(table, near):
            tables.append(table)
            used.update(table.words if table.height > 1 else [])
    return _Grids(tables, frames, [word for word in words if word not in used])


def _is_typed_rule(word: Word) -> bool:
    return word.text[0] in RULE_CHARACTERS and len(word.text) >= 8 and not word.text.strip(RULE_CHARACTERS)


def _without_leaders(words: list[Word]) -> Iterator[Word]:
    """Leaves out the dots that lead the eye from a label to its value, and rules that were typed."""
    dots = [word.text == "." for word in words] + [False, False]
    for index, word in enumerate(words):
        if (dots[index] and (dots[index - 1] or dots[index + 1])) or _is_typed_rule(word):
            continue
        if word.text[-1] in ".…·" and (leader := LEADER.search(word.text)):
            if not (kept := leader.start()):
                continue
            width = min(0.6 * word.size * kept, word.box.width * kept / (kept + len(leader[0]) / 2))
            word.text, word.box = word.text[:kept], word.box._replace(right=word.box.left + width)
        elif dots[index + 1] and dots[index + 2]:
            word.text = word.text.removesuffix(".")
        yield word


def _is_diagram(grid: Drawing) -> bool:
    """Boxes that are joined by lines have no rule that runs across them all."""
    return len(grid.vertical) > 3 and max(rule.length for rule in grid.horizontal) < 0.6 * extent(grid).width


def _is_boxed(table: FoundTable, frames: list[Box]) -> bool:
    """Whether most of its cells are in frames of their own, with wide spaces between those."""
    own = [frame for frame in frames if table.box.contains_centre_of(frame) and frame.width < table.box.width / 2]
    return len(own) > max(2, len(table.cells) / 2) and sum(frame.area for frame in own) < 0.7 * bounding_box(own).area


def _is_chart(table: FoundTable, drawing: Drawing) -> bool:
    """Labels line up in a chart too. A tick or an icon in a cell is small, and a rounded frame is around it all."""
    em = table.cells[0].words[0].size
    shapes = [box for box in drawing.shapes if box.share_in(table.box) > 0.5 and table.box.share_in(box) < 0.9]
    return sum(box.area for box in shapes if max(box.width, box.height) > 3 * em) > 0.1 * table.box.area


def _continues_without_rules(table: FoundTable, words: list[Word]) -> bool:
    """Whether the grid is only a header, a stripe or another part of a table, with more rows right beside it."""
    box, em, width = table.box, table.cells[0].words[0].size, len(table.columns)
    over, under = (
        box._replace(top=box.top - em, bottom=box.top),
        box._replace(top=box.bottom, bottom=box.bottom + 1.5 * em),
    )
    for strip in (over, under):
        for phrases in map(phrases_of, lines_of(word for word in words if strip.contains_centre_of(word.box))):
            columns = {bisect(table.columns, (phrase.box.x, 0)) for phrase in phrases}
            has_numbers = any(phrase.is_numeric for phrase in phrases)
            if len(columns) >= max(3, 0.7 * width) or (has_numbers and table.height <= 3 and len(columns) > width / 2):
                return True
    return False


def _overlaps(table: FoundTable, others: list[FoundTable]) -> bool:
    return any(other.box.share_in(table.box) > 0.1 for other in others)
