"""Words with their places, from a text layer or from OCR, and how they group into lines and phrases."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import NamedTuple

from docsaga.participants.convert.pdf.boxes import Box, bounding_box

DESCENT = 0.2
"""A word's box is as high as its type size, and this share of it lies below the baseline."""
NUMERIC = re.compile(
    r"[^\w\s]{0,4} ?(?:[A-Z]{3} ?)?\d[\d\W]*(?:[a-zA-Z]{1,2}\W*)?|[-–—−‒.…*†‡#]+|\(?(?:[nN][./]?[aA]\.?|X)\)?"
)
"""A number with its signs and marks, or what stands in for one."""
BULLET = re.compile("[•◦▪▫■□●○◆◇♦►▶➢➤✓‣⁃∙·\ue000-\uf8ff\ufffd]|[-–—*o]")
NUMBERING = re.compile(r"\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{1,5}|[IVX]{1,5})[.)]|\[\d{1,3}\]")
CAPTION = re.compile(
    r"(?i:table|tab\.|tabelle|tableau|tabla|таблиц[ая]|figure|fig\.|exhibit|chart|example|listing) ?[A-Z]?[-.]?\d"
    r"|(?i:sources?|notes?):"
)
UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f]")
"""The scripts that put no spaces between words: Thai, Lao, Chinese and Japanese."""
UNKNOWN = "\ufffd"
"""Stands for a character whose font has no Unicode mapping."""
_LEFT, _ROTATION = attrgetter("box.left"), attrgetter("rotation")
CURRENCY_SIGNS = ("$", "€", "£", "¥")


class Font(NamedTuple):
    bold: bool = False
    italic: bool = False
    monospaced: bool = False
    dingbats: bool = False


class Glyph(NamedTuple):
    text: str
    box: Box


@dataclass(slots=True, eq=False)
class Word:
    text: str
    box: Box
    size: float
    font: Font = Font()  # noqa: RUF009
    rotation: int = 0
    """Degrees clockwise. A rotated word holds its whole line."""
    address: str = ""
    struck: bool = False
    glyphs: Sequence[Glyph] = ()
    """Only on a page with right-to-left text, whose order has to be found from them."""


class Phrase:
    """Words that follow each other on a line with no wide gap: a line of a paragraph, or of a table's cell."""

    __slots__ = ("box", "is_numeric", "size", "text", "words")

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        if len(words) == 1:
            self.box, self.text, self.size = words[0].box, words[0].text, words[0].size
        else:
            self.box = bounding_box([word.box for word in words])
            self.text = " ".join([word.text for word in words])
            self.size = sorted([word.size for word in words])[len(words) // 2]
        self.is_numeric = len(words) < 6 and NUMERIC.fullmatch(self.text) is not None

    @property
    def bold(self) -> bool:
        return all(word.font.bold for word in self.words if word.text[0].isalnum()) and self.words[0].font.bold

    @property
    def length(self) -> int:
        """In words, of which a script without spaces has one in about two characters."""
        return max(len(self.words), len(self.text) // 2 if UNSPACED.match(self.text) else 0)


def lines_of(words: Iterable[Word]) -> list[list[Word]]:
    """Groups the words that share a baseline: from top to bottom, and each line from left to right."""
    lines: list[list[Word]] = []
    line: list[Word] = []
    level, size = -math.inf, 0.0
    for baseline, word in sorted([(word.box.bottom - DESCENT * word.size, word) for word in words], key=itemgetter(0)):
        if baseline != level or word.size != size:  # Most words are just like the one before.
            drop = baseline - level
            if not lines or (drop > 0.01 and drop > 0.45 * min(max(size, word.size), 1.6 * min(size, word.size))):
                lines.append(line := [])
                level, size = baseline, word.size
            elif word.size > 1.15 * size:  # What opened the line was a superscript.
                level, size = baseline, word.size
        line.append(word)
    for line in lines:
        line.sort(key=_LEFT)
    return lines


def phrases_of(line: list[Word], vertical_borders: Sequence[float] = ()) -> list[Phrase]:
    """Splits a line at its wide gaps, and wherever a vertical border stands between two words."""
    if len(line) == 1:
        return [Phrase(line)]
    gaps = [after.box.left - before.box.right for before, after in pairwise(line)]
    if not vertical_borders and max(gaps) < 0.4 * line[0].size and not any(map(_ROTATION, line)):
        return [Phrase(line)]  # Most lines are prose.
    groups = [[line[0]]]
    for index, (gap, word) in enumerate(zip(gaps, line[1:], strict=True)):
        before = line[index]
        is_divided = bool(vertical_borders) and any(
            before.box.x < border < word.box.x and border > before.box.right - 2 for border in vertical_borders
        )
        if is_divided or (gap > 0.4 * word.size and _is_wide(line, gaps, index)) or word.rotation or before.rotation:
            groups.append([])
        groups[-1].append(word)
    return [Phrase(group) for group in groups]


def _is_wide(line: list[Word], gaps: list[float], index: int) -> bool:
    before, after, gap = line[index], line[index + 1], gaps[index]
    em = max(before.size, after.size)
    if before.text in CURRENCY_SIGNS and NUMERIC.fullmatch(after.text):
        return False
    if after.text in CURRENCY_SIGNS and index + 2 < len(line):
        return True
    both_numeric = bool(NUMERIC.fullmatch(before.text) and NUMERIC.fullmatch(after.text))
    if both_numeric and before.text[-1].isdigit() and after.text[0].isdigit() and gap > 0.5 * em:
        return True
    # A typist puts two spaces after a sentence, or to fill a line.
    may_be_two_spaces = after.font.monospaced and (before.text[-1] in ".,:;?!" or after.text[0].islower())
    if gap < (1.3 if may_be_two_spaces else 0.8) * em:
        return False
    # A justified line stretches all its spaces alike.
    if gap < 2.5 * em and len(gaps) > 1 and 2 * sum(word.text[0].islower() for word in line) > len(line):
        return gap > 1.3 * min(gaps[near] for near in (index - 1, index + 1) if 0 <= near < len(gaps))
    return True


def is_marker(text: str) -> bool:
    """Whether this may be the bullet or the number of a list's item."""
    return bool(BULLET.fullmatch(text) or NUMBERING.fullmatch(text))


def would_have_fitted(word: Word, line: Box, room: float) -> bool:
    """Whether a word had room at the end of the line above, so that the break before it was meant."""
    needed = 2 * word.size if UNSPACED.match(word.text) else word.box.width + 0.5 * word.size
    return line.width + needed < room


def normalise_sizes(words: list[Word]) -> None:
    """OCR only estimates each line's size, so the sizes near the usual one are taken to be it."""
    usual = sorted(word.size for word in words)[len(words) // 2] if words else 0
    for word in words:
        if 0.75 * usual < word.size < 1.3 * usual and not word.rotation:
            baseline, word.size = word.box.bottom - DESCENT * word.size, usual
            word.box = word.box._replace(top=baseline - (1 - DESCENT) * usual, bottom=baseline + DESCENT * usual)
