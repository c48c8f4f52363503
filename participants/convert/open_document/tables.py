"""The rows and columns of an OpenDocument table or sheet, and which of them are hidden."""

from collections.abc import Iterable, Iterator

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element, first, integer, replace
from docsaga.participants.convert.open_document.markup import (
    DRAW,
    PARAGRAPHS,
    STYLE,
    TABLE,
    TEXT,
    Styles,
    points,
)
from docsaga.participants.convert.sheets.hidden_lines import Hidden, HiddenLines, Span
from docsaga.participants.convert.structure import TWIPS_PER_POINT, is_shut


def remove_hidden_lines(table: Element, styles: Styles, context: Context) -> None:
    """From a table in a text or on a slide. A merged cell stays if any part of it shows."""
    rows = list(spans(_lines(table, "row"), "row"))
    shut = (span for row, span in rows if _is_hidden_row(row, styles))
    is_undisplayed = styles.get("table", table.get(f"{TABLE}style-name"), f"{TABLE}display") == "false"
    hidden_rows = [span for _, span in rows] if is_undisplayed else [*collapsed_spans(table, "row"), *shut]
    hidden = Hidden(HiddenLines(hidden_rows), HiddenLines(collapsed_spans(table, "column")))
    if not context.omits(any(hidden)):
        return
    has_content = False
    waiting: dict[int, Element] = {}
    """By column, the merged cells that started in a hidden row."""
    for row, (top, bottom) in rows:
        for cell, (left, right) in list(spans(row, "column")):
            if left in waiting and not hidden.rows.covers(top, bottom):
                replace(cell, [waiting.pop(left)])
                continue
            last = bottom + count(cell, "number-rows-spanned") - 1, right + count(cell, "number-columns-spanned") - 1
            if hidden.covers((top, left), last):
                has_content |= bool("".join(cell.itertext()).strip()) or first(cell, f"{DRAW}*") is not None
                del cell[:]
                if hidden.columns.covers(left, right):
                    replace(cell)
            elif cell.tag == f"{TABLE}table-cell":
                _shrink(cell, hidden.renumbered((top, left)), hidden.renumbered_end(last), (bottom - top, right - left))
                if hidden.rows.covers(top, bottom):
                    waiting[left] = cell
                elif hidden.columns.covers(left, right) and (covered := cell.getnext()) is not None:
                    replace(covered)
        if hidden.rows.covers(top, bottom):
            replace(row)
    if has_content:
        context.notices.add(WarningCode.HIDDEN_CONTENT)


def _shrink(cell: Element, start: tuple[int, int], end: tuple[int, int], repeats: tuple[int, int]) -> None:
    for axis, first_line, last_line, more in zip(("rows", "columns"), start, end, repeats, strict=True):
        cell.set(f"{TABLE}number-{axis}-spanned", str(max(1, last_line - first_line + 1 - more)))


def _is_hidden_row(row: Element, styles: Styles) -> bool:
    """Whether it was dragged shut, or has nothing but hidden paragraphs."""
    height = points(styles.get("table-row", row.get(f"{TABLE}style-name"), f"{STYLE}row-height"))
    is_on_slide = next(row.iterancestors(f"{DRAW}page"), None) is not None  # There a row grows with its text.
    if is_shut(height * TWIPS_PER_POINT) and not is_on_slide:
        return True
    displays = (styles.get("paragraph", p.get(f"{TEXT}style-name"), f"{TEXT}display") for p in row.iter(*PARAGRAPHS))
    return next(displays, "") == "none" and all(display == "none" for display in displays)


def collapsed_spans(table: Element, axis: str) -> Iterator[Span]:
    """The rows or columns that someone hid. What a filter hides has another `visibility`."""
    for line, span in spans(_lines(table, axis), axis):
        if line.get(f"{TABLE}visibility") == "collapse":
            groups = line.iterancestors(f"{TABLE}table-{axis}-group")
            if not any(group.get(f"{TABLE}display") == "false" for group in groups):
                yield span


def _lines(holder: Element, axis: str) -> Iterator[Element]:
    """Without those of the tables inside it."""
    line = f"{TABLE}table-{axis}"
    for child in holder.iterchildren(line, f"{line}s", f"{line}-group", f"{TABLE}table-header-{axis}s"):
        yield from (child,) if child.tag == line else _lines(child, axis)


def spans(elements: Iterable[Element], axis: str) -> Iterator[tuple[Element, Span]]:
    last = 0
    for element in elements:
        first_line, last = last + 1, last + count(element, f"number-{axis}s-repeated")
        yield element, (first_line, last)


def count(element: Element, attribute: str) -> int:
    return max(1, integer(element.get(TABLE + attribute), 1))
