"""Joins superscripts and subscripts to their words, so that 10³ becomes neither 103 nor 10 3."""

import re
import unicodedata

from docsaga.participants.convert.pdf.spelling import KERNING_EMS, is_shifted
from docsaga.participants.convert.pdf.words import (
    INDENT_EMS,
    LEVEL_EMS,
    SMALLER,
    WIDE_SPACE_EMS,
    Script,
    Word,
    WordIndex,
)

DIGITS = {
    "sup": str.maketrans("0123456789+-\u2212\u2013", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻"),
    "sub": str.maketrans("0123456789+-\u2212\u2013", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋"),
}
NUMBER = re.compile("[-+\u2212\u2013]?[0-9]+(?:[-,\u2013][0-9]+)*[-+\u2212]?|[-+\u2212]")
NOTE_MARK = re.compile(r"[0-9]{1,3}|[a-z]|[ivx]{2,4}|[*†‡]{1,3}")
STRAY_CHARACTERS = 2
"""Only so short a word is looked for among the others, since every cell of a table stands alone too."""
RAISED_ANYWAY = re.compile("st|nd|rd|th|TM|[$€£®™©*∗†‡°′″'\"’”]+")
"""These mean the same on the line, where they can be searched for."""
SLASHED = re.compile("([⁰¹²³⁴-⁹]+)([\u2044/])([0-9]+|[₀-₉]+)")
FRACTIONS = {unicodedata.normalize("NFKC", sign): sign for sign in "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"}


def with_scripts(words: list[Word]) -> list[Word]:
    """The words are in the order in which they are drawn, where a script mostly follows or precedes its base."""
    words = _after_their_bases(words)
    joined = words[:1]
    changed = {word for word in words if word.is_tall}
    for word in words[1:]:
        last = joined[-1]
        if (word.size != last.size or last in changed) and _attach(last, word, last in changed):
            changed.add(last)
        else:
            joined.append(word)
    for word in changed:
        word.is_tall = True
        word.text = word.text if word.scripts else SLASHED.sub(_slashed, word.text)
    return joined


def _after_their_bases(words: list[Word]) -> list[Word]:
    """An equation editor draws the scripts of a formula after all its other signs."""
    largest = max([word.size for word in words], default=0)
    strays = [
        word
        for at, word in enumerate(words)
        if len(word.text) <= STRAY_CHARACTERS
        and word.size < SMALLER * largest
        and not (at and abs(word.box[0] - words[at - 1].box[2]) < word.size)
        and not (at + 1 < len(words) and abs(words[at + 1].box[0] - word.box[2]) < word.size)
    ]
    scripts: dict[Word, list[Word]] = {}
    index = WordIndex(words if strays else [])
    for stray in strays:
        for base in index.between(stray.box.y - stray.size, stray.box.y + stray.size):
            if -LEVEL_EMS < (stray.box[0] - base.box[2]) / base.size < KERNING_EMS and is_shifted(stray, base):
                scripts.setdefault(base, []).append(stray)
                break
    if not scripts:
        return words
    moved = {script for base, own in scripts.items() for script in own if script not in scripts}
    kept = (word for word in words if word not in moved)
    return [each for word in kept for each in (word, *(script for script in scripts.get(word, ()) if script in moved))]


def fraction(numerator: str, denominator: str) -> str:
    return FRACTIONS.get(f"{numerator}\u2044{denominator}", f"{numerator}/{denominator}")


def appended(word: Word, separator: str, other: Word) -> Word:
    """Adds the text of another word, with its scripts."""
    word.text += separator
    word.scripts += tuple(Script(len(word.text) + a, len(word.text) + b, position) for a, b, position in other.scripts)
    word.text += other.text
    return word


def _attach(last: Word, word: Word, has_script: bool) -> bool:
    """Adds a word to the one before, if either is the other's script, or it is the rest of a word like H₂O."""
    em, gap = max(last.size, word.size), word.box.left - last.box.right
    if last.rotation or word.rotation or word.box.left < last.box.left or gap > INDENT_EMS * em:
        return False
    # A caption stands under large type, and not after it. Only a second script may stand under the first.
    if gap < -(INDENT_EMS if has_script else WIDE_SPACE_EMS) * min(last.size, word.size):
        return False
    touches = gap < KERNING_EMS * em
    if is_shifted(word, last):
        # The parts of an exponent such as n + 1 have spaces between them.
        goes_on = bool(last.scripts) and last.scripts[-1].end == len(last.text)
        is_index = word.text.isdecimal() and len(word.text) <= STRAY_CHARACTERS and word.baseline > last.baseline
        if gap > WIDE_SPACE_EMS * em or not (touches or goes_on or is_index or _is_note_mark(word, last)):
            return False
        _shift(word, last)
        if word.address not in ("", last.address):
            return False
        is_apart = not (touches or goes_on)
    elif is_shifted(last, word) and (touches or _is_note_mark(last, word)) and not has_script:
        _shift(last, word)
        if not touches:
            return False
        is_apart = False
    elif has_script and touches and word.size > SMALLER * em and abs(word.baseline - last.baseline) < LEVEL_EMS * em:
        is_apart = False
    else:
        return False
    last.font = word.font if len(word.text) > len(last.text) and word.text.isalpha() else last.font
    appended(last, " " if is_apart else "", word)
    last.box = last.box._replace(right=max(last.box.right, word.box.right))
    last.glyphs = [*last.glyphs, *word.glyphs]
    return True


def _is_note_mark(small: Word, base: Word) -> bool:
    """It may stand apart. Any other small word there is rather a label, centred beside larger type."""
    return base.baseline - small.baseline > LEVEL_EMS * base.size and bool(NOTE_MARK.fullmatch(small.text))


def _shift(small: Word, base: Word) -> None:
    """Puts a script on the line of its base, and says in its text or its style where it stood."""
    position = "sup" if small.baseline < base.baseline else "sub"
    if NUMBER.fullmatch(small.text):
        small.text = small.text.translate(DIGITS[position])
    elif not RAISED_ANYWAY.fullmatch(small.text):
        small.scripts = (Script(0, len(small.text), position),)
    small.box, small.size = small.box._replace(top=base.box.top, bottom=base.box.bottom), base.size


def _slashed(match: re.Match[str]) -> str:
    is_attached = bool(match.string[: match.start()][-1:].strip())
    if match[2] == "/" and is_attached and match[3].isascii():  # As in 10³/4.
        return match[0]
    written = fraction(unicodedata.normalize("NFKC", match[1]), unicodedata.normalize("NFKC", match[3]))
    return f" {written}" if is_attached and "/" in written else written
