"""Places the cells of a Word table on its grid (ECMA-376, part 1, section 17.4)."""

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
        left, cell = _count(row, "trPr", "gridBefore", minimum=0), None
        for element in row.iterchildren(f"{W}tc"):
            span = _count(element, "tcPr", "gridSpan", minimum=1)
            if _continues(element, "vMerge") and left in above and above[left].row + above[left].rows == top:
                cell = above[left]
                cell.rows += 1
                grid.covered.append(element)
            elif cell and _continues(element, "hMerge"):
                cell.columns = left + span - cell.column
                grid.covered.append(element)
            else:
                cell = above[left] = TableCell(element, top, left, span)
                grid.cells.append(cell)
            left += span
        grid.width = max(grid.width, left + _count(row, "trPr", "gridAfter", minimum=0))
    return grid


def _continues(cell: Element, merge: str) -> bool:
    setting = child(cell, f"{W}tcPr", W + merge)
    return setting is not None and setting.get(VALUE) != "restart"


def _count(owner: Element, properties: str, name: str, minimum: int) -> int:
    return max(minimum, integer(child_attribute(owner, W + properties, W + name, name=VALUE)))
