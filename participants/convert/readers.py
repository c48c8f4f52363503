"""Which function reads which format. PDFs, images and Office Open XML are not here, since they are streamed."""

from collections.abc import Callable
from importlib import import_module

from docsaga.participants.convert import formats
from docsaga.participants.convert.context import MailContext, ReadResult

READERS = {
    formats.WORD_97: "legacy.doc_and_ppt.read_doc",
    formats.POWERPOINT_97: "legacy.doc_and_ppt.read_ppt",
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


def reader_of(found: formats.Format) -> Callable[[bytes, MailContext], ReadResult]:
    """Imports the reader and its parser."""
    module, _, function = READERS[found].rpartition(".")
    reader: Callable[[bytes, MailContext], ReadResult] = getattr(import_module(f"{__package__}.{module}"), function)
    return reader
