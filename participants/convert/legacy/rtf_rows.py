"""Takes the hidden rows out of the tables of an RTF file.

A row is no group. It is the paragraphs that say that they are in a table, up to the control word that ends it.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.legacy.rtf_groups import Group, Word
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.structure import is_shut

MAY_HAVE_HIDDEN_ROW = re.compile(rb"\\(?:v(?![a-z])|trrh-\d\d?(?!\d))")
CONTENT = (b"pict", b"shp", b"shpgrp", b"object", b"field", b"footnote", b"annotation", b"mmath")
"""Groups that go or stay as a whole."""
APART = re.compile(rb"(?:header|footer)[lrf]?|footnote|annotation|shptxt")
"""Groups that have paragraphs and tables of their own."""
NOT_SHOWN = (b"fonttbl", b"stylesheet", b"listtable", b"info", b"nonesttables", b"bkmkstart", b"bkmkend")
CELL_ENDS, ROW_ENDS = (b"cell", b"nestcell"), (b"row", b"nestrow")


class _Piece(NamedTuple):
    group: Group
    place: int
    is_visible: bool


def remove_hidden_rows(story: Group, context: Context) -> None:
    """Those that were dragged shut, or have nothing but hidden text. Word shows a row of which any part shows."""
    _Rows(context).walk(story, is_hidden=False, depth=0)


class _Rows:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._paragraph: list[_Piece] = []
        self._rows: dict[int, list[_Piece]] = defaultdict(list)
        """The row that is open at each depth of nesting."""
        self._is_shut = self._starts_merge = False

    def walk(self, group: Group, is_hidden: bool, depth: int) -> None:
        for place, item in enumerate(group.items):
            piece = _Piece(group, place, not is_hidden)
            if isinstance(item, bytes):
                self._paragraph.append(piece)
            elif isinstance(item, Group):
                self._inner(item, piece, depth)
            elif item.name in (b"v", b"plain"):
                is_hidden = item.name == b"v" and item.value != 0
            elif item.name in (b"pard", b"intbl", b"itap"):
                depth = max(depth, 1) if item.name == b"intbl" else item.value or 0
            else:
                self._word(item, piece, depth)

    def _inner(self, group: Group, piece: _Piece, depth: int) -> None:
        if group.name in CONTENT:
            self._paragraph.append(piece)
        if APART.fullmatch(group.name):
            remove_hidden_rows(group, self._context)
        elif group.name in CONTENT and group.name != b"field":
            for box in group.groups(b"shptxt"):
                remove_hidden_rows(box, self._context)
        elif group.name == b"field":  # Its result may hold whole tables.
            self.walk(group.first(b"fldrslt"), not piece.is_visible, depth)
        elif group.name == b"nesttableprops":  # What it says of a nested row does not hold for the row around it.
            outer = self._is_shut, self._starts_merge
            self.walk(group, not piece.is_visible, depth)
            self._is_shut, self._starts_merge = outer
        elif group.name not in NOT_SHOWN:
            self.walk(group, not piece.is_visible, depth)

    def _word(self, word: Word, piece: _Piece, depth: int) -> None:
        if word.name == b"trowd":
            self._is_shut = self._starts_merge = False
        elif word.name == b"trrh":
            self._is_shut = is_shut(-(word.value or 0))
        elif word.name == b"clvmgf":
            self._starts_merge = True
        elif word.name == b"par" or word.name in CELL_ENDS:
            if depth := max(depth, CELL_ENDS.index(word.name) + 1 if word.name in CELL_ENDS else 0):
                self._rows[depth] += [*self._paragraph, piece]
            self._paragraph = []
        elif word.name in ROW_ENDS:
            depth = 1 if word.name == b"row" else max(depth, 2)
            row = self._rows.pop(depth, [])
            is_hidden = self._is_shut or not any(each.is_visible for each in row)
            if row and self._context.omits(is_hidden):
                self._remove([*row, piece], keeps_cells=self._starts_merge and depth == 1)
            elif depth > 1:
                self._rows[depth - 1] += [*row, piece]

    def _remove(self, row: list[_Piece], keeps_cells: bool) -> None:
        """Where a merged cell starts, the empty row stays, so that the cell below does not join the one above."""
        has_content = False
        for group, place, _ in row:
            item = group.items[place]
            has_content |= isinstance(item, Group) or (isinstance(item, bytes) and bool(item.strip()))
            if not (keeps_cells and isinstance(item, Word) and item.name in (b"cell", b"row")):
                group.items[place] = b""
        if has_content:
            self._context.notices.add(WarningCode.HIDDEN_CONTENT)
