"""Reads a binary Excel workbook. office-oxide gives its cells. Its drawings are XML, as in any other workbook."""

from collections.abc import Iterator
from io import BytesIO
from itertools import chain

from docsaga.participants.convert.context import Context, ReadResult, engine_name
from docsaga.participants.convert.legacy import oxide
from docsaga.participants.convert.legacy.oxide_sheets import visible_sheets
from docsaga.participants.convert.model import Block, Heading
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.excel.drawings import floating_blocks
from docsaga.participants.convert.office.package import ROOT, Package
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.sheets.printed_headers import printed_header
from docsaga.participants.convert.sheets.rows import Rows
from docsaga.participants.convert.sheets.tables import TableFinder

# Records of [MS-XLSB], section 2.4: BrtBundleSh and BrtBeginHeaderFooter, with the bytes before their strings.
SHEET = (156, 8)
HEADER_FOOTER = (479, 2)
NO_STRING = 0xFFFFFFFF
NOT_READ = {"comments": "comments", "threadedComment": "comments", "hyperlink": "links"}
"""By the kind of relationship."""


def read_xlsb(content: bytes, context: Context) -> ReadResult:
    package = Package(BytesIO(content), context.settings)
    package_context, finder = PackageContext.of(package, context), TableFinder(context.settings)
    main = package.part_of(ROOT, "officeDocument")
    entries = _strings_of_records(package.read(main) or b"", *SHEET)
    parts = {strings[1]: package.target(main, strings[0]) for strings in entries if len(strings) > 1}
    blocks: list[Block] = []
    for sheet in visible_sheets(content, oxide.sections_of(content, "xlsx"), context):
        part = parts.get(sheet.name, "/")
        # office-oxide does not say at which cell a table starts, so the drawings follow the tables.
        drawings = floating_blocks(package_context, package.related(part, "drawing"), Rows())
        headers = chain.from_iterable(_strings_of_records(package.read(part) or b"", *HEADER_FOOTER))
        body = (block for _, block in chain(finder.blocks(sheet.rows), drawings))
        blocks += [Heading(sheet.name, 2), *body, *sheet.others, *printed_header(headers)]
        kinds = dict.fromkeys(link.kind for link in package.relationships(part).values())
        for what in dict.fromkeys(NOT_READ[kind] for kind in kinds if kind in NOT_READ):
            context.notices.add(WarningCode.CONTENT_NOT_READ, what)
        if package.related(part, "oleObject", "package"):
            context.notices.add(WarningCode.EMBEDDED_FILE)
    return blocks, engine_name("office-oxide")


def _strings_of_records(part: bytes, wanted: int, skipped_bytes: int) -> Iterator[list[str]]:
    """The strings with which each record of one type ends."""
    position = 0
    while position < len(part):
        kind, position = _variable_integer(part, position)
        size, position = _variable_integer(part, position)
        if kind == wanted:
            yield list(_strings(part[position + skipped_bytes : position + size]))
        position += size


def _variable_integer(part: bytes, start: int) -> tuple[int, int]:
    """Seven bits in each of up to four bytes, the lowest first. Returns the position after it too."""
    value = 0
    for index, byte in enumerate(part[start : start + 4]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    return value, start + 4


def _strings(data: bytes) -> Iterator[str]:
    """Each is its length in four bytes, and then UTF-16."""
    stream = BytesIO(data)
    while prefix := stream.read(4):
        length = int.from_bytes(prefix, "little")
        yield "" if length == NO_STRING else stream.read(2 * length).decode("utf-16le", "replace")
