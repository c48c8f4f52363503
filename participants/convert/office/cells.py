"""Reads the cells of a sheet, row by row, as the text that they display."""

import re
from functools import cached_property, lru_cache, partial
from string import digits
from sys import intern
from typing import NamedTuple

from lxml import etree
from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import Translator, TranslatorError
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string

from docsaga.participants.convert import markdown, refusals
from docsaga.participants.convert.model import Link, Style, Text, is_blank, joined, styled
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office.cell_pictures import cell_pictures
from docsaga.participants.convert.office.markup import FALSE, SCRIPTS, TRUE, Element, S, attribute, integer
from docsaga.participants.convert.office.number_formats import displayed_date, displayed_number
from docsaga.participants.convert.office.package import DamagedPartError
from docsaga.participants.convert.office.preparation import Preparation
from docsaga.participants.convert.office.sheet_rows import DATE, NUMBER, WORDS, Position, Row, Rows, name_of
from docsaga.participants.convert.refusals import check_limit

CELL, VALUE, FORMULA, INLINE_STRING, TEXT = (S + name for name in ("c", "v", "f", "is", "t"))
REMEMBERED_NUMBERS = 50_000
ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")
LINK_FORMULA = re.compile(r'HYPERLINK\("([^"#][^"]*)"\s*[,)]')
# The built-in formats that differ from one East Asian region to the next.
REGIONAL_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd") | {32: "h:mm", 33: "h:mm:ss"}
# openpyxl's copies of these two lack their separators.
MENDED_FORMATS = {44: '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', 47: "mm:ss.0"}


class CellStyle(NamedTuple):
    number_format: str = "General"
    number_kind: str = NUMBER
    font: Style = Style()


