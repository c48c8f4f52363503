"""Reads an Outlook message with python-oxmsg."""

import struct
from dataclasses import replace
from functools import partial

from oxmsg.domain import constants
from oxmsg.domain.model import ATTACH_HDR_OFFSET, MSG_HDR_OFFSET, RECIP_HDR_OFFSET
from oxmsg.properties import Properties
from oxmsg.storage import Storage

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.context import Contents, FileContext, ReadResult, engine_name
from docsaga.participants.convert.legacy.compound_files import open_container
from docsaga.participants.convert.mail.message import Attachment, Body, Mail, mail_blocks
from docsaga.participants.convert.notices import Notices
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.text.decoding import decoded

RECIPIENT_FIELDS = {2: "Cc", 3: "Bcc"}
RECIPIENT_TYPE, CONTENT_ID, SHORT_FILE_NAME, COMPRESSED_RTF = 0x0C15, 0x3712, 0x3704, 0x1009
SENDER = (constants.PID_SENDER_NAME, constants.PID_SENDER_SMTP_ADDRESS, constants.PID_SENDER_EMAIL_ADDRESS)
INNER_MESSAGE = "__substg1.0_3701000D"
INNER_HEADER_BYTES = 24


def read_msg(content: bytes, context: FileContext) -> ReadResult:
    with open_container(content) as container:
        return _read(Storage.from_ole(container), MSG_HDR_OFFSET, context)


def stated_in_message(content: bytes) -> dict[str, object]:
    """For the document's properties."""
    with open_container(content) as container:
        storage = Storage.from_ole(container)
    sent = Properties(storage, MSG_HDR_OFFSET).date_prop_value(constants.PID_CLIENT_SUBMIT_TIME)
    return {"title": _string(storage, constants.PID_SUBJECT), "author": _person(storage, *SENDER), "created": sent}


def _read(storage: Storage, header_bytes: int, context: FileContext) -> ReadResult:
    try:
        mail = _mail(storage, Properties(storage, header_bytes), context)
    except (LookupError, struct.error, OverflowError, ValueError):  # A property lacks its stream, or is cut short.
        raise input_errors.corrupt() from None
    return mail_blocks(mail, context, engine_name("python-oxmsg"))


def _read_inner(storage: Storage, outer: FileContext) -> Contents:
    """A mail that is attached to another is a folder in the same file."""
    notices = Notices(outer.notices.used)
    context = replace(outer, pictures=Pictures(outer.settings, notices), notices=notices, depth=outer.depth + 1)
    blocks, engine = _read(storage, INNER_HEADER_BYTES, context)
    return Contents(blocks, context.pictures.stored, notices, engine)


def _mail(storage: Storage, properties: Properties, context: FileContext) -> Mail:
    if _string(storage, constants.PID_MESSAGE_CLASS).lower() == "ipm.note.smime":
        remedy = "Save it from Outlook without encryption or signature, and submit that."
        raise input_errors.InputError("encrypted", f"is encrypted or opaque-signed with S/MIME. {remedy}")
    people: dict[str, list[str]] = {"To": [], "Cc": [], "Bcc": []}
    for recipient in storage.iter_recipient_storages():
        kind = Properties(recipient, RECIP_HDR_OFFSET).int_prop_value(RECIPIENT_TYPE) or 0
        person = _person(recipient, constants.PID_DISPLAY_NAME, constants.PID_SMTP_ADDRESS, constants.PID_EMAIL_ADDRESS)
        people[RECIPIENT_FIELDS.get(kind, "To")].append(person)
    sent = properties.date_prop_value(constants.PID_CLIENT_SUBMIT_TIME)
    fields = {"From": _person(storage, *SENDER)} | {label: ", ".join(names) for label, names in people.items()}
    fields["Date"] = sent.isoformat(" ", "minutes") if sent else ""
    mail = Mail(_string(storage, constants.PID_SUBJECT), fields)
    if page := properties.binary_prop_value(constants.PID_HTML):
        mail.bodies.append(Body(decoded(page), is_html=True))
    elif markup := _string(storage, constants.PID_BODY_HTML):
        mail.bodies.append(Body(markup, is_html=True))
    elif text := _string(storage, constants.PID_BODY).strip():
        mail.bodies.append(Body(text, is_html=False))
    elif compressed := properties.binary_prop_value(COMPRESSED_RTF):
        mail.attachments.append(Attachment("body.rtf", _decompressed(compressed)))
    mail.attachments += (_attachment(each, context) for each in storage.iter_attachment_storages())
    return mail


def _attachment(storage: Storage, context: FileContext) -> Attachment:
    names = (constants.PID_ATTACH_LONG_FILENAME, SHORT_FILE_NAME, constants.PID_DISPLAY_NAME)
    name = next(filter(None, (_string(storage, each) for each in names)), "")
    for inner in storage.storages:
        if inner.name == INNER_MESSAGE:
            return Attachment(name, b"", read=partial(_read_inner, inner, context))
    content = Properties(storage, ATTACH_HDR_OFFSET).binary_prop_value(constants.PID_ATTACH_DATA_BINARY) or b""
    return Attachment(name, content, (f"cid:{_string(storage, CONTENT_ID)}",))


def _person(storage: Storage, *name_and_addresses: int) -> str:
    """Exchange's own kind of address means nothing to a reader."""
    name, *addresses = (_string(storage, each) for each in name_and_addresses)
    address = next((each for each in addresses if "@" in each), "")
    return f"{name} <{address}>" if address and name not in ("", address) else name or address


def _string(storage: Storage, identifier: int) -> str:
    """python-oxmsg's own decoding takes the wrong code page for many an 8-bit string, and raises an error."""
    for stream in storage.streams:
        if stream.name == f"__substg1.0_{identifier:04X}{constants.PTYP_STRING:04X}":
            return decoded(stream.bytes_, "utf-16le")
        if stream.name == f"__substg1.0_{identifier:04X}{constants.PTYP_STRING8:04X}":
            return decoded(stream.bytes_.rstrip(b"\0"))
    return ""


def _decompressed(compressed: bytes) -> bytes:
    from compressed_rtf import decompress

    try:
        return bytes(decompress(compressed))
    except MemoryError:
        raise
    except Exception:  # It raises nothing more particular for a bad checksum.
        raise input_errors.corrupt() from None
