"""Places the cells of a Word table on its grid (ECMA-376, part 1, section 17.4)."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from docsaga.participants.convert.office.markup import Element, W, child, child_attribute, integer
from docsaga.participants.convert.office.word.styles import VALUE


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
        for element, left, span in cells_of(row):
            if continues(element, "vMerge") and left in above and above[left].row + above[left].rows == top:
                cell = above[left]
                cell.rows += 1
                grid.covered.append(element)
            elif cell and continues(element, "hMerge"):
                cell.columns = left + span - cell.column
                grid.covered.append(element)
            else:
                cell = above[left] = TableCell(element, top, left, span)
                grid.cells.append(cell)
        grid.width = max(grid.width, left + span + _count(row, "trPr", "gridAfter", minimum=0))
    return grid


def cells_of(row: Element) -> Iterator[tuple[Element, int, int]]:
    """Each with its first column, and the number of its columns."""
    left = _count(row, "trPr", "gridBefore", minimum=0)
    for cell in row.iterchildren(f"{W}tc"):
        span = _count(cell, "tcPr", "gridSpan", minimum=1)
        yield cell, left, span
        left += span


def continues(cell: Element, merge: str) -> bool:
    setting = child(cell, f"{W}tcPr", W + merge)
    return setting is not None and setting.get(VALUE) != "restart"


def _count(owner: Element, properties: str, name: str, minimum: int) -> int:
    return max(minimum, integer(child_attribute(owner, W + properties, W + name, name=VALUE)))
