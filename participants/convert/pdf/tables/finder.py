"""The table finder: grids first, and then text that lines up in what is left of each column of the page."""

import re
from collections.abc import Iterator

from docsaga.participants.convert.pdf.rules import Drawing, Rule, joined
from docsaga.participants.convert.pdf.tables.aligned import aligned_tables
from docsaga.participants.convert.pdf.tables.ruled import extent, grids_in, ruled_table
from docsaga.participants.convert.pdf.tables.table import FoundTable
from docsaga.participants.convert.pdf.words import Word, lines_of, phrases_of
from docsaga.participants.convert.pdf.zones import zones_of

LEADER = re.compile(r"[.…·]{4,}$")
TYPED_RULE = re.compile(r"[-_=─━═+|]{8,}")


def find_tables(words: list[Word], drawing: Drawing) -> tuple[list[FoundTable], list[Word]]:
    """The tables, and the words outside them."""
    typed = [Rule(word.box.y, word.box.left, word.box.right) for word in words if TYPED_RULE.fullmatch(word.text)]
    if typed:
        drawing = drawing._replace(horizontal=joined(drawing.horizontal + typed))
    free = list(_without_leaders([word for word in words if word.turn % 90 == 0]))
    tables: list[FoundTable] = []
    single_rows: list[FoundTable] = []
    for grid in grids_in(drawing):
        box = extent(grid)
        inside = [word for word in free if box.holds_centre_of(word.box)]
        table = ruled_table(grid, inside) if len(inside) > 2 else None
        if table and not _is_figure(table, drawing) and not _goes_on_unruled(table, free):
            (tables if table.height > 1 else single_rows).append(table)
            free = [word for word in free if table.height == 1 or not table.box.holds_centre_of(word.box)]
    phrases = [phrase for line in lines_of(free) for phrase in phrases_of(line)]
    for zone in zones_of(phrases, [table.box for table in tables], drawing.horizontal):
        found = aligned_tables([word for phrase in zone.phrases for word in phrase.words], drawing)
        tables += [table for table in found if not _is_figure(table, drawing) and not _overlaps(table, tables)]
    # One ruled row may be the end of the table on the page before, or a stripe of one that was just found.
    for row in single_rows:
        if not any(row.box.common(table.box).area for table in tables):
            tables.append(row)
    taken = {word for table in tables for word in table.words}
    outside = set(free) - taken
    return tables, [
        word
        for word in words
        if word in outside
        or word.turn % 90
        or not (word in taken or any(table.box.holds_centre_of(word.box) for table in tables))
    ]


def _without_leaders(words: list[Word]) -> Iterator[Word]:
    """Leaves out the dots that lead the eye from a label to its value, and rules that were typed."""
    dots = [word.text == "." for word in words] + [False, False]
    for index, word in enumerate(words):
        if (dots[index] and (dots[index - 1] or dots[index + 1])) or TYPED_RULE.fullmatch(word.text):
            continue
        if word.text[-1] in ".…·" and (leader := LEADER.search(word.text)):
            if not (kept := leader.start()):
                continue
            width = min(0.6 * word.size * kept, word.box.width * kept / (kept + len(leader[0]) / 2))
            word.text, word.box = word.text[:kept], word.box._replace(right=word.box.left + width)
        elif dots[index + 1] and dots[index + 2]:
            word.text = word.text.removesuffix(".")
        yield word


def _is_figure(table: FoundTable, drawing: Drawing) -> bool:
    """Labels line up in a chart too. A tick or an icon in a cell is small, and a rounded frame is around it all."""
    em = table.cells[0].words[0].size
    shapes = [box for box in drawing.shapes if box.share_in(table.box) > 0.5 and table.box.share_in(box) < 0.9]
    return sum(box.area for box in shapes if max(box.width, box.height) > 3 * em) > 0.1 * table.box.area


def _goes_on_unruled(table: FoundTable, words: list[Word]) -> bool:
    """Whether the grid is only a header or a stripe, with more rows of figures right under it."""
    em = table.cells[0].words[0].size
    under = table.box._replace(top=table.box.bottom, bottom=table.box.bottom + 2 * em)
    lines = lines_of(word for word in words if under.holds_centre_of(word.box))
    if not lines or table.height > 3:
        return False
    phrases = phrases_of(lines[0])
    return len(phrases) >= max(2, len(table.columns) / 2) and any(phrase.is_figure for phrase in phrases)


def _overlaps(table: FoundTable, others: list[FoundTable]) -> bool:
    return any(other.box.share_in(table.box) > 0.1 for other in others)
