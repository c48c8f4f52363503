"""Arranges a page's words, typed or scanned, as tables and paragraphs in reading order, with its pictures in place."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from msgspec import structs

from docsaga.participants.convert import model
from docsaga.participants.convert.grids import Cell, grid
from docsaga.participants.convert.pdf.blocks import blocks_of
from docsaga.participants.convert.pdf.bookmarks import Bookmarks
from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.inline import LineJoiner
from docsaga.participants.convert.pdf.line_numbers import without_line_numbers
from docsaga.participants.convert.pdf.lines import lines_of, phrases_by_line, phrases_of
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.page_content import PageBlock, insert, rounded_size
from docsaga.participants.convert.pdf.paragraphs import ParagraphFinder, continues_sentence
from docsaga.participants.convert.pdf.rules import Drawing
from docsaga.participants.convert.pdf.running_headers import numbers_alone
from docsaga.participants.convert.pdf.strokes import mark_stroked_words
from docsaga.participants.convert.pdf.tables.finder import find_tables
from docsaga.participants.convert.pdf.tables.table import FoundCell, FoundTable
from docsaga.participants.convert.pdf.tables.tagged import TaggedTable
from docsaga.participants.convert.pdf.tagged_order import in_tagged_order
from docsaga.participants.convert.pdf.words import (
    BULLET,
    CHECK_BOXES,
    NEAR_EMS,
    NUMERIC,
    RIGHT_TO_LEFT,
    SENTENCE_WORDS,
    SMALLER,
    Phrase,
    Word,
    would_have_fitted,
)
from docsaga.participants.convert.pdf.zones import Zone, zones_of

MAX_PICTURES = 50
"""More on one page are the tiles of a drawing, which part no columns."""
TABLE_CHARACTERS = 60
"""How much a table in smaller type counts towards the size of the text: enough only where there is hardly any."""


class PageLayout:
    def __init__(
        self,
        words: list[Word],
        drawing: Drawing,
        height: float,
        tagged: Sequence[TaggedTable] = (),
        page: Page | None = None,
    ) -> None:
        self.strokes = mark_stroked_words(words := list(words), drawing.horizontal, page)
        self._drawing, self._height = drawing.without(set(self.strokes)), height
        self._numbers = numbers_alone(words, height)
        others = without_line_numbers([word for word in words if word not in self._numbers] if self._numbers else words)
        self.tables, self.words, self._zones = find_tables(others, self._drawing, tagged)
        self._joiner = LineJoiner(words)
        self._is_typewritten = 2 * sum([word.font.monospaced for word in words]) > len(words)

    def characters_by_size(self) -> dict[float, int]:
        """An invoice has its text in tables, and only small print outside them."""
        sizes, in_tables = _characters(self.words), _characters([w for table in self.tables for w in table.words])
        for size, count in in_tables.most_common(1):
            is_larger = size > max(sizes, key=sizes.__getitem__, default=size)
            sizes[size] += count if is_larger else TABLE_CHARACTERS
        return dict(sizes)

    def pieces(
        self,
        pictures: list[PageBlock],
        figures: list[PageBlock],
        unsure: Callable[[Box], list[PageBlock]],
        bookmarks: Bookmarks | None = None,
    ) -> list[PageBlock]:
        """The labels inside one of `figures` follow it. `unsure` gives what goes before a doubtful table's lines."""
        finder = ParagraphFinder(self._joiner, self._is_typewritten, bookmarks or {})
        objects: dict[Box, list[PageBlock]] = {}
        for table in self.tables:
            objects[table.box] = [self._table(table)] if table.confident else [*unsure(table.box), self._lines(table)]
        words = self.words
        for figure in figures:
            labels = dict.fromkeys(_labels(figure.box, words))
            words = [word for word in words if word not in labels]
            pieces = self._in_order(list(labels), {}, finder)
            objects[figure.box] = [figure, *(structs.replace(piece, title=None, setting=None) for piece in pieces)]
        # A picture with nothing over it parts the columns as a table does. A background does not.
        others = []
        for picture in pictures:
            is_clear = len(pictures) <= MAX_PICTURES and not any(picture.box.intersection(box).area for box in objects)
            if is_clear and not any(picture.box.contains_centre_of(word.box) for word in words):
                objects[picture.box] = [picture]
            else:
                others.append(picture)
        pieces = self._in_order(
            words, objects, finder, self._zones if len(objects) == len(self.tables) and not figures else None
        )
        for picture in others:
            insert(pieces, picture)
        for number in self._numbers:
            piece = PageBlock(model.Paragraph(number.text), number.box, number=int(number.text))
            pieces.insert(0 if 2 * number.box.y < self._height else len(pieces), piece)
        return pieces

    def _in_order(
        self,
        words: list[Word],
        objects: dict[Box, list[PageBlock]],
        finder: ParagraphFinder,
        zones: list[Zone] | None = None,
    ) -> list[PageBlock]:
        if zones is None:
            lines = phrases_by_line([word for word in words if not word.rotation], self._drawing)
            phrases = [phrase for line in lines for phrase in line]
            zones = zones_of(phrases, list(objects), self._drawing.horizontal)
        ranks = {table.box: table.cells[0].words[0].rank for table in self.tables}
        ranked: list[tuple[int, PageBlock]] = []
        for zone in (block for whole in zones for block in blocks_of(whole, finder.is_code)):
            found = list(finder.pieces(zone))
            for box in sorted(zone.objects, key=lambda box: (box.top, box.left)):
                while found and found[0][1].box.top < box.top:
                    ranked.append(found.pop(0))
                ranked += [(ranks.get(box, -1), piece) for piece in objects[box]]
            ranked += found
        pieces = in_tagged_order(ranked, self._height)
        rotated = sorted((word for word in words if word.rotation), key=lambda word: word.rotation)
        for _, group in groupby(rotated, lambda word: word.rotation):
            pieces += self._rotated(list(group))
        return pieces

    def _rotated(self, words: list[Word]) -> Iterator[PageBlock]:
        box = bounding_box(word.box for word in words)
        lines = lines_of(map(_upright, words))
        yield PageBlock(model.Paragraph(self._joiner.text(lines, range(len(lines)))), box)

    def _table(self, table: FoundTable) -> PageBlock:
        cells = [Cell(self._cell(cell, table), *cell[1:]) for cell in table.cells]
        rows, columns = grid(cells, table.height, len(table.columns)), tuple(table.columns)
        if 2 * sum(any(RIGHT_TO_LEFT.search(model.plain(text)) for text in row) for row in rows) > len(rows):
            rows, columns = [row[::-1] for row in rows], tuple((-right, -left) for left, right in reversed(columns))
        bold = [all(w.font.bold for c in table.cells if c.row == row for w in c.words) for row in (0, table.height - 1)]
        return PageBlock(model.Table(rows), table.box, columns=columns, bold_header=bold[0] and not bold[1])

    def _cell(self, cell: FoundCell, table: FoundTable) -> model.Text:
        first = cell.words[0]
        if len(cell.words) == 1 and first.text.isascii() and not (first.address or first.struck or first.scripts):
            return first.text
        lines = lines_of([_upright(word) if word.rotation else word for word in cell.words])
        phrases = list(map(Phrase, lines)) if len(lines) > 1 else []
        left, right = table.columns[cell.column]
        # Short lines had all the room up to the next column. A heading is broken to keep its column narrow.
        if cell.column + 1 < len(table.columns) and all(phrase.length < SENTENCE_WORDS for phrase in phrases[:1]):
            right = table.columns[cell.column + 1][0]
        width = right - left if cell.row else 0
        breaks = {at for at, pair in enumerate(pairwise(phrases), start=1) if _starts_own_line(*pair, width)}
        return self._joiner.text(lines, breaks, emphasis=False)

    def _lines(self, table: FoundTable) -> PageBlock:
        lines = lines_of(table.words)
        return PageBlock(model.Paragraph(self._joiner.text(lines, range(len(lines)), emphasis=False)), table.box)


