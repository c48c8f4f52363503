"""Prepares a Word document. Afterwards its body holds all its text, and nothing but paragraphs and tables."""

from lxml import etree

from docsaga.participants.convert import markdown
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office import (
    word_characters,
    word_drawings,
    word_fields,
    word_headers,
    word_visibility,
)
from docsaga.participants.convert.office.markup import Element, W, replace
from docsaga.participants.convert.office.preparation import Preparation, choose_alternatives
from docsaga.participants.convert.office.word_runs import new_paragraph, new_run, new_text, text_in

PARTS = "application/vnd.openxmlformats-officedocument.wordprocessingml"
CONTENT_TYPES = {
    "officeDocument": f"{PARTS}.document.main+xml",
    "styles": f"{PARTS}.styles+xml",
    "numbering": f"{PARTS}.numbering+xml",
}
APPENDIX = "\ufdd2"
"""Opens a block that names the appendix after it: a page header, a page footer or a note."""

NOTE_LABELS = {"footnote": "", "endnote": "end-", "comment": "comment-"}
# Docling reads through some of these wrappers in some places, and loses what is inside them elsewhere.
WRAPPERS = [W + name for name in ("sdt", "sdtContent", "smartTag", "customXml", "dir", "bdo")]
WRAPPER_PROPERTIES = [W + name for name in ("sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr")]


def prepare(work: Preparation, main: str, document: Element) -> None:
    choose_alternatives(document)
    # Docling looks elements up by the prefix `w`, which a writer is free not to use.
    if document.nsmap.get("w") != W[1:-1]:
        content, document = list(document), etree.Element(f"{W}document", nsmap={"w": W[1:-1]})
        document.extend(content)
    body = document.find(f"{W}body")
    if body is None:
        body = etree.SubElement(document, f"{W}body")
    hidden_styles = word_visibility.hidden_styles(work, main)
    _flatten(work, body, main, hidden_styles)
    _append_headers_and_footers(work, body, main, hidden_styles)
    _append_notes(work, body, main, hidden_styles)
    etree.strip_elements(body, f"{W}sectPr")
    for numbering in body.iter(f"{W}numPr"):  # The level is optional, but without it Docling sees no list.
        if numbering.find(f"{W}ilvl") is None:
            etree.SubElement(numbering, f"{W}ilvl", {f"{W}val": "0"})
    work.paragraphs += [text_in(paragraph) for paragraph in body.iter(f"{W}p")]
    work.package.save(main, document)


def arrange_appendices(blocks: list[str]) -> list[str]:
    """Turns what follows each appendix's name into a quotation or a footnote."""
    arranged: list[str] = []
    appendices: list[tuple[str, list[str]]] = []
    for block in blocks:
        if block.startswith(APPENDIX):
            appendices.append((block[1:], []))
        else:
            (appendices[-1][1] if appendices else arranged).append(block)
    for name, content in appendices:
        if name.startswith("[^"):
            arranged.append(markdown.hanging(f"{name}: ", "\n\n".join(content), indent=4))
        else:
            arranged.append(markdown.labelled(name, content))
    return arranged


def _flatten(work: Preparation, story: Element, part: str, hidden_styles: set[str]) -> None:
    word_visibility.accept_tracked_changes(story)
    etree.strip_elements(story, *WRAPPER_PROPERTIES)
    etree.strip_tags(story, *WRAPPERS)
    word_characters.spell_out_symbols(story)
    word_visibility.remove_hidden_text(work, story, hidden_styles)
    word_fields.remove_nested_results(story)
    word_characters.mark_scripts(work, story)
    word_characters.unify_strikes(story)
    word_fields.spell_out_ruby(story)
    word_fields.show_form_fields(story)
    word_drawings.mark_equations(work, story)
    word_drawings.mark_drawings(work, story, part)
    word_fields.mark_hyperlinks(work, story, part)
    for _ in story.iter(f"{W}altChunk", f"{W}subDoc"):
        work.notices.add(Loss.EMBEDDED_FILE)


def _append_headers_and_footers(work: Preparation, body: Element, main: str, hidden_styles: set[str]) -> None:
    """Each different one is kept once. One that is only a page number is not kept."""
    seen = set()
    for kind in ("header", "footer"):
        for part in dict.fromkeys(word_headers.shown_parts(work, body, main, kind)):
            if (story := work.parse(part)) is None:
                continue
            is_content = str.isalpha if word_headers.has_page_number(story) else str.isalnum
            _flatten(work, story, part, hidden_styles)
            content = work.markers.expand(text_in(story))
            if content not in seen and any(map(is_content, content)):
                seen.add(content)
                _append(work, body, f"Page {kind}", story)


def _append_notes(work: Preparation, body: Element, main: str, hidden_styles: set[str]) -> None:
    """Footnotes, endnotes and comments become Markdown footnotes, numbered in the order of their references."""
    for kind, prefix in NOTE_LABELS.items():
        references = list(body.iter(f"{W}{kind}Reference"))
        if not references:
            continue
        part = next(iter(work.package.related(main, f"{kind}s")), "/")
        if (root := work.parse(part)) is None:
            continue
        notes = {note.get(f"{W}id"): note for note in root}
        labels: dict[str | None, str] = {}
        for reference in references:
            identifier = reference.get(f"{W}id")
            if identifier not in notes:
                work.notices.add(Loss.PART_MISSING)
                continue
            if identifier not in labels:
                labels[identifier] = f"[^{prefix}{len(labels) + 1}]"
                note = notes[identifier]
                _flatten(work, note, part, hidden_styles)
                if (author := note.get(f"{W}author")) and (run := note.find(f"{W}p/{W}r")) is not None:
                    run.addprevious(new_run(f"{author}: "))
                _append(work, body, labels[identifier], note)
            replace(reference, [new_text(work.markers.inline(labels[identifier]))])


def _append(work: Preparation, body: Element, name: str, story: Element) -> None:
    body.append(new_paragraph(work.markers.block(APPENDIX + name)))
    body.extend(list(story))
