"""Places the pictures, charts and shapes that float over a sheet among its tables."""

from collections.abc import Iterable, Iterator

from docsaga.participants.convert.model import Block, Paragraph, Text, joined
from docsaga.participants.convert.sheets.hidden_lines import Hidden
from docsaga.participants.convert.sheets.references import Position
from docsaga.participants.convert.sheets.rows import Rows
from docsaga.participants.convert.sheets.tables import PlacedBlock


def placed(corner: Position, pictures: Text, blocks: list[Block], rows: Rows, hidden: Hidden) -> list[PlacedBlock]:
    """A drawing's blocks, each with the number of its row among those that are shown.

    A picture that starts in or beside a filled cell belongs to that row, as in a catalogue, and is put into `rows`.
    """
    row, column = corner
    if pictures and any(rows.get((row, column + step)) for step in (-1, 0, 1)) and rows.is_shown(corner, hidden):
        rows.set(corner, joined([rows.get(corner), pictures], " "))
    elif pictures:
        blocks = [Paragraph(pictures), *blocks]
    return [(hidden.rows.renumbered(row), block) for block in blocks]


def interleaved(tables: Iterable[PlacedBlock], floating: Iterable[PlacedBlock]) -> Iterator[Block]:
    """Each floating block comes before the first table that starts below it."""
    waiting = sorted(floating, key=lambda each: each[0])[::-1]
    for top, table in tables:
        while waiting and waiting[-1][0] < top:
            yield waiting.pop()[1]
        yield table
    yield from (block for _, block in reversed(waiting))
