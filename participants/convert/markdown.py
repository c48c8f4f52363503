"""Markdown's syntax, spelled so that a document's text stays text, whatever it looks like. `writer.py` uses it."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from docsaga.participants.convert.model import Style

LINE_BREAK = re.compile(r"\r\n|[\r\v\f\x85\u2028\u2029]")
UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")
# Only what could be read as markup is escaped, so that snake_case, R&D and $5 stay searchable.
# Delivery finds pictures' links by "](pictures/", so a bracket after "]" is escaped as well.
INLINE_MARKUP = re.compile(r"[\\`*\[\]~]|(?<=\])\(|<(?! )|&(?=#?\w+;)|\$(?!\d)|(?<![^\W_])_|_(?![^\W_])")
MARKUP_CHARACTER = re.compile(r"[\\`*\[\]~<&$_]")
BLOCK_MARKUP = re.compile(r"^(?:(?=#{1,6}(?:\s|$)|>|[-+](?:\s|$)|[-=|:][-=|: \t]*$)|\d{1,9}(?=[.)](?:\s|$)))")
SAFE_ADDRESS = re.compile(r"(?:https?|ftps?)://|(?:mailto|tel):", re.IGNORECASE)
LANGUAGE = re.compile(r"[\w+#.-]{1,30}")
WORD_BOUNDARIES = " \t\n.,;:!?()\"'"


class Span(NamedTuple):
    markdown: str
    style: Style = Style()


def escape(text: str) -> str:
    """Makes text safe within a line. `paragraph`, `heading` and `table` escape the line's start and end."""
    text = text if text.isprintable() else printable(text)
    return INLINE_MARKUP.sub(r"\\\g<0>", text) if MARKUP_CHARACTER.search(text) else text


def printable(text: str) -> str:
    return UNPRINTABLE.sub("", LINE_BREAK.sub("\n", text))


def one_line(text: str) -> str:
    return " ".join(text.split())


def paragraph(inline: str) -> str:
    return "  \n".join([_unmarked(line) for line in map(str.strip, inline.split("\n")) if line])


def _unmarked(line: str) -> str:
    found = BLOCK_MARKUP.match(line)
    return f"{found[0]}\\{line[found.end() :]}" if found else line


def heading(inline: str, level: int) -> str:
    title = re.sub(r"(?<![^ ])#+$", r"\\\g<0>", one_line(inline))
    return f"{'#' * min(level, 6)} {title}" if title else ""


def labelled(label: str, blocks: Iterable[str]) -> str:
    """A quotation that sets speaker notes and the like apart from the text around them."""
    body = "\n\n".join(filter(None, blocks))
    quoted = f"**{label}**\n\n{body}" if label else body
    return "\n".join(f"> {line}" if line else ">" for line in quoted.split("\n")) if body else ""


def hanging(lead: str, block: str, indent: int | None = None) -> str:
    """A list item or a footnote: `lead`, then the block with its later lines indented."""
    return lead + re.sub(r"\n(?=.)", "\n" + " " * (indent or len(lead)), block)


def code_block(text: str, language: str = "") -> str:
    content, fence = _fenced(text, 3)
    return f"{fence}{language if LANGUAGE.fullmatch(language) else ''}\n{content}\n{fence}"


def code(text: str) -> str:
    """Within a line."""
    content, fence = _fenced(text, 1)
    before, after = (" " if edge.isspace() else "" for edge in (content[:1], content[-1:]))
    padding = " " if len(fence) > 1 else ""
    return f"{before}{fence}{padding}{one_line(content)}{padding}{fence}{after}" if content.strip() else before


def _fenced(text: str, min_backticks: int) -> tuple[str, str]:
    # Code has no escapes. An invisible word joiner keeps delivery from taking this for a picture's link.
    content = printable(text).replace("](pictures/", "]\u2060(pictures/")
    return content, "`" * max(min_backticks, max(map(len, re.findall("`+", content)), default=0) + 1)


