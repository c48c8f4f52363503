"""Reads a ZIP archive as one document. A member's name is only ever text: nothing is unpacked under it."""

import shutil
import stat
import zipfile
from contextlib import suppress
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO

from docsaga.participants.convert import formats, input_errors
from docsaga.participants.convert.context import FileContext, ReadResult, Usage
from docsaga.participants.convert.input_errors import InputError, check_limit
from docsaga.participants.convert.members import Members, short_name
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.package import DAMAGE
from docsaga.participants.convert.skipped_names import reason_to_skip

IN_MEMORY_BYTES = 16 * 1024**2
ENCRYPTED_FLAG, UTF8_NAME_FLAG = 0x1, 0x800


def read_zip(source: IO[bytes], context: FileContext) -> ReadResult:
    try:
        archive = zipfile.ZipFile(source)
    except DAMAGE:
        raise input_errors.corrupt() from None
    wanted: list[tuple[str, zipfile.ZipInfo]] = []
    skipped: dict[str, None] = {}
    for entry in archive.infolist():
        if not (name := _name_of(entry)).endswith("/"):
            if why := _why_skipped(name, entry):
                skipped[why] = None
            else:
                wanted.append((name, entry))
    _count(wanted, context)
    members = Members(context)
    for number, (name, entry) in enumerate(sorted(wanted, key=lambda each: each[0].casefold().split("/"))):
        context.progress(number, len(wanted))
        members.add(name, partial(_unpack, archive, entry, context.usage))
    for why in skipped:  # Last, since a warning names only the first few.
        context.notices.add(WarningCode.MEMBER_LEFT_OUT, why)
    return members.result()


def _name_of(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & UTF8_NAME_FLAG:
        with suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _why_skipped(name: str, entry: zipfile.ZipInfo) -> str | None:
    """Names a skipped folder, and not each file in it."""
    parts = name.split("/")
    for depth, part in enumerate(parts, 1):
        if reason := reason_to_skip(part):
            return f"{short_name('/'.join(parts[:depth]))} is skipped: {reason}"
    return f"{short_name(name)} is a link" if stat.S_ISLNK(entry.external_attr >> 16) else None


def _count(wanted: list[tuple[str, zipfile.ZipInfo]], context: FileContext) -> None:
    """Before anything is unpacked. zipfile never yields more than an entry declares."""
    context.usage.add("max_members", len(wanted), "members")
    context.usage.check("max_unpacked_bytes", sum(entry.file_size for _, entry in wanted), "bytes when unpacked")
    for _, entry in wanted:
        check_limit(context.settings, "max_file_bytes", entry.file_size, "bytes in one member")
    # Text is counted where it is read. If the names already show too much, none of it need fill the memory first.
    texts = (
        entry for name, entry in wanted if formats.TEXT_EXTENSIONS.get(formats.extension_of(name)) in formats.MARKUP
    )
    context.usage.check("max_markup_bytes", sum(entry.file_size for entry in texts), "bytes of text")


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, usage: Usage) -> IO[bytes]:
    if entry.flag_bits & ENCRYPTED_FLAG:
        raise input_errors.encrypted()
    if entry.compress_type not in formats.BOUNDED_METHODS:
        summary = "is not packed with Deflate"
        raise InputError("unsupported", f"{summary}. Pack the archive again with that method.", summary=summary)
    if entry.header_offset < 0:
        raise input_errors.corrupt()
    usage.add("max_unpacked_bytes", entry.file_size, "bytes when unpacked")
    copy: IO[bytes] = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
    try:
        with archive.open(entry) as member:
            shutil.copyfileobj(member, copy)
    except DAMAGE:
        copy.close()
        raise input_errors.corrupt() from None
    return copy
