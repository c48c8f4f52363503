"""Reads Excel 2 to 2003 with xlrd. Numbers are shown, and tables are found, as in today's workbooks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from io import StringIO
from sys import intern

import olefile
import xlrd
from openpyxl.styles.numbers import BUILTIN_FORMATS
from xlrd import biffh

from docsaga.participants.convert import refusals
from docsaga.participants.convert.legacy import oxide
from docsaga.participants.convert.legacy.containers import open_container
from docsaga.participants.convert.legacy.oxide_sheets import read_irregular_xls
from docsaga.participants.convert.model import (
    Block,
    Heading,
    Link,
    Note,
    NoteReference,
    Paragraph,
    Style,
    joined,
    styled,
)
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office.cells import MENDED_FORMATS, REGIONAL_FORMATS, REMEMBERED_NUMBERS
from docsaga.participants.convert.office.number_formats import displayed_number
from docsaga.participants.convert.office.sheet_rows import DATE, NUMBER, WORDS, Row, Rows, name_of
from docsaga.participants.convert.office.sheet_tables import TableFinder
from docsaga.participants.convert.office.sheets import printed_header
from docsaga.participants.convert.readers import Context, Reading, engine_name

HEADER, FOOTER = 0x14, 0x15
CHART, PICTURE, NOTE = 5, 8, 25
"""Kinds of object."""
STANDARD_FORMATS = BUILTIN_FORMATS | MENDED_FORMATS | REGIONAL_FORMATS
REGIONAL_DATE_KEYS = (14, 22)


@dataclass
class _Extras:
    """What xlrd passes over in a sheet, noted from the records as it reads them."""

    objects: list[int] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    boxed: list[str] = field(default_factory=list)
    _characters_to_come: int = 0

    def note(self, code: int, data: bytes) -> None:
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


def read_xls(content: bytes, context: Context) -> Reading:
    if content.startswith(olefile.MAGIC):
        with open_container(content) as container:
            if any(path[0].startswith("MBD") for path in container.listdir()):
                context.notices.add(Loss.EMBEDDED_FILE)
    try:
        book, extras = _load(content)
    except MemoryError:
        raise
    except Exception:  # xlrd meets an irregular record with a failed assertion or any other error.
        return read_irregular_xls(content, context)
    refusals.check_limit(context.settings, "max_pages", book.nsheets, "sheets")
    cells, finder = _Cells(book, context), TableFinder(context.settings)
    illustrated = [sheet for sheet, found in zip(book.sheets(), extras, strict=True) if PICTURE in found.objects]
    pictures: list[Block] = []
    if any(sheet.visibility for sheet in illustrated):
        if not all(sheet.visibility for sheet in illustrated):
            context.notices.add(Loss.CONTENT_NOT_READ, "pictures, since some are on a hidden sheet")
    elif illustrated:
        pictures = _pictures(content, context)
    blocks: list[Block] = []
    for number, (sheet, found) in enumerate(zip(book.sheets(), extras, strict=True), 1):
        context.notices.place = f"sheet {number}"
        if sheet.visibility:
            context.notices.add(Loss.HIDDEN_SHEET)
            continue
        if CHART in found.objects:
            context.notices.add(Loss.CONTENT_NOT_READ, "charts")
        rows = cells.rows(sheet)
        notes = list(_notes(sheet, rows, number))
        blocks += [Heading(sheet.name, 2), *(block for _, block in finder.blocks(rows)), *map(Paragraph, found.boxed)]
        blocks += [*(pictures if illustrated == [sheet] else ()), *printed_header(found.printed), *notes]
    context.notices.place = ""
    if -1 in book._all_sheets_map:
        context.notices.add(Loss.CONTENT_NOT_READ, "sheets of charts or macros")
    if len(illustrated) > 1 and pictures:
        blocks += [Heading("Pictures", 2), *pictures]
    return blocks, engine_name("xlrd")


def _load(content: bytes) -> tuple[xlrd.Book, list[_Extras]]:
    book = xlrd.open_workbook(
        file_contents=content, logfile=StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
    )
    extras: list[_Extras] = []
    next_record = book.get_record_parts

    def noted_record() -> tuple[int, int, bytes]:
        code, length, data = next_record()
        if book.biff_version >= 80:
            extras[-1].note(code, data)
        elif code == biffh.XL_OBJ:
            extras[-1].objects.append(int.from_bytes(data[4:6], "little"))
        return code, length, data

    book.get_record_parts = noted_record
    for index in range(book.nsheets):
        extras.append(_Extras())
        book.sheet_by_index(index)
    return book, extras


def _pictures(content: bytes, context: Context) -> list[Block]:
    try:
        pictures = oxide.pictures_in(oxide.sections_of(content, "xls"), context)
    except refusals.Refusal as refusal:
        if refusal.code == "too_large":
            raise
        pictures = []
    if not pictures:
        context.notices.add(Loss.CONTENT_NOT_READ, "pictures or controls")
    return pictures


class _Cells:
    def __init__(self, book: xlrd.Book, context: Context) -> None:
        self._book, self._context, self._count = book, context, 0
        self._displayed = lru_cache(REMEMBERED_NUMBERS)(partial(displayed_number, from_1904=bool(book.datemode)))
        self._styles = {index: self._style(style) for index, style in enumerate(book.xf_list)}
        self._column_sets: dict[tuple[int, ...], tuple[int, ...]] = {}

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
            rows.add(self._row(sheet, index))
        for top, bottom, left, right in sheet.merged_cells:
            rows.merge(f"{name_of((top + 1, left + 1))}:{name_of((max(bottom, 1), max(right, 1)))}")
        for link in sheet.hyperlink_list:
            position = (link.frowx + 1, link.fcolx + 1)
            if link.type != "workbook" and link.url_or_path and not isinstance(text := rows.get(position), Link):
                address = link.url_or_path
                address = address.decode("latin-1") if isinstance(address, bytes) else address
                rows.set(position, Link(text, address + (f"#{link.textmark}" if link.textmark else "")))
        return rows

    def _row(self, sheet: xlrd.sheet.Sheet, index: int) -> Row:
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
        filled = tuple(columns)
        return Row(index + 1, self._column_sets.setdefault(filled, filled), tuple(texts), intern(kinds))


def _notes(sheet: xlrd.sheet.Sheet, rows: Rows, number: int) -> Iterator[Note]:
    for (row, column), note in sorted(sheet.cell_note_map.items()):
        position = (row + 1, column + 1)
        label = f"comment-{number}-{name_of(position)}"
        rows.set(position, joined([rows.get(position), NoteReference(label)]))
        yield Note(label, [Paragraph(note.text)])