def _labels(figure: Box, words: list[Word]) -> list[Word]:
    """The words in it, but for those of a line that mostly runs outside."""
    level = lines_of(word for word in words if figure.top <= word.box.y <= figure.bottom)
    phrases = (phrase for line in level for phrase in phrases_of(line) if figure.contains_centre_of(phrase.box))
    return [word for phrase in phrases for word in phrase.words]


def _characters(words: list[Word]) -> Counter[float]:
    sizes: Counter[float] = Counter()
    for size, group in groupby(words, lambda word: word.size):
        sizes[rounded_size(size)] += len("".join([word.text for word in group]))
    return sizes


def _starts_own_line(above: Phrase, line: Phrase, width: float) -> bool:
    """Whether a line of a cell is an item, a detail or a value under its label, and not the rest of the line above."""
    first = line.words[0]
    if (BULLET.fullmatch(first.text) or first.text in CHECK_BOXES) and len(line.words) > 1:
        return True
    if len(above.words) == len(line.words) == 1 and above.text[-1].isdigit() and NUMERIC.fullmatch(line.text):
        return True  # Two numbers must not read as one.
    if first.element and first.element is not above.words[-1].element and not line.text[0].islower():
        return True
    if continues_sentence(line) or line.text[0] == "(" or above.text[-1] == "-":
        return False
    has_other_size = not SMALLER < line.size / above.size < 1 / SMALLER
    return has_other_size or above.bold > line.bold or would_have_fitted(first, above.box, width - NEAR_EMS * line.size)


def _upright(word: Word) -> Word:
    """The word where it would be if the page were turned so that it stood upright."""
    left, top, right, bottom = word.box
    rotated = {
        90: Box(top, -right, bottom, -left),
        180: Box(-right, -bottom, -left, -top),
        270: Box(-bottom, left, -top, right),
    }
    return replace(word, box=rotated[word.rotation], glyphs=()) if word.rotation in rotated else word
