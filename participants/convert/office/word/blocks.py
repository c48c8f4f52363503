"""Turns the prepared paragraphs and tables of a Word document into blocks, in document order."""

from collections.abc import Iterator
from itertools import groupby

from docsaga.participants.convert import model
from docsaga.participants.convert.fonts import MONOSPACED_FONT
from docsaga.participants.convert.grids import Cell, as_lines, table_or_paragraph
from docsaga.participants.convert.model import Block, Style, Text, is_blank, joined, styled
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element, W, first
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.office.word.numbering import Counters, Item
from docsaga.participants.convert.office.word.runs import Run, runs_in, text_in
from docsaga.participants.convert.office.word.story import INSERTION, Insertions
from docsaga.participants.convert.office.word.styles import Styles
from docsaga.participants.convert.office.word.tables import grid_of
from docsaga.participants.convert.placeholders import has_placeholder
from docsaga.participants.convert.source_code import MONOSPACED_SHARE, looks_like_code

PARAGRAPH, TABLE = f"{W}p", f"{W}tbl"


class StoryReader:
    def __init__(self, context: PackageContext, styles: Styles, insertions: Insertions, counters: Counters) -> None:
        self._context, self._styles, self._insertions, self._counters = context, styles, insertions, counters

    def read(self, container: Element, in_cell: bool = False) -> list[Block]:
        blocks: list[Block] = []
        open_items: list[Item] = []
        for element in container:
            if (tag := element.tag) == PARAGRAPH:
                follows_code = bool(blocks) and isinstance(blocks[-1], model.Code)
                found = list(self._paragraph(element, open_items, follows_code, in_cell))
            elif tag == TABLE:
                found = list(self._table(element))
            elif tag == INSERTION:
                found = self._insertions.take(element)
            else:
                found = self.read(element, in_cell) if first(element, PARAGRAPH) is not None else []
            if found and not isinstance(found[-1], model.ListItem):
                open_items.clear()
            blocks += found
        return list(_with_code_joined(blocks)) if blocks else blocks

    def _paragraph(
        self, element: Element, open_items: list[Item], follows_code: bool, in_cell: bool
    ) -> Iterator[Block]:
        styles, runs = self._styles, runs_in(element)
        style, string = styles.of(element), "".join([run.text for run in runs])
        item = self._counters.count(element, style)
        marker = item.marker if item else ""
        if not string.strip() and not marker:
            if follows_code and self._is_code(runs, style, follows_code):
                yield model.Code("")
        elif not in_cell and (level := styles.heading_level(element, style)):
            yield model.Heading(joined([marker, self._text(runs, style, in_heading=True)], " "), level)
        elif item and styles.name(style) != "caption":
            yield model.ListItem(self._text(runs, style), marker, _depth(item, open_items))
        elif not (in_cell or marker) and self._is_code(runs, style, follows_code) and self._is_plain(runs, style):
            yield model.Code(string.rstrip())
        else:
            yield model.Paragraph(joined([marker, self._text(runs, style)], " "))

    def _is_code(self, runs: list[Run], style: str, follows_code: bool) -> bool:
        """By the paragraph's style, or else by a monospaced font and the syntax."""
        if (is_code := self._styles.says_code(style)) is not None:
            return is_code
        return self._is_monospaced(runs, style) and looks_like_code("".join(run.text for run in runs), follows_code)

    def _is_monospaced(self, runs: list[Run], style: str) -> bool:
        total = sum(len(run.text.strip()) for run in runs)
        others = 0
        for run in runs:
            if not MONOSPACED_FONT.search(self._styles.font(run.element, style)):
                others += len(run.text.strip())
            if others > (1 - MONOSPACED_SHARE) * total:
                return False
        return total > 0

    def _is_plain(self, runs: list[Run], style: str) -> bool:
        """A code block cannot show a link, a picture or struck text."""
        return not any(has_placeholder(text) or self._styles.emphasis(element, style).struck for text, element in runs)

    def _text(self, runs: list[Run], paragraph_style: str, in_heading: bool = False) -> Text:
        """Spaces take the style of the text before them, so that they do not split its emphasis."""
        strings: list[str] = []
        styles: list[Style] = []
        for text, element in runs:
            if text.strip():
                style = self._styles.emphasis(element, paragraph_style)
                style = Style(struck=style.struck) if in_heading else style
                if not styles or style != styles[-1]:
                    text = text if styles else text.lstrip()
                    strings.append("")
                    styles.append(style)
            if strings:
                strings[-1] += text
        if strings:
            strings[-1] = strings[-1].rstrip()
        return joined(map(styled, map(self._context.placeholders.expand, strings), styles))

    def _table(self, table: Element) -> Iterator[Block]:
        grid = grid_of(table)
        if len(grid.cells) + len(grid.covered) < 2:  # A frame around some paragraphs.
            yield from self.read(table)
            return
        self._context.check_cells(grid.height * grid.width)
        cells = [
            Cell(as_lines(self.read(cell.element, in_cell=True)), cell.row, cell.column, cell.rows, cell.columns)
            for cell in grid.cells
        ]
        yield table_or_paragraph(cells, grid.height, grid.width)
        for element in grid.covered:
            if text_in(element).strip() or first(element, INSERTION) is not None:
                self._context.notices.add(WarningCode.TEXT_OUT_OF_PLACE)
                yield from self.read(element)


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
    for are_code, group in groupby(blocks, lambda block: isinstance(block, model.Code)):
        if are_code:
            yield model.Code("\n".join(line.text for line in group if isinstance(line, model.Code)).rstrip())
        else:
            yield from (block for block in group if not isinstance(block, model.Paragraph) or not is_blank(block.text))
