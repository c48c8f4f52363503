"""A page as the layout engine gave it, and the check for what it skipped."""

import re
import unicodedata
from dataclasses import dataclass, field

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.lines import lines_of, phrases_of
from docsaga.participants.convert.pdf.page_content import PageBlock
from docsaga.participants.convert.pdf.words import RIGHT_TO_LEFT, Phrase, Word


@dataclass
class LayoutPage:
    pieces: list[PageBlock] = field(default_factory=list)
    figures: list[Box] = field(default_factory=list)
    strings: list[str] = field(default_factory=list)
    """The text of its blocks, and of a paragraph that runs over from the page before."""
    failed: bool = False

    @property
    def tables(self) -> list[Box]:
        return [piece.box for piece in self.pieces if isinstance(piece.block, model.Table)]

    def left_out(self, words: list[Word]) -> list[Word]:
        written = _letters("".join(self.strings))
        phrases = (phrase for line in lines_of(words) for phrase in phrases_of(line))
        return [word for phrase in phrases if self._lacks(phrase, written) for word in phrase.words]

    def _lacks(self, phrase: Phrase, written: str) -> bool:
        if RIGHT_TO_LEFT.search(phrase.text):  # Reordering changes these words, so their place has to tell.
            return not any(phrase.box.intersection(piece.box).area for piece in self.pieces)
        words = [_letters(word.text) for word in phrase.words]
        return not written or 2 * sum(len(word) for word in words if word not in written) > len("".join(words))


def _letters(text: str) -> str:
    """Text without what an engine may change: spaces, hyphens and ligatures."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text))
