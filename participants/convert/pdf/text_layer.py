"""Reads the words of a page from PDFium, with their places and fonts."""

import ctypes
import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy
import pypdfium2
from numpy.typing import NDArray
from pypdfium2 import raw

from docsaga.participants.convert.fonts import BOLD_FONT, DINGBAT_FONT, ITALIC_FONT, MONOSPACED_FONT
from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.letter_spacing import with_spaced_letters_joined
from docsaga.participants.convert.pdf.objects import pointer, unchecked
from docsaga.participants.convert.pdf.renderings import Mask
from docsaga.participants.convert.pdf.replacements import Replacements
from docsaga.participants.convert.pdf.spelling import KERNING_EMS, OVERLAP_EMS, whole_words, without_overprints
from docsaga.participants.convert.pdf.text_styles import render_mode_of
from docsaga.participants.convert.pdf.visibility import Characters
from docsaga.participants.convert.pdf.words import DESCENT, RIGHT_TO_LEFT, SPACE_EMS, Font, Glyph, Word, normalise_sizes

Floats = NDArray[numpy.float64]

ITALIC_FLAG, BOLD_FLAG = 1 << 6, 1 << 18
SPACES = [9, 10, 11, 12, 13, 32, 0xA0, *range(0x2000, 0x200C), 0x202F, 0x3000, 0xFEFF]
IS_SPACE = numpy.isin(numpy.arange(max(SPACES) + 2), SPACES)
MATHEMATICAL_FONT = re.compile(r"math|cm(?:mi|sy|ex)|ms[ab]m|mt-?extra|mt(?:mi|sy|ex)|[pt]x(?:mi|sy|ex)", re.IGNORECASE)
SYMBOL_FONT = re.compile(r"(?:\w{6}\+)?(symbol|opensymbol|wingdings)[- ]?(\d?)(?:mt|-?regular)?", re.IGNORECASE)
SAMPLED_CHARACTERS = 100
"""Enough to tell whether most of a page has a Unicode mapping."""
TOUCHING_SHARE = 0.04
"""Of their height. Characters that are nearer than this are apart only by rounding."""
BEARING_SHARE = 0.08
"""Of a glyph's height: about the space that it has at each side."""
ANGLE_STEP_DEGREES = 10
"""Angles are rounded to this, so that a scan's slightly skewed text layer counts as upright."""
SIZE_RATIOS = (0.25, 2.5)
"""A font's size lies between these multiples of the height of its characters, unless it has a scale of its own."""
MIN_SIZE_POINTS = 0.1
"""Distances are divided by sizes, so none may be zero."""
PITCH_EMS = (0.45, 0.65)
"""The letters of monospaced fonts are between these widths."""
PITCH_TOLERANCE = 0.03
"""The share by which rounding makes a word in such a font wider or narrower than its letters."""
OBJECT_STEP = 8
"""Characters between those whose object is asked for. Most objects are a word or a line."""
FONT_NAME_BYTES = 256
"""Twice what the standard allows."""

_code_of = unchecked(raw.FPDFText_GetUnicode, ctypes.c_uint)
_object_of = unchecked(raw.FPDFText_GetTextObject, ctypes.c_size_t)
_is_generated = unchecked(raw.FPDFText_IsGenerated, ctypes.c_int)
_is_unmapped = unchecked(raw.FPDFText_HasUnicodeMapError, ctypes.c_int)
_write_box = unchecked(raw.FPDFText_GetLooseCharBox, ctypes.c_int)
_write_ink_box = unchecked(raw.FPDFText_GetCharBox, ctypes.c_int)
_write_matrix = unchecked(raw.FPDFText_GetMatrix, ctypes.c_int)
_font_size_of = unchecked(raw.FPDFText_GetFontSize, ctypes.c_double)
_font_of = unchecked(raw.FPDFTextObj_GetFont, ctypes.c_size_t)


class Runs(NamedTuple):
    """What the characters of one text object share. Each array has a row for each object."""

    sizes: Floats
    rotations: NDArray[Any]
    baselines: Floats
    fonts: NDArray[Any]
    """Their addresses."""
    modes: NDArray[Any]

    def at(self, rows: NDArray[Any]) -> "Runs":
        return Runs(*(column[rows] for column in self))


