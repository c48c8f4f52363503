"""Finds the lines of a page that its bookmarks name. A bookmark's own text is never used, since it may be hidden."""

import ctypes
import re
import unicodedata

import pypdfium2
from pypdfium2 import raw

from docsaga.participants.convert.pdf.page import wide_string
from docsaga.participants.convert.pdf.words import TITLE_LINES, Element, Phrase

Bookmarks = dict[str, int]
"""The level of each, from 1, by the letters of its title."""

MAX_BOOKMARKS = 5000
"""Each range of pages reads them all. More than this are an index, with one for each record or page."""
LABEL = re.compile(r"\W*(?:(?:chapter|appendix|part|section)\s+)?(?:[\d.]+|[a-z](?:\.\d+)*[.:)]|[ivx]+[.:)])\W*\s")
"""The number before a title, which either the page or the bookmark may lack."""


def bookmarks_by_page(document: pypdfium2.PdfDocument) -> dict[int, Bookmarks]:
    found: dict[int, Bookmarks] = {}
    waiting = [(raw.FPDFBookmark_GetFirstChild(document, None), 1)]
    seen: set[int | None] = {None}
    while waiting:
        bookmark, level = waiting.pop()
        if (address := ctypes.cast(bookmark, ctypes.c_void_p).value) in seen:
            continue
        if len(seen) > MAX_BOOKMARKS:
            return {}
        seen.add(address)
        waiting.append((raw.FPDFBookmark_GetNextSibling(document, bookmark), level))
        waiting.append((raw.FPDFBookmark_GetFirstChild(document, bookmark), level + 1))
        target, title = raw.FPDFBookmark_GetDest(document, bookmark), wide_string(raw.FPDFBookmark_GetTitle, bookmark)
        if target and (letters := _letters(title)):
            found.setdefault(raw.FPDFDest_GetDestPageIndex(document, target) + 1, {}).setdefault(letters, level)
    return found


def mark_bookmarked_lines(lines: list[Phrase], bookmarks: Bookmarks) -> None:
    """Makes an element of each run of whole lines that a bookmark names, unless the tags have made it a heading."""
    for start, line in enumerate(lines):
        element, opening = line.words[0].element, _letters(line.text)
        if (element and element.role in ("heading", "bookmark")) or not any(t.startswith(opening) for t in bookmarks):
            continue
        # The last word of a sentence may have a line to itself.
        if not opening or (start and line.text[0].islower() and not lines[start - 1].ends_sentence):
            continue
        for end in range(start + 1, start + TITLE_LINES + 1):
            if level := bookmarks.get(_letters(" ".join(each.text for each in lines[start:end]))):
                element = Element("bookmark", level)
                for word in (word for each in lines[start:end] for word in each.words):
                    word.element = element
                break


def _letters(title: str) -> str:
    title = unicodedata.normalize("NFKC", title).casefold()
    label = LABEL.match(title)
    return re.sub(r"[\W_]+", "", title[label.end() :] if label else title)
