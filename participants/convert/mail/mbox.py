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
DELETED_LABELS = {
    *("trash", "bin", "papierkorb", "corbeille", "papelera", "paperera", "cestino", "lixeira", "lixo", "prullenbak"),
    *("papperskorgen", "papirkurv", "roskakori", "prügikast", "miskaste", "šiukšliadėžė", "kosz", "koš", "kôš", "kuka"),
    *("coș de gunoi", "otpad", "smetnjak", "çöp kutusu", "κάδος απορριμμάτων", "корзина", "кошик", "кошче", "отпад"),
    *("אשפה", "المهملات", "ट्रैश", "ถังขยะ", "thùng rác", "sampah", "ゴミ箱", "已删除邮件", "垃圾桶", "휴지통"),
    *("spam", "pourriel", "correu brossa", "skräppost", "søppelpost", "roskaposti", "rämpspost", "ανεπιθύμητα", "спам"),
    *(
        "ספאם",
        "الرسائل غير المرغوب فيها",
        "स्पैम",
        "จดหมายขยะ",
        "thư rác",
        "迷惑メール",
        "垃圾邮件",
        "垃圾郵件",
        "스팸함",
    ),
}
"""Google Takeout names the trash and the spam in the account's language, and marks them in no other way."""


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
