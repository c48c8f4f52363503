"""Reads Excel 2 to 2003 with xlrd. Numbers are shown, and tables are found, as in an .xlsx file."""

from dataclasses import dataclass, field
from io import StringIO

import olefile
import xlrd
from xlrd import biffh

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.context import Context, ReadResult, engine_name
from docsaga.participants.convert.legacy import oxide
from docsaga.participants.convert.legacy.alt_text import warn_of_lost_alt_text
from docsaga.participants.convert.legacy.compound_files import open_container
from docsaga.participants.convert.legacy.office_art import note_crops
from docsaga.participants.convert.legacy.oxide_sheets import read_irregular_xls
from docsaga.participants.convert.legacy.xls_records import FILTERING
from docsaga.participants.convert.model import (
    Block,
    Heading,
    Paragraph,
    Style,
    styled,
)
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.sheets.hidden_lines import EVERY_ROW, Hidden, Lines, Span, hidden_by_hand
from docsaga.participants.convert.sheets.number_formats import number_formatter, standard_formats
from docsaga.participants.convert.sheets.printed_headers import printed_header
from docsaga.participants.convert.sheets.rows import DATE, NUMBER, WORDS, Rows
from docsaga.participants.convert.sheets.tables import TableFinder

HEADER, FOOTER = 0x14, 0x15
CHART, PICTURE, NOTE = 5, 8, 25
"""Kinds of object."""
STANDARD_FORMATS = standard_formats()
REGIONAL_DATE_KEYS = (14, 22)


@dataclass
class _Extras:
    """What xlrd skips in a sheet, collected from the records as it reads them."""

    objects: list[int] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    boxed: list[str] = field(default_factory=list)
    is_filtered: bool = False
    _characters_to_come: int = 0

    def collect(self, code: int, data: bytes) -> None:
        if code == biffh.XL_OBJ:
            self.objects.append(int.from_bytes(data[4:6], "little"))
        elif code in (HEADER, FOOTER) and data:
            self.printed.append(biffh.unpack_unicode(data, 0))
        elif code == biffh.XL_TXO and self.objects[-1:] != [NOTE]:
            self._characters_to_come = int.from_bytes(data[10:12], "little")
            self.boxed.append("")
        elif code == biffh.XL_CONTINUE and self._characters_to_come > 0:
            self.boxed[-1] += (text := data[1:].decode("utf-16le" if data[0] else "latin-1", "replace"))
            self._characters_to_come -= len(text)


def read_xls(content: bytes, context: Context) -> ReadResult:
    if not content.startswith(olefile.MAGIC):
        return _read_workbook(content, context)
    with open_container(content) as container:
        if any(path[0].startswith("MBD") for path in container.listdir()):
            context.notices.add(WarningCode.EMBEDDED_FILE)
    note_crops(content, context)
    blocks, engine = _read_workbook(content, context)
    warn_of_lost_alt_text(content, blocks, context)
    return blocks, engine


def _read_workbook(content: bytes, context: Context) -> ReadResult:
    try:
        book, extras = _load(content)
    except MemoryError:
        raise
    except Exception:  # xlrd meets an irregular record with a failed assertion or any other error.
        return read_irregular_xls(content, context)
    context.check_pages(book.nsheets, "sheets")
    cells, finder = _Cells(book, context), TableFinder(context.settings)
    illustrated = [sheet for sheet, found in zip(book.sheets(), extras, strict=True) if PICTURE in found.objects]
    pictures: list[Block] = []
    if any(sheet.visibility for sheet in illustrated):
        if not all(sheet.visibility for sheet in illustrated):
            context.notices.add(WarningCode.CONTENT_NOT_READ, "pictures, since some are on a hidden sheet")
    elif illustrated:
        pictures = _pictures(content, context)
    blocks: list[Block] = []
    for number, (sheet, found) in enumerate(zip(book.sheets(), extras, strict=True), 1):
        context.notices.place = f"sheet {number}"
        if sheet.visibility:
            context.notices.add(WarningCode.HIDDEN_SHEET)
            continue
        if CHART in found.objects:
            context.notices.add(WarningCode.CONTENT_NOT_READ, "charts")
        rows = cells.rows(sheet)
        hidden = _hidden(sheet, found.is_filtered)
        hidden = hidden if context.omits(any(hidden)) else Hidden()
        comments = [((row + 1, column + 1), note.text) for (row, column), note in sorted(sheet.cell_note_map.items())]
        written = {position: rows.comment(position, number, [text]) for position, text in comments}
        notes = [note for position, note in written.items() if rows.is_shown(position, hidden)]
        tables = finder.blocks(rows.without(hidden, context.notices))
        blocks += [Heading(sheet.name, 2), *(block for _, block in tables), *map(Paragraph, found.boxed)]
        blocks += [*(pictures if illustrated == [sheet] else ()), *printed_header(found.printed), *notes]
    context.notices.place = ""
    if -1 in book._all_sheets_map:
        context.notices.add(WarningCode.CONTENT_NOT_READ, "sheets of charts or macros")
    if len(illustrated) > 1 and pictures:
        blocks += [Heading("Pictures", 2), *pictures]
    return blocks, engine_name("xlrd")


