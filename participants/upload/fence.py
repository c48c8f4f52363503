"""Fenced writes, for keys that are reused. Each command has a fencing token, and a higher one wins."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from docsaga.events.commands import Target
from docsaga.participants.stores.interface import Condition, Head, Stamp, Store, retry_on_conflict

_T = TypeVar("_T")
_BYTES_WITH_HEAD = 2**14
"""So much arrives together with a service's answer. By the end of a longer download, the head may be old."""


def fence_of(head: Head, target: Target) -> int | None:
    """The token that the key was last written with. Another log's tokens say nothing about this one's."""
    # A command of format 1 names no owner.
    return head.stamp.fence if head.stamp and target.owner in ("", head.stamp.owner) else None


def is_superseded(head: Head, target: Target) -> bool:
    return (fence_of(head, target) or 0) > target.fence


def fenced(store: Store, key: str, target: Target, change: Callable[[Condition], _T]) -> _T | None:
    """Calls `change`, which must write with the condition. Returns None if a later command has got there first."""
    return retry_on_conflict(lambda: _unless_superseded(store.head(key), time.monotonic(), target, change))


def fenced_with_content(
    store: Store, key: str, target: Target, change: Callable[[bytes | None, Condition], _T]
) -> _T | None:
    """The same, for a change that depends on what is there."""

    def attempt() -> _T | None:
        head, content = store.read(key)
        seen_at = time.monotonic() if len(content or b"") <= _BYTES_WITH_HEAD else None
        return _unless_superseded(head, seen_at, target, partial(change, content))

    return retry_on_conflict(attempt)


def _unless_superseded(
    head: Head, seen_at: float | None, target: Target, change: Callable[[Condition], _T]
) -> _T | None:
    condition = Condition(head, Stamp(target.owner, target.fence), seen_at)
    return None if is_superseded(head, target) else change(condition)
