"""Reads the cells of an OpenDocument sheet, which are saved as they are displayed."""

from bisect import bisect_left
from collections.abc import Iterator

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.model import Link, Text, is_blank, joined
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element
from docsaga.participants.convert.open_document.markup import FO, HREF, OFFICE, PARAGRAPHS, STYLE, TABLE, TEXT
from docsaga.participants.convert.open_document.tables import collapsed_spans, count, spans
from docsaga.participants.convert.open_document.text_document import TextDocument, outermost_shapes
from docsaga.participants.convert.sheets.cell_fonts import NO_FONT, Font
from docsaga.participants.convert.sheets.hidden_lines import EVERY_ROW, Hidden, HiddenLines
from docsaga.participants.convert.sheets.references import Position
from docsaga.participants.convert.sheets.rows import DATE, NUMBER, WORDS, Rows

KINDS = {None: WORDS, "string": WORDS, "date": DATE, "time": DATE}
VALUES = ("value", "date-value", "time-value", "boolean-value", "string-value")
VALUE_ATTRIBUTES = {*(OFFICE + name for name in VALUES), f"{TABLE}formula"}
CELL, STYLE_NAME, DEFAULT_STYLE = (TABLE + name for name in ("table-cell", "style-name", "default-cell-style-name"))
SPACING = {f"{TEXT}s": " ", f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}


class CellReader:
    def __init__(self, document: TextDocument, context: Context) -> None:
        self._document, self._context, self._count = document, context, 0
        self._fonts: dict[tuple[str, str | None, Font], Font] = {}
        self._column_ends: list[int] = []
        self._column_styles: list[str | None] = []

    def rows(self, sheet: Element) -> Rows:
        """A row or a cell may stand for a million like it, which cost nothing while they are empty."""
        rows, number = Rows(), 1
        columns = list(spans(sheet.iter(f"{TABLE}table-column"), "column"))
        self._column_ends = [last for _, (_, last) in columns]
        self._column_styles = [*(column.get(DEFAULT_STYLE) for column, _ in columns), None]
        for element in sheet.iter(f"{TABLE}table-row"):
            repeats = count(element, "number-rows-repeated")
            if cells := list(self._cells(element, repeats)):
                filled, texts, kinds, _ = zip(*cells, strict=True)
                for each in range(number, number + repeats):
                    rows.add(each, filled, texts, "".join(kinds))
                for column, _, _, cell in cells:
                    height, width = count(cell, "number-rows-spanned"), count(cell, "number-columns-spanned")
                    if height * width > 1:
                        rows.merge((number, column), (number + height - 1, column + width - 1))
            number += repeats
        return rows

    def _cells(self, row: Element, row_repeats: int) -> Iterator[tuple[int, Text, str, Element]]:
        column = 1
        for cell in row:
            repeats = count(cell, "number-columns-repeated")
            if cell.tag == CELL and (len(cell) or not VALUE_ATTRIBUTES.isdisjoint(cell.keys())):
                # A cell without a style of its own has that of its row, or else of its column.
                style = cell.get(STYLE_NAME) or row.get(DEFAULT_STYLE) or self._column_style(column)
                font = self._font("table-cell", style, NO_FONT)
                text = self._shown(cell, font)
            else:
                font, text = NO_FONT, ""
            if not is_blank(text):
                self._count += repeats * row_repeats
                self._context.check_cells(self._count)
                kind = KINDS.get(cell.get(f"{OFFICE}value-type"), NUMBER)
                kind = kind.upper() if font.is_bold else kind
                yield from ((each, text, kind, cell) for each in range(column, column + repeats))
            column += repeats

    def _column_style(self, column: int) -> str | None:
        return self._column_styles[bisect_left(self._column_ends, column)]

    def _shown(self, cell: Element, font: Font) -> Text:
        if len(cell) == 1 and (line := cell[0]).tag == PARAGRAPHS[0] and not len(line):  # As nearly all are.
            return self._string(line.text, font)
        text = joined((self._text(line, font) for line in cell.iterchildren(*PARAGRAPHS)), "\n")
        if not text and cell.find(f"{TEXT}p") is None:
            text = next(filter(None, (cell.get(OFFICE + name) for name in VALUES)), "")
            if not text and (formula := cell.get(f"{TABLE}formula")) and not cell.get(f"{OFFICE}value-type"):
                self._context.notices.add(WarningCode.FORMULA_WITHOUT_VALUE)
                text = formula.removeprefix("of:")
        # A comment has left its reference beside the paragraphs.
        references = [self._text(span, NO_FONT) for span in cell.iterchildren(f"{TEXT}span")]
        return joined([text, *references]) if references else text

    def _text(self, element: Element, font: Font) -> Text:
        if style := element.get(f"{TEXT}style-name"):
            font = self._font("text", style, font)
        pieces = [SPACING.get(str(element.tag)) or self._string(element.text, font)]
        for child in element:
            pieces += [self._text(child, font), self._string(child.tail, font)]
        address = element.get(HREF, "#") if element.tag == f"{TEXT}a" else "#"
        return joined(pieces) if address.startswith("#") else Link(joined(pieces), address)

    def _string(self, string: str | None, font: Font) -> Text:
        text = self._document.placeholders.expand(string or "")
        return font.shown(text) if isinstance(text, str) else text

    def _font(self, family: str, style: str | None, outer: Font) -> Font:
        """What a style does not set stays as it is around it."""
        if (key := (family, style, outer)) not in self._fonts:
            styles = self._document.styles
            line = {styles.get(family, style, f"{STYLE}text-line-through-{name}") for name in ("style", "type")} - {""}
            self._fonts[key] = Font.of(
                styles.font(family, style) or outer.symbols,
                styles.get(family, style, f"{FO}font-weight") == "bold",
                "none" not in line if line else outer.style.struck,
                styles.script(family, style, outer.style.script),
            )
        return self._fonts[key]


def anchored_shapes(sheet: Element) -> list[tuple[Position, Element]]:
    """Each shape with its cell. One that is anchored to the page counts as below them all."""
    if not (shapes := outermost_shapes(sheet)):
        return []
    tops = {row: top for row, (top, _) in spans(sheet.iter(f"{TABLE}table-row"), "row")}
    found = []
    for shape in shapes:
        lineage = list(shape.iterancestors())
        row = next((each for each in lineage if each in tops), None)
        lefts = (left for cell, (left, _) in spans(() if row is None else row, "column") if cell in lineage)
        found.append(((EVERY_ROW[1] if row is None else tops[row], next(lefts, 1)), shape))
    return found


def clear_hidden_cells(sheet: Element, context: Context) -> Hidden:
    """Takes out their comments and pictures before those are read. The cells stay filled, for `Rows.without`."""
    hidden = Hidden(HiddenLines(collapsed_spans(sheet, "row")), HiddenLines(collapsed_spans(sheet, "column")))
    if not context.omits(any(hidden)):
        return Hidden()
    for row, (top, bottom) in spans(sheet.iter(f"{TABLE}table-row"), "row"):
        for cell, (left, right) in spans(row, "column"):
            last = bottom + count(cell, "number-rows-spanned") - 1, right + count(cell, "number-columns-spanned") - 1
            if len(cell) and hidden.covers((top, left), last):
                del cell[:]
                cell.set(f"{OFFICE}string-value", "-")
    return hidden
