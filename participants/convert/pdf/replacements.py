"""The replacement texts (ActualText) of a page's marked content.

PDFium gives one in place of what is drawn, though that may be covered, or say something else. So it is left with only
those of single glyphs, since some fonts have no other way to say what a glyph stands for.
"""

import codecs
import ctypes
import math
import unicodedata
from collections.abc import Collection, Iterable
from operator import itemgetter
from typing import Any

from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.objects import count_marks, handle_at, mark_of, pointer, unchecked

KEY = b"ActualText"
ENCODINGS = {codecs.BOM_UTF16_BE: "utf-16", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF8: "utf-8-sig"}
"""By how a string starts. Without such a mark, its letters are nearly those of Latin-1."""
CLUSTER_LETTERS = 3
"""A ligature, or a cluster of an Indic script, stands for no more."""
CLUSTER_CHARACTERS = 16
"""Such letters have no more with their marks."""
LIGATURE_EMS, CLUSTER_EMS = 1.3, 3.5
"""A Latin glyph is narrower than the first, and a syllable of Tamil than the second. What is wider is several."""

_type_of_parameter = unchecked(raw.FPDFPageObjMark_GetParamValueType, ctypes.c_int)


class Replacements:
    """Takes the others out of these text objects, which must happen before PDFium reads the page's text."""

    def __init__(self, addresses: Collection[int]) -> None:
        self.glyphs: set[int] = set()
        """The objects whose replacement PDFium still gives."""
        self._texts: dict[int, str] = {}
        """The others, by their marks."""
        self._marks: dict[int, int] = {}
        """The mark of each object whose replacement was taken out."""
        for mark, owners in _marked(addresses).items():
            text = _text_of(handle := ctypes.cast(mark, raw.FPDF_PAGEOBJECTMARK))
            if _is_cluster(text) and _ems(owners) < (LIGATURE_EMS if text.isascii() else CLUSTER_EMS):
                self.glyphs.update(owners)
            else:
                self._texts[mark] = "".join(text.split())
                self._marks |= dict.fromkeys(owners, mark)
                raw.FPDFPageObjMark_RemoveParam(handle_at(owners[0]), handle, KEY)

    def respelled(self, text: str, owners: Iterable[int]) -> str:
        """Takes the characters that show, and the object of each. Small capitals get the case of their replacement."""
        if not self._texts:
            return text
        places: dict[int, list[int]] = {}
        for at, owner in enumerate(owners):
            if owner in self._marks:
                places.setdefault(self._marks[owner], []).append(at)
        characters = list(text)
        for mark, own in places.items():
            if [text[at].lower() for at in own] == list(map(str.lower, self._texts[mark])):
                for at, character in zip(own, self._texts[mark], strict=True):
                    characters[at] = character
        return "".join(characters)


def _marked(addresses: Collection[int]) -> dict[int, list[int]]:
    """The objects in each mark that has a replacement."""
    found: dict[int, list[int]] = {}
    handles = list(map(pointer, addresses))
    for address, handle, count in filter(
        itemgetter(2), zip(addresses, handles, map(count_marks, handles), strict=True)
    ):
        for index in range(count):
            if _type_of_parameter(pointer(mark := mark_of(handle, ctypes.c_ulong(index))), KEY):
                found.setdefault(mark, []).append(address)
    return found


def _is_cluster(text: str) -> bool:
    """Whether one glyph may stand for it. None does for a number, though some stars may."""
    letters = sum(unicodedata.category(character)[0] in "LNP" for character in text)
    return len(text) <= CLUSTER_CHARACTERS and letters <= CLUSTER_LETTERS and not (letters > 1 and text.isdecimal())


def _ems(owners: list[int]) -> float:
    """The longer side of what these text objects draw."""
    boxes, edges = [], [ctypes.c_float() for _ in Box._fields]
    for handle in map(handle_at, owners):
        raw.FPDFPageObj_GetBounds(handle, *edges)
        boxes.append(Box(*(edge.value for edge in edges)))
    raw.FPDFPageObj_GetMatrix(handle, matrix := raw.FS_MATRIX())
    raw.FPDFTextObj_GetFontSize(handle, size := ctypes.c_float())
    box, em = bounding_box(boxes), abs(size.value) * math.hypot(matrix.c, matrix.d)
    return max(box.width, box.height) / em if em else math.inf


def _text_of(mark: Any) -> str:
    """PDFium's function for a string takes its bytes for UTF-8, which they seldom are."""
    raw.FPDFPageObjMark_GetParamBlobValue(mark, KEY, None, 0, size := ctypes.c_ulong())
    raw.FPDFPageObjMark_GetParamBlobValue(mark, KEY, buffer := (ctypes.c_ubyte * size.value)(), size.value, size)
    content = bytes(buffer)
    encoding = next((name for start, name in ENCODINGS.items() if content.startswith(start)), "latin-1")
    return content.decode(encoding, "replace")
