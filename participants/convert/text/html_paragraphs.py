"""Gathers the pieces of a web page's text into paragraphs, with their spaces as a browser shows them."""

import re
from itertools import groupby
from typing import NamedTuple

from docsaga.participants.convert import model
from docsaga.participants.convert.fonts import in_unicode
from docsaga.participants.convert.model import Block, Code, Paragraph, Text
from docsaga.participants.convert.source_code import MONOSPACED_SHARE, looks_like_code
from docsaga.participants.convert.text.formatting import Format

SPACES = re.compile(r"[ \t\n\f]+")
WORD = re.compile(r"\S+")


class Inherited(NamedTuple):
    """What the elements around a piece of text mean for it."""

    format: Format = Format()
    address: str = ""
    depth: int = 0


class Listings:
    """The paragraphs in a monospaced font. Those that are source code become code blocks, as in a Word document."""

    def __init__(self) -> None:
        self._paragraphs: dict[int, tuple[Paragraph, str]] = {}

    def add(self, paragraph: Paragraph, indent: str) -> None:
        """A code block cannot show a link, a picture, or struck or raised text."""
        pieces = model.inlines(paragraph.text)
        if all(isinstance(each, str) or (isinstance(each, model.Styled) and _is_emphasis(each)) for each in pieces):
            self._paragraphs[id(paragraph)] = paragraph, indent

    def as_code(self, blocks: list[Block]) -> list[Block]:
        found: list[Block | str] = []
        for block in blocks:
            if id(block) in self._paragraphs:
                paragraph, indent = self._paragraphs[id(block)]
                text = indent + model.plain(paragraph.text).replace("\xa0", " ")
                if looks_like_code(text, follows_code=bool(found) and isinstance(found[-1], str)):
                    found.append(text.rstrip())
                    continue
            found.append(block)
        merged: list[Block] = []
        for is_code, group in groupby(found, lambda each: isinstance(each, str)):
            run = list(group)
            merged += [Code("\n".join(map(str, run)))] if is_code else [b for b in run if not isinstance(b, str)]
        return merged


def _is_emphasis(piece: model.Styled) -> bool:
    return not (piece.style.struck or piece.style.script or piece.style.code)


class ParagraphBuilder:
    def __init__(self, listings: Listings) -> None:
        self.blocks: list[Block] = []
        self._listings = listings
        self._runs: list[tuple[str, Text]] = []
        self._later: list[Block] = []
        self._follows_space = True
        self._indent = ""
        """The spaces before the paragraph. No browser shows them, but LibreOffice indents a line of code so."""
        self._characters = self._monospaced_characters = 0

    def add_words(self, words: str | None, inherited: Inherited) -> None:
        if not words:
            return
        style, font, is_monospaced, keeps_lines = inherited.format
        if not self._runs and not keeps_lines and not words.strip(" "):
            self._indent = words
        if font:
            words = WORD.sub(lambda word: in_unicode(word[0], font), words)
        self._characters += (count := len(words.strip()))
        self._monospaced_characters += count * is_monospaced
        for number, line in enumerate(words.split("\n") if keeps_lines else [words]):
            if number:
                self.add("\n", inherited)
            if not (keeps_lines and is_monospaced):  # Its indentation may matter.
                line = SPACES.sub(" ", line)
                line = line.lstrip(" ") if self._follows_space else line
            if line:
                self.add(model.styled(line, style), inherited)
                self._follows_space = line.endswith(" ")

    def add(self, text: Text, inherited: Inherited) -> None:
        if text:
            self._runs.append(("" if isinstance(text, model.Link) else inherited.address, text))
            self._follows_space = isinstance(text, str) and text[-1] in " \n"

    def separate(self, separator: str, inherited: Inherited) -> None:
        """Adds a space or a line break, unless there is one."""
        is_line_open = bool(self._runs) and self._runs[-1][1] != "\n"
        if is_line_open if separator == "\n" else not self._follows_space:
            self.add(separator, inherited)

    def add_later(self, blocks: list[Block]) -> None:
        """They follow the paragraph that is open."""
        (self._later if self._runs else self.blocks).extend(blocks)

    def add_blocks(self, blocks: list[Block]) -> None:
        """Ends the paragraph that is open."""
        indent, self._indent = self._indent, ""
        if not self._runs:
            self.blocks += blocks
            return
        pieces = []
        for address, runs in groupby(self._runs, lambda run: run[0]):
            text = model.joined(text for _, text in runs)
            pieces.append(model.Link(text, address) if address and not model.is_blank(text) else text)
        if not model.is_blank(text := model.joined(pieces)):
            self.blocks.append(paragraph := Paragraph(text))
            if self._monospaced_characters > MONOSPACED_SHARE * self._characters:
                self._listings.add(paragraph, indent)
        self.blocks += [*self._later, *blocks]
        self._runs, self._later, self._follows_space = [], [], True
        self._characters = self._monospaced_characters = 0
