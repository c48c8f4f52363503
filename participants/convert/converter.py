"""Converts one file to Markdown and pictures."""

import gc
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, reduce
from importlib.util import find_spec
from operator import or_
from typing import IO, TYPE_CHECKING

from msgspec.structs import replace

from docsaga.participants.convert import dependencies, formats, input_errors, members, readers
from docsaga.participants.convert.context import Contents, FileContext, Progress, Usage, read_with
from docsaga.participants.convert.error_classification import classify_errors
from docsaga.participants.convert.input_errors import check_limit
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.properties import read_properties
from docsaga.participants.convert.readers import Choice, Readers
from docsaga.participants.convert.result import Conversion, JoinedConversion, PageRange, Picture
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.convert.writer import PAGE_MARKER, write
from docsaga.participants.errors import UnhealthyError

if TYPE_CHECKING:
    from docsaga.participants.convert.pdf.image_reader import ImageReader
    from docsaga.participants.convert.pdf.layout import LayoutEngine
    from docsaga.participants.convert.pdf.parts import Part
    from docsaga.participants.convert.pdf.reader import PdfReader

PARSER_LOGGERS = (
    "docling",
    "docling_core",
    "docling_ibm_models",
    "docling_parse",
    "pypdfium2",
    "PIL",
    "markdown_it",
    "mailparser",
    "pylatexenc",
)


class Converter:
    """Converts one document at a time. A parser is imported when the first document needs it."""

    def __init__(self, settings: ConvertSettings) -> None:
        """Loads what the settings name, so that anything missing is reported at start-up and not blamed on a file."""
        self._settings, self._readers = settings, Readers(settings.readers)
        self._values = dependencies.settings_values(settings)
        configure_process()
        pdf = self._readers.choose("", formats.PDF)
        self._layout = (
            _layout_engine() if pdf and pdf.reader == readers.OWN and dependencies.wants_layout(settings) else None
        )
        if settings.ocr_languages:
            self._pdf.ocr()
        for reader in set(settings.readers.values()):
            _prepare(reader, settings)
        self._chunk: Callable[[list[Block]], bytes] | None = None
        if settings.chunks:
            from docsaga.participants.convert.chunks import chunker

            self._chunk = chunker(settings)

    def convert(self, source: IO[bytes], name: str, progress: Progress) -> Conversion:
        """Converts a file of any length in this process."""
        with classify_errors(name):
            choice, context = self._choose(source, name, progress)
            return self._conversion(self._read(source, choice, context), source, context)

    def convert_or_split(self, source: IO[bytes], name: str, progress: Progress) -> Conversion | list[PageRange]:
        """For a long PDF or TIFF, gives only its page ranges. Give each to `convert_range`, and the parts to `join`."""
        with classify_errors(name):
            choice, context = self._choose(source, name, progress)
            if choice.entry.takes != "pages":
                return self._conversion(self._read(source, choice, context), source, context)
            reader = self._page_reader(context.format)
            if len(ranges := reader.ranges(source)) > 1:
                return ranges
            return self._conversion(self._read_pages(source, reader, ranges, context), source, context)

    def convert_range(
        self, source: IO[bytes], name: str, pages: PageRange, progress: Progress
    ) -> "tuple[Part, list[Picture]]":
        with classify_errors(name):
            progress(0, pages.size)
            found = formats.identify(source, name)
            reader, used = self._page_reader(found), dependencies.of_file(name, found, is_inner=False)
            part, pictures = reader.read(source, pages, lambda page: progress(page - pages.first + 1, pages.size), used)
            recorded = dependencies.recorded(self._values, used, " + ".join(part.engines))
            return replace(part, dependencies=recorded), pictures

    def join(self, parts: "Sequence[Part]", name: str, picture_of: Callable[[str], bytes]) -> JoinedConversion:
        """`picture_of` gives the picture with a digest."""
        from docsaga.participants.convert.pdf.parts import join

        with classify_errors(name):
            notices = Notices()
            blocks, pictures, engine = join(parts, self._settings, notices)
            text = _written(blocks, notices)
            docling = self._docling_json(blocks, ((each.name, picture_of(each.sha256)) for each in pictures))
            recorded = reduce(or_, (part.dependencies for part in parts), dependencies.recorded(self._values, {}, ""))
            return JoinedConversion(text, pictures, notices.summary(), engine, self._chunks(blocks), docling, recorded)

    @cached_property
    def _pdf(self) -> "PdfReader":
        from docsaga.participants.convert.pdf.reader import PdfReader

        return PdfReader(self._settings, self._layout)

    def _choose(
        self, source: IO[bytes], name: str, progress: Progress, outer: FileContext | None = None
    ) -> tuple[Choice, FileContext]:
        settings = self._settings
        check_limit(settings, "max_file_bytes", source.seek(0, os.SEEK_END), "bytes")
        found = formats.identify(source, name, thoroughly=True)
        notices = Notices(outer.notices.used if outer else None)
        notices.used |= dependencies.of_file(name, found, is_inner=outer is not None)
        # A picture that someone attached to a mail is meant to be seen. In an archive it is one of a folder's.
        is_shown = outer and outer.format != formats.ZIP and found in formats.IMAGES.values()
        if outer and not is_shown and not self._readers.takes(name, found):
            # With no extension either, nothing says that it was not a document.
            is_ruined = found in (formats.EMPTY, formats.DAMAGED, formats.ENCRYPTED) and "." not in name
            raise input_errors.of_format(found) if is_ruined else input_errors.NotTakenError(found)
        if (choice := self._readers.choose(name, found)) is None:
            raise input_errors.of_format(found)
        usage, depth = (outer.usage, outer.depth + 1) if outer else (Usage(settings), 0)
        pictures = Pictures(settings, notices)
        return choice, FileContext(
            settings, pictures, notices, name, found, choice.reader, usage, depth, self._read_inner, progress
        )

    def _read_inner(self, source: IO[bytes], name: str, outer: FileContext) -> Contents:
        choice, context = self._choose(source, name, lambda done, total: None, outer)
        if context.format in formats.PACKAGES:
            context.usage.add_unpacked(source)
        contents = self._read(source, choice, context)
        if context.format not in (*readers.ARCHIVES, formats.MAIL, formats.OUTLOOK):  # What is in those has counted.
            members.count(contents.blocks, context.usage)
        return contents

    def _read(self, source: IO[bytes], choice: Choice, context: FileContext) -> Contents:
        if choice.entry.takes == "pages":
            reader = self._page_reader(context.format)
            return self._read_pages(source, reader, reader.ranges(source), context)
        context.progress(0, 1)
        blocks, engine = read_with(choice.entry, source, context)
        context.progress(1, 1)
        return Contents(blocks, context.pictures.stored, context.notices, engine)

    def _page_reader(self, found: formats.Format) -> "PdfReader | ImageReader":
        if found in formats.IMAGES.values():
            from docsaga.participants.convert.pdf.image_reader import ImageReader

            return ImageReader(self._settings, self._pdf.ocr)
        return self._pdf

    def _read_pages(
        self, source: IO[bytes], reader: "PdfReader | ImageReader", ranges: list[PageRange], context: FileContext
    ) -> Contents:
        from docsaga.participants.convert.pdf.parts import join

        total, progress, notices = ranges[-1].last, context.progress, context.notices
        progress(0, total)
        parts: list[Part] = []
        by_digest: dict[str, Picture] = {}
        for pages in ranges:
            part, pictures = reader.read(source, pages, lambda number: progress(number, total), notices.used)
            parts.append(part)
            by_digest |= {entry.sha256: picture for entry, picture in zip(part.pictures, pictures, strict=True)}
        blocks, entries, engine = join(parts, self._settings, notices)
        pictures = [by_digest[e.sha256]._replace(name=e.name, description=e.description) for e in entries]
        return Contents(blocks, pictures, notices, engine)

    def _conversion(self, contents: Contents, source: IO[bytes], context: FileContext) -> Conversion:
        blocks, pictures, notices, engine = contents
        text = _written(blocks, notices)
        docling = self._docling_json(blocks, ((each.name, each.content) for each in pictures))
        properties = read_properties(source, context.name, context.format)
        chunks, recorded = self._chunks(blocks), dependencies.recorded(self._values, notices.used, engine)
        return Conversion(text, pictures, notices.summary(), engine, chunks, docling, properties, recorded)

    def _chunks(self, blocks: list[Block]) -> bytes | None:
        return self._chunk(blocks) if self._chunk else None

    def _docling_json(self, blocks: list[Block], pictures: Iterable[tuple[str, bytes]]) -> bytes | None:
        if not self._settings.docling_json:
            return None
        from docsaga.participants.convert.docling.export import as_docling_json

        return as_docling_json(blocks, pictures)


