"""The pictures, charts and shapes that float over a sheet's cells."""

from collections.abc import Iterable, Iterator

from docsaga.participants.convert.model import Paragraph, joined
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office import drawings
from docsaga.participants.convert.office.markup import XDR, Element, first, integer
from docsaga.participants.convert.office.package_context import PackageContext, is_hidden
from docsaga.participants.convert.sheets.hidden_lines import Hidden
from docsaga.participants.convert.sheets.rows import Position, Rows
from docsaga.participants.convert.sheets.tables import PlacedBlock


def floating_blocks(
    context: PackageContext, drawing_parts: Iterable[str], rows: Rows, hidden: Hidden
) -> list[PlacedBlock]:
    """From top to bottom, each with the number of its row among those that are shown."""
    found = (placed for part in drawing_parts for placed in _drawings(context, part, rows, hidden))
    return sorted(found, key=lambda placed: placed[0])


def _drawings(context: PackageContext, part: str, rows: Rows, hidden: Hidden) -> Iterator[PlacedBlock]:
    """A picture that starts in or beside a filled cell belongs to that row, as in a catalogue, and joins its table."""
    if (root := context.parse(part)) is None:
        return
    for anchor in root:
        row, column = _corner(anchor, "from")
        if is_hidden(anchor) or (_shrinks_with_cells(anchor) and hidden.covers((row, column), _corner(anchor, "to"))):
            context.notices.add(WarningCode.HIDDEN_CONTENT)
            continue
        pictures = joined(context.pictures_in(anchor, part), " ")
        blocks = [*drawings.figures_in(context, anchor, part), *drawings.paragraphs_in(context, anchor, part)]
        if not pictures and not blocks and first(anchor, f"{XDR}cxnSp") is None:
            context.notices.add(WarningCode.DRAWING_LEFT_OUT)
        is_in_row = any(rows.get((row, column + step)) for step in (-1, 0, 1)) and rows.is_shown((row, column), hidden)
        if pictures and is_in_row:
            rows.set((row, column), joined([rows.get((row, column)), pictures], " "))
        elif pictures:
            blocks.insert(0, Paragraph(pictures))
        yield from ((hidden.rows.renumbered(row), block) for block in blocks)


def _shrinks_with_cells(anchor: Element) -> bool:
    """Any other drawing keeps its size, and so stays in view, when its cells are hidden."""
    return anchor.tag == f"{XDR}twoCellAnchor" and anchor.get("editAs", "twoCell") == "twoCell"


def _corner(anchor: Element, name: str) -> Position:
    """A drawing that ends at the very edge of a cell does not reach into it."""

    def number(axis: str) -> int:
        is_inside = name == "from" or integer(anchor.findtext(f"{XDR}{name}/{XDR}{axis}Off")) > 0
        return integer(anchor.findtext(f"{XDR}{name}/{XDR}{axis}")) + is_inside

    return number("row"), number("col")
