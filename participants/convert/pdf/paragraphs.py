"""Splits the paragraphs that liteparse runs together: across a small gap, with a heading, or past Word's bullets."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from statistics import median_low

from liteparse import LayoutBlock, ParsedPage

from docsaga.participants.convert.pdf.blocks import Box, around, box_of, rectangle_of
from docsaga.participants.convert.pdf.inline import as_inline
from docsaga.participants.convert.pdf.lines import Line, letters, rows_of

BOLD_FONT = re.compile(r"bold|black|demi|(?:cm|sf)bx|-medi", re.IGNORECASE)
# The bullets of the fonts Symbol and Wingdings are in Unicode's private area.
BULLET = re.compile("[\uf0b7\uf0a7\uf0d8\uf0fc\uf076\uf06e\uf06c•] ?")
BULLET_GAP_POINTS = 30
HEADING_CHARACTERS = 80


def split_paragraphs(block: LayoutBlock, parsed: ParsedPage) -> Iterator[LayoutBlock]:
    text, region = block.text or "", box_of(block.bbox)
    if not BULLET.sub("", text).strip():
        return
    items = [item for item in parsed.text_items if region.holds_centre_of(box_of(item))]
    rows = rows_of([Line(item.text, box_of(item)) for item in items if not BULLET.fullmatch(item.text)])
    boxes = [around(piece.box for piece in row) for row in rows]
    bullets = [box_of(item) for item in parsed.text_items if BULLET.match(item.text)]
    bulleted = [any(_leads(bullet, box) for bullet in bullets) for box in boxes]
    steps = [lower.bottom - upper.bottom for upper, lower in pairwise(boxes)]
    usual = median_low(steps) if steps else 0
    starts = [0, *(row for row, step in enumerate(steps, start=1) if step > 1.25 * usual or bulleted[row])]
    if not rows or (cuts := _cuts(text, rows, starts)) is None:
        yield block
        return
    for (first, end), (start, stop) in zip(pairwise([*starts, len(rows)]), pairwise(cuts), strict=True):
        box = around(boxes[first:end])
        piece = replace(block, text=text[start:stop].strip(), bbox=rectangle_of(box))
        title = " ".join(line.text for line in rows[first])
        if first == 0 and block.kind == "list_item":
            yield piece
        elif bulleted[first]:
            yield replace(piece, kind="list_item", ordered=False, text=BULLET.sub("", piece.text or ""))
        elif (
            end == first + 1 < len(rows)
            and len(title) < HEADING_CHARACTERS
            and not title.endswith(".")
            and all(BOLD_FONT.search(item.font_name or "") for item in items if box.holds_centre_of(box_of(item)))
        ):
            yield LayoutBlock("heading", title, level=3, bbox=piece.bbox)
        else:
            yield replace(piece, kind="paragraph")


def _leads(bullet: Box, row: Box) -> bool:
    level = bullet.common(row).height > bullet.height / 2
    return level and -2 < row.left - bullet.left < BULLET_GAP_POINTS


def _cuts(text: str, rows: list[list[Line]], starts: list[int]) -> list[int] | None:
    """Where in the text each of the starting rows begins, or None if the text and the rows disagree."""
    cuts = [0]
    lengths = list(accumulate(len(letters("".join(piece.text for piece in row))) for row in rows))
    for start in starts[1:]:
        opening = " ".join(piece.text for piece in rows[start]).split()[:2]
        words = r"[*` ]+".join(re.escape(as_inline(word)) for word in opening)
        pattern = re.compile(rf"(?<= )(?:{BULLET.pattern})?[*`\[]*{words}")
        # A link's address or a restored letter makes the text longer than its rows, but never shorter.
        match = pattern.search(text, max(cuts[-1] + 1, lengths[start - 1]))
        while match and len(letters(text[: match.start()])) < lengths[start - 1]:
            match = pattern.search(text, match.start() + 1)
        if match is None:
            return None
        cuts.append(match.start())
    return [*cuts, len(text)]
