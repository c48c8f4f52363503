"""Joins words and lines into text: in reading order, with their styles and links, and with divided words made whole."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby
from operator import attrgetter

from docsaga.participants.convert import model
from docsaga.participants.convert.model import Style, Text
from docsaga.participants.convert.pdf.right_to_left import in_reading_order
from docsaga.participants.convert.pdf.words import RIGHT_TO_LEFT, UNSPACED, WIDE_SPACE_EMS, Word

DIVIDED = re.compile(r"([^\W_]+)[-\u2010]$")
OPENING = re.compile(r"[^\W_]+")
CONJUNCTIONS = ("and", "or", "und", "oder")
_TEXT, _STYLE = attrgetter("text"), attrgetter("font", "struck", "address", "scripts")
WORD_CHARACTERS = 60
"""Only so many at the end of a line are searched for a divided word. No word is longer."""


class LineJoiner:
    def __init__(self, words: list[Word]) -> None:
        """The page's words tell a compound from a word that was divided."""
        self._words = words

    def text(self, lines: Sequence[list[Word]], breaks: Collection[int] = (), emphasis: bool = True) -> Text:
        """`breaks` are the lines that start on a new line in the text too."""
        words = list(chain.from_iterable(lines))
        context = "".join(map(_TEXT, words))
        has_right_to_left = not context.isascii() and RIGHT_TO_LEFT.search(context)
        has_unspaced = not context.isascii() and UNSPACED.search(context)
        if words and not (has_right_to_left or has_unspaced or words[0].scripts) and len(set(map(_STYLE, words))) == 1:
            # Most paragraphs are in one style, and then whole lines will do for words.
            lines = [[_like(words[0], " ".join(map(_TEXT, line)))] if line else [] for line in lines]
        tokens: list[tuple[str, str, Word]] = []
        for number, line in enumerate(lines):
            if has_right_to_left and any(RIGHT_TO_LEFT.search(word.text) for word in line):
                line = [Word(in_reading_order(line, context), line[0].box, line[0].size)]
            for index, word in enumerate(line):
                space = " " if tokens else ""
                if tokens and not index:
                    last_space, last, last_word = tokens[-1]
                    last, space = (
                        (last, "\n") if number in breaks else across_lines(last, word.text, lambda: self._page_text)
                    )
                    tokens[-1] = last_space, last, last_word
                elif index and has_unspaced and word.box.left - line[index - 1].box.right < WIDE_SPACE_EMS * word.size:
                    space = "" if UNSPACED.match(word.text) and UNSPACED.match(line[index - 1].text[-1]) else " "
                tokens.append((space, word.text, word))
        return _styled(tokens, emphasis)

    @cached_property
    def _page_text(self) -> str:
        return " ".join([word.text for word in self._words]).lower()


def _like(word: Word, text: str) -> Word:
    return Word(text, word.box, word.size, word.font, address=word.address, struck=word.struck)


def across_lines(before: str, after: str, context: Callable[[], str]) -> tuple[str, str]:
    """The end of a line as it should stay, and the space after it. `context` gives the text around in lower case."""
    if UNSPACED.match(before[-1:]) or UNSPACED.match(after):
        return before, ""
    left, right = before.endswith(("-", "\u2010")) and DIVIDED.search(before[-WORD_CHARACTERS:]), OPENING.match(after)
    if not left or not right:
        return before, "" if before[-2:-1].strip() and before[-1] in "–—/" else " "
    if after.partition(" ")[0] in CONJUNCTIONS:  # As in "pre- and post-war".
        return before, " "
    return before if _is_compound(left[1], right[0], context()) else before[:-1], ""


def _is_compound(left: str, right: str, context: str) -> bool:
    """Between small letters, only the same compound elsewhere tells it from a word that was divided."""
    if left[-1].isdigit() or right[0].isdigit():
        return True
    if (left + right).lower() in context:
        return False
    has_capital = right[0].isupper() and not (left + right).isupper()
    return has_capital or f"{left}-{right}".lower() in context


def _scripted(text: str, word: Word) -> Iterator[Text]:
    """`text` is the word's, but for a hyphen at its end."""
    done = 0
    for start, end, position in word.scripts:
        yield text[done:start]
        yield model.styled(text[start:end], Style(script=position))
        done = end
    yield text[done:]


def _styled(tokens: list[tuple[str, str, Word]], emphasis: bool) -> Text:
    def style_of(token: tuple[str, str, Word]) -> tuple[bool, bool, bool, str]:
        word = token[2]
        return emphasis and word.font.bold, emphasis and word.font.italic, word.struck, word.address

    pieces: list[Text] = []
    has_scripts = any(word.scripts for _, _, word in tokens)
    for (bold, italic, struck, address), group in groupby(tokens, style_of):
        (space, first, word), *others = group
        text: Text = first + "".join([gap + spelled for gap, spelled, _ in others])
        if has_scripts:
            parts = [("", first, word), *others]
            text = model.joined(part for gap, spelled, word in parts for part in (gap, *_scripted(spelled, word)))
        pieces += [space, model.styled(model.Link(text, address) if address else text, Style(bold, italic, struck))]
    return pieces[1] if len(pieces) == 2 else model.joined(pieces)
