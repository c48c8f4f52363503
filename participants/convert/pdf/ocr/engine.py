"""The interface of an OCR engine, and the choice of one."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Protocol

from docsaga.participants.convert.pdf.words import Word
from docsaga.participants.errors import UnhealthyError

if TYPE_CHECKING:
    from docsaga.participants.convert.pdf.ocr.scan import Scan

MIN_CONFIDENT_SHARE = 0.7
"""Of a page's text. A script that an engine lacks comes out as look-alikes, a few lines of them with a high score."""


class OcrResult(NamedTuple):
    scan: "Scan"
    """Turned so that its text is upright."""
    words: list[Word]
    """Those that were read with confidence, in the scan's pixels."""
    has_low_confidence: bool
    missing_language: str = ""
    """What to install, if the engine can tell."""


class OcrEngine(Protocol):
    name: str
    languages: list[str]
    """Tesseract's codes."""

    def read(self, scan: "Scan") -> OcrResult: ...


def ocr_engine(languages: tuple[str, ...]) -> OcrEngine:
    """`languages` narrows Tesseract's. Raises `UnhealthyError` if one of them is not installed."""
    from docsaga.participants.convert.pdf.ocr import installation, tesseract

    installed = installation.languages()
    if missing := [language for language in languages if language not in installed]:
        message = (
            f"convert.ocr_languages names {', '.join(missing)}, which Tesseract does not have on this machine (it has "
            f"{', '.join(installed) or 'none'}). Change the setting, or install it. On Debian: "
            f"apt-get install tesseract-ocr {' '.join(map(tesseract.package_of, missing))}"
        )
        raise UnhealthyError("models_unavailable", message, acted=False)
    return tesseract.Tesseract(list(languages) or installed) if installed else _rapid()


@cache
def _rapid() -> OcrEngine:
    from docsaga.participants.convert.pdf.ocr.rapid import Rapid

    return Rapid()
