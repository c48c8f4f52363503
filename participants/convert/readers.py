"""Which function reads which format, and what it is given. PDFs, images and Office Open XML stand apart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import NamedTuple

from docsaga.participants.convert import formats
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.notices import Notices
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.refusals import check_limit
from docsaga.participants.convert.result import Picture
from docsaga.participants.convert.settings import ConvertSettings

READERS = {
    formats.WORD_97: "legacy.upgrading.read_doc",
    formats.POWERPOINT_97: "legacy.upgrading.read_ppt",
    formats.EXCEL_97: "legacy.xls.read_xls",
    formats.BINARY_EXCEL: "legacy.xlsb.read_xlsb",
    formats.RTF: "legacy.rtf.read_rtf",
    formats.OPEN_TEXT: "open_document.reader.read_open_document",
    formats.OPEN_SHEET: "open_document.reader.read_open_document",
    formats.OPEN_SLIDES: "open_document.reader.read_open_document",
    formats.EPUB: "text.epub.read_epub",
    formats.HTML: "text.html.read_html",
    formats.MARKDOWN: "text.commonmark.read_markdown",
    formats.CSV: "text.delimited.read_csv",
    formats.TSV: "text.delimited.read_tsv",
    formats.TEXT: "text.plain.read_text",
    formats.MAIL: "mail.mime.read_eml",
    formats.OUTLOOK: "mail.outlook.read_msg",
}

Reading = tuple[list[Block], str]
"""A document's blocks, and the engine that read them."""


class Contents(NamedTuple):
    blocks: list[Block]
    pictures: list[Picture]
    notices: Notices
    engine: str


@dataclass
class Context:
    settings: ConvertSettings
    pictures: Pictures
    notices: Notices

    def check_cells(self, count: int) -> None:
        check_limit(self.settings, "max_cells", count, "cells")

    def check_markup(self, content: bytes | str) -> None:
        check_limit(self.settings, "max_markup_bytes", len(content), "bytes of text")


@dataclass
class MailContext(Context):
    read_attachment: Callable[[bytes, str], Contents]
    """Takes its content and its name."""
    depth: int
    """The number of mails that this file is inside."""


def reader_of(found: formats.Format) -> Callable[[bytes, MailContext], Reading]:
    """Imports it, and with it its parser."""
    module, _, function = READERS[found].rpartition(".")
    reader: Callable[[bytes, MailContext], Reading] = getattr(import_module(f"{__package__}.{module}"), function)
    return reader


@cache
def engine_name(distribution: str) -> str:
    from importlib.metadata import version

    return f"{distribution.removesuffix('-slim')} {version(distribution)}"
