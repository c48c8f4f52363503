"""How DrawingML and VML say that a picture is cropped."""

import math

from docsaga.participants.convert.crops import WHOLE, Crop
from docsaga.participants.convert.office.markup import A, Element, V

SIDES = ("left", "top", "right", "bottom")
DRAWING_WHOLE = 100_000
UNITS = {"%": 100, "f": 65_536}
"""What stands for the whole, by a number's suffix."""


def crop_of(use: Element) -> Crop:
    """Of a `blip` or an `imagedata`."""
    if use.tag == f"{V}imagedata":
        return Crop(*(_share(use.get(f"crop{side}", ""), 1) for side in SIDES))
    if use.tag != f"{A}blip" or (fill := use.getparent()) is None:
        return WHOLE
    source, target = _insets(fill.find(f"{A}srcRect")), _insets(fill.find(f"{A}stretch/{A}fillRect"))
    # A shape's fill is cropped by stretching it beyond the shape.
    shares = []
    for side in range(len(SIDES)):
        opposite = (side + 2) % len(SIDES)
        kept, stretched = 1 - source[side] - source[opposite], 1 - target[side] - target[opposite]
        shares.append(source[side] + (max(0, -target[side]) * kept / stretched if stretched > 0 else 0))
    return Crop(*shares)


def _insets(rectangle: Element | None) -> Crop:
    return WHOLE if rectangle is None else Crop(*(_share(rectangle.get(s[0], ""), DRAWING_WHOLE) for s in SIDES))


def _share(value: str, whole: int) -> float:
    try:
        share = float(value.rstrip("%f")) / UNITS.get(value[-1:], whole)
    except ValueError:
        return 0
    return share if math.isfinite(share) else 0
