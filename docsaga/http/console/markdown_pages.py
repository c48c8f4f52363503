"""Cuts long Markdown into pages, each of which can be rendered alone."""

import re
from collections.abc import Iterator
from typing import IO

PAGE_BYTES = 2**16

_SLACK_BYTES = 2**14
"""How much later a page may end, to end between blocks."""
_RULE = rb"[> ]*\| --- \|"
"""The line under a table's header."""
_FENCE = re.compile(rb"([^`]*)(?<!\\)(`{3,})[^`]*")
_CELL_EDGE = re.compile(rb"(?<!\\)\|")
_LINE_START = re.compile(rb"([> ]*)((?:(?:[-*+]|\d{1,9}[.)]) +)*)")
"""A line's margin, and the markers of the list items that begin on it."""


def page_text(source: IO[bytes], number: int) -> str:
    start, end = (_boundary(source, each * PAGE_BYTES) for each in (number - 1, number))
    opening = _opening(_lines(source, start))
    text = opening + source.read(end - start)
    return (_open_items(_lines(source, start), text) + text).decode(errors="replace")


def page_count(source: IO[bytes], size: int) -> int:
    whole_pages = max(0, size - 1) // PAGE_BYTES
    return max(1, whole_pages + (_boundary(source, whole_pages * PAGE_BYTES) < size))


def _boundary(source: IO[bytes], offset: int) -> int:
    """The first place from `offset` on where a block starts; failing that a line, a word, or a character."""
    if offset == 0:
        return 0
    source.seek(offset)
    ahead = source.read(_SLACK_BYTES)
    for pattern in (rb"\n\n(?=\S)", rb"\n(?!%b)" % _RULE, rb" ", rb"(?=[^\x80-\xbf])"):
        if match := re.search(pattern, ahead):
            return offset + match.end()
        if len(ahead) < _SLACK_BYTES:
            break
    return offset + len(ahead)


def _lines(source: IO[bytes], size: int) -> Iterator[bytes]:
    source.seek(0)
    while line := source.readline(size):
        size -= len(line)
        yield line


def _open_items(earlier: Iterator[bytes], text: bytes) -> bytes:
    """Stand-ins for the list items that the text starts inside. Without them, its indentation would make it code."""
    first = _line_start(next((line for line in text.split(b"\n") if line.strip(b"> ")), b""))
    if not first[1].replace(b"> ", b"").strip(b">"):
        return b""
    items: list[re.Match[bytes]] = []
    for start in (_line_start(line) for line in earlier if line.strip(b"> \n")):
        items = [each for each in items if each.end() <= start.end(1)] + ([start] if start[2] else [])
    stand_ins = (each for each in items if each.end(1) < first.end(1))
    return b"".join(each[0] + "…\n".encode() + each[1].rstrip() + b"\n" for each in stand_ins)


def _line_start(line: bytes) -> re.Match[bytes]:
    match = _LINE_START.match(line)
    assert match is not None
    return match


def _opening(earlier: Iterator[bytes]) -> bytes:
    """The fence of the code block, or the header of the table, that these lines leave open."""
    ticks = margin = line = b""
    header: list[bytes] = []
    for line in earlier:
        if ticks:
            ticks = b"" if line.strip(b"> \n") == ticks else ticks
        elif line.lstrip(b"> ").startswith(b"|"):
            if len(header) < 2:
                header.append(line)
        else:
            header = []
            if b"```" in line and (fence := _FENCE.fullmatch(line)):
                margin, ticks = re.sub(rb"[^>]", b" ", fence[1]), fence[2]
    if ticks:
        return margin + ticks + b"\n"
    if len(header) < 2 or not re.match(_RULE, header[1]):
        return b""
    # The rest of a row that was cut stays in its columns.
    return b"".join(header) + (b"" if line.endswith(b"\n") else b"| " * len(_CELL_EDGE.findall(line)))
