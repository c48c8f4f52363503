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
from docsaga.participants.convert.office.markup import Element, R, W, is_on, replace, text_of
from docsaga.participants.convert.office.package import Package
from docsaga.participants.convert.office.package_context import PackageContext, choose_alternatives
from docsaga.participants.convert.office.word import characters, drawings, fields, visibility
from docsaga.participants.convert.office.word.blocks import StoryReader
from docsaga.participants.convert.office.word.numbering import Counters, Numbering
from docsaga.participants.convert.office.word.runs import new_run, new_text
from docsaga.participants.convert.office.word.story import Insertions, Story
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
        stories = [self._prepared(body, self._main)]
        running = list(self._header_and_footer_stories(body))
        stories += [story for _, story, _ in running]
        notes = [note for kind in NOTE_LABELS for note in self._notes(kind, stories)]
        blocks = self._reader().read(body)
        for kind, story, has_page_number in running:
            self._add_header_or_footer(kind, self._reader().read(story.root), has_page_number)
        readers = {kind: self._reader() for kind in NOTE_LABELS}
        self._back_matter.notes += [model.Note(label, readers[kind].read(note)) for kind, label, note in notes]
        return blocks

    def _reader(self) -> StoryReader:
        return StoryReader(self._context, self._styles, self._insertions, Counters(self._numbering))

    def _prepared(self, root: Element, part: str) -> Story:
        """Afterwards the story holds nothing but paragraphs of text, tables and insertions."""
        context, story = self._context, Story(root)
        visibility.accept_tracked_changes(story)
        if story.may_have(*WRAPPERS, *WRAPPER_PROPERTIES):
            etree.strip_elements(root, *WRAPPER_PROPERTIES)
            etree.strip_tags(root, *WRAPPERS)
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
        return story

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

    def _header_and_footer_stories(self, body: Element) -> Iterator[tuple[str, Story, bool]]:
        """Each header and footer in use, and whether it has a page number."""
        sections = list(body.iter(f"{W}sectPr"))
        for kind in ("header", "footer"):
            for part in dict.fromkeys(_displayed_parts(self._context, sections, self._main, kind)):
                if (root := self._context.parse(part)) is not None:
                    has_page_number = _has_page_number(root)
                    yield kind, self._prepared(root, part), has_page_number

    def _add_header_or_footer(self, kind: str, blocks: list[Block], has_page_number: bool) -> None:
        """Each different one is kept once. One that is only a page number is not kept."""
        text = as_lines(blocks)
        is_content = str.isalpha if has_page_number else str.isalnum
        if any(not isinstance(piece, str) or any(map(is_content, piece)) for piece in model.leaves(text)):
            self._back_matter.asides.setdefault(text, model.Aside(f"Page {kind}", blocks))

    def _notes(self, kind: str, stories: list[Story]) -> Iterator[tuple[str, str, Element]]:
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
                stories.append(self._prepared(note, part))
                if (author := note.get(f"{W}author")) and (run := note.find(f"{W}p/{W}r")) is not None:
                    run.addprevious(new_run(f"{author}: "))
                yield kind, labels[identifier], note
            replace(reference, [new_text(context.placeholders.put(model.NoteReference(labels[identifier])))])


def _displayed_parts(context: PackageContext, sections: list[Element], main: str, kind: str) -> Iterator[str]:
    """The headers or footers that a reader sees. Word keeps the text of those that were switched off."""
    defined: dict[str, str | None] = {}  # A section takes over from the one before whatever it does not define.
    even: list[str | None] = []
    for section in sections:
        references = [(e.get(f"{W}type", "default"), e.get(f"{R}id")) for e in section.iterfind(f"{W}{kind}Reference")]
        defined.update(references)
        even += (identifier for pages, identifier in references if pages == "even")
        if "first" in defined and is_on(section, f"{W}titlePg"):
            yield context.package.target(main, defined["first"])
        if "default" in defined:
            yield context.package.target(main, defined["default"])
    settings = map(context.package.parse, context.package.related(main, "settings"))
    if even and any(root is not None and is_on(root, f"{W}evenAndOddHeaders") for root in settings):
        yield from (context.package.target(main, identifier) for identifier in even)


def _has_page_number(header: Element) -> bool:
    simple = (each.get(f"{W}instr", "") for each in header.iter(f"{W}fldSimple"))
    return any("PAGE" in instruction.upper() for instruction in [text_of(header, f"{W}instrText"), *simple])
