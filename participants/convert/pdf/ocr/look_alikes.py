"""Finds the words of a scan that were read in the wrong script, such as the Cyrillic "сар" for the Latin "cap".

Tesseract stays with the language of the word before for as long as that reads well, and a look-alike reads very well.
Only a word with a letter that the other scripts lack is evidence of its script. The other words should be in the script
that the evidence around them shows. Those that are not get a second reading, in that script's languages alone.
"""  # noqa: RUF002

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from statistics import fmean

from docsaga.participants.convert.pdf.ocr.hocr import Line, ScoredWord

LATIN = "Latin"
LOOK_ALIKES = {
    LATIN: frozenset("ABCEHIKMOPTXYabceikmnopruxy"),
    "Cyrillic": frozenset("АВЕЗІЈКМНОРСЅТУХабгеіјопрсѕух"),
    "Greek": frozenset("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧαικνορυχ"),
}
"""By script, the letters that OCR also gives for letters or digits of another."""
NUMBER_SIGN = "№"
"""Only Cyrillic languages have it, and they give it for an N with the letter after it."""
EVIDENT_LETTERS = 3
"""In a shorter word, one misread letter is as likely as a real one."""
EVIDENT_SCORE = 80
"""Out of 100. A word that is forced into the wrong script, and is no look-alike, scores less."""
DOMINANCE = 3
"""A line or page is in one script if that has so many times the evidence of all others."""
TIED_SCORE = 1
"""Out of 100. Two readings of one shape that are both words of their languages differ by no more."""
LEGIBLE_SCORE = 30
"""Out of 100. A second reading that scores less is a guess."""
TOUCHING_SHARE = 0.25
"""Of the type's size. The boxes of neighbouring words may overlap by so much."""


def corrected(lines: list[Line], read_again: Callable[[list[Line], str], list[Line]]) -> list[Line]:
    """`read_again` reads lines in the languages of one script. It gives no words if there are none."""
    page = _evidence([scored for line in lines for scored in line])
    doubted: dict[str, list[int]] = {}
    for index, line in enumerate(lines):
        if (script := _expected(line, page)) and _doubtful(line, script):
            doubted.setdefault(script, []).append(index)
    result = list(lines)
    for script, indexes in doubted.items():
        for index, second in zip(indexes, read_again([lines[at] for at in indexes], script), strict=True):
            doubtful, result[index] = _doubtful(lines[index], script), []
            for own, other in _paired(lines[index], second):
                is_replaced = any(scored in doubtful for scored in own) and _is_better(other, own, script, page)
                result[index] += _in_place_of(own, other) if is_replaced else own
    return result


def _script_of(character: str) -> str:
    script = "Cyrillic" if character == NUMBER_SIGN else unicodedata.name(character, "").partition(" ")[0].title()
    return script if script in LOOK_ALIKES else ""


def _scripts_in(text: str) -> set[str]:
    return set(map(_script_of, text)) - {""}


def _has_own_letter(text: str, script: str) -> bool:
    return any(_script_of(letter) == script and letter not in LOOK_ALIKES[script] for letter in text)


def _evident_script(scored: ScoredWord) -> str:
    text = scored.word.text
    if scored.score < EVIDENT_SCORE or sum(map(str.isalpha, text)) < EVIDENT_LETTERS:
        return ""
    scripts = _scripts_in(text)
    return script if len(scripts) == 1 and _has_own_letter(text, script := scripts.pop()) else ""


def _evidence(words: Line) -> Counter[str]:
    return Counter(filter(None, map(_evident_script, words)))


def _dominant(evidence: Counter[str]) -> str:
    return next((script for script, count in evidence.items() if count >= DOMINANCE * (evidence.total() - count)), "")


def _expected(line: Line, page: Counter[str]) -> str:
    """The script of a line, or nothing if it is mixed or unlike its page, as a line with a product's name is."""
    if any(scored.word.rotation for scored in line):
        return ""
    if not (evidence := _evidence(line)):
        return _dominant(page)
    script = _dominant(evidence)
    return script if _dominant(page) in (script, "") else ""


def _doubtful(line: Line, script: str) -> Line:
    """The words that may be wrong in a line of this script. An evident word of another vouches for its neighbours."""
    is_foreign = [False, *(_evident_script(scored) not in (script, "") for scored in line), False]
    beside = zip(line, is_foreign, is_foreign[1:], is_foreign[2:], strict=False)
    return [scored for scored, *around in beside if not any(around) and _may_be_misread(scored.word.text, script)]


def _may_be_misread(text: str, script: str) -> bool:
    """Names and codes in Latin letters stand in the text of every language, so only a look-alike is in doubt there."""
    if script == LATIN:
        return bool(_scripts_in(text) - {LATIN})
    return LATIN in _scripts_in(text) and not _has_own_letter(text, LATIN) and not any(map(str.isdigit, text))


def _paired(first: Line, second: Line) -> Iterator[tuple[Line, Line]]:
    """The words of two readings that are at the same place. One may have two words where the other has one."""
    pair: tuple[Line, Line] = ([], [])
    end = 0.0
    both = [(scored, reading) for reading, line in enumerate((first, second)) for scored in line]
    for scored, reading in sorted(both, key=lambda each: each[0].word.box.left):
        box = scored.word.box
        if box.left > end - min(TOUCHING_SHARE * scored.word.size, box.width / 2):
            yield pair
            pair = ([], [])
        pair[reading].append(scored)
        end = max(end, box.right)
    yield pair


def _is_better(second: Line, first: Line, script: str, page: Counter[str]) -> bool:
    """Scores tell little between look-alikes, so they do not save a script of which the whole page has no evidence."""
    if not second or set(_evidence(first)) - {script}:
        return False
    old, new = _letters(first), _letters(second)
    if script != LATIN and old.isupper() and not _has_own_letter(new, script):  # Such as HP or XP.
        return False
    before, after = (fmean(scored.score for scored in each) for each in (first, second))
    others = _scripts_in(old) - {script}
    is_look_alike = (len(old) == 1 and old.isalpha()) or not any(_has_own_letter(old, other) for other in others)
    is_unfounded = script == LATIN and is_look_alike and not any(page[other] for other in others)
    return after >= (min(before, LEGIBLE_SCORE) if is_unfounded else before - TIED_SCORE)


def _in_place_of(first: Line, second: Line) -> Line:
    """The first reading keeps its spaces, unless the second finds one more between letters. Its shapes were clear."""
    old, new = _letters(first), _letters(second)
    if len(old) == len(new) and not (len(second) > len(first) and new.isalpha()):
        letters = iter(new)
        return [
            ScoredWord(replace(word, text="".join(islice(letters, len(word.text)))), score) for word, score in first
        ]
    least = min(scored.score for scored in first)
    return [ScoredWord(word, max(score, least)) for word, score in second]


def _letters(words: Line) -> str:
    return "".join(scored.word.text for scored in words)
