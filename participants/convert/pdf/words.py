"""Words with their places, from a text layer or from OCR, and how they group into lines and phrases."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import Literal, NamedTuple

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.rules import Drawing

DESCENT = 0.2
"""A word's box is as high as its type size, and this share of it lies below the baseline."""

# Distances are in ems, which are multiples of the type size, so that they hold for any size and resolution.
SPACE_EMS = 0.4
"""An ordinary space between words is narrower, in any font that is not monospaced."""
WIDE_SPACE_EMS = 0.5
"""A wider space is no longer that of a word, or between the thousands of a number."""
CELL_GAP_EMS = 0.8
"""The padding of two cells adds up to more, and the spaces of a line that is not justified are less."""
TWO_SPACES_EMS = 1.3
"""A little more than two spaces of a typewriter."""
MAX_STRETCH_EMS = 2.5
"""Justifying a line, even in a narrow column, makes no space wider than this."""
UNEVEN_RATIO = 1.3
"""The spaces of one justified line differ by less."""
INDENT_EMS = 2.5
"""A first line, or the text after a bullet, is set in by at most half an inch of ordinary type."""
BLANK_EMS = 0.7
"""Between the boxes of two lines. More is space that was added, since even loose lines are closer."""
LEVEL_EMS = 0.25
"""Two edges or baselines that differ by less were meant to be level."""
LINE_DROP_EMS = 0.45
"""A baseline that is lower by more starts a new line. A subscript is lowered by less."""
MAX_LINE_SIZE_RATIO = 1.6
"""Large type counts as only so much larger here, or it would gather the small lines beside it into one."""
SMALLER = 0.9
"""Type under this share of another's size looks smaller. Sizes that are nearer are one size in two fonts."""
BORDER_OVERLAP_POINTS = 2
"""The box of a word that fills its cell may reach so far over the border."""
NUMBER_WORDS = 5
"""A number with spaces between its thousands, and a currency, has no more."""
SERIES = 3
"""So many alike are a pattern. Two rows, columns, lines or words may be so by chance."""
NEAR_EMS = 2
"""A title or a caption is nearer than this to what it names: less than two empty lines."""
PHRASE_WORDS = 4
"""The name of a field has at most so many, and a line that was broken in a sentence at least."""
SENTENCE_WORDS = 6
"""A line with so many words is running text, and no label."""
MAX_COLUMNS = 8
"""Of text on one page. A newspaper has no more."""
GUTTER_LINES = 5
"""Spaces in a paragraph do not end one exactly under another in so many lines."""
TITLE_LINES = 3
"""A heading has no more."""
OCR_SIZE_RATIOS = (0.75, 1.3)
"""Between these lie OCR's estimates for lines of one size, which depend on the letters that each has."""

NUMERIC = re.compile(
    r"[^\w\s]{0,4} ?(?:[A-Z]{3} ?)?\d[\d\W]*(?:[a-zA-Z]{1,2}\W*)?|[-–—−‒.…*†‡#]+|\(?(?:[nN][./]?[aA]\.?|X)\)?"
)
"""A number with its signs and marks, or what stands in for one."""
DIGIT = re.compile(r"\d")
CHECK_BOXES = ("☐", "☑", "☒")
BULLET = re.compile("[•◦▪▫■□●○◆◇♦❖★►▶➢➤⇨✓‣⁃∙·\ue000-\uf8ff\ufffd]|[-–—*o]")
NUMBERING = re.compile(r"\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{1,5}|[IVX]{1,5})[.)]|\[\d{1,3}\]")
SECTION_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z])(?:\.\d{1,2})+\.?")
SENTENCE_END = re.compile(r"[.!?:;。！？؟][\"'”’)\]]*(?:[⁰¹²³⁴-⁹,]*|\[\d+\])$")
CAPTION = re.compile(
    r"(?i:table|tab\.|tabelle|tableau|tabla|таблиц[ая]|figure|fig\.|exhibit|chart|example|listing) ?[A-Z]?[-.]?\d"
    r"|(?i:sources?|notes?):"
)
UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f]")
"""The scripts that put no spaces between words: Thai, Lao, Chinese and Japanese."""
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]")
BACKWARD_NUMBERING = re.compile(r"(?=.*[().])[().]?(?:\d{1,3}|[\u05d0-\u05ea\u0623-\u064a])[().]?")
"""The number or letter of an item in Hebrew or Arabic. A file may hold its signs in either order."""
UNKNOWN = "\ufffd"
"""Stands for a character whose font has no Unicode mapping."""
_BOX, _TEXT, _SIZE, _ROTATION = map(attrgetter, ("box", "text", "size", "rotation"))
CURRENCY_SIGNS = ("$", "€", "£", "¥")


