"""Decides which short paragraphs are headings, and of what level, from the whole document.

Tags and bookmarks count first. Then comes type that is larger or bold, and last a number, capitals, italics or a line
under it, which make a heading only of a line that stands apart and has text under it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.page_content import HeadingCandidate, PageBlock, PageContent, rounded_size
from docsaga.participants.convert.pdf.running_headers import RunningHeaders
from docsaga.participants.convert.pdf.words import CAPTION, LEVEL_EMS, PHRASE_WORDS, SENTENCE_WORDS

LARGER = 1.14
"""Times the size of the text. One point more than the text has is not enough, and two are."""
MUCH_LARGER = 1.4
"""Type like this is a heading even if it comes back on every page, as the title of a run of slides does."""
NOT_SMALLER = 0.93
"""A heading in another font may be half a point smaller than its text."""
PAGE_OF_PROSE_CHARACTERS = 500
"""With so many in one size on a page, that is the size of its text, whatever the other pages have."""
SHORT_DOCUMENT_PAGES = 3
"""With headings on more pages than this, a size that only one page has is that of a cover."""
BOLD_CHARACTERS, PLAIN_CHARACTERS = 120, 80
"""The longest headings in the size of the text. The less their type stands out, the shorter they must be."""
MAX_LEVEL = 6
"""Markdown has no more."""
CODE = re.compile(r"\d{5}|[^\W\d]\S?\d|\d[^\W\d]")
"""A reference, a postcode or a date, which is often in capitals."""
PLAIN_WEIGHT = (False, False, False, True)
WORD = re.compile(r"[^\W\d_]{2}")
NUMBER = re.compile(
    r"(?P<decimal>(?:\d{1,2}|[A-Z](?=\.\d))(?:\.\d{1,2})*)[.)]?\s|(?P<roman>[IVX]{1,5})[.)]\s|(?P<letter>[A-Z])[.)]\s"
    r"|(?P<named>(?i:chapter|part|section|article|appendix|annex|schedule|§)\s?(?:\d+|[IVX]+|[A-Z])\b(?!\.\d))"
)
FIELD = re.compile(r".*(?:[$€£¥] ?[\d.,]+|\d[.,]\d\d ?(?:[$€£¥]|[A-Z]{3})|:\s+[\d\W]+|\d,\d{3}\.\d\d|\.{4,}\W*\w*)")
"""A label with its amount or its date, or a line of a table of contents."""


class _Number(NamedTuple):
    kind: str
    depth: int


class _Style(NamedTuple):
    """What the headings of one level share. A higher level compares as greater."""

    size: float
    height: int
    """The depth of its number, negated."""
    weight: tuple[bool, ...]


Place = tuple[int, int]
"""A page's number, and the index of a block on it."""


def with_headings(pages: list[PageContent], running: RunningHeaders) -> list[PageContent]:
    titles = dict(_headings(pages, running))
    levels = _levels(titles)

    def settled(piece: PageBlock, place: Place) -> PageBlock:
        return PageBlock(model.Heading(titles[place].text, levels[place]), piece.box) if place in titles else piece

    return [
        structs.replace(page, pieces=[settled(piece, (page.number, at)) for at, piece in enumerate(page.pieces)])
        for page in pages
    ]


