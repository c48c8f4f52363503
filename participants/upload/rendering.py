"""Turns the converter's Markdown into the Markdown of one delivery, and back."""

import re
from urllib.parse import quote

from docsaga.events.commands import Rendering
from docsaga.events.values import PICTURES

AS_CONVERTED = Rendering()


def render(markdown: bytes, rendering: Rendering) -> bytes:
    return rendering.front_matter.encode() + _relink(markdown, PICTURES, rendering.pictures)


def unrender(delivered: bytes, rendering: Rendering) -> bytes:
    return _relink(delivered.removeprefix(rendering.front_matter.encode()), rendering.pictures, PICTURES)


def _relink(markdown: bytes, old: str, new: str) -> bytes:
    """The converter escapes anything in a document's own text that looks like one of its links."""
    start, new_start = (f"]({quote(folder)}".encode() for folder in (old, new))
    return re.sub(re.escape(start) + rb"(?=\d{3,}\.\w+\))", lambda _: new_start, markdown)
