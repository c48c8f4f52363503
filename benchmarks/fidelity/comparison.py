"""Compares a conversion with what each feature of its document must give."""

import re
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from math import dist
from typing import NamedTuple

from PIL import Image

from benchmarks.fidelity.features import COLOURS, Generated
from docsaga.participants.convert.result import Conversion

PAGE_MARKER = re.compile(r"(?m)^ *<!-- page \d+ -->\n\n?")
NOTE = re.compile(r"(?m)^\[\^([\w-]+)\]: (.*)\n?")
NOTE_REFERENCE = re.compile(r"\[\^([\w-]+)\]")
PICTURE = re.compile(r"\]\(pictures/([\w.]+)\)")
SPACES = re.compile(r"(?<=\S)[ \t\xa0]+")
SAME_TEXT = str.maketrans(
    {"µ": "μ"}
    | {sign: f"<sup>{digit}</sup>" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {sign: f"<sub>{digit}</sub>" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")}
)
BITMAPS = ("PNG", "JPEG", "GIF", "BMP", "WEBP")
SAMPLE_PIXELS = (16, 16)
MAX_COLOUR_DISTANCE = 60
"""In RGB. JPEG moves a plain colour by far less, and no two of ours are so near."""
EXCERPT_CHARACTERS = 400


class Difference(NamedTuple):
    feature: str
    fault: str
    excerpt: str
    """The feature's part of the Markdown."""
    is_leak: bool


def normalised(conversion: Conversion) -> str:
    """The Markdown without what may differ between formats.

    Page markers go, a note stands in place of its label, and a picture's colours stand in place of its address.
    """
    markdown = PAGE_MARKER.sub("", conversion.markdown)
    notes = dict(NOTE.findall(markdown))
    colours = {picture.name: _colours(picture.content) for picture in conversion.pictures}
    markdown = NOTE_REFERENCE.sub(lambda found: f"[^{notes.get(found[1], '')}]", NOTE.sub("", markdown))
    markdown = PICTURE.sub(lambda found: f"]({colours.get(found[1])})", markdown)
    return SPACES.sub(" ", markdown).translate(SAME_TEXT)


def _colours(content: bytes) -> str:
    try:
        image = Image.open(BytesIO(content), formats=BITMAPS).convert("RGB")
    except OSError:
        return "vector"
    sample = image.resize(SAMPLE_PIXELS, Image.Resampling.NEAREST).tobytes()
    pixels = {tuple(sample[start : start + 3]) for start in range(0, len(sample), 3)}
    found = (name for name, colour in COLOURS.items() if any(dist(colour, p) < MAX_COLOUR_DISTANCE for p in pixels))
    return "+".join(found) or "other"


def differences(document: Generated, conversion: Conversion) -> Iterator[Difference]:
    markdown = normalised(conversion)
    readings = [markdown, *_without_page_breaks(conversion.markdown, markdown)]
    # What is hidden must not be in a note or a picture that nothing refers to, either.
    everything = " ".join([conversion.markdown, *(_colours(picture.content) for picture in conversion.pictures)])
    warnings = {warning.code for warning in conversion.warnings}
    starts = sorted(markdown.rfind(label) for label in document.labels.values())
    for feature, expected in document.features.items():
        leaks = [f"shows {text!r}" for text in expected.never if text in everything]
        missing = (pattern for pattern in expected.shows if not any(re.search(pattern, each) for each in readings))
        faults = [f"lacks {_readable(pattern)!r}" for pattern in missing]
        if expected.warning and expected.warning not in warnings:
            faults.append(f"lacks the warning {expected.warning}")
        if leaks or faults:
            start = markdown.rfind(document.labels[feature])
            end = next((each for each in starts if each > start), len(markdown))
            excerpt = markdown[start:end][:EXCERPT_CHARACTERS] if start >= 0 else ""
            yield Difference(feature, "; ".join(leaks or faults), excerpt, bool(leaks))


def _without_page_breaks(original: str, markdown: str) -> list[str]:
    """A page of a PDF may end inside a feature, and put its footer and the next header there.

    Gives the Markdown without them, and with a break between lists in their place, since they serve as one.
    """
    pages = len(PAGE_MARKER.findall(original))
    running = [re.escape(block) for block, count in Counter(markdown.split("\n\n")).items() if count > pages / 2 > 1]
    if not running:
        return []
    return [re.sub(rf"(?:(?:{'|'.join(running)})\n\n)+", between, markdown) for between in ("", "<!-- -->\n\n")]


def _readable(pattern: str) -> str:
    return re.sub(r"\\(\W)", r"\1", pattern, flags=re.DOTALL)
