"""Words with their places, from a text layer or from OCR, and the measures that tell how they belong together."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from docsaga.participants.convert.pdf.boxes import Box, bounding_box

DESCENT = 0.2
"""A word's box is as high as its type size, and this share of it lies below the baseline."""

# Distances are in ems, which are multiples of the type size, so that they hold for any size and resolution.
SPACE_EMS = 0.4
"""An ordinary space between words is narrower, in any font that is not monospaced."""
WIDE_SPACE_EMS = 0.5
"""A wider space is no longer that of a word, or between the thousands of a number."""
CELL_GAP_EMS = 0.8
"""The padding of two cells adds up to more, and the spaces of a line that is not justified are less."""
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
TITLE_LINES = 3
"""A heading has no more."""
OCR_SIZE_RATIOS = (0.75, 1.3)
"""Between these lie OCR's estimates for lines of one size, which depend on the letters that each has."""

NUMERIC = re.compile(
    r"[^\w\s]{0,4} ?(?:[A-Z]{3} ?)?\d[\d\W]*(?:[a-zA-Z]{1,2}\W*)?|[-–—−‒.…*†‡#]+|\(?(?:[nN][./]?[aA]\.?|X)\)?"
)
"""A number with its signs and marks, or what stands in for one."""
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
_BOX, _TEXT, _SIZE = map(attrgetter, ("box", "text", "size"))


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
