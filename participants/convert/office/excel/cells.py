"""Reads the cells of a sheet, row by row, as the text that they display."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from string import digits
from typing import NamedTuple

from lxml import etree

from docsaga.participants.convert import input_errors, markdown
from docsaga.participants.convert.model import SCRIPTS, Link, Text, is_blank
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.excel.drawings import cell_pictures
from docsaga.participants.convert.office.markup import FALSE, TRUE, Element, S, attribute, child, integer
from docsaga.participants.convert.office.package import DamagedPartError, Package
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.sheets.cell_fonts import Font, Run, rich_text
from docsaga.participants.convert.sheets.hidden_lines import EVERY_ROW, Hidden, Lines, Span, hidden_by_hand
from docsaga.participants.convert.sheets.number_formats import (
    CACHED_VALUES,
    STANDARD_FORMATS,
    displayed_date,
    displayed_number,
    is_date_format,
)
from docsaga.participants.convert.sheets.references import Position, column_of, corners_of, name_of, rows_of
from docsaga.participants.convert.sheets.rows import DATE, NUMBER, WORDS, Rows

CELL, VALUE, FORMULA, INLINE_STRING, TEXT = (S + name for name in ("c", "v", "f", "is", "t"))
ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")
LINK_FORMULA = re.compile(r'HYPERLINK\("([^"#][^"]*)"\s*[,)]')


class CellStyle(NamedTuple):
    number_format: str = "General"
    number_kind: str = NUMBER
    font: Font = Font()

    def shown(self, value: str | list[Run], kind: str) -> tuple[Text, str]:
        """A cell's text, and its kind as `Row` has it."""
        text = rich_text(value, self.font) if isinstance(value, list) else self.font.shown(value)
        return text, kind.upper() if self.font.is_bold else kind


NO_STYLE = CellStyle()


