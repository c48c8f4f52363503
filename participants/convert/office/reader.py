"""Opens an office package, and hands it to the reader for its kind. Each is imported when a file needs it."""

from collections.abc import Callable
from typing import IO

from docsaga.participants.convert import refusals
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.notices import Notices
from docsaga.participants.convert.office.markup import Element, P, S, W
from docsaga.participants.convert.office.package import ROOT, Package
from docsaga.participants.convert.office.preparation import Preparation
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.readers import engine_name
from docsaga.participants.convert.settings import ConvertSettings


def read_office_file(
    source: IO[bytes],
    settings: ConvertSettings,
    pictures: Pictures,
    notices: Notices,
    progress: Callable[[int, int], None],
) -> tuple[list[Block], str]:
    """The blocks, and the engine that read them."""
    progress(0, 1)
    work = Preparation(Package(source, settings), settings, pictures, notices)
    main = work.package.part_of(ROOT, "officeDocument")
    root = work.package.require(main)
    result = _read(work, main, root)
    progress(1, 1)
    return result


def _read(work: Preparation, main: str, root: Element) -> tuple[list[Block], str]:
    if root.tag == f"{W}document":
        from docsaga.participants.convert.office.word import read_document

        return read_document(work, main, root), engine_name("docsaga")
    if root.tag == f"{P}presentation":
        from docsaga.participants.convert.office.slides import read_presentation

        return read_presentation(work, main, root), engine_name("docling-slim")
    if root.tag == f"{S}workbook":
        from docsaga.participants.convert.office.sheets import read_workbook

        return read_workbook(work, main, root), engine_name("docsaga")
    raise refusals.corrupt()
