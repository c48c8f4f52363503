"""A page's picture, made ready for OCR: straightened, and with its rules measured and taken out."""

import math

import cv2
import numpy

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.ocr.check_boxes import check_boxes
from docsaga.participants.convert.pdf.renderings import Pixels
from docsaga.participants.convert.pdf.rules import TOLERANCE_POINTS, Drawing, Rule, joined

MAX_SKEW_DEGREES = 5
"""A scanner's feeder turns a page by less."""
MIN_SKEW_DEGREES = 0.08
"""Less moves the end of a line by under a point, and turning blurs the print."""
COARSE_STEP_DEGREES, FINE_STEP_DEGREES = 0.2, 0.025
"""Across a page, a coarse step is less than the height of a small letter, and a fine one about a pixel."""
SKEW_SAMPLES = (100, 20_000)
"""Pixels at the edges of marks. Fewer than the first show no rows, and more than the second only take time."""
SKEW_GAIN = 1.05
"""A photo's rows of ink become so much sharper at some angle by chance."""
RULE_POINTS = 24
"""No letter of a text has a stroke as long. A shorter line counts if it runs between two rules."""
SHORT_RULE_POINTS = 9
"""The height of a table's lowest row."""
ROW_POINTS = SHORT_RULE_POINTS - 2
"""The least distance between the middles of the rules that such a line joins, as it also spans their thickness."""
SURE_RULE_POINTS = 120
"""No word is as long, so a line of this length is not made of serifs."""
BESIDE_RULE_POINTS, BESIDE_RULE_INK = 2, 0.25
"""At this distance from a rule, less than this share is ink. Above a line of serifs, more is."""
RULE_CONTRAST = 48
"""Out of 255. A grey rule is darker than its surroundings by more, and the grain of paper is not."""
PAPER_PIXELS, PAPER_PERCENTILE = 3, 75
"""Within so many pixels of a rule or a line of text, the grey at this percentile is that of the paper."""
LETTER_POINTS = (3.5, 30)
"""The heights of a letter: from a small one in small print to a capital in a title."""
LETTER_WIDTH_POINTS = 60
"""That of two such capitals that touch."""
MARKS_PER_WORD, MIN_WORDS = 20, 50
"""More unread marks than so many for each word that was read, or for so many words, are the grain of a photo."""
PUNCTUATION_POINTS = (3, 12)
"""The height and width of the area around a letter in which a speck is a dot, a comma or an accent."""
FLAT_COLOUR = 24
"""Out of 255. Print differs from its paper by more."""

cv2.setNumThreads(1)