class CellReader:
    def __init__(self, work: Preparation, main: str, workbook: Element) -> None:
        self._work = work
        self._main = main
        self._cell_count = 0
        self._pictures = cell_pictures(work.package, main)
        from_1904 = attribute(workbook, f"{S}workbookPr", "date1904") in TRUE
        # Cells that show the same number then share one string, and rows that fill the same columns one tuple.
        self._displayed = lru_cache(REMEMBERED_NUMBERS)(partial(displayed_number, from_1904=from_1904))
        self._column_sets: dict[tuple[int, ...], tuple[int, ...]] = {}
        self._shared_formulas: dict[str | None, tuple[str, str]] = {}
        # XlsxWriter, which pandas uses, saves 0 for every formula, and asks the next program to calculate them.
        self._uncalculated = attribute(workbook, f"{S}calcPr", "fullCalcOnLoad") in TRUE

    def read(self, part: str) -> tuple[Element, Rows]:
        """A sheet's tree without its rows, and the rows. Raises `DamagedPartError`."""
        rows, number = Rows(), 0
        self._shared_formulas = {}
        for element in self._work.package.stream(part, "row", "mergeCell"):
            if element.tag == f"{S}row":
                number = integer(element.get("r"), number + 1)
                row = self._row(element, number)
                self._cell_count += len(row.columns)
                check_limit(self._work.settings, "max_cells", self._cell_count, "cells")
                rows.add(row)
            elif element.tag == f"{S}mergeCell":
                rows.merge(element.get("ref", ""))
        return element, rows

    def _row(self, element: Element, number: int) -> Row:
        columns, texts, kinds = [], [], ""
        column, styles, plain = 0, self._cell_styles, CellStyle()
        for cell in element.iterchildren(CELL):
            column = _column(cell.get("r", "").rstrip(digits)) or column + 1
            if len(cell) == 0:
                continue
            style = styles.get(cell.get("s", "0"), plain)
            text, kind = self._value(cell, style)
            if self._pictures:
                text = self._picture(cell) or text
            if cell[0].tag == FORMULA:
                if self._uncalculated and cell.findtext(VALUE) == "0":
                    text = ""
                text = self._with_formula(cell, text, (number, column))
            if not is_blank(text):
                columns.append(column)
                texts.append(styled(text, Style(struck=True)) if style.font.struck else text)
                kinds += kind.upper() if style.font.bold else kind
        filled = tuple(columns)
        return Row(number, self._column_sets.setdefault(filled, filled), tuple(texts), intern(kinds))

    def _picture(self, cell: Element) -> Text:
        if (found := self._pictures.get(cell.get("vm", ""))) is None:
            return ""
        if not (picture := self._work.picture(*found)):
            self._work.notices.add(Loss.PART_MISSING)
        return picture

    def _value(self, cell: Element, style: CellStyle) -> tuple[Text, str]:
        """What the cell shows, and its kind."""
        stored_as, last = cell.get("t", "n"), cell[-1]
        value = (last.text if last.tag == VALUE else cell.findtext(VALUE)) or ""
        if stored_as == "n":
            return value and self._displayed(value, style.number_format), style.number_kind
        if stored_as == "inlineStr":
            return joined(map(rich_text, cell.iterchildren(INLINE_STRING))) or value, WORDS
        if not value:
            return "", WORDS
        if stored_as == "s":
            if not 0 <= (index := integer(value, -1)) < len(self._shared_strings):
                raise refusals.corrupt()
            return self._shared_strings[index], WORDS
        if stored_as == "b":
            return "TRUE" if value in TRUE else "FALSE", NUMBER
        if stored_as == "d":
            return displayed_date(value, style.number_format), DATE
        return _unescaped(value), NUMBER if stored_as == "e" else WORDS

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
        self._work.notices.add(Loss.FORMULA_WITHOUT_VALUE)
        if formula or group not in shared:
            return f"={formula}"
        formula, origin = shared[group]
        try:
            return str(Translator(f"={formula}", origin).translate_formula(name_of(position)))
        except (TokenizerError, TranslatorError):
            return f"={formula} (as in {origin})"

    @cached_property
    def _shared_strings(self) -> list[Text]:
        items = self._work.package.stream(self._work.package.part_of(self._main, "sharedStrings"), "si")
        try:
            return [rich_text(item) for item in items if item.tag == f"{S}si"]
        except DamagedPartError:
            raise refusals.corrupt() from None

    @cached_property
    def _cell_styles(self) -> dict[str, CellStyle]:
        parts = self._work.package.related(self._main, "styles")
        if not parts or (root := self._work.parse(parts[0])) is None:
            return {}
        codes = {str(number): code for number, code in (BUILTIN_FORMATS | MENDED_FORMATS | REGIONAL_FORMATS).items()}
        for custom in root.iterfind(f"{S}numFmts/{S}numFmt"):
            codes[custom.get("numFmtId", "")] = custom.get("formatCode") or "General"
        formats = {key: (code, DATE if is_date_format(code) else NUMBER) for key, code in codes.items()}
        fonts = {str(index): _style_of(font) for index, font in enumerate(root.iterfind(f"{S}fonts/{S}font"))}
        return {
            str(index): CellStyle(
                *formats.get(style.get("numFmtId", ""), formats["0"]), fonts.get(style.get("fontId", ""), Style())
            )
            for index, style in enumerate(root.iterfind(f"{S}cellXfs/{S}xf"))
        }


@lru_cache(2**14)
def _column(letters: str) -> int:
    """0 if there is no such column."""
    try:
        return int(column_index_from_string(letters.strip("$")))
    except ValueError:
        return 0


def rich_text(item: Element) -> Text:
    """Leaves out the phonetic readings that a Japanese keyboard saves with each string."""
    if len(item) == 1 and item[0].tag == TEXT:
        return _unescaped(item[0].text or "")
    etree.strip_elements(item, f"{S}rPh")
    pieces = []
    for piece in item.iter(TEXT):
        text, font = _unescaped(piece.text or ""), piece.getprevious()
        pieces.append(text if font is None else styled(text, _style_of(font)._replace(bold=False)))
    return joined(pieces)


def _style_of(font: Element) -> Style:
    bold, struck = (any(found.get("val") not in FALSE for found in font.iterfind(S + name)) for name in ("b", "strike"))
    return Style(bold=bold, struck=struck, script=SCRIPTS.get(attribute(font, f"{S}vertAlign", "val"), ""))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    units = ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
    return markdown.printable(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