def _prepare(reader: str, settings: ConvertSettings) -> None:
    if readers.is_function(reader):
        from docsaga.participants.convert.functions import loaded

        loaded(reader)
    elif reader == readers.DOCLING_SERVE and settings.docling_serve:
        from docsaga.participants.convert.docling.serve import request_options

        request_options(settings.docling_serve)


def configure_process() -> None:
    """Call it before any parser is imported."""
    # There is a converter for each core, so NumPy need not start a thread for each as well.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # ONNX Runtime, which runs the OCR, would keep a device id and report its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    # pydantic would search every installed package for plugins, and show those each text that Docling reads.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    for name in PARSER_LOGGERS:  # Their messages quote the document.
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    gc.set_threshold(50_000)  # Imports and conversions make many objects and few cycles.


def _written(blocks: Iterable[Block], notices: Notices) -> str:
    text = write(blocks)
    if not PAGE_MARKER.sub("", text).strip("-\n"):
        notices.place = ""
        notices.add(WarningCode.NO_CONTENT)
    return f"{text}\n"


def _layout_engine() -> "LayoutEngine":
    """Loads the models now, so that missing ones are reported at start-up and not at the first PDF."""
    remedy = 'or set convert.pdf_engine = "basic" to use the engine that needs no models.'
    if find_spec("docling_ibm_models") is None:
        message = f"The layout engine for PDFs is not installed. Install docsaga's `layout` extra, {remedy}"
        raise UnhealthyError("models_unavailable", message, acted=False)
    try:
        from docsaga.participants.convert.pdf.layout import LayoutEngine

        return LayoutEngine()
    except Exception as error:
        message = (
            f"The layout engine for PDFs could not load its models ({type(error).__name__}). Let this machine "
            f"download them from Hugging Face, point DOCLING_ARTIFACTS_PATH at a copy, {remedy}"
        )
        raise UnhealthyError("models_unavailable", message, acted=False) from error
