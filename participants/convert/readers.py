"""The table of readers, and what follows from it and `[convert.readers]`: who reads a file, and which are documents.

It imports no parser, so that a client can ask it too.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from docsaga.participants.convert import formats
from docsaga.participants.convert.formats import Format

OWN, TEXT, DOCLING, DOCLING_SERVE = "docsaga", "text", "docling", "docling-serve"
FUNCTION = "file.py:function"
"""Stands for any function of the user's."""
EVERY_FORMAT = "*"


class Entry(NamedTuple):
    """A function in this package, and the formats that it reads for a reader."""

    reader: str
    formats: tuple[Format, ...]
    function: str
    takes: Literal["bytes", "stream", "pages"] = "bytes"
    """One that takes pages is a class, which reads ranges of them."""
    must_be_named: bool = False
    """Whether `"*"` passes it by."""
    version: int = 1
    """Raise it with a release in which the function gives other output. That outdates what it has read."""


_OFFICE = (formats.WORD, formats.EXCEL, formats.POWERPOINT)
_OPEN_DOCUMENT = (formats.OPEN_TEXT, formats.OPEN_SHEET, formats.OPEN_SLIDES)
_IMAGES = tuple(dict.fromkeys(formats.IMAGES.values()))
_DOCLING_IMAGES = tuple(each for each in _IMAGES if each.name not in ("jp2", "avif"))
_ONLY_DOCLING = (
    *(formats.PAGES, formats.KEYNOTE, formats.NUMBERS),
    *(formats.LATEX, formats.ASCIIDOC, formats.WEBVTT, formats.CALENDAR, formats.JATS),
)
_DOCLING = (
    *(*_OFFICE, *_OPEN_DOCUMENT, *_ONLY_DOCLING, formats.PDF, formats.EPUB),
    *(formats.HTML, formats.MARKDOWN, formats.CSV, formats.MAIL, formats.OUTLOOK),
)
THROUGH_LIBREOFFICE = (formats.WORD_97, formats.EXCEL_97, formats.POWERPOINT_97, formats.RTF)
"""Docling reads these only by starting LibreOffice."""
_ONLY_IF_NAMED = (*THROUGH_LIBREOFFICE, formats.TEXT)
"""Docling reads plain text as Markdown, and so drops whatever looks like a tag."""
_ANY_TEXT = (
    *(formats.OTHER_TEXT, formats.TEXT, formats.MARKDOWN, formats.HTML, formats.CSV, formats.TSV),
    *(formats.LATEX, formats.ASCIIDOC, formats.WEBVTT, formats.CALENDAR, formats.JATS),
)
ARCHIVES = (formats.ZIP, formats.MAILBOX)

