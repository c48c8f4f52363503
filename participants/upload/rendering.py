"""Turns the converter's Markdown or `DoclingDocument` into that of one delivery, and back."""

import re
from urllib.parse import quote

from msgspec import json

from docsaga.events.commands import Rendering
from docsaga.events.front_matter import body_of, with_properties
from docsaga.events.values import PICTURES

AS_CONVERTED = Rendering()


def render(converted: bytes, rendering: Rendering, properties: bytes | None = None) -> bytes:
    """`properties` is the content of the file `rendering.properties`."""
    front_matter = with_properties(rendering.front_matter, properties) if properties else rendering.front_matter
    return front_matter.encode() + _relink(converted, rendering, PICTURES, rendering.pictures)


def unrender(delivered: bytes, rendering: Rendering) -> bytes:
    return _relink(body_of(delivered) if rendering.front_matter else delivered, rendering, rendering.pictures, PICTURES)


def _relink(content: bytes, rendering: Rendering, old: str, new: str) -> bytes:
    """Anything in a document's own text that looks like one of its links is escaped, in Markdown and in JSON."""
    link_start, end = (_uri_start, b'"') if rendering.is_docling else (_link_start, rb"\)")
    new_start = link_start(new)
    return re.sub(re.escape(link_start(old)) + rb"(?=\d{3,}\.\w+%b)" % end, lambda _: new_start, content)


def _link_start(folder: str) -> bytes:
    return f"]({quote(folder)}".encode()


def _uri_start(folder: str) -> bytes:
    """Docling takes it as a path, with no percent-encoding, unless a colon makes it look like an address."""
    return b'"uri":' + json.encode(f"./{folder}" if ":" in folder else folder)[:-1]