class Font(NamedTuple):
    bold: bool = False
    italic: bool = False
    monospaced: bool = False
    dingbats: bool = False
    mathematical: bool = False
    symbols: str = ""
    """The name of a font that has signs in the places of letters."""


class Glyph(NamedTuple):
    text: str
    box: Box


class Script(NamedTuple):
    """The part of a word that is raised or lowered."""

    start: int
    end: int
    position: str
    """`sub` or `sup`."""


@dataclass(slots=True, eq=False)
class Element:
    """A paragraph, a heading or a list's item, as the file's tags or bookmarks declare it."""

    role: Literal["heading", "bookmark", "paragraph", "item", "note", "other"]
    level: int = 0
    """A heading's, from 1, or an item's depth, from 0."""


@dataclass(slots=True, eq=False)
class Word:
    text: str
    box: Box
    size: float
    font: Font = Font()  # noqa: RUF009
    rotation: int = 0
    """Degrees clockwise. A rotated word holds its whole line."""
    owner: int = 0
    """The address of the object that draws it."""
    address: str = ""
    struck: bool = False
    glyphs: Sequence[Glyph] = ()
    """Only on a page with right-to-left text, whose order has to be found from them."""
    underlined: bool = False
    scripts: tuple[Script, ...] = ()
    is_value: bool = False
    """It is what a form field holds."""
    is_tall: bool = False
    """It has a script or is a fraction, and so may push its line away from the next."""
    element: Element | None = None
    rank: int = -1
    """Its place in the order of the page's tags, if they have it."""

    @property
    def baseline(self) -> float:
        return self.box[3] - DESCENT * self.size


