"""WebVTT in the strict form that Docling takes. Docling drops any other cue in silence, though players show it."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from docling_core.types.doc import DoclingDocument, TrackSource

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.notices import WarningCode

_TIME = r"(?:\d{1,6}:){1,2}\d{1,2}(?:[.,]\d{1,9})?"
TIMINGS = re.compile(rf"[ \t]*({_TIME})[ \t]*-->[ \t]*{_TIME}(?:[ \t].*)?")
BLANK_FIRST_LINE = re.compile(r"(\d[ \t]*-->.*\n)[ \t]+\n")
"""YouTube starts its cues with one, and there it does not end the cue."""
EMPTY_LINES = re.compile(r"\n\s*\n")
NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
TAG = re.compile(
    r"(</?(?:(?:[cbiu]|ruby|rt)(?:\.[^\s<>]*)?|(?:v|lang|font|span)(?:[. \t][^\n<>]*)?)>)" rf"|<{_TIME}>", re.IGNORECASE
)
KEYWORD = re.compile(r"^(?=NOTE|STYLE|REGION).", re.MULTILINE)
"""Docling takes even a cue's line that starts so for a comment."""


class _Cue(NamedTuple):
    start_milliseconds: int
    text: str


def normalised(text: str, context: Context) -> str:
    """Each cue gets a number as its identifier, by which it is found again. Its end is never delivered."""
    cues = sorted(filter(None, _cues(text)), key=lambda cue: cue.start_milliseconds)
    blocks = (
        f"{number}\n{_timestamp(start)} --> {_timestamp(start + 1)}\n{_payload(words)}"
        for number, (start, words) in enumerate(cues, 1)
    )
    return "\n\n".join([text.partition("\n")[0], *blocks]) + "\n"


def warn_of_lost_cues(text: str, document: DoclingDocument, context: Context) -> None:
    tracks = (source for item in document.texts for source in item.source if isinstance(source, TrackSource))
    for _ in range(sum(1 for _ in _cues(text)) - len({track.identifier for track in tracks})):
        context.notices.add(WarningCode.DOCLING_LEFT_OUT, "cues")


def _cues(text: str) -> Iterator[_Cue | None]:
    """The cues that have any text, and None for each block that is neither a cue nor a comment."""
    for block in EMPTY_LINES.split(BLANK_FIRST_LINE.sub(r"\1", text).strip()):
        lines = block.split("\n")
        starts = [(index, found[1]) for index, line in enumerate(lines) if (found := TIMINGS.fullmatch(line))]
        if NO_CUE.match(block) and not block.startswith("WEBVTT"):
            yield from (None for _ in starts)
            continue
        if not NO_CUE.match(block) and (not starts or starts[0][0] > 1):  # One line before a cue is its identifier.
            yield None
        ends = [*(index for index, _ in starts), len(lines)][1:]
        for (index, start), end in zip(starts, ends, strict=True):
            words = "\n".join(lines[index + 1 : end])
            if html.unescape(TAG.sub("", words)).strip():
                yield _Cue(_milliseconds(start), words)


def _milliseconds(time: str) -> int:
    whole, _, fraction = time.replace(",", ".").partition(".")
    seconds = sum(int(part) * 60**power for power, part in enumerate(reversed(whole.split(":"))))
    return 1000 * seconds + int(fraction[:3].ljust(3, "0"))


def _timestamp(milliseconds: int) -> str:
    minutes, seconds = divmod(milliseconds // 1000, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}.{milliseconds % 1000:03}"


def _payload(words: str) -> str:
    pieces = TAG.split(words)
    # Docling refuses an arrow even if it is escaped, so an empty span parts it.
    pieces[::2] = [re.sub("--(?=>|&gt;)", "--<c></c>", each.replace("<", "&lt;")) for each in pieces[::2]]
    # Without the space, Docling joins a line that ends in a tag to the next.
    payload = "".join(filter(None, pieces)).replace(">\n", "> \n")
    return KEYWORD.sub(lambda letter: f"&#{ord(letter[0])};", EMPTY_LINES.sub("\n", payload).strip())
