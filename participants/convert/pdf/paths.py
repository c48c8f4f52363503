"""Sorts the paths of a page into rules and shapes."""

import ctypes
import math
from collections.abc import Iterator
from itertools import pairwise, repeat
from typing import Any

import numpy
from pypdfium2 import raw

from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.objects import Graphic, pointer, unchecked, write_point
from docsaga.participants.convert.pdf.rules import MIN_LENGTH_POINTS, TOLERANCE_POINTS, Drawing, Rule, joined, rules_in

Point = tuple[float, float]

MAX_SEGMENTS = 2000
"""A longer path is a map or a plot."""
CANVAS_PIXELS = 1000
"""Along the longer side of the map of a page's fills: a pixel to a point, on all usual paper."""
STRAIGHT_SHARE = 0.8
"""Of the outline of a frame or a border, which may have round or mitred corners."""
TOUCH_POINTS = 0.5
"""Fills that are nearer than this touch, as cells do and bars do not."""
SHADES = 255
"""The colours that the map tells apart, besides white."""
CURVE_POINTS = 3
"""Two control points, which are not on the curve, and its end."""
WHITE = 0xFFFFFF

_segment_of = unchecked(raw.FPDFPath_GetPathSegment, ctypes.c_size_t)
_kind_of = unchecked(raw.FPDFPathSegment_GetType, ctypes.c_int)


def drawing_of(graphics: list[Graphic], bounds: Box) -> Drawing:
    lines: list[Box] = []
    fills: list[tuple[Box, int]] = []
    shapes: list[Box] = []
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    for graphic in graphics:
        left, top, right, bottom = graphic.box
        if right - left <= TOLERANCE_POINTS or bottom - top <= TOLERANCE_POINTS:
            lines.append(graphic.box)
        elif not graphic.is_image:
            raw.FPDFPath_GetDrawMode(graphic.handle, filled, stroked)
            outlines = outlines_of(graphic)
            sides = [_between(*ends) for outline in outlines for ends in pairwise(outline)]
            straight = [side for side in sides if min(side.width, side.height) < 1]
            if sum(side.width + side.height for side in straight) <= STRAIGHT_SHARE * sum(
                s.width + s.height for s in sides
            ):
                shapes.append(graphic.box)
                continue
            if stroked.value:
                lines += straight
            for box in map(_bounds, outlines if filled.value else []):
                if min(box.width, box.height) <= TOLERANCE_POINTS:
                    lines.append(box)
                else:
                    fills.append((box, _fill_colour(graphic.handle)))
    shapes += _bars(fills)
    lines += _visible_edges(fills, bounds)
    horizontal = joined(Rule((t + b) / 2, left, right) for left, t, right, b in lines if right - left >= b - t)
    vertical = joined(Rule((left + right) / 2, t, b) for left, t, right, b in lines if b - t >= right - left)
    return Drawing(horizontal, vertical, shapes)


def outlines_of(graphic: Graphic) -> list[list[Point]]:
    """The points that each part of a path runs through."""
    count = raw.FPDFPath_CountSegments(handle := graphic.handle)
    if count > MAX_SEGMENTS:
        return []
    raw.FPDFPageObj_GetMatrix(handle, own := raw.FS_MATRIX())
    own_a, own_b, own_c, own_d, own_e, own_f = own.a, own.b, own.c, own.d, own.e, own.f
    a, b, c, d, e, f = graphic.layer.to_view
    point = (ctypes.c_float * 2)()
    to_x, to_y = ctypes.byref(point), ctypes.byref(point, ctypes.sizeof(ctypes.c_float))
    outlines: list[list[Point]] = []
    curve_points = 0
    for segment in map(pointer, map(_segment_of, repeat(handle), range(count))):
        kind = _kind_of(segment)
        curve_points += kind == raw.FPDF_SEGMENT_BEZIERTO
        if curve_points % CURVE_POINTS:
            continue
        write_point(segment, to_x, to_y)
        x, y = point[:]
        across, up = own_a * x + own_c * y + own_e, own_b * x + own_d * y + own_f
        if kind == raw.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append([])
        outlines[-1].append((a * across + c * up + e, b * across + d * up + f))
    return outlines


def _between(one: Point, other: Point) -> Box:
    return Box(min(one[0], other[0]), min(one[1], other[1]), max(one[0], other[0]), max(one[1], other[1]))


def _bounds(points: list[Point]) -> Box:
    across, down = zip(*points, strict=True)
    return Box(min(across), min(down), max(across), max(down))


def _fill_colour(handle: Any) -> int:
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    raw.FPDFPageObj_GetFillColor(handle, red, green, blue, alpha)
    return red.value << 16 | green.value << 8 | blue.value if alpha.value else WHITE


def _bars(fills: list[tuple[Box, int]]) -> Iterator[Box]:
    """A chart's bars stand apart on one base, alike but for their length. A table's cells are level with each other."""
    series: dict[tuple[bool, int, int, int], list[Box]] = {}
    for box, colour in fills:
        if colour != WHITE:
            series.setdefault((True, round(box.bottom), round(box.width), colour), []).append(box)
            series.setdefault((False, round(box.left), round(box.height), colour), []).append(box)
    for (upright, *_), boxes in series.items():
        lengths = {round(box.height if upright else box.width) for box in boxes}
        if len(lengths) > max(2, len(boxes) / 2) and not any(
            a.padded(TOUCH_POINTS).intersection(b).area for a, b in pairwise(boxes)
        ):
            yield bounding_box(boxes)


def _visible_edges(fills: list[tuple[Box, int]], bounds: Box) -> Iterator[Box]:
    """Where one colour meets another. Word shades a cell line by line, so the rectangles' own edges say little."""
    shades = {WHITE: 0}
    for _, colour in fills:
        shades.setdefault(colour, len(shades) % SHADES + 1)
    if len(shades) == 1:
        return
    scale = min(1, CANVAS_PIXELS / max(bounds.width, bounds.height))
    canvas = numpy.zeros((int(bounds.height * scale) + 1, int(bounds.width * scale) + 1), numpy.uint8)
    for box, colour in fills:
        left, top, right, bottom = (max(0.0, edge) for edge in box.scaled(scale))
        canvas[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = shades[colour]
    for y, start, end in rules_in(canvas[1:] != canvas[:-1], MIN_LENGTH_POINTS):
        yield Box(start, y + 1, end, y + 1).scaled(1 / scale)
    for x, start, end in rules_in((canvas[:, 1:] != canvas[:, :-1]).T, MIN_LENGTH_POINTS):
        yield Box(x + 1, start, x + 1, end).scaled(1 / scale)