class CellReader:
    def __init__(self, context: PackageContext, main: str, workbook: Element) -> None:
        self._context = context
        self._main = main
        self._cell_count = 0
        self._pictures = cell_pictures(context.package, main)
        self._from_1904 = attribute(workbook, f"{S}workbookPr", "date1904") in TRUE
        self._cached_shown = lru_cache(CACHED_VALUES)(self._shown)
        self._shared_formulas: dict[str | None, tuple[str, str]] = {}
        # XlsxWriter, which pandas uses, saves 0 for every formula, and asks the next program to calculate them.
        self._uncalculated = attribute(workbook, f"{S}calcPr", "fullCalcOnLoad") in TRUE
        names = workbook.iterfind(f"{S}definedNames/{S}definedName[@name='_xlnm._FilterDatabase']")
        self._filter_ranges = {integer(name.get("localSheetId"), -1): name.text or "" for name in names}
        self._waiting_pictures: dict[Position, str] = {}
        """They are stored only once it is known that their cells are shown."""
        self._hidden_by_part: dict[str, Hidden] = {}

    def read(self, part: str, index: int) -> tuple[Element, Rows, Hidden]:
        """A sheet's tree without its rows, the rows, and which are hidden. Raises `DamagedPartError`."""
        rows, number = Rows(), 0
        row_lines: list[Lines] = []
        self._shared_formulas, self._waiting_pictures = {}, {}
        for element in self._context.package.stream(part, "row", "mergeCell"):
            if element.tag == f"{S}row":
                number = integer(element.get("r"), number + 1)
                self._read_row(element, number, rows)
                if lines := _lines_of(element, number, number, "ht"):
                    row_lines.append(lines)
            elif element.tag == f"{S}mergeCell" and (corners := corners_of(element.get("ref", ""))):
                rows.merge(*corners)
        hidden = self._hidden_by_part[part] = self._hidden(element, part, index, row_lines)
        hidden = hidden if self._context.omits(any(hidden)) else Hidden()
        for position, key in self._waiting_pictures.items():
            if rows.is_shown(position, hidden) and (picture := self._picture(key)):
                rows.set(position, picture)
        return element, rows, hidden

    def hidden_in(self, part: str, index: int) -> Hidden:
        """Of any sheet, also one that comes later or is itself hidden. Raises `DamagedPartError`."""
        if part not in self._hidden_by_part:
            number, row_lines = 0, []
            for element in self._context.package.stream(part, "row"):
                if element.tag == f"{S}row":
                    number = integer(element.get("r"), number + 1)
                    if lines := _lines_of(element, number, number, "ht"):
                        row_lines.append(lines)
            self._hidden_by_part[part] = self._hidden(element, part, index, row_lines)
        return self._hidden_by_part[part]

    def _hidden(self, sheet: Element, part: str, index: int, row_lines: list[Lines]) -> Hidden:
        columns = sheet.iterfind(f"{S}cols/{S}col")
        column_lines = (_lines_of(c, integer(c.get("min")), integer(c.get("max")), "width") for c in columns)
        filtered = _filtered_rows(self._context.package, sheet, part, self._filter_ranges.get(index, ""))
        return Hidden(hidden_by_hand(row_lines, filtered), hidden_by_hand(filter(None, column_lines)))

    def _read_row(self, element: Element, number: int, rows: Rows) -> None:
        columns, texts, kinds = [], [], ""
        column, styles, shown = 0, self._styles, self._cached_shown
        empty: list[Element] = []  # A cell with a format and no value. Many sheets have mostly these.
        for cell in element.iterchildren(CELL):
            if not (parts := len(cell)):
                empty.append(cell)
                continue
            column = column_of(cell.get("r", "").rstrip(digits)) or _column_after(column, empty)
            empty.clear()
            stored_as, style, last = cell.get("t", "n"), cell.get("s", "0"), cell[-1]
            ends_with_value = last.tag == VALUE
            if stored_as == "inlineStr":
                text, kind = styles.get(style, NO_STYLE).shown(_inline_string(cell), WORDS)
            else:
                text, kind = shown(stored_as, (last.text if ends_with_value else cell.findtext(VALUE)) or "", style)
            if self._pictures and (key := cell.get("vm", "")) in self._pictures:
                self._waiting_pictures[number, column] = key
            if (parts > 1 or not ends_with_value) and cell[0].tag == FORMULA:
                if self._uncalculated and cell.findtext(VALUE) == "0":
                    text = ""
                text = self._with_formula(cell, text, (number, column))
            if not is_blank(text):
                columns.append(column)
                texts.append(text)
                kinds += kind
        if columns:
            self._cell_count += len(columns)
            self._context.check_cells(self._cell_count)
            rows.add(number, columns, texts, kinds)

    def _picture(self, key: str) -> Text:
        if not (picture := self._context.picture(*self._pictures[key])):
            self._context.notices.add(WarningCode.PART_MISSING)
        return picture

    def _shown(self, stored_as: str, value: str, style_number: str) -> tuple[Text, str]:
        style = self._styles.get(style_number, NO_STYLE)
        if stored_as == "n":
            number = value and displayed_number(value, style.number_format, self._from_1904)
            return style.shown(number, style.number_kind)
        if not value:
            return style.shown("", WORDS)
        if stored_as == "s":
            if not 0 <= (index := integer(value, -1)) < len(self._shared_strings):
                raise input_errors.corrupt()
            return style.shown(self._shared_strings[index], WORDS)
        if stored_as == "b":
            return style.shown("TRUE" if value in TRUE else "FALSE", NUMBER)
        if stored_as == "d":
            return style.shown(displayed_date(value, style.number_format), DATE)
        return style.shown(_unescaped(value), NUMBER if stored_as == "e" else WORDS)

    def _with_formula(self, cell: Element, value: Text, position: Position) -> Text:
        """Libraries that write workbooks calculate nothing, so their formulas have no value."""
        shared = self._shared_formulas
        formula, group = cell[0].text or "", cell[0].get("si")
        if formula and group is not None:
            shared[group] = (formula, name_of(position))
        if value and (link := LINK_FORMULA.match(formula)):
            return Link(value, link[1])
        if value or (cell.get("t") == "str" and cell.find(f"{S}v") is not None):  # An empty string is a value.
            return value
        self._context.notices.add(WarningCode.FORMULA_WITHOUT_VALUE)
        if formula or group not in shared:
            return f"={formula}"
        return _moved_formula(*shared[group], position)

    @cached_property
    def _shared_strings(self) -> list[str | list[Run]]:
        items = self._context.package.stream(self._context.package.part_of(self._main, "sharedStrings"), "si")
        try:
            return [_string(item) for item in items if item.tag == f"{S}si"]
        except DamagedPartError:
            raise input_errors.corrupt() from None

    @cached_property
    def _styles(self) -> dict[str, CellStyle]:
        parts = self._context.package.related(self._main, "styles")
        if not parts or (root := self._context.parse(parts[0])) is None:
            return {}
        codes = {str(number): code for number, code in STANDARD_FORMATS.items()}
        for custom in root.iterfind(f"{S}numFmts/{S}numFmt"):
            codes[custom.get("numFmtId", "")] = custom.get("formatCode") or "General"
        formats = {key: (code, DATE if is_date_format(code) else NUMBER) for key, code in codes.items()}
        fonts = {str(index): _font(font) for index, font in enumerate(root.iterfind(f"{S}fonts/{S}font"))}
        return {
            str(index): CellStyle(
                *formats.get(style.get("numFmtId", ""), formats["0"]), fonts.get(style.get("fontId", ""), Font())
            )
            for index, style in enumerate(root.iterfind(f"{S}cellXfs/{S}xf"))
        }


