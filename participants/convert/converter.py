"""Converts one file to Markdown and pictures."""

import gc
import logging
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib.util import find_spec
from io import BytesIO
from typing import IO, TYPE_CHECKING

from docsaga.participants.convert import formats, input_errors
from docsaga.participants.convert.context import Contents, MailContext
from docsaga.participants.convert.error_classification import classify_errors
from docsaga.participants.convert.input_errors import check_limit
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.readers import reader_of
from docsaga.participants.convert.result import Conversion, JoinedConversion, PageRange, Picture
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.convert.writer import PAGE_MARKER, write
from docsaga.participants.errors import UnhealthyError

if TYPE_CHECKING:
    from docsaga.participants.convert.pdf.image_reader import ImageReader
    from docsaga.participants.convert.pdf.layout import LayoutEngine
    from docsaga.participants.convert.pdf.parts import Part
    from docsaga.participants.convert.pdf.reader import PdfReader

Progress = Callable[[int, int], None]

PARSER_LOGGERS = ("docling", "docling_core", "docling_ibm_models", "docling_parse", "pypdfium2", "PIL", "markdown_it")


class Converter:
    """Converts one document at a time. A parser is imported when the first document needs it."""

    def __init__(self, settings: ConvertSettings) -> None:
        self._settings = settings
        _configure_process()
        wants_layout = settings.pdf_engine == "layout" or (
            settings.pdf_engine == "auto" and find_spec("docling_ibm_models") is not None
        )
        self._layout = _layout_engine() if wants_layout else None
        if settings.ocr_languages:  # So that a missing language is reported at start-up.
            self._pdf.ocr()

    def convert(self, source: IO[bytes], name: str, progress: Progress) -> Conversion:
        """Converts a file of any length in this process."""
        with classify_errors(name):
            return self._conversion(self._read(source, name, progress))

    def convert_or_split(self, source: IO[bytes], name: str, progress: Progress) -> Conversion | list[PageRange]:
        """For a long PDF or TIFF, gives only its page ranges. Give each to `convert_range`, and the parts to `join`."""
        with classify_errors(name):
            found = self._identify(source, name)
            if (reader := self._page_reader(found)) is None:
                return self._conversion(self._read_whole(source, found, progress))
            ranges = reader.ranges(source)
            return ranges if len(ranges) > 1 else self._conversion(self._read_pages(source, reader, ranges, progress))

    def convert_range(
        self, source: IO[bytes], name: str, pages: PageRange, progress: Progress
    ) -> "tuple[Part, list[Picture]]":
        with classify_errors(name):
            progress(0, pages.size)
            reader = self._page_reader(formats.identify(source, name)) or self._pdf
            return reader.read(source, pages, lambda number: progress(number - pages.first + 1, pages.size))

    def join(self, parts: "Iterable[Part]", name: str) -> JoinedConversion:
        from docsaga.participants.convert.pdf.parts import join

        with classify_errors(name):
            notices = Notices()
            blocks, pictures, engine = join(parts, self._settings, notices)
            text = _written(blocks, notices)
            return JoinedConversion(text, pictures, notices.summary(), engine, self._chunks(blocks))

    @cached_property
    def _pdf(self) -> "PdfReader":
        from docsaga.participants.convert.pdf.reader import PdfReader

        return PdfReader(self._settings, self._layout)

    def _identify(self, source: IO[bytes], name: str) -> formats.Format:
        check_limit(self._settings, "max_file_bytes", source.seek(0, os.SEEK_END), "bytes")
        found = formats.identify(source, name, thoroughly=True)
        if found not in formats.SUPPORTED:
            raise input_errors.of_format(found)
        return found

    def _page_reader(self, found: formats.Format) -> "PdfReader | ImageReader | None":
        """None for a format whose pages cannot be read separately."""
        if found in formats.IMAGES.values():
            from docsaga.participants.convert.pdf.image_reader import ImageReader

            return ImageReader(self._settings, self._pdf.ocr)
        return self._pdf if found == formats.PDF else None

    def _read(self, source: IO[bytes], name: str, progress: Progress, depth: int = 0) -> Contents:
        found = self._identify(source, name)
        if (reader := self._page_reader(found)) is None:
            return self._read_whole(source, found, progress, depth)
        return self._read_pages(source, reader, reader.ranges(source), progress)

    def _read_pages(
        self, source: IO[bytes], reader: "PdfReader | ImageReader", ranges: list[PageRange], progress: Progress
    ) -> Contents:
        from docsaga.participants.convert.pdf.parts import join

        total = ranges[-1].last
        progress(0, total)
        parts: list[Part] = []
        by_digest: dict[str, Picture] = {}
        for pages in ranges:
            part, pictures = reader.read(source, pages, lambda number: progress(number, total))
            parts.append(part)
            by_digest |= {entry.sha256: picture for entry, picture in zip(part.pictures, pictures, strict=True)}
        notices = Notices()
        blocks, entries, engine = join(parts, self._settings, notices)
        pictures = [by_digest[e.sha256]._replace(name=e.name, description=e.description) for e in entries]
        return Contents(blocks, pictures, notices, engine)

    def _read_whole(self, source: IO[bytes], found: formats.Format, progress: Progress, depth: int = 0) -> Contents:
        def read_attachment(content: bytes, name: str) -> Contents:
            return self._read(BytesIO(content), name, lambda done, total: None, depth + 1)

        notices = Notices()
        context = MailContext(self._settings, Pictures(self._settings, notices), notices, read_attachment, depth)
        progress(0, 1)
        if found in (formats.WORD, formats.EXCEL, formats.POWERPOINT):
            from docsaga.participants.convert.office.reader import read_office_file

            blocks, engine = read_office_file(source, context)
        else:
            blocks, engine = reader_of(found)(source.read(), context)
        progress(1, 1)
        return Contents(blocks, context.pictures.stored, notices, engine)

    def _conversion(self, contents: Contents) -> Conversion:
        blocks, pictures, notices, engine = contents
        return Conversion(_written(blocks, notices), pictures, notices.summary(), engine, self._chunks(blocks))

    def _chunks(self, blocks: list[Block]) -> bytes | None:
        if not self._settings.chunks:
            return None
        from docsaga.participants.convert.chunks import as_json_lines

        return as_json_lines(blocks, self._settings.chunk_characters)


def _configure_process() -> None:
    # There is a converter for each core, so NumPy need not start a thread for each as well.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # ONNX Runtime, which runs the OCR, would keep a device id and report its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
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
