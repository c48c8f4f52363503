"""Carries links, pictures and formulas through a parser that would drop, move or re-encode them.

Each is taken out of its line beforehand and replaced by a placeholder, which the parser passes on as text.
"""

import re

from docsaga.participants.convert.model import Text, joined

# Unicode keeps these two code points for a program's internal use.
PLACEHOLDER = re.compile("\ufdd0([0-9]{1,9})\ufdd1")


def has_placeholder(string: str) -> bool:
    return "\ufdd0" in string


class Placeholders:
    def __init__(self) -> None:
        self._texts: dict[str, Text] = {}

    def put(self, text: Text) -> str:
        """The string to type in place of a text."""
        if isinstance(text, str):
            return text
        number = str(len(self._texts))
        self._texts[number] = text
        return f"\ufdd0{number}\ufdd1"

    def expand(self, string: str) -> Text:
        if not has_placeholder(string):
            return string
        pieces = enumerate(PLACEHOLDER.split(string))
        return joined(self._texts.get(piece, "") if index % 2 else piece for index, piece in pieces)
