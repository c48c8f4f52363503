"""What a generated document is made of: seeded words, plain pictures, and what each feature must give."""

import re
from collections.abc import Callable, Iterable
from io import BytesIO
from random import Random
from typing import Any, NamedTuple, Protocol, TypeVar

from PIL import Image

COLOURS = {
    "red": (220, 0, 0),
    "green": (0, 170, 0),
    "blue": (0, 0, 220),
    "yellow": (240, 240, 0),
    "cyan": (0, 230, 230),
    "magenta": (230, 0, 230),
    "orange": (250, 130, 0),
}
"""A picture is known by its colours, since each format may encode it anew. A document uses each colour once."""
PICTURE_PIXELS = (96, 64)
LOOKALIKE = "# 2*3*4 <b> [x](y) a_b"
ESCAPED_LOOKALIKE = r"# 2\*3\*4 \<b> \[x\]\(y) a_b"


class Expected(NamedTuple):
    """Of the Markdown as `comparison.normalised` gives it."""

    shows: list[str]
    """Regular expressions."""
    never: tuple[str, ...] = ()
    warning: str = ""


class Generated(NamedTuple):
    content: bytes
    features: dict[str, Expected]
    """By name, in the document's order."""
    labels: dict[str, str]
    """The word with which each feature's part of the document starts."""


class Words:
    """Made-up words, each given once, so that a word belongs to one feature."""

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self._given: set[str] = set()

    def one(self) -> str:
        word = "".join(self.random.choice("bdgkmnprstvz") + self.random.choice("aeiou") for _ in range(3))
        if word in self._given:
            return self.one()
        self._given.add(word)
        return word

    def some(self, count: int) -> list[str]:
        return [self.one() for _ in range(count)]

    def phrase(self) -> str:
        return " ".join(self.some(self.random.randint(2, 3))).capitalize()

    def sentence(self, words: int = 6) -> str:
        return " ".join(self.some(words)).capitalize() + "."

    def grid(self, height: int, width: int) -> list[list[str]]:
        return [self.some(width) for _ in range(height)]


Document = TypeVar("Document")


def add_features(
    document: Document,
    features: Iterable[Callable[[Document, Words], Expected]],
    words: Words,
    start: Callable[[str], None],
) -> tuple[dict[str, Expected], dict[str, str]]:
    """In an order that the seed decides. `start` begins a feature's part of the document with a label."""
    expected, labels = {}, {}
    shuffled = list(features)
    words.random.shuffle(shuffled)
    for feature in shuffled:
        name = feature.__name__.replace("_", " ")
        labels[name] = words.one().capitalize()
        start(labels[name])
        expected[name] = feature(document, words)
    return expected, labels


def exactly(*markdown: str, never: Iterable[str] = (), warning: str = "") -> Expected:
    return Expected(list(map(re.escape, markdown)), tuple(never), warning)


def table(rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |".replace("  ", " ") for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]
    return "\n".join(lines)


def picture(*colours: str) -> BytesIO:
    """A PNG with a stripe of each colour, from left to right."""
    image = Image.new("RGB", (len(colours), 1))
    image.putdata([COLOURS[colour] for colour in colours])
    image.resize(PICTURE_PIXELS, Image.Resampling.NEAREST).save(encoded := BytesIO(), "PNG")
    encoded.seek(0)
    return encoded


def shown_picture(colour: str) -> str:
    """A regular expression that takes any alt text."""
    return rf"!\[[^\]]*\]\({colour}\)"


class WithTables(Protocol):
    def table(self, rows: list[list[str]]) -> Any:
        """Adds a table of python-docx or python-pptx, which merge their cells alike."""


def merged_cells(document: WithTables, words: Words) -> Expected:
    rows = words.grid(4, 3)
    rows[1][2] = rows[3][0] = ""
    added = document.table(rows)
    added.cell(1, 1).merge(added.cell(1, 2))
    added.cell(2, 0).merge(added.cell(3, 0))
    rows[1][2], rows[3][0] = rows[1][1], rows[2][0]
    return exactly(table(rows))
