"""Tells a file's format from its content and name. Intake calls this for every file, so it imports no parser."""

import codecs
import io
import os
import re
import zipfile
from contextlib import suppress
from typing import IO, NamedTuple, cast


class Format(NamedTuple):
    description: str
    """Completes the sentence "The file is ..."."""
    content_type: str
    extensions: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """What the settings call it: its usual extension."""
        return self.extensions[0][1:] if self.extensions else ""


BY_EXTENSION: dict[str, Format] = {}


def _format(description: str, content_type: str, extensions: str) -> Format:
    found = Format(description, content_type, tuple(f".{each}" for each in extensions.split()))
    BY_EXTENSION.update(dict.fromkeys(found.extensions, found))
    return found


OPEN_XML = "application/vnd.openxmlformats-officedocument"
OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
OCTET_STREAM = "application/octet-stream"

WORD = _format("a Word document", f"{OPEN_XML}.wordprocessingml.document", "docx docm dotx dotm")
EXCEL = _format("an Excel workbook", f"{OPEN_XML}.spreadsheetml.sheet", "xlsx xlsm xltx xltm")
POWERPOINT = _format(
    "a PowerPoint presentation", f"{OPEN_XML}.presentationml.presentation", "pptx pptm potx potm ppsx ppsm"
)
PDF = _format("a PDF", "application/pdf", "pdf")
WORD_97 = _format("a Word 97-2003 document", "application/msword", "doc dot")
EXCEL_97 = _format("an Excel 97-2003 workbook", "application/vnd.ms-excel", "xls xlt")
POWERPOINT_97 = _format("a PowerPoint 97-2003 presentation", "application/vnd.ms-powerpoint", "ppt pps pot")
BINARY_EXCEL = _format("a binary Excel workbook", "application/vnd.ms-excel.sheet.binary.macroEnabled.12", "xlsb")
RTF = _format("a Rich Text (RTF) document", "application/rtf", "rtf")
OPEN_TEXT = _format("an OpenDocument text", f"{OPEN_DOCUMENT}.text", "odt ott")
OPEN_SHEET = _format("an OpenDocument spreadsheet", f"{OPEN_DOCUMENT}.spreadsheet", "ods ots")
OPEN_SLIDES = _format("an OpenDocument presentation", f"{OPEN_DOCUMENT}.presentation", "odp otp")
PAGES = _format("a Pages document", "application/vnd.apple.pages", "pages")
KEYNOTE = _format("a Keynote presentation", "application/vnd.apple.keynote", "key")
NUMBERS = _format("a Numbers spreadsheet", "application/vnd.apple.numbers", "numbers")
EPUB = _format("an EPUB book", "application/epub+zip", "epub")
HTML = _format("a web page (HTML)", "text/html", "html htm xhtml")
CSV = _format("a CSV file", "text/csv", "csv")
TSV = _format("a TSV file", "text/tab-separated-values", "tsv")
TEXT = _format("plain text", "text/plain", "txt")
MARKDOWN = _format("Markdown", "text/markdown", "md markdown")
LATEX = _format("a LaTeX document", "text/x-tex", "tex latex")
ASCIIDOC = _format("an AsciiDoc document", "text/asciidoc", "adoc asciidoc")
WEBVTT = _format("a WebVTT transcript", "text/vtt", "vtt")
CALENDAR = _format("a calendar", "text/calendar", "ics ical")
JATS = _format("a JATS article", "application/jats+xml", "nxml")
NOTEBOOK = _format("a Jupyter notebook", "application/x-ipynb+json", "ipynb")
MAIL = _format("a mail or a web archive", "message/rfc822", "eml mht mhtml")
OUTLOOK = _format("an Outlook message", "application/vnd.ms-outlook", "msg")
MAILBOX = _format("a mailbox", "application/mbox", "mbox")
ZIP = _format("a ZIP archive", "application/zip", "zip")
IMAGES = {
    **dict.fromkeys(["image/png", "image/apng"], _format("a PNG image", "image/png", "png")),
    "image/jpeg": _format("a JPEG image", "image/jpeg", "jpg jpeg"),
    "image/jpx": _format("a JPEG 2000 image", "image/jp2", "jp2"),
    "image/gif": _format("a GIF image", "image/gif", "gif"),
    "image/webp": _format("a WebP image", "image/webp", "webp"),
    "image/avif": _format("an AVIF image", "image/avif", "avif"),
    "image/bmp": _format("a BMP image", "image/bmp", "bmp"),
    "image/tiff": _format("a TIFF image", "image/tiff", "tiff tif"),
}
"""By the type that `filetype` gives."""

