"""Finds the numbers that a manuscript, a bill or a pleading has in its margin."""

import re
from itertools import pairwise

from docsaga.participants.convert.pdf.lines import lines_of, phrases_of
from docsaga.participants.convert.pdf.words import CELL_GAP_EMS, INDENT_EMS, SENTENCE_WORDS, Word, WordIndex

NUMBER = re.compile("[0-9]{1,4}")
STEPS = (1, 5, 10)
"""Every line has a number, or every fifth or tenth."""
MIN_NUMBERS = 4
"""Fewer may count up by chance."""
RUNNING_ON_SHARE = 0.3
"""Of numbered lines, at least so many go on with a sentence. The items of a list and the rows of a table do not."""


def without_line_numbers(words: list[Word]) -> list[Word]:
    left_out: set[Word] = set()
    if len(numbers := bare_numbers(words)) >= MIN_NUMBERS:
        for outermost in (min(numbers, key=lambda word: word.box.x), max(numbers, key=lambda word: word.box.x)):
            column = [word for word in numbers if abs(word.box.x - outermost.box.x) < word.size]
            column.sort(key=lambda word: word.box.y)
            left_out.update(column if _are_line_numbers(column, words) else ())
    return [word for word in words if word not in left_out] if left_out else words


def bare_numbers(words: list[Word]) -> list[Word]:
    return [word for word in words if word.text.isdecimal() and NUMBER.fullmatch(word.text) and not word.rotation]


def _are_line_numbers(column: list[Word], words: list[Word]) -> bool:
    steps = {int(below.text) - int(above.text) for above, below in pairwise(column)}
    if len(column) < MIN_NUMBERS or len(steps) > 1 or (step := steps.pop()) not in STEPS:
        return False
    first, last, own = column[0], column[-1], set(column)
    beside = [word for word in WordIndex(words).between(first.box.top, last.box.bottom) if word not in own]
    margin = first.box.x - CELL_GAP_EMS * first.size, first.box.x + CELL_GAP_EMS * first.size
    if not (all(word.box.left > margin[1] for word in beside) or all(word.box.right < margin[0] for word in beside)):
        return False
    lines = [phrases_of(line) for line in lines_of(beside)]
    # Items that wrap have more lines than numbers.
    if not lines or len(lines) > 2 * step * len(column):
        return False
    running_on = sum(
        above[0].length >= SENTENCE_WORDS
        and not above[0].ends_sentence
        and line[0].text[0].islower()
        and line[0].box.left < above[0].box.left + INDENT_EMS * first.size
        and not line[-1].is_numeric
        and any(abs(number.box.y - line[0].box.y) < number.size / 2 or step > 1 for number in column)
        for above, line in pairwise(lines)
    )
    return running_on >= RUNNING_ON_SHARE * min(len(lines), step * len(column))
