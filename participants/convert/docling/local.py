"""The reader `docling`: Docling's own `DocumentConverter`, in this process.

It is given a stream and no path, so it has no folder in which to look for other files, and fetching stays off.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO, Any

from docling import document_converter as docling
from docling.datamodel import backend_options as backends
from docling.datamodel.base_models import InputFormat
from docling.datamodel.pipeline_options import NativePdfPipelineOptions, PdfPipelineOptions

from docsaga.participants.convert import formats, readers
from docsaga.participants.convert.context import FileContext, ReadResult, engine_name
from docsaga.participants.convert.dependencies import PDF_ENGINE, wants_layout
from docsaga.participants.convert.docling.checks import checked_stream, result_blocks, unreadable
from docsaga.participants.convert.input_errors import InputError
from docsaga.participants.errors import PermanentError, UnhealthyError

LIBREOFFICE = "DOCLING_LIBREOFFICE_CMD"
NEED_MODELS = (InputFormat.IMAGE, InputFormat.METS_GBS, InputFormat.AUDIO, InputFormat.VIDEO)
PICTURE_SCALE = 2.0
"""Pixels to a point, for the pictures that Docling cuts out of a page: 144 dpi."""
MAX_PACKAGE_ENTRIES = 100_000
"""In place of Docling's own limit, which a book with a picture on each page exceeds."""


def read_with_docling(source: IO[bytes], context: FileContext) -> ReadResult:
    settings, found = context.settings, context.format
    stream = checked_stream(source, context)
    is_paged = found == formats.PDF or found in formats.IMAGES.values()
    has_models = is_paged and wants_layout(settings)
    if is_paged:
        context.notices.depends_on(PDF_ENGINE, "layout" if has_models else "basic")
    if is_paged and not has_models and found != formats.PDF:
        remedy = "Install docsaga's `layout` extra, or choose another reader in convert.readers."
        raise PermanentError("models_unavailable", f"Docling needs its models to read an image. {remedy}", acted=False)
    converter = _converter(has_models, settings.max_unpacked_bytes, settings.max_picture_pixels)
    with _libreoffice(context):
        try:
            result = converter.convert(stream)
        except Exception as error:  # Each of Docling's parsers has errors of its own.
            if has_models:  # The file has passed its checks, so a GPU that is full is the likelier cause.
                raise
            raise _explained(error, context) from None
    engine = engine_name("docling-slim") + (" layout" if has_models else "")
    return result_blocks(result, source, context), engine


def _explained(error: BaseException, context: FileContext) -> BaseException:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, MemoryError) or (isinstance(cause, OSError) and cause.errno):
            return cause  # The machine is at fault, and not the file.
        if isinstance(cause, ImportError):
            remedy = "Install Docling's extra for that format beside docsaga."
            return InputError("unsupported", f"needs a part of Docling that is not installed. {remedy}")
        cause = cause.__cause__
    return unreadable(context)


@cache
def _converter(has_models: bool, max_unpacked_bytes: int, max_picture_pixels: int) -> docling.DocumentConverter:
    if has_models:
        return _converter_with_models()
    limits: dict[str, Any] = {
        "max_total_bytes": max_unpacked_bytes,
        "max_file_bytes": max_unpacked_bytes,
        "max_member_count": MAX_PACKAGE_ENTRIES,
    }
    # With local and remote fetching off, `fetch_images` only decodes the pictures that are inside the text.
    pictures: dict[str, Any] = {"fetch_images": True, "max_image_pixels": max_picture_pixels}
    page = backends.HTMLBackendOptions(**pictures, add_title=False, infer_furniture=False)
    iwork = backends.IWorkBackendOptions(**limits)
    native = NativePdfPipelineOptions(generate_picture_images=True, generate_page_images=False)
    options: dict[InputFormat, docling.FormatOption] = {
        InputFormat.PDF: docling.NativePdfFormatOption(pipeline_options=native),
        InputFormat.HTML: docling.HTMLFormatOption(backend_options=page),
        InputFormat.MHTML: docling.HTMLFormatOption(backend_options=page),
        InputFormat.MD: docling.MarkdownFormatOption(backend_options=backends.MarkdownBackendOptions(**pictures)),
        InputFormat.EPUB: docling.EpubFormatOption(backend_options=backends.EpubBackendOptions(**limits)),
        InputFormat.IWORK_PAGES: docling.IWorkPagesFormatOption(backend_options=iwork),
        InputFormat.IWORK_KEYNOTE: docling.IWorkKeynoteFormatOption(backend_options=iwork),
        InputFormat.IWORK_NUMBERS: docling.IWorkNumbersFormatOption(backend_options=iwork),
    }
    return docling.DocumentConverter([each for each in InputFormat if each not in NEED_MODELS], options)


def _converter_with_models() -> docling.DocumentConverter:
    pipeline = PdfPipelineOptions(generate_picture_images=True, images_scale=PICTURE_SCALE)
    options: dict[InputFormat, docling.FormatOption] = {
        InputFormat.PDF: docling.PdfFormatOption(pipeline_options=pipeline),
        InputFormat.IMAGE: docling.ImageFormatOption(pipeline_options=pipeline),
    }
    converter = docling.DocumentConverter(list(options), options)
    try:
        converter.initialize_pipeline(InputFormat.PDF)
    except Exception as error:
        message = (
            f"Docling could not load its models ({type(error).__name__}). Install docsaga's `layout` extra and let "
            "this machine download them from Hugging Face, point DOCLING_ARTIFACTS_PATH at a copy, or set "
            'convert.pdf_engine = "basic".'
        )
        raise UnhealthyError("models_unavailable", message, acted=False) from None
    return converter


@contextmanager
def _libreoffice(context: FileContext) -> Iterator[None]:
    """Docling starts any LibreOffice that it finds, to render drawings. Only its variable can keep it from that."""
    if context.format in readers.THROUGH_LIBREOFFICE:
        if not (os.environ.get(LIBREOFFICE) or shutil.which("libreoffice") or shutil.which("soffice")):
            remedy = f"Put it on the PATH or in {LIBREOFFICE}, or choose another reader in convert.readers."
            message = f"Docling needs LibreOffice to read {context.format.description}. {remedy}"
            raise PermanentError("libreoffice_missing", message, acted=False)
        yield
    elif os.environ.get(LIBREOFFICE):
        yield
    else:
        os.environ[LIBREOFFICE] = os.devnull
        try:
            yield
        finally:
            del os.environ[LIBREOFFICE]