def _headings(pages: list[PageContent], running: RunningHeaders) -> Iterator[tuple[Place, HeadingCandidate]]:
    sizes: Counter[float] = Counter()
    for page in pages:
        sizes.update(page.characters_by_size)
    body = max(sizes, key=lambda size: (sizes[size], -size), default=0)
    text = [
        (page, at, piece)
        for page in pages
        for at, piece in enumerate(page.pieces)
        if not running.contains(page, piece) or (piece.title and piece.title.size > MUCH_LARGER * body)
    ]
    # An author who has tagged several headings meant the other bold lines as text.
    is_tagged = sum(bool(p.title and p.title.role == "heading" and _is_declared(p.title)) for _, _, p in text) > 1
    following: PageBlock | None = None
    heads_text = False
    for index in reversed(range(len(text))):
        page, at, piece = text[index]
        own = max([body, *(size for size, n in page.characters_by_size.items() if n > PAGE_OF_PROSE_CHARACTERS)])
        before = text[index - 1][2] if index and text[index - 1][0] is page else None
        title, is_heading = piece.title, False
        if title and _is_declared(title):
            is_heading = True
        elif title and _reads_as_title(title) and not any(_is_next_item(piece, each) for each in (before, following)):
            is_text = is_tagged and title.role and not (title.bold and _number(title))
            is_heading = title.size > LARGER * own or (
                title.size > NOT_SMALLER * own
                and not is_text
                and _stands_apart(title, piece, before, following, heads_text)
            )
            title = structs.replace(title, role="")
        if title and is_heading:
            yield (page.number, at), title
        else:
            heads_text = bool(piece.setting and piece.setting.is_prose) or isinstance(piece.block, model.ListItem)
        following = piece


def _is_declared(title: HeadingCandidate) -> bool:
    """Whether a tag or a bookmark names it, and soundly. Sentences and captions get a heading's style too."""
    text = model.plain(title.text)
    is_sentence = text[-1] in ".。" and len(text.split()) > 2 * SENTENCE_WORDS
    is_caption = CAPTION.match(text) and any(map(str.isdigit, text))
    return title.role in ("heading", "bookmark") and any(map(str.isalnum, text)) and not (is_sentence or is_caption)


def _reads_as_title(title: HeadingCandidate) -> bool:
    text = model.plain(title.text)
    if not WORD.search(text) or CAPTION.match(text) or FIELD.fullmatch(text) or text[-1] in ",;。":
        return False
    return text[-1] != "." or len(text.split()) < PHRASE_WORDS + bool(_number(title))


