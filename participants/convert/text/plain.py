"""Reads plain text: as paragraphs, or as a code block that keeps its indentation."""

import re

from docsaga.participants.convert.context import FileContext, ReadResult, engine_name
from docsaga.participants.convert.formats import extension_of
from docsaga.participants.convert.model import Block, Code, Paragraph
from docsaga.participants.convert.text.decoding import decoded

EMPTY_LINE = re.compile(r"\n[^\S\n]*\n")


def read_text(content: bytes, context: FileContext) -> ReadResult:
    context.check_markup(len(content))
    return paragraphs(decoded(content, notices=context.notices)), engine_name("docsaga")


def read_code(content: bytes, context: FileContext) -> ReadResult:
    context.check_markup(len(content))
    text = decoded(content, notices=context.notices).rstrip().lstrip("\n")
    return [Code(text, extension_of(context.name)[1:])] if text else [], engine_name("docsaga")


def paragraphs(text: str) -> list[Block]:
    return [Paragraph(piece) for piece in EMPTY_LINE.split(text) if piece.strip()]
