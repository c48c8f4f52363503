"""Tells docsaga's output from people's own files, where a destination lies inside a source."""

import re
from pathlib import Path

from docsaga.events.front_matter import MAX_FRONT_MATTER_BYTES, FrontMatter

_PICTURE = re.compile(r"(?:\.pictures(?:/\d+-\d+)?|-[0-9a-f]{16}(?:~\d+)?/pictures(?:~[^/]*)?)/\d{3,}\.\w+$")
_IN_A_DOCUMENTS_FOLDER = re.compile(r"-[0-9a-f]{16}(?:~\d+)?/[^/]+$")


def is_picture(path: str, *, has_claim_above: bool) -> bool:
    """Whether it is named like a delivered one. A document with an id of its sender's choice has a claim."""
    folder = path.rpartition("/")[0].rpartition("/")[2]
    return (has_claim_above and folder.startswith("pictures")) or _PICTURE.search(path) is not None


def is_markdown(path: str, file: Path, *, has_claim: bool) -> bool:
    """People keep Markdown of their own in a destination too."""
    with file.open("rb") as content:
        start = content.read(MAX_FRONT_MATTER_BYTES)
    return bool(has_claim or _IN_A_DOCUMENTS_FOLDER.search(path) or FrontMatter.read(start))
