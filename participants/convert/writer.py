"""Writes blocks as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, assert_never

from docsaga.participants.convert import markdown, model
from docsaga.participants.convert.model import PLAIN, Block, ListItem, Style, Text

# Markdown counts in Arabic numerals alone, so any other marker, such as "b)", becomes part of the item's text.
NUMBER = re.compile(r"(0|[1-9][0-9]{0,8})([.)])")
LEAD = re.compile(r"^ *(?:-|\d+[.)])(?: |$)", re.MULTILINE)
PAGE_MARKER = re.compile(r"^ *<!-- page (\d+) -->$", re.MULTILINE)
LIST_BREAK = "<!-- -->"
MAX_LIST_DEPTH = 12
"""Word has nine levels. A deeper list is damaged, and its indents would outgrow its text."""
CONTINUATION = " " * 4
"""A comment that is set in by so much does not end its paragraph."""


def write(blocks: Iterable[Block], *, marks_pages: bool = True) -> str:
    return "\n\n".join(filter(None, _pieces(blocks, _Pages(marks_pages))))


class _Pages:
    """Gives each page's marker once, in order."""

    def __init__(self, is_wanted: bool) -> None:
        self.last = 0
        """The last page that has any of the blocks so far."""
        self._is_wanted, self._marked = is_wanted, 0

    def before(self, block: Block) -> list[str]:
        # The rule between two slides belongs to neither.
        pages = () if isinstance(block, model.Rule) else model.pages_of(block)
        self.last = max(self.last, *pages[-1:], 0)
        return self.up_to(pages[0]) if pages else []

    def start_again(self) -> list[str]:
        """Returns the markers that the member before still lacks."""
        markers = self.up_to(self.last)
        self.last = self._marked = 0
        return markers

    def up_to(self, page: int) -> list[str]:
        first, self._marked = self._marked + 1, max(self._marked, page)
        return [f"<!-- page {number} -->" for number in range(first, page + 1) if self._is_wanted]


def _pieces(blocks: Iterable[Block], pages: _Pages) -> Iterator[str]:
    """The marker of a page that starts inside a table or a sentence follows it."""
    for is_list, group in groupby(_with_continuations(blocks), lambda parts: isinstance(parts[0], ListItem)):
        if is_list:
            yield from _list(list(group), pages)
            continue
        for block, *rest in group:
            if isinstance(block, model.Heading) and block.member:
                yield from pages.start_again()
            yield from pages.before(block)
            yield "\n".join([write_block(block), *_continued(rest, pages, "")])
    yield from pages.up_to(pages.last)


