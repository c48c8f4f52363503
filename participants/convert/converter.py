"""The entry to conversion: one file in, Markdown and pictures out."""

import logging
import os
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import IO, TYPE_CHECKING

from docsaga.participants.convert import formats, refusals
from docsaga.participants.convert.model import Raw
from docsaga.participants.convert.notices import Loss, Notices
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.refusals import Refusal, check_limit
from docsaga.participants.convert.result import Conversion
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.convert.writer import write
from docsaga.participants.errors import RefusedError, UnwellError, WorkError

if TYPE_CHECKING:
    from docsaga.participants.convert.pdf.layout import LayoutEngine

PARSER_LOGGERS = ("docling", "docling_core", "docling_ibm_models", "docling_parse", "pypdfium2", "PIL")


class Converter:
    """Converts one document at a time. A parser is imported when the first document needs it."""

    def __init__(self, settings: ConvertSettings) -> None:
        self._settings = settings
        # There is a converter for each core, so NumPy need not start a thread for each as well.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # ONNX Runtime, which runs the OCR, would keep a device id and report its use to Microsoft.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        for name in PARSER_LOGGERS:  # Their messages quote the document.
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        wants_layout = settings.pdf_engine == "layout" or (
            settings.pdf_engine == "auto" and find_spec("docling_ibm_models") is not None
        )
        self._layout = _layout_engine() if wants_layout else None

    def convert(self, source: IO[bytes], name: str, progress: Callable[[int, int], None]) -> Conversion:
        try:
            with warnings.catch_warnings(action="ignore"):  # These, too, quote the document.
                return self._convert(source, progress)
        except Refusal as error:
            refusal = error
        except (ImportError, MemoryError, WorkError):
            raise  # The machine or its limits are at fault, and the caller knows which.
        except Exception:
            refusal = refusals.corrupt()
        raise RefusedError(refusal.code, f"{name} {refusal.predicate}", acted=False)

    def _convert(self, source: IO[bytes], progress: Callable[[int, int], None]) -> Conversion:
        check_limit(self._settings, "max_file_bytes", source.seek(0, os.SEEK_END), "bytes")
        found = formats.identify(source)
        if found not in formats.SUPPORTED:
            raise refusals.of_format(found)
        notices = Notices()
        pictures = Pictures(self._settings, notices)
        if found == formats.PDF:
            from docsaga.participants.convert.pdf.reader import read_pdf

            blocks, engine = read_pdf(source.read(), self._layout, self._settings, pictures, notices, progress)
        else:
            from docsaga.participants.convert.office.reader import read_office_file

            blocks, engine = read_office_file(source, self._settings, pictures, notices, progress)
        text = write(Raw(block) if isinstance(block, str) else block for block in blocks)
        if not text.strip("-\n"):
            notices.place = ""
            notices.add(Loss.NO_CONTENT)
        return Conversion(f"{text}\n", pictures.stored, notices.summary(), engine)


def _layout_engine() -> "LayoutEngine":
    """Loads the models now, so that a worker without them says so at its start and not at its first PDF."""
    remedy = 'or set convert.pdf_engine = "basic" to use the engine that needs no models.'
    if find_spec("docling_ibm_models") is None:
        message = f"The layout engine for PDFs is not installed. Install docsaga's `layout` extra, {remedy}"
        raise UnwellError("models_unavailable", message, acted=False)
    try:
        from docsaga.participants.convert.pdf.layout import LayoutEngine

        return LayoutEngine()
    except Exception as error:
        message = (
            f"The layout engine for PDFs could not load its models ({type(error).__name__}). Let this machine "
            f"download them from Hugging Face, point DOCLING_ARTIFACTS_PATH at a copy, {remedy}"
        )
        raise UnwellError("models_unavailable", message, acted=False) from error
