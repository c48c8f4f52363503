"""What a conversion gives."""

import hashlib
from typing import NamedTuple

from docsaga.events.conversion import Dependencies
from docsaga.events.values import Notice

Properties = dict[str, str]
"""Those of `title`, `author`, `created` and `modified` that a file states."""


class Picture(NamedTuple):
    name: str
    """Linked from the Markdown as `pictures/<name>`. It goes into the log, so it holds no document text."""
    content: bytes
    content_type: str
    description: str
    """Its alt text, or empty."""

    def entry(self) -> "PictureEntry":
        return PictureEntry(self.name, hashlib.sha256(self.content).hexdigest(), self.description)


class PageRange(NamedTuple):
    """Counted from 1, and with both ends."""

    first: int
    last: int

    @property
    def size(self) -> int:
        return self.last - self.first + 1


class PictureEntry(NamedTuple):
    """A picture without its bytes, which joining the parts of a long PDF does not need."""

    name: str
    sha256: str
    description: str


class JoinedConversion(NamedTuple):
    markdown: str
    pictures: list[PictureEntry]
    warnings: list[Notice]
    engine: str
    chunks: bytes | None = None
    docling_json: bytes | None = None
    dependencies: Dependencies | None = None


class Conversion(NamedTuple):
    markdown: str
    pictures: list[Picture]
    warnings: list[Notice]
    engine: str
    """The name and version of what read the file."""
    chunks: bytes | None = None
    """JSON Lines, if the settings ask for them."""
    docling_json: bytes | None = None
    """A `DoclingDocument`, if the settings ask for one."""
    properties: Properties | None = None
    dependencies: Dependencies | None = None
