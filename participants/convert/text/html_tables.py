"""The rows of an HTML table, and whether it holds data or only lays out the page."""

from itertools import groupby

from docsaga.participants.convert.office.markup import Element
from docsaga.participants.convert.text.formatting import HEADINGS
from docsaga.participants.convert.text.style_sheets import Styles

GROUP_ORDER = {"thead": 0, "tfoot": 2}
"""A browser shows the header first and the footer last. HTML 4 even wanted the footer written before the body."""
MAX_CELL_CHARACTERS = 1000
"""A cell with more, and with headings or tables in it, is a column of the page."""
NO_BORDER = frozenset({"none", "hidden", "0", "0px", "0pt", "transparent"})


def rows_of(table: Element) -> list[list[Element]]:
    own = (cell for cell in table.iter("td", "th") if next(cell.iterancestors("table", "td", "th")) is table)
    rows = [list(row) for _, row in groupby(own, lambda cell: next(cell.iterancestors("tr", "table")))]
    return sorted(rows, key=lambda row: GROUP_ORDER.get(str(next(row[0].iterancestors(*GROUP_ORDER, "table")).tag), 1))


def lays_out_page(table: Element, rows: list[list[Element]], styles: Styles) -> bool:
    cells = [cell for row in rows for cell in row]
    # Some frameworks for newsletters make their columns of `th`.
    if any(cell.tag == "th" and cell.find(".//table") is None and _text(cell) for cell in cells):
        return False
    if all(len(row) == 1 for row in rows):
        return True
    holders = [cell for cell in cells if next(cell.iterdescendants("table", *HEADINGS), None) is not None]
    if not holders:
        return False
    if table.get("role") in ("presentation", "none"):
        return True
    if sum(len(row) > 1 for row in rows) < 2 or any(len(_text(cell)) > MAX_CELL_CHARACTERS for cell in holders):
        return True
    is_ruled = table.get("border", "0") != "0" or all(_has_border(cell, styles) for cell in cells)
    return not is_ruled and not all(map(_is_label, holders))


def _is_label(cell: Element) -> bool:
    """Whether all that it holds is one heading."""
    inner = list(cell.iterdescendants("table", *HEADINGS))
    return len(inner) == 1 and inner[0].tag != "table" and _text(inner[0]) == _text(cell)


def _has_border(cell: Element, styles: Styles) -> bool:
    border = styles.of(cell).get("border", "none")
    return NO_BORDER.isdisjoint(border.split())


def _text(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())