EMPTY = Format("empty", OCTET_STREAM)
DAMAGED = Format("damaged", OCTET_STREAM)
ENCRYPTED = Format("password-protected", OCTET_STREAM)
UNKNOWN = Format("binary data of an unknown format", OCTET_STREAM)
NOT_TEXT = Format("binary data under the name of a text file", OCTET_STREAM)
LOCK_FILE = Format("the lock file that Office keeps beside an open document", OCTET_STREAM)
COMPOUND_FILE = Format("a compound file", "application/x-ole-storage")
OTHER_TEXT = Format("text with ", TEXT.content_type)
"""Any text whose name gives no format. The description of each starts with this one's."""

AMBIGUOUS_EXTENSIONS = (".dot", ".pot", ".key", ".nxml")
"""Most such files are Graphviz graphs, gettext templates, private keys and other XML, so these go by their content."""
TEXT_FORMATS = (CSV, TSV, TEXT, MARKDOWN, HTML, MAIL, MAILBOX, LATEX, ASCIIDOC, WEBVTT, CALENDAR, NOTEBOOK)
TEXT_EXTENSIONS = {extension: found for found in TEXT_FORMATS for extension in found.extensions}
MARKUP = (TEXT, MARKDOWN, HTML, LATEX, ASCIIDOC, WEBVTT, CALENDAR, JATS)
"""The documents whose whole file counts toward `max_markup_bytes`."""
OTHER_MAIL_EXTENSIONS = (".mail", ".email", ".mime", ".nws")
"""Mail programs use these too, but not for mail alone."""
COMPOUND_FILE_EXTENSIONS = {found.extensions[0]: found for found in (WORD_97, EXCEL_97, POWERPOINT_97, OUTLOOK)}
IWORK_EXTENSIONS = {found.extensions[0]: found for found in (PAGES, KEYNOTE, NUMBERS)}
"""The three programs save the same kind of ZIP."""
PACKAGES = (WORD, EXCEL, POWERPOINT, BINARY_EXCEL, OPEN_TEXT, OPEN_SHEET, OPEN_SLIDES, EPUB, PAGES, KEYNOTE, NUMBERS)
"""The documents that are ZIPs inside."""

