"""Reads a scan with the Tesseract program, in whichever of its installed languages the page is."""

import re
import subprocess
from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

from docsaga.participants.convert.pdf.boxes import POINTS_PER_INCH, bounding_box
from docsaga.participants.convert.pdf.ocr import installation
from docsaga.participants.convert.pdf.ocr.engine import MIN_CONFIDENT_SHARE, OcrResult
from docsaga.participants.convert.pdf.ocr.hocr import Line, ScoredWord, lines_in
from docsaga.participants.convert.pdf.ocr.look_alikes import corrected
from docsaga.participants.convert.pdf.words import Word
from docsaga.participants.errors import TransientError

if TYPE_CHECKING:
    from docsaga.participants.convert.pdf.ocr.scan import Scan
    from docsaga.participants.convert.pdf.renderings import Pixels

CONFIDENT_WORD = 70
"""Out of 100, as all scores are. Clear print scores about 90, and a script that the languages lack mostly under 60."""
CONFIDENT_SHORT_WORD = 88
"""A few marks of a chart can reach the score of a longer word."""
CONFIDENT_LINE = 55
"""The mean of its words. In such a line, a name or a code that scores badly is still text."""
DOUBTFUL_WORD = 30
"""What scores less is a guess in a line of text, and a speck outside one."""
SHORT_WORD_LETTERS = 3
"""Chance marks seldom form a longer word."""
PHRASE_WORDS = 3
"""So many marks in a row are text, even if they cannot be read."""
SURE_ORIENTATION = 2
"""On Tesseract's own scale. With less, as on a page of a few lines, every way up is tried."""
WORD_MARGIN_PIXELS = 3
"""The soft edges of a word's letters reach so far beyond its box."""
LINE_MARGIN = 0.1
"""Of the type's size. Accents stand so far above a line's box, and the next line is still outside."""
LANGUAGES_AT_ONCE = 4
"""Tesseract tries each on every word that it doubts, so more are narrowed down first."""
SAMPLE_POINTS = 60
"""The height of the strip on which languages are compared: about four lines."""
WHOLE_PAGE, ONE_BLOCK, ORIENTATION_ONLY = "3", "6", "0"
LANGUAGES_BY_SCRIPT = {
    "Arabic": "ara fas pus snd uig urd",
    "Bengali": "ben asm",
    "Cyrillic": "rus ukr bel bul kaz kir mkd mon srp tat tgk aze_cyrl uzb_cyrl",
    "Devanagari": "hin mar nep san",
    "Greek": "ell grc",
    "Han": "chi_sim chi_tra jpn chi_sim_vert chi_tra_vert",
    "Hebrew": "heb yid",
    "Japanese": "jpn jpn_vert",
    "Kannada": "kan",
    "Korean": "kor kor_vert",
    "Malayalam": "mal",
    "Tamil": "tam",
    "Telugu": "tel",
    "Thai": "tha",
}
"""For the scripts that Tesseract can tell from Latin."""


class _Orientation(NamedTuple):
    degrees: int | None
    script: str


def package_of(language: str) -> str:
    return f"tesseract-ocr-{language.replace('_', '-')}"


class Tesseract:
    def __init__(self, languages: list[str]) -> None:
        self.name = f"tesseract {installation.version()}"
        self.languages = languages

    def read(self, scan: "Scan") -> OcrResult:
        """Finding which way up a page is takes a third as long as reading it, so it is first read as it lies."""
        is_few = len(self.languages) <= LANGUAGES_AT_ONCE
        if is_few and (result := self._read(scan, self.languages)):
            return result
        found = _orientation(scan)
        rotations = [0, 90, 270, 180] if found.degrees is None else [found.degrees, (found.degrees + 180) % 360]
        for degrees in rotations:
            if degrees or not is_few:
                rotated = scan.rotated(degrees)
                if result := self._read(rotated, self.languages if is_few else self._likeliest(rotated, found.script)):
                    return result
        wanted = LANGUAGES_BY_SCRIPT.get(found.script, "").split()
        if wanted and not set(wanted) & set(self.languages):
            return OcrResult(scan, [], True, f"{found.script} script needs {package_of(wanted[0])}")
        return OcrResult(scan, [], True)

    def _read(self, scan: "Scan", languages: list[str]) -> OcrResult | None:
        lines = _recognise(scan.pixels, scan, languages, WHOLE_PAGE)
        if lines and _confident_share(lines) < MIN_CONFIDENT_SHARE:
            return None
        # Its search for blocks of text skips short cells of tables.
        unread = scan.unread([scored.word.box.padded(WORD_MARGIN_PIXELS) for line in lines for scored in line])
        others = [] if unread is None else _recognise(unread, scan, languages, ONE_BLOCK)
        if (
            not lines
            and any(len(line) >= PHRASE_WORDS for line in others)
            and _confident_share(others) < MIN_CONFIDENT_SHARE
        ):
            return None
        both = corrected(lines + others, partial(_read_again, scan, languages))
        lines, others = both[: len(lines)], both[len(lines) :]
        words: list[Word] = []
        has_low_confidence = False
        for line in lines:
            is_confident = sum(scored.score for scored in line) >= CONFIDENT_LINE * len(line)
            words += [scored.word for scored in line if is_confident or _is_confident_alone(scored)]
            least = DOUBTFUL_WORD if is_confident else CONFIDENT_WORD
            has_low_confidence |= any(scored.score < least and _is_text(scored.word) for scored in line)
        for word, score in (scored for line in others for scored in line):
            if _is_confident_alone(ScoredWord(word, score)):
                words.append(word)
            else:
                has_low_confidence |= score >= DOUBTFUL_WORD and _is_text(word)
        return OcrResult(scan, words, has_low_confidence)

    def _likeliest(self, scan: "Scan", script: str) -> list[str]:
        """Of many languages: those of the page's script that read a few of its lines best, and English."""
        candidates = _written_in(script, self.languages) if script else list(self.languages)
        if len(candidates) >= LANGUAGES_AT_ONCE:
            sample = scan.densest_band(SAMPLE_POINTS)
            read = {name: _recognise(sample, scan, [name], ONE_BLOCK) for name in candidates}
            candidates.sort(key=lambda name: -_mean_score(read[name]))
        english = [name for name in self.languages if name == "eng"]
        return list(dict.fromkeys(candidates[: LANGUAGES_AT_ONCE - 1] + english)) or self.languages[:1]


