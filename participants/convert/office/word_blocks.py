"""Turns the prepared paragraphs and tables of a Word document into blocks, in the order in which they stand."""

from collections.abc import Iterator
from itertools import groupby

from docsaga.participants.convert import model
from docsaga.participants.convert.grids import Cell, as_lines, table_or_paragraph
from docsaga.participants.convert.model import Block, Text, is_blank, joined, styled
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office.markup import Element, W, first
from docsaga.participants.convert.office.preparation import Preparation
from docsaga.participants.convert.office.word_backend import WordBackend
from docsaga.participants.convert.office.word_insertions import INSERTION, Insertions
from docsaga.participants.convert.office.word_numbering import Counters, Item
from docsaga.participants.convert.office.word_runs import text_in
from docsaga.participants.convert.office.word_styles import Styles
from docsaga.participants.convert.refusals import check_limit

LOOKS = (f"{W}b", f"{W}i", f"{W}strike")


class StoryReader:
    """Reads one story, as Word calls the body, a header or a note."""

    def __init__(
        self, work: Preparation, backend: WordBackend, styles: Styles, insertions: Insertions, counters: Counters
    ) -> None:
        self._work, self._backend, self._styles, self._insertions = work, backend, styles, insertions
        self._counters = counters
        self._items: dict[Element, Item | None] = {}

    def read(self, story: Element) -> list[Block]:
        story = self._backend.adopt(story)
        self._items = {paragraph: self._counters.count(paragraph) for paragraph in story.iter(f"{W}p")}
        return self._blocks(story)

    def _blocks(self, container: Element, in_cell: bool = False) -> list[Block]:
        blocks: list[Block] = []
        open_items: list[Item] = []
        for element in container:
            if element.tag == f"{W}p":
                after_code = bool(blocks) and isinstance(blocks[-1], model.Code)
                found = list(self._paragraph(element, open_items, after_code, in_cell))
            elif element.tag == f"{W}tbl":
                found = list(self._table(element))
            elif element.tag == INSERTION:
                found = self._insertions.take(element)
            else:
                found = self._blocks(element, in_cell) if first(element, f"{W}p") is not None else []
            if found and not isinstance(found[-1], model.ListItem):
                open_items.clear()
            blocks += found
        return list(_with_code_joined(blocks))

    def _paragraph(self, element: Element, open_items: list[Item], after_code: bool, in_cell: bool) -> Iterator[Block]:
        item, string = self._items[element], text_in(element)
        marker = item.marker if item else ""
        if not string.strip() and not marker:
            if after_code and self._backend.is_code(element, after_code):
                yield model.Code("")
        elif not in_cell and (level := self._styles.heading_level(element)):
            yield model.Heading(joined([marker, self._text(element, string, in_heading=True)], " "), level)
        elif item and self._styles.name(self._styles.of(element)) != "caption":
            yield model.ListItem(self._text(element, string), marker, _depth(item, open_items))
        elif in_cell and not marker and first(element, *LOOKS) is None:
            yield model.Paragraph(self._work.placeholders.expand(string.strip()))
        elif not in_cell and not marker and "\ufdd0" not in string and self._backend.is_code(element, after_code):
            yield model.Code(string.rstrip())
        else:
            yield model.Paragraph(joined([marker, self._text(element, string)], " "))

    def _text(self, paragraph: Element, string: str, in_heading: bool = False) -> Text:
        expand = self._work.placeholders.expand
        runs = list(self._backend.runs(paragraph))
        if "".join("".join(run for run, _ in runs).split()) != "".join(string.split()):
            return expand(string.strip())  # Docling passed over a run. The words matter more than their look.
        if in_heading:
            runs = [(run, style._replace(bold=False, italic=False)) for run, style in runs]
        return joined(styled(expand(run), style) for run, style in runs)

    def _table(self, table: Element) -> Iterator[Block]:
        elements = table.findall(f"{W}tr/{W}tc")
        if len(elements) < 2:  # A frame around some paragraphs.
            yield from self._blocks(table)
            return
        try:
            found, height, width = self._backend.cells(table)
        except ValueError:  # A span or a merge that cannot be read.
            found, height, width = [], 0, 0
        check_limit(self._work.settings, "max_cells", height * width, "cells")
        cells = [Cell(as_lines(self._blocks(element, in_cell=True)), *place) for element, *place in found]
        if cells:
            yield table_or_paragraph(cells, height, width)
        placed = {cell.element for cell in found}
        for element in elements:
            if element not in placed and (text_in(element).strip() or first(element, INSERTION) is not None):
                self._work.notices.add(Loss.TEXT_OUT_OF_PLACE)
                yield from self._blocks(element)


def _depth(item: Item, open_items: list[Item]) -> int:
    """Within one list the level says what is under what. Between two lists, only the indent does."""

    def is_under(other: Item) -> bool:
        if other.definition == item.definition and other.level != item.level:
            return item.level > other.level
        return other.definition != item.definition and (item.indent, item.level) > (other.indent, other.level)

    while open_items and not is_under(open_items[-1]):
        open_items.pop()
    open_items.append(item)
    return len(open_items) - 1


def _with_code_joined(blocks: list[Block]) -> Iterator[Block]:
    for is_code, group in groupby(blocks, lambda block: isinstance(block, model.Code)):
        if is_code:
            yield model.Code("\n".join(line.text for line in group if isinstance(line, model.Code)).rstrip())
        else:
            yield from (block for block in group if not isinstance(block, model.Paragraph) or not is_blank(block.text))