def _stands_apart(
    title: HeadingCandidate, piece: PageBlock, before: PageBlock | None, after: PageBlock | None, heads_text: bool
) -> bool:
    """For a line in the size of the text. `heads_text` says whether prose or a list is next, after any headings."""
    text, number = model.plain(title.text), _number(title)
    is_beside = bool(piece.setting and piece.setting.is_beside)
    if title.has_columns or (text[0].islower() and isinstance(piece.block, model.Paragraph)):
        return False
    if title.bold:
        return len(text) <= BOLD_CHARACTERS and (heads_text or not is_beside)
    if (
        after is None
        or not heads_text
        or len(text) > PLAIN_CHARACTERS
        or text[-1] in ':!"”'
        or ": " in text[-len(text) // 2 :]
    ):
        return False
    above, below = _space(before, piece), _space(piece, after)
    if above < LEVEL_EMS * title.size or (below < float("inf") and below > above + title.size / 2):
        return False
    is_marked = title.italic or title.underlined or _is_capitals(title)
    if number is None and "," in text and not _is_capitals(title):  # A name with its title, or a place and a date.
        return False
    if number is None:
        return is_marked and not is_beside and text[0].isalpha() and text[-1] != "." and not CODE.search(text)
    # Text that is set in under a plain numbered line belongs to the item of a list.
    is_item = after.box.left > piece.box.left + title.size and number.depth == 1
    is_section = number.kind == "named" or (
        number.kind == "decimal" and (number.depth > 1 or text.split()[0][-1] == ".")
    )
    return is_marked or (is_section and not is_item and text[-1] != "." and not after.title)


def _is_next_item(piece: PageBlock, other: PageBlock | None) -> bool:
    """Whether both are items of one list, in the same type."""
    if other is None or not isinstance(piece.block, model.ListItem) or not isinstance(other.block, model.ListItem):
        return False
    assert piece.title
    is_sibling = (
        piece.block.depth == other.block.depth and piece.block.marker[:1].isdigit() == other.block.marker[:1].isdigit()
    )
    if not is_sibling or not other.block.marker:
        return False
    is_same_size = other.setting is not None and rounded_size(other.setting.size) == piece.title.size
    return is_same_size and _weight(piece.title) == (_weight(other.title) if other.title else PLAIN_WEIGHT)


def _space(above: PageBlock | None, below: PageBlock) -> float:
    """There is no limit to it at the top of a column."""
    return below.box.top - above.box.bottom if above and above.box.y < below.box.top else float("inf")


def _is_capitals(title: HeadingCandidate) -> bool:
    return model.plain(title.text).isupper()


def _weight(title: HeadingCandidate) -> tuple[bool, ...]:
    return title.bold, _is_capitals(title), title.underlined, not title.italic


def _number(title: HeadingCandidate) -> _Number | None:
    if not (found := NUMBER.match(model.plain(title.text))) or not found.lastgroup:
        return None
    return _Number(found.lastgroup, found["decimal"].removesuffix(".0").count(".") + 1 if found["decimal"] else 1)


def _levels(titles: dict[Place, HeadingCandidate]) -> dict[Place, int]:
    styles = _styles(titles)
    pages: dict[float, set[int]] = {}
    for (number, _), title in titles.items():
        pages.setdefault(title.size, set()).add(number)
    is_short = len({number for number, _ in titles}) <= SHORT_DOCUMENT_PAGES
    # The sizes of a cover must not use up the levels.
    ranked = {s for s in styles.values() if is_short or len(pages[s.size]) > 1 or s.size == max(pages)}
    by_style = {style: max(1, sum(other >= style for other in ranked)) for style in set(styles.values())}
    if declared := _declared_levels(titles, styles):
        usual: dict[_Style, Counter[int]] = {}
        for place, level in declared.items():
            usual.setdefault(styles[place], Counter())[level] += 1
        known = {style: levels.most_common(1)[0][0] for style, levels in usual.items()}
        for style in by_style:
            by_style[style] = known.get(style) or 1 + max((n for other, n in known.items() if other > style), default=0)
    return {place: min(MAX_LEVEL, declared.get(place) or by_style[style]) for place, style in styles.items()}


def _declared_levels(titles: dict[Place, HeadingCandidate], styles: dict[Place, _Style]) -> dict[Place, int]:
    """Those of the tags, or else of the bookmarks, unless they put a section and its subsections on one level."""
    for role in ("heading", "bookmark"):
        levels = {place: title.level for place, title in titles.items() if title.role == role}
        depths = {number.depth for place in levels if (number := _number(titles[place]))}
        if not levels or len(depths) > len(set(levels.values())):
            continue
        if role == "bookmark":  # They often start at a level of their own, and leave out the title.
            has_title = max(styles.values()) > max(styles[place] for place in levels)
            return {place: level - min(levels.values()) + 1 + has_title for place, level in levels.items()}
        return levels
    return {}


def _styles(titles: dict[Place, HeadingCandidate]) -> dict[Place, _Style]:
    """Numbers order the headings of one size. One without a number is like those that look like it."""
    numbers = {place: number for place, title in titles.items() if (number := _number(title))}
    if any(number.kind == "roman" for number in numbers.values()):
        numbers = {place: _Number(kind, depth + (kind == "letter")) for place, (kind, depth) in numbers.items()}
    weights: dict[tuple[float, _Number], Counter[tuple[bool, ...]]] = {}
    for place, number in numbers.items():
        weights.setdefault((titles[place].size, number), Counter())[_weight(titles[place])] += 1
    numbered = {key: _Style(key[0], -key[1].depth, counts.most_common(1)[0][0]) for key, counts in weights.items()}
    capitals = Counter(title.size for title in titles.values() if _is_capitals(title))

    def style_of(title: HeadingCandidate) -> _Style:
        bold, is_capitals, *others = _weight(title)
        is_acronym = capitals[title.size] == 1 and " " not in model.plain(title.text)
        weight = (bold, is_capitals and not is_acronym, *others)
        level = [style for style in numbered.values() if style.size == title.size]
        alike = [style.height for style in level if style.weight == weight]
        heavier = [style.height for style in level if style.weight > weight]
        return _Style(title.size, max(alike) if alike else min(heavier, default=0), weight)

    return {place: numbered[t.size, numbers[place]] if place in numbers else style_of(t) for place, t in titles.items()}
