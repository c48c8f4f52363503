"""Reads RTF with anydoc.

By itself anydoc would show hidden and deleted text, flatten superscripts, misread symbols, and drop comments, alt text
and page headers. So the file is first filtered, control word by control word, into one that it reads correctly.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from docsaga.participants.convert import input_errors, model
from docsaga.participants.convert.anydoc_blocks import SECTION, AnydocBlocks
from docsaga.participants.convert.context import Context, ReadResult, engine_name
from docsaga.participants.convert.field_codes import NUMBER_OR_EQUATION
from docsaga.participants.convert.legacy.rtf_crops import note_crops
from docsaga.participants.convert.legacy.rtf_symbols import escaped, symbol_fonts, translated, without_symbol_fields
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.structure import headers_and_footers

TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]++|\\'..|\\u-?\d+ ?|\\[\\{}~_-]|\\(?:e[mn]dash|[lr](?:dbl)?quote|bullet|tab)\b ?)++)"
    rb"|\\(?P<word>[a-zA-Z]+)(?P<value>-?\d{1,10})? ?|\\?.",
    re.DOTALL,
)
HEADING_STYLE = re.compile(rb"\{\\s(\d+)\\[^;{}]{0,1000}? heading ([1-9]);", re.IGNORECASE)
COMMENT = re.compile(rb"\{\\\*\\atnauthor ([^{}]{0,500})\}[^{}]{0,100}\{\\\*\\annotation\b ?|\{\\\*\\annotation\b ?")
ALT_TEXT = re.compile(rb"\{\\sn wzDescription\}\s*\{\\sv\b ?((?:[^\\{}]|\\.)*+)\}", re.DOTALL)
ALT_TEXT_SECTION = "alt text"
HEADER_OR_FOOTER = re.compile(rb"(header|footer)[lrf]?")
SCRIPT_MARKS = {"sup": "\ufdd2", "sub": "\ufdd3", "": "\ufdd4"}
SCRIPTED = re.compile("([\ufdd2\ufdd3])([^\ufdd2-\ufdd4]*)\ufdd4?")
SCRIPT_WORDS = {b"super": "sup", b"sub": "sub", b"nosupersub": ""}
# Their text is data or a name, whatever the formatting around them.
DATA_WORDS = (b"pict", b"objdata", b"fonttbl", b"stylesheet", b"fldinst", b"listtable", b"bkmkstart", b"bkmkend")
INDEX_WORDS = (b"xe", b"tc")


class _GroupState(NamedTuple):
    is_hidden: bool = False
    is_deleted: bool = False
    script: str = ""
    symbol_font: str = ""
    data_word: bytes = b""
    section: str = ""


def read_rtf(content: bytes, context: Context, note_prefix: str = "") -> ReadResult:
    note_crops(content, context)
    content = COMMENT.sub(_as_footnote, without_symbol_fields(content[content.index(b"{") :]))
    sections = {"": bytearray()}
    for section, piece in _filtered(content, context.notices):
        sections.setdefault(section, bytearray()).extend(piece)
    body = sections.pop("")
    for key, section_content in sections.items():
        body += rb"\par\pard\plain %b%b\par{%b\par}" % (escaped(SECTION), key.encode(), bytes(section_content))
    document = AnydocBlocks(bytes(body + b"}"), "rtf", context, _with_scripts, note_prefix)
    read = document.sections()
    running = headers_and_footers(
        (f"Page {key.partition(' ')[0]}", read.get(key, [])) for key in sections if key != ALT_TEXT_SECTION
    )
    alt_text = model.Aside("Alt text", list(dict.fromkeys(read.get(ALT_TEXT_SECTION, []))))
    return [*read[""], alt_text, *running, *document.notes()], engine_name("firecrawl-anydoc")


def _filtered(content: bytes, notices: Notices) -> Iterator[tuple[str, bytes]]:
    """Each piece that is kept, with the key of its section. The last brace is left off."""
    levels = {number: int(level) - 1 for number, level in HEADING_STYLE.findall(content)}
    fonts = symbol_fonts(content)
    outer: list[_GroupState] = []
    state, position, has_warned = _GroupState(), 0, False
    while token := TOKEN.match(content, position):
        piece, word, value, position = token[0], token["word"], token["value"], token.end()
        is_left_out = state.is_hidden or state.is_deleted
        if piece == b"{":
            outer.append(state)
            if not is_left_out and (description := ALT_TEXT.match(content, token.start())):
                yield ALT_TEXT_SECTION, description[1] + rb"\par "
        elif piece == b"}":
            state = outer.pop()
            if not outer:
                return
        elif word == b"bin":
            position += abs(int(value or 0))
            piece = content[token.start() : position]
        elif token["text"] and state.data_word == b"fldinst":
            if not is_left_out and NUMBER_OR_EQUATION.match(piece.decode("latin-1")):
                notices.add(WarningCode.FIELD_WITHOUT_VALUE)
        elif token["text"] and not state.data_word and piece.strip(b"\r\n"):
            if state.is_hidden and not state.is_deleted and not has_warned and piece.strip():
                notices.add(WarningCode.HIDDEN_CONTENT)
                has_warned = True
            if is_left_out:
                continue
            if state.symbol_font:
                piece = translated(piece, state.symbol_font)
            if state.script:
                piece = escaped(SCRIPT_MARKS[state.script]) + piece + escaped(SCRIPT_MARKS[""])
        elif word and (running := HEADER_OR_FOOTER.fullmatch(word)):
            state = state._replace(section=f"{running[1].decode()} {position}")
            continue
        elif word == b"f":
            state = state._replace(symbol_font=fonts.get(value, ""))
        elif word == b"s" and value in levels:
            piece += rb"\outlinelevel%d " % levels[value]
        elif word in (b"pict", b"footnote") and is_left_out:
            piece = rb"\*\leftout "
        elif word:
            if word == b"object":
                notices.add(WarningCode.EMBEDDED_FILE)
            state = _changed(state, word, is_on=value != b"0")
        yield state.section, piece
    raise input_errors.corrupt()


def _changed(state: _GroupState, word: bytes, is_on: bool) -> _GroupState:
    if word == b"plain":
        return _GroupState(data_word=state.data_word, section=state.section)
    if word == b"v":
        return state._replace(is_hidden=is_on)
    if word == b"deleted" or word in INDEX_WORDS:
        return state._replace(is_deleted=is_on)
    if word in SCRIPT_WORDS:
        return state._replace(script=SCRIPT_WORDS[word] if is_on else "")
    return state._replace(data_word=word) if word in DATA_WORDS else state


def _as_footnote(comment: re.Match[bytes]) -> bytes:
    return rb"{\footnote " + (comment[1] + b": " if comment[1] else b"")


def _with_scripts(string: str) -> model.Text:
    before, *rest = SCRIPTED.split(string)
    pieces: list[model.Text] = [before]
    for mark, scripted, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        pieces += [model.styled(scripted, model.Style(script="sup" if mark == SCRIPT_MARKS["sup"] else "sub")), after]
    return model.joined(pieces)
