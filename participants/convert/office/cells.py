"""Rewrites each cell of a sheet as the text that it displays."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from io import BytesIO

from lxml import etree
from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import Translator, TranslatorError
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

from docsaga.participants.convert import markdown
from docsaga.participants.convert.markdown import SCRIPTS, Style
from docsaga.participants.convert.markers import Markers
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office.cell_pictures import cell_pictures
from docsaga.participants.convert.office.markup import FALSE, TRUE, Element, S, attribute
from docsaga.participants.convert.office.number_formats import displayed_date, displayed_number
from docsaga.participants.convert.office.package import SAFE_PARSING
from docsaga.participants.convert.office.preparation import Preparation
from docsaga.participants.convert.refusals import check_limit

Position = tuple[int, int]
"""Row and column, counted from 1."""

ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")
LINK_FORMULA = re.compile(r'HYPERLINK\("([^"#][^"]*)"\s*[,)]')
# The built-in formats that differ from one East Asian region to the next.
REGIONAL_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd") | {32: "h:mm", 33: "h:mm:ss"}
# openpyxl's copies of these two lack their separators.
MENDED_FORMATS = {44: '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', 47: "mm:ss.0"}


class CellReader:
    def __init__(self, work: Preparation, main: str, workbook: Element) -> None:
        self._work = work
        self._main = main
        self._cell_count = 0
        self._pictures = cell_pictures(work.package, main)
        self._from_1904 = attribute(workbook, f"{S}workbookPr", "date1904") in TRUE
        # XlsxWriter, which pandas uses, saves 0 for every formula, and asks the next program to calculate them.
        self._uncalculated = attribute(workbook, f"{S}calcPr", "fullCalcOnLoad") in TRUE

    def read(self, part: str) -> tuple[Element, dict[Position, str]] | None:
        """A sheet's tree without its rows, and the text of its cells. None if the part is missing or damaged."""
        content = self._work.package.markup(part) or b""
        self._cell_count += content.count(b"</c>") + content.count(b":c>")
        check_limit(self._work.settings, "max_cells", self._cell_count, "cells")
        # A tree of all the rows would take twenty times the size of their XML.
        rows = etree.iterparse(BytesIO(content), tag=f"{S}row", **SAFE_PARSING)
        try:
            texts = dict(self._texts(row for _, row in rows))
        except etree.XMLSyntaxError:
            return None
        return None if rows.root is None else (rows.root, texts)

    def _texts(self, rows: Iterable[Element]) -> Iterator[tuple[Position, str]]:
        shared_formulas: dict[str | None, tuple[str, str]] = {}
        row_number = 0
        for row in rows:
            row_number, column = int(row.get("r") or row_number + 1), 0
            for cell in row.iterchildren(f"{S}c"):
                reference = cell.get("r")
                column = coordinate_to_tuple(reference)[1] if reference else column + 1
                if len(cell) == 0:
                    continue
                text = self._picture(cell) or self._value(cell)
                if cell[0].tag == f"{S}f":
                    if self._uncalculated and cell.findtext(f"{S}v") == "0":
                        text = ""
                    text = self._with_formula(cell, text, name_of((row_number, column)), shared_formulas)
                if cell.get("s") in self._struck_styles:
                    text = self._work.markers.styled(text, Style(struck=True))
                if text.strip():
                    yield (row_number, column), text
            row.clear()

    def _picture(self, cell: Element) -> str:
        if (found := self._pictures.get(cell.get("vm", ""))) is None:
            return ""
        if not (picture := self._work.picture(*found)):
            self._work.notices.add(Loss.PART_MISSING)
        return self._work.markers.inline(picture)

    def _value(self, cell: Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(f"{S}v", "")
        if kind == "inlineStr":
            return "".join(rich_text(self._work.markers, item) for item in cell.iterfind(f"{S}is")) or value
        if not value:
            return ""
        if kind == "s":
            return self._shared_strings[int(value)]
        if kind == "b":
            return "TRUE" if value in TRUE else "FALSE"
        number_format = self._number_formats.get(cell.get("s", "0"), "General")
        if kind == "d":
            return displayed_date(value, number_format)
        return displayed_number(value, number_format, self._from_1904) if kind == "n" else _unescaped(value)

    def _with_formula(self, cell: Element, value: str, name: str, shared: dict[str | None, tuple[str, str]]) -> str:
        """Libraries that write workbooks calculate nothing, so their formulas have no value."""
        formula, group = cell[0].text or "", cell[0].get("si")
        if formula and group is not None:
            shared[group] = (formula, name)
        if value and (link := LINK_FORMULA.match(formula)):
            return self._work.markers.link(value, link[1])
        if value or (cell.get("t") == "str" and cell.find(f"{S}v") is not None):  # An empty string is a value.
            return value
        self._work.notices.add(Loss.FORMULA_WITHOUT_VALUE)
        if formula or group not in shared:
            return f"={formula}"
        formula, origin = shared[group]
        try:
            return str(Translator(f"={formula}", origin).translate_formula(name))
        except (TokenizerError, TranslatorError):
            return f"={formula} (as in {origin})"

    @cached_property
    def _shared_strings(self) -> list[str]:
        parts = self._work.package.related(self._main, "sharedStrings")
        items = (item for part in parts for item in self._work.package.require(part).iterfind(f"{S}si"))
        return [rich_text(self._work.markers, item) for item in items]

    @cached_property
    def _styles(self) -> Element:
        parts = self._work.package.related(self._main, "styles")
        styles = self._work.parse(parts[0]) if parts else None
        return etree.Element(f"{S}styleSheet") if styles is None else styles

    @cached_property
    def _struck_styles(self) -> set[str]:
        fonts = enumerate(self._styles.iterfind(f"{S}fonts/{S}font"))
        struck = {str(index) for index, font in fonts if _style_of(font).struck}
        cell_styles = enumerate(self._styles.iterfind(f"{S}cellXfs/{S}xf"))
        return {str(index) for index, style in cell_styles if style.get("fontId") in struck}

    @cached_property
    def _number_formats(self) -> dict[str, str]:
        codes = {str(number): code for number, code in (BUILTIN_FORMATS | MENDED_FORMATS | REGIONAL_FORMATS).items()}
        for custom in self._styles.iterfind(f"{S}numFmts/{S}numFmt"):
            codes[custom.get("numFmtId", "")] = custom.get("formatCode") or "General"
        cell_styles = enumerate(self._styles.iterfind(f"{S}cellXfs/{S}xf"))
        return {str(index): codes.get(style.get("numFmtId", "0"), "General") for index, style in cell_styles}


def name_of(position: Position) -> str:
    return f"{get_column_letter(position[1])}{position[0]}"


def rich_text(markers: Markers, item: Element) -> str:
    """Leaves out the phonetic readings that a Japanese keyboard saves with each string."""
    etree.strip_elements(item, f"{S}rPh")
    pieces = []
    for piece in item.iter(f"{S}t"):
        text, font = _unescaped(piece.text or ""), piece.getprevious()
        pieces.append(text if font is None else markers.styled(text, _style_of(font)))
    return "".join(pieces)


def _style_of(font: Element) -> Style:
    struck = any(strike.get("val") not in FALSE for strike in font.iterfind(f"{S}strike"))
    return Style(struck=struck, script=SCRIPTS.get(attribute(font, f"{S}vertAlign", "val"), ""))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    units = ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
    return markdown.printable(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
