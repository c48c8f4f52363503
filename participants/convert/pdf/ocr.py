"""Reads a scanned page with RapidOCR, whose models come in its wheel, and keeps only what it is sure of."""

from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import cv2
from numpy.typing import NDArray
from PIL import Image
from rapidocr import RapidOCR
from rapidocr.main import RapidOCRError

from docsaga.participants.convert.pdf.blocks import Box
from docsaga.participants.convert.pdf.lines import Line

ENGINE = f"rapidocr {version('rapidocr')}"
SIDE_PIXELS = 1984
"""RapidOCR scales a larger image down."""
FINDING_SIDE_PIXELS = 1280
"""Lines are found on a smaller copy, and read from the full one."""
FLAT_COLOUR = 2
"""The model can take an area of one colour for a line. Print deviates by more than this, out of 255."""
SURE_LINE = 0.9
# A script that the models lack comes out as Latin look-alikes, a few lines of them with a high score.
SURE_SHARE_OF_PAGE = 0.7


class Reading(NamedTuple):
    sure: list[Line]
    """In pixels, on the page turned upright."""
    doubts: bool


class Strip(NamedTuple):
    """A line that was found, and is yet to be read."""

    box: Box
    pixels: NDArray[Any]


def read_scan(image: Image.Image) -> Reading:
    """Tries the other way up if the page reads badly as it is."""
    if not (strips := _find_lines(image, 0)):
        return Reading([], doubts=False)
    sideways = sum(strip.box.height for strip in strips) > sum(strip.box.width for strip in strips)
    for degrees in (90, 270) if sideways else (0, 180):
        if reading := _read(_find_lines(image, degrees) if degrees else strips):
            return reading
    return Reading([], doubts=True)


def _find_lines(image: Image.Image, degrees: int) -> list[Strip]:
    engine = _engine()
    # The engine's own call would drop the lines in which it found no letters, and those need a warning most.
    pixels, scaling = engine.preprocess_img(engine.load_img(image.rotate(degrees, expand=True)))
    try:
        crops, found = engine.detect_and_crop(pixels, scaling)
    except RapidOCRError:  # It found no text.
        return []
    assert found.boxes is not None
    boxes = (Box(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()) for corners in found.boxes)
    return [strip for strip in map(Strip, boxes, crops) if strip.pixels.std(axis=(0, 1)).max() > FLAT_COLOUR]


def _read(strips: list[Strip]) -> Reading | None:
    """Gives up as soon as too much of the page has read badly."""
    tolerated_area = (1 - SURE_SHARE_OF_PAGE) * sum(strip.box.area for strip in strips)
    sure = []
    for box, pixels in strips:
        text, score = _read_line(pixels)
        if text and score >= SURE_LINE:
            sure.append(Line(text, box))
        elif (tolerated_area := tolerated_area - box.area) < 0:
            return None
    return Reading(sure, doubts=len(sure) < len(strips)) if sure else None


def _read_line(pixels: NDArray[Any]) -> tuple[str, float]:
    """One at a time, since a batch is padded to its longest line."""
    read = _engine().recognize_txt([pixels])
    assert read.txts is not None
    return read.txts[0].strip(), read.scores[0]


@cache
def _engine() -> RapidOCR:
    cv2.setNumThreads(1)
    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Det.limit_type": "max",
            "Det.limit_side_len": FINDING_SIDE_PIXELS,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )
