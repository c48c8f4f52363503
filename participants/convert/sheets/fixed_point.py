"""A quick way to show numbers in the commonest formats, such as `$#,##0.00`. xlfmt parses its format for every cell."""

import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

SAMPLE = 1234567.0
SHOWN_SAMPLE = re.compile(r"(\D*)1(,?)234\2(?:567)(?:\.(0{1,10}))?(\D*)")
CHECKS = (1.0, 1.5, 12.0625, 999.99999999999, 12345678901.2345)
CONDITION = re.compile(r"\[\s*[<>=]")
RANGE = (1, 1e15)
"""The magnitudes that it is used for. Formats differ in how they show a leading zero."""


class FixedPoint(NamedTuple):
    """The layout of the positive numbers of one format, or of its negative ones."""

    prefix: str
    separator: str
    step: Decimal
    suffix: str

    def show(self, number: float) -> str:
        rounded = Decimal(repr(abs(number))).quantize(self.step, ROUND_HALF_UP)
        return f"{self.prefix}{rounded:{self.separator}f}{self.suffix}"


def fixed_point(number_format: str, sign: int, show: Callable[[float], str]) -> FixedPoint | None:
    """Learns the layout from `show`, which is the full formatter. None unless the two then agree."""
    if CONDITION.search(number_format) or not (found := SHOWN_SAMPLE.fullmatch(show(sign * SAMPLE))):
        return None
    prefix, separator, zeros, suffix = found.groups("")
    layout = FixedPoint(prefix, separator, Decimal(1).scaleb(-len(zeros)), suffix)
    return layout if all(layout.show(number) == show(sign * number) for number in CHECKS) else None
