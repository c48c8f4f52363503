"""Markdown as the blocks that `pdfs.py` scores, and texts reduced to what that compares."""

import html
import re
import unicodedata
from typing import NamedTuple

NOISE = re.compile(
    r"<!--.*?-->|!\[(?:\\.|[^\]\\])*\]\([^)]*\)|(?<=\])\((?:[^()\s]|\([^()\s]*\))*\)|\[\^\w+\]:?"
    r"|</?(?:u|su[bp]|b|i|em|strong|mark|del|span)>",
    re.DOTALL,
)
"""Comments, pictures, the addresses of links, note marks and tags."""
PAGE_MARKER_IN_BLOCK = re.compile(r"\n*<!--[^>]*page[^>]*-->\n(?!\n)")
HEADING = re.compile(r" *(#{1,6}) ")
ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
LABEL = re.compile(r"^\W*(?:\w|[ivx]+|[IVX]+)(?:[.)]\s|\s(?=[A-Z]))")


class Block(NamedTuple):
    kind: str
    """`heading`, `item`, `row` or `text`."""
    text: str
    level: int = 0
    """Of a heading."""


def parse(markdown: str) -> list[Block]:
    blocks: list[Block] = []
    is_open = in_code = False
    for quoted in NOISE.sub("", PAGE_MARKER_IN_BLOCK.sub(" ", markdown)).splitlines():
        line, heading = quoted.lstrip("> "), HEADING.match(quoted)
        is_item = not in_code and bool(ITEM.match(line))
        if line.startswith("```"):
            in_code, is_open = not in_code, False
        elif not line.strip() or re.fullmatch(r"[-|: ]+", line):
            is_open = False
        elif not in_code and (heading or line.startswith("|")):
            blocks.append(Block("heading", line, len(heading[1])) if heading else Block("row", line))
            is_open = False
        elif is_open and not is_item:
            blocks[-1] = blocks[-1]._replace(text=f"{blocks[-1].text} {line}")
        else:
            blocks.append(Block("item" if is_item else "text", line))
            is_open = True
    return blocks


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", html.unescape(text.replace("<br>", " "))).lower()


def words(text: str) -> list[str]:
    """Without digits, which lists, notes and pages add."""
    return re.findall(r"[^\W\d_]+", _folded(text))


def letters(text: str) -> str:
    return "".join(words(text))


def letters_and_digits(text: str) -> str:
    return "".join(re.findall(r"[^\W_]+", _folded(text)))


def is_same(wanted: str, found: str) -> bool:
    """Whether they have the same letters, apart from a label such as (b) or iv. that either may start with."""
    return letters(LABEL.sub("", wanted)) == letters(LABEL.sub("", found)) or letters(wanted) == letters(found)
