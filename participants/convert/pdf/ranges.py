"""Divides a long PDF into ranges of pages, each of which is converted well within the timeout."""

import math
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from docsaga.participants.convert.pdf.text_layer import unmapped_share
from docsaga.participants.convert.pdf.visibility import MAX_STAMP_CHARACTERS
from docsaga.participants.convert.result import PageRange

SCANNED_PAGE_SECONDS = 60
"""Allowed for a scanned page: four times what the slower engine needs for a dense one."""
SCANNED_PAGES = 10
"""In a range. A crash then loses under a minute of work."""
TEXT_PAGES_PER_SCANNED = 30
"""So many take no longer than one scanned page, even if they are full of tables and pictures."""
UNINSPECTED_PAGES = 20
"""In a range whose pages were not looked at, and may all be scans."""
MAX_INSPECTED_PAGES = 500
"""Pages are looked at in one process, before any range starts. More would delay them by seconds."""
MAX_RANGES = 1000
"""Of one document. Each is a step in the log."""
SAMPLED_OBJECTS = 100
"""Of a page. They tell what kinds it mostly has."""
FEW_OBJECTS = 12
"""Text objects in that sample. A stamp on a scan has fewer."""
FONT_CHECK_STEP = 5
"""In pages. Reading the text is slow, and a document keeps its fonts over many pages."""
UNMAPPED_SHARE = 0.5
"""Of a page's characters. If more have no Unicode mapping, the page is read by OCR."""


def page_ranges(document: pypdfium2.PdfDocument, timeout_seconds: float, every_page_is_slow: bool) -> list[PageRange]:
    total = len(document)
    if every_page_is_slow or total > MAX_INSPECTED_PAGES:
        return even_ranges(total, UNINSPECTED_PAGES, timeout_seconds)
    scanned_pages = min(SCANNED_PAGES, _scanned_pages_within(timeout_seconds))
    if total <= scanned_pages:
        return [PageRange(1, total)]
    ranges, first, cost, is_unmapped = [], 1, 0, False
    for number in range(1, total + 1):
        try:
            with closing(document[number - 1]) as page:
                if number % FONT_CHECK_STEP == 1:
                    is_unmapped = unmapped_share(page.get_textpage()) > UNMAPPED_SHARE
                own = TEXT_PAGES_PER_SCANNED if is_unmapped or _may_be_scan(page) else 1
        except pypdfium2.PdfiumError:  # Reading the range will warn of it.
            own = 1
        if cost + own > scanned_pages * TEXT_PAGES_PER_SCANNED:
            ranges.append(PageRange(first, number - 1))
            first, cost = number, 0
        cost += own
    return [*ranges, PageRange(first, total)]


def even_ranges(total: int, usual_size: int, timeout_seconds: float) -> list[PageRange]:
    size = max(min(usual_size, _scanned_pages_within(timeout_seconds)), math.ceil(total / MAX_RANGES))
    return [PageRange(first, min(first + size - 1, total)) for first in range(1, total + 1, size)]


def _scanned_pages_within(timeout_seconds: float) -> int:
    return max(1, int(timeout_seconds // SCANNED_PAGE_SECONDS))


def _may_be_scan(page: pypdfium2.PdfPage) -> bool:
    """A guess from the kinds of its objects, which is much quicker than reading its text."""
    count = raw.FPDFPage_CountObjects(page)
    sample = range(0, count, count // SAMPLED_OBJECTS + 1)
    kinds = [raw.FPDFPageObj_GetType(raw.FPDFPage_GetObject(page, index)) for index in sample]
    texts = kinds.count(raw.FPDF_PAGEOBJ_TEXT)
    if texts >= FEW_OBJECTS or texts == len(kinds):
        return False
    return bool(page.get_textpage().count_chars() < MAX_STAMP_CHARACTERS) and (
        not texts or raw.FPDF_PAGEOBJ_IMAGE in kinds or raw.FPDF_PAGEOBJ_FORM in kinds
    )
