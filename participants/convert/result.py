"""What a conversion gives."""

from typing import NamedTuple

from docsaga.events.values import Notice


class Picture(NamedTuple):
    name: str
    """Linked from the Markdown as `pictures/<name>`. It goes into the log, so it holds no document text."""
    content: bytes
    content_type: str
    description: str
    """Its alt text, or empty."""


class Conversion(NamedTuple):
    markdown: str
    pictures: list[Picture]
    warnings: list[Notice]
    engine: str
    """The name and version of what read the file."""