HEAD_BYTES = 8192
COMPOUND_FILE_MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
LOCK_FILE_SIZES = (162, 165)
# What intake may read: the directory of a ZIP with 5,000 entries, or the index of a compound file of 15 MB.
ZIP_BYTES = 512 * 1024
COMPOUND_FILE_BYTES = 128 * 1024
MIN_READ_BYTES = 64
"""What each read counts for, so that a loop of empty ones ends too."""
CONTENT_TYPES_BYTES = 32 * 1024**2
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""Office uses no other, and zipfile would unpack bzip2 or LZMA without a bound."""

# With no bound on the middle, a part that repeats the first word would take quadratic time.
MAIN_PART_TYPES = (
    (re.compile(rb"(?:wordprocessingml|ms-word)\.[\w.]{1,40}\.main\+xml"), WORD),
    (re.compile(rb"(?:spreadsheetml|ms-excel)\.[\w.]{1,40}\.main\+xml"), EXCEL),
    (re.compile(rb"(?:presentationml|ms-powerpoint)\.[\w.]{1,40}\.main\+xml"), POWERPOINT),
    (re.compile(rb"ms-excel\.sheet\.binary"), BINARY_EXCEL),
    (re.compile(rb"ms-visio\.[\w.]{1,40}\.main\+xml"), Format("a Visio drawing", "application/vnd.ms-visio.drawing")),
)
WITH_MIMETYPE_ENTRY = (
    OPEN_TEXT,
    OPEN_SHEET,
    OPEN_SLIDES,
    EPUB,
    Format("an OpenDocument drawing", f"{OPEN_DOCUMENT}.graphics"),
)
"""Archives that hold their own content type."""
COMPOUND_FILE_STREAMS = {
    "EncryptedPackage": ENCRYPTED,
    "WordDocument": WORD_97,
    "Workbook": EXCEL_97,
    "Book": EXCEL_97,
    "PowerPoint Document": POWERPOINT_97,
    "__properties_version1.0": OUTLOOK,
}
BARE_WORKBOOK = re.compile(rb"\x09[\x00\x02\x04\x08][\x04\x06\x08\x10]\x00")
"""Excel before version 5 had no container, and some exporters still write so."""

BYTE_ORDER_MARKS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8)
CONTROL_CHARACTER = re.compile(rb"[\x00-\x07\x0e-\x19\x1c-\x1f]")
JOINERS = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
"""Text may have these, although Python calls them unprintable."""
PADDING = re.compile(rb"(?<=[ -\xff])\0++(?=[\r\n])")
"""An export with fixed-width records may fill its lines up with zeros."""
RTF_START = re.compile(rb"\s*\{\\rtf")
# Programs save these under .doc and .xls, and Office opens them as usual.
PAGE_START = re.compile(rb"(?:\s|<\?xml[^>]*>|<!--.*?-->)*+<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S)
FRAGMENT_START = re.compile(rb"\s*<(?:table|meta|style|div|p|h[1-6]|center|font|span|br?)[\s/>]", re.I)
MIME_START = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?MIME-Version:", re.I)
MAIL_HEADER = re.compile(rb"^(?:From|To|Subject|Date|Received|Message-ID):", re.I | re.M)
MAILDIR_NAME = re.compile(r"\d{9,}\.\w*[MP]\d+\w*\.[^/]+")
"""It ends with the name of a host, which is no extension."""
_SEPARATOR_DATES = (
    rb"\w{3} +\d\d? +\d\d?:\d\d(?::\d\d)?(?: +[\w+-]{1,9}){0,2} +\d{4}",  # Mar  1 10:00:00 +0000 2021
    rb"(?:\d\d?[ -]\w{3}[ -]|\w{3} +\d\d?,? )\d{4} +\d\d?:\d\d",  # 1 Mar 2021 10:00
    rb"\d{4}-\d\d-\d\d[ T]\d\d:\d\d",
)
MAILBOX_SEPARATOR = re.compile(
    rb"From (?:-(?: .*)?|[ \t]*|.{0,320} (?:%b)(?::\d\d)?(?:[.Z+-]\S*)?"
    rb"(?: +[A-Z\d(+-]\S*){0,3}(?: remote from \S+)? *)\r?\n" % b"|".join(_SEPARATOR_DATES)
)
"""The line before each message: a sender and a date, Thunderbird's dash, or nothing."""
MAILBOX_START = re.compile(MAILBOX_SEPARATOR.pattern + rb"[\w-]+:")
JATS_START = re.compile(rb"(?:\s|<\?[^>]*>|<!--.*?-->)*+<!DOCTYPE [^>]*JATS-(?:journalpublishing|archive)", re.S)
OFFICE_XML = Format("a single-file Office XML document", "application/xml")


def is_other_text(description: str) -> bool:
    return description.startswith(OTHER_TEXT.description)


