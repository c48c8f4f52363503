"""The reader `file.py:function`: a function of the user's, which returns Markdown or a `DoclingDocument`."""

import re
import shutil
from collections.abc import Iterator
from functools import cache
from tempfile import TemporaryFile
from typing import IO

from docsaga.events.values import File
from docsaga.participants.convert import model
from docsaga.participants.convert.context import FileContext, ReadResult
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.text.commonmark import read_markdown
from docsaga.participants.errors import PermanentError
from docsaga.participants.steps.calls import call, load
from docsaga.participants.steps.results import TaskFile
from docsaga.participants.stores.digests import measure

PAGE_MARKER = re.compile(r"^<!-- page ([1-9]\d{0,8}) -->\r?$", re.MULTILINE)
# The parser drops comments, so a marker goes through it as a paragraph, between code points that no text has.
CARRIED_MARKER = re.compile("\n?\ufdd2(\\d+)\ufdd3\n?")

loaded = cache(load)


class _Copies:
    """The function may close what it opens, and the converter still needs the file."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source = source

    def open(self, file: File) -> IO[bytes]:
        copy = TemporaryFile()  # noqa: SIM115
        self._source.seek(0)
        shutil.copyfileobj(self._source, copy)
        copy.seek(0)
        return copy


def read_by_function(source: IO[bytes], context: FileContext) -> ReadResult:
    sha256, size = measure(source)
    file = TaskFile(File(context.name, "", sha256, size, context.format.content_type), _Copies(source))
    who = f'The reader "{context.reader}"'
    value = call(loaded(context.reader), file, who)
    if isinstance(value, str):
        return list(_markdown_blocks(value, context)), context.reader
    from docling_core.types.doc import DoclingDocument

    from docsaga.participants.convert.docling.document import document_blocks

    if not isinstance(value, DoclingDocument):
        message = f"{who} returned {type(value).__name__}. It must return Markdown as a str, or a DoclingDocument."
        raise PermanentError("bad_output", message)
    return document_blocks(value, context), context.reader


def _markdown_blocks(text: str, context: FileContext) -> Iterator[Block]:
    blocks, _ = read_markdown(PAGE_MARKER.sub("\n\ufdd2\\1\ufdd3\n", text).encode("utf-8-sig", "replace"), context)
    page = None
    for block in blocks:
        if isinstance(block, model.Paragraph) and (marker := CARRIED_MARKER.fullmatch(model.plain(block.text))):
            page = int(marker[1])
            context.check_pages(page, "pages")
        elif isinstance(block, model.Code):
            yield model.Code(CARRIED_MARKER.sub(r"<!-- page \1 -->", block.text), block.language, page=page)
        else:
            yield model.on_page(block, page)
