"""The difference between the Markdown of two revisions."""

import difflib
from itertools import islice

from docsaga.client.history import Content
from docsaga.coordinator.documents.views import RevisionView
from docsaga.errors import RequestError
from docsaga.participants.errors import PermanentError
from docsaga.participants.upload.rendering import unrender
from docsaga.wiring.resources import Resources

_CONTEXT_LINES = 2
_MAX_COMPARED_LINES = 2000
"""Of the stretch that differs. difflib takes quadratic time."""
_MAX_SHOWN_LINES = 2000
_KINDS = {"+": "added", "-": "removed", "@": "gap"}


def markdown_of(resources: Resources, content: Content, revision: RevisionView, *, is_committed: bool) -> str | None:
    file = content.markdown if is_committed else revision.markdown
    if file is None:
        return None
    try:
        with content.open(resources, file) as source:
            markdown = source.read()
    except (RequestError, PermanentError):
        return None
    return (unrender(markdown, revision.rendering) if revision.rendering and not is_committed else markdown).decode(
        errors="replace"
    )


def diff(old: str, new: str) -> list[tuple[str, str]]:
    """Each line with its kind."""
    before, after = old.splitlines(), new.splitlines()
    start = max(0, _alike(before, after) - _CONTEXT_LINES)
    end = max(0, _alike(before[start:][::-1], after[start:][::-1]) - _CONTEXT_LINES)
    before, after = before[start : len(before) - end], after[start : len(after) - end]
    changes = difflib.unified_diff(
        before[:_MAX_COMPARED_LINES], after[:_MAX_COMPARED_LINES], n=_CONTEXT_LINES, lineterm=""
    )
    lines = [
        (_KINDS.get(line[0], "same"), "…" if line[0] == "@" else line) for line in islice(changes, 2, _MAX_SHOWN_LINES)
    ]
    is_cut = max(len(before), len(after)) > _MAX_COMPARED_LINES or len(lines) + 2 == _MAX_SHOWN_LINES
    return [*lines, ("gap", "… The rest is too long to compare here.")] if is_cut else lines


def _alike(one: list[str], other: list[str]) -> int:
    """How many lines they start with in common."""
    return next(
        (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )
