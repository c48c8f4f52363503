"""Reads plain text."""

import re

from docsaga.participants.convert.context import Context, ReadResult, engine_name
from docsaga.participants.convert.model import Block, Paragraph
from docsaga.participants.convert.text.decoding import decoded

EMPTY_LINE = re.compile(r"\n[^\S\n]*\n")


def read_text(content: bytes, context: Context) -> ReadResult:
    context.check_markup(content)
    return paragraphs(decoded(content, notices=context.notices)), engine_name("docsaga")


def paragraphs(text: str) -> list[Block]:
    return [Paragraph(piece) for piece in EMPTY_LINE.split(text) if piece.strip()]
