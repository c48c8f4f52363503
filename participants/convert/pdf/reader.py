"""Reads a PDF page by page."""

import re
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from typing import TYPE_CHECKING

import pypdfium2
from liteparse import LiteParse
from pypdfium2 import raw

from docsaga.participants.convert import refusals
from docsaga.participants.convert.notices import Loss, Notices
from docsaga.participants.convert.pdf.basic import BasicPage
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.page_reader import PageReader
from docsaga.participants.convert.pdf.turns import turned_pages
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.settings import ConvertSettings

if TYPE_CHECKING:
    from docsaga.participants.convert.pdf.layout import LayoutEngine

BASIC_ENGINE = f"liteparse {version('liteparse')}"
BATCH_PAGES = 100
TAIL_BYTES = 1024**2


def read_pdf(
    content: bytes,
    layout: "LayoutEngine | None",
    settings: ConvertSettings,
    pictures: Pictures,
    notices: Notices,
    progress: Callable[[int, int], None],
) -> tuple[list[str], str]:
    """The blocks of Markdown, and the engines that read them."""
    # liteparse would take a PDF with junk before its header for another format, and look for a program to convert it.
    content = content[content.index(b"%PDF") :]
    with closing(_open(content)) as document:
        total = len(document)
        refusals.check_limit(settings, "max_pages", total, "pages")
        for _ in range(document.count_attachments()):
            notices.add(Loss.EMBEDDED_FILE)
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            notices.add(Loss.XFA_FORM)
        reader = PageReader(pictures, notices, paragraphs_run_over=layout is not None)
        written: list[str] = []
        progress(0, total)
        for batch in _parser(total).parse_batches(content, BATCH_PAGES):
            parsed_pages = {parsed.page_num: parsed for parsed in batch.result.pages}
            turns = {} if layout else turned_pages(parsed_pages.values())
            if turns:
                parsed_pages |= {parsed.page_num: parsed for parsed in _parser(total, turns).parse(content).pages}
            laid_out = layout.blocks(content, batch.start_page, batch.end_page) if layout else None
            for number in range(batch.start_page, batch.end_page + 1):
                notices.place = f"page {number}"
                if (parsed := parsed_pages.get(number)) is None:
                    notices.add(Loss.PART_MISSING)
                    continue
                page = Page(document, number, turns.get(number, 0))
                with closing(page.native):
                    blocks = BasicPage(parsed, page).blocks() if laid_out is None else laid_out.get(number, [])
                    written += reader.complete(page, parsed, blocks)
                progress(number, total)
    return written, " + ".join(filter(None, [layout.name if layout else BASIC_ENGINE, reader.ocr_engine]))


def _open(content: bytes) -> pypdfium2.PdfDocument:
    # PDFium would open what there is of a truncated file, and show the rest as blank pages.
    tail = content[-TAIL_BYTES:]
    ending = max(tail.rfind(b"startxref"), tail.rfind(b"trailer"))
    if ending < 0 or re.search(rb"\d+\s+\d+\s+obj\b", tail[ending : ending + 4096]):
        raise refusals.corrupt()
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise refusals.encrypted() if locked else refusals.corrupt() from None


def _parser(pages: int, turns: dict[int, int] | None = None) -> LiteParse:
    """With `turns`, it reads those pages alone, and sets each upright first."""
    return LiteParse(
        target_pages=",".join(map(str, turns)) if turns else None,
        page_orientation_corrections=list(turns.items()) if turns else None,
        max_pages=pages,  # By default it stops at 1,000 without a word.
        keep_headers_footers=True,  # It takes the first line of some pages for a header.
        preserve_very_small_text=True,
        continue_on_page_error=True,
        ocr_enabled=False,
        extract_blocks=True,
        extract_annotations=True,
        extract_form_fields=True,
        extract_structure_tree=True,
        output_format="markdown",
        image_mode="off",
        num_workers=1,
        quiet=True,
    )