def _written_in(script: str, languages: list[str]) -> list[str]:
    if script in LANGUAGES_BY_SCRIPT:
        return [name for name in languages if name in LANGUAGES_BY_SCRIPT[script].split()]
    others = " ".join(LANGUAGES_BY_SCRIPT.values()).split()
    return [name for name in languages if name not in others]


def _read_again(scan: "Scan", languages: list[str], lines: list[Line], script: str) -> list[Line]:
    """The lines are cut out and read in one run, which takes a small part of the time of their page."""
    found: list[Line] = [[] for _ in lines]
    if (chosen := _written_in(script, languages)) in ([], languages):
        return found
    boxes = [bounding_box(word.box.padded(LINE_MARGIN * word.size) for word, _ in line) for line in lines]
    pixels, places = scan.stacked(boxes)
    for word, score in (scored for line in _recognise(pixels, scan, chosen, ONE_BLOCK) for scored in line):
        index = min(range(len(lines)), key=lambda at: abs(places[at].y - word.box.y))
        first, shift = lines[index][0].word, boxes[index].left - places[index].left
        box = first.box._replace(left=word.box.left + shift, right=word.box.right + shift)
        found[index].append(ScoredWord(replace(first, text=word.text, box=box), score))
    return found


def _is_confident_alone(scored: ScoredWord) -> bool:
    """Outside a confident line, a short word needs a higher score: the marks of a chart can look like letters."""
    letters = sum(map(str.isalpha, scored.word.text))
    is_short = letters <= SHORT_WORD_LETTERS and not any(map(str.isdigit, scored.word.text))
    return scored.score >= CONFIDENT_SHORT_WORD and letters > 0 if is_short else scored.score >= CONFIDENT_WORD


def _is_text(word: Word) -> bool:
    """A speck or a bullet is read as a sign or a single letter."""
    return sum(map(str.isalnum, word.text)) > 1 or word.text.isdigit()


def _confident_share(lines: list[Line]) -> float:
    """Tesseract can read a line that lies sideways, but the rest of the page's layout needs it upright."""
    words = [scored for line in lines for scored in line]
    confident = sum(len(word.text) for word, score in words if score >= CONFIDENT_WORD and not word.rotation)
    return confident / max(1, sum(len(word.text) for word, _ in words))


def _mean_score(lines: list[Line]) -> float:
    scores = [scored.score for line in lines for scored in line]
    return sum(scores) / max(1, len(scores))


def _recognise(pixels: "Pixels", scan: "Scan", languages: list[str], mode: str) -> list[Line]:
    done = _run_on(pixels, scan, "-l", "+".join(languages), "--psm", mode, "-c", "tessedit_create_hocr=1")
    if done.returncode:
        message = (
            f"Tesseract failed on a scanned page (exit {done.returncode}). Check it with `tesseract --list-langs`."
        )
        raise TransientError("ocr_failed", message, acted=False)
    return lines_in(done.stdout)


def _orientation(scan: "Scan") -> _Orientation:
    """Tesseract gives no answer if the page has too few letters, or if its `osd` data is not installed."""
    said = _run_on(scan.pixels, scan, "--psm", ORIENTATION_ONLY).stdout.decode(errors="replace")
    found = re.search(r"Rotate: (\d+)\s+Orientation confidence: ([\d.]+)\s+Script: (\w+)", said)
    return (
        _Orientation(int(found[1]) if float(found[2]) > SURE_ORIENTATION else None, found[3])
        if found
        else _Orientation(None, "")
    )


def _run_on(pixels: "Pixels", scan: "Scan", *options: str) -> subprocess.CompletedProcess[bytes]:
    height, width = pixels.shape
    # Tesseract reads a pipe byte by byte. A file with no name leaves nothing behind if this process is killed.
    with TemporaryFile() as picture:
        picture.write(b"P5 %d %d 255\n" % (width, height) + pixels.tobytes())
        picture.seek(0)
        dots_per_inch = str(round(POINTS_PER_INCH * scan.pixels_per_point))
        return installation.run("/dev/stdin", "-", "--dpi", dots_per_inch, *options, stdin=picture)