def _load(content: bytes) -> tuple[xlrd.Book, list[_Extras]]:
    book = xlrd.open_workbook(
        file_contents=content, logfile=StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
    )
    extras: list[_Extras] = []
    next_record = book.get_record_parts

    def collecting_record() -> tuple[int, int, bytes]:
        code, length, data = next_record()
        extras[-1].is_filtered |= code in FILTERING
        if book.biff_version >= 80:
            extras[-1].collect(code, data)
        elif code == biffh.XL_OBJ:
            extras[-1].objects.append(int.from_bytes(data[4:6], "little"))
        return code, length, data

    book.get_record_parts = collecting_record
    for index in range(book.nsheets):
        extras.append(_Extras())
        book.sheet_by_index(index)
    return book, extras


def _hidden(sheet: xlrd.sheet.Sheet, is_filtered: bool) -> Hidden:
    rows = (
        Lines(index + 1, index + 1, bool(row.hidden or (row.height_mismatch and not row.height)), row.outline_level)
        for index, row in sheet.rowinfo_map.items()
    )
    columns = (
        Lines(index + 1, index + 1, bool(column.hidden or not column.width), column.outline_level)
        for index, column in sheet.colinfo_map.items()
    )
    return Hidden(hidden_by_hand(rows, [_filtered_rows(sheet)] if is_filtered else []), hidden_by_hand(columns))


def _filtered_rows(sheet: xlrd.sheet.Sheet) -> Span:
    name = sheet.book.name_and_scope_map.get(("_filterdatabase", sheet.number))
    if name is None or name.result is None or name.result.kind != xlrd.oREF or not name.result.value:
        return EVERY_ROW
    area = name.result.value[0]
    return area.rowxlo + 2, area.rowxhi


def _pictures(content: bytes, context: Context) -> list[Block]:
    try:
        pictures = oxide.pictures_in(oxide.sections_of(content, "xls"), context)
    except input_errors.InputError as error:
        if error.code == "too_large":
            raise
        pictures = []
    if not pictures:
        context.notices.add(WarningCode.CONTENT_NOT_READ, "pictures or controls")
    return pictures


class _Cells:
    def __init__(self, book: xlrd.Book, context: Context) -> None:
        self._book, self._context, self._count = book, context, 0
        self._displayed = number_formatter(from_1904=bool(book.datemode))
        self._styles = {index: self._style(style) for index, style in enumerate(book.xf_list)}

    def _style(self, style: xlrd.formatting.XF) -> tuple[str, bool, bool]:
        """Its number format, and whether it is bold, and struck."""
        key, fonts = style.format_key, self._book.font_list
        saved = getattr(self._book.format_map.get(key), "format_str", None)
        is_standard = not saved or saved == xlrd.formatting.std_format_strings.get(key) or key in REGIONAL_DATE_KEYS
        code = STANDARD_FORMATS.get(key, saved) if is_standard and self._book.biff_version >= 50 else saved
        font = fonts[style.font_index] if style.font_index < len(fonts) else None
        return code or "General", bool(font and (font.bold or font.weight >= 700)), bool(font and font.struck_out)

    def rows(self, sheet: xlrd.sheet.Sheet) -> Rows:
        rows = Rows()
        for index in range(sheet.nrows):
            self._read_row(sheet, index, rows)
        for top, bottom, left, right in sheet.merged_cells:
            rows.merge((top + 1, left + 1), (bottom, right))
        for link in sheet.hyperlink_list:
            if link.type != "workbook" and (address := link.url_or_path):
                address = address.decode("latin-1") if isinstance(address, bytes) else address
                rows.link((link.frowx + 1, link.fcolx + 1), address, link.textmark)
        return rows

    def _read_row(self, sheet: xlrd.sheet.Sheet, index: int, rows: Rows) -> None:
        columns, texts, kinds = [], [], ""
        for column, (stored_as, value) in enumerate(zip(sheet.row_types(index), sheet.row_values(index), strict=True)):
            if stored_as in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            number_format, is_bold, is_struck = self._styles.get(sheet.cell_xf_index(index, column), ("General", 0, 0))
            if stored_as == xlrd.XL_CELL_TEXT:
                text, kind = value, WORDS
            elif stored_as == xlrd.XL_CELL_BOOLEAN:
                text, kind = "TRUE" if value else "FALSE", NUMBER
            elif stored_as == xlrd.XL_CELL_ERROR:
                text, kind = xlrd.error_text_from_code.get(value, "#N/A"), NUMBER
            else:
                text = self._displayed(repr(value).removesuffix(".0"), number_format)
                kind = DATE if stored_as == xlrd.XL_CELL_DATE else NUMBER
            if text.strip():
                columns.append(column + 1)
                texts.append(styled(text, Style(struck=True)) if is_struck else text)
                kinds += kind.upper() if is_bold else kind
        self._count += len(columns)
        self._context.check_cells(self._count)
        rows.add(index + 1, columns, texts, kinds)
