"""Reads a scan with the Tesseract program, in whichever of its installed languages the page is."""

import re
import subprocess
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

from docsaga.participants.convert.pdf.ocr import installation
from docsaga.participants.convert.pdf.ocr.engine import MIN_CONFIDENT_SHARE, OcrResult
from docsaga.participants.convert.pdf.ocr.hocr import ScoredWord, lines_in
from docsaga.participants.convert.pdf.words import Word
from docsaga.participants.errors import TransientError

if TYPE_CHECKING:
    from docsaga.participants.convert.pdf.ocr.scan import Pixels, Scan

CONFIDENT_SHORT_WORD, CONFIDENT_WORD, CONFIDENT_LINE, DOUBTFUL_WORD = 88, 70, 55, 30
"""Scores, out of 100."""
LANGUAGES_AT_ONCE = 4
"""Tesseract tries each on every word that it doubts, so more are narrowed down first."""
SAMPLE_POINTS = 60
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
        unread = scan.unread([scored.word.box.padded(3) for line in lines for scored in line])
        others = [] if unread is None else _recognise(unread, scan, languages, ONE_BLOCK)
        if not lines and any(len(line) > 2 for line in others) and _confident_share(others) < MIN_CONFIDENT_SHARE:
            return None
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
        if script in LANGUAGES_BY_SCRIPT:
            candidates = [name for name in self.languages if name in LANGUAGES_BY_SCRIPT[script].split()]
        else:
            others = " ".join(LANGUAGES_BY_SCRIPT.values()).split() if script else []
            candidates = [name for name in self.languages if name not in others]
        if len(candidates) >= LANGUAGES_AT_ONCE:
            sample = scan.densest_band(SAMPLE_POINTS)
            read = {name: _recognise(sample, scan, [name], ONE_BLOCK) for name in candidates}
            candidates.sort(key=lambda name: -_mean_score(read[name]))
        english = [name for name in self.languages if name == "eng"]
        return list(dict.fromkeys(candidates[: LANGUAGES_AT_ONCE - 1] + english)) or self.languages[:1]


def _is_confident_alone(scored: ScoredWord) -> bool:
    """Outside a confident line, a short word needs a higher score: the marks of a chart can look like letters."""
    letters = sum(map(str.isalpha, scored.word.text))
    is_short = letters < 4 and not any(map(str.isdigit, scored.word.text))
    return scored.score >= CONFIDENT_SHORT_WORD and letters > 0 if is_short else scored.score >= CONFIDENT_WORD


def _is_text(word: Word) -> bool:
    """A speck or a bullet is read as a sign or a single letter."""
    return sum(map(str.isalnum, word.text)) > 1 or word.text.isdigit()


def _confident_share(lines: list[list[ScoredWord]]) -> float:
    """Tesseract can read a line that lies sideways, but the rest of the page's layout needs it upright."""
    words = [scored for line in lines for scored in line]
    confident = sum(len(word.text) for word, score in words if score >= CONFIDENT_WORD and not word.rotation)
    return confident / max(1, sum(len(word.text) for word, _ in words))


def _mean_score(lines: list[list[ScoredWord]]) -> float:
    scores = [scored.score for line in lines for scored in line]
    return sum(scores) / max(1, len(scores))


def _recognise(pixels: "Pixels", scan: "Scan", languages: list[str], mode: str) -> list[list[ScoredWord]]:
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
    return _Orientation(int(found[1]) if float(found[2]) > 2 else None, found[3]) if found else _Orientation(None, "")


def _run_on(pixels: "Pixels", scan: "Scan", *options: str) -> subprocess.CompletedProcess[bytes]:
    height, width = pixels.shape
    # Tesseract reads a pipe byte by byte. A file with no name leaves nothing behind if this process is killed.
    with TemporaryFile() as picture:
        picture.write(b"P5 %d %d 255\n" % (width, height) + pixels.tobytes())
        picture.seek(0)
        dots_per_inch = str(round(72 * scan.pixels_per_point))
        return installation.run("/dev/stdin", "-", "--dpi", dots_per_inch, *options, stdin=picture)
