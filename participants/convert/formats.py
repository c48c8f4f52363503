"""Tells a file's format from its content. The command line calls this for every file, so it imports no parser."""

import io
import os
import re
import zipfile
from pathlib import Path
from typing import IO, NamedTuple, cast

import filetype
import olefile


class Format(NamedTuple):
    description: str
    """Completes the sentence "The file is ..."."""
    content_type: str


OPEN_XML = "application/vnd.openxmlformats-officedocument"
OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
OCTET_STREAM = "application/octet-stream"

WORD = Format("a Word document", f"{OPEN_XML}.wordprocessingml.document")
EXCEL = Format("an Excel workbook", f"{OPEN_XML}.spreadsheetml.sheet")
POWERPOINT = Format("a PowerPoint presentation", f"{OPEN_XML}.presentationml.presentation")
PDF = Format("a PDF", "application/pdf")
SUPPORTED = (WORD, EXCEL, POWERPOINT, PDF)

EMPTY = Format("empty", OCTET_STREAM)
DAMAGED = Format("damaged", OCTET_STREAM)
ENCRYPTED = Format("password-protected", OCTET_STREAM)
UNKNOWN = Format("of an unknown format", OCTET_STREAM)
LOCK_FILE = Format("the lock file that Office keeps beside an open document", OCTET_STREAM)
HTML = Format("a web page (HTML)", "text/html")
ZIP = Format("a ZIP archive", "application/zip")
COMPOUND_FILE = Format("a compound file", "application/x-ole-storage")

UNRECOGNISED = tuple(each.description for each in (EMPTY, DAMAGED, ENCRYPTED, UNKNOWN))

DOCUMENT_EXTENSIONS = frozenset(
    {".docx", ".docm", ".dotx", ".dotm", ".doc", ".dot", ".odt", ".ott", ".rtf", ".pdf"}
    | {".xlsx", ".xlsm", ".xltx", ".xltm", ".xlsb", ".xls", ".xlt", ".ods", ".ots"}
    | {".pptx", ".pptm", ".potx", ".potm", ".ppsx", ".ppsm", ".ppt", ".pps", ".pot", ".odp", ".otp"}
    # Far more .dot and .pot files are Graphviz graphs and gettext templates.
) - {".dot", ".pot"}

