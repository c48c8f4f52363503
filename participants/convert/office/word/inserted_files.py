"""Reads a web page, a web archive, RTF or plain text that is inserted in a Word document. Nothing is fetched."""

from zlib import crc32

from docsaga.participants.convert import formats
from docsaga.participants.convert.mail import mime
from docsaga.participants.convert.mail.message import body_blocks
from docsaga.participants.convert.model import Block, Paragraph
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.structure import demoted
from docsaga.participants.convert.text.decoding import decoded
from docsaga.participants.convert.text.html import page_blocks


def read_inserted_file(context: PackageContext, part: str, content: bytes, found: formats.Format) -> list[Block]:
    declared = context.package.content_type(part)
    if found == formats.RTF:
        from docsaga.participants.convert.legacy.rtf import read_rtf

        return read_rtf(content, context, note_prefix=f"inserted-{crc32(content):x}-")[0]
    # Word makes <h1> its first outline level, which is under the document's title.
    if found in (formats.HTML, formats.MAIL) or formats.is_unrecognised(found.description):
        if declared in ("message/rfc822", "multipart/related") or found == formats.MAIL:
            blocks, others = body_blocks(mime.parse(content), context)
            if others:
                context.notices.add(WarningCode.EMBEDDED_FILE)
            return demoted(blocks, 1)
        if declared == "text/plain":
            return [Paragraph(line) for line in decoded(content).splitlines()]
        if declared in ("text/html", "application/xhtml+xml") or found == formats.HTML:
            return demoted(page_blocks(decoded(content), context), 1)
    context.notices.add(WarningCode.EMBEDDED_FILE)
    return []
