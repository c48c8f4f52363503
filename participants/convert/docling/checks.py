"""What is done around Docling, wherever it runs: the limits before, and afterwards a search for what it dropped."""

import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import IO, NoReturn

from docling.datamodel.base_models import ConversionStatus
from docling.datamodel.document import ConversionResult
from docling.exceptions import DocumentLoadError
from docling_core.types.io import DocumentStream

from docsaga.participants.convert import formats, input_errors, model, readers
from docsaga.participants.convert.context import FileContext, Usage, read_with
from docsaga.participants.convert.docling import asciidoc, latex, webvtt
from docsaga.participants.convert.docling.document import document_blocks
from docsaga.participants.convert.docling.source_texts import SOURCE_TEXTS
from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.input_errors import InputError, check_limit
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.text.decoding import decoded

TRANSCODED = (formats.TEXT, formats.MARKDOWN, formats.CSV, formats.LATEX, formats.ASCIIDOC, formats.WEBVTT)
"""Docling takes these for UTF-8 or Windows-1252, whatever they are."""
NORMALISERS = {
    formats.ASCIIDOC: asciidoc.normalised,
    formats.LATEX: latex.normalised,
    formats.WEBVTT: webvtt.normalised,
}
INCLUSIONS = {
    formats.LATEX: re.compile(rb"^[^%\n]*\\(?:input|include|subfile|import|bibliography)\s*\{", re.MULTILINE),
    formats.ASCIIDOC: re.compile(rb"^include::", re.MULTILINE),
}
LOSSES = (WarningCode.EMBEDDED_FILE.name, WarningCode.ATTACHMENT_LEFT_OUT.name, WarningCode.PICTURE_LINKED.name)
"""Warnings of docsaga's own readers that hold for Docling too."""
WORD = re.compile(r"[^\W\d_]{2,}")
MIN_WORDS = 3
"""A shorter text may be a label that docsaga's own reader made up, or a month's name in a date."""
MIN_SOURCE_WORDS = dict.fromkeys(SOURCE_TEXTS, 1) | {formats.LATEX: 2}
"""In LaTeX, one word may be an option of a command that is not known."""


def checked_stream(source: IO[bytes], context: FileContext) -> DocumentStream:
    """The file for Docling, once it is known to be within the limits. Its name gives only the format."""
    found = context.format
    if found == formats.PDF:
        from docsaga.participants.convert.pdf.reader import PdfReader

        PdfReader(context.settings, None).ranges(source)
    elif found in (*formats.PACKAGES, formats.ZIP):
        _check_package(source, context)
    elif found in formats.MARKUP:
        context.check_markup(source.seek(0, 2))
    elif found in (formats.DAMAGED, formats.ENCRYPTED):
        raise input_errors.of_format(found)
    content = _normalised(source, context)
    if found in INCLUSIONS and INCLUSIONS[found].search(content):
        context.notices.add(WarningCode.DOCLING_LEFT_OUT, "other files that it includes")
    extension = formats.extension_of(context.name)
    if found.extensions and found != formats.ZIP and extension not in (".mht", ".mhtml"):
        extension = found.extensions[0]
    return DocumentStream(name=f"document{extension}", stream=BytesIO(content))


def _normalised(source: IO[bytes], context: FileContext) -> bytes:
    source.seek(0)
    content, found = source.read(), context.format
    if found in TRANSCODED:
        text = decoded(content, notices=context.notices)
        return (NORMALISERS[found](text, context) if found in NORMALISERS else text).encode(errors="replace")
    return _normalised_iwork(content, context) if found in formats.IWORK_EXTENSIONS.values() else content


def _normalised_iwork(content: bytes, context: FileContext) -> bytes:
    from docsaga.participants.convert.docling import iwork
    from docsaga.participants.convert.office.package import DAMAGE

    try:
        return iwork.normalised(content, context)
    except (DocumentLoadError, RuntimeError, *DAMAGE):  # zipfile has no error of its own for a password.
        raise unreadable(context) from None


def _check_package(source: IO[bytes], context: FileContext) -> None:
    Usage(context.settings).add_unpacked(source)
    with zipfile.ZipFile(source) as package:
        entries = package.infolist()
    if any(entry.flag_bits & 1 or entry.filename == ".iwph" for entry in entries):  # That is iWork's password hint.
        raise input_errors.encrypted()
    if any(entry.compress_type not in formats.BOUNDED_METHODS for entry in entries):
        raise input_errors.corrupt()
    # Docling holds all the XML in memory, that of a sheet too.
    markup = sum(entry.file_size for entry in entries if entry.filename.lower().endswith(("xml", "html")))
    check_limit(context.settings, "max_markup_bytes", markup, "bytes of text")


