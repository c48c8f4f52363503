"""What an engine leaves out of a page: stray text, comments, the values of form fields, and links."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from liteparse import ParsedPage

from docsaga.participants.convert import markdown
from docsaga.participants.convert.notices import Loss, Notices
from docsaga.participants.convert.pdf.blocks import Block, box_of
from docsaga.participants.convert.pdf.lines import WORD, Line, letters, paragraphs_of
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.right_to_left import RIGHT_TO_LEFT

PAGE_NUMBER = re.compile(r"\A\s*\d+\s*\n|(?:\A|\n)\s*\d+\s*\Z")
NOT_COMMENTS = ("link", "widget", "popup")
EMBEDDED_FILES = ("fileattachment", "sound", "movie", "screen", "richmedia", "3d", "threed")


def stray_text(parsed: ParsedPage, blocks: list[Block], written_letters: str) -> Iterator[Block]:
    lost = []
    for item in parsed.text_items:
        words = WORD.findall(unicodedata.normalize("NFKC", item.text))
        if RIGHT_TO_LEFT.search(item.text):  # Reordering changes these words, so their place has to tell.
            missing = not any(box_of(item).common(block.box).area for block in blocks)
        else:
            missing = 2 * sum(len(word) for word in words if word not in written_letters) > len("".join(words))
        if missing:
            lost.append(Line(item.text, box_of(item)))
    for text, box in paragraphs_of(lost):
        yield Block(markdown.paragraph(markdown.escape(text)), box)


def lacks_letters(page: Page, written_letters: str) -> bool:
    """The last check: a count of the letters and digits that PDFium sees against those that were written."""
    return bool(Counter(letters(PAGE_NUMBER.sub("", page.text))) - Counter(written_letters))


def form_values(parsed: ParsedPage, written_letters: str) -> Iterator[Block]:
    for field in parsed.form_fields or []:
        label = field.alternate_name or field.name or ""
        if field.type in ("checkbox", "radio"):
            choice = field.export_value if field.type == "radio" else ""
            text = f"{'☒' if field.checked else '☐'} {label} {choice or ''}"
        elif letters(value := ", ".join(field.selected_options) or field.value or "") not in written_letters:
            text = f"{label}: {value}"
        else:
            continue
        yield Block(markdown.paragraph(markdown.escape(text)), box_of(field.rect))


def annotations(parsed: ParsedPage, written: str, notices: Notices) -> Iterator[str]:
    for address in dict.fromkeys(note.uri for note in parsed.annotations or [] if note.uri):
        link = markdown.link("", address)
        if link.rpartition("](")[2] not in written and markdown.escape(address) not in written:
            yield markdown.paragraph(link)
    for note in parsed.annotations or []:
        if note.subtype in EMBEDDED_FILES:
            notices.add(Loss.EMBEDDED_FILE)
        elif note.subtype not in NOT_COMMENTS and note.contents:
            said = ": ".join(filter(None, [note.title, note.contents]))
            yield markdown.labelled("Comment", [markdown.paragraph(markdown.escape(said))])
        elif note.subtype in ("ink", "stamp"):
            notices.add(Loss.DRAWING_LEFT_OUT)
