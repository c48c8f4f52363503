"""What the checker reports. Four rules are for what the docs allow; every other is a violation."""

from typing import NamedTuple

LATE_WRITE = "late write"
"""An orphan that a worker wrote after its undo, and then died. `verify --repair` must remove it."""
UNACCEPTED = "unaccepted copy"
"""A working copy that `sync` stored and did not get to submit. `prune` must remove it after a day."""
LATE_MARKDOWN = "late Markdown"
"""Markdown that a worker wrote to a cloud after its undo, while no revision stood. It was undone again."""
HELD = "held removal"
"""A removal that the mirror holds back, and reports so. `sync --max-delete` must carry it out."""


class Finding(NamedTuple):
    rule: str
    saga_id: str
    detail: str
