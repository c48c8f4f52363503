"""Restores the letters that liteparse drops or splits off where two overlap, as in a ligature or a fraction."""

import unicodedata
from collections import Counter

from liteparse import ParsedPage

from docsaga.participants.convert.pdf.blocks import Box
from docsaga.participants.convert.pdf.lines import WORD, letters
from docsaga.participants.convert.pdf.page import Page


class Spelling:
    def __init__(self, parsed: ParsedPage, page: Page) -> None:
        self._page = page
        self._words = set(_words(page.text))
        self._dropped = Counter(letters(page.text)) - Counter(letters(" ".join(i.text for i in parsed.text_items)))

    def corrected(self, text: str, region: Box) -> str | None:
        """PDFium's text for the region, if it is the same but for dropped letters or words that were split."""
        words = _words(text)
        if not self._dropped and self._words.issuperset(words):
            return None
        other = " ".join(self._page.text_in(region).split())
        own_letters, other_letters = "".join(words), letters(other)
        if own_letters == other_letters:
            return other if len(_words(other)) < len(words) else None
        remaining = iter(other_letters)
        in_order = all(letter in remaining for letter in own_letters)
        return other if in_order and Counter(other_letters) - Counter(own_letters) <= self._dropped else None


def _words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text))
