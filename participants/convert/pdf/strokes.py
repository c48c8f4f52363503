"""Tells the lines that underline or strike out words from the rules of a page."""

from dataclasses import replace

from docsaga.participants.convert.pdf.lines import phrases_of
from docsaga.participants.convert.pdf.page import Page
from docsaga.participants.convert.pdf.rules import Rule
from docsaga.participants.convert.pdf.words import LEVEL_EMS, SPACE_EMS, Word, WordIndex

REACH_POINTS = (12, 4)
"""How far above and below such a line the centres of its words lie, in type as large as a heading's."""
STRIKE_EMS = 0.15
"""A line that strikes out a word is nearer than this to the middle of it."""


def mark_stroked_words(words: list[Word], rules: list[Rule], page: Page | None) -> list[Rule]:
    """Returns their lines, which are no part of a frame or a figure that they come near.

    A word that is struck out in part, as a deletion before its replacement is, becomes several in `words`.
    A scan has no `page`.
    """
    index, (above, below), strokes = WordIndex(words if rules else []), REACH_POINTS, []
    for rule in rules:
        y, start, end = rule
        near = [
            w for w in index.between(y - above, y + below) if w.box[0] < end and w.box[2] > start and not w.rotation
        ]
        if _lies_within(rule, crossed := [word for word in near if abs(word.box.y - y) < STRIKE_EMS * word.size]):
            for word in () if page and _is_painted_over(rule, page) else crossed:
                words += _struck(word, rule, page)
        elif _lies_within(rule, over := [word for word in near if 0 <= y - word.baseline < LEVEL_EMS * word.size]):
            for word in over:
                word.underlined = start < word.box.x < end
        else:
            continue
        strokes.append(rule)
    return strokes


def _lies_within(rule: Rule, words: list[Word]) -> bool:
    """A border is longer than its text. Such a line may take in a space, or end within a word."""
    if not words:
        return False
    words.sort(key=lambda word: word.box)
    is_short = max(words[0].box.left - rule.start, rule.end - words[-1].box.right) < SPACE_EMS * words[0].size
    return is_short and (len(phrases_of(words)) == 1 or abs(words[0].box.y - rule.position) < LEVEL_EMS * words[0].size)


def _is_painted_over(rule: Rule, page: Page) -> bool:
    """A correction may be typed on a patch that covers the old words and their line."""
    pieces = [graphic for graphic in page.graphics if rule.has(graphic.box)] if page.covers else []
    return bool(pieces) and all(
        any(
            cover.colour and cover.box.intersection(piece.box) == piece.box
            for cover in page.covers_over(piece, piece.box)
        )
        for piece in pieces
    )


def _struck(word: Word, rule: Rule, page: Page | None) -> list[Word]:
    """Leaves the word with its struck part, and returns the others."""
    box, text, count = word.box, word.text, page.text.count_in if page else None
    if count is None or word.scripts or word.glyphs or count(box) != len(text):
        word.struck = rule.start < box.x < rule.end
        return []
    start, end = count(box._replace(right=rule.start)), count(box._replace(right=min(box.right, rule.end)))
    if start == end or not any(map(str.isalnum, text[:start] + text[end:])):
        word.struck = start < end
        return []
    parts = [(text[:start], box._replace(right=rule.start)), (text[end:], box._replace(left=rule.end))]
    others = [replace(word, text=part, box=place) for part, place in parts if part]
    word.text, word.struck = text[start:end], True
    word.box = box._replace(left=max(box.left, rule.start), right=min(box.right, rule.end))
    return others
