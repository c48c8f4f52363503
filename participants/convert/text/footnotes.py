"""Finds the footnotes of a web page, as EPUB, ARIA, Word, LibreOffice and Markdown converters mark them."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from docsaga.participants.convert.office.markup import Element
from docsaga.participants.convert.text.formatting import HEADINGS

NOTE, NOTE_REFERENCE = "docsaga-note", "docsaga-note-reference"
"""Elements for footnotes, which HTML lacks. Each has a `number`."""
REFERENCE_MARK = re.compile(r"noteref|sd(?:foot|end)noteanc|footnote-(?:ref|reference)\b")
WORD_TARGET = re.compile(r"#_?(?:ftn|edn)\d+")
MARK = re.compile(r"\W*+(?:\d{1,4}|[ivxlc]{1,7}|[a-z]|back)?\W*", re.IGNORECASE)
NOTE_TAGS = ("aside", "li", "div", "p", "dd")
WRAPPER_ID = re.compile(r"(?:ftn|edn|sdfootnote|sdendnote)\d+")
"""Word processors link to an anchor in the note's first paragraph, and put a `div` around all its paragraphs."""


def mark_footnotes(root: Element, numbers: Iterator[int]) -> None:
    """Renames each reference and its note, and moves the notes to the end. A note in another file stays a paragraph."""
    references = [link for link in root.iter("a") if _is_reference(link)]
    if not references:
        return
    targets = {each.get("id") or each.get("name"): each for each in root.xpath("//*[@id] | //a[@name]")}
    targets |= {each.get("name"): each for each in root.xpath("//a[@name]")}
    notes: dict[Element, str] = {}
    for link in references:
        note = _note_at(targets.get(unquote(link.get("href", "")).partition("#")[2]))
        if note is None or note in link.iterancestors():
            continue
        if note not in notes:
            if note.tag != "aside" and next(note.iter(*HEADINGS), None) is not None:
                continue  # The link leads to a whole section, such as that of all notes.
            notes[note] = str(next(numbers))
            _remove_links_back(note, link)
        _remove_mark(link)
        link.append(root.makeelement(NOTE_REFERENCE, number=notes[note]))
    for note, number in notes.items():
        left = root.makeelement("div")
        left.tail, note.tail, note.tag = note.tail, None, NOTE
        note.set("number", number)
        note.addprevious(left)
        root.append(note)


def _is_reference(link: Element) -> bool:
    address, marks = link.get("href", ""), " ".join(link.get(name, "") for name in ("epub:type", "role", "class"))
    return address.startswith("#") and bool(REFERENCE_MARK.search(marks) or WORD_TARGET.fullmatch(address))


def _note_at(target: Element | None) -> Element | None:
    if target is None or target.tag in NOTE_TAGS:
        return target
    wrappers = (each for each in target.iterancestors("div") if WRAPPER_ID.fullmatch(each.get("id", "")))
    return next(wrappers, next(target.iterancestors("p", "li", "aside"), None))


def _remove_links_back(note: Element, reference: Element) -> None:
    """They are the note's own number, or an arrow."""
    places = {reference.get("name"), *(each.get("id") for each in (reference, *list(reference.iterancestors())[:1]))}
    for link in list(note.iter("a")):
        if link.get("role") == "doc-backlink" or link.get("href", "").removeprefix("#") in places - {None, ""}:
            label = next(link.iterancestors(), link)  # Sphinx puts brackets around the link.
            _remove_mark(label if label.tag == "span" and label.get("class") == "label" else link)


def _remove_mark(link: Element) -> None:
    """Some books make a link of the word that a note is about, or of the whole note."""
    if MARK.fullmatch("".join(link.itertext())):
        link.clear(keep_tail=True)
