"""Finds the check boxes of a scanned form, which OCR would skip, or read as letters."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.renderings import Pixels
from docsaga.participants.convert.pdf.words import Word

SIDE_POINTS = (6, 24)
"""From a box in small print to one that is ticked by hand."""
SQUARE_RATIO = 1.2
"""Its longer side is at most so many times its shorter one."""
STRAIGHT_POINTS = 5
"""A level or upright stroke of this length may be a side. The strokes of a tick are slanted."""
SIDE_SHARE = 0.7
"""Of the bounds of such strokes. A side is longer."""
BORDER_SHARE = 0.2
"""Of a box's side. Its border is thinner."""
WHOLE_SHARE = 0.95
"""Of each side, so much is inked."""
CORNER_SHARE = 0.08
"""Of its side. A box has ink so near to each corner, and a D or an O does not."""
CLEAR_SHARE = 0.3
"""Of its side. So much is free to its left and right, as it is not beside a letter of a word or a Chinese character."""
TICK_INK = (0.05, 0.7)
"""The share of a box's inside that a tick or a cross covers. Less is a speck, and more is a solid square."""
TICK_WIDTH_SHARE = 0.7
"""Of the inside. A digit in a box is narrower."""


class CheckBox(NamedTuple):
    box: Box
    """In pixels."""
    is_ticked: bool
    area: Box
    """With the ends of a tick that run over its border."""


def check_boxes(ink: Pixels, pixels_per_point: float) -> list[CheckBox]:
    """`ink` is 1 where the page has any. A ticked box counts only beside an empty one of its size, as in a form."""
    found = [each for box in _squares(ink, pixels_per_point) if (each := _read(ink, box))]
    empty = [each.box.height for each in found if not each.is_ticked]
    return [each for each in found if any(1 / SQUARE_RATIO < each.box.height / side < SQUARE_RATIO for side in empty)]


def as_words(boxes: list[CheckBox], words: list[Word]) -> Iterator[Word]:
    """Each on the line of the nearest word that is level with it. One without any is part of a drawing."""
    for box, is_ticked, _ in boxes:
        level = (
            word for word in words if not word.rotation and abs(word.box.y - box.y) < max(word.size, box.height) / 2
        )
        if label := max(level, key=lambda word: word.box.intersection(box).width, default=None):
            place = label.box._replace(left=box.left, right=box.right)
            yield replace(label, text="☒" if is_ticked else "☐", box=place)


def _squares(ink: Pixels, pixels_per_point: float) -> Iterator[Box]:
    length = round(STRAIGHT_POINTS * pixels_per_point) | 1
    level, upright = (
        cv2.morphologyEx(ink, cv2.MORPH_OPEN, numpy.ones(size, numpy.uint8)) for size in ((1, length), (length, 1))
    )
    least, most = (side * pixels_per_point for side in SIDE_POINTS)
    outlines, _ = cv2.findContours(cv2.bitwise_or(level, upright), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for x, y, width, height in map(cv2.boundingRect, outlines):
        if least <= min(width, height) and max(width, height) <= SQUARE_RATIO * most:
            # A tick that runs over a corner makes the sides there a little longer.
            part = ink[y : y + height, x : x + width]
            columns, rows = (numpy.flatnonzero(part.mean(axis=axis) > SIDE_SHARE).tolist() for axis in (0, 1))
            box = Box(x + columns[0], y + rows[0], x + columns[-1] + 1, y + rows[-1] + 1) if rows and columns else None
            if box and least <= box.height <= most and 1 / SQUARE_RATIO < box.width / box.height < SQUARE_RATIO:
                yield box


def _read(ink: Pixels, box: Box) -> CheckBox | None:
    left, top, right, bottom = map(int, box)
    square, border, clear = (
        ink[top:bottom, left:right],
        round(BORDER_SHARE * box.height),
        round(CLEAR_SHARE * box.height),
    )
    sides = (square[:border], square[-border:], square.T[:border], square.T[-border:])
    if any(side.any(axis=0).mean() < WHOLE_SHARE for side in sides):
        return None
    reach = math.ceil(CORNER_SHARE * box.height)
    if not all(numpy.rot90(square, turns)[:reach, :reach].any() for turns in range(4)):
        return None
    # All that hangs together with its border belongs to it.
    x, y = max(0, left - 3 * clear), max(0, top - 3 * clear)
    _, labels = cv2.connectedComponents(numpy.ascontiguousarray(ink[y : bottom + 3 * clear, x : right + 3 * clear]))
    own = numpy.isin(labels, labels[top - y : bottom - y, left - x : right - x]) & (labels > 0)
    if ((labels > 0) & ~own)[top - y : bottom - y, max(0, left - x - clear) : right - x + clear].any():
        return None
    inside, (least, most) = square[border:-border, border:-border], TICK_INK
    is_ticked = bool(inside.mean() > least)
    if is_ticked and (inside.mean() > most or inside.any(axis=0).mean() < TICK_WIDTH_SHARE):
        return None
    across, down, width, height = cv2.boundingRect(own.astype(numpy.uint8))
    area = Box(x + across, y + down, x + across + width, y + down + height)
    is_round = not is_ticked and max(area.width - box.width, area.height - box.height) > reach
    return None if is_round else CheckBox(box, is_ticked, area)
