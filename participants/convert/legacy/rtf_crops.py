"""Finds how the pictures of an RTF file are cropped, which anydoc does not give."""

import re
from contextlib import suppress

from docsaga.participants.convert.context import Context
from docsaga.participants.convert.crops import Crop
from docsaga.participants.convert.legacy.office_art import FIXED_POINT_ONE

IS_CROPPED = re.compile(rb"\\piccrop[ltrb][1-9]|\\sn cropFrom")
PICTURE = re.compile(rb"\\pict(?![a-zA-Z])")
TOKEN = re.compile(rb"(?P<data>[^\\{}]+)|\\(?P<word>[a-zA-Z]+)(?P<value>-?\d{1,10})? ?|\\?.", re.DOTALL)
SHAPE_CROP = re.compile(rb"\\sn cropFrom(Left|Top|Right|Bottom)\}\s*\{\\sv (-?\d{1,10})")
SHAPE_PICTURE = re.compile(rb"\\sn pib\}\s*\{\\sv\s*\{\s*$")
NEXT_SHAPE = re.compile(rb"\\shp(?:inst|rslt|txt)|\\par\b|\Z")
SIDES = {b"Left": b"w", b"Top": b"h", b"Right": b"w", b"Bottom": b"h"}
"""With the letter of the length that each is a share of."""
TWIPS_PER_PIXEL = 15


def note_crops(content: bytes, context: Context) -> None:
    """Tells the document's pictures how each is cropped."""
    if not IS_CROPPED.search(content):
        return
    end = 0
    while found := PICTURE.search(content, end):
        before = content[end : found.start()]
        words, data, end = _picture_group(content, found.end())
        if SHAPE_PICTURE.search(before[-100:]) and (following := NEXT_SHAPE.search(content, end)):
            properties = before.rpartition(rb"\shpinst")[2] + content[end : following.start()]
        else:
            properties = content[found.end() : end]
        crop = _crop(words, dict(SHAPE_CROP.findall(properties)))
        context.pictures.note_crops(data, [crop])


def _picture_group(content: bytes, position: int) -> tuple[dict[bytes, int], bytes, int]:
    """Its control words, its picture, and where it ends."""
    words: dict[bytes, int] = {}
    digits: list[bytes] = []
    binary, depth = b"", 1
    while depth and (token := TOKEN.match(content, position)):
        position = token.end()
        depth += (token[0] == b"{") - (token[0] == b"}")
        if token["word"] == b"bin":
            binary = content[position : position + abs(int(token["value"] or 0))]
            position += len(binary)
        elif depth == 1 and token["word"]:
            words[token["word"]] = int(token["value"] or 0)
        elif depth == 1 and token["data"]:
            digits += token["data"].split()
    with suppress(ValueError):
        binary = binary or bytes.fromhex(b"".join(digits).decode())
    return words, binary, position


def _crop(words: dict[bytes, int], of_shape: dict[bytes, bytes]) -> Crop:
    if of_shape:
        return Crop(*(int(of_shape.get(side, 0)) / FIXED_POINT_ONE for side in SIDES))
    shares = []
    for side, length in SIDES.items():
        twips = words.get(b"pic%bgoal" % length) or words.get(b"pic" + length, 0) * TWIPS_PER_PIXEL
        shares.append(words.get(b"piccrop" + side[:1].lower(), 0) / twips if twips else 0)
    return Crop(*shares)
