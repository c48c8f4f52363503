"""A mail, whatever file it came in, and its blocks: the subject, who wrote to whom, the body, and each attachment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote

from docsaga.participants.convert import markdown, model
from docsaga.participants.convert.context import Contents, Context, MailContext, ReadResult
from docsaga.participants.convert.error_classification import is_damage
from docsaga.participants.convert.input_errors import InputError
from docsaga.participants.convert.model import Block, Heading, Paragraph, Style
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.structure import demoted
from docsaga.participants.convert.text.html import page_blocks
from docsaga.participants.convert.text.plain import paragraphs

MAX_ATTACHMENT_DEPTH = 3
"""A file in a mail in a mail in a mail is still converted."""
NAME_CHARACTERS = 100


class Body(NamedTuple):
    text: str
    is_html: bool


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


def mail_blocks(mail: Mail, context: MailContext, engine: str) -> ReadResult:
    body, attachments = body_blocks(mail, context)
    names = [_display_name(each.name) for each in attachments]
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


def body_blocks(mail: Mail, context: Context) -> tuple[list[Block], list[Attachment]]:
    """The body, and the attachments that it does not show."""
    by_address = {unquote(address).lower(): each for each in mail.attachments for address in each.addresses if address}
    shown: set[Attachment] = set()

    def file(address: str) -> bytes | None:
        address = unquote(address).lower()
        if found := by_address.get(address) or by_address.get(address.rpartition("/")[2]):
            shown.add(found)
        return found.content if found else None

    blocks: list[Block] = []
    for text, is_html in mail.bodies:
        blocks += page_blocks(text, context, file) if is_html else paragraphs(text)
    return blocks, [each for each in mail.attachments if each not in shown and not each.is_resource]


def _display_name(name: str) -> str:
    return markdown.one_line(markdown.printable(name))[-NAME_CHARACTERS:] or "unnamed"


def _read(attachment: Attachment, name: str, context: MailContext) -> Contents | None:
    if context.depth >= MAX_ATTACHMENT_DEPTH:
        cause = "nested too deeply"
    else:
        try:
            return attachment.read() if attachment.read else context.read_attachment(attachment.content, name)
        except InputError as error:
            cause = error.code.replace("_", " ")
        except Exception as error:
            if not is_damage(error):
                raise
            cause = "corrupt"
    context.notices.add(WarningCode.ATTACHMENT_LEFT_OUT, f"{name} is {cause}")
    return None


def _attachment_blocks(contents: Contents, number: int, context: Context) -> Iterator[Block]:
    """An attachment's blocks as part of the mail, which has no pages, and numbers all pictures and notes together."""
    names = {}
    for _, group in groupby(contents.pictures, lambda picture: picture.name.partition(".")[0]):
        versions = list(group)
        original = versions[0]
        extension = original.name.partition(".")[2]
        names[versions[-1].name] = context.pictures.keep(original.content, original.description, extension)
    context.notices.extend(
        [
            (code, " ".join(filter(None, [place, "in" * bool(place), f"attachment {number}"])), count)
            for code, place, count in contents.notices.occurrences()
        ]
    )
    for block in demoted(model.with_picture_names(contents.blocks, names, f"attachment-{number}-"), 2):
        yield model.Table(block.rows) if isinstance(block, model.Table) else model.on_page(block, None)