def _with_continuations(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Each block, with the paragraphs that continue it. A footer between them parts them."""
    parts: list[Block] = []
    for block in blocks:
        continues = isinstance(block, model.Paragraph) and block.continues
        if parts and not (continues and parts[-1].last_page == block.page):
            yield parts
            parts = []
        parts.append(block)
    if parts:
        yield parts


def _continued(rest: list[Block], pages: _Pages, margin: str) -> Iterator[str]:
    for block in rest:
        yield from (margin + CONTINUATION + marker for marker in pages.before(block))
        yield markdown.hanging(margin, write_block(block))


def _list(items: list[list[Block]], pages: _Pages) -> Iterator[str]:
    """A marker inside a list is the last line of the item before, and so does not end the list."""
    lines: list[str] = []
    margin = ""
    rests = {id(item): rest for item, *rest in items if rest}
    for item, written in write_items(item for item, *_ in items if isinstance(item, ListItem)):
        markers = pages.before(item)
        if lines:
            lines += (margin + marker for marker in markers)
        else:
            yield from markers
        lines.append(written)
        lead = LEAD.search(written)
        margin = " " * (len(lead[0].rstrip()) + 1) if lead else margin
        lines += _continued(rests.get(id(item), []), pages, margin)
    yield "\n".join(lines)


def write_block(block: Block) -> str:
    match block:
        case model.Paragraph():
            return markdown.paragraph(_inline(block.text))
        case model.Heading():
            return markdown.heading(_inline(block.text), block.level)
        case model.Table():
            width = max(map(len, block.rows), default=0)
            return markdown.table(map(_row, block.rows), width) if any(map(any, block.rows)) else ""
        case model.ListItem():
            return "".join(written for _, written in write_items([block]))
        case model.Code():
            return markdown.code_block(block.text, block.language)
        case model.Aside():
            return markdown.labelled(markdown.escape(block.label), [write(block.blocks, marks_pages=False)])
        case model.Note():
            return markdown.hanging(f"[^{block.label}]: ", write(block.blocks, marks_pages=False), indent=4)
        case model.Rule():
            return "---"
        case _:
            assert_never(block)


class _OpenItem(NamedTuple):
    depth: int
    indent: int
    """That of its text, and so of the items under it."""
    number: re.Match[str] | None


def write_items(items: Iterable[ListItem]) -> Iterator[tuple[ListItem, str]]:
    """Each item of a list that is not empty, with its lines and any that must come before them."""
    parents: list[_OpenItem] = []
    for item in items:
        number = NUMBER.fullmatch(item.marker)
        text = item.text if number else model.joined([item.marker, item.text], " ")
        body = markdown.paragraph(_inline(text))
        if not body and not number:
            continue
        lines: list[str] = []
        is_first, sibling = not parents, None
        while parents and (parents[-1].depth >= item.depth or len(parents) > MAX_LIST_DEPTH):
            sibling = parents.pop()
        margin = " " * (parents[-1].indent if parents else 0)
        before = sibling.number if sibling else None
        if number and before and number[2] == before[2]:
            if int(number[1]) != int(before[1]) + 1:  # A renderer would count on, whatever number is written.
                lines += ["", margin + LIST_BREAK, ""]
        elif not is_first and (
            (sibling is not None and bool(number) != bool(before)) or not body or (number and number[1] != "1")
        ):
            lines.append("")  # Only a bullet or a 1, with text, may open a list on the line after other text.
        lead = margin + (f"{item.marker} " if number else "- ")
        lines.append(markdown.hanging(lead, body).rstrip())
        parents.append(_OpenItem(item.depth, len(lead), number))
        yield item, "\n".join(lines)


def _row(cells: tuple[Text, ...]) -> Sequence[str]:
    """Most rows of a large table need no escapes, which is much quicker to find out for a whole row at once."""
    strings = [cell for cell in cells if isinstance(cell, str)]
    if len(strings) == len(cells) and markdown.escape(whole := " ".join(strings)) == whole:
        return strings or [""]
    return list(map(_inline, cells))


def _inline(text: Text) -> str:
    if isinstance(text, str):
        return markdown.escape(text)
    return markdown.styled(_spans(text, PLAIN))


def _spans(text: Text, outer: Style) -> Iterator[markdown.Span]:
    # Neighbouring strings are escaped as one, since "&" and "lt;" are harmless only apart.
    for style, group in groupby(runs(text, outer), lambda run: run[1]):
        for piece in model.inlines(model.joined(piece for piece, _ in group)):
            written = markdown.code(piece) if style.code and isinstance(piece, str) else _piece(piece)
            yield markdown.Span(written, style._replace(code=False) if style.code else style)


def runs(text: Text, outer: Style) -> Iterator[tuple[model.Inline, Style]]:
    """Each piece with all the styles that are around it."""
    for piece in model.inlines(text):
        if isinstance(piece, model.Styled):
            own = piece.style
            both = Style(
                own.bold or outer.bold,
                own.italic or outer.italic,
                own.struck or outer.struck,
                own.script or outer.script,
                own.code or outer.code,
            )
            yield from runs(piece.text, both)
        else:
            yield piece, outer if isinstance(piece, str | model.Link) else PLAIN


def _piece(piece: model.Inline) -> str:
    match piece:
        case model.Link():
            return markdown.link(_inline(piece.text), piece.address)
        case model.Image():
            return markdown.picture(piece.description, piece.name)
        case model.Formula():
            return markdown.formula(piece.latex, piece.display)
        case model.NoteReference():
            return f"[^{piece.label}]"
        case _:
            return _inline(piece)
