"""Collects a document's warnings: one for each code, however often it occurs. None quotes the document.

What its output depends on is collected with them, since every reader has this at hand.
"""

from collections import Counter
from enum import Enum

from docsaga.events.values import Notice

MAX_PLACES = 8


class WarningCode(Enum):
    """The name, in lower case, is the code. The value is the message, with a gap for the places."""

    HIDDEN_SHEET = "Hidden sheets were left out{}. Unhide them to have them converted."
    HIDDEN_SLIDE = "Hidden slides were left out{}. Unhide them to have them converted."
    HIDDEN_CONTENT = "Hidden text or shapes were left out{}. Unhide them to have them converted."
    HIDDEN_CONTENT_KEPT = (
        "Docling may have delivered content that is hidden{}. Remove it from the file, or choose another reader."
    )
    FORMULA_WITHOUT_VALUE = (
        "Formulas with no saved value are shown as formulas{}. Open the file in a spreadsheet program and save it."
    )
    FIELD_WITHOUT_VALUE = (
        "The results of LISTNUM, AUTONUM or EQ fields are missing, because Word does not save them{}. Replace the "
        "fields with a numbered list or an equation, or submit a PDF."
    )
    FORMULA_AS_PICTURE = "Formulas that could not be written as text became pictures{}."
    CHART_AS_TABLE = "Charts were converted to tables of their data, not to pictures{}."
    CHART_WITHOUT_DATA = "Charts were left out, because the file has no copy of their data{}."
    DRAWING_LEFT_OUT = "Drawings with no text or picture were left out{}."
    EMBEDDED_FILE = "Embedded files, such as attachments, objects, sound or video, were left out{}."
    ATTACHMENT_LEFT_OUT = "Attachments that could not be converted were left out{}. Submit one by itself to see why."
    MEMBER_LEFT_OUT = "Some members of the archive or mailbox were left out{}."
    DOCLING_LEFT_OUT = "Docling left out some content{}. Choose another reader, or save the file in another format."
    CONTENT_NOT_READ = "Some content of this older format could not be read{}. Save the file as .docx, .xlsx or .pptx."
    PICTURE_LINKED = "Linked pictures were not downloaded{}. Embed them in the file to have them stored."
    PICTURE_UNREADABLE = "Some pictures are damaged or in an unknown format{}. They were stored unchanged."
    PART_MISSING = "Some parts of the file, such as pictures or pages, are missing or damaged{}."
    TEXT_OUT_OF_PLACE = "Some text could not be placed in its table or list, and follows as plain paragraphs{}."
    TEXT_UNREADABLE = "Text in a font with no Unicode mapping may be missing or wrong{}."
    ENCODING_UNSURE = "The text's encoding had to be guessed{}. Check its accented letters, or save it as UTF-8."
    TABLE_UNSURE = "The columns of some tables could not be detected{}. Each became a picture and lines of text."
    LAYOUT_INCOMPLETE = "The layout engine failed on some pages{}. The basic engine read them, so check their order."
    OCR_UNSURE = (
        "OCR had low confidence in some scanned text, which is missing or may be wrong{}. The pages are kept as "
        "pictures. If their language is not installed, install Tesseract with it, as in "
        "`apt-get install tesseract-ocr tesseract-ocr-ukr`."
    )
    OCR_NO_TEXT = "OCR found no text on some scanned pages{}. They are kept as pictures."
    XFA_FORM = "The PDF is an XFA form, whose fields may be missing{}. Print it to a new PDF and submit that."
    NO_CONTENT = "The document has no visible text or pictures{}."


Occurrence = tuple[str, str, int]
"""A warning's name, a place, and how often it occurred there."""


class Notices:
    def __init__(self, used: dict[str, str] | None = None) -> None:
        self.used = {} if used is None else used
        """What the output depends on, by its name in `dependencies.py`. A file shares it with those inside it."""
        self.place = ""
        """Where the reader is now, such as "slide 3"."""
        self._places: dict[WarningCode, Counter[str]] = {}

    def add(self, code: WarningCode, cause: str = "") -> None:
        self._places.setdefault(code, Counter())[": ".join(filter(None, [self.place, cause]))] += 1

    def depends_on(self, name: str, value: str = "") -> None:
        """The value is for what the settings do not decide."""
        self.used[name] = value

    def has(self, code: WarningCode) -> bool:
        return code in self._places

    def occurrences(self) -> list[Occurrence]:
        """For `extend`, when a document is converted in parts."""
        return [(code.name, place, count) for code, places in self._places.items() for place, count in places.items()]

    def extend(self, occurrences: list[Occurrence]) -> None:
        for name, place, count in occurrences:
            self._places.setdefault(WarningCode[name], Counter())[place] += count

    def summary(self) -> list[Notice]:
        return [Notice(code.name.lower(), code.value.format(_where(places))) for code, places in self._places.items()]


def _where(counts: Counter[str]) -> str:
    places = [place for place in counts if place]
    named = ", ".join(places[:MAX_PLACES])
    if len(places) > MAX_PLACES:
        named += f" and {len(places) - MAX_PLACES} more"
    total = f"{counts.total()} in all" if counts.total() > max(1, len(places)) else ""
    details = ": ".join(filter(None, [total, named]))
    return f" ({details})" if details else ""
