"""Reads an EPUB book: its chapters in their order, each as a web page."""

import posixpath
from functools import partial
from io import BytesIO
from itertools import count
from urllib.parse import unquote

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.context import Context, ReadResult, engine_name
from docsaga.participants.convert.model import Block, Image, Paragraph
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.package import Package
from docsaga.participants.convert.text.decoding import decoded
from docsaga.participants.convert.text.html import page_blocks


def read_epub(content: bytes, context: Context) -> ReadResult:
    package = Package(BytesIO(content), context.settings)
    root_file = package.require("meta-inf/container.xml").find(".//{*}rootfile")
    if root_file is None:
        raise input_errors.corrupt()
    main = _part("", root_file.get("full-path", ""))
    book = package.require(main)
    items = {item.get("id"): item for item in book.iter("{*}item")}
    encryption = package.parse("meta-inf/encryption.xml")
    locked = {_part("", each.get("URI", "")) for each in ([] if encryption is None else encryption.iter("{*}*"))}

    def file(page: str, address: str) -> bytes | None:
        return package.read(_part(page, address))

    blocks: list[Block] = []
    notes = count(1)
    for number, entry in enumerate(book.iter("{*}itemref"), 1):
        context.notices.place = f"chapter {number}"
        item = items.get(entry.get("idref"), entry)
        if (part := _part(main, item.get("href", ""))) in locked and part != ".":
            raise input_errors.InputError("encrypted", "is protected by DRM. Submit a copy without it.")
        if (chapter := package.markup(part)) is None:
            context.notices.add(WarningCode.PART_MISSING)
        elif item.get("media-type", "").startswith("image/"):
            blocks.append(Paragraph(Image(context.pictures.keep(chapter))))
        else:
            markup = decoded(chapter, notices=context.notices)
            blocks += page_blocks(markup, context, partial(file, part), is_packaged=True, note_numbers=notes)
    context.notices.place = ""
    covers = [each.get("content") for each in book.iter("{*}meta") if each.get("name") == "cover"]
    for key, item in items.items():
        is_cover = key in covers or "cover-image" in item.get("properties", "")
        if is_cover and item.get("media-type", "").startswith("image/") and (cover := file(main, item.get("href", ""))):
            before = len(context.pictures.stored)
            name = context.pictures.keep(cover)
            blocks[:0] = [Paragraph(Image(name))] if len(context.pictures.stored) > before else []
    return blocks, engine_name("lxml")


def _part(page: str, address: str) -> str:
    path = posixpath.join(posixpath.dirname(page), unquote(address.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/").lower()
