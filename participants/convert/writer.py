"""The one writer: blocks in, Markdown out."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple, assert_never

from docsaga.participants.convert import markdown, model
from docsaga.participants.convert.model import PLAIN, Block, ListItem, Style, Text

# Markdown counts in Arabic numerals alone, so any other marker, such as "b)", becomes part of the item's text.
NUMBER = re.compile(r"(0|[1-9][0-9]{0,8})([.)])")
LIST_BREAK = "<!-- -->"
DEEPEST_LIST = 12


def write(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, _pieces(blocks)))


def _pieces(blocks: Iterable[Block]) -> Iterator[str]:
    """The Markdown of each block, and of each list as a whole. Anything may be put between two of these."""
    for is_list, group in groupby(blocks, lambda block: isinstance(block, ListItem)):
        if is_list:
            yield _list(item for item in group if isinstance(item, ListItem))
        else:
            yield from map(_block, group)


def _block(block: Block) -> str:
    match block:
        case model.Paragraph():
            return markdown.paragraph(_inline(block.text))
        case model.Heading():
            return markdown.heading(_inline(block.text), block.level)
        case model.Table():
            width = max(map(len, block.rows), default=0)
            return markdown.table((map(_inline, row) for row in block.rows), width) if any(map(any, block.rows)) else ""
        case model.ListItem():
            return _list([block])
        case model.Code():
            return markdown.code_block(block.text)
        case model.Aside():
            return markdown.labelled(markdown.escape(block.label), [write(block.blocks)])
        case model.Note():
            return markdown.hanging(f"[^{block.label}]: ", write(block.blocks), indent=4)
        case model.Rule():
            return "---"
        case _:
            assert_never(block)


class _OpenItem(NamedTuple):
    depth: int
    indent: int
    """That of its text, and so of the items under it."""
    number: re.Match[str] | None


def _list(items: Iterable[ListItem]) -> str:
    lines: list[str] = []
    parents: list[_OpenItem] = []
    for item in items:
        number = NUMBER.fullmatch(item.marker)
        text = item.text if number else model.joined([item.marker, item.text], " ")
        body = markdown.paragraph(_inline(text))
        if not body and not number:
            continue
        sibling = None
        while parents and (parents[-1].depth >= item.depth or len(parents) > DEEPEST_LIST):
            sibling = parents.pop()
        margin = " " * (parents[-1].indent if parents else 0)
        before = sibling.number if sibling else None
        if number and before and number[2] == before[2]:
            if int(number[1]) != int(before[1]) + 1:  # A renderer would count on, whatever number is written.
                lines += ["", margin + LIST_BREAK, ""]
        elif lines and (
            (sibling is not None and bool(number) != bool(before)) or not body or (number and number[1] != "1")
        ):
            lines.append("")  # Only a bullet or a 1, with text, may open a list on the line after other text.
        lead = margin + (f"{item.marker} " if number else "- ")
        lines.append(markdown.hanging(lead, body).rstrip())
        parents.append(_OpenItem(item.depth, len(lead), number))
    return "\n".join(lines)


def _inline(text: Text) -> str:
    if isinstance(text, str):
        return markdown.escape(text)
    return markdown.styled(_spans(text, PLAIN))


def _spans(text: Text, outer: Style) -> Iterator[markdown.Span]:
    # Neighbouring strings are escaped as one, since "&" and "lt;" are harmless only apart.
    for style, group in groupby(_runs(text, outer), lambda run: run[1]):
        for piece in model.inlines(model.joined(piece for piece, _ in group)):
            yield markdown.Span(_piece(piece), style)


def _runs(text: Text, outer: Style) -> Iterator[tuple[model.Inline, Style]]:
    """Each piece with all the styles that are around it."""
    for piece in model.inlines(text):
        if isinstance(piece, model.Styled):
            own = piece.style
            both = Style(
                own.bold or outer.bold,
                own.italic or outer.italic,
                own.struck or outer.struck,
                own.script or outer.script,
            )
            yield from _runs(piece.text, both)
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
