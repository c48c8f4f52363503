"""Reads a web page, a web archive or plain text that is inserted in a Word document. Nothing is fetched."""

import email
import re
from base64 import b64decode
from contextlib import suppress
from io import BytesIO
from urllib.parse import unquote_to_bytes

from bs4 import BeautifulSoup, Tag
from bs4.dammit import UnicodeDammit
from docling.backend.html_backend import HTMLDocumentBackend
from docling.datamodel.backend_options import HTMLBackendOptions
from docling.datamodel.base_models import InputFormat

from docsaga.participants.convert import formats
from docsaga.participants.convert.docling_blocks import DoclingBlocks
from docsaga.participants.convert.model import Block, Heading, Image, Link, Paragraph, Text
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office.docling_backends import open_backend
from docsaga.participants.convert.office.preparation import Preparation

HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all", re.IGNORECASE)
EMBEDDING_TAGS = ["object", "embed", "iframe", "video", "audio", "svg"]


def read_inserted_text(work: Preparation, part: str, content: bytes, found: formats.Format) -> list[Block]:
    declared = work.package.content_type(part)
    if found in (formats.UNKNOWN, formats.HTML):
        if declared in ("message/rfc822", "multipart/related"):
            return _web_archive(work, content)
        if declared == "text/plain":
            return [Paragraph(line) for line in _decoded(content).splitlines()]
        if declared in ("text/html", "application/xhtml+xml") or found == formats.HTML:
            return _web_page(work, _decoded(content, is_html=True), {})
    work.notices.add(Loss.EMBEDDED_FILE)
    return []


def _decoded(content: bytes, charset: str | None = None, is_html: bool = False) -> str:
    return UnicodeDammit(content, [charset] if charset else [], is_html=is_html).unicode_markup or ""


def _web_archive(work: Preparation, content: bytes) -> list[Block]:
    page = ""
    files: dict[str, bytes] = {}
    for entry in email.message_from_bytes(content.lstrip()).walk():
        if not isinstance(payload := entry.get_payload(decode=True), bytes):
            continue
        if not page and entry.get_content_type() == "text/html":
            page = _decoded(payload, entry.get_content_charset(), is_html=True)
        location, identifier = (str(entry.get(name, "")).strip("<> ") for name in ("Content-Location", "Content-ID"))
        files |= {location: payload, location.rpartition("/")[2]: payload, f"cid:{identifier}": payload}
    if not page:
        work.notices.add(Loss.EMBEDDED_FILE)
    return _web_page(work, page, files)


def _web_page(work: Preparation, markup: str, files: dict[str, bytes]) -> list[Block]:
    page = BeautifulSoup(markup, "html.parser")
    for hidden in [*page.find_all(style=HIDING_STYLE), *page.find_all(hidden=True)]:
        work.notices.add(Loss.HIDDEN_CONTENT)
        hidden.extract()
    for _ in page.find_all(EMBEDDING_TAGS):
        work.notices.add(Loss.EMBEDDED_FILE)
    for picture in page.find_all("img"):
        picture.replace_with(work.placeholders.put(_picture(work, picture, files)))
    if not page.get_text().strip():
        return []
    options = HTMLBackendOptions.model_validate({"add_title": False, "infer_furniture": False})
    document = open_backend(BytesIO(page.encode("utf-8-sig")), InputFormat.HTML, HTMLDocumentBackend, options).convert()
    # Word makes <h1> its first outline level, which is under the document's title.
    blocks = DoclingBlocks(document, work.placeholders.expand).of(document.body)
    return [Heading(block.text, block.level + 1) if isinstance(block, Heading) else block for block in blocks]


def _picture(work: Preparation, picture: Tag, files: dict[str, bytes]) -> Text:
    address, description = (str(picture.get(name, "")).strip() for name in ("src", "alt"))
    content = (files.get(address) or files.get(address.rpartition("/")[2])) if address else None
    if is_inline := address.lower().startswith("data:"):
        kind, _, data = address.partition(",")
        with suppress(ValueError):
            content = b64decode(unquote_to_bytes(data) + b"==") if kind.endswith(";base64") else unquote_to_bytes(data)
    if content:
        return Image(work.pictures.keep(content, description), description)
    if is_inline or not address:
        work.notices.add(Loss.PART_MISSING)
        return description
    work.notices.add(Loss.PICTURE_LINKED)
    return Link(description or "Linked picture", address)