def unreadable(context: FileContext) -> InputError:
    """Docling has one error for all that it cannot read, whose message may quote the file."""
    if not context.format.extensions or context.format == formats.ZIP:
        remedy = "Choose another reader for it in convert.readers."
        return InputError("unsupported", f"is {context.format.description}, which Docling could not read. {remedy}")
    remedy = "Get the file again, save a new copy, or choose another reader in convert.readers."
    return InputError("corrupt", f"could not be read by Docling, and may be damaged or incomplete. {remedy}")


def result_blocks(result: ConversionResult, source: IO[bytes], context: FileContext) -> list[Block]:
    # Docling unpacks a ZIP that it does not know, and gives its first member as if that were the document.
    is_member = not result.input.file.name.startswith("document") or len(result.input.file.parts) > 1
    if is_member or result.status not in (ConversionStatus.SUCCESS, ConversionStatus.PARTIAL_SUCCESS):
        raise unreadable(context)
    if result.status == ConversionStatus.PARTIAL_SUCCESS:
        context.notices.add(WarningCode.DOCLING_LEFT_OUT, "parts on which it failed")
    blocks = document_blocks(result.document, context)
    entry = readers.DEFAULTS.get(context.format)
    if context.format == formats.WEBVTT:
        source.seek(0)
        webvtt.warn_of_lost_cues(decoded(source.read()), result.document, context)
    elif context.format in SOURCE_TEXTS:
        content = _normalised(source, replace(context, notices=Notices()))  # Its warnings have been given.
        _warn_of_lost_texts(SOURCE_TEXTS[context.format](content), blocks, context, MIN_SOURCE_WORDS[context.format])
    elif entry and entry.takes == "pages":
        _warn_of_pages_without_text(result, source, context)
    elif entry and entry.reader == readers.OWN:
        _compare_with_own_reader(blocks, entry, source, context)
    return blocks


def _warn_of_pages_without_text(result: ConversionResult, source: IO[bytes], context: FileContext) -> None:
    """Those that have a picture instead, as a scan does, and those on which PDFium finds some."""
    document = result.document
    with_text = {place.page_no for item in (*document.texts, *document.tables) for place in item.prov}
    for page in sorted({place.page_no for item in document.pictures for place in item.prov} - with_text):
        context.notices.add(WarningCode.DOCLING_LEFT_OUT, f"any text in the pictures of page {page}")
    if context.format == formats.PDF:
        from docsaga.participants.convert.pdf.reader import pages_with_text

        for page in pages_with_text(source, other_than=with_text):
            context.notices.add(WarningCode.DOCLING_LEFT_OUT, f"the text of page {page}")


def _compare_with_own_reader(blocks: list[Block], entry: readers.Entry, source: IO[bytes], given: FileContext) -> None:
    """Docling reports success while it drops footnotes, diagrams or attachments. Our reader takes far less time."""
    notices = Notices()
    pictures, usage = Pictures(given.settings, notices), Usage(given.settings)
    context = replace(given, notices=notices, pictures=pictures, usage=usage, read_inner=_unread)
    own: list[Block] = []
    with suppress(Exception):  # Docling may have been chosen because ours cannot read the file.
        own, _ = read_with(entry, source, context)
    _warn_of_lost_texts(_texts(own), blocks, given, MIN_WORDS)
    if _picture_count(given.pictures) < _picture_count(context.pictures):
        given.notices.add(WarningCode.DOCLING_LEFT_OUT, "pictures")
    given.notices.extend([each for each in notices.occurrences() if each[0] in LOSSES])
    if given.omits(notices.has(WarningCode.HIDDEN_CONTENT)):
        given.notices.add(WarningCode.HIDDEN_CONTENT_KEPT)
    if notices.has(WarningCode.FORMULA_WITHOUT_VALUE):
        given.notices.add(WarningCode.DOCLING_LEFT_OUT, "formulas with no saved value")


def _warn_of_lost_texts(texts: Iterable[model.Text], blocks: list[Block], context: FileContext, min_words: int) -> None:
    known = set(_words(as_lines(blocks)))
    for words in map(_words, texts):
        if len(words) >= min_words and 2 * sum(word not in known for word in words) >= len(words):
            context.notices.add(WarningCode.DOCLING_LEFT_OUT, "text")


def _unread(*_: object) -> NoReturn:
    raise InputError("unsupported", "is not read by Docling.", summary="is not read by Docling")


def _texts(blocks: list[Block]) -> Iterator[model.Text]:
    for block in blocks:
        if isinstance(block, model.Table):
            yield from (cell for row in block.rows for cell in row)
        else:
            yield as_lines([block])


def _words(text: model.Text) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", model.plain(text)).casefold())


def _picture_count(pictures: Pictures) -> int:
    """A picture and its preview share a number."""
    return len({picture.name.partition(".")[0] for picture in pictures.stored})
