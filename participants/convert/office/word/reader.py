"""Reads a Word document: its body, then its headers and footers, then its notes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO

from lxml import etree

from docsaga.participants.convert import formats, model
from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.input_errors import InputError
from docsaga.participants.convert.model import Block
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element, R, W, replace
from docsaga.participants.convert.office.package import Package
from docsaga.participants.convert.office.package_context import PackageContext, choose_alternatives
from docsaga.participants.convert.office.word import characters, drawings, fields, headers, visibility
from docsaga.participants.convert.office.word.blocks import StoryReader
from docsaga.participants.convert.office.word.insertions import Insertions
from docsaga.participants.convert.office.word.numbering import Counters, Numbering
from docsaga.participants.convert.office.word.runs import new_run, new_text
from docsaga.participants.convert.office.word.styles import Styles

NOTE_LABELS = {"footnote": "", "endnote": "end-", "comment": "comment-"}
WRAPPERS = [W + name for name in ("sdt", "sdtContent", "smartTag", "customXml", "dir", "bdo")]
WRAPPER_PROPERTIES = [W + name for name in ("sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr")]
MAX_INSERTION_DEPTH = 5


def read_document(context: PackageContext, main: str, root: Element) -> list[Block]:
    back_matter = BackMatter()
    return [*DocumentReader(context, main, back_matter).read(root), *back_matter.asides.values(), *back_matter.notes]


@dataclass
class BackMatter:
    """The headers, footers and notes that follow the body. A document shares it with those that are inserted in it."""

    asides: dict[model.Text, Block] = field(default_factory=dict)
    notes: list[Block] = field(default_factory=list)
    note_counts: Counter[str] = field(default_factory=Counter)


class DocumentReader:
    def __init__(self, context: PackageContext, main: str, back_matter: BackMatter, depth: int = 0) -> None:
        self._context, self._main, self._back_matter, self._depth = context, main, back_matter, depth
        package = context.package
        self._styles = Styles(package.parse(package.part_of(main, "styles")))
        self._numbering = Numbering(package.parse(package.part_of(main, "numbering")), self._styles)
        self._insertions = Insertions()

    def read(self, root: Element) -> list[Block]:
        choose_alternatives(root)
        if (body := root.find(f"{W}body")) is None:
            return []
        self._prepare(body, self._main)
        stories = [body]
        running = list(self._header_and_footer_stories(body))
        stories += [story for _, story, _ in running]
        notes = [note for kind in NOTE_LABELS for note in self._notes(kind, stories)]
        blocks = self._reader().read(body)
        for kind, story, has_page_number in running:
            self._add_header_or_footer(kind, self._reader().read(story), has_page_number)
        readers = {kind: self._reader() for kind in NOTE_LABELS}
        self._back_matter.notes += [model.Note(label, readers[kind].read(note)) for kind, label, note in notes]
        return blocks

    def _reader(self) -> StoryReader:
        return StoryReader(self._context, self._styles, self._insertions, Counters(self._numbering))

    def _prepare(self, story: Element, part: str) -> None:
        """Afterwards the story holds nothing but paragraphs of text, tables and insertions."""
        context = self._context
        visibility.accept_tracked_changes(story)
        etree.strip_elements(story, *WRAPPER_PROPERTIES)
        etree.strip_tags(story, *WRAPPERS)
        visibility.remove_hidden_rows(context, story)
        visibility.join_drop_caps(story)
        characters.apply_character_styles(story, self._styles)
        characters.spell_out_symbols(story)
        fields.fill_in_results(context, story)
        visibility.remove_hidden_text(context, story, self._styles.hidden)
        visibility.remove_tiny_text(context, story, self._styles)
        fields.remove_nested_results(story)
        characters.mark_scripts(context, story)
        fields.spell_out_ruby(story)
        drawings.mark_equations(context, story)
        drawings.mark_drawings(context, story, part, self._insertions)
        fields.mark_links(context, story, part, self._styles)
        for _ in story.iter(f"{W}subDoc"):
            context.notices.add(WarningCode.EMBEDDED_FILE)
        for chunk in list(story.iter(f"{W}altChunk")):
            blocks = self._inserted_file(context.package.target(part, chunk.get(f"{R}id")))
            # Some programs put it inside a paragraph, where the standard does not allow it.
            next(chunk.iterancestors(f"{W}p"), chunk).addnext(self._insertions.element(blocks))
            replace(chunk)

    def _inserted_file(self, part: str) -> list[Block]:
        """An `altChunk`: a whole file that Word shows as part of the document."""
        from docsaga.participants.convert.office.word.inserted_files import read_inserted_file

        context = self._context
        if not (content := context.package.markup(part)):
            context.notices.add(WarningCode.PART_MISSING)
            return []
        found = formats.identify(BytesIO(content), thoroughly=True)
        try:
            if found != formats.WORD or self._depth == MAX_INSERTION_DEPTH:
                return read_inserted_file(context, part, content, found)
            package = Package(BytesIO(content), context.settings, context.package)
            main, root = package.main_part()
            inner = DocumentReader(PackageContext.of(package, context), main, self._back_matter, self._depth + 1)
            return inner.read(root)
        except InputError as error:
            if error.code != "corrupt":
                raise
            context.notices.add(WarningCode.PART_MISSING)
            return []

    def _header_and_footer_stories(self, body: Element) -> Iterator[tuple[str, Element, bool]]:
        """Each header and footer in use, and whether it has a page number."""
        for kind in ("header", "footer"):
            for part in dict.fromkeys(headers.displayed_parts(self._context, body, self._main, kind)):
                if (story := self._context.parse(part)) is not None:
                    has_page_number = headers.has_page_number(story)
                    self._prepare(story, part)
                    yield kind, story, has_page_number

    def _add_header_or_footer(self, kind: str, blocks: list[Block], has_page_number: bool) -> None:
        """Each different one is kept once. One that is only a page number is not kept."""
        text = as_lines(blocks)
        is_content = str.isalpha if has_page_number else str.isalnum
        if any(not isinstance(piece, str) or any(map(is_content, piece)) for piece in model.leaves(text)):
            self._back_matter.asides.setdefault(text, model.Aside(f"Page {kind}", blocks))

    def _notes(self, kind: str, stories: list[Element]) -> Iterator[tuple[str, str, Element]]:
        """Labels the notes of one kind in the order of their references. Adds each to `stories`, for comments on it."""
        context = self._context
        references = [reference for story in stories for reference in story.iter(f"{W}{kind}Reference")]
        part = context.package.part_of(self._main, f"{kind}s")
        if not references or (root := context.parse(part)) is None:
            return
        notes = {note.get(f"{W}id"): note for note in root}
        labels: dict[str | None, str] = {}
        for reference in references:
            identifier = reference.get(f"{W}id")
            if identifier not in notes:
                context.notices.add(WarningCode.PART_MISSING)
                continue
            if identifier not in labels:
                self._back_matter.note_counts[kind] += 1
                labels[identifier] = f"{NOTE_LABELS[kind]}{self._back_matter.note_counts[kind]}"
                note = notes[identifier]
                self._prepare(note, part)
                if (author := note.get(f"{W}author")) and (run := note.find(f"{W}p/{W}r")) is not None:
                    run.addprevious(new_run(f"{author}: "))
                stories.append(note)
                yield kind, labels[identifier], note
            replace(reference, [new_text(context.placeholders.put(model.NoteReference(labels[identifier])))])
