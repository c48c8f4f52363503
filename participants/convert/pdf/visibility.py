"""Finds the characters of a page that its reader does not see.

Sizes and the marks for redaction settle it for some. For the others, places, colours and the order of painting tell
which may be hidden. Most pages have none. The rest are rendered with and without that text, and a character is
hidden if it changes nothing.
"""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy
import pypdfium2

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.covers import DARK, ON_TOP, Cover
from docsaga.participants.convert.pdf.objects import Layer, PageObjects
from docsaga.participants.convert.pdf.renderings import Boxes, Integers, Mask, Pixels, Rendering
from docsaga.participants.convert.pdf.text_styles import TextStyles
from docsaga.participants.convert.pdf.tiny_text import in_runs, too_small

GRID_CELLS = 400
"""Along the page's longer side, in the maps of what lies where. A cell is then smaller than a letter."""
WHITE = (255, 255, 255)
ALIKE = 24
"""Out of 255. Text that differs more from its background can be seen."""
ROUGHLY_ALIKE = 2 * ALIKE
"""The same, for a background whose colour a rough rendering has blurred."""
LETTER_PIXELS = 16
"""The height at which the smallest text is rendered, so that each stroke has a pixel."""
SCALES = (1.5, 4)
"""The fewest and the most pixels to a point: enough for the thin strokes of large type, and for small print."""
MAX_PASSES = 8
"""Each is a rendering, and a bit of a byte. Text is seldom piled higher."""
COPY_DISTANCE = 5
"""PDFium leaves out of the text an object that repeats one of so many before it."""
COPY_SHARE = 0.5
"""Of their boxes. A copy that is shifted for a shadow still overlaps by more."""
PROBED_CHARACTERS = 3
"""Of a form. One or two may be signs that paint little."""
MAX_PROBED_FORMS = 8
"""With more, one rendering of all their text is quicker."""
GLYPH_POINTS = 0.02
"""The bounds of a glyph that its font lacks are no wider or higher."""
NEIGHBOUR_SHARE = 1 / 3
"""Of a text object's height. The boxes of neighbours reach so far into each other, and that is no overlap."""
MARKED_SHARE = 1 / 3
"""Of a character's box. The mark for the redaction of the next line or word covers less."""
MAX_STAMP_CHARACTERS = 200
"""A scanner or a court may type this much onto a scan."""
SCAN_SHARE = 0.5
"""Of the page. A scan's image covers more, and a patch on it less."""
PRINTED_SHARE = 1 / 3
"""Of a word's characters. OCR places words loosely, but more than this lie on the word's print."""
TRANSCRIBED_SHARE = 0.5
"""Of a page's unseen characters. If more are unpainted or lie on print, they are the text layer of a scan."""
CORE_MARGIN = 0.3
"""Of a line's height, above its small letters and below them."""
BLOT_CHARACTERS = 3
"""So many in a row have no print where a box hides part of a word."""
INK = 32
"""Out of 255. Print differs from its paper by more."""
SHOWN_CORRELATION = 0.7
"""Between the pixels with an annotation and without it. A tint keeps it near 1, and a cover near 0."""
SCAN_SCALE, BACKDROP_SCALE = 1.25, 0.5
"""Pixels to a point: enough to tell print from paper, and to tell the colour behind a letter."""
BACKDROP_MARGIN_PIXELS = 2
"""The outermost pixels of a rendering are blurred with white."""


class Characters(NamedTuple):
    """Those of a page that are not spaces."""

    boxes: Boxes
    """As high as the line."""
    owners: Integers
    """The address of each one's text object."""
    words: Integers
    """The number of each one's word."""
    ink_boxes: Callable[[Integers], Boxes]
    """The bounds of the glyphs of some."""