def _lines_of(element: Element, first: int, last: int, size: str) -> Lines | None:
    """For a `row` or a `col` that is hidden or in a group. One that was dragged shut has a `size` of 0."""
    is_hidden = element.get("hidden") in TRUE or element.get(size) in ("0", "0.0")
    level = element.get("outlineLevel")
    return Lines(first, last, is_hidden, integer(level)) if is_hidden or level else None


def _filtered_rows(package: Package, sheet: Element, part: str, database: str) -> Iterator[Span]:
    """A filter without a condition hides nothing. `database` is the range of an advanced filter, if there is one."""
    tables = [table for table in map(package.parse, package.related(part, "table")) if table is not None]
    filters = [each for owner in (sheet, *tables) for each in owner.iterfind(f"{S}autoFilter")]
    ranges = [each.get("ref", "") for each in filters if each.find(f"{S}filterColumn/*") is not None]
    if not ranges and attribute(sheet, f"{S}sheetPr", "filterMode") in TRUE:
        ranges = [database.rpartition("!")[2]]
    for reference in ranges:
        header, last = rows_of(reference) or (0, 0)
        yield (header + 1, last) if 0 < header < last else EVERY_ROW


def _column_after(column: int, empty_cells: list[Element]) -> int:
    """For a cell that does not state its column, from the last filled cell and the empty ones since."""
    for cell in empty_cells:
        column = column_of(cell.get("r", "").rstrip(digits)) or column + 1
    return column + 1


def _moved_formula(formula: str, origin: str, position: Position) -> str:
    from openpyxl.formula.tokenizer import TokenizerError
    from openpyxl.formula.translate import Translator, TranslatorError

    try:
        return str(Translator(f"={formula}", origin).translate_formula(name_of(position)))
    except (TokenizerError, TranslatorError):
        return f"={formula} (as in {origin})"


def _inline_string(cell: Element) -> str | list[Run]:
    string = child(cell, INLINE_STRING)
    return (string is not None and _string(string)) or cell.findtext(VALUE) or ""


def _string(item: Element) -> str | list[Run]:
    return _unescaped(item[0].text or "") if len(item) == 1 and item[0].tag == TEXT else runs_of(item)


def runs_of(item: Element) -> list[Run]:
    """Leaves out the phonetic readings that a Japanese keyboard saves with each string."""
    etree.strip_elements(item, f"{S}rPh")
    fonts = ((piece, piece.getprevious()) for piece in item.iter(TEXT))
    return [(_unescaped(piece.text or ""), None if font is None else _font(font)) for piece, font in fonts]


def _font(font: Element) -> Font:
    bold, struck = (any(found.get("val") not in FALSE for found in font.iterfind(S + name)) for name in ("b", "strike"))
    name = attribute(font, f"{S}name", "val") or attribute(font, f"{S}rFont", "val")
    return Font.of(name, bold, struck, SCRIPTS.get(attribute(font, f"{S}vertAlign", "val"), ""))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    units = ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
    return markdown.printable(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
