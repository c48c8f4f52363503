"""Reads an Outlook message, meeting, task or contact with python-oxmsg."""

import struct
from dataclasses import replace
from functools import partial

from oxmsg.domain import constants
from oxmsg.domain.model import ATTACH_HDR_OFFSET, MSG_HDR_OFFSET, RECIP_HDR_OFFSET
from oxmsg.storage import Storage

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.context import Contents, FileContext, ReadResult, engine_name
from docsaga.participants.convert.legacy.compound_files import open_container
from docsaga.participants.convert.mail.encapsulated_html import html_in, made_from
from docsaga.participants.convert.mail.message import Attachment, Body, Mail, mail_blocks
from docsaga.participants.convert.mail.outlook_items import item_fields, minute, person
from docsaga.participants.convert.mail.outlook_properties import Properties
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pictures import Pictures

RECIPIENT_FIELDS = {2: "Cc", 3: "Bcc"}
RECIPIENT_KIND_BITS = 0xF
RECIPIENT_TYPE, CONTENT_ID, SHORT_FILE_NAME, COMPRESSED_RTF = 0x0C15, 0x3712, 0x3704, 0x1009
SENDER = (constants.PID_SENDER_NAME, constants.PID_SENDER_SMTP_ADDRESS, constants.PID_SENDER_EMAIL_ADDRESS)
RECIPIENT = (constants.PID_DISPLAY_NAME, constants.PID_SMTP_ADDRESS, constants.PID_EMAIL_ADDRESS)
INNER_MESSAGE = "__substg1.0_3701000D"
INNER_HEADER_BYTES = 24


def read_msg(content: bytes, context: FileContext) -> ReadResult:
    return _read(_root(content), None, context)


def stated_in_message(content: bytes) -> dict[str, object]:
    """For the document's properties."""
    message = Properties(_root(content), MSG_HDR_OFFSET)
    return {
        "title": message.text(constants.PID_SUBJECT),
        "author": person(*map(message.text, SENDER)),
        "created": message.time(constants.PID_CLIENT_SUBMIT_TIME),
    }


def _root(content: bytes) -> Storage:
    with open_container(content) as container:
        try:
            return Storage.from_ole(container)
        except OSError:  # olefile cannot find a stream whose name is damaged.
            raise input_errors.corrupt() from None


def _read(storage: Storage, outer: Properties | None, context: FileContext) -> ReadResult:
    try:
        mail = _mail(Properties(storage, INNER_HEADER_BYTES if outer else MSG_HDR_OFFSET, outer), context)
    except (LookupError, struct.error, OverflowError, ValueError):  # A property lacks its stream, or is cut short.
        raise input_errors.corrupt() from None
    return mail_blocks(mail, context, engine_name("python-oxmsg"))


def _read_inner(storage: Storage, message: Properties, outer: FileContext) -> Contents:
    """A mail that is attached to another is a folder in the same file."""
    notices = Notices(outer.notices.used)
    context = replace(outer, pictures=Pictures(outer.settings, notices), notices=notices, depth=outer.depth + 1)
    blocks, engine = _read(storage, message, context)
    return Contents(blocks, context.pictures.stored, notices, engine)


def _mail(message: Properties, context: FileContext) -> Mail:
    if (message_class := message.text(constants.PID_MESSAGE_CLASS).lower()) == "ipm.note.smime":
        remedy = "Save it from Outlook without encryption or signature, and submit that."
        raise input_errors.InputError("encrypted", f"is encrypted or opaque-signed with S/MIME. {remedy}")
    people: dict[str, list[str]] = {"To": [], "Cc": [], "Bcc": []}
    for storage in message.storage.iter_recipient_storages():
        recipient = Properties(storage, RECIP_HDR_OFFSET, message)
        kind = int(recipient.number(RECIPIENT_TYPE) or 0) & RECIPIENT_KIND_BITS
        people[RECIPIENT_FIELDS.get(kind, "To")].append(person(*map(recipient.text, RECIPIENT)))
    fields = {"From": person(*map(message.text, SENDER))} | {label: ", ".join(names) for label, names in people.items()}
    fields["Date"] = minute(message.time(constants.PID_CLIENT_SUBMIT_TIME))
    mail = Mail(message.text(constants.PID_SUBJECT), fields | item_fields(message, message_class))
    mail.bodies += _bodies(message, context)
    for storage in message.storage.iter_attachment_storages():
        mail.attachments.append(_attachment(Properties(storage, ATTACH_HDR_OFFSET, message), context))
    mail.notices = message.notices
    return mail


def _bodies(message: Properties, context: FileContext) -> tuple[Body, ...]:
    """The richest version, if there is any."""
    text = message.text(constants.PID_BODY).strip()
    plain = (Body(text),) if text else ()
    if markup := message.html(context.notices):
        return (Body(markup, is_html=True, plainer=plain),)
    if not (compressed := message.binary(COMPRESSED_RTF)):
        return plain
    if (rtf := _decompressed(compressed)) is None:
        if not plain:
            raise input_errors.corrupt()
        context.notices.add(WarningCode.PART_MISSING)
        return plain
    context.check_markup(len(rtf))
    if made_from(rtf) == "html":
        return (Body(html_in(rtf), is_html=True, plainer=plain),)
    return plain if plain and made_from(rtf) == "text" else (Body(rtf, plainer=plain),)


def _attachment(attachment: Properties, context: FileContext) -> Attachment:
    names = (constants.PID_ATTACH_LONG_FILENAME, SHORT_FILE_NAME, constants.PID_DISPLAY_NAME)
    name = next(filter(None, map(attachment.text, names)), "")
    for inner in attachment.storage.storages:
        if inner.name == INNER_MESSAGE:
            return Attachment(name, b"", read=partial(_read_inner, inner, attachment, context))
    content = attachment.binary(constants.PID_ATTACH_DATA_BINARY)
    return Attachment(name, content, (f"cid:{attachment.text(CONTENT_ID)}",))


def _decompressed(compressed: bytes) -> bytes | None:
    """None if it is damaged."""
    from compressed_rtf import decompress

    try:
        rtf = bytes(decompress(compressed))
    except MemoryError:
        raise
    except Exception:  # It raises nothing more particular for a bad checksum.
        return None
    return rtf.rstrip(b"\0") if rtf.startswith(b"{\\rtf") else None