class Visibility:
    def __init__(
        self,
        characters: Characters,
        objects: PageObjects,
        covers: list[Cover],
        bounds: Box,
        rendering: Callable[[Box, float], Rendering],
    ) -> None:
        self._characters, self._objects = characters, objects
        self._covers = [cover for cover in covers if not cover.is_redaction]
        self._redactions = [cover.box for cover in covers if cover.is_redaction]
        self._bounds, self._rendering = bounds, rendering
        self._centres = (characters.boxes[:, :2] + characters.boxes[:, 2:]) / 2
        self._cell_points = max(bounds.width, bounds.height, 1) / GRID_CELLS
        starts = numpy.flatnonzero(numpy.append(True, characters.owners[1:] != characters.owners[:-1]))
        self._addresses, runs = numpy.unique(characters.owners[starts], return_inverse=True)
        self._owners = runs.repeat(numpy.diff(starts, append=len(characters.owners)))
        """For each character, the place of its object in `_addresses`."""
        self._styles = styles = self._styles_of(self._addresses.tolist())
        is_unpainted, is_unusual = styles.is_unpainted, styles.is_unusual
        if is_unpainted.any():
            copied = [text for text, copies in self._copies.items() if not self._styles_of(copies).is_unpainted.all()]
            has_painted_copy = is_unpainted & numpy.isin(self._addresses, numpy.array(copied, numpy.uint64))
            is_unusual, is_unpainted = is_unusual | has_painted_copy, is_unpainted & ~has_painted_copy
        self._orders, self._forms = styles.orders[self._owners], styles.forms[self._owners]
        self._colours = styles.colours.take(self._owners, axis=0)
        self._is_unpainted: Mask = is_unpainted[self._owners]
        self._is_unusual: Mask = is_unusual[self._owners]

    def hidden(self) -> Mask:
        boxes, owners, _, ink_boxes = self._characters
        left, top, right, bottom = boxes.T
        is_outside = (right < 0) | (bottom < 0) | (left > self._bounds.right) | (top > self._bounds.bottom)
        is_tiny = too_small(boxes, owners, ink_boxes, self._objects.graphics, self._bounds)
        is_clipped = self._styles.clipped(self._centres, self._owners)
        orders, colours, is_plain = self._topmost
        is_alike = _contrast(colours, self._colours) <= ALIKE
        is_covered = orders > self._orders
        is_painted = ~(self._is_unpainted | is_outside | is_tiny)
        suspects = is_painted & (is_clipped | is_covered | (is_plain & is_alike) | self._is_unusual)
        suspects |= self._like_their_backdrop(is_painted & ~is_plain & ~suspects)
        suspects |= self._in_hidden_forms(is_painted & ~suspects)
        # A font that this machine lacks paints nothing here, but does for its reader.
        is_surely_hidden = is_clipped | (is_plain & (is_covered | is_alike))
        unseen = self._unseen(suspects, is_surely_hidden) | ~(is_painted | is_outside)
        hidden: Mask = is_outside | (unseen & ~self._transcribes(unseen))
        return hidden | self._marked() if self._redactions else hidden

    def _styles_of(self, addresses: list[int]) -> TextStyles:
        return TextStyles(self._objects, addresses, Layer(pypdfium2.PdfMatrix().get(), self._bounds))

    def _marked(self) -> Mask:
        """The characters that are marked for redaction, whether or not the mark paints anything."""
        boxes, words = self._characters.boxes, self._characters.words
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
        marked = numpy.zeros(len(boxes), bool)
        for mark in numpy.array(self._redactions):
            shared = numpy.minimum(boxes[:, 2:], mark[2:]) - numpy.maximum(boxes[:, :2], mark[:2])
            marked |= shared.clip(0).prod(axis=1) > MARKED_SHARE * areas
            marked |= ((mark[:2] <= self._centres) & (self._centres <= mark[2:])).all(axis=1)
        # A scan's text layer may stick out of the print that was marked.
        is_mostly_marked = (numpy.bincount(words, marked) > numpy.bincount(words, ~marked))[words]
        found: Mask = marked | (is_mostly_marked & self._is_unpainted)
        return found

    @cached_property
    def _copies(self) -> dict[int, list[int]]:
        """The objects that paint a text object's characters again. One may show where the first is covered."""
        copies: dict[int, list[int]] = {}
        texts, read = self._objects.texts, set(self._addresses.tolist())
        recent: deque[int] = deque(maxlen=COPY_DISTANCE)
        for address, (_, layer) in texts.items():
            if address in read:
                recent.append(address)
            elif (box := self._objects.box(address, layer)) and box.area:
                for text in recent:
                    other = self._objects.box(text, texts[text][1])
                    if other and min(box.share_in(other), other.share_in(box)) > COPY_SHARE:
                        copies.setdefault(text, []).append(address)
        return copies

    def _with_copies(self, owners: Integers) -> list[int]:
        addresses = self._addresses[list(set(owners.tolist()))].tolist()
        return [each for address in addresses if address for each in (address, *self._copies.get(address, ()))]

    @cached_property
    def _topmost(self) -> tuple[Integers, Integers, Mask]:
        """For each character, the order and colour of the last cover at its place, and whether that colour is known."""
        table = [(-1, *WHITE, True)]
        table += [(cover.order, *(cover.colour or WHITE)[:3], bool(cover.colour)) for cover in self._covers]
        found = numpy.array(table).take(self._last_of(self._covers), axis=0)
        return found[:, 0], found[:, 1:4], found[:, 4] > 0

    def _last_of(self, covers: list[Cover]) -> Integers:
        """For each character, the number from 1 of the last of these covers that reaches its centre, or 0."""
        if not covers:
            return numpy.zeros(len(self._centres), int)
        grid = numpy.zeros((GRID_CELLS + 1, GRID_CELLS + 1), numpy.int32)
        cells = self._cells(numpy.array([cover.box for cover in covers]))
        for number, (left, top, right, bottom) in enumerate(cells.tolist(), 1):
            grid[top : bottom + 1, left : right + 1] = number
        x, y = self._cells(self._centres).T
        found: Integers = grid[y, x]
        return found

    def _cells(self, points: Boxes) -> Integers:
        return numpy.clip(points / self._cell_points, 0, GRID_CELLS).astype(int)

    def _like_their_backdrop(self, candidates: Mask) -> Mask:
        """For text on a picture or a shading, whose colour only a rough rendering tells."""
        if candidates.any():
            centres = self._centres[candidates]
            around = numpy.hstack([centres - (margin := BACKDROP_MARGIN_PIXELS / BACKDROP_SCALE), centres + margin])
            rendering = self._rendering(_bounds(around), BACKDROP_SCALE).only_at(around)
            colours = rendering.colours_at(rendering.without(self._objects.texts), centres)
            candidates[candidates] = _contrast(colours, self._colours[candidates]) <= ROUGHLY_ALIKE
        return candidates

    def _in_hidden_forms(self, candidates: Mask) -> Mask:
        """PDFium does not tell whether a form is in a layer that is switched off. A few of its letters do."""
        in_forms = candidates & (self._forms > 0)
        if not in_forms.any() or len(forms := numpy.unique(self._forms[in_forms])) > MAX_PROBED_FORMS:
            return in_forms
        for form in forms:
            members = in_forms & (self._forms == form)
            probe = numpy.zeros_like(members)
            probe[numpy.flatnonzero(members)[:PROBED_CHARACTERS]] = True
            if not self._unseen(probe, probe)[probe].all():
                in_forms &= ~members
        return in_forms

    def _unseen(self, suspects: Mask, is_surely_hidden: Mask) -> Mask:
        """Those of the suspects that add nothing to the page."""
        unseen = numpy.zeros_like(suspects)
        if not len(indexes := numpy.flatnonzero(suspects)):
            return unseen
        ink, owners = self._characters.ink_boxes(indexes), self._owners[indexes]
        lines = self._characters.boxes[indexes]
        least, most = SCALES
        height = max(1, (lines[:, 2:] - lines[:, :2]).max(axis=1).min())
        rendering = self._rendering(_bounds(ink), min(max(LETTER_PIXELS / height, least), most)).only_at(ink)
        passes = self._passes(lines, owners)
        bare = rendering.without(self._with_copies(owners))
        shows = numpy.zeros(len(indexes), bool)
        for number in set(passes.tolist()):
            own = passes == number
            alone = rendering.without(self._with_copies(owners[~own]))
            shows[own] = rendering.differs(alone, bare, ink[own])
        # A white figure on a black symbol shows only together with it.
        if passes.any() and not shows.all():
            whole = rendering.without()
            for number in numpy.unique(passes[~shows]):
                own = passes == number
                others = rendering.without(self._with_copies(owners[own]))
                shows[own] |= rendering.differs(whole, others, ink[own])
        has_glyph = (ink[:, 2:] - ink[:, :2]).min(axis=1) > GLYPH_POINTS
        unseen[indexes] = ~shows & (has_glyph | is_surely_hidden[indexes])
        return unseen

    def _passes(self, boxes: Boxes, owners: Integers) -> Integers:
        """Text objects that lie on each other are rendered in different passes, or one would vouch for the other."""
        if len(starts := numpy.flatnonzero(numpy.append(True, owners[1:] != owners[:-1]))) == 1:
            return numpy.zeros(len(owners), int)
        corners = numpy.minimum.reduceat(boxes[:, :2], starts), numpy.maximum.reduceat(boxes[:, 2:], starts)
        margins = (corners[1] - corners[0]).min(axis=1, keepdims=True) * NEIGHBOUR_SHARE
        cells = self._cells(numpy.hstack([corners[0] + margins, corners[1] - margins]))
        taken = numpy.zeros((GRID_CELLS + 1, GRID_CELLS + 1), numpy.uint8)
        passes: dict[int, int] = {}
        for owner, (left, top, right, bottom) in zip(owners[starts].tolist(), cells.tolist(), strict=True):
            area = taken[top : bottom + 1, left : right + 1]
            used = int(numpy.bitwise_or.reduce(area, axis=None))
            lowest_free = (~used & (used + 1)).bit_length() - 1
            area |= 1 << passes.setdefault(owner, min(lowest_free, MAX_PASSES - 1))
        return numpy.array([passes[owner] for owner in owners.tolist()])

    def _transcribes(self, unseen: Mask) -> Mask:
        """Which of these characters stand for print that a picture or a drawing shows, as a scan's text layer does.

        Such a layer is either not painted, or painted and then covered with the scan.
        """
        if not unseen.any():
            return unseen
        images = [cover for cover in self._covers if cover.is_image]
        is_pictured = (
            sum(image.box.intersection(self._bounds).area for image in images) > SCAN_SHARE * self._bounds.area
        )
        image_orders = numpy.array([-1, *(image.order for image in images)])[self._last_of(images)]
        is_under_scan: Mask = numpy.logical_and(is_pictured, image_orders > self._orders)
        candidates = unseen & (self._is_unpainted | is_under_scan)
        if not len(indexes := numpy.flatnonzero(candidates)):
            return candidates
        boxes = _cores(self._characters.boxes[indexes])
        rendering = self._rendering(_bounds(boxes), SCAN_SCALE).only_at(boxes)
        printed = rendering.without(self._objects.texts, annotations=False)
        lightest, darkest = _extremes(rendering, printed, boxes)
        words = numpy.unique(self._characters.words[indexes], return_inverse=True)[1]
        has_ink = lightest - darkest > INK
        is_on_print = (numpy.bincount(words, has_ink) > PRINTED_SHARE * numpy.bincount(words))[words]
        is_mostly_unseen = (~unseen).sum() < max(MAX_STAMP_CHARACTERS, len(indexes))
        # A picture that was put over a whole page of text has no print where the words are.
        is_scan = (
            is_pictured and is_mostly_unseen and (self._is_unpainted[indexes] | is_on_print).mean() > TRANSCRIBED_SHARE
        )
        orders = self._topmost[0][indexes]
        is_under_box = (orders > image_orders[indexes]) | self._is_under_patch(images)[indexes]
        is_blotted = ~has_ink & ((lightest <= DARK) | (is_under_box & (image_orders[indexes] >= 0)))
        if (is_annotated := orders == ON_TOP).any():
            shown = rendering.without(self._objects.texts)
            before, after = (rendering.parts(each, boxes[is_annotated]) for each in (printed, shown))
            is_blotted[is_annotated] = ~numpy.array(list(map(_shows_through, before, after)))
            is_blotted |= lightest <= DARK
        # OCR places words loosely, so on a scan a word need not lie on its print, nor a full stop on its dot.
        is_blotted &= in_runs(is_blotted, BLOT_CHARACTERS) | (numpy.bincount(words, ~is_blotted) == 0)[words]
        candidates[indexes] = (is_on_print | is_scan) & ~is_blotted
        return candidates

    def _is_under_patch(self, images: list[Cover]) -> Mask:
        """A patch is a small image that is painted over a large one."""
        first = next((each.order for each in images if each.box.area > SCAN_SHARE * self._bounds.area), ON_TOP)
        patches = [each for each in images if each.order > first and each.box.area < SCAN_SHARE * self._bounds.area]
        return self._last_of(patches) > 0


