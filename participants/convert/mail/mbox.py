"""Reads an mbox file as one document. Python's `mailbox` needs a path, and leaves `>From` escaped."""

import codecs
import re
from collections.abc import Iterator
from email import policy
from functools import partial
from io import BytesIO
from itertools import chain, pairwise
from typing import IO

from docsaga.participants.convert import formats, input_errors
from docsaga.participants.convert.context import FileContext, ReadResult
from docsaga.participants.convert.members import Members
from docsaga.participants.convert.notices import WarningCode

HEADER = re.compile(rb"[\w-]+:")
ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
END_OF_HEADERS = re.compile(rb"\n\r?\n")
DELETED = re.compile(rb"^(?:X-Mozilla-Status: [0-9a-f]{3}[89a-f]|X-Status: [A-Z]*D[A-Z]*)\s*$", re.I | re.M)
"""Mail programs only mark a deleted message, until the mailbox is compacted."""
GMAIL_LABELS = re.compile(rb"^X-Gmail-Labels:(.*(?:\n[ \t].*)*)", re.I | re.M)
LABEL = re.compile(r'(?:"[^"]*"|[^,])+')
DELETED_LABELS = {"trash", "spam"}


def read_mbox(source: IO[bytes], context: FileContext) -> ReadResult:
    spans = list(_spans(source, context))
    members = Members(context)
    for number, (start, end) in enumerate(spans, 1):
        context.progress(number - 1, len(spans))
        source.seek(start)
        message = ESCAPED_FROM.sub(rb"\1", source.read(end - start))
        if context.omits(_is_deleted(END_OF_HEADERS.split(message, 1)[0])):
            context.notices.add(WarningCode.MEMBER_LEFT_OUT, f"message {number} is deleted")
        else:
            members.add(f"message {number}", partial(BytesIO, message), "message.eml")
    return members.result()


def _is_deleted(headers: bytes) -> bool:
    if found := GMAIL_LABELS.search(headers):
        # The whole header is encoded if one label is not ASCII.
        labels = policy.default.header_factory("X-Gmail-Labels", " ".join(found[1].decode(errors="replace").split()))
        if any(label.strip(' "').lower() in DELETED_LABELS for label in LABEL.findall(labels)):
            return True
    return bool(DELETED.search(headers))


def _spans(source: IO[bytes], context: FileContext) -> Iterator[tuple[int, int]]:
    """Where each message starts and ends, without the `From` line before it."""
    start, position = None, 0
    for line, following in pairwise(chain(source, [b""])):
        text = line if position else line.removeprefix(codecs.BOM_UTF8)
        # Not every program escapes a line of the body that starts with "From".
        if formats.MAILBOX_SEPARATOR.match(text) and HEADER.match(following):
            context.usage.add("max_members", 1, "members")
            if start is not None:
                yield start, position
            start = position + len(line)
        elif start is None and text.strip():
            raise input_errors.corrupt()
        position += len(line)
    if start is not None:
        yield start, position
