"""The differences that are known and accepted, each with its reason."""

from typing import NamedTuple


class Limit(NamedTuple):
    kind: str
    formats: tuple[str, ...]
    features: tuple[str, ...]
    reason: str
    warning: str = ""
    """The code of a warning that the conversion must then have."""
    shows_hidden: bool = False
    """Whether the saved file shows what the original hides. No other limit excuses that."""


LIMITS: list[Limit] = []
