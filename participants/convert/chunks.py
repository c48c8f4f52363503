"""Cuts a document's blocks into chunks for an index.

No chunk spans two sections, and none holds a page marker or a picture's link. So an edit leaves the text of other
sections' chunks as it was, even if it moves them to other pages or renumbers their pictures.
"""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import groupby

from msgspec import Struct, json
from semantic_text_splitter import TextSplitter

from docsaga.participants.convert import markdown, model
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.convert.writer import write_block, write_items

PICTURE = re.compile(r"!\[((?:\\.|[^\\\[\]])*)\]\(pictures/\d+\.\w+\)")
BLANK_LINE = "\n\n"
RECENT_TEXTS = 16
"""Whose tokens are remembered. Each text is measured several times in a row."""
STRETCH_CHARACTERS_A_TOKEN = 200
"""A very long block is first cut into stretches of some fifty chunks, since finding a cut slows with length."""
MAX_TITLE_CHARACTERS = 2000
"""In `headings`, when the limit is in tokens."""

Size = Callable[[str], int]
"""Of a text, in characters or in tokens."""


class Chunk(Struct, frozen=True, omit_defaults=True):
    text: str
    headings: list[str]
    pages: list[int]
    sha256: str
    member: str = ""
    """Of an archive or a mailbox."""


def chunker(settings: ConvertSettings) -> Callable[[list[Block]], bytes]:
    """What gives a document's chunks as JSON Lines."""
    limit: int = settings.chunk_characters
    size: Size = len
    if settings.chunk_tokens and settings.chunk_tokenizer:
        from docsaga.participants.convert.tokenizer import TokenCounter

        size = counter = TokenCounter(settings.chunk_tokenizer, settings.chunk_tokens)
        limit = counter.room
    return lambda blocks: json.Encoder().encode_lines(chunks_of(blocks, limit, size))


def chunks_of(blocks: Iterable[Block], limit: int, size: Size = len) -> list[Chunk]:
    chunker = _Chunker(limit, size)
    for is_list, group in groupby(blocks, lambda block: isinstance(block, model.ListItem)):
        if is_list:
            chunker.add_list(item for item in group if isinstance(item, model.ListItem))
        else:
            for block in group:
                chunker.add_block(block)
    chunker.end_chunk()
    return chunker.chunks


class _Chunker:
    def __init__(self, limit: int, size: Size) -> None:
        self.chunks: list[Chunk] = []
        self._limit = limit
        self._size: Size = size if size is len else lru_cache(RECENT_TEXTS)(size)
        self._headings: list[tuple[int, str]] = []
        self._member, self._member_headings = "", 0
        self._text, self._used = "", 0
        self._pages: set[int | None] = set()
        self._has_body = False

    def add_block(self, block: Block) -> None:
        text = _without_links(write_block(block))
        if isinstance(block, model.Rule):
            self.end_chunk()
            if block.page:  # A slide with no title is not under that of the slide before.
                del self._headings[self._member_headings :]
        elif isinstance(block, model.Heading):
            self._add_heading(block, text)
        elif isinstance(block, model.Table) and self._size(text) > self._room():
            self._add_rows(block, text)
        elif isinstance(block, model.Code) and self._size(text) > self._room():
            fences = self._size(text[: text.index("\n") + 1] + text[text.rindex("\n") :])
            for piece in self._split(markdown.printable(block.text), self._room() - fences, trim=False):
                if piece.strip():
                    self._add(markdown.code_block(piece.strip("\n"), block.language), [block.page])
        else:
            self._add(text, model.pages_of(block))

    def add_list(self, items: Iterable[model.ListItem]) -> None:
        for index, (item, lines) in enumerate(write_items(items)):
            self._add(_without_links(lines), model.pages_of(item), "\n" if index else BLANK_LINE)

    def end_chunk(self) -> None:
        # The tokens of a whole can be more than the sum of those of its pieces.
        for text in self._split(self._text, self._limit) if self._text else ():
            headings, pages = [title for _, title in self._headings], sorted(filter(None, self._pages))
            self.chunks.append(Chunk(text, headings, pages, hashlib.sha256(text.encode()).hexdigest(), self._member))
        self._text, self._used, self._pages, self._has_body = "", 0, set(), False

    def _add_heading(self, heading: model.Heading, text: str) -> None:
        """One that has only a subheading under it goes into that one's chunk."""
        if not text.strip("# "):
            return
        is_subheading = not self._headings or self._headings[-1][0] < heading.level
        if self._has_body or not is_subheading or not self._fits(text, BLANK_LINE):
            self.end_chunk()
        title = markdown.one_line(markdown.printable(model.plain(heading.text)))
        title = title[: self._limit if self._size is len else MAX_TITLE_CHARACTERS]
        self._headings = [*(each for each in self._headings if each[0] < heading.level), (heading.level, title)]
        if heading.member:
            self._member, self._member_headings = heading.member, len(self._headings)
        self._add(text, [heading.page])
        self._has_body = False

    def _add_rows(self, table: model.Table, text: str) -> None:
        first, rule, *rows = text.split("\n")
        header = f"{first}\n{rule}"
        is_open = False
        if not rows or self._size(header) > 0.9 * self._limit:  # It leaves no room to be repeated in.
            self._add(header, [table.page])
            header, is_open = "", True
        room = self._limit - self._size(f"{header}\n")
        for number, row in enumerate(rows, 1):
            pages = [table.page and table.page + bisect_right(table.page_starts, number)]
            for piece in self._split(row, room):
                if is_open and self._fits(piece, "\n"):
                    self._append(piece, pages, "\n")
                else:
                    self._append(f"{header}\n{piece}", pages, BLANK_LINE)
                is_open = True

    def _room(self) -> int:
        """How long a text may be and stay whole. A heading should not be left without the start of its body."""
        after_headings = self._limit - self._used - self._size(BLANK_LINE)
        return self._limit if self._has_body or not self._text or 2 * after_headings < self._limit else after_headings

    def _fits(self, text: str, separator: str) -> bool:
        return self._used + self._size(separator) + self._size(text) <= self._limit

    def _add(self, text: str, pages: Iterable[int | None], separator: str = BLANK_LINE) -> None:
        for piece in self._split(text, self._room()) if text.strip() else ():
            self._append(piece, pages, separator)

    def _append(self, text: str, pages: Iterable[int | None], separator: str) -> None:
        if not self._fits(text, separator):
            self.end_chunk()
        separator, text = (separator, text) if self._text else ("", text.lstrip())
        self._text += separator + text
        self._used += self._size(separator) + self._size(text)
        self._pages.update(pages)
        self._has_body = True

    def _split(self, text: str, room: int, *, trim: bool = True) -> list[str]:
        """At the largest boundary that will do: a line, a sentence, a word."""
        if self._size(text) <= room:
            return [text]
        if self._size is len:
            return TextSplitter(max(room, 1), trim=trim).chunks(text)
        splitter = TextSplitter.from_callback(self._size, max(room, 1), trim=trim)
        stretches = TextSplitter(self._limit * STRETCH_CHARACTERS_A_TOKEN, trim=trim).chunks(text)
        return [piece for stretch in stretches for piece in splitter.chunks(stretch)]


def _without_links(text: str) -> str:
    return PICTURE.sub(lambda found: f"[{found[1]}]" if found[1] else " ", text)
