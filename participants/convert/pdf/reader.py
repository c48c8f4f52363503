"""Opens a PDF, and reads a range of its pages."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import IO, TYPE_CHECKING

import pypdfium2
from pypdfium2 import raw

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.dependencies import HIDDEN, PDF_ENGINE
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pdf.bookmarks import bookmarks_by_page
from docsaga.participants.convert.pdf.layout_page import LayoutPage
from docsaga.participants.convert.pdf.ocr.engine import ocr_engine
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.page_reader import PageReader
from docsaga.participants.convert.pdf.parts import Part
from docsaga.participants.convert.pdf.ranges import page_ranges
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.result import PageRange, Picture
from docsaga.participants.convert.settings import ConvertSettings

if TYPE_CHECKING:
    from docsaga.participants.convert.pdf.layout import LayoutEngine

BASIC_ENGINE = f"pdfium {pypdfium2.PDFIUM_INFO.build}"
TAIL_BYTES = 1024**2
"""Some programs pad a file, or append a signature, after its end."""
TRAILER_BYTES = 4096
"""An object that starts within so many after the last trailer is of an update that was cut off."""


class PdfReader:
    """PDFium reads from the file only what it needs, so a range costs little more in a long file."""

    def __init__(self, settings: ConvertSettings, layout: "LayoutEngine | None") -> None:
        self._settings, self._layout = settings, layout
        self.ocr = partial(ocr_engine, settings.ocr_languages)

    def ranges(self, source: IO[bytes]) -> list[PageRange]:
        _check_ending(source)
        with closing(_open(source)) as document:
            input_errors.check_limit(self._settings, "max_pages", len(document), "pages")
            return page_ranges(document, self._settings.timeout_seconds, every_page_is_slow=self._layout is not None)

    def read(
        self, source: IO[bytes], pages: PageRange, page_done: Callable[[int], None], used: dict[str, str]
    ) -> tuple[Part, list[Picture]]:
        notices = Notices(used)
        pictures = Pictures(self._settings, notices)
        contents = []
        with closing(_open(source)) as document:
            if pages.first == 1:
                _warn_of_whole_file(document, notices)
            document.init_forms()
            reader = PageReader(pictures, notices, self.ocr, bookmarks_by_page(document))
            layout_page = self._layout_pages(document, pages)
            for number in range(pages.first, pages.last + 1):
                notices.place = f"page {number}"
                if number in layout_page and layout_page[number].failed:
                    notices.add(WarningCode.LAYOUT_INCOMPLETE)
                try:
                    with closing(Page(document, number, self._settings.hidden == "omit")) as page:
                        contents.append(reader.read(page, layout_page.get(number)))
                except pypdfium2.PdfiumError:
                    notices.add(WarningCode.PART_MISSING)
                page_done(number)
        notices.depends_on(PDF_ENGINE, "layout" if self._layout else "basic")
        # Hidden content is looked for only if it is left out.
        if self._settings.hidden == "include" or notices.has(WarningCode.HIDDEN_CONTENT):
            notices.depends_on(HIDDEN)
        entries = [picture.entry() for picture in pictures.stored]
        engines = [self._layout.name if self._layout else BASIC_ENGINE, *filter(None, [reader.ocr_engine])]
        return Part(contents, entries, notices.occurrences(), engines), pictures.stored

    def _layout_pages(self, document: pypdfium2.PdfDocument, pages: PageRange) -> dict[int, LayoutPage]:
        """The layout engine reads the file for itself, so it is not given a page that has hidden text."""
        if self._layout is None:
            return {}
        withheld = set()
        for number in range(pages.first, pages.last + 1) if self._settings.hidden == "omit" else ():
            with suppress(pypdfium2.PdfiumError), closing(Page(document, number, omits_hidden=True)) as page:
                withheld |= {number} if page.text.has_hidden_text or page.redactions else set()
        return self._layout.pages(document, pages, withheld)


def pages_with_text(source: IO[bytes], other_than: Collection[int]) -> Iterator[int]:
    with closing(_open(source)) as document:
        for number in (each for each in range(1, len(document) + 1) if each not in other_than):
            with suppress(pypdfium2.PdfiumError), closing(Page(document, number)) as page:
                if page.text.words:
                    yield number


def _check_ending(source: IO[bytes]) -> None:
    """PDFium would open what there is of a truncated file, and show the rest as blank pages."""
    source.seek(max(0, source.seek(0, os.SEEK_END) - TAIL_BYTES))
    tail = source.read()
    ending = max(tail.rfind(b"startxref"), tail.rfind(b"trailer"))
    if ending < 0 or re.search(rb"\d+\s+\d+\s+obj\b", tail[ending : ending + TRAILER_BYTES]):
        raise input_errors.corrupt()


def _open(source: IO[bytes]) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(source)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise input_errors.encrypted() if locked else input_errors.corrupt() from None


def _warn_of_whole_file(document: pypdfium2.PdfDocument, notices: Notices) -> None:
    for _ in range(document.count_attachments()):
        notices.add(WarningCode.EMBEDDED_FILE)
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        notices.add(WarningCode.XFA_FORM)
