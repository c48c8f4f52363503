"""A mail, whatever file it came in, and its blocks: the subject, who wrote to whom, the body, and each attachment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote

from docsaga.participants.convert import markdown, members, model, readers
from docsaga.participants.convert.context import Contents, Context, FileContext, ReadResult
from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.input_errors import InputError
from docsaga.participants.convert.model import Block, Heading, Paragraph, Style
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.structure import demoted
from docsaga.participants.convert.text.html import page_blocks
from docsaga.participants.convert.text.html_blocks import ResourceLoader
from docsaga.participants.convert.text.plain import paragraphs
from docsaga.participants.errors import PermanentError


class Body(NamedTuple):
    content: str | bytes
    """Only RTF is bytes."""
    is_html: bool = False
    plainer: "tuple[Body, ...]" = ()
    """Another version, for when this one shows nothing."""


@dataclass(eq=False)
class Attachment:
    name: str
    content: bytes
    addresses: tuple[str, ...] = ()
    """By which the body may show it as a picture."""
    is_resource: bool = False
    """Whether it only serves the body, as a style sheet does."""
    read: Callable[[], Contents] | None = None
    """For one that is no file of its own."""


@dataclass
class Mail:
    subject: str
    fields: dict[str, str]
    bodies: list[Body] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    is_web_archive: bool = False
    notices: Notices = field(default_factory=Notices)
    """What came up while it was parsed."""


def mail_blocks(mail: Mail, context: FileContext, engine: str) -> ReadResult:
    # As a check on another reader, this one must report all that a page holds or hides.
    is_saved = mail.is_web_archive and context.reader == readers.OWN
    body, attachments = body_blocks(mail, context, is_saved)
    if is_saved and body[:1] == [Heading(mail.subject, 1)]:
        body = body[1:]  # A web archive's subject is its page's title.
    names = [members.short_name(each.name) for each in attachments]
    fields = {label: markdown.one_line(value) for label, value in mail.fields.items()} | {
        "Attachments": ", ".join(names)
    }
    lines = (
        model.joined([model.styled(f"{k}:", Style(bold=True)), value], " ") for k, value in fields.items() if value
    )
    # Under a subject, the body's own headings are one level down.
    blocks = [Heading(mail.subject, 1), Paragraph(model.joined(lines, "\n")), *demoted(body, bool(mail.subject))]
    engines = [engine]
    for number, (attachment, name) in enumerate(zip(attachments, names, strict=True), 1):
        if contents := _read(attachment, name, context):
            blocks += [Heading(f"Attachment: {name}", 2), *_attachment_blocks(contents, number, context)]
            engines += contents.engine.split(" + ")
    return blocks, " + ".join(dict.fromkeys(engines))


def body_blocks(mail: Mail, context: Context, is_saved: bool = False) -> tuple[list[Block], list[Attachment]]:
    """The body, and the attachments that it does not show. `is_saved` is as for `page_blocks`."""
    by_address = {unquote(address).lower(): each for each in mail.attachments for address in each.addresses if address}
    shown: set[Attachment] = set()

    def file(address: str) -> bytes | None:
        address = unquote(address).lower()
        if found := by_address.get(address) or by_address.get(address.rpartition("/")[2]):
            shown.add(found)
        return found.content if found else None

    context.notices.extend(mail.notices.occurrences())
    blocks = [block for body in mail.bodies for block in _blocks(body, context, file, is_saved)]
    return blocks, [each for each in mail.attachments if each not in shown and not each.is_resource]


def _blocks(body: Body, context: Context, files: ResourceLoader, is_saved: bool = False) -> list[Block]:
    if isinstance(body.content, bytes):
        from docsaga.participants.convert.legacy.rtf import read_rtf

        try:
            blocks = read_rtf(body.content, context)[0]
        except InputError:
            if not body.plainer:
                raise
            context.notices.add(WarningCode.PART_MISSING)
            blocks = []
    elif body.is_html:
        blocks = page_blocks(body.content, context, files, is_saved=is_saved)
    else:
        blocks = paragraphs(body.content)
    # The plain version may spell out what the richer one hides.
    if body.plainer and model.is_blank(as_lines(blocks)) and not context.notices.has(WarningCode.HIDDEN_CONTENT):
        return [block for each in body.plainer for block in _blocks(each, context, files)]
    return blocks


def _read(attachment: Attachment, name: str, context: FileContext) -> Contents | None:
    read = attachment.read or partial(context.read_inner, BytesIO(attachment.content), name, context)
    try:
        return members.read_nested(read, context)
    except (InputError, PermanentError) as error:
        context.notices.add(WarningCode.ATTACHMENT_LEFT_OUT, members.left_out(name, error))
        return None


def _attachment_blocks(contents: Contents, number: int, context: Context) -> Iterator[Block]:
    """An attachment's blocks as part of the mail, which has neither pages nor members."""
    for block in demoted(members.merged(contents, context, f"attachment {number}", f"attachment-{number}-"), 2):
        if isinstance(block, model.Table):
            yield model.Table(block.rows)
        else:
            yield Heading(block.text, block.level) if isinstance(block, Heading) else model.on_page(block, None)
