"""The differences that are accepted: those that cause a warning, and those where the saved file lacks something.

Before adding one, look into the saved file. If it holds what is needed, the reader is at fault. These were seen in the
files of LibreOffice 7.4.
"""

from typing import NamedTuple


class Limit(NamedTuple):
    kind: str
    formats: str
    """With spaces between them."""
    features: str
    """With commas between them."""
    reason: str
    warning: str = ""
    """The code of a warning that the conversion must then have."""
    shows_hidden: bool = False
    """Whether the saved file shows what the original hides. No other limit excuses that."""

    def covers(self, kind: str, saved_as: str, feature: str) -> bool:
        return kind == self.kind and saved_as in self.formats.split() and feature in self.features.split(", ")


NO_ALT_TEXT = "LibreOffice saves no alt text in this format."
AS_OBJECT = "It is saved as an embedded object, of which only the preview is read."
AS_DRAWN = "A PDF holds only what is drawn, with nothing to say what it was."
NOT_PRINTED = "It is not printed."

TEXT = [
    Limit("text", "doc html epub pdf printed", "alt text", NO_ALT_TEXT),
    Limit("text", "doc", "chart, equation", AS_OBJECT, "embedded_file"),
    Limit("text", "doc", "word art", "The parser does not say where WordArt stands.", "content_not_read"),
    Limit("text", "rtf", "check boxes", "LibreOffice saves a check box without its state.", "content_not_read"),
    Limit("text", "rtf html epub printed", "outline level", "LibreOffice saves it as a bold paragraph."),
    Limit("text", "rtf html printed", "chart", "LibreOffice saves only a picture of it."),
    Limit("text", "html printed", "equation, word art", "LibreOffice saves only a picture of it."),
    Limit("text", "doc odt rtf html epub pdf printed", "smart art", "LibreOffice saves none of its text."),
    Limit("text", "html epub", "title", "LibreOffice saves it as a paragraph in large type."),
    Limit("text", "html printed", "ruby, drop down list", "LibreOffice leaves out the reading, and the list."),
    Limit("text", "html printed", "comment", "LibreOffice makes it a comment of HTML, which no browser shows."),
    Limit("text", "html printed", "lettered list, legal numbers", "A list of HTML has no such labels."),
    Limit(
        "text",
        "html epub printed",
        "code style, monospaced code",
        "LibreOffice saves each line as a paragraph, and indents it with spaces that a browser runs together.",
    ),
    Limit(
        "text",
        "html epub printed",
        "hidden row, cropped picture, tracked changes",
        "LibreOffice saves the row, the whole picture and the deleted text as any other, so a browser shows them.",
        shows_hidden=True,
    ),
    Limit(
        "text",
        "epub",
        "headings, numbered heading, bullets, numbered list, lettered list, legal numbers, list that restarts",
        "LibreOffice saves headings and items as plain paragraphs, without their numbers.",
    ),
    Limit(
        "text",
        "epub",
        "chart, equation, word art, comment, page header and footer, "
        "check boxes, drop down list, content control, macro button",
        "LibreOffice leaves it out.",
    ),
    Limit("text", "epub", "text box", "LibreOffice ends the paragraph where the box is anchored."),
    Limit("text", "pdf", "link, comment", "LibreOffice leaves it out."),
    Limit("text", "pdf", "word art", "Its letters are drawn as outlines."),
    Limit("text", "pdf", "tracked changes", "The page shows the deleted text, struck out.", shows_hidden=True),
    Limit("text", "pdf", "chart, ruby, equation, legal numbers", AS_DRAWN),
    Limit("text", "pdf", "page header and footer", "A PDF has them on every page, as text like any other."),
    Limit("text", "pdf printed", "nested table, text box", AS_DRAWN),
    Limit(
        "text", "pdf printed", "footnote, endnote", "A PDF has only a raised mark, and a paragraph that starts with it."
    ),
    Limit(
        "text",
        "printed",
        "content control, text field",
        "LibreOffice writes control characters around it, which Chromium prints as boxes.",
        "text_unreadable",
    ),
    Limit(
        "text",
        "printed",
        "symbol font, symbol field, wingdings",
        "Without that font installed, Chromium prints the Latin letter, or an empty box.",
    ),
]
SHEETS = [
    Limit(
        "sheets",
        "xlsx xls ods html pdf",
        "regional date",
        "LibreOffice saves the pattern of its own region as the cell's format.",
    ),
    Limit("sheets", "xls", "chart", "Charts are not read.", "content_not_read"),
    Limit("sheets", "xls pdf", "alt text", NO_ALT_TEXT),
    Limit("sheets", "html pdf", "collapsed group, filtered rows", "LibreOffice saves only the rows that are in view."),
    Limit("sheets", "html", "superscript, struck, symbol font", "LibreOffice saves one font for a whole cell."),
    Limit("sheets", "html", "comment", "The page hides it until the pointer is on its cell.", "hidden_content"),
    Limit("sheets", "html", "numbers", "LibreOffice saves TRUE as 1."),
    Limit("sheets", "html", "printed header", "LibreOffice leaves it out."),
    Limit("sheets", "html", "sheet name", 'LibreOffice heads a sheet "Sheet 1: name".'),
    Limit("sheets", "html", "two tables", "LibreOffice saves a sheet as one table, with its empty rows."),
    Limit(
        "sheets",
        "html",
        "alt text, chart, picture between tables, picture in a row, text box",
        "LibreOffice saves it as a picture beside the file.",
        "picture_linked",
    ),
    Limit("sheets", "pdf", "sheet name, comment", NOT_PRINTED),
    Limit("sheets", "pdf", "chart, picture in a row", AS_DRAWN),
    Limit("sheets", "pdf", "line break", "A PDF does not tell it from a line that wraps."),
]
SLIDES = [
    Limit("slides", "ppt pdf", "alt text", NO_ALT_TEXT),
    Limit("slides", "ppt", "chart, equation", AS_OBJECT, "embedded_file"),
    Limit("slides", "ppt", "numbered list", "The parser does not read list numbers.", "content_not_read"),
    Limit("slides", "ppt", "struck", "The format has no struck text."),
    Limit("slides", "pdf", "speaker notes, comment", NOT_PRINTED),
    Limit("slides", "pdf", "bold", "A PDF does not say that it was a presentation, so bold and italic are kept."),
    Limit("slides", "pdf", "chart, equation", AS_DRAWN),
    Limit(
        "slides",
        "pdf",
        "symbol font, wingdings",
        "Without that font installed, LibreOffice may draw it in a text font.",
    ),
]
LIMITS = [*TEXT, *SHEETS, *SLIDES]
