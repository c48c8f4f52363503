"""AsciiDoc without what a processor leaves out and Docling would deliver: conditional text, and `[comment]` blocks."""

import re
from collections.abc import Iterable, Iterator

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.notices import WarningCode

CONDITIONAL = re.compile(r"(ifdef|ifndef|ifeval|endif)::(\S*?)\[(.*)\]\s*")
ATTRIBUTE = re.compile(r":(!?)(\w[\w-]*)(!?):(?:\s.*)?")
COMMENT_STYLE = re.compile(r"\[comment(?:[,.#%].*)?\]\s*")
DELIMITER = re.compile(r"--|([-.=*_+/])\1{3,}")
LITERAL_STARTS = ("----", "....", "++++", "////")
"""Of the blocks whose lines are only text."""


def normalised(text: str, context: Context) -> str:
    return "\n".join(_without_comment_blocks(_without_unmet_conditions(text.split("\n"), context), context))


def _without_unmet_conditions(lines: Iterable[str], context: Context) -> Iterator[str]:
    """Only the attributes that the file sets count as set. The condition of an `ifeval` counts as unmet."""
    attributes: set[str] = set()
    depth, skipped_from = 0, 0
    for line in lines:
        if found := CONDITIONAL.fullmatch(line):
            kind, names, line = found.groups()
            if kind == "endif":
                depth, skipped_from = max(0, depth - 1), 0 if skipped_from == depth else skipped_from
                continue
            is_left_out = not skipped_from and context.omits(not _is_met(kind, names.lower(), attributes))
            if is_left_out:
                context.notices.add(WarningCode.HIDDEN_CONTENT, "conditional text")
            if opens_block := kind == "ifeval" or not line:
                depth += 1
                skipped_from = depth if is_left_out else skipped_from
            if opens_block or is_left_out:
                continue
        if not skipped_from:
            if entry := ATTRIBUTE.fullmatch(line):
                (attributes.discard if entry[1] or entry[3] else attributes.add)(entry[2].lower())
            yield line


def _is_met(kind: str, names: str, attributes: set[str]) -> bool:
    """A comma stands for "or", and a plus for "and"."""
    is_set = any(attributes.issuperset(each.split("+")) for each in names.split(","))
    return kind != "ifeval" and is_set == (kind == "ifdef")


def _without_comment_blocks(lines: Iterator[str], context: Context) -> Iterator[str]:
    """The style `[comment]` takes the delimited block that follows it, or else the paragraph."""
    literal_end = ""
    for line in lines:
        if literal_end or (line.startswith(LITERAL_STARTS) and DELIMITER.fullmatch(line.rstrip())):
            literal_end = "" if line.rstrip() == literal_end else literal_end or line.rstrip()
        elif COMMENT_STYLE.fullmatch(line) and context.omits(is_hidden=True):
            first = next(filter(str.strip, lines), "").rstrip()
            end = first if DELIMITER.fullmatch(first) else ""
            next((each for each in lines if each.rstrip() == end), None)
            line = ""
        yield line