_BUILT_IN = (
    Entry(OWN, _OFFICE, "office.reader.read_office_file", "stream"),
    Entry(OWN, (formats.PDF,), "pdf.reader.PdfReader", "pages"),
    Entry(OWN, _IMAGES, "pdf.image_reader.ImageReader", "pages"),
    Entry(OWN, (formats.WORD_97,), "legacy.doc_and_ppt.read_doc"),
    Entry(OWN, (formats.POWERPOINT_97,), "legacy.doc_and_ppt.read_ppt"),
    Entry(OWN, (formats.EXCEL_97,), "legacy.xls.read_xls"),
    Entry(OWN, (formats.BINARY_EXCEL,), "legacy.xlsb.read_xlsb"),
    Entry(OWN, (formats.RTF,), "legacy.rtf.read_rtf"),
    Entry(OWN, _OPEN_DOCUMENT, "open_document.reader.read_open_document"),
    Entry(OWN, (formats.EPUB,), "text.epub.read_epub"),
    Entry(OWN, (formats.HTML,), "text.html.read_html"),
    Entry(OWN, (formats.MARKDOWN,), "text.commonmark.read_markdown"),
    Entry(OWN, (formats.CSV,), "text.delimited.read_csv"),
    Entry(OWN, (formats.TSV,), "text.delimited.read_tsv"),
    Entry(OWN, (formats.TEXT,), "text.plain.read_text"),
    Entry(OWN, (formats.MAIL,), "mail.mime.read_eml"),
    Entry(OWN, (formats.OUTLOOK,), "mail.outlook.read_msg"),
    Entry(OWN, (formats.MAILBOX,), "mail.mbox.read_mbox", "stream"),
    Entry(OWN, (formats.ZIP,), "archive.read_zip", "stream"),
    Entry(DOCLING, _DOCLING, "docling.local.read_with_docling", "stream"),
    Entry(DOCLING, (*_ONLY_IF_NAMED, *_DOCLING_IMAGES), "docling.local.read_with_docling", "stream", True),
    Entry(DOCLING_SERVE, (*_DOCLING, *_DOCLING_IMAGES), "docling.serve.read_on_server", "stream"),
    Entry(DOCLING_SERVE, _ONLY_IF_NAMED, "docling.serve.read_on_server", "stream", True),
    Entry(TEXT, _ANY_TEXT, "text.plain.read_code"),
    Entry(TEXT, (formats.NOTEBOOK,), "text.notebook.read_notebook"),
)
_READABLE = tuple(dict.fromkeys(each for entry in _BUILT_IN for each in entry.formats))
TABLE = (
    *_BUILT_IN,
    Entry(FUNCTION, tuple(each for each in _READABLE if each not in ARCHIVES), "functions.read_by_function", "stream"),
    Entry(FUNCTION, ARCHIVES, "functions.read_by_function", "stream", True),
)
"""The first entry that has a format is its default."""

DEFAULTS = {each: entry for entry in reversed(TABLE) for each in entry.formats}
_ENTRIES = {(entry.reader, each): entry for entry in TABLE for each in entry.formats}
_FOR_UNKNOWN_FORMATS = {entry.reader: entry for entry in TABLE if entry.reader in (DOCLING, DOCLING_SERVE, FUNCTION)}
"""These may know formats that docsaga does not."""

# Source code and settings often hold secrets, most images are photographs, and many programs' files are ZIPs inside.
_TAKEN_BY_CONTENT = frozenset(
    each for each, entry in DEFAULTS.items() if entry.reader != TEXT and each not in (*_IMAGES, formats.ZIP)
)
DOCUMENT_EXTENSIONS = frozenset(
    extension
    for each in (*_TAKEN_BY_CONTENT, formats.ZIP, formats.IMAGES["image/tiff"])
    for extension in each.extensions
    if extension not in formats.AMBIGUOUS_EXTENSIONS
)
_IMAGE_EXTENSIONS = frozenset(extension for each in _IMAGES for extension in each.extensions)
_MISTAKEN_KEYS = {
    "word": "docx",
    "excel": "xlsx",
    "powerpoint": "pptx",
    "office": "docx",
    "opendocument": "odt",
    "keynote": "key",
    "outlook": "msg",
    "webvtt": "vtt",
    "jats": "nxml",
    "image": "png",
    "images": "png",
}
"""Names of formats that are no extensions, each with one that is."""


class Choice(NamedTuple):
    entry: Entry
    reader: str
    """As the settings name it."""


def has_image_name(name: str) -> bool:
    return formats.extension_of(name) in _IMAGE_EXTENSIONS


def is_function(reader: str) -> bool:
    return ":" in reader


def kind_of(found: Format) -> Format:
    """The format as the table has it."""
    return formats.OTHER_TEXT if formats.is_other_text(found.description) else found