def formula(latex: str, display: bool) -> str:
    # A renderer without mathematics must not find a tag or a link in it. To LaTeX, the spaces mean nothing.
    inert = re.sub(r"<(?=\S)|\](?=[(:])|`", r"\g<0> ", one_line(printable(latex)))
    fence = "$$" if display else "$"
    return f"{fence}{inert}{fence}" if inert else ""


def link(inline: str, address: str) -> str:
    """An address that is not on the web, such as a local path or a script, is shown but cannot be followed."""
    address, label = printable(address).strip(), one_line(inline)
    shown = escape(one_line(address))
    before, after = (" " if edge.isspace() else "" for edge in (inline[:1], inline[-1:]))
    if SAFE_ADDRESS.match(address):
        target = quote(address, safe="%/:?#@!$&'*+,;=~")
        return f"{before}[{label or shown}]({target}){after}"
    return inline if shown in ("", label) else f"{inline.rstrip()} ({shown}){after}"


def picture(description: str, name: str) -> str:
    return f"![{escape(one_line(description))}](pictures/{name})"


def table(rows: Iterable[Sequence[str]], width: int) -> str:
    """Takes the Markdown of each cell. The first row is the header, since Markdown has no table without one."""
    lines = [f"| {' | '.join(_cells(row))} |{'  |' * (width - len(row))}" for row in rows]
    lines.insert(1, "|" + " --- |" * width)
    return "\n".join(lines)


def _cells(row: Sequence[str]) -> Iterable[str]:
    if "|" not in (whole := "".join(row)) and "\n" not in whole:
        return map(str.strip, row)
    return (" <br>".join(filter(None, map(str.strip, cell.replace("|", "\\|").split("\n")))) for cell in row)


def concatenate(pieces: Iterable[str]) -> str:
    """Joins inline Markdown so that no two pieces, such as "Look!" and a link, make new markup together."""
    joined: list[str] = []
    for piece in filter(None, pieces):
        last = joined[-1] if joined else ""
        if piece[0] == "[" and last.endswith("!"):
            joined[-1] = f"{last[:-1]}\\!"
        elif last.endswith("]") and (piece[0] == "(" or (piece[0] == ":" and not last.endswith("\\]"))):
            piece = f"\\{piece}"
        joined.append(piece)
    return "".join(joined)


def styled(spans: Iterable[Span]) -> str:
    runs = [
        Span(concatenate(span.markdown for span in group), style)
        for style, group in groupby((span for span in spans if span.markdown), lambda span: span.style)
    ]
    pieces = []
    for index, (inline, style) in enumerate(runs):
        core = inline.strip()
        if not core or style == Style():
            pieces.append(inline)
            continue
        before, after = inline[: len(inline) - len(inline.lstrip())], inline[len(inline.rstrip()) :]
        opens = bool(before) or index == 0 or _is_word_boundary(runs[index - 1], -1)
        closes = bool(after) or index + 1 == len(runs) or _is_word_boundary(runs[index + 1], 0)
        pieces.append(before + _wrap(core, style, opens and closes) + after)
    return concatenate(pieces)


def _is_word_boundary(neighbour: Span, edge: int) -> bool:
    character = neighbour.markdown[edge]
    return character.isspace() or (character in WORD_BOUNDARIES and neighbour.style == Style())


def _wrap(core: str, style: Style, stands_alone: bool) -> str:
    """Asterisks that touch a neighbouring word may be shown instead of obeyed, so tags are used there."""
    if style.script:
        core = f"<{style.script}>{core}</{style.script}>"
    for wanted, delimiter, tag in ((style.italic, "*", "i"), (style.bold, "**", "b"), (style.struck, "~~", "s")):
        if wanted:
            core = f"{delimiter}{core}{delimiter}" if stands_alone else f"<{tag}>{core}</{tag}>"
    return core
