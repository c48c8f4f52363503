"""Prepares an office package, has Docling parse it, and exports the result."""

import gc
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import IO, Any, TypeVar

from docling.backend.abstract_backend import DeclarativeDocumentBackend
from docling.datamodel import backend_options
from docling.datamodel.base_models import InputFormat
from docling.datamodel.document import InputDocument, get_input_rejection_cause
from docling_core.types.doc import DoclingDocument

from docsaga.participants.convert import refusals
from docsaga.participants.convert.docling_export import Export
from docsaga.participants.convert.notices import Loss, Notices
from docsaga.participants.convert.office.lost_text import lost_paragraphs
from docsaga.participants.convert.office.markup import Element, P, S, W
from docsaga.participants.convert.office.package import ROOT, Package
from docsaga.participants.convert.office.preparation import Preparation
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.settings import ConvertSettings

Backend = TypeVar("Backend", bound=DeclarativeDocumentBackend)

ENGINE = f"docling {version('docling-slim')}"
# The package has passed our own limits by the time Docling sees it.
NO_LIMITS: dict[str, Any] = dict.fromkeys(["max_total_bytes", "max_file_bytes", "max_member_count"], sys.maxsize)


def read_office_file(
    source: IO[bytes],
    settings: ConvertSettings,
    pictures: Pictures,
    notices: Notices,
    progress: Callable[[int, int], None],
) -> tuple[list[str], str]:
    """The blocks of Markdown, and the engine that read them."""
    progress(0, 1)
    work = Preparation(Package(source, settings), settings, pictures, notices)
    main = next(iter(work.package.related(ROOT, "officeDocument")), "/")
    root = work.package.require(main)
    readers = {f"{W}document": _read_document, f"{P}presentation": _read_presentation, f"{S}workbook": _read_workbook}
    if root.tag not in readers:
        raise refusals.corrupt()
    gc.disable()  # Nearly all that is made lives to the end, and would be searched for cycles again and again.
    try:
        blocks = readers[str(root.tag)](work, main, root)
    finally:
        gc.enable()
    progress(1, 1)
    return blocks, ENGINE


def _read_document(work: Preparation, main: str, root: Element) -> list[str]:
    from docsaga.participants.convert.office import word
    from docsaga.participants.convert.office.word_backend import WordBackend

    word.prepare(work, main, root)
    options = backend_options.MsWordBackendOptions(**NO_LIMITS)
    blocks, lost = _export(work, _open(work, word.CONTENT_TYPES, InputFormat.DOCX, WordBackend, options).convert())
    return word.arrange_appendices(blocks) + lost


def _read_presentation(work: Preparation, main: str, root: Element) -> list[str]:
    from docling.backend.mspowerpoint_backend import MsPowerpointDocumentBackend

    from docsaga.participants.convert.office import slides

    slides.prepare(work, main, root)
    if root.find(f"{P}sldIdLst/{P}sldId") is None:
        return []
    options = backend_options.MsPowerpointBackendOptions(**NO_LIMITS)
    backend = _open(work, slides.CONTENT_TYPES, InputFormat.PPTX, MsPowerpointDocumentBackend, options)
    blocks, lost = _export(work, backend.convert())
    return blocks + lost


def _read_workbook(work: Preparation, main: str, root: Element) -> list[str]:
    from docling.backend.msexcel_backend import MsExcelDocumentBackend

    from docsaga.participants.convert.office import sheets

    if not (visible := sheets.prepare(work, main, root)):
        return []
    options = backend_options.MsExcelBackendOptions(**NO_LIMITS)
    backend = _open(work, sheets.CONTENT_TYPES, InputFormat.XLSX, MsExcelDocumentBackend, options)
    return list(sheets.export(work, visible, backend))


def _open(
    work: Preparation,
    content_types: Mapping[str, str],
    input_format: InputFormat,
    backend: type[Backend],
    options: backend_options.BackendOptions,
) -> Backend:
    """Opens the backend itself. DocumentConverter would add nothing but the import of every other format's parser."""
    opened = InputDocument(work.package.repack(content_types), input_format, backend, options, filename="document")
    if not opened.valid or not isinstance(opened._backend, backend):
        cause = get_input_rejection_cause(opened)
        raise MemoryError if cause and isinstance(cause.__cause__, MemoryError) else refusals.corrupt()
    return opened._backend


def _export(work: Preparation, document: DoclingDocument) -> tuple[list[str], list[str]]:
    """The document's blocks, and those for the text that Docling passed over."""
    export = Export(document, work.markers)
    blocks = export.blocks(document.body)
    work.notices.place = ""
    lost = lost_paragraphs(work.paragraphs, export.texts)
    for _ in lost:
        work.notices.add(Loss.TEXT_OUT_OF_PLACE)
    return blocks, [work.markers.paragraph(paragraph) for paragraph in lost]
