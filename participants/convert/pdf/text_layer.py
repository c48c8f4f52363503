"""Reads the words of a page from PDFium, with their places and fonts."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy
import pypdfium2
from numpy.typing import NDArray
from pypdfium2 import raw

from docsaga.participants.convert.fonts import BOLD_FONT, DINGBAT_FONT, ITALIC_FONT, MONOSPACED_FONT
from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.objects import pointer, unchecked
from docsaga.participants.convert.pdf.renderings import Mask
from docsaga.participants.convert.pdf.right_to_left import RIGHT_TO_LEFT
from docsaga.participants.convert.pdf.visibility import Characters
from docsaga.participants.convert.pdf.words import DESCENT, UNKNOWN, Font, Glyph, Word, lines_of, normalise_sizes

ITALIC_FLAG, BOLD_FLAG = 1 << 6, 1 << 18
SPACES = [9, 10, 11, 12, 13, 32, 0xA0, *range(0x2000, 0x200C), 0x202F, 0x3000, 0xFEFF]
SPELLED_OUT = {
    **dict.fromkeys(range(32), UNKNOWN),
    **dict.fromkeys([0x02, 0xAD, 0xFFFE], "-"),  # What PDFium gives for a hyphen at the end of a line.
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},  # Latin ligatures.
}
RAISED = str.maketrans("0123456789-\u2212", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
EXPONENT = re.compile("[-\u2212]?[0-9]+(?:,[0-9]+)*")
FRACTION = re.compile("([⁰¹²³⁴-⁹]+)([\u2044/])([0-9]+)")
FRACTIONS = {unicodedata.normalize("NFKC", sign): sign for sign in "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"}
ACCENTS = dict(zip("´`¨ˆ˜ˇ˚˘˙", "\u0301\u0300\u0308\u0302\u0303\u030c\u030a\u0306\u0307", strict=True))
SAMPLED_CHARACTERS = 100
NEARBY_WORDS = 20


Matrix = ctypes.c_float * 6
_code_of = unchecked(raw.FPDFText_GetUnicode, ctypes.c_uint)
_object_of = unchecked(raw.FPDFText_GetTextObject, ctypes.c_size_t)
_write_box = unchecked(raw.FPDFText_GetLooseCharBox, ctypes.c_int)
_write_ink_box = unchecked(raw.FPDFText_GetCharBox, ctypes.c_int)
_write_matrix = unchecked(raw.FPDFText_GetMatrix, ctypes.c_int)
_font_size_of = unchecked(raw.FPDFText_GetFontSize, ctypes.c_double)
_render_mode_of = unchecked(raw.FPDFTextObj_GetTextRenderMode, ctypes.c_int)
_font_of = unchecked(raw.FPDFTextObj_GetFont, ctypes.c_size_t)


class Run(NamedTuple):
    """What the characters of one text object share."""

    size: float
    font: Font
    rotation: int
    baseline: float
    invisible: bool
    pitch: float
    """The width of a letter, if the font seems to have only one."""


class TextLayer:
    def __init__(
        self,
        page: pypdfium2.PdfPage,
        to_view: pypdfium2.PdfMatrix,
        bounds: Box,
        find_hidden: Callable[[Characters], Mask] | None,
    ) -> None:
        self.hidden_boxes: list[Box] = []
        """Of the characters that `find_hidden` found, and that are in no word."""
        self._find_hidden = find_hidden
        self._text = page.get_textpage()
        self._handle = pointer(ctypes.cast(self._text.raw, ctypes.c_void_p).value)
        self._to_view = to_view.get()
        self._fonts: dict[int, tuple[Font, float]] = {}
        count = self._text.count_chars()
        self.unmapped_share = unmapped_share(self._text)
        self._invisible: set[Word] = set()
        found = [word for word in _joined(self._pieces(count)) if word.box.touches(bounds)]
        hidden = self._hidden(found, bounds)
        self.has_hidden_text = bool(hidden or self.hidden_boxes)
        self.words = _without_overprints([word for word in found if word not in hidden])
        self.is_mostly_invisible = 2 * len(self._invisible) > len(self.words) + 2 * len(hidden)
        if self.is_mostly_invisible:
            normalise_sizes(self.words)
        self._text.close()

    def _pieces(self, count: int) -> Iterator[tuple[Word, bool]]:
        """Each stretch of one text object that has no space or gap in it, and whether a space comes before it."""
        codes = numpy.fromiter(map(_code_of, repeat(self._handle), range(count)), numpy.uint32, count)
        drawn = numpy.flatnonzero(~numpy.isin(codes, SPACES) & (codes < 0x110000))
        if not len(drawn):
            return
        indexes = drawn.tolist()
        objects = numpy.fromiter(map(_object_of, repeat(self._handle), indexes), numpy.uint64, len(indexes))
        boxes = self._boxes(indexes)
        if self._find_hidden:
            words = numpy.cumsum(numpy.append(True, numpy.diff(drawn) > 1))
            hidden = self._find_hidden(Characters(boxes, objects, words, partial(self._ink_boxes, drawn)))
            if hidden.any():
                self.hidden_boxes = list(map(Box._make, boxes[hidden].tolist()))
                drawn, objects, boxes = drawn[~hidden], objects[~hidden], boxes[~hidden]
                if not (indexes := drawn.tolist()):
                    return
        text = codes[drawn].astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        gaps = numpy.maximum(*numpy.maximum(boxes[1:, :2] - boxes[:-1, 2:], boxes[:-1, :2] - boxes[1:, 2:]).T)
        spaced = numpy.diff(drawn) > 1
        breaks = spaced | (objects[1:] != objects[:-1]) | (gaps > 0.4 * (boxes[1:, 3] - boxes[1:, 1]))
        # PDFium makes up a space where the baseline moves, even between characters that touch.
        for at in numpy.flatnonzero(spaced & (gaps <= 0)).tolist():
            spaced[at] = not raw.FPDFText_IsGenerated(self._text, indexes[at] + 1)
        starts = numpy.flatnonzero(numpy.append(True, breaks))
        corners = numpy.minimum.reduceat(boxes[:, :2], starts), numpy.maximum.reduceat(boxes[:, 2:], starts)
        glyphs = list(map(Glyph, text, map(Box._make, boxes.tolist()))) if RIGHT_TO_LEFT.search(text) else []
        runs: dict[int, Run] = {}
        for start, end, owner, box, after_space in zip(
            starts.tolist(),
            [*starts[1:].tolist(), len(text)],
            objects[starts].tolist(),
            numpy.hstack(corners).tolist(),
            numpy.append(True, spaced)[starts].tolist(),
            strict=True,
        ):
            run = runs.get(owner) or runs.setdefault(owner, self._run(owner, indexes[start], box))
            size, font, rotation, baseline, invisible, pitch = run
            left, top, right, bottom = box
            if not rotation and top < baseline < bottom + size:  # Fonts misstate their own height.
                top, bottom = baseline - (1 - DESCENT) * size, baseline + DESCENT * size
            if pitch and abs((right - left) / (end - start) - pitch) < 0.03 * pitch and not invisible:
                font = font._replace(monospaced=True)
            word = Word(text[start:end], Box(left, top, right, bottom), size, font, rotation)
            if glyphs:
                word.glyphs = glyphs[start:end]
            if invisible:
                self._invisible.add(word)
            yield word, after_space

    def _boxes(self, indexes: list[int]) -> NDArray[numpy.float64]:
        buffer = ctypes.create_string_buffer(ctypes.sizeof(raw.FS_RECTF) * len(indexes))
        places = map(ctypes.byref, repeat(buffer), range(0, len(buffer), ctypes.sizeof(raw.FS_RECTF)))
        sum(map(_write_box, repeat(self._handle), indexes, places))
        return self._in_view(numpy.frombuffer(buffer.raw, numpy.float32))

    def _ink_boxes(self, drawn: NDArray[Any], chosen: NDArray[Any]) -> NDArray[numpy.float64]:
        size = ctypes.sizeof(ctypes.c_double)
        buffer = ctypes.create_string_buffer(4 * size * len(chosen))
        # PDFium gives the left, right, bottom and top.
        places = (map(ctypes.byref, repeat(buffer), range(size * at, len(buffer), 4 * size)) for at in (0, 2, 1, 3))
        sum(map(_write_ink_box, repeat(self._handle), drawn[chosen].tolist(), *places))
        return self._in_view(numpy.frombuffer(buffer.raw, numpy.float64))

    def _in_view(self, points: NDArray[Any]) -> NDArray[numpy.float64]:
        """Takes the x and y of two opposite corners of each box."""
        a, b, c, d, e, f = self._to_view
        points = numpy.nan_to_num(points).astype(float)
        x, y = points[::2], points[1::2]
        corners = numpy.column_stack([a * x + c * y + e, b * x + d * y + f])
        return numpy.hstack([numpy.minimum(corners[::2], corners[1::2]), numpy.maximum(corners[::2], corners[1::2])])

    def _run(self, owner: int, index: int, box: list[float]) -> Run:
        """`owner` is the address of the text object that the character at `index` belongs to."""
        _write_matrix(self._handle, index, matrix := Matrix())
        own_a, own_b, own_c, own_d, x, y = matrix[:]
        a, b, c, d, _, f = self._to_view
        size = _font_size_of(self._handle, index)
        across, down = own_a * a + own_b * c, own_a * b + own_b * d
        if not math.isfinite(across + down + size + own_c + own_d):  # A damaged number.
            return Run(max(box[3] - box[1], 0.1), Font(), 0, box[3], invisible=False, pitch=0)
        rotation = round(math.degrees(math.atan2(down * size, across * size)) / 10) * 10 % 360
        size = abs(size) * math.hypot(own_c, own_d)
        height = box[2] - box[0] if rotation in (90, 270) else box[3] - box[1]
        if rotation % 90 == 0 and not height / 4 < size < height * 2.5:  # A Type 3 font has a scale of its own.
            size = height
        mode = _render_mode_of(text_object := pointer(owner))
        font, pitch = self._font(_font_of(text_object))
        if mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE:
            font = font._replace(bold=True)
        baseline = x * b + y * d + f
        return Run(max(size, 0.1), font, rotation, baseline, mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE, pitch * size)

    def _font(self, address: int) -> tuple[Font, float]:
        if address not in self._fonts:
            handle = ctypes.cast(address, raw.FPDF_FONT)
            raw.FPDFFont_GetBaseFontName(handle, buffer := ctypes.create_string_buffer(256), len(buffer))
            name, flags = buffer.value.decode("latin-1"), max(0, raw.FPDFFont_GetFlags(handle))
            font = Font(
                bool(BOLD_FONT.search(name) or flags & BOLD_FLAG),
                bool(ITALIC_FONT.search(name) or flags & ITALIC_FLAG),
                bool(MONOSPACED_FONT.search(name)),
                bool(DINGBAT_FONT.search(name)),
            )
            self._fonts[address] = font, _pitch(handle)
        return self._fonts[address]

    def _hidden(self, words: list[Word], bounds: Box) -> set[Word]:
        """Invisible text is how a scan carries its words. It is junk if it runs off the page or over visible text."""
        if not self._invisible:
            return set()
        visible = numpy.array([word.box for word in words if word not in self._invisible]).reshape(-1, 4)
        x, y = (visible[:, :2] + visible[:, 2:]).T / 2
        return {
            word
            for word in self._invisible.intersection(words)
            if word.box.share_in(bounds) < 0.5
            or ((word.box.left < x) & (x < word.box.right) & (word.box.top < y) & (y < word.box.bottom)).any()
        }


def _pitch(font: Any) -> float:
    """The width that a narrow and a wide letter share, or 0. It may be only the default for letters that it lacks."""
    narrow, wide = ctypes.c_float(), ctypes.c_float()
    raw.FPDFFont_GetGlyphWidth(font, ord("i"), 1, narrow)
    raw.FPDFFont_GetGlyphWidth(font, ord("m"), 1, wide)
    return wide.value if narrow.value == wide.value and 0.45 < wide.value < 0.65 else 0


def unmapped_share(text: pypdfium2.PdfTextPage) -> float:
    """The share of the characters whose font has no Unicode mapping."""
    count = text.count_chars()
    sample = range(0, count, count // SAMPLED_CHARACTERS + 1)
    return sum(raw.FPDFText_HasUnicodeMapError(text, index) == 1 for index in sample) / max(1, len(sample))


def _joined(pieces: Iterator[tuple[Word, bool]]) -> list[Word]:
    words: list[Word] = []
    signs: list[tuple[Word, int]] = []
    for piece, after_space in pieces:
        if piece.glyphs and all(map(unicodedata.combining, piece.text)):
            signs.append((piece, len(words)))
            continue
        if words and len(words[-1].text) == 1 and _join_drop_capital(words[-1], piece):
            continue
        if not words or (after_space and not piece.rotation) or not _join(words[-1], piece):
            words.append(piece)
    for sign, position in signs:  # A vowel sign stands off the line, and may be drawn before its letter or after it.
        nearby = words[max(0, position - NEARBY_WORDS) : position + NEARBY_WORDS]
        if nearby:
            base = min(nearby, key=partial(_distance, sign))
            base.glyphs = [*base.glyphs, *sign.glyphs]
    for word in words:
        if not (word.text.isascii() and word.text.isprintable()):
            word.text = _spelled(word.text)
    return words


def _distance(one: Word, other: Word) -> float:
    intersection = one.box.intersection(other.box)
    return max(0, -intersection.width) + max(0, -intersection.height)


def _join_drop_capital(capital: Word, piece: Word) -> bool:
    is_large = (
        capital.text.isupper() and capital.size > 2 * piece.size and capital.box.intersection(piece.box).height > 0
    )
    if not is_large or piece.rotation or not -0.2 * capital.size < piece.box.left - capital.box.right < piece.size:
        return False
    capital.text, capital.size, capital.font = capital.text + piece.text, piece.size, piece.font
    capital.box = piece.box._replace(left=capital.box.left)
    return True


def _join(word: Word, piece: Word) -> bool:
    """Adds the piece to the word if it goes on from there."""
    if word.rotation != piece.rotation:
        return False
    em, intersection = max(word.size, piece.size), word.box.intersection(piece.box)
    if word.rotation:
        along, across = (
            (intersection.width, intersection.height)
            if word.rotation == 180
            else (intersection.height, intersection.width)
        )
        if along < -0.8 * em or across < (0.5 if word.rotation % 90 == 0 else -0.8) * em:
            return False
        word.text += (" " if along < -0.15 * em or word.rotation % 90 else "") + piece.text
    else:
        if intersection.width < -0.13 * em or intersection.height < 0.2 * min(word.size, piece.size):
            return False
        if piece.box.left < word.box.right - 0.7 * em and not word.glyphs:
            return False
        word.text = _with_exponent(word, piece)
        if piece.size < 0.9 * word.size:
            piece.box = piece.box._replace(top=word.box.top, bottom=word.box.bottom)
        elif word.size < 0.9 * piece.size:
            word.box = word.box._replace(top=piece.box.top, bottom=piece.box.bottom)
        if len(piece.text) > len(word.text) / 2:
            word.font = piece.font
    word.box, word.size = bounding_box([word.box, piece.box]), em
    word.glyphs = [*word.glyphs, *piece.glyphs]
    return True


def _with_exponent(word: Word, piece: Word) -> str:
    """Raised digits stay raised, or 10³ would become 103."""
    before, after = (
        one.text.translate(RAISED)
        if one.size < 0.9 * other.size
        and one.box.bottom < other.box.bottom - 0.25 * other.size
        and EXPONENT.fullmatch(one.text)
        else one.text
        for one, other in ((word, piece), (piece, word))
    )
    return before + after


def _spelled(text: str) -> str:
    # PDFium gives a character outside the basic plane as two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(SPELLED_OUT)
    text = re.sub(f"([{''.join(ACCENTS)}])([a-zA-Z])", _accented, text)
    return FRACTION.sub(_fraction, text)


def _accented(match: re.Match[str]) -> str:
    """TeX draws an accent and then its letter."""
    letter = unicodedata.normalize("NFC", match[2] + ACCENTS[match[1]])
    return letter if len(letter) == 1 and match[1] != "`" else match[0]


def _fraction(match: re.Match[str]) -> str:
    above = unicodedata.normalize("NFKC", match[1])
    if match[2] == "/" and match.start():  # As in 10³/4.
        return match[0]
    return FRACTIONS.get(f"{above}\u2044{match[3]}") or f"{' ' if match.start() else ''}{above}/{match[3]}"


def _without_overprints(words: list[Word]) -> list[Word]:
    """Some programs draw a word several times, a little apart, for bold type or a shadow."""
    kept: list[Word] = []
    for line in lines_of(words):
        kept.append(line[0])
        for word in line[1:]:
            last = kept[-1]
            if word.box.left < last.box.right - 0.2 * word.size and not word.glyphs:
                if word.text in last.text and word.box.share_in(last.box) > 0.6:
                    continue
                if last.text in word.text and last.box.share_in(word.box) > 0.6:
                    kept.pop()
            kept.append(word)
    return kept
