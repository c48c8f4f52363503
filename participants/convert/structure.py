"""Builds blocks out of other blocks, in the ways that several formats need."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from msgspec import structs

from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.model import Aside, Block, Heading, ListItem, Paragraph, joined, leaves
from docsaga.participants.convert.numerals import numeral

LETTERS = re.compile(r"[^\W\d_]+")
TWIPS_PER_POINT = 20
MIN_ROW_TWIPS = 40
"""Two points. No letter can be read in a table's row that is fixed at a lower height."""
MIN_SCRIPT_OFFSET_POINTS = 2
"""Text that is moved up or down by less is only being aligned. Word's own default is 3."""
MAX_EXPONENT_CHARACTERS = 4
"""So many may be most of a short line, as in a cell that holds ten to the power of -12."""
PRINT_CODE = re.compile(r'&(?:"[^"]*"|K\w{2}[-+\w]\w{3}|\d+|.)')
"""A font, a colour, a size or a field in a printed header."""


def script_of_offset(points: float) -> str:
    """For text that is raised, or lowered, by a distance rather than made a superscript."""
    return "" if abs(points) < MIN_SCRIPT_OFFSET_POINTS else "sup" if points > 0 else "sub"


def is_line_moved(moved_characters: int, all_characters: int) -> bool:
    """Whether a paragraph's moved text is the line itself, and no script. Some programs lay lines out that way."""
    return moved_characters >= all_characters or moved_characters > max(all_characters / 2, MAX_EXPONENT_CHARACTERS)


def is_shut(exact_height_twips: float) -> bool:
    """Whether a table's row was dragged shut. A height of 0 means that it grows with its text."""
    return 0 < exact_height_twips < MIN_ROW_TWIPS


def list_item(blocks: list[Block], marker: str) -> list[Block]:
    """The paragraphs at the start are the item's text, and lists among the rest lie under it."""
    if blocks and isinstance(heading := blocks[0], Heading) and marker:  # A numbered heading.
        return [structs.replace(heading, text=joined([marker, heading.text], " ")), *blocks[1:]]
    lead = list(takewhile(lambda block: isinstance(block, Paragraph), blocks))
    rest = (structs.replace(b, depth=b.depth + 1) if isinstance(b, ListItem) else b for b in blocks[len(lead) :])
    return [ListItem(as_lines(lead), marker), *rest]


def list_marker(number: int, number_format: str) -> str:
    """`number_format` is Word's name for it, such as `lowerRoman`."""
    return f"{numeral(number, number_format, 'en')}."


def demoted(blocks: Iterable[Block], levels: int) -> list[Block]:
    return [structs.replace(b, level=b.level + levels) if isinstance(b, Heading) else b for b in blocks]


def is_page_number(text: str) -> bool:
    """Whether it has no words but those around a page's number."""
    return {word.lower() for word in LETTERS.findall(text)} <= {"page", "of"}


def headers_and_footers(found: Iterable[tuple[str, list[Block]]]) -> list[Block]:
    """Each different page header or footer once, under its label, unless it is only a page number."""
    asides: dict[str, Block] = {}
    for label, blocks in found:
        pieces = list(leaves(as_lines(blocks)))
        if not all(isinstance(piece, str) and is_page_number(piece) for piece in pieces):
            asides.setdefault(repr(pieces), Aside(label, blocks))
    return list(asides.values())


def printed_header(coded_lines: Iterable[str]) -> Iterator[Block]:
    """The text of the headers and footers that a sheet is printed with."""
    lines = (PRINT_CODE.sub(_print_code, line) for line in coded_lines)
    worded = [line for line in dict.fromkeys(lines) if line.lower().split() not in ([], ["page"], ["page", "of"])]
    if worded:
        yield Aside("Page header and footer", list(map(Paragraph, worded)))


def _print_code(match: re.Match[str]) -> str:
    return {"&&": "&", "&L": "\n", "&C": "\n", "&R": "\n"}.get(match[0], "")
