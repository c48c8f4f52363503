"""Cuts a document's blocks into chunks for an index.

No chunk spans two sections, and none holds a page marker or a picture's link. So an edit leaves the text of other
sections' chunks as it was, even if it moves them to other pages or renumbers their pictures.
"""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import groupby

from msgspec import Struct, json
from semantic_text_splitter import TextSplitter

from docsaga.participants.convert import markdown, model
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.writer import write_block, write_items

PICTURE = re.compile(r"!\[((?:\\.|[^\\\[\]])*)\]\(pictures/\d+\.\w+\)")
BLANK_LINE = "\n\n"


class Chunk(Struct, frozen=True):
    text: str
    headings: list[str]
    pages: list[int]
    sha256: str


def as_json_lines(blocks: Iterable[Block], max_characters: int) -> bytes:
    return json.Encoder().encode_lines(chunks_of(blocks, max_characters))


def chunks_of(blocks: Iterable[Block], max_characters: int) -> list[Chunk]:
    chunker = _Chunker(max_characters)
    for is_list, group in groupby(blocks, lambda block: isinstance(block, model.ListItem)):
        if is_list:
            chunker.add_list(item for item in group if isinstance(item, model.ListItem))
        else:
            for block in group:
                chunker.add_block(block)
    chunker.end_chunk()
    return chunker.chunks


class _Chunker:
    def __init__(self, max_characters: int) -> None:
        self.chunks: list[Chunk] = []
        self._limit = max_characters
        self._headings: list[tuple[int, str]] = []
        self._text = ""
        self._pages: set[int | None] = set()
        self._has_body = False

    def add_block(self, block: Block) -> None:
        text = _without_links(write_block(block))
        if isinstance(block, model.Rule):
            self.end_chunk()
            if block.page:  # A slide with no title is not under that of the slide before.
                self._headings = []
        elif isinstance(block, model.Heading):
            self._add_heading(block, text)
        elif isinstance(block, model.Table) and len(text) > self._room():
            self._add_rows(block, text)
        elif isinstance(block, model.Code) and len(text) > self._room():
            fences = len(text) - len(markdown.printable(block.text))
            for piece in _split(markdown.printable(block.text), self._room() - fences):
                self._add(markdown.code_block(piece, block.language), [block.page])
        else:
            self._add(text, model.pages_of(block))

    def add_list(self, items: Iterable[model.ListItem]) -> None:
        for index, (item, lines) in enumerate(write_items(items)):
            self._add(_without_links(lines), [item.page], "\n" if index else BLANK_LINE)

    def end_chunk(self) -> None:
        if text := self._text:
            headings, pages = [title for _, title in self._headings], sorted(filter(None, self._pages))
            self.chunks.append(Chunk(text, headings, pages, hashlib.sha256(text.encode()).hexdigest()))
        self._text, self._pages, self._has_body = "", set(), False

    def _add_heading(self, heading: model.Heading, text: str) -> None:
        """One that has only a subheading under it goes into that one's chunk."""
        if not text.strip("# "):
            return
        is_subheading = not self._headings or self._headings[-1][0] < heading.level
        if self._has_body or not is_subheading or len(self._text) + len(BLANK_LINE) + len(text) > self._limit:
            self.end_chunk()
        title = markdown.one_line(markdown.printable(model.plain(heading.text)))[: self._limit]
        self._headings = [*(each for each in self._headings if each[0] < heading.level), (heading.level, title)]
        self._add(text, [heading.page])
        self._has_body = False

    def _add_rows(self, table: model.Table, text: str) -> None:
        first, rule, *rows = text.split("\n")
        header = f"{first}\n{rule}"
        is_open = False
        if not rows or len(header) > 0.9 * self._limit:  # It leaves no room to be repeated in.
            self._add(header, [table.page])
            header, is_open = "", True
        for number, row in enumerate(rows, 1):
            pages = [table.page and table.page + bisect_right(table.page_starts, number)]
            for piece in _split(row, self._limit - len(header) - 1):
                if is_open and len(self._text) + 1 + len(piece) <= self._limit:
                    self._append(piece, pages, "\n")
                else:
                    self._append(f"{header}\n{piece}", pages, BLANK_LINE)
                is_open = True

    def _room(self) -> int:
        """How long a text may be and stay whole. A heading should not be left without the start of its body."""
        after_headings = self._limit - len(self._text) - len(BLANK_LINE)
        return self._limit if self._has_body or not self._text or 2 * after_headings < self._limit else after_headings

    def _add(self, text: str, pages: Iterable[int | None], separator: str = BLANK_LINE) -> None:
        for piece in _split(text, self._room()) if text.strip() else ():
            self._append(piece, pages, separator)

    def _append(self, text: str, pages: Iterable[int | None], separator: str) -> None:
        if len(self._text) + len(separator) + len(text) > self._limit:
            self.end_chunk()
        self._text = self._text + separator + text if self._text else text.lstrip()
        self._pages.update(pages)
        self._has_body = True


def _split(text: str, max_characters: int) -> list[str]:
    """At the largest boundary that will do: a line, a sentence, a word."""
    return [text] if len(text) <= max_characters else TextSplitter(max(max_characters, 1)).chunks(text)


def _without_links(text: str) -> str:
    return PICTURE.sub(lambda found: f"[{found[1]}]" if found[1] else " ", text)