def _contrast(colours: Integers, others: Integers) -> Integers:
    red, green, blue = numpy.abs(numpy.maximum(colours, DARK) - numpy.maximum(others, DARK)).T
    found: Integers = numpy.maximum(numpy.maximum(red, green), blue)
    return found


def _bounds(boxes: Boxes) -> Box:
    return Box(*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())


def _cores(boxes: Boxes) -> Boxes:
    """The part of each character's line where small letters are, which is all that a box must cover."""
    heights = boxes[:, 3] - boxes[:, 1]
    return boxes + numpy.outer(heights, (0, CORE_MARGIN, 0, -CORE_MARGIN))


def _extremes(rendering: Rendering, pixels: Pixels, boxes: Boxes) -> tuple[Integers, Integers]:
    """The lightest and the darkest grey in each box."""
    sums = pixels[..., 0].astype(numpy.int16) + pixels[..., 1] + pixels[..., 2]  # `sum` takes ten times as long.
    parts = rendering.parts(sums, boxes)
    found = numpy.array([(part.max() // 3, part.min() // 3) if part.size else (255, 255) for part in parts])
    return found[:, 0], found[:, 1]


def _shows_through(printed: Pixels, shown: Pixels) -> bool:
    """Whether print can still be made out under an annotation, as under a highlight."""
    if numpy.array_equal(printed, shown):
        return True
    before, after = (each.sum(axis=2, dtype=int).ravel() for each in (printed, shown))
    return bool(before.std() and after.std() and numpy.corrcoef(before, after)[0, 1] > SHOWN_CORRELATION)
