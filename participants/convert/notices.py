"""Collects a document's warnings: one for each kind, however often it arises, and none with the document's text."""

from collections import Counter
from enum import Enum

from docsaga.events.values import Notice

PLACES_NAMED = 8


class Loss(Enum):
    """The name, in lower case, is the warning's code."""

    HIDDEN_SHEET = "Hidden sheets were left out{}. Unhide them to have them converted."
    HIDDEN_SLIDE = "Hidden slides were left out{}. Unhide them to have them converted."
    HIDDEN_CONTENT = "Hidden text or shapes were left out{}. Unhide them to have them converted."
    FORMULA_WITHOUT_VALUE = (
        "Formulas with no saved value are shown as formulas{}. Recalculate the file in a spreadsheet program, and save."
    )
    CHART_AS_TABLE = "Charts are given as tables of their data, not as pictures{}."
    CHART_WITHOUT_DATA = "Charts were left out, because the file holds no copy of their data{}."
    DRAWING_LEFT_OUT = "Drawings that hold neither text nor a picture were left out{}."
    EMBEDDED_FILE = "Embedded files, such as attachments, objects, sound or video, were left out{}."
    ATTACHMENT_LEFT_OUT = "Attachments that could not be converted were left out{}. Submit one by itself to see why."
    CONTENT_NOT_READ = (
        "Some content cannot be read from a file of this format{}. Save it as .docx, .xlsx or .pptx and submit that."
    )
    PICTURE_LINKED = "Pictures that are linked, not embedded, were not fetched{}. Embed them to have them stored."
    PICTURE_UNREADABLE = "Pictures are damaged or of an unknown format{}. What bytes they have are stored."
    PART_MISSING = "Parts that the file refers to, such as pictures or pages, are missing or damaged{}."
    TEXT_OUT_OF_PLACE = "Text that the parser passed over is given as plain paragraphs, outside its table or list{}."
    TEXT_UNREADABLE = "Text in a font with no Unicode mapping may be missing or wrong{}."
    ENCODING_UNSURE = "The text does not name its code page, and several fit{}. Check its accents, or save it as UTF-8."
    TABLE_UNSURE = "The columns of tables could not be told apart{}. Each is given as a picture, and its rows as lines."
    LAYOUT_INCOMPLETE = "The layout engine failed on some pages{}. They were read without it, so check their order."
    OCR_UNSURE = (
        "Text in scans could not be read with confidence, and is missing or may be wrong{}. The pages are kept as "
        "pictures. For a language that is not installed, install Tesseract with it, as in "
        "`apt-get install tesseract-ocr tesseract-ocr-ukr`."
    )
    OCR_NO_TEXT = "OCR found no text on pages that are only pictures{}. The pictures are kept."
    XFA_FORM = "The PDF is an XFA form, whose fields may be missing{}. Print it to a new PDF and submit that."
    NO_CONTENT = "The document has no visible text or pictures{}."


Occurrence = tuple[str, str, int]
"""The name of a loss, a place, and how often it arose there."""


class Notices:
    def __init__(self) -> None:
        self.place = ""
        """Where the reader is now, such as "slide 3"."""
        self._places: dict[Loss, Counter[str]] = {}

    def add(self, loss: Loss, cause: str = "") -> None:
        self._places.setdefault(loss, Counter())[": ".join(filter(None, [self.place, cause]))] += 1

    def occurrences(self) -> list[Occurrence]:
        """For `extend`, when a document is converted in parts."""
        return [(loss.name, place, count) for loss, places in self._places.items() for place, count in places.items()]

    def extend(self, occurrences: list[Occurrence]) -> None:
        for name, place, count in occurrences:
            self._places.setdefault(Loss[name], Counter())[place] += count

    def summary(self) -> list[Notice]:
        return [Notice(loss.name.lower(), loss.value.format(_where(places))) for loss, places in self._places.items()]


def _where(counts: Counter[str]) -> str:
    places = [place for place in counts if place]
    named = ", ".join(places[:PLACES_NAMED])
    if len(places) > PLACES_NAMED:
        named += f" and {len(places) - PLACES_NAMED} more"
    total = f"{counts.total()} in all" if counts.total() > max(1, len(places)) else ""
    details = ": ".join(filter(None, [total, named]))
    return f" ({details})" if details else ""
