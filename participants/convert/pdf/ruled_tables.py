"""Rebuilds a table from its rules where liteparse has scrambled it, as it does when the columns are narrow."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from liteparse import LayoutBlock, LayoutCell, ParsedPage

from docsaga.participants.convert.pdf.blocks import Box, box_of, rectangle_of
from docsaga.participants.convert.pdf.lines import Line, letters, rows_of
from docsaga.participants.convert.pdf.page import Graphic

RULE_POINTS = 3
"""How thick a rule may be, and by how much two may miss each other."""
MOST_RULES = 500


class Rule(NamedTuple):
    position: float
    start: float
    end: float


def with_ruled_tables(blocks: list[LayoutBlock], parsed: ParsedPage, graphics: list[Graphic]) -> list[LayoutBlock]:
    for columns, rows in _grids([graphic.box for graphic in graphics if not graphic.is_image]):
        region = Box(columns[0], rows[0], columns[-1], rows[-1])
        inside = [index for index, block in enumerate(blocks) if region.holds_centre_of(box_of(block.bbox))]
        cells = _cells(parsed, columns, rows)
        if inside and _is_better([cell.text for row in cells for cell in row], [blocks[index] for index in inside]):
            table = LayoutBlock("table", rows=cells, bbox=rectangle_of(region))
            blocks = [block for index, block in enumerate(blocks) if index not in inside]
            blocks.insert(inside[0], table)
    return blocks


def _grids(paths: list[Box]) -> Iterator[tuple[list[float], list[float]]]:
    """The edges of the columns and rows of each grid whose rules all run from side to side, so that no cells merge."""
    level = _joined(Rule((box.top + box.bottom) / 2, box.left, box.right) for box in paths if box.height < RULE_POINTS)
    upright = _joined(Rule((box.left + box.right) / 2, box.top, box.bottom) for box in paths if box.width < RULE_POINTS)
    if len(level) + len(upright) > MOST_RULES:
        return
    for top in level:
        sides = [rule for rule in upright if _is_near(rule.start, top.position) and _reaches(top, rule.position)]
        if len(sides) < 3:
            continue
        across = [rule for rule in level if _reaches(sides[0], rule.position) and _overlaps(rule, top)]
        down = [rule for rule in upright if _reaches(top, rule.position) and _overlaps(rule, sides[0])]
        whole = all(_reaches(one, other.position) and _reaches(other, one.position) for one in across for other in down)
        if whole and len(across) >= 3:
            yield [rule.position for rule in down], [rule.position for rule in across]


def _joined(pieces: Iterable[Rule]) -> list[Rule]:
    """Some programs draw a rule cell by cell."""
    rules: list[Rule] = []
    for piece in sorted(piece._replace(position=round(piece.position)) for piece in pieces):
        if rules and rules[-1].position == piece.position and _reaches(rules[-1], piece.start):
            rules[-1] = rules[-1]._replace(end=max(rules[-1].end, piece.end))
        else:
            rules.append(piece)
    return [rule for rule in rules if rule.end - rule.start > 2 * RULE_POINTS]


def _is_near(one: float, other: float) -> bool:
    return abs(one - other) < RULE_POINTS


def _reaches(rule: Rule, point: float) -> bool:
    return rule.start - RULE_POINTS < point < rule.end + RULE_POINTS


def _overlaps(one: Rule, other: Rule) -> bool:
    return one.start < other.end and other.start < one.end


def _cells(parsed: ParsedPage, columns: list[float], rows: list[float]) -> list[list[LayoutCell]]:
    words: dict[tuple[int, int], list[Line]] = {}
    for word in (word for item in parsed.text_items for word in item.words):
        place = bisect(rows, word.y + word.height / 2), bisect(columns, word.x + word.width / 2)
        box = Box(word.x, word.y, word.x + word.width, word.y + word.height)
        words.setdefault(place, []).append(Line(word.text, box))
    return [
        [
            LayoutCell(
                " ".join(word.text for line in rows_of(words.get((row, column), [])) for word in line),
                rectangle_of(Box(left, top, right, bottom)),
            )
            for column, (left, right) in enumerate(pairwise(columns), start=1)
        ]
        for row, (top, bottom) in enumerate(pairwise(rows), start=1)
    ]


def _is_better(cells: list[str], blocks: list[LayoutBlock]) -> bool:
    """It must hold the same letters. The grid of a chart is mostly empty, and liteparse may know of finer rows."""
    found = [cell.text for block in blocks for row in block.rows or [] for cell in row]
    loose = [text for block in blocks for text in block.lines or [block.text or ""]]
    ruled = "\n".join(map(letters, cells))
    if len(blocks) == 1 and found and all(letters(text) in ruled for text in found):
        return False
    same_letters = Counter(letters(ruled)) == Counter(letters("".join(found + loose)))
    return same_letters and 2 * sum(map(bool, cells)) > len(cells)
