"""Reads the title, author and dates that a file states about itself, whichever reader converts it."""

import re
import zipfile
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from datetime import UTC, date, datetime
from typing import IO, TYPE_CHECKING

from docsaga.events.front_matter import MAX_PROPERTY_CHARACTERS
from docsaga.participants.convert import formats, markdown
from docsaga.participants.convert.formats import Format
from docsaga.participants.convert.result import Properties

if TYPE_CHECKING:
    from docsaga.participants.convert.office.markup import Element

Stated = Mapping[str, object]

TEXTS, DATES = ("title", "author"), ("created", "modified")
HEAD_BYTES = 256 * 1024
"""How much of a text file is searched. Its properties come before its body."""
MAX_PART_BYTES = 4 * 1024**2
FIRST_YEAR = 1971
"""Programs that have no date write that of 1601, 1899, 1904 or 1970."""
PDF_DATE = re.compile(r"(?:D:)?(\d{8})(\d{6}|\d{4})?(Z|[+-]\d\d)?'?(\d\d)?")
RTF_ESCAPE = re.compile(rb"((?:\\'[0-9a-f]{2})+)|\\u(-?\d+) ?(?:\\'[0-9a-f]{2}|\?)?|\\([\\{}])|\\[a-z]+-?\d* ?", re.I)
FRONT_MATTER = re.compile(r"---\n(.*?\n)---\n", re.DOTALL)


def read_properties(source: IO[bytes], name: str, found: Format | None = None) -> Properties:
    """A file whose properties are damaged has none, and still converts."""
    stated: Stated = {}
    if read := _READERS.get(found or formats.identify(source, name)):
        source.seek(0)
        try:
            stated = read(source)
        except Exception as error:  # Five parsers, each with errors of its own.
            if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno):
                raise
    values = {key: _text(stated.get(key)) for key in TEXTS} | {key: _date(stated.get(key)) for key in DATES}
    return {key: value for key, value in values.items() if value}


def _text(value: object) -> str:
    if isinstance(value, list):
        value = ", ".join(filter(None, map(_text, value)))
    return markdown.one_line(markdown.printable(value))[:MAX_PROPERTY_CHARACTERS] if isinstance(value, str) else ""


def _date(value: object) -> str:
    """As ISO 8601, with a time and a zone only where the file gives them."""
    if isinstance(value, str):
        text = value.strip()
        for kind in (date, datetime):
            with suppress(ValueError):
                return _date(kind.fromisoformat(text))
    if not isinstance(value, date) or value.year < FIRST_YEAR:
        return ""
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value.isoformat()


def _part(package: zipfile.ZipFile, name: str) -> "Element":
    from lxml import etree

    from docsaga.participants.convert.office.package import PARSER

    entries = {entry.filename.lower().replace("\\", "/"): entry for entry in package.infolist()}
    if (entry := entries[name.lower().lstrip("/")]).compress_type not in formats.BOUNDED_METHODS:
        raise KeyError(name)
    with package.open(entry) as stream:
        root: Element = etree.fromstring(stream.read(MAX_PART_BYTES), PARSER)
    return root


def _first_of(root: "Element", **tags: str) -> dict[str, object]:
    return {key: root.findtext(f".//{{*}}{tag}") for key, tag in tags.items()}


def _open_xml(source: IO[bytes]) -> Stated:
    with zipfile.ZipFile(source) as package:
        links = _part(package, "_rels/.rels")
        name = next(each.get("Target", "") for each in links if each.get("Type", "").endswith("/core-properties"))
        return _first_of(_part(package, name), title="title", author="creator", created="created", modified="modified")


def _open_document(source: IO[bytes]) -> Stated:
    with zipfile.ZipFile(source) as package:
        root = _part(package, "meta.xml")
    # Its `creator` is whoever saved it last.
    return _first_of(root, title="title", author="initial-creator", created="creation-date", modified="date")


def _epub(source: IO[bytes]) -> Stated:
    with zipfile.ZipFile(source) as package:
        main = next(_part(package, "META-INF/container.xml").iter("{*}rootfile"))
        root = _part(package, main.get("full-path", ""))
    return _first_of(root, title="title", created="date", modified="meta[@property='dcterms:modified']") | {
        "author": [each.text for each in root.iter("{*}creator")]
    }


def _pdf(source: IO[bytes]) -> Stated:
    import pypdfium2

    with closing(pypdfium2.PdfDocument(source)) as document:
        title, author, *dates = map(document.get_metadata_value, ("Title", "Author", "CreationDate", "ModDate"))
    created, modified = (
        f"{found[1]}T{''.join(found.groups('')[1:])}" if found and found[2] else found and found[1]
        for found in map(PDF_DATE.match, (each.replace("Z00'00", "Z") for each in dates))
    )
    return {"title": title, "author": author, "created": created, "modified": modified}


