"""Decides which short paragraphs are headings, and of what level, from the type sizes of the whole document."""

import re
from collections import Counter

from msgspec import structs

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.page_content import HeadingCandidate, PageBlock, PageContent
from docsaga.participants.convert.pdf.running_headers import RunningHeaders
from docsaga.participants.convert.pdf.words import CAPTION

LARGER = 1.14
MUCH_LARGER = 1.4
"""Type like this is a heading even if it comes back on every page, as the title of a run of slides does."""
PAGE_OF_PROSE_CHARACTERS = 500
SHORT_DOCUMENT_PAGES = 3
WORD = re.compile(r"[^\W\d_]{2}")


def with_headings(pages: list[PageContent], running: RunningHeaders) -> list[PageContent]:
    sizes: Counter[float] = Counter()
    for page in pages:
        sizes.update(page.characters_by_size)
    body = max(sizes, key=lambda size: (sizes[size], -size), default=0)
    titles: dict[tuple[int, int], HeadingCandidate] = {}
    for page in pages:
        # A part of the document may be set in larger type than the rest.
        own = max(
            [body, *(size for size, count in page.characters_by_size.items() if count > PAGE_OF_PROSE_CHARACTERS)]
        )
        for index, piece in enumerate(page.pieces):
            title = piece.title
            if (
                title
                and _stands_out(title, own)
                and (title.size > MUCH_LARGER * own or not running.contains(page, piece))
            ):
                titles[page.number, index] = title
    levels = _levels(titles)

    def settled(piece: PageBlock, title: HeadingCandidate | None) -> PageBlock:
        return PageBlock(model.Heading(title.text, levels[title.size]), piece.box) if title else piece

    return [
        structs.replace(page, pieces=[settled(p, titles.get((page.number, at))) for at, p in enumerate(page.pieces)])
        for page in pages
    ]


def _levels(titles: dict[tuple[int, int], HeadingCandidate]) -> dict[float, int]:
    """Larger type is a higher level. The sizes of a cover, which no other page has, must not use up the levels."""
    pages: dict[float, set[int]] = {}
    for (number, _), title in titles.items():
        pages.setdefault(title.size, set()).add(number)
    is_long = len({number for number, _ in titles}) > SHORT_DOCUMENT_PAGES
    ranked = [size for size, numbers in pages.items() if len(numbers) > 1 or not is_long or size == max(pages)]
    return {size: min(6, max(1, sum(other >= size for other in ranked))) for size in pages}


def _stands_out(title: HeadingCandidate, body_size: float) -> bool:
    text = model.plain(title.text)
    if not WORD.search(text) or CAPTION.match(text) or text[-1] in ",;":
        return False
    if text[-1] in ".。" and (len(text.split()) > 3 or text[-1] == "。"):
        return False
    is_short = len(text) < 100 and not text[0].islower()
    return title.size > LARGER * body_size or (title.bold and is_short and title.size > 0.93 * body_size)
