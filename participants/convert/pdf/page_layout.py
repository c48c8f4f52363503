"""Arranges a page's words, typed or scanned, as tables and paragraphs in reading order, with its pictures in place."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from msgspec import structs

from docsaga.participants.convert import model
from docsaga.participants.convert.grids import Cell, grid
from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.inline import LineJoiner
from docsaga.participants.convert.pdf.page_content import PageBlock, insert, is_in_margin
from docsaga.participants.convert.pdf.paragraphs import paragraphs_of
from docsaga.participants.convert.pdf.right_to_left import RIGHT_TO_LEFT
from docsaga.participants.convert.pdf.rules import Drawing, Rule
from docsaga.participants.convert.pdf.tables.finder import find_tables
from docsaga.participants.convert.pdf.tables.table import FoundTable
from docsaga.participants.convert.pdf.words import BULLET, NUMERIC, Word, lines_of, phrases_of
from docsaga.participants.convert.pdf.zones import zones_of

MAX_PICTURES = 50
TABLE_CHARACTERS = 60
"""How much a table counts towards the size of the body text: enough to decide only where there is hardly any."""


class PageLayout:
    def __init__(self, words: list[Word], drawing: Drawing, height: float) -> None:
        _mark_struck(words, drawing.horizontal)
        self.tables, self.words = find_tables(_without_page_number(words, height), drawing)
        self._rules = drawing.horizontal
        self._joiner = LineJoiner(words)
        self._is_typewritten = 2 * sum(word.font.monospaced for word in words) > len(words)

    def characters_by_size(self) -> dict[float, int]:
        sizes: Counter[float] = Counter()
        for size, group in groupby(self.words, lambda word: word.size):
            sizes[round(size * 2) / 2] += len("".join([word.text for word in group]))
        for table in self.tables[:1]:
            sizes[round(table.cells[-1].words[0].size * 2) / 2] += TABLE_CHARACTERS
        return dict(sizes)

    def pieces(
        self, pictures: list[PageBlock], figures: list[PageBlock], unsure: Callable[[Box], list[PageBlock]]
    ) -> list[PageBlock]:
        """The labels inside one of `figures` follow it. `unsure` gives what goes before a doubtful table's lines."""
        objects: dict[Box, list[PageBlock]] = {}
        for table in self.tables:
            objects[table.box] = [self._table(table)] if table.confident else [*unsure(table.box), self._lines(table)]
        words = self.words
        for figure in figures:
            labels = [word for word in words if figure.box.contains_centre_of(word.box)]
            words = [word for word in words if not figure.box.contains_centre_of(word.box)]
            objects[figure.box] = [figure, *(structs.replace(p, title=None) for p in self._in_order(labels, {}))]
        # A picture with nothing over it parts the columns as a table does. A background does not.
        others = []
        for picture in pictures:
            is_clear = len(pictures) <= MAX_PICTURES and not any(picture.box.intersection(box).area for box in objects)
            if is_clear and not any(picture.box.contains_centre_of(word.box) for word in words):
                objects[picture.box] = [picture]
            else:
                others.append(picture)
        pieces = self._in_order(words, objects)
        for picture in others:
            insert(pieces, picture)
        return pieces

    def _in_order(self, words: list[Word], objects: dict[Box, list[PageBlock]]) -> list[PageBlock]:
        phrases = [
            phrase for line in lines_of(word for word in words if not word.rotation) for phrase in phrases_of(line)
        ]
        pieces: list[PageBlock] = []
        for zone in zones_of(phrases, list(objects), self._rules):
            inside = [word for phrase in zone.phrases for word in phrase.words]
            found = list(paragraphs_of(inside, self._joiner, self._is_typewritten))
            for box in sorted(zone.objects, key=lambda box: (box.top, box.left)):
                while found and found[0].box.top < box.top:
                    pieces.append(found.pop(0))
                pieces += objects[box]
            pieces += found
        rotated = sorted((word for word in words if word.rotation), key=lambda word: word.rotation)
        for _, group in groupby(rotated, lambda word: word.rotation):
            pieces += self._rotated(list(group))
        return pieces

    def _rotated(self, words: list[Word]) -> Iterator[PageBlock]:
        box = bounding_box(word.box for word in words)
        lines = lines_of(map(_upright, words))
        yield PageBlock(model.Paragraph(self._joiner.text(lines, range(len(lines)))), box)

    def _table(self, table: FoundTable) -> PageBlock:
        cells = [Cell(self._cell(cell.words), *cell[1:]) for cell in table.cells]
        rows, columns = grid(cells, table.height, len(table.columns)), tuple(table.columns)
        if 2 * sum(any(RIGHT_TO_LEFT.search(model.plain(text)) for text in row) for row in rows) > len(rows):
            rows, columns = [row[::-1] for row in rows], tuple((-right, -left) for left, right in reversed(columns))
        bold = [all(w.font.bold for c in table.cells if c.row == row for w in c.words) for row in (0, table.height - 1)]
        return PageBlock(model.Table(rows), table.box, columns=columns, bold_header=bold[0] and not bold[1])

    def _cell(self, words: list[Word]) -> model.Text:
        if len(words) == 1 and words[0].text.isascii() and not (words[0].address or words[0].struck):
            return words[0].text
        lines = lines_of(map(_upright, words))
        # Two numbers, one under the other, must not read as one.
        breaks = {
            number
            for number, (above, line) in enumerate(pairwise(lines), start=1)
            if (BULLET.fullmatch(line[0].text) and len(line) > 1)
            or (len(above) == len(line) == 1 and above[0].text[-1].isdigit() and NUMERIC.fullmatch(line[0].text))
        }
        return self._joiner.text(lines, breaks, emphasis=False)

    def _lines(self, table: FoundTable) -> PageBlock:
        lines = lines_of(table.words)
        return PageBlock(model.Paragraph(self._joiner.text(lines, range(len(lines)), emphasis=False)), table.box)


def _upright(word: Word) -> Word:
    """The word where it would be if the page were turned so that it stood upright."""
    left, top, right, bottom = word.box
    rotated = {
        90: Box(top, -right, bottom, -left),
        180: Box(-right, -bottom, -left, -top),
        270: Box(-bottom, left, -top, right),
    }
    return replace(word, box=rotated[word.rotation], glyphs=()) if word.rotation in rotated else word


def _without_page_number(words: list[Word], height: float) -> list[Word]:
    """Leaves out a number that stands by itself above or below everything else."""
    if len(words) < 2:
        return words
    for word in (min(words, key=lambda word: word.box.top), max(words, key=lambda word: word.box.bottom)):
        if word.text.isdecimal() and len(word.text) < 5 and is_in_margin(word.box, height):
            others = [other for other in words if other is not word]
            if others and all(abs(other.box.y - word.box.y) > 1.6 * word.size for other in others):
                words = others
    return words


def _mark_struck(words: list[Word], rules: list[Rule]) -> None:
    """A line through words, which starts and ends with them, strikes them out."""
    by_height = sorted(words, key=lambda word: word.box.y) if rules else []
    heights = [word.box.y for word in by_height]
    for rule in rules:
        near = by_height[bisect(heights, rule.position - 4) : bisect(heights, rule.position + 4)]
        crossed = [w for w in near if abs(w.box.y - rule.position) < 0.15 * w.size and rule.start < w.box.x < rule.end]
        if not crossed:
            continue
        box, em = bounding_box(word.box for word in crossed), crossed[0].size
        if abs(rule.start - box.left) < 0.4 * em and abs(rule.end - box.right) < 0.4 * em:
            for word in crossed:
                word.struck = not word.rotation
