"""The pictures, charts and shapes that float over a sheet's cells."""

from collections.abc import Iterable, Iterator

from docsaga.participants.convert.model import Paragraph, joined
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office import drawings
from docsaga.participants.convert.office.markup import XDR, first, integer
from docsaga.participants.convert.office.package_context import PackageContext, is_hidden
from docsaga.participants.convert.sheets.rows import Rows
from docsaga.participants.convert.sheets.tables import PlacedBlock


def floating_blocks(context: PackageContext, drawing_parts: Iterable[str], rows: Rows) -> list[PlacedBlock]:
    """From top to bottom."""
    found = (placed for part in drawing_parts for placed in _drawings(context, part, rows))
    return sorted(found, key=lambda placed: placed[0])


def _drawings(context: PackageContext, part: str, rows: Rows) -> Iterator[PlacedBlock]:
    """A picture that starts in or beside a filled cell belongs to that row, as in a catalogue, and joins its table."""
    if (root := context.parse(part)) is None:
        return
    for anchor in root:
        if is_hidden(anchor):
            context.notices.add(WarningCode.HIDDEN_CONTENT)
            continue
        row, column = (integer(anchor.findtext(f"{XDR}from/{XDR}{axis}")) + 1 for axis in ("row", "col"))
        pictures = joined(context.pictures_in(anchor, part), " ")
        blocks = [*drawings.figures_in(context, anchor, part), *drawings.paragraphs_in(context, anchor, part)]
        if not pictures and not blocks and first(anchor, f"{XDR}cxnSp") is None:
            context.notices.add(WarningCode.DRAWING_LEFT_OUT)
        if pictures and any(rows.get((row, column + step)) for step in (-1, 0, 1)):
            rows.set((row, column), joined([rows.get((row, column)), pictures], " "))
        elif pictures:
            blocks.insert(0, Paragraph(pictures))
        yield from ((row, block) for block in blocks)
