"""An RTF file as a tree of groups, control words and text."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from docsaga.participants.convert import input_errors

TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]++|\\'..|\\u-?\d+ ?|\\[\\{}~_-]|\\(?:e[mn]dash|[lr](?:dbl)?quote|bullet|tab)\b ?)++)"
    rb"|\\(?P<word>[a-zA-Z]+)(?P<value>-?\d{1,10})? ?|\\?.",
    re.DOTALL,
)
MAX_DEPTH = 200
"""Word nests groups about a dozen deep. The tree is walked by recursion."""


class Word(NamedTuple):
    """A control word, or a control symbol, which has no name."""

    name: bytes
    value: int | None
    saved: bytes
    """For `bin`, with its data."""


PARAGRAPH_END, IGNORABLE = Word(b"par", None, rb"\par "), Word(b"", None, rb"\*")


@dataclass(slots=True)
class Group:
    start: int
    end: int = 0
    name: bytes = b""
    """The control word that it opens with, which says what it is."""
    items: "list[Group | Word | bytes]" = field(default_factory=list)
    """Text is kept as it was saved, with its escapes."""

    def groups(self, *names: bytes) -> "Iterator[Group]":
        """Those inside it, at any depth, that have one of the names and are not inside another that has."""
        for item in self.items:
            if isinstance(item, Group):
                yield from (item,) if item.name in names else item.groups(*names)

    def first(self, name: bytes) -> "Group":
        """An empty group if there is none."""
        return next(self.groups(name), Group(0))

    def values(self) -> dict[bytes, int | None]:
        """Of its own control words."""
        return {item.name: item.value for item in self.items if isinstance(item, Word)}

    def leaves(self) -> Iterator[Word | bytes]:
        for item in self.items:
            yield from item.leaves() if isinstance(item, Group) else (item,)

    def text(self) -> bytes:
        return b"".join(leaf for leaf in self.leaves() if isinstance(leaf, bytes)).strip()


def parse(content: bytes) -> Group:
    """The group that is the document."""
    position = content.index(b"{") + 1
    group = Group(position - 1)
    outer: list[Group] = []
    words: dict[bytes, Word] = {b"\\\n": PARAGRAPH_END, b"\\\r": PARAGRAPH_END}
    while token := TOKEN.match(content, position):
        saved, position = token[0], token.end()
        if saved == b"{":
            outer.append(group)
            group.items.append(group := Group(position - 1))
            if len(outer) > MAX_DEPTH:
                raise input_errors.corrupt()
        elif saved == b"}":
            group.end = position
            if not outer:
                return group
            group = outer.pop()
        elif token.lastgroup == "text":
            if saved.strip(b"\r\n"):
                group.items.append(saved)
        else:
            if not (word := words.get(saved)):
                word = words[saved] = Word(token["word"] or b"", int(token["value"]) if token["value"] else None, saved)
            if word.name == b"bin":
                position += abs(word.value or 0)
                word = word._replace(saved=content[token.start() : position])
            if not group.items or (not group.name and group.items == [IGNORABLE]):
                group.name = word.name
            group.items.append(word)
    raise input_errors.corrupt()


def escaped(text: str) -> bytes:
    return rb"{\uc0%b}" % b"".join(rb"\u%d " % unit for (unit,) in struct.iter_unpack("<H", text.encode("utf-16le")))
