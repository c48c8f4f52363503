"""How a sheet says that rows and columns are hidden, and which rows are behind a filter."""

from collections.abc import Iterator

from docsaga.participants.convert.office.markup import TRUE, Element, S, attribute, integer
from docsaga.participants.convert.office.package import Package
from docsaga.participants.convert.sheets.hidden_lines import EVERY_ROW, Lines, Span
from docsaga.participants.convert.sheets.references import rows_of


def lines_of(element: Element, first: int, last: int, size: str) -> Lines | None:
    """For a `row` or a `col` that is hidden or in a group. One that was dragged shut has a `size` of 0."""
    is_hidden = element.get("hidden") in TRUE or element.get(size) in ("0", "0.0")
    level = element.get("outlineLevel")
    return Lines(first, last, is_hidden, integer(level)) if is_hidden or level else None


def filtered_rows(package: Package, sheet: Element, part: str, database: str) -> Iterator[Span]:
    """A filter without a condition hides nothing. `database` is the range of an advanced filter, if there is one."""
    tables = [table for table in map(package.parse, package.related(part, "table")) if table is not None]
    filters = [each for owner in (sheet, *tables) for each in owner.iterfind(f"{S}autoFilter")]
    ranges = [each.get("ref", "") for each in filters if each.find(f"{S}filterColumn/*") is not None]
    if not ranges and attribute(sheet, f"{S}sheetPr", "filterMode") in TRUE:
        ranges = [database.rpartition("!")[2]]
    for reference in ranges:
        header, last = rows_of(reference) or (0, 0)
        yield (header + 1, last) if 0 < header < last else EVERY_ROW
