"""Reads a scan with RapidOCR, whose models come in its wheel, and keeps only the lines that it read with confidence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidocr import RapidOCR
from rapidocr.main import RapidOCRError

from docsaga.participants.convert.context import engine_name
from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.ocr.engine import MIN_CONFIDENT_SHARE, OcrResult
from docsaga.participants.convert.pdf.ocr.scan import Scan
from docsaga.participants.convert.pdf.renderings import Pixels
from docsaga.participants.convert.pdf.words import Word

FINDING_SIDE_PIXELS = 1280
"""Lines are found on a smaller copy, and read from the full one."""
FLAT_COLOUR = 2
"""The model can take an area of one colour for a line. Print deviates by more than this, out of 255."""
CONFIDENT_LINE = 0.9
"""Out of 1. Clear print scores more, and most look-alikes of a script that the model lacks score less."""
MAX_ASPECT_RATIO = 50
"""The engine would scale a narrower page down to nothing."""
SIZE_OF_STRIP = 0.8
"""A type's size, over the height of the strip that is found around a line of it."""
WORD_MARGIN = 0.25
"""In letters, at each side of a word. An average letter is wider than a space."""


class TextLine(NamedTuple):
    """A line that was found, and is yet to be read."""

    box: Box
    pixels: Pixels


class Rapid:
    def __init__(self) -> None:
        self.name = engine_name("rapidocr")
        self.languages: list[str] = []
        self._engine = RapidOCR(
            params={
                "Global.log_level": "critical",
                "Det.limit_type": "max",
                "Det.limit_side_len": FINDING_SIDE_PIXELS,
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.inter_op_num_threads": 1,
            }
        )

    def read(self, scan: Scan) -> OcrResult:
        """Tries the other way up if the page reads badly as it is."""
        if not (strips := self._find_lines(scan)):
            return OcrResult(scan, [], has_low_confidence=False)
        sideways = sum(strip.box.height for strip in strips) > sum(strip.box.width for strip in strips)
        for degrees in (90, 270) if sideways else (0, 180):
            rotated = scan.rotated(degrees)
            if result := self._read(rotated, self._find_lines(rotated) if degrees else strips):
                return result
        return OcrResult(scan, [], has_low_confidence=True)

    def _find_lines(self, scan: Scan) -> list[TextLine]:
        if max(scan.pixels.shape) > MAX_ASPECT_RATIO * min(scan.pixels.shape):
            return []
        # The engine's own call would drop the lines in which it found no letters, and those need a warning most.
        pixels, scaling = self._engine.preprocess_img(self._engine.load_img(scan.pixels))
        across, down = (scaling["preprocess"][f"ratio_{side}"] for side in "wh")
        try:
            crops, found = self._engine.detect_and_crop(pixels, scaling)
        except RapidOCRError:  # It found no text.
            return []
        assert found.boxes is not None
        padding = scaling.get("padding_1", {})
        corners = (found.boxes - (padding.get("left", 0), padding.get("top", 0))) * (across, down)
        boxes = (Box(*each.min(axis=0).tolist(), *each.max(axis=0).tolist()) for each in corners)
        return [strip for strip in map(TextLine, boxes, crops) if strip.pixels.std() > FLAT_COLOUR]

    def _read(self, scan: Scan, strips: list[TextLine]) -> OcrResult | None:
        """Gives up as soon as too much of the page has read badly."""
        tolerated_area = (1 - MIN_CONFIDENT_SHARE) * sum(strip.box.area for strip in strips)
        words: list[Word] = []
        has_low_confidence = False
        for box, pixels in strips:
            read = self._engine.recognize_txt([pixels])  # One at a time, since a batch is padded to its longest line.
            assert read.txts is not None
            if read.txts[0].strip() and read.scores[0] >= CONFIDENT_LINE:
                words += _words(read.txts[0].strip(), box)
            elif (tolerated_area := tolerated_area - box.area) < 0:
                return None
            else:
                has_low_confidence = True
        return OcrResult(scan, words, has_low_confidence) if words else None


def _words(text: str, strip: Box) -> Iterator[Word]:
    """The engine gives only the line's place, so its words are spread over that by their lengths."""
    size = max(1, SIZE_OF_STRIP * strip.height)
    inset = min((strip.height - size) / 2, strip.width / 4)  # At least half of a narrow strip is left.
    left, top, right, bottom = strip.padded(-inset)
    step = (right - left) / len(text)
    for word in re.finditer(r"\S+", text):
        start, end = max(0, word.start() - WORD_MARGIN), min(len(text), word.end() + WORD_MARGIN)
        yield Word(word[0], Box(left + start * step, top, left + end * step, bottom), size)