def _compound_file(source: IO[bytes]) -> Stated:
    import olefile

    # Their numbers are those of the summary information in [MS-OLEPS].
    stated = olefile.OleFileIO(source).getproperties("\x05SummaryInformation", convert_time=True, no_conversion=[10])
    code_page = int(stated.get(1) or 1252) % 2**16  # type: ignore[arg-type]
    encoding = {10000: "mac-roman", 1200: "utf-16-le"}.get(code_page, f"cp{code_page}")

    def value(number: int) -> object:
        found: object = stated.get(number)
        if isinstance(found, datetime):
            return found.replace(tzinfo=UTC)
        return found.decode(encoding, "replace") if isinstance(found, bytes) else found

    return {"title": value(2), "author": value(4), "created": value(12), "modified": value(13)}


def _rtf(source: IO[bytes]) -> Stated:
    head = source.read(HEAD_BYTES)
    code_page = re.search(rb"\\ansicpg([1-9]\d*)", head)
    encoding = f"cp{int(code_page[1]) if code_page else 1252}"
    info = head.partition(rb"{\info")[2]

    def unescaped(found: re.Match[bytes]) -> bytes:
        if found[1]:
            return bytes.fromhex(found[1].replace(b"\\'", b"").decode()).decode(encoding, "replace").encode()
        return chr(int(found[2]) % 2**16).encode(errors="ignore") if found[2] else found[3] or b""

    def text(word: bytes) -> str:
        # A text that needs Unicode is given twice, the better one last.
        found = re.search(
            rb"(\{\\upr\s*\{\\%b[^{}]*\}\s*\{\\\*\\ud\s*)?\{\\%b ((?:\\.|[^\\{}])*+)" % (word, word), info
        )
        return RTF_ESCAPE.sub(unescaped, found[2]).decode(errors="replace") if found else ""

    def time(word: bytes) -> str:
        found = re.search(rb"\{\\%b\\yr(\d+)\\mo(\d+)\\dy(\d+)(?:\\hr(\d+))?(?:\\min(\d+))?" % word, info)
        return "{:04}-{:02}-{:02}T{:02}:{:02}".format(*map(int, found.groups(b"0"))) if found else ""

    return {
        "title": text(b"title"),
        "author": text(b"author"),
        "created": time(b"creatim"),
        "modified": time(b"revtim"),
    }


def _head(source: IO[bytes]) -> str:
    from docsaga.participants.convert.text.decoding import decoded

    # Up to the end of a line, so that no character is cut in two.
    return decoded(source.read(HEAD_BYTES) + source.readline(HEAD_BYTES))


def _html(source: IO[bytes]) -> Stated:
    from lxml import etree

    root = etree.fromstring(_head(source).encode(errors="replace"), etree.HTMLParser(encoding="utf-8"))
    named = {each.get("name", each.get("property", "")).lower(): each.get("content") for each in root.iter("meta")}
    return {
        "title": root.findtext("head/title"),
        "author": named.get("author"),
        "created": named.get("dcterms.created") or named.get("article:published_time"),
        "modified": named.get("dcterms.modified") or named.get("article:modified_time"),
    }


def _markdown(source: IO[bytes]) -> Stated:
    if not (found := FRONT_MATTER.match(_head(source))):
        return {}
    import yaml

    stated = yaml.load(found[1], yaml.BaseLoader)  # It makes nothing but texts, lists and tables.
    authors = stated.get("author")
    names = [each for each in authors if isinstance(each, str)] if isinstance(authors, list) else authors
    title = stated.get("title") if isinstance(stated.get("title"), str) else None
    return {"created": stated.get("date"), **stated, "title": title, "author": names}


def _mail(source: IO[bytes]) -> Stated:
    from docsaga.participants.convert.mail.mime import stated_in_headers

    return stated_in_headers(source.read(HEAD_BYTES))


def _outlook(source: IO[bytes]) -> Stated:
    from docsaga.participants.convert.mail.outlook import stated_in_message

    return stated_in_message(source.read())


_READERS: dict[Format, Callable[[IO[bytes]], Stated]] = {
    **dict.fromkeys([formats.WORD, formats.EXCEL, formats.POWERPOINT, formats.BINARY_EXCEL], _open_xml),
    **dict.fromkeys([formats.OPEN_TEXT, formats.OPEN_SHEET, formats.OPEN_SLIDES], _open_document),
    **dict.fromkeys([formats.WORD_97, formats.EXCEL_97, formats.POWERPOINT_97], _compound_file),
    formats.EPUB: _epub,
    formats.PDF: _pdf,
    formats.RTF: _rtf,
    formats.HTML: _html,
    formats.MARKDOWN: _markdown,
    formats.MAIL: _mail,
    formats.OUTLOOK: _outlook,
}
