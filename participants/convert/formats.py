"""Tells a file's format from its content. The command line calls this for every file, so it imports no parser."""

import re
import zipfile
from pathlib import Path
from typing import IO, NamedTuple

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
ZIP = Format("a ZIP archive", "application/zip")

UNRECOGNISED = tuple(each.description for each in (EMPTY, DAMAGED, ENCRYPTED, UNKNOWN))

DOCUMENT_EXTENSIONS = frozenset(
    {".docx", ".docm", ".dotx", ".dotm", ".doc", ".dot", ".odt", ".ott", ".rtf", ".pdf"}
    | {".xlsx", ".xlsm", ".xltx", ".xltm", ".xlsb", ".xls", ".xlt", ".ods", ".ots"}
    | {".pptx", ".pptm", ".potx", ".potm", ".ppsx", ".ppsm", ".ppt", ".pps", ".pot", ".odp", ".otp"}
    # Far more .dot and .pot files are Graphviz graphs and gettext templates.
) - {".dot", ".pot"}

HEAD_BYTES = 8192
CONTENT_TYPES_BYTES = 32 * 1024**2

MAIN_PART_TYPES = (
    (re.compile(rb"(?:wordprocessingml|ms-word)\.[\w.]+\.main\+xml"), WORD),
    (re.compile(rb"(?:spreadsheetml|ms-excel)\.[\w.]+\.main\+xml"), EXCEL),
    (re.compile(rb"(?:presentationml|ms-powerpoint)\.[\w.]+\.main\+xml"), POWERPOINT),
    (re.compile(rb"ms-excel\.sheet\.binary"), Format("a binary Excel workbook", "application/vnd.ms-excel")),
    (re.compile(rb"ms-visio\.[\w.]+\.main\+xml"), Format("a Visio drawing", "application/vnd.ms-visio.drawing")),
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
    (re.compile(rb"<!doctype html|<html", re.IGNORECASE), Format("a web page (HTML)", "text/html")),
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


def identify(source: IO[bytes]) -> Format:
    """Leaves `source` at its start."""
    source.seek(0)
    head = source.read(HEAD_BYTES)
    try:
        if head.startswith(b"PK\x03\x04"):
            return _zip_format(source)
        if head.startswith(olefile.MAGIC):
            return _compound_format(source)
        return _other_format(head, source)
    except Exception:  # Damaged containers raise a dozen kinds of error, from zlib's to struct's.
        return DAMAGED
    finally:
        source.seek(0)


def _zip_format(source: IO[bytes]) -> Format:
    with zipfile.ZipFile(source) as archive:
        entries = {entry.filename.lower(): entry for entry in archive.infolist()}
        entry = entries.get("[content_types].xml") or entries.get("mimetype")
        if entry is None:
            return DAMAGED if "_rels/.rels" in entries else ZIP
        if entry.flag_bits & 1:
            return ENCRYPTED
        with archive.open(entry) as stream:
            declared = stream.read(CONTENT_TYPES_BYTES).replace(b"\0", b"")  # The part may be in UTF-16.
    for kind, noun in OPEN_DOCUMENT_KINDS.items():
        if declared.startswith(f"{OPEN_DOCUMENT}.{kind}".encode()):
            return Format(f"an OpenDocument {noun}", f"{OPEN_DOCUMENT}.{kind}")
    return next((found for pattern, found in MAIN_PART_TYPES if pattern.search(declared)), ZIP)


def _compound_format(source: IO[bytes]) -> Format:
    container = olefile.OleFileIO(source)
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
