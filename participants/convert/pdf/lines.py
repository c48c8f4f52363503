"""Makes paragraphs of bare lines, as OCR and the reordering of right-to-left text leave them."""

import re
import unicodedata
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from docsaga.participants.convert.pdf.blocks import Box, around

WORD = re.compile(r"[^\W_]+")
LIST_ITEM = re.compile(r"[•◦▪\uf0b7-] |\d{1,3}[.)] ")


class Line(NamedTuple):
    text: str
    box: Box


def letters(text: str) -> str:
    """Text without what an engine may change: spaces, hyphens, markup and ligatures."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text)))


def rows_of(pieces: list[Line]) -> list[list[Line]]:
    """Groups the pieces that stand level with each other, from top to bottom, and each group from left to right."""
    rows: list[list[Line]] = []
    tallest = None
    for piece in sorted(pieces, key=lambda piece: piece.box.top + piece.box.bottom):
        if tallest is None or tallest.common(piece.box).height < min(tallest.height, piece.box.height) / 2:
            rows.append([])
            tallest = piece.box
        rows[-1].append(piece)
        tallest = max(tallest, piece.box, key=lambda box: box.height)
    return [sorted(row, key=lambda piece: piece.box.left + piece.box.right) for row in rows]


def paragraphs_of(lines: list[Line]) -> list[Line]:
    """A wide gap or a change of size starts a paragraph. A line that stops short keeps its break, as in an address."""
    if not lines:
        return []
    full_width = max(line.box.width for line in lines)
    groups = [[lines[0]]]
    for line in lines[1:]:
        last = groups[-1][-1].box
        smaller, larger = sorted([last.height, line.box.height])
        if not -smaller < line.box.top - last.bottom < 0.7 * smaller or larger > 1.6 * smaller:
            groups.append([])
        groups[-1].append(line)
    return [Line(_joined(group, full_width), around(line.box for line in group)) for group in groups]


def _joined(lines: list[Line], full_width: float) -> str:
    text = lines[0].text
    for above, line in pairwise(lines):
        runs_on = above.box.width > 0.8 * full_width and not LIST_ITEM.match(line.text)
        text += (" " if runs_on else "\n") + line.text
    return text


def columns_of(pieces: list[Line]) -> list[list[Line]]:
    """Splits two columns of prose, in reading order, around whatever spans both. A table's columns stay together."""
    if len(pieces) < 6:
        return [pieces]
    whole = around(piece.box for piece in pieces)
    candidates = [whole.left + whole.width * percent / 100 for percent in range(35, 66)]
    gutter = min(candidates, key=lambda across: sum(piece.box.left < across < piece.box.right for piece in pieces))
    sides = [piece for piece in pieces if piece.box.right <= gutter], [p for p in pieces if p.box.left >= gutter]
    if any(len(side) < len(pieces) / 4 or median(p.box.width for p in side) < whole.width / 3 for side in sides):
        return [pieces]
    columns: list[list[Line]] = [[], [], []]
    for piece in sorted(pieces, key=lambda piece: piece.box.top):
        spans = piece.box.left < gutter < piece.box.right
        if spans and (columns[-2] or columns[-1]):
            columns += [[], [], []]
        columns[-3 if spans else -2 if piece.box.right <= gutter else -1].append(piece)
    return [column for column in columns if column]
