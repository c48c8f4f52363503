"""Takes out the HTML body that Outlook keeps inside RTF ([MS-OXRTFEX]).

RTFDE, the library for this, needs code under the GPL, and rtfparse drops Unicode escapes and garbles East Asian text.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from docsaga.participants.convert.code_pages import BY_FONT_CHARSET
from docsaga.participants.convert.mail.outlook_properties import charset_of
from docsaga.participants.convert.text.decoding import decoded

HEADER_BYTES = 256
"""The word that says what the RTF was made from is among the first ten."""
TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]+)(?P<value>-?\d{1,10})? ?|\\'(?P<byte>[0-9a-fA-F]{2})|\\(?P<symbol>.)"
    rb"|(?P<brace>[{}])|(?P<text>[^\\{}\r\n]+)",
    re.DOTALL,
)
CHARACTERS = {
    b"par": "\n",
    b"line": "\n",
    b"\n": "\n",
    b"\r": "\n",
    b"tab": "\t",
    b"~": "\xa0",
    b"_": "\u2011",
    b"lquote": "‘",
    b"rquote": "’",
    b"ldblquote": "“",
    b"rdblquote": "”",
    b"bullet": "•",
    b"endash": "–",
    b"emdash": "—",
}
UNSHOWN_GROUPS = (b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict", b"pntext", b"listtext")


class _Group(NamedTuple):
    is_unshown: bool = False
    is_only_rtf: bool = False
    is_tag: bool = False
    font: int | None = None
    substitutes: int = 1
    """How many characters follow a Unicode escape, for programs that do not know it."""


def made_from(rtf: bytes) -> str:
    """Gives "html", "text", or nothing if the mail was written as RTF."""
    found = re.search(rb"\\from(html(?=1)|text)", rtf[:HEADER_BYTES])
    return found[1].decode() if found else ""


def html_in(rtf: bytes) -> str:
    runs = []
    for code_page, group in groupby(_pieces(rtf), lambda piece: piece[0]):
        content = b"".join(piece for _, piece in group)
        runs.append(decoded(content, "utf-16le" if code_page is None else charset_of(code_page)))
    return "".join(runs)


def _pieces(rtf: bytes) -> Iterator[tuple[int | None, bytes]]:
    """Each piece of the page with its code page, which is None for UTF-16."""
    group, outer = _Group(), list[_Group]()
    font_pages: dict[int | None, int] = {}
    code_page, usual_font, to_skip, is_starred = 1252, 0, 0, False
    for token in TOKEN.finditer(rtf):
        word, value, symbol = token["word"], int(token["value"] or 1), token["symbol"]
        is_shown = not group.is_unshown and (group.is_tag or not group.is_only_rtf)
        if is_starred and word:  # Of the groups that other programs pass over, only these belong to the page.
            group = group._replace(is_tag=True) if word == b"htmltag" else group._replace(is_unshown=True)
        elif token["brace"] == b"{":
            outer.append(group)
        elif token["brace"]:
            group, to_skip = outer.pop() if outer else group, 0
            if not outer:
                return
        elif word in UNSHOWN_GROUPS:
            group = group._replace(is_unshown=True)
        elif word == b"htmlrtf":
            group = group._replace(is_only_rtf=value != 0)
        elif word in (b"f", b"plain"):
            group = group._replace(font=value if word == b"f" else None)
        elif word == b"uc":
            group = group._replace(substitutes=value)
        elif word == b"ansicpg":
            code_page = value
        elif word == b"deff":
            usual_font = value
        elif word == b"fcharset" and value in BY_FONT_CHARSET:
            # The usual font is often called Western, whatever the document's own code page is.
            is_usual = (group.font, value) == (usual_font, 0) and code_page in BY_FONT_CHARSET.values()
            font_pages[group.font] = code_page if is_usual else BY_FONT_CHARSET[value]
        elif word == b"u":
            to_skip = max(0, group.substitutes)
            if is_shown:
                yield None, (value % 2**16).to_bytes(2, "little")
        elif (word or symbol) in CHARACTERS:
            if is_shown and not to_skip:
                yield None, CHARACTERS[word or symbol].encode("utf-16le")
            to_skip = max(0, to_skip - 1)
        elif token["text"] or token["byte"] or symbol in (b"\\", b"{", b"}"):
            content = token["text"] or symbol or bytes([int(token["byte"], 16)])
            content, to_skip = content[to_skip:], max(0, to_skip - len(content))
            if is_shown and content:
                font = usual_font if group.font is None else group.font
                yield code_page if group.is_tag else font_pages.get(font, code_page), content
        is_starred = symbol == b"*"