class Phrase:
    """Words that follow each other on a line with no wide gap: a line of a paragraph, or of a table's cell."""

    __slots__ = ("box", "is_numeric", "length", "size", "text", "words")

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        if len(words) == 1:
            self.box, self.text, self.size = words[0].box, words[0].text, words[0].size
        else:
            self.box = bounding_box(map(_BOX, words))
            self.text = " ".join(map(_TEXT, words))
            self.size = sorted(map(_SIZE, words))[len(words) // 2]
        self.length = max(len(words), len(self.text) // 2) if UNSPACED.match(self.text) else len(words)
        """In words, of which a script without spaces has one in about two characters."""
        self.is_numeric = len(words) <= NUMBER_WORDS and NUMERIC.fullmatch(self.text) is not None

    @property
    def bold(self) -> bool:
        return self.words[0].font.bold and all(word.font.bold for word in self.words if word.text[0].isalnum())

    @property
    def italic(self) -> bool:
        return self.words[-1].font.italic and all(word.font.italic for word in self.words if word.text[-1].isalpha())

    @property
    def ends_sentence(self) -> bool:
        return SENTENCE_END.search(self.words[-1].text) is not None


def phrase_of(words: list[Word], known: Mapping[Word, Phrase]) -> Phrase:
    """`known` has phrases by their first words. Mostly one of them is this one, and need not be measured again."""
    return phrase if (phrase := known.get(words[0])) and phrase.words == words else Phrase(words)


class WordIndex:
    """Finds the words at a height without looking at the others."""

    def __init__(self, words: Iterable[Word]) -> None:
        self._words = sorted(words, key=_middle)
        self._heights = list(map(_middle, self._words))

    def between(self, top: float, bottom: float) -> list[Word]:
        """Those whose centre is between two heights."""
        return self._words[bisect_left(self._heights, top) : bisect_right(self._heights, bottom)]

    def inside(self, box: Box) -> list[Word]:
        left, right = 2 * box.left, 2 * box.right
        return [word for word in self.between(box.top, box.bottom) if left <= word.box[0] + word.box[2] <= right]


def _middle(word: Word) -> float:
    return (word.box[1] + word.box[3]) / 2


def lines_of(words: Iterable[Word]) -> list[list[Word]]:
    """Groups the words that share a baseline: from top to bottom, and each line from left to right."""
    lines: list[list[Word]] = []
    line: list[Word] = []
    level, size = -math.inf, 0.0
    for baseline, word in sorted([(word.box[3] - DESCENT * word.size, word) for word in words], key=itemgetter(0)):
        if baseline != level or word.size != size:  # Most words are just like the one before.
            em = min(max(size, word.size), MAX_LINE_SIZE_RATIO * min(size, word.size))
            if not lines or baseline - level > LINE_DROP_EMS * em:
                lines.append(line := [])
                level, size = baseline, word.size
            elif size < SMALLER * word.size:  # What opened the line was a superscript.
                level, size = baseline, word.size
        line.append(word)
    for line in lines:
        line.sort(key=_BOX)
    return lines


def phrases_by_line(words: Iterable[Word], drawing: Drawing) -> list[list[Phrase]]:
    lines = [phrases_of(line, drawing.vertical_borders(line[0].box.y)) for line in lines_of(words)]
    for edge in _column_edges(lines):
        lines = [[part for phrase in line for part in _split_before(phrase, edge, CELL_GAP_EMS)] for line in lines]
    for edge in _edges_within_phrases(lines):
        lines = list(_split_at_narrow_gutter(lines, edge))
    return lines


def _column_edges(lines: list[list[Phrase]]) -> list[int]:
    """Where more lines of text start than run across. A gutter may be no wider than the spaces of a justified line."""
    boxes = [phrase.box for line in lines for phrase in line if phrase.length >= PHRASE_WORDS]
    starts = Counter(round(box[0]) for box in boxes).most_common(MAX_COLUMNS)
    return [
        edge
        for edge, count in starts
        if count >= SERIES and 0 < sum([box[0] + 1 < edge < box[2] for box in boxes]) < count
    ]


def _edges_within_phrases(lines: list[list[Phrase]]) -> list[int]:
    """Where words in the middle of several long phrases start after more than a space. A typewriter's do by chance."""
    starts: Counter[int] = Counter()
    for phrase in (phrase for line in lines for phrase in line if len(phrase.words) >= 2 * SERIES):
        if not phrase.words[0].font.monospaced:
            space, inner = SPACE_EMS * phrase.size, map(_BOX, phrase.words[SERIES - 1 : 1 - SERIES])
            starts.update([round(after[0]) for before, after in pairwise(inner) if after[0] - before[2] > space])
    return [edge for edge, count in starts.most_common(MAX_COLUMNS) if count > 1]


def _split_at_narrow_gutter(lines: list[list[Phrase]], edge: int) -> Iterator[list[Phrase]]:
    """Two columns of prose may be little more than a space apart. Then only the straight edge of the second tells."""

    def is_clear(line: list[Phrase]) -> bool:
        words = (word for phrase in line if phrase.box[0] < edge for word in phrase.words)
        return not any(word.box[0] + 1 < edge < word.box[2] + SPACE_EMS * word.size - 1 for word in words)

    for has_gutter, group in groupby(lines, is_clear):
        whole = list(group)
        if has_gutter and len(whole) >= GUTTER_LINES:
            split = [[part for phrase in line for part in _split_before(phrase, edge, 0)] for line in whole]
            # Lines that start with the same words have their spaces in the same places.
            openings = {
                DIGIT.sub("0", left.text)
                for line in split
                for left, right in pairwise(line)
                if abs(right.box[0] - edge) < 1 and min(left.length, right.length) >= SERIES
            }
            whole = split if len(openings) >= GUTTER_LINES else whole
        yield from whole


def _split_before(phrase: Phrase, edge: int, gutter_ems: float) -> list[Phrase]:
    for at, (before, word) in enumerate(pairwise(phrase.words), 1) if phrase.box[0] < edge < phrase.box[2] else ():
        if before.box[2] + gutter_ems * min(before.size, word.size) < edge <= word.box[0] + 1:
            return [Phrase(phrase.words[:at]), Phrase(phrase.words[at:])]
    return [phrase]


def phrases_of(line: list[Word], vertical_borders: Sequence[float] = ()) -> list[Phrase]:
    """Splits a line at its wide gaps, and wherever a vertical border stands between two words."""
    if len(line) == 1:
        return [Phrase(line)]
    gaps = [after[0] - before[2] for before, after in pairwise(map(_BOX, line))]
    left, right = line[0].box[0], line[-1].box[2]
    borders = sorted([x for x in vertical_borders if left < x < right]) if vertical_borders else ()
    if not borders and max(gaps) < SPACE_EMS * line[0].size and not any(map(_ROTATION, line)):
        return [Phrase(line)]  # Most lines are prose.
    groups = [[line[0]]]
    for index, (gap, word) in enumerate(zip(gaps, line[1:], strict=True)):
        before = line[index]
        is_divided = bool(borders) and _has_border(before.box, word.box, borders)
        is_apart = gap > SPACE_EMS * word.size and _is_wide(line, gaps, index)
        if is_divided or is_apart or word.rotation or before.rotation:
            groups.append([])
        groups[-1].append(word)
    if len(groups) == 2 and len(groups[1]) == 1 and not borders and _is_backward_item(line, gaps[-1]):
        return [Phrase(line)]
    return [Phrase(group) for group in groups]


def _is_backward_item(line: list[Word], gap: float) -> bool:
    """Whether the last word is the bullet or the number of right-to-left text, with a tab before it."""
    last = line[-1]
    is_mark = is_marker(last.text) or BACKWARD_NUMBERING.fullmatch(last.text)
    return bool(is_mark) and gap < INDENT_EMS * last.size and any(RIGHT_TO_LEFT.search(w.text) for w in line[:-1])


def _has_border(before: Box, after: Box, borders: Sequence[float]) -> bool:
    at = bisect_right(borders, max((before[0] + before[2]) / 2, before[2] - BORDER_OVERLAP_POINTS))
    return at < len(borders) and borders[at] < (after[0] + after[2]) / 2


def _is_wide(line: list[Word], gaps: list[float], index: int) -> bool:
    before, after, gap = line[index], line[index + 1], gaps[index]
    em = max(before.size, after.size)
    if before.text in CURRENCY_SIGNS and NUMERIC.fullmatch(after.text):
        # A sign that follows its own amount closely, as in "14,50 €", does not start the next one.
        return index > 0 and gaps[index - 1] < SPACE_EMS * em < gap and line[index - 1].text[-1].isdigit()
    if after.text in CURRENCY_SIGNS and index + 2 < len(line):
        return True
    both_numeric = bool(NUMERIC.fullmatch(before.text) and NUMERIC.fullmatch(after.text))
    if both_numeric and before.text[-1].isdigit() and after.text[0].isdigit() and gap > WIDE_SPACE_EMS * em:
        return True
    # A typist puts two spaces after a sentence, or to fill a line.
    may_be_two_spaces = after.font.monospaced and (before.text[-1] in ".,:;?!" or after.text[0].islower())
    if gap < (TWO_SPACES_EMS if may_be_two_spaces else CELL_GAP_EMS) * em:
        return False
    # A justified line stretches all its spaces alike.
    if gap < MAX_STRETCH_EMS * em and len(gaps) > 1 and 2 * sum(word.text[0].islower() for word in line) > len(line):
        return gap > UNEVEN_RATIO * min(gaps[near] for near in (index - 1, index + 1) if 0 <= near < len(gaps))
    return True


def is_marker(text: str) -> bool:
    """Whether this may be the bullet or the number of a list's item."""
    return bool(BULLET.fullmatch(text) or NUMBERING.fullmatch(text)) or text in CHECK_BOXES


def would_have_fitted(word: Word, line: Box, room: float) -> bool:
    """Whether a word had room at the end of the line above, so that the break before it was meant."""
    needed = 2 * word.size if UNSPACED.match(word.text) else word.box.width + WIDE_SPACE_EMS * word.size
    return line.width + needed < room


def normalise_sizes(words: list[Word]) -> None:
    """OCR only estimates each line's size, so the sizes near the usual one are taken to be it."""
    usual = sorted(word.size for word in words)[len(words) // 2] if words else 0
    least, most = OCR_SIZE_RATIOS
    for word in words:
        if least * usual < word.size < most * usual and not word.rotation:
            baseline, word.size = word.baseline, usual
            word.box = word.box._replace(top=baseline - (1 - DESCENT) * usual, bottom=baseline + DESCENT * usual)
