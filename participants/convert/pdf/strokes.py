"""Tells the lines that underline or strike out words from the rules of a page."""

from docsaga.participants.convert.pdf.boxes import bounding_box
from docsaga.participants.convert.pdf.rules import Rule
from docsaga.participants.convert.pdf.words import LEVEL_EMS, SPACE_EMS, Word, WordIndex, phrases_of

REACH_POINTS = (12, 4)
"""How far above and below such a line the centres of its words lie, in type as large as a heading's."""
STRIKE_EMS = 0.15
"""A line that strikes out a word is nearer than this to the middle of it."""


def mark_stroked_words(words: list[Word], rules: list[Rule]) -> list[Rule]:
    """Returns their lines, which are no part of a frame or a figure that they come near."""
    index = WordIndex(words if rules else [])
    return [rule for rule in rules if _marks_words(rule, index)]


def _marks_words(rule: Rule, index: WordIndex) -> bool:
    (y, start, end), (above, below) = rule, REACH_POINTS
    near = [word for word in index.between(y - above, y + below) if word.box[0] < end and word.box[2] > start]
    near = [word for word in near if not word.rotation]
    crossed = [word for word in near if abs(word.box.y - y) < STRIKE_EMS * word.size and start < word.box.x < end]
    if _are_as_long(crossed, rule):
        for word in crossed:
            word.struck = True
        return True
    over = sorted((word for word in near if 0 <= y - word.baseline < LEVEL_EMS * word.size), key=lambda word: word.box)
    if not over or len(phrases_of(over)) > 1:
        return False
    # A border is longer than the text over it. An underline may be shorter, and end within a word.
    if max(over[0].box.left - start, end - over[-1].box.right) > SPACE_EMS * over[0].size:
        return False
    for word in over:
        word.underlined = start < word.box.x < end
    return True


def _are_as_long(words: list[Word], rule: Rule) -> bool:
    """The line may take in a space, or leave out a full stop."""
    if not words:
        return False
    box = bounding_box(word.box for word in words)
    return max(abs(rule.start - box.left), abs(rule.end - box.right)) < SPACE_EMS * words[0].size
