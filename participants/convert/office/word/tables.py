"""Places the cells of a Word table on its grid (ECMA-376, part 1, section 17.4)."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from docsaga.participants.convert.office.markup import Element, W, child, child_attribute, integer
from docsaga.participants.convert.office.word.styles import VALUE

SPAN, VERTICAL_MERGE, HORIZONTAL_MERGE = f"{W}gridSpan", f"{W}vMerge", f"{W}hMerge"


@dataclass(slots=True)
class TableCell:
    element: Element
    row: int
    column: int
    columns: int
    rows: int = 1


@dataclass
class TableGrid:
    height: int
    width: int
    cells: list[TableCell] = field(default_factory=list)
    covered: list[Element] = field(default_factory=list)
    """The cells that are merged into another."""


def grid_of(table: Element) -> TableGrid:
    rows = table.findall(f"{W}tr")
    grid = TableGrid(len(rows), len(table.findall(f"{W}tblGrid/{W}gridCol")))
    above: dict[int, TableCell] = {}
    for top, row in enumerate(rows):
        left, span, cell = 0, 0, None
        for element, left, span, continued in cells_of(row):
            if VERTICAL_MERGE in continued and left in above and above[left].row + above[left].rows == top:
                cell = above[left]
                cell.rows += 1
                grid.covered.append(element)
            elif cell and HORIZONTAL_MERGE in continued:
                cell.columns = left + span - cell.column
                grid.covered.append(element)
            else:
                cell = above[left] = TableCell(element, top, left, span)
                grid.cells.append(cell)
        grid.width = max(grid.width, left + span + _skipped_columns(row, "gridAfter"))
    return grid


def cells_of(row: Element) -> Iterator[tuple[Element, int, int, list[str]]]:
    """Each with its first column, the number of its columns, and the kinds of merge that it continues."""
    left = _skipped_columns(row, "gridBefore")
    for cell in row.iterchildren(f"{W}tc"):
        properties = child(cell, f"{W}tcPr")
        found = () if properties is None else properties.iterchildren(SPAN, VERTICAL_MERGE, HORIZONTAL_MERGE)
        settings = {str(setting.tag): setting.get(VALUE) for setting in found}
        span = max(1, integer(settings.pop(SPAN, None)))
        yield cell, left, span, [merge for merge, value in settings.items() if value != "restart"]
        left += span


def _skipped_columns(row: Element, name: str) -> int:
    return max(0, integer(child_attribute(row, f"{W}trPr", W + name, name=VALUE)))
