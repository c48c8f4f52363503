"""The pictures, charts and shapes that float over a sheet's cells."""

from collections.abc import Iterable, Iterator

from docsaga.participants.convert.model import joined
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office import drawings
from docsaga.participants.convert.office.markup import XDR, Element, first, integer
from docsaga.participants.convert.office.package_context import PackageContext, is_hidden
from docsaga.participants.convert.sheets.floating import placed
from docsaga.participants.convert.sheets.hidden_lines import Hidden
from docsaga.participants.convert.sheets.references import Position
from docsaga.participants.convert.sheets.rows import Rows
from docsaga.participants.convert.sheets.tables import PlacedBlock


def floating_blocks(
    context: PackageContext, drawing_parts: Iterable[str], rows: Rows, hidden: Hidden
) -> list[PlacedBlock]:
    return [each for part in drawing_parts for each in _drawings(context, part, rows, hidden)]


def _drawings(context: PackageContext, part: str, rows: Rows, hidden: Hidden) -> Iterator[PlacedBlock]:
    if (root := context.parse(part)) is None:
        return
    for anchor in root:
        corner = _corner(anchor, "from")
        # Two corners decide a drawing's size. Any other keeps its size, and stays in view, when its cells are hidden.
        if is_hidden(anchor) or (anchor.tag == f"{XDR}twoCellAnchor" and hidden.covers(corner, _corner(anchor, "to"))):
            context.notices.add(WarningCode.HIDDEN_CONTENT)
            continue
        pictures = joined(context.pictures_in(anchor, part), " ")
        blocks = [*drawings.figures_in(context, anchor, part), *drawings.paragraphs_in(context, anchor, part)]
        if not pictures and not blocks and first(anchor, f"{XDR}cxnSp") is None:
            context.notices.add(WarningCode.DRAWING_LEFT_OUT)
        yield from placed(corner, pictures, blocks, rows, hidden)


def _corner(anchor: Element, name: str) -> Position:
    """A drawing that ends at the very edge of a cell does not reach into it."""

    def number(axis: str) -> int:
        is_inside = name == "from" or integer(anchor.findtext(f"{XDR}{name}/{XDR}{axis}Off")) > 0
        return integer(anchor.findtext(f"{XDR}{name}/{XDR}{axis}")) + is_inside

    return number("row"), number("col")
