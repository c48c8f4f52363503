"""Reads MIME: a mail saved as .eml, or a web archive."""

import codecs
from contextlib import suppress
from email import errors, message_from_bytes, policy
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.context import FileContext, ReadResult, engine_name
from docsaga.participants.convert.mail.message import Attachment, Body, Mail, mail_blocks
from docsaga.participants.convert.text.decoding import decoded

FIELDS = ("From", "To", "Cc", "Bcc")
TRUNCATION_DEFECTS = (errors.StartBoundaryNotFoundDefect, errors.CloseBoundaryNotFoundDefect)
EXTENSIONS = {"message/rfc822": ".eml", "text/plain": ".txt", "text/html": ".html", "text/csv": ".csv"}
RESOURCE_TYPES = ("text/css", "text/xml", "font/", "application/vnd.ms-officetheme")


class _LenientPolicy(policy.Compat32):
    """Leaves headers alone. The default policy's parsers raise errors on addresses that real mail has."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        value = value.strip()  # Python would not know the transfer encoding "base64 ".
        return value if value.isascii() else decoded(value.encode(errors="surrogateescape"))


def read_eml(content: bytes, context: FileContext) -> ReadResult:
    return mail_blocks(parse(content), context, engine_name("docsaga"))


def parse(content: bytes) -> Mail:
    try:
        message = message_from_bytes(content.removeprefix(codecs.BOM_UTF8).lstrip(), policy=_LenientPolicy())
        if not message.keys() or any(isinstance(defect, TRUNCATION_DEFECTS) for defect in message.defects):
            raise input_errors.corrupt()
        fields = {name: ", ".join(map(_header, message.get_all(name, []))) for name in FIELDS}
        mail = Mail(_header(message.get("Subject", "")), fields | {"Date": _date(message.get("Date", ""))})
        _collect(message, mail)
    except RecursionError:
        raise input_errors.corrupt() from None
    return mail


def stated_in_headers(head: bytes) -> dict[str, object]:
    """For the document's properties."""
    message = BytesHeaderParser(policy=_LenientPolicy()).parsebytes(head.removeprefix(codecs.BOM_UTF8).lstrip())
    stated: dict[str, object] = {
        "title": _header(message.get("Subject", "")),
        "author": _header(message.get("From", "")),
    }
    with suppress(ValueError, OverflowError):
        stated["created"] = parsedate_to_datetime(message.get("Date", ""))
    return stated


def _header(value: str) -> str:
    """Decodes the words that are written as `=?utf-8?...?=`."""
    return str(policy.default.header_factory("Subject", " ".join(value.split())))


def _date(value: str) -> str:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(value).isoformat(" ", "minutes")
    return value


def _collect(part: Message, mail: Mail) -> None:
    kind = part.get_content_type()
    is_enveloped = kind.endswith("pkcs7-mime") and part.get_param("smime-type") == "enveloped-data"
    if kind == "multipart/encrypted" or is_enveloped:
        raise input_errors.InputError("encrypted", "is an encrypted mail. Save a decrypted copy and submit that.")
    children = [child for child in part.get_payload() if isinstance(child, Message)] if part.is_multipart() else []
    name = _header(part.get_filename(""))
    if kind == "multipart/alternative" and children:
        # The versions of the body come from the plainest to the richest. An invitation among them is no body.
        versions = [child for child in children if _has_body(child)]
        children = [*versions[-1:], *(child for child in children if _is_other(child))] if versions else children
    if kind.startswith("multipart/") and children:
        for child in children:
            _collect(child, mail)
        return
    content = b"".join(map(_whole, children)) if children else _content(part)
    is_attached = part.get_content_disposition() == "attachment" or (name and mail.bodies)
    if kind in ("text/plain", "text/html") and not is_attached:
        mail.bodies.append(Body(decoded(content, part.get_content_charset()), kind == "text/html"))
        return
    if kind.startswith("text/") and (charset := part.get_content_charset("us-ascii")) not in ("us-ascii", "utf-8"):
        content = decoded(content, charset).encode("utf-8-sig")
    if not name.lower().endswith(extension := EXTENSIONS.get(kind, "")) and (children or "." not in name):
        name = (name or "unnamed") + extension
    location, identifier = (part.get(header, "").strip().strip("<>") for header in ("Content-Location", "Content-ID"))
    addresses = (location, location.rpartition("/")[2], f"cid:{identifier}")
    is_resource = bool(location) and kind.startswith(RESOURCE_TYPES)
    mail.attachments.append(Attachment(name or addresses[1] or kind, content, addresses, is_resource))


def _is_other(part: Message) -> bool:
    return not part.is_multipart() and part.get_content_type() not in ("text/plain", "text/html")


def _has_body(part: Message) -> bool:
    return part.is_multipart() or (not _is_other(part) and bool(_content(part).strip()))


def _content(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _whole(message: Message) -> bytes:
    return message.as_bytes(policy=policy.compat32.clone(max_line_length=None))