HEAD_BYTES = 8192
# What a door may read: the directory of a ZIP with 5,000 entries, or the index of a compound file of 15 MB.
ZIP_BYTES = 512 * 1024
COMPOUND_FILE_BYTES = 128 * 1024
SMALLEST_READ_BYTES = 64
"""What each read counts for, so that a loop of empty ones ends too."""
CONTENT_TYPES_BYTES = 32 * 1024**2
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""Office uses no other, and zipfile would unpack bzip2 or LZMA without a bound."""

# With no bound on the middle, a part that repeats the first word would take quadratic time.
MAIN_PART_TYPES = (
    (re.compile(rb"(?:wordprocessingml|ms-word)\.[\w.]{1,40}\.main\+xml"), WORD),
    (re.compile(rb"(?:spreadsheetml|ms-excel)\.[\w.]{1,40}\.main\+xml"), EXCEL),
    (re.compile(rb"(?:presentationml|ms-powerpoint)\.[\w.]{1,40}\.main\+xml"), POWERPOINT),
    (re.compile(rb"ms-excel\.sheet\.binary"), Format("a binary Excel workbook", "application/vnd.ms-excel")),
    (re.compile(rb"ms-visio\.[\w.]{1,40}\.main\+xml"), Format("a Visio drawing", "application/vnd.ms-visio.drawing")),
)
OPEN_DOCUMENT_KINDS = {
    "text": "text file",
    "spreadsheet": "spreadsheet",
    "presentation": "presentation",
    "graphics": "drawing",
}
COMPOUND_FILE_STREAMS = {
    "EncryptedPackage": ENCRYPTED,
    "WordDocument": Format("a Word 97-2003 document", "application/msword"),
    "Workbook": Format("an Excel 97-2003 workbook", "application/vnd.ms-excel"),
    "Book": Format("an Excel 95 workbook", "application/vnd.ms-excel"),
    "PowerPoint Document": Format("a PowerPoint 97-2003 presentation", "application/vnd.ms-powerpoint"),
    "__properties_version1.0": Format("an Outlook message", "application/vnd.ms-outlook"),
}
# Programs save these under .doc and .xls, and Office opens them without a word.
TEXT_FORMATS = (
    (re.compile(rb"\A\s*\{\\rtf"), Format("a Rich Text (RTF) document", "application/rtf")),
    (re.compile(rb"<\?mso-application"), Format("a single-file Office XML document", "application/xml")),
    (re.compile(rb"<!doctype html|<html", re.IGNORECASE), HTML),
)


def has_document_name(name: str) -> bool:
    """Whether a walk through a folder takes a file without looking into it."""
    return name[name.rfind(".") :].lower() in DOCUMENT_EXTENSIONS


def why_skipped(path: Path) -> str | None:
    """For a file without such a name: its format, or None if that is one which is converted."""
    with path.open("rb") as source:
        found = identify(source)
    return None if found in SUPPORTED else found.description


def content_type(source: IO[bytes]) -> str:
    return identify(source).content_type


def identify(source: IO[bytes], *, thoroughly: bool = False) -> Format:
    """Leaves `source` at its start.

    A door reads only a little of any file, and calls a container with a larger index a ZIP or a compound file.
    The converter, whose process has limits of its own, asks `thoroughly`.
    """
    size = source.seek(0, os.SEEK_END)
    source.seek(0)
    head = source.read(HEAD_BYTES)
    is_zip = head.startswith(b"PK\x03\x04")
    try:
        if not is_zip and not head.startswith(olefile.MAGIC):
            return _other_format(head, source)
        allowance = (ZIP_BYTES if is_zip else COMPOUND_FILE_BYTES) + (2 * size if thoroughly else 0)
        metered = _MeteredFile(source, size, allowance)
        try:
            unpacked_bytes = CONTENT_TYPES_BYTES if thoroughly else ZIP_BYTES
            found = _zip_format(metered, unpacked_bytes) if is_zip else _compound_format(metered)
        except MemoryError:
            raise
        except Exception:  # Damaged containers raise a dozen kinds of error, from zlib's to struct's.
            found = DAMAGED
        if metered.failure:
            raise metered.failure
        if metered.allowance < 0:
            return DAMAGED if thoroughly else ZIP if is_zip else COMPOUND_FILE
        return found
    finally:
        source.seek(0)


class _MeteredFile(io.RawIOBase):
    """Lets a parser read only so much, and remembers a failure of the disk, which the parser would take for damage."""

    def __init__(self, source: IO[bytes], size: int, allowance: int) -> None:
        self.allowance = allowance
        self.failure: OSError | None = None
        self._source, self._size, self._position = source, size, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(0, self._size - self._position)
        size = left if size < 0 else min(size, left)
        self.allowance -= max(size, SMALLEST_READ_BYTES)
        if self.allowance < 0:
            raise EOFError
        try:
            self._source.seek(min(self._position, self._size))
            content = self._source.read(size)
        except OSError as error:
            self.failure = error
            raise
        self._position += len(content)
        return content


def _zip_format(source: _MeteredFile, unpacked_bytes: int) -> Format:
    with zipfile.ZipFile(source) as archive:
        entries = {entry.filename.lower(): entry for entry in archive.infolist()}
        entry = entries.get("[content_types].xml") or entries.get("mimetype")
        if entry is None:
            return DAMAGED if "_rels/.rels" in entries else ZIP
        if entry.flag_bits & 1:
            return ENCRYPTED
        if entry.compress_type not in BOUNDED_METHODS:
            return ZIP
        with archive.open(entry) as stream:
            declared = stream.read(unpacked_bytes).replace(b"\0", b"")  # The part may be in UTF-16.
    for kind, noun in OPEN_DOCUMENT_KINDS.items():
        if declared.startswith(f"{OPEN_DOCUMENT}.{kind}".encode()):
            return Format(f"an OpenDocument {noun}", f"{OPEN_DOCUMENT}.{kind}")
    return next((found for pattern, found in MAIN_PART_TYPES if pattern.search(declared)), ZIP)


def _compound_format(source: _MeteredFile) -> Format:
    container = olefile.OleFileIO(cast(IO[bytes], source))
    return next((found for stream, found in COMPOUND_FILE_STREAMS.items() if container.exists(stream)), UNKNOWN)


def _other_format(head: bytes, source: IO[bytes]) -> Format:
    if not head:
        return EMPTY
    if head.startswith(b"%PDF-"):
        return PDF
    for pattern, found in TEXT_FORMATS:
        if pattern.search(head[:1024]):
            return found
    if guess := filetype.guess(head):
        return PDF if guess.mime == PDF.content_type else Format(f"a file of type {guess.mime}", guess.mime)
    size = source.seek(0, 2)
    # Readers allow a PDF a kilobyte of junk before its header. A note that mentions the header has no trailer.
    source.seek(max(0, size - 1024))
    if b"%PDF-" in head[:1024] and re.search(rb"startxref\s+\d+\s+%%EOF", source.read()):
        return PDF
    return LOCK_FILE if size in (162, 165) and head[0] < 54 and not head.isspace() else UNKNOWN
