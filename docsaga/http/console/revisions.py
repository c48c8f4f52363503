"""A document's revisions, and what has changed between two of them."""

from itertools import pairwise
from typing import NamedTuple

from docsaga.client.history import History
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.views import RevisionView
from docsaga.errors import RequestError
from docsaga.events.values import PICTURES, File, task_id
from docsaga.http.console.diff import Line, changed_lines
from docsaga.participants.errors import PermanentError
from docsaga.participants.upload.rendering import unrender
from docsaga.wiring.resources import Resources

Pair = tuple[RevisionView, RevisionView]
"""The older first."""


class Picture(NamedTuple):
    name: str
    file: File
    address: str | None
    """None if its revision is no longer served."""


def comparable(history: History) -> dict[int, Pair]:
    """By the number of the newer, the neighbours of which both have kept their Markdown."""
    pairs = pairwise(views.revisions(history.state))
    return {new.number: (old, new) for old, new in pairs if _markdown(history, old) and _markdown(history, new)}


def changed_text(resources: Resources, history: History, pair: Pair) -> list[Line] | None:
    """None if one of them turns out to be lost."""
    try:
        return changed_lines(*(_text(resources, history, each) for each in pair))
    except (RequestError, PermanentError):
        return None


def changed_pictures(history: History, pair: Pair) -> tuple[list[Picture], list[Picture]]:
    """Those that only the older has, and those that only the newer has. A picture keeps its name when it changes."""
    old, new = pair
    return _pictures(history, old, new), _pictures(history, new, old)


def _pictures(history: History, revision: RevisionView, other: RevisionView) -> list[Picture]:
    is_served = revision.number == views.new_revision(history.state) or _is_committed(history, revision)
    start = f"/api/documents/{task_id(history.saga_id, revision.number)}/" if is_served else None
    shared = {file.sha256 for file in other.pictures}
    files = (file for file in revision.pictures if file.sha256 not in shared)
    return [Picture(file.name.removeprefix(PICTURES), file, start and start + file.name) for file in files]


def _is_committed(history: History, revision: RevisionView) -> bool:
    return history.state.committed is not None and history.state.committed.number == revision.number


def _markdown(history: History, revision: RevisionView) -> File | None:
    """That of the committed revision can also be read from a destination."""
    file = history.content.markdown if _is_committed(history, revision) else revision.markdown
    return file if file and views.is_kept(history.state, file) else None


def _text(resources: Resources, history: History, revision: RevisionView) -> str:
    file = _markdown(history, revision)
    assert file is not None
    with history.content.open(resources, file) as source:
        markdown = source.read()
    if revision.rendering and not _is_committed(history, revision):
        markdown = unrender(markdown, revision.rendering)
    return markdown.decode(errors="replace")
