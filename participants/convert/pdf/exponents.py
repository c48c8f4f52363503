"""Keeps the raised digits of a power or a footnote's mark raised. liteparse gives 10³ as 103."""

import re
from itertools import takewhile

from docsaga.participants.convert.pdf.blocks import Box
from docsaga.participants.convert.pdf.lines import Line
from docsaga.participants.convert.pdf.page import Page

SIGNS = "0123456789-\u2212"
RAISED = str.maketrans(SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")


class Exponents:
    def __init__(self, page: Page) -> None:
        self._words: list[tuple[str, str, Box]] = []
        for characters in page.numbered_words():
            if count := _raised_count(characters):
                word = "".join(character.text for character in characters)
                self._words.append((word, word[:-count] + word[-count:].translate(RAISED), characters[0].box))

    def raised(self, text: str, region: Box) -> str:
        """A word stays as it is if it also stands in the region with its digits on the line."""
        words = [(plain, raised) for plain, raised, box in self._words if region.holds_centre_of(box)]
        for plain, raised in dict.fromkeys(words):
            mended, count = re.subn(rf"(?<!\w){re.escape(plain)}(?!\w)", raised.replace("\\", r"\\"), text)
            if count <= words.count((plain, raised)):
                text = mended
        return text


def _raised_count(characters: list[Line]) -> int:
    lowest = characters[0].box.bottom - characters[0].box.height / 4
    return len(list(takewhile(lambda sign: sign.text in SIGNS and sign.box.bottom < lowest, reversed(characters))))