class Readers:
    def __init__(self, chosen: Mapping[str, str]) -> None:
        """`chosen` is `[convert.readers]`."""
        self._chosen = chosen
        # `key = "docling"` means Keynote, and must not bring private keys into a mirror.
        endings = (
            f".{key}"
            for key, reader in chosen.items()
            if key != EVERY_FORMAT and (f".{key}" not in formats.AMBIGUOUS_EXTENSIONS or _reads_as_told(reader))
        )
        # The longest first, so that "tar.gz" goes before "gz".
        self._endings = tuple(sorted(endings, key=len, reverse=True))

    def has_document_name(self, name: str) -> bool:
        """Whether a walk through a folder takes a file without looking into it."""
        return formats.extension_of(name) in DOCUMENT_EXTENSIONS or name.lower().endswith(self._endings)

    def why_skipped(self, path: Path, with_images: bool = False) -> str | None:
        """For a file without such a name: its format, or None if that is one which a walk takes."""
        with path.open("rb") as source:
            found = formats.identify(source, path.name)
        return None if self.takes(path.name, found) or (with_images and found in _IMAGES) else found.description

    def takes(self, name: str, found: Format) -> bool:
        """Whether a file is converted although nobody asked for it by itself."""
        return found in _TAKEN_BY_CONTENT or self.has_document_name(name)

    def choose(self, name: str, found: Format) -> Choice | None:
        """Who reads a file: the reader for its extension, for its format, for every format, or else the default."""
        kind = kind_of(found)
        if kind == formats.EMPTY:
            return None
        if choice := self._by_extension(name, kind):
            return choice
        # Such a file is what is left of a document, or an error page that was saved in its place.
        extension = formats.extension_of(name)
        promised = kind if extension in formats.AMBIGUOUS_EXTENSIONS else formats.BY_EXTENSION.get(extension, kind)
        if kind not in DEFAULTS or (kind in (formats.OTHER_TEXT, formats.ZIP) and kind != promised):
            return None
        for key in (kind.name, EVERY_FORMAT):
            reader = self._chosen.get(key, "")
            entry = _ENTRIES.get((_table_name(reader), kind))
            if entry and not (entry.must_be_named and key == EVERY_FORMAT):
                return Choice(entry, reader)
        return Choice(DEFAULTS[kind], DEFAULTS[kind].reader)

    def ending_of(self, name: str) -> str | None:
        """The extension by which the settings choose a reader for this name."""
        return next((each for each in self._endings if name.lower().endswith(each)), None)

    def _by_extension(self, name: str, kind: Format) -> Choice | None:
        if (ending := self.ending_of(name)) is None:
            return None
        reader, promised = self._chosen[ending[1:]], formats.BY_EXTENSION.get(ending)
        if promised not in (None, kind) and not _reads_as_told(reader):
            return None
        entry = _ENTRIES.get((_table_name(reader), kind)) or _FOR_UNKNOWN_FORMATS.get(_table_name(reader))
        return Choice(entry, reader) if entry else None


def fault_in(key: str, reader: str) -> str | None:
    """What is wrong with a line of `[convert.readers]`."""
    names = dict.fromkeys(entry.reader for entry in TABLE)
    if _table_name(reader) not in names:
        return f'There is no reader "{reader}". Give one of {", ".join(f"{name!r}" for name in names)}.'
    if key in _MISTAKEN_KEYS:
        return f"A key is an extension, and not the name of a format. Give one such as {_MISTAKEN_KEYS[key]}."
    if known := formats.BY_EXTENSION.get(f".{key}"):
        able = [name for name in names if (name, known) in _ENTRIES]
        if _table_name(reader) not in able and not (reader == TEXT and f".{key}" in formats.AMBIGUOUS_EXTENSIONS):
            return f'"{reader}" cannot read {known.description}. Give one of {", ".join(map(repr, able))}.'
    elif reader == OWN and key != EVERY_FORMAT:
        return f'docsaga has no reader of its own for .{key} files. Give "text", "docling" or "{FUNCTION}".'
    return None


def _table_name(reader: str) -> str:
    return FUNCTION if is_function(reader) else reader


def _reads_as_told(reader: str) -> bool:
    """Whether it gets a file by its extension even if the content is of another format."""
    return reader == TEXT or is_function(reader)
