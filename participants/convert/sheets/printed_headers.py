"""The text of the headers and footers that a sheet is printed with."""

import re
from collections.abc import Iterable, Iterator

from docsaga.participants.convert.model import Aside, Block, Paragraph

PRINT_CODE = re.compile(r'&(?:"[^"]*"|K\w{2}[-+\w]\w{3}|\d+|.)')
"""A font, a colour, a size or a field in a printed header."""


def printed_header(coded_lines: Iterable[str]) -> Iterator[Block]:
    lines = (PRINT_CODE.sub(_print_code, line) for line in coded_lines)
    worded = [line for line in dict.fromkeys(lines) if line.lower().split() not in ([], ["page"], ["page", "of"])]
    if worded:
        yield Aside("Page header and footer", list(map(Paragraph, worded)))


def _print_code(match: re.Match[str]) -> str:
    return {"&&": "&", "&L": "\n", "&C": "\n", "&R": "\n"}.get(match[0], "")
