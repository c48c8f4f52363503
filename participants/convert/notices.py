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
    PICTURE_LINKED = "Pictures that are linked, not embedded, were not fetched{}. Embed them to have them stored."
    PICTURE_UNREADABLE = "Pictures are damaged or of an unknown format{}. What bytes they have are stored."
    PART_MISSING = "Parts that the file refers to, such as pictures or pages, are missing or damaged{}."
    TEXT_OUT_OF_PLACE = "Text that the parser passed over was added at the end of the document{}."
    TEXT_UNREADABLE = "Text in a font that does not name its letters may be missing or wrong{}."
    TEXT_OVERLAPPING = "Some characters that overlap others, or lie in a hidden layer, were left out{}."
    OCR_UNSURE = "Text in scans could not be read with confidence and was left out{}. The pages are kept as pictures."
    OCR_NO_TEXT = "OCR found no text on pages that are only pictures{}. The pictures are kept."
    XFA_FORM = "The PDF is an XFA form, whose fields may be missing{}. Print it to a new PDF and submit that."
    NO_CONTENT = "The document has no visible text or pictures{}."


class Notices:
    def __init__(self) -> None:
        self.place = ""
        """Where the reader is now, such as "slide 3"."""
        self._places: dict[Loss, Counter[str]] = {}

    def add(self, loss: Loss) -> None:
        self._places.setdefault(loss, Counter())[self.place] += 1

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
