"""Opens an office package, and hands it to the reader for its kind. Each is imported when a file needs it."""

import gc
from collections.abc import Callable
from importlib.metadata import version
from typing import IO

from docsaga.participants.convert import refusals
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.notices import Notices
from docsaga.participants.convert.office.markup import Element, P, S, W
from docsaga.participants.convert.office.package import ROOT, Package
from docsaga.participants.convert.office.preparation import Preparation
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.settings import ConvertSettings

DOCLING_ENGINE = f"docling {version('docling-slim')}"
SHEET_ENGINE = f"docsaga {version('docsaga')}"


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
    gc.disable()  # Nearly all that is made lives to the end, and would be searched for cycles again and again.
    try:
        result = _read(work, main, root)
    finally:
        gc.enable()
    progress(1, 1)
    return result


def _read(work: Preparation, main: str, root: Element) -> tuple[list[Block], str]:
    if root.tag == f"{W}document":
        from docsaga.participants.convert.office.word import read_document

        return read_document(work, main, root), DOCLING_ENGINE
    if root.tag == f"{P}presentation":
        from docsaga.participants.convert.office.slides import read_presentation

        return read_presentation(work, main, root), DOCLING_ENGINE
    if root.tag == f"{S}workbook":
        from docsaga.participants.convert.office.sheets import read_workbook

        return read_workbook(work, main, root), SHEET_ENGINE
    raise refusals.corrupt()
