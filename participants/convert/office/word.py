"""Reads a Word document: its body, then its headers and footers, then its notes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO

from lxml import etree

from docsaga.participants.convert import formats, model
from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office import (
    word_characters,
    word_drawings,
    word_fields,
    word_headers,
    word_visibility,
)
from docsaga.participants.convert.office.markup import Element, R, W, replace
from docsaga.participants.convert.office.package import ROOT, Package
from docsaga.participants.convert.office.preparation import Preparation, choose_alternatives
from docsaga.participants.convert.office.word_blocks import StoryReader
from docsaga.participants.convert.office.word_insertions import Insertions
from docsaga.participants.convert.office.word_numbering import Counters, Numbering
from docsaga.participants.convert.office.word_runs import new_run, new_text
from docsaga.participants.convert.office.word_styles import Styles
from docsaga.participants.convert.refusals import Refusal

NOTE_LABELS = {"footnote": "", "endnote": "end-", "comment": "comment-"}
WRAPPERS = [W + name for name in ("sdt", "sdtContent", "smartTag", "customXml", "dir", "bdo")]
WRAPPER_PROPERTIES = [W + name for name in ("sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr")]
FORMATTING = [
    W + name
    for name in [
        "sz",
        "szCs",
        "color",
        "lang",
        "jc",
        "spacing",
        "shd",
        "tcW",
        "tcBorders",
        "tcMar",
        "vAlign",
        "noWrap",
        "bCs",
        "iCs",
        "tblPrEx",
        "cnfStyle",
    ]
]
"""Markdown has no use for it. It is most of a document's elements, so each later search is quicker without it."""
DEEPEST_INSERTION = 5


def read_document(work: Preparation, main: str, root: Element) -> list[Block]:
    closing = Closing()
    return [*Document(work, main, closing).read(root), *closing.asides.values(), *closing.notes]


@dataclass
class Closing:
    """What follows the body. A document shares it with those that are inserted in it."""

    asides: dict[model.Text, Block] = field(default_factory=dict)
    notes: list[Block] = field(default_factory=list)
    note_counts: Counter[str] = field(default_factory=Counter)


class Document:
    def __init__(self, work: Preparation, main: str, closing: Closing, depth: int = 0) -> None:
        self._work, self._main, self._closing, self._depth = work, main, closing, depth
        package = work.package
        self._styles = Styles(package.parse(package.part_of(main, "styles")))
        self._numbering = Numbering(package.parse(package.part_of(main, "numbering")), self._styles)
        self._insertions = Insertions()

    def read(self, root: Element) -> list[Block]:
        choose_alternatives(root)
        if (body := root.find(f"{W}body")) is None:
            return []
        self._prepare(body, self._main)
        stories = [body]
        running = list(self._running_stories(body))
        stories += [story for _, story, _ in running]
        notes = [note for kind in NOTE_LABELS for note in self._notes(kind, stories)]
        blocks = self._reader().read(body)
        for kind, story, has_page_number in running:
            self._keep_running_text(kind, self._reader().read(story), has_page_number)
        readers = {kind: self._reader() for kind in NOTE_LABELS}
        self._closing.notes += [model.Note(label, readers[kind].read(note)) for kind, label, note in notes]
        return blocks

    def _reader(self) -> StoryReader:
        return StoryReader(self._work, self._styles, self._insertions, Counters(self._numbering))

    def _prepare(self, story: Element, part: str) -> None:
        """Afterwards the story holds nothing but paragraphs of text, tables and insertions."""
        work = self._work
        etree.strip_elements(story, *FORMATTING, *WRAPPER_PROPERTIES)
        word_visibility.accept_tracked_changes(story)
        etree.strip_tags(story, *WRAPPERS)
        word_characters.spell_out_symbols(story)
        word_visibility.remove_hidden_text(work, story, self._styles.hidden)
        word_fields.remove_nested_results(story)
        word_characters.mark_scripts(work, story)
        word_fields.spell_out_ruby(story)
        word_fields.show_form_fields(story)
        word_drawings.mark_equations(work, story)
        word_drawings.mark_drawings(work, story, part, self._insertions)
        word_fields.mark_hyperlinks(work, story, part)
        for _ in story.iter(f"{W}subDoc"):
            work.notices.add(Loss.EMBEDDED_FILE)
        for chunk in list(story.iter(f"{W}altChunk")):
            blocks = self._inserted_file(work.package.target(part, chunk.get(f"{R}id")))
            # Some programs put it inside a paragraph, where the standard does not allow it.
            next(chunk.iterancestors(f"{W}p"), chunk).addnext(self._insertions.element(blocks))
            replace(chunk)

    def _inserted_file(self, part: str) -> list[Block]:
        """An `altChunk`: a whole file that Word shows as part of the document."""
        from docsaga.participants.convert.office.inserted_text import read_inserted_text

        work = self._work
        if not (content := work.package.markup(part)):
            work.notices.add(Loss.PART_MISSING)
            return []
        found = formats.identify(BytesIO(content), thoroughly=True)
        try:
            if found != formats.WORD or self._depth == DEEPEST_INSERTION:
                return read_inserted_text(work, part, content, found)
            package = Package(BytesIO(content), work.settings, work.package)
            main = package.part_of(ROOT, "officeDocument")
            root = package.require(main)
            return Document(work.inside(package), main, self._closing, self._depth + 1).read(root)
        except Refusal as refusal:
            if refusal.code != "corrupt":
                raise
            work.notices.add(Loss.PART_MISSING)
            return []

    def _running_stories(self, body: Element) -> Iterator[tuple[str, Element, bool]]:
        """Each header and footer in use, and whether it has a page number."""
        for kind in ("header", "footer"):
            for part in dict.fromkeys(word_headers.shown_parts(self._work, body, self._main, kind)):
                if (story := self._work.parse(part)) is not None:
                    has_page_number = word_headers.has_page_number(story)
                    self._prepare(story, part)
                    yield kind, story, has_page_number

    def _keep_running_text(self, kind: str, blocks: list[Block], has_page_number: bool) -> None:
        """Each different one is kept once. One that is only a page number is not kept."""
        text = as_lines(blocks)
        is_content = str.isalpha if has_page_number else str.isalnum
        if any(not isinstance(piece, str) or any(map(is_content, piece)) for piece in model.leaves(text)):
            self._closing.asides.setdefault(text, model.Aside(f"Page {kind}", blocks))

    def _notes(self, kind: str, stories: list[Element]) -> Iterator[tuple[str, str, Element]]:
        """Labels the notes of one kind in the order of their references. Adds each to `stories`, for comments on it."""
        work = self._work
        references = [reference for story in stories for reference in story.iter(f"{W}{kind}Reference")]
        part = work.package.part_of(self._main, f"{kind}s")
        if not references or (root := work.parse(part)) is None:
            return
        notes = {note.get(f"{W}id"): note for note in root}
        labels: dict[str | None, str] = {}
        for reference in references:
            identifier = reference.get(f"{W}id")
            if identifier not in notes:
                work.notices.add(Loss.PART_MISSING)
                continue
            if identifier not in labels:
                self._closing.note_counts[kind] += 1
                labels[identifier] = f"{NOTE_LABELS[kind]}{self._closing.note_counts[kind]}"
                note = notes[identifier]
                self._prepare(note, part)
                if (author := note.get(f"{W}author")) and (run := note.find(f"{W}p/{W}r")) is not None:
                    run.addprevious(new_run(f"{author}: "))
                stories.append(note)
                yield kind, labels[identifier], note
            replace(reference, [new_text(work.placeholders.put(model.NoteReference(labels[identifier])))])
