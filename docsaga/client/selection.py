"""From the states and codes that a user gave to a selection of documents."""

from collections.abc import Sequence
from typing import get_args

from docsaga.errors import UsageError
from docsaga.events.log.reading import Selection
from docsaga.events.summary import State


def checked_selection(states: Sequence[str], codes: Sequence[str], since: float | None) -> Selection:
    for state in set(states) - set(get_args(State)):
        raise UsageError(f"{state!r} is not a state. The states are {', '.join(get_args(State))}.")
    for code in (each for each in codes if not each.isprintable()):
        raise UsageError(f"{code!r} is not an error code, such as corrupt.")
    return Selection(tuple(states), tuple(codes), since)
