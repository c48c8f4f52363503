"""Markdown as HTML that can run nothing and fetch nothing but the document's own pictures, a page at a time."""

import re
from collections.abc import Container
from functools import partial
from typing import IO

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup

from docsaga.events.values import PICTURES

PAGE_BYTES = 2**16

_SLACK_BYTES = 2**14
"""How much later a page may end, to end between blocks."""
_PAGE_MARKER = re.compile(r"<!-- page (\d+) -->")
_TAGS = (
    "a aside b blockquote br code em h1 h2 h3 h4 h5 h6 hr i img li ol p pre s strong sub sup "
    "table tbody td th thead tr u ul"
)
_ATTRIBUTES = {"a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}}

# With references on, a footnote would be taken for the definition of a link, and vanish.
_markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("reference")


def page_text(source: IO[bytes], number: int) -> str:
    start, end = (_boundary(source, each * PAGE_BYTES) for each in (number - 1, number))
    source.seek(start)
    text = source.read(end - start).decode(errors="replace")
    if text.startswith("|") and not re.match(r".*\n\| ?:?-", text):
        # The table began on an earlier page, and Markdown has no table without a header.
        columns = len(re.findall(r"(?<!\\)\|", text.partition("\n")[0])) - 1
        return f"|{' |' * columns}\n|{'-|' * columns}\n{text}"
    return text


def page_count(source: IO[bytes], size: int) -> int:
    whole_pages = max(0, size - 1) // PAGE_BYTES
    return max(1, whole_pages + (_boundary(source, whole_pages * PAGE_BYTES) < size))


def _boundary(source: IO[bytes], offset: int) -> int:
    """The first place from `offset` on where a block starts; failing that a line, a word, or a character."""
    if offset == 0:
        return 0
    source.seek(offset)
    ahead = source.read(_SLACK_BYTES)
    for pattern in (rb"\n\n(?=\S)", rb"\n", rb" ", rb"(?=[^\x80-\xbf])"):
        if match := re.search(pattern, ahead):
            return offset + match.end()
        if len(ahead) < _SLACK_BYTES:
            break
    return offset + len(ahead)


def as_html(markdown: str, saga_id: str, pictures: Container[str]) -> Markup:
    return Markup(
        nh3.clean(
            _PAGE_MARKER.sub(r"<aside>Page \1</aside>", _markdown.render(markdown)),
            tags=set(_TAGS.split()),
            attributes=_ATTRIBUTES,
            attribute_filter=partial(_confine, saga_id, pictures),
            set_tag_attribute_values={"img": {"loading": "lazy"}},
            link_rel="noopener noreferrer nofollow",
        )
    )


def _confine(saga_id: str, pictures: Container[str], _tag: str, attribute: str, value: str) -> str | None:
    if attribute not in ("src", "href"):
        return value
    if value.startswith(PICTURES) and value.removeprefix(PICTURES) in pictures:
        return f"/api/documents/{saga_id}/{value}"
    return value if attribute == "href" and re.match("https?://|mailto:", value, re.IGNORECASE) else None
