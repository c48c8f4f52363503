"""Tells the lines that underline or strike out words from the rules of a page."""

from docsaga.participants.convert.pdf.boxes import bounding_box
from docsaga.participants.convert.pdf.rules import Drawing, Rule
from docsaga.participants.convert.pdf.words import LEVEL_EMS, SPACE_EMS, Word, WordIndex, phrases_of

REACH_POINTS = (12, 4)
"""How far above and below such a line the centres of its words lie, in type as large as a heading's."""
STRIKE_EMS = 0.15
"""A line that strikes out a word is nearer than this to the middle of it."""


def mark_stroked_words(words: list[Word], drawing: Drawing) -> Drawing:
    """Returns the drawing without their lines, which would join a frame that they come near."""
    if not drawing.horizontal:
        return drawing
    index = WordIndex(words)
    return drawing._replace(horizontal=[rule for rule in drawing.horizontal if not _marks_words(rule, index)])


def _marks_words(rule: Rule, index: WordIndex) -> bool:
    (y, start, end), (above, below) = rule, REACH_POINTS
    near = [word for word in index.between(y - above, y + below) if start < word.box.x < end and not word.rotation]
    crossed = [word for word in near if abs(word.box.y - y) < STRIKE_EMS * word.size]
    if _are_as_long(crossed, rule):
        for word in crossed:
            word.struck = True
        return True
    over = sorted((word for word in near if 0 <= y - word.baseline < LEVEL_EMS * word.size), key=lambda word: word.box)
    if _are_as_long(over, rule) and len(phrases_of(over)) == 1:
        for word in over:
            word.underlined = True
        return True
    return False


def _are_as_long(words: list[Word], rule: Rule) -> bool:
    """The line may take in a space, or leave out a full stop."""
    if not words:
        return False
    box = bounding_box(word.box for word in words)
    return max(abs(rule.start - box.left), abs(rule.end - box.right)) < SPACE_EMS * words[0].size
