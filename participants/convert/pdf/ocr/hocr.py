"""Reads the lines and words of hOCR, the only output of Tesseract that has baselines and type sizes."""

from typing import NamedTuple
from xml.etree import ElementTree

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.words import DESCENT, Word

LINE_CLASSES = ("ocr_line", "ocr_header", "ocr_caption", "ocr_textfloat")
MISREAD_BULLETS = frozenset("eе¢«»°©®*+")
SIZE_OF_LINE = 1.08
"""A type's size, over the distance from its ascenders to its descenders."""
SIDEWAYS_RATIO = 2
"""Height over width. A line of several words that is taller runs down the page."""
BULLET_GAP = 0.6
"""Of the type's size. A space between words is narrower."""


class ScoredWord(NamedTuple):
    word: Word
    score: float
    """Out of 100."""


Line = list[ScoredWord]


def lines_in(hocr: bytes) -> list[Line]:
    spans = ElementTree.fromstring(hocr).iterfind(".//{*}span")
    return [line for span in spans if span.get("class") in LINE_CLASSES and (line := _words(span))]


def _words(line: ElementTree.Element) -> Line:
    properties = _properties(line)
    left, top, right, bottom = properties["bbox"]
    slope, offset = properties.get("baseline", [0, 0])
    size = SIZE_OF_LINE * properties.get("x_size", [bottom - top])[0]
    is_tall = bottom - top > SIDEWAYS_RATIO * (right - left) and len(line) > 1
    rotation = -round(properties.get("textangle", [0])[0]) % 360 or (90 if is_tall else 0)
    words = []
    for span in line:
        own, text = _properties(span), "".join(span.itertext()).strip()
        box = Box(*own["bbox"])
        if not rotation:
            baseline = bottom + offset + slope * (box.x - left)
            box = box._replace(top=baseline - (1 - DESCENT) * size, bottom=baseline + DESCENT * size)
        if text:
            words.append(ScoredWord(Word(text, box, max(size, 1), rotation=rotation), own["x_wconf"][0]))
    if len(words) > 1 and words[0].word.text in MISREAD_BULLETS:
        bullet, first = words[0].word, words[1].word
        bullet.text = "•" if first.box.left - bullet.box.right > BULLET_GAP * size else bullet.text
    return words


def _properties(element: ElementTree.Element) -> dict[str, list[float]]:
    entries = (entry.split() for entry in element.get("title", "").split(";"))
    return {name: list(map(float, values)) for name, *values in entries}
