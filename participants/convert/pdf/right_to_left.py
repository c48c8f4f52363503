"""Puts Arabic and Hebrew in reading order, from where each character is drawn.

A PDF holds such text in the order in which it was painted.
"""

import re
import unicodedata
from dataclasses import replace
from itertools import groupby

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.words import RIGHT_TO_LEFT, Glyph, Phrase, Word

PRESENTATION_FORMS = re.compile("[\ufb1d-\ufdcf\ufdf0-\ufdff\ufe70-\ufefc]+")
LAM_ALEF = re.compile("\u0644[\u0622\u0623\u0625\u0627]")
CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "ES": ",", "CS": ",", "ET": "%"}
# The patterns match a line's classes from left to right: L and R are letters, N digits, "," and "%" their signs.
NUMBER = r"%*N+(?:,N+)*%*"
LATIN_OR_NUMBER = re.compile(rf"(?:%*N+(?:,N+)*)?L(?:[^R]*L)?(?:,?N+)*|{NUMBER}")
RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")
SHORT_LINE_CHARACTERS = 30
"""In a shorter line, one Latin name can outnumber the other letters, so the whole paragraph gives the direction."""
SPACE_SHARE = 1 / 7
"""Of a glyph's height. A wider gap is a space."""
HEIGHT_WEIGHT = 0.25
"""A vowel sign stands well above or below its letter, so that distance counts for less than the one across."""
# Some writers mirror brackets and some do not. One that opens touches the next word, and one that closes the last.
BACKWARD_BRACKET = re.compile(r"(?<!\S)[)\]}](?=\w)|(?<=\S)[(\[{](?![^\s.,;:!?،؛؟])")
MIRRORED = str.maketrans("()[]{}", ")(][}{")


def in_reading_order(line: list[Word], context: str) -> str:
    """`context` is the paragraph's text. OCR gives each word in order, so one of its words counts as a glyph."""
    glyphs = _glyphs([glyph for word in line for glyph in word.glyphs])
    glyphs += [Glyph(word.text, word.box) for word in line if not word.glyphs]
    row = _spaced(sorted(glyphs, key=lambda glyph: glyph.box.x))
    return _reading_order(row, _classes(context))


def from_the_start(line: Phrase) -> list[Word]:
    """Its words from the side where it starts. On the right, the first has its characters in reading order too."""
    if line.text.isascii() or not RIGHT_TO_LEFT.search(line.text) or _is_mainly_latin(_classes(line.text)):
        return line.words
    *others, first = line.words
    return [replace(first, text=in_reading_order([first], line.text) or first.text), *reversed(others)]


def _classes(text: str) -> str:
    return "".join(CLASSES.get(unicodedata.bidirectional(letter), " ") for letter in text)


def _is_mainly_latin(classes: str) -> bool:
    return classes.count("L") > 2 * classes.count("R")


def _glyphs(characters: list[Glyph]) -> list[Glyph]:
    """The letters of a ligature share one box, and PDFium reverses them. A vowel sign joins the letter under it."""
    glyphs: list[Glyph] = []
    signs = []
    for box, group in groupby(characters, key=lambda character: character.box):
        text = "".join(character.text for character in group)
        if RIGHT_TO_LEFT.search(text) and not LAM_ALEF.fullmatch(text):
            text = text[::-1]
        text = PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]).lstrip(), text)
        if all(map(unicodedata.combining, text)):
            signs.append(Glyph(text, box))
        else:
            glyphs.append(Glyph("".join(sorted(text, key=lambda letter: unicodedata.combining(letter) > 0)), box))
    letters = [index for index, glyph in enumerate(glyphs) if glyph.text.strip()]
    for sign in signs:
        if letters:
            base = min(letters, key=lambda index: _distance(glyphs[index].box, sign.box))
            text, box = glyphs[base]
            width = bounding_box([box, sign.box])  # The sign may have been given part of its letter's width.
            glyphs[base] = Glyph(text + sign.text, box._replace(left=width.left, right=width.right))
    return glyphs


def _distance(letter: Box, sign: Box) -> float:
    return abs(letter.left + letter.right - sign.left - sign.right) + HEIGHT_WEIGHT * abs(letter.top - sign.top)


def _spaced(row: list[Glyph]) -> list[Glyph]:
    spaced = row[:1]
    for glyph in row[1:]:
        if glyph.box.left - spaced[-1].box.right > SPACE_SHARE * glyph.box.height:
            spaced.append(Glyph(" ", glyph.box))
        spaced.append(glyph)
    return spaced


def _reading_order(row: list[Glyph], classes_of_region: str) -> str:
    classes = _classes("".join(glyph.text[0] for glyph in row))
    mainly_latin = _is_mainly_latin(classes if len(classes) > SHORT_LINE_CHARACTERS else classes_of_region)
    texts = [glyph.text for glyph in row]
    runs = [run.span() for run in RIGHT_TO_LEFT_RUN.finditer(classes)] if mainly_latin else [(0, len(row))]
    for start, end in runs:
        for island in LATIN_OR_NUMBER.finditer(classes, start, end):
            texts[island.start() : island.end()] = reversed(texts[island.start() : island.end()])
        texts[start:end] = reversed(texts[start:end])
    line = " ".join("".join(texts).split())
    return BACKWARD_BRACKET.sub(lambda bracket: bracket[0].translate(MIRRORED), line)