class TextLayer:
    def __init__(
        self,
        page: pypdfium2.PdfPage,
        to_view: pypdfium2.PdfMatrix,
        bounds: Box,
        replacements: Replacements,
        find_hidden: Callable[[Characters], Mask] | None,
    ) -> None:
        self.hidden_boxes: list[Box] = []
        """Of the characters that `find_hidden` found, and that are in no word."""
        self._replacements, self._find_hidden = replacements, find_hidden
        self._character_boxes: Floats = numpy.empty((0, len(Box._fields)))
        self._text = page.get_textpage()
        self._handle = pointer(ctypes.cast(self._text.raw, ctypes.c_void_p).value)
        self._to_view = to_view.get()
        count = self._text.count_chars()
        self.unmapped_share = unmapped_share(self._text)
        self._invisible: set[Word] = set()
        self._after_spaces: dict[Word, int] = {}
        """Each piece that PDFium has a space before, with the index of its first character."""
        found = [word for word in whole_words(self._pieces(count)) if word.box.touches(bounds)]
        hidden = self._hidden(found, bounds)
        self.has_hidden_text = bool(hidden or self.hidden_boxes)
        shown = without_overprints([word for word in found if word not in hidden] if hidden else found)
        self.words = with_spaced_letters_joined(shown, self._follows_space, self._widest_gap)
        """In the order in which they are drawn."""
        self.is_mostly_invisible = 2 * len(self._invisible) > len(self.words) + 2 * len(hidden)
        if self.is_mostly_invisible:
            normalise_sizes(self.words)
        self._text.close()

    def count_in(self, box: Box) -> int:
        """How many characters that are not hidden have their centre in it."""
        return len(self._characters_in(box))

    def _characters_in(self, box: Box) -> Floats:
        x, y = (self._character_boxes[:, :2] + self._character_boxes[:, 2:]).T / 2
        found: Floats = self._character_boxes[(box.left < x) & (x < box.right) & (box.top < y) & (y < box.bottom)]
        return found

    def _widest_gap(self, word: Word) -> float:
        boxes = self._characters_in(word.box)
        return float((boxes[1:, 0] - boxes[:-1, 2]).max(initial=0))

    def _pieces(self, count: int) -> Iterable[tuple[Word, bool]]:
        """Each stretch of one type that has no space or gap in it, and whether a space comes before it."""
        codes = numpy.fromiter(map(_code_of, repeat(self._handle), range(count)), numpy.uint32, count)
        drawn = numpy.flatnonzero(~IS_SPACE.take(codes, mode="clip") & (codes <= sys.maxunicode))
        if not len(drawn):
            return []
        indexes = drawn.tolist()
        text = codes[drawn].astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        is_reordered = not text.isascii() and RIGHT_TO_LEFT.search(text) is not None
        objects = self._objects(drawn, 1 if is_reordered else OBJECT_STEP)
        boxes = self._boxes(indexes)
        if self._find_hidden:
            words = numpy.cumsum(numpy.append(True, numpy.diff(drawn) > 1))
            hidden = self._find_hidden(Characters(boxes, objects, words, partial(self._ink_boxes, drawn)))
            if hidden.any():
                self.hidden_boxes = list(map(Box._make, boxes[hidden].tolist()))
                drawn, objects, boxes = drawn[~hidden], objects[~hidden], boxes[~hidden]
                if not (text := "".join(compress(text, ~hidden))):
                    return []
        text = self._replacements.respelled(text, objects)
        if self._replacements.glyphs:  # PDFium gives these the bounds of their ink.
            is_replaced = numpy.isin(objects, numpy.array(list(self._replacements.glyphs), numpy.uint64))
            boxes[:, ::2] += numpy.outer(is_replaced * (boxes[:, 3] - boxes[:, 1]), (-BEARING_SHARE, BEARING_SHARE))
        self._character_boxes = boxes
        glyphs = list(map(Glyph, text, map(Box._make, boxes.tolist()))) if is_reordered else []
        gaps = numpy.maximum(*numpy.maximum(boxes[1:, :2] - boxes[:-1, 2:], boxes[:-1, :2] - boxes[1:, 2:]).T)
        heights = boxes[1:, 3] - boxes[1:, 1]
        spaced = numpy.diff(drawn) > 1
        # PDFium makes up a space where the baseline moves, and between all letters of a page that seems vertical.
        at_line_end = codes[drawn[:-1] + 1] == ord("\r")
        touching = numpy.flatnonzero(spaced & (gaps <= numpy.where(at_line_end, KERNING_EMS, TOUCHING_SHARE) * heights))
        spaced[touching] = [not _is_generated(self._handle, index) for index in (drawn[touching] + 1).tolist()]
        opens_run = numpy.append(True, objects[1:] != objects[:-1])
        firsts = numpy.flatnonzero(opens_run)
        runs = self._runs(objects[firsts].tolist(), drawn[firsts].tolist(), boxes[firsts])
        breaks = numpy.append(True, spaced | (gaps > SPACE_EMS * heights))
        breaks[firsts[1:]] |= True if glyphs else ~_goes_on(runs, boxes[firsts[1:], 0] - boxes[firsts[1:] - 1, 2])
        starts = numpy.flatnonzero(breaks)
        spans = list(map(slice, starts.tolist(), [*starts[1:].tolist(), len(text)]))
        corners = numpy.minimum.reduceat(boxes[:, :2], starts), numpy.maximum.reduceat(boxes[:, 2:], starts)
        own_runs = runs.at(numpy.cumsum(opens_run)[starts] - 1)
        narrowest = numpy.minimum.reduceat(boxes[:, 2] - boxes[:, 0], starts)
        texts = [text[span] for span in spans]
        pieces = self._words(texts, numpy.hstack(corners), narrowest, own_runs, objects[starts])
        for piece, span in zip(pieces, spans, strict=True) if glyphs else ():
            piece.glyphs = glyphs[span]
        after_space = numpy.append(True, spaced)[starts].tolist()
        self._after_spaces = dict(compress(zip(pieces, drawn[starts].tolist(), strict=True), after_space))
        return zip(pieces, after_space, strict=True)

    def _follows_space(self, word: Word) -> bool:
        """Whether the file itself has a space before it, and not only a gap."""
        return word in self._after_spaces and not _is_generated(self._handle, self._after_spaces[word] - 1)

    def _words(
        self, texts: list[str], boxes: Floats, narrowest: Floats, runs: Runs, owners: NDArray[Any]
    ) -> list[Word]:
        """`narrowest` is the width of each one's narrowest character."""
        sizes, rotations, baselines, addresses, modes = runs
        # Fonts misstate their own height.
        on_line = (rotations == 0) & (boxes[:, 1] < baselines) & (baselines < boxes[:, 3] + sizes)
        boxes[on_line, 1::2] = (baselines[:, None] + numpy.outer(sizes, (DESCENT - 1, DESCENT)))[on_line]
        known = {address: _font(address) for address in set(addresses.tolist())}
        fonts, pitches = map(list, zip(*map(known.__getitem__, addresses.tolist()), strict=True))
        is_invisible = modes == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        if any(pitches):
            pitch, mean = numpy.array(pitches) * sizes, (boxes[:, 2] - boxes[:, 0]) / list(map(len, texts))
            has_pitch = numpy.maximum(abs(mean - pitch), pitch - narrowest) < PITCH_TOLERANCE * pitch
            # The digits of most fonts are equally wide, so only its words show that a font is monospaced.
            letters = numpy.array([len(text) * text[0].isalpha() for text in texts] if has_pitch.any() else 0)
            rows = numpy.unique(addresses, return_inverse=True)[1]
            has_pitch &= (numpy.bincount(rows, letters * has_pitch) > numpy.bincount(rows, letters * ~has_pitch))[rows]
            for at in numpy.flatnonzero(has_pitch & ~is_invisible).tolist():
                fonts[at] = fonts[at] if fonts[at].monospaced else fonts[at]._replace(monospaced=True)
        for at in numpy.flatnonzero(modes == raw.FPDF_TEXTRENDERMODE_FILL_STROKE).tolist():
            fonts[at] = fonts[at]._replace(bold=True)
        places = map(tuple.__new__, repeat(Box), boxes.tolist())  # `Box._make` would take three times as long.
        words = list(map(Word, texts, places, sizes.tolist(), fonts, rotations.tolist(), owners.tolist()))
        self._invisible.update(words[at] for at in numpy.flatnonzero(is_invisible).tolist())
        return words

    def _objects(self, drawn: NDArray[Any], step: int) -> NDArray[Any]:
        """The address of each character's text object. Those between two of one object are of it too.

        That does not hold where PDFium has reordered right-to-left text.
        """

        def asked(indexes: NDArray[Any]) -> NDArray[Any]:
            return numpy.fromiter(map(_object_of, repeat(self._handle), indexes.tolist()), numpy.uint64, len(indexes))

        samples = asked(numpy.append(drawn[::step], drawn[-1]))
        objects = samples[:-1].repeat(step)[: len(drawn)]
        is_unsure = (samples[:-1] != samples[1:]).repeat(step)[: len(drawn)]
        objects[is_unsure] = asked(drawn[is_unsure])
        return objects

    def _boxes(self, indexes: list[int]) -> Floats:
        return self._in_view(self._written(_write_box, raw.FS_RECTF, indexes))

    def _written(self, write: Callable[..., int], structure: Any, indexes: list[int]) -> NDArray[numpy.float32]:
        """The numbers of the structures that a function writes for these characters, one after another."""
        buffer = ctypes.create_string_buffer(ctypes.sizeof(structure) * len(indexes))
        places = map(ctypes.byref, repeat(buffer), range(0, len(buffer), ctypes.sizeof(structure)))
        sum(map(write, repeat(self._handle), indexes, places))
        return numpy.frombuffer(buffer.raw, numpy.float32)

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
        points = (points if numpy.isfinite(points).all() else numpy.nan_to_num(points)).astype(float)
        x, y = points[::2], points[1::2]
        corners = numpy.column_stack([a * x + c * y + e, b * x + d * y + f])
        return numpy.hstack([numpy.minimum(corners[::2], corners[1::2]), numpy.maximum(corners[::2], corners[1::2])])

    def _runs(self, owners: list[int], indexes: list[int], boxes: Floats) -> Runs:
        """Takes the address of each text object, and the index and box of its first character.

        Each question is put to all at once, since a browser makes an object of nearly every letter.
        """
        matrices = self._written(_write_matrix, raw.FS_MATRIX, indexes).astype(float).reshape(len(owners), -1)
        sizes = numpy.fromiter(map(_font_size_of, repeat(self._handle), indexes), float, len(owners))
        is_damaged = ~(numpy.isfinite(matrices).all(axis=1) & numpy.isfinite(sizes))
        matrices[is_damaged], sizes[is_damaged] = 0, 0
        own_a, own_b, own_c, own_d, x, y = matrices.T
        a, b, c, d, _, f = self._to_view
        angles = numpy.degrees(numpy.arctan2((own_a * b + own_b * d) * sizes, (own_a * a + own_b * c) * sizes))
        rotations = numpy.round(angles / ANGLE_STEP_DEGREES).astype(int) * ANGLE_STEP_DEGREES % 360
        rotations[is_damaged] = 0
        sizes = abs(sizes) * numpy.hypot(own_c, own_d)
        heights = numpy.where(rotations % 180 == 90, boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])
        least, most = SIZE_RATIOS
        has_own_scale = (rotations % 90 == 0) & ((sizes <= least * heights) | (sizes >= most * heights))
        handles = list(map(pointer, owners))
        return Runs(
            numpy.maximum(numpy.where(has_own_scale, heights, sizes), MIN_SIZE_POINTS),
            rotations,
            numpy.where(is_damaged, boxes[:, 3], x * b + y * d + f),
            numpy.fromiter(map(_font_of, handles), numpy.uint64, len(owners)),
            numpy.fromiter(map(render_mode_of, handles), int, len(owners)),
        )

    def _hidden(self, words: list[Word], bounds: Box) -> set[Word]:
        """Invisible text is how a scan carries its words. It is junk if it runs off the page or over visible text."""
        if not self._invisible:
            return set()
        visible = numpy.array([word.box for word in words if word not in self._invisible]).reshape(-1, 4)
        x, y = (visible[:, :2] + visible[:, 2:]).T / 2
        return {
            word
            for word in self._invisible.intersection(words)
            if not bounds.contains_centre_of(word.box)
            or ((word.box.left < x) & (x < word.box.right) & (word.box.top < y) & (y < word.box.bottom)).any()
        }


