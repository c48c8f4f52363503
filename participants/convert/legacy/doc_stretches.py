"""msdoc2docx, made to read the formatting of a .doc file in stretches of its text.

It searches all the paragraphs for each run, so the whole of a long file at once would take quadratic time.
"""

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from doc2docx import converter
from doc2docx.msdoc import formatting

STRETCH_CHARACTERS = 5000
"""A few pages. In shorter ones, more of the time goes on formatting that two of them share."""

_Page = tuple[int, int, int]
"""Of formatting: where the text that it covers starts and ends in the file, and its own number."""


def _read_formatting(table: bytes, document: bytes, pieces: Any, **options: Any) -> Any:
    """Takes and gives what the library's `read_formatting` does."""
    of_characters, of_paragraphs = (
        formatting._read_bte_plc(
            table, offset=options.pop(f"fc_plcf_bte_{kind}"), size=options.pop(f"lcb_plcf_bte_{kind}"), label=kind
        )
        for kind in ("chpx", "papx")
    )
    character_spans, paragraph_spans = [], []
    for stretch, start, end in _stretches(pieces):
        first, second = _index(of_characters, start, end), _index(of_paragraphs, start, end)
        found = formatting.read_formatting(
            first + second,
            document,
            replace(pieces, pieces=(stretch,)),
            fc_plcf_bte_chpx=0,
            lcb_plcf_bte_chpx=len(first),
            fc_plcf_bte_papx=len(first),
            lcb_plcf_bte_papx=len(second),
            **options,
        )
        character_spans += found.character_spans
        paragraph_spans += found.paragraph_spans
    return formatting.FormattingMap(
        formatting._merge_character_spans(character_spans), formatting._merge_paragraph_spans(paragraph_spans)
    )


def _stretches(pieces: Any) -> Iterator[tuple[Any, int, int]]:
    """Each as a piece of its own, with where it starts and ends in the file."""
    for piece in pieces.pieces:
        size = 1 if piece.compressed else 2
        # A damaged piece may claim more text than the file has.
        last = min(piece.cp_end, piece.cp_start + len(pieces.word_document_stream))
        for first in range(piece.cp_start, last, STRETCH_CHARACTERS):
            start, length = piece.file_offset + (first - piece.cp_start) * size, min(STRETCH_CHARACTERS, last - first)
            yield replace(piece, cp_start=first, cp_end=first + length, file_offset=start), start, start + length * size


def _index(pages: tuple[_Page, ...], start: int, end: int) -> bytes:
    """The pages that cover some of that part of the file, as a PlcBte lists them ([MS-DOC], section 2.8.5)."""
    pages = pages[bisect_right(pages, start, key=lambda page: page[1]) : bisect_left(pages, (end,))]
    numbers = [*(page[0] for page in pages), pages[-1][1], *(page[2] for page in pages)] if pages else []
    return struct.pack(f"<{len(numbers)}I", *numbers)


converter.read_formatting = _read_formatting
convert = converter.convert
