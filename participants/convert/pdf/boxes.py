"""Rectangles on a page: in points, from the top left of the page as it is shown."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")

POINTS_PER_INCH = 72


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return max(0.0, self.right - self.left) * max(0.0, self.bottom - self.top)

    @property
    def x(self) -> float:
        """Of the centre."""
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        """Of the centre."""
        return (self.top + self.bottom) / 2

    def intersection(self, other: "Box") -> "Box":
        (a, b, c, d), (e, f, g, h) = self, other  # Calls of `max` and `min` would take twice as long.
        return Box(e if e > a else a, f if f > b else b, g if g < c else c, h if h < d else d)

    def touches(self, other: "Box") -> bool:
        """Whether they overlap or touch. Either may have no area."""
        return self[0] <= other[2] and other[0] <= self[2] and self[1] <= other[3] and other[1] <= self[3]

    def share_in(self, other: "Box") -> float:
        return self.intersection(other).area / self.area if self.area else 0.0

    def contains_centre_of(self, other: "Box") -> bool:
        return self[1] <= (other[1] + other[3]) / 2 <= self[3] and self[0] <= (other[0] + other[2]) / 2 <= self[2]

    def padded(self, margin: float) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def scaled(self, factor: float) -> "Box":
        return Box(self.left * factor, self.top * factor, self.right * factor, self.bottom * factor)


def bounding_box(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def bands_of(items: Iterable[Item], box_of: Callable[[Item], Box], blank: float) -> list[list[Item]]:
    """Takes them from the top down, and splits where all is blank for more than so many points."""
    bands: list[list[Item]] = []
    reach = float("-inf")
    for item in items:
        if (box := box_of(item)).top - reach > blank:
            bands.append([])
        bands[-1].append(item)
        reach = max(reach, box.bottom)
    return bands