class Scan:
    def __init__(self, grey: Pixels, pixels_per_point: float, rotation: int = 0) -> None:
        self.pixels_per_point, self.rotation = pixels_per_point, rotation
        self._original = grey
        grey = numpy.ascontiguousarray(numpy.rot90(grey, -rotation // 90))
        self.straightened = _straightened(grey)
        self._ink = _ink(self.straightened)
        self.pixels = self.straightened.copy()
        """Without the rules and check boxes, which OCR would read as letters."""
        self.drawing = self._take_out_rules()
        """In points."""
        self.check_boxes = check_boxes(self._ink, pixels_per_point)
        for each in self.check_boxes:
            self._erase(each.area.scaled(1 / pixels_per_point))

    def rotated(self, degrees: int) -> "Scan":
        """Clockwise, from how the page is shown."""
        return self if degrees == self.rotation else Scan(self._original, self.pixels_per_point, degrees)

    def unread(self, read: list[Box]) -> Pixels | None:
        """A picture of the marks that may be letters and are in none of these boxes, or None if there are none."""
        covered = numpy.zeros(self._ink.shape, bool)
        for left, top, right, bottom in read:
            covered[max(0, int(top)) : max(0, math.ceil(bottom)), max(0, int(left)) : max(0, math.ceil(right))] = True
        _, found, marks, _ = cv2.connectedComponentsWithStats(self._ink)
        labels = numpy.asarray(found, numpy.int32)
        width, height = marks[:, 2] / self.pixels_per_point, marks[:, 3] / self.pixels_per_point
        small = (height < LETTER_POINTS[1]) & (width < LETTER_WIDTH_POINTS)
        small[0] = small[labels[covered]] = False
        letters = small & (height > LETTER_POINTS[0])
        if not letters.any() or small.sum() > MARKS_PER_WORD * max(MIN_WORDS, len(read)):
            return None
        reach = numpy.ones([round(side * self.pixels_per_point) for side in PUNCTUATION_POINTS], numpy.uint8)
        near = cv2.dilate(letters[labels].view(numpy.uint8), reach) > 0
        kept = cv2.dilate((near & small[labels]).view(numpy.uint8), numpy.ones((3, 3), numpy.uint8))
        return numpy.where(kept, self.pixels, 255).astype(numpy.uint8)

    def densest_band(self, points: float) -> Pixels:
        """The strip across the page that has the most letters' edges."""
        height = min(len(self._ink), round(points * self.pixels_per_point))
        edges = numpy.count_nonzero(self._ink[:, 1:] != self._ink[:, :-1], axis=1)
        top = int(numpy.convolve(edges, numpy.ones(height, int), "valid").argmax())
        return self.pixels[top : top + height]

    def stacked(self, boxes: list[Box]) -> tuple[Pixels, list[Box]]:
        """A picture of these parts, each below the last and on white paper, and the place of each in it."""
        gap = round(max(box.height for box in boxes) / 2)
        parts = [_part(self.pixels, box) for box in boxes]
        size = sum(len(part) + gap for part in parts) + gap, max(part.shape[1] for part in parts) + 2 * gap
        picture, places, top = numpy.full(size, 255, numpy.uint8), [], gap
        for box, part in zip(boxes, parts, strict=True):
            height, width = part.shape
            paper = max(1, float(numpy.percentile(part, PAPER_PERCENTILE))) if part.size else 255
            picture[top : top + height, gap : gap + width] = numpy.minimum(part * (255 / paper), 255)
            places.append(Box(gap + min(0, box.left), top, gap + width, top + height))
            top += height + gap
        return picture, places

    def _take_out_rules(self) -> Drawing:
        scale = self.pixels_per_point
        # Against its surroundings, a grey line shows too, and a shaded area does not.
        span = 2 * round(TOLERANCE_POINTS * scale / 2) + 1
        level = self._lines((span, 1), (1, round(RULE_POINTS * scale)))
        horizontal = [Rule(box.y, box.left, box.right) for box in level if box.height < 2 * TOLERANCE_POINTS]
        horizontal = joined(rule for rule in horizontal if self._is_clear(rule))
        vertical = []
        for box in self._lines((1, span), (round(SHORT_RULE_POINTS * scale), 1)) if horizontal else []:
            border = Rule(box.x, box.top, box.bottom)
            met = [
                rule.position
                for rule in horizontal
                if rule.reaches(box.x) and box.top - 1 < rule.position < box.bottom + 1
            ]
            if met and (box.height > RULE_POINTS or max(met) - min(met) > ROW_POINTS):
                vertical.append(border)
                self._erase(box)
        for box in level:
            if any(abs(rule.position - box.y) < TOLERANCE_POINTS and rule.reaches(box.x) for rule in horizontal):
                self._erase(box)
        return Drawing(horizontal, joined(vertical), [])

    def _lines(self, across: tuple[int, int], along: tuple[int, int]) -> list[Box]:
        thin = cv2.morphologyEx(self.straightened, cv2.MORPH_BLACKHAT, numpy.ones(across, numpy.uint8))
        marks = (thin > RULE_CONTRAST).view(numpy.uint8)
        # Where another rule crosses, a rule is not thin.
        marks |= self._ink & cv2.dilate(marks, numpy.ones(across[::-1], numpy.uint8))
        long = cv2.morphologyEx(marks, cv2.MORPH_OPEN, numpy.ones([side | 1 for side in along], numpy.uint8))
        boxes = map(cv2.boundingRect, cv2.findContours(long, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
        return [Box(x, y, x + width, y + height).scaled(1 / self.pixels_per_point) for x, y, width, height in boxes]

    def _is_clear(self, rule: Rule) -> bool:
        """The serifs of a word can run together into a line, but then letters stand all along it."""
        y, start, end = (round(value * self.pixels_per_point) for value in rule)
        step = round(BESIDE_RULE_POINTS * self.pixels_per_point)
        sides = [self._ink[row, start:end].mean() for row in (y - step, y + step) if 0 <= row < len(self._ink)]
        return rule.length > SURE_RULE_POINTS or max(sides, default=0) < BESIDE_RULE_INK

    def _erase(self, box: Box) -> None:
        left, top, right, bottom = (max(0, round(edge)) for edge in box.scaled(self.pixels_per_point).padded(1))
        surroundings = _part(self.straightened, Box(left, top, right, bottom).padded(PAPER_PIXELS))
        self.pixels[top:bottom, left:right] = numpy.percentile(surroundings, PAPER_PERCENTILE)
        self._ink[top:bottom, left:right] = 0


def _part(pixels: Pixels, box: Box) -> Pixels:
    left, top, right, bottom = (max(0, round(edge)) for edge in box)
    return pixels[top:bottom, left:right]


def _ink(grey: Pixels) -> Pixels:
    if int(grey.max()) - int(grey.min()) < FLAT_COLOUR:
        return numpy.zeros_like(grey)
    return cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]


def _straightened(grey: Pixels) -> Pixels:
    """Turns the page by the small angle at which its ink falls into the sharpest rows."""
    ink = _ink(grey)
    y, x = numpy.divmod(numpy.flatnonzero(ink[1:] < ink[:-1]), grey.shape[1])  # The lower edges of the marks.
    fewest, most = SKEW_SAMPLES
    if len(x) < fewest:
        return grey
    step = len(x) // most + 1
    y, x = y[::step], x[::step]

    def sharpness(degrees: float) -> float:
        rows = numpy.rint(y - x * math.tan(math.radians(degrees))).astype(int)
        return float(numpy.square(numpy.bincount(rows - rows.min())).sum())

    def sharpest(middle: float, reach: float, step: float) -> float:
        steps = round(reach / step)
        return max((middle + step * at for at in range(-steps, steps + 1)), key=sharpness)

    degrees = sharpest(sharpest(0, MAX_SKEW_DEGREES, COARSE_STEP_DEGREES), COARSE_STEP_DEGREES, FINE_STEP_DEGREES)
    if abs(degrees) < MIN_SKEW_DEGREES or sharpness(degrees) < SKEW_GAIN * sharpness(0):
        return grey
    height, width = grey.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(grey, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