def is_unrecognised(description: str) -> bool:
    """Whether a file of this description may be a damaged document."""
    return is_other_text(description) or any(description == f.description for f in (EMPTY, DAMAGED, ENCRYPTED, UNKNOWN))


def content_type(source: IO[bytes], name: str = "") -> str:
    found = identify(source, name)
    return (COMPOUND_FILE_EXTENSIONS.get(extension_of(name), found) if found == COMPOUND_FILE else found).content_type


def extension_of(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def identify(source: IO[bytes], name: str = "", *, thoroughly: bool = False) -> Format:
    """Leaves `source` at its start. `name` decides only among the formats that have no signature.

    Intake reads only a little of any file, and reports a container with a larger index as a ZIP or a compound file.
    The converter, whose process has limits of its own, asks `thoroughly`.
    """
    size = source.seek(0, os.SEEK_END)
    source.seek(0)
    head = source.read(HEAD_BYTES)
    is_zip = head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    try:
        if not is_zip and not head.startswith(COMPOUND_FILE_MAGIC):
            return _other_format(head, source, "" if MAILDIR_NAME.fullmatch(name) else extension_of(name))
        bytes_left = (ZIP_BYTES if is_zip else COMPOUND_FILE_BYTES) + (2 * size if thoroughly else 0)
        limited = _LimitedFile(source, size, bytes_left)
        try:
            unpacked_bytes = CONTENT_TYPES_BYTES if thoroughly else ZIP_BYTES
            found = _zip_format(limited, unpacked_bytes) if is_zip else _compound_format(limited)
        except MemoryError:
            raise
        except Exception:  # Damaged containers raise a dozen kinds of error, from zlib's to struct's.
            found = DAMAGED
        if limited.failure:
            raise limited.failure
        if limited.bytes_left < 0:
            found = DAMAGED if thoroughly else ZIP if is_zip else COMPOUND_FILE
        return IWORK_EXTENSIONS.get(extension_of(name), ZIP) if found == ZIP else found
    finally:
        source.seek(0)


class _LimitedFile(io.RawIOBase):
    """Lets a parser read only so much, and remembers a failure of the disk, which the parser would take for damage."""

    def __init__(self, source: IO[bytes], size: int, bytes_left: int) -> None:
        self.bytes_left = bytes_left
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
        self.bytes_left -= max(size, MIN_READ_BYTES)
        if self.bytes_left < 0:
            raise EOFError
        try:
            self._source.seek(min(self._position, self._size))
            content = self._source.read(size)
        except OSError as error:
            self.failure = error
            raise
        self._position += len(content)
        return content


def _zip_format(source: _LimitedFile, unpacked_bytes: int) -> Format:
    with zipfile.ZipFile(source) as archive:
        entries = {entry.filename.lower(): entry for entry in archive.infolist()}
        entry = entries.get("[content_types].xml") or entries.get("mimetype")
        if entry is None and "meta-inf/container.xml" in entries:
            return EPUB
        if entry is None:
            return DAMAGED if "_rels/.rels" in entries else ZIP
        if entry.flag_bits & 1:
            return ENCRYPTED
        if entry.compress_type not in BOUNDED_METHODS:
            return ZIP
        with archive.open(entry) as stream:
            declared = stream.read(unpacked_bytes).replace(b"\0", b"")  # The part may be in UTF-16.
    for found in WITH_MIMETYPE_ENTRY:
        if declared.startswith(found.content_type.encode()):
            return found
    return next((found for pattern, found in MAIN_PART_TYPES if pattern.search(declared)), ZIP)


def _compound_format(source: _LimitedFile) -> Format:
    import olefile

    container = olefile.OleFileIO(cast(IO[bytes], source))
    other = DAMAGED if container.parsing_issues else UNKNOWN  # type: ignore[attr-defined]
    return next((found for stream, found in COMPOUND_FILE_STREAMS.items() if container.exists(stream)), other)


def _other_format(head: bytes, source: IO[bytes], extension: str) -> Format:
    if not head:
        return EMPTY
    if head.startswith(b"%PDF-"):
        return PDF
    if RTF_START.match(head.removeprefix(codecs.BOM_UTF8)):
        return RTF
    if BARE_WORKBOOK.match(head):
        return EXCEL_97
    size = source.seek(0, os.SEEK_END)
    # Readers allow a PDF a kilobyte of junk before its header. A note that mentions the header has no trailer.
    source.seek(max(0, size - 1024))
    if b"%PDF-" in head[:1024] and re.search(rb"startxref\s+\d+\s+%%EOF", source.read()):
        return PDF
    # Text comes first, since a list that starts with "BMW" has the signature of a bitmap.
    if _is_text(head) or (extension in TEXT_EXTENSIONS and _is_unmarked_utf16(head)):
        found = _text_format(head.lstrip(b"".join(BYTE_ORDER_MARKS)).replace(b"\0", b""), extension)
        if found.extensions or size not in LOCK_FILE_SIZES or head[0] >= 32:
            return found
    import filetype

    if guess := filetype.guess(head):
        other = PDF if guess.mime == PDF.content_type else Format(f"a file of type {guess.mime}", guess.mime)
        return IMAGES.get(guess.mime, other)
    if size in LOCK_FILE_SIZES and head[0] < 54 and not head.isspace():
        return LOCK_FILE
    return NOT_TEXT if extension in TEXT_EXTENSIONS else UNKNOWN


def _is_text(head: bytes) -> bool:
    return head.startswith(BYTE_ORDER_MARKS) or 100 * len(CONTROL_CHARACTER.findall(PADDING.sub(b"", head))) <= len(
        head
    )


def _is_unmarked_utf16(head: bytes) -> bool:
    """Whether it reads as words and lines of printable characters, in either byte order."""
    for encoding in ("utf-16-le", "utf-16-be"):
        with suppress(UnicodeDecodeError):
            text = codecs.getincrementaldecoder(encoding)().decode(head)
            words = text.split()
            is_divided = len(words) > 1 or text.isascii()
            if is_divided and text and JOINERS.sub("", "".join(words)).isprintable():
                return True
    return False


def _text_format(head: bytes, extension: str) -> Format:
    if PAGE_START.match(head):
        return HTML
    if extension in TEXT_EXTENSIONS:
        return TEXT_EXTENSIONS[extension]
    # A patch from Git starts in the same way, but has an extension.
    if not extension and MAILBOX_START.match(head):
        return MAILBOX
    if JATS_START.match(head):
        return JATS
    if MIME_START.match(head) and _may_be_mail(head, extension):
        return MAIL
    if b"<?mso-application" in head[:1024]:
        return OFFICE_XML
    if extension in (".doc", ".xls") and FRAGMENT_START.match(head):
        return HTML
    if extension in (".doc", ".xls") and not head.lstrip().startswith(b"<"):
        return TEXT if extension == ".doc" else CSV
    named = f"the extension {extension}" if _is_short(extension) else "no extension"
    return OTHER_TEXT._replace(description=OTHER_TEXT.description + named)


def _may_be_mail(head: bytes, extension: str) -> bool:
    """Settings and logs can start with MIME headers too, as cloud-init's do, and must not be taken for documents."""
    if extension in BY_EXTENSION and extension not in AMBIGUOUS_EXTENSIONS:  # Word saves web archives as .doc.
        return True
    is_other_kind = _is_short(extension) and not extension[1:].isdigit() and extension not in OTHER_MAIL_EXTENSIONS
    return not is_other_kind and bool(MAIL_HEADER.search(head))


def _is_short(extension: str) -> bool:
    """Anything else after a name's last dot is part of the name."""
    return 1 < len(extension) <= 12 and extension[1:].isalnum()