def _goes_on(runs: Runs, gaps: Floats) -> Mask:
    """Whether each run but the first goes on with the word of the one before, in just the same type."""
    sizes = runs.sizes[1:]
    touches = (runs.rotations[1:] == 0) & (gaps < KERNING_EMS * sizes) & (gaps > -OVERLAP_EMS * sizes)
    found: Mask = numpy.logical_and.reduce([touches, *(column[1:] == column[:-1] for column in runs)])
    return found


def _font(address: int) -> tuple[Font, float]:
    """With its pitch."""
    handle = ctypes.cast(address, raw.FPDF_FONT)
    raw.FPDFFont_GetBaseFontName(handle, buffer := ctypes.create_string_buffer(FONT_NAME_BYTES), len(buffer))
    name, flags = buffer.value.decode("latin-1"), max(0, raw.FPDFFont_GetFlags(handle))
    symbols = SYMBOL_FONT.fullmatch(name)
    font = Font(
        bool(BOLD_FONT.search(name) or flags & BOLD_FLAG),
        bool(ITALIC_FONT.search(name) or flags & ITALIC_FLAG),
        bool(MONOSPACED_FONT.search(name)),
        bool(DINGBAT_FONT.search(name)),
        bool(MATHEMATICAL_FONT.search(name)),
        " ".join(symbols.groups()).strip().lower() if symbols else "",
    )
    return font, _pitch(handle)


def _pitch(font: Any) -> float:
    """The width that a narrow and a wide letter share, or 0. It may be only the default for letters that it lacks."""
    narrow, wide = ctypes.c_float(), ctypes.c_float()
    raw.FPDFFont_GetGlyphWidth(font, ord("i"), 1, narrow)
    raw.FPDFFont_GetGlyphWidth(font, ord("m"), 1, wide)
    return wide.value if narrow.value == wide.value and PITCH_EMS[0] < wide.value < PITCH_EMS[1] else 0


def unmapped_share(text: pypdfium2.PdfTextPage) -> float:
    """The share of the characters whose font has no Unicode mapping."""
    count = text.count_chars()
    sample = range(0, count, count // SAMPLED_CHARACTERS + 1)
    return list(map(_is_unmapped, repeat(text.raw), sample)).count(1) / max(1, len(sample))
