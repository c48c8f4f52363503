"""Opens one of Docling's parsers. DocumentConverter would add nothing but the import of every other format's."""

import sys
from io import BytesIO
from typing import Any, TypeVar

from docling.backend.abstract_backend import DeclarativeDocumentBackend
from docling.datamodel.backend_options import BackendOptions
from docling.datamodel.base_models import InputFormat
from docling.datamodel.document import InputDocument, get_input_rejection_cause

from docsaga.participants.convert import refusals

Backend = TypeVar("Backend", bound=DeclarativeDocumentBackend)

# The package has passed our own limits by the time Docling sees it.
NO_LIMITS: dict[str, Any] = dict.fromkeys(["max_total_bytes", "max_file_bytes", "max_member_count"], sys.maxsize)


def open_backend(
    source: BytesIO, input_format: InputFormat, backend: type[Backend], options: BackendOptions
) -> Backend:
    opened = InputDocument(source, input_format, backend, options, filename="document")
    if opened.valid and isinstance(opened._backend, backend):
        return opened._backend
    rejection = get_input_rejection_cause(opened)
    cause = rejection and (rejection.__cause__ or rejection)
    raise cause if isinstance(cause, MemoryError | OSError | ImportError) else refusals.corrupt()
