"""Fenced writes, for keys that are reused. Each command has a fencing token, and a higher one wins."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from docsaga.events.commands import Target
from docsaga.participants.stores.interface import Condition, Head, Stamp, Store, retry_on_conflict

_T = TypeVar("_T")


def fence_of(head: Head, target: Target) -> int | None:
    """The token that the key was last written with. Another log's tokens say nothing about this one's."""
    # A command of format 1 names no owner.
    return head.stamp.fence if head.stamp and target.owner in ("", head.stamp.owner) else None


def is_superseded(head: Head, target: Target) -> bool:
    return (fence_of(head, target) or 0) > target.fence


def fenced(store: Store, key: str, target: Target, change: Callable[[Condition], _T]) -> _T | None:
    """Calls `change`, which must write with the condition. Returns None if a later command has got there first."""
    return retry_on_conflict(lambda: _unless_superseded(store.head(key), target, change))


def fenced_with_content(
    store: Store, key: str, target: Target, change: Callable[[bytes | None, Condition], _T]
) -> _T | None:
    """The same, for a change that depends on what is there."""

    def attempt() -> _T | None:
        head, content = store.read(key)
        return _unless_superseded(head, target, partial(change, content))

    return retry_on_conflict(attempt)


def _unless_superseded(head: Head, target: Target, change: Callable[[Condition], _T]) -> _T | None:
    condition = Condition(head, Stamp(target.owner, target.fence), time.monotonic())
    return None if is_superseded(head, target) else change(condition)
