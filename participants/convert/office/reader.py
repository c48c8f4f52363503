"""Opens an office package, and hands it to the reader for its kind. Each is imported when a file needs it."""

from typing import IO

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.context import Context, ReadResult, engine_name
from docsaga.participants.convert.office.markup import P, S, W
from docsaga.participants.convert.office.package import Package
from docsaga.participants.convert.office.package_context import PackageContext


def read_office_file(source: IO[bytes], outer: Context) -> ReadResult:
    context = PackageContext.of(Package(source, outer.settings), outer)
    main, root = context.package.main_part()
    if root.tag == f"{W}document":
        from docsaga.participants.convert.office.word.reader import read_document

        return read_document(context, main, root), engine_name("docsaga")
    if root.tag == f"{P}presentation":
        from docsaga.participants.convert.office.powerpoint.reader import read_presentation

        return read_presentation(context, main, root), engine_name("docling-slim")
    if root.tag == f"{S}workbook":
        from docsaga.participants.convert.office.excel.reader import read_workbook

        return read_workbook(context, main, root), engine_name("docsaga")
    raise input_errors.corrupt()
