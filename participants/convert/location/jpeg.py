"""The parts of a JPEG that no viewer reads: comments, makers' own segments, and what follows the picture."""

import re

from docsaga.participants.convert.location.findings import Findings
from docsaga.participants.convert.location.texts import find_in_prose, names_a_position

FRAME = re.compile(rb"\xff\xd8\xff[\xdb\xe0-\xef\xfe]")
MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
"""One that ends a frame, or starts a segment with a length."""
END, COMMENT, APPLICATIONS = 0xD9, 0xFE, range(0xE0, 0xF0)
LENGTH_BYTES = 2
STANDARD_SEGMENT = re.compile(
    rb"JFIF\0|JFXX\0|Exif\0.(?:II\*|MM\0)|http://ns\.adobe\.com/xap/|ICC_PROFILE\0|MPF\0|urn:iso:|Photoshop |Adobe",
    re.DOTALL,
)
"""Viewers need these, and their own structure is searched. XMP's extension is cut into pieces, so it is private."""


def find_in_jpeg(content: bytes, found: Findings) -> None:
    """Further frames are previews, maps of depth or brightness, or the other half of a stereo pair."""
    if not FRAME.match(content):
        return
    position = 0
    while marker := MARKER.search(content, position):
        kind, start = marker[0][1], marker.end()
        if kind == END:
            following = FRAME.search(content, start)
            position = following.start() if following else len(content)
            _add_private(content, start, position, found)
            continue
        position = min(len(content), start + int.from_bytes(content[start : start + LENGTH_BYTES]))
        if kind == COMMENT:
            find_in_prose(content, start, position, found)
        elif kind in APPLICATIONS and not STANDARD_SEGMENT.match(content, start + LENGTH_BYTES):
            _add_private(content, start + LENGTH_BYTES, position, found)


def _add_private(content: bytes, start: int, end: int, found: Findings) -> None:
    if start < end:
        found.add_private(start, end, names_a_position(content[start:end]))
