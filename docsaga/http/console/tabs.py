"""What each tab of a document's page shows."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

from msgspec import json

from docsaga.client.history import Content, History
from docsaga.client.timeline import Timeline
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.state import DocumentState
from docsaga.errors import RequestError
from docsaga.events.summary import moment
from docsaga.events.values import File, task_id
from docsaga.http.approval import refusal_to_read
from docsaga.http.console import markdown_pages, preview
from docsaga.http.console.revisions import Pair, changed_pictures, changed_text, comparable
from docsaga.http.context import AppContext
from docsaga.participants.errors import WorkError
from docsaga.participants.steps.results import as_file
from docsaga.reports.results import read_results
from docsaga.reports.timeline import describe
from docsaga.wiring.resources import Resources

Tab = Literal["markdown", "pictures", "results", "revisions", "events"]
Values = dict[str, Any]

_PICTURES_A_PAGE = 60
_EVENTS_A_PAGE = 200
_CHANGED_LINES_A_PAGE = 500
_REVISIONS_LISTED = 20
_MAX_RESULT_LENGTH = 50_000


class Shown(NamedTuple):
    """The revision whose content a page shows."""

    id: str
    """The id under which the API serves it."""
    state: DocumentState
    content: Content
    history: History
    """Of the document as it is."""
    timeline: Timeline
    compared: int | None
    """The revision that is to be compared with the one before it. By default, the latest that can be."""
    comparable: dict[int, Pair]
    refusal: RequestError | None
    """Why the caller may not read it."""

    @classmethod
    def of(cls, context: AppContext, timeline: Timeline, compared: int | None) -> Self:
        """The one that is committed, unless a newer one waits and the caller may read that: it is the one to answer."""
        history = History(timeline.state)
        state, new = history.state, views.new_revision(history.state)
        withheld = new if new and refusal_to_read(context, history.of_revision(new)) else None
        number = state.run.revision if state.run and views.waits(state) and not withheld else None
        # A replaced revision may have what its author has since taken out, or what a reviewer has rejected.
        revision, pairs = history.of_revision(number), comparable(history) if context.token.may("signal") else {}
        shown_id, refusal = task_id(history.saga_id, number or 1), refusal_to_read(context, revision)
        return cls(shown_id, revision.state, revision.content, history, timeline, compared, pairs, refusal)


def tab_values(resources: Resources, shown: Shown, tab: Tab, number: int) -> Values:
    if shown.refusal and tab not in ("revisions", "events"):
        return {"pages": 1, "absence": str(shown.refusal)}
    try:
        return {"pages": 1, "absence": None, **_TABS[tab](resources, shown, number)}
    except (RequestError, WorkError) as error:
        return {"pages": 1, "absence": str(error)}


def _markdown(resources: Resources, shown: Shown, number: int) -> Values:
    file = shown.content.require_markdown()
    _require_kept(shown.state, [file], "The Markdown was")
    with shown.content.open(resources, file) as source:
        pages = markdown_pages.page_count(source, file.size)
        text = markdown_pages.page_text(source, min(number, pages))
    return {"pages": pages, "html": preview.as_html(text, shown.id, shown.content.pictures)}


def _pictures(_: Resources, shown: Shown, number: int) -> Values:
    shown.content.require_markdown()
    pictures = list(shown.content.pictures.items())
    _require_kept(shown.state, [file for _, file in pictures], "The pictures were")
    pages, start = _paged(len(pictures), _PICTURES_A_PAGE, number)
    return {"pages": pages, "pictures": pictures[start : start + _PICTURES_A_PAGE], "viewable": preview.VIEWABLE}


def _require_kept(state: DocumentState, files: list[File], subject: str) -> None:
    if files and not views.is_kept(state, files[0]):
        raise RequestError("gone", f"{subject} pruned, and no destination has a copy. Submit the file again.")


def _results(resources: Resources, shown: Shown, _: int) -> Values:
    """A step whose result was pruned has no text."""
    shown.content.require_not_deleted()
    outputs, results = views.step_outputs(shown.state), []
    for step, value in read_results(resources, shown.state).items():
        text = "" if _is_pruned(shown.state, outputs[step]) else json.format(json.encode(value)).decode()
        results.append((step, text[:_MAX_RESULT_LENGTH], len(text) > _MAX_RESULT_LENGTH))
    return {"results": results}


def _is_pruned(state: DocumentState, output: Any) -> bool:
    if isinstance(output, list):
        return any(_is_pruned(state, each) for each in output)
    file = as_file(output.get("result")) if output else None
    return file is not None and not views.is_kept(state, file)


def _revisions(resources: Resources, shown: Shown, number: int) -> Values:
    """The pages are those of one comparison, which may be long."""
    history = shown.history
    history.content.require_not_deleted()
    revisions, pairs = views.revisions(history.state)[::-1], shown.comparable
    pair = pairs.get(shown.compared or max(pairs, default=0))
    lines = changed_text(resources, history, pair) if pair else None
    pages, start = _paged(len(lines or ()), _CHANGED_LINES_A_PAGE, number)
    return {
        "pages": pages,
        "revisions": [(each, moment(each.since)) for each in revisions[:_REVISIONS_LISTED]],
        "earlier": len(revisions[_REVISIONS_LISTED:]),
        "pair": pair,
        "lines": lines and lines[start : start + _CHANGED_LINES_A_PAGE],
        "changed_pictures": changed_pictures(history, pair) if pair else None,
        "viewable": preview.VIEWABLE,
    }


def _events(_: Resources, shown: Shown, number: int) -> Values:
    pages, start = _paged(len(shown.timeline.events), _EVENTS_A_PAGE, number)
    events = enumerate(shown.timeline.events[start : start + _EVENTS_A_PAGE], shown.timeline.first + start)
    return {"pages": pages, "events": [(version, moment(event.at), describe(event)) for version, event in events]}


def _paged(count: int, size: int, number: int) -> tuple[int, int]:
    """How many pages there are, and where this one starts."""
    pages = max(1, math.ceil(count / size))
    return pages, (min(number, pages) - 1) * size


_TABS: dict[Tab, Callable[[Resources, Shown, int], Values]] = {
    "markdown": _markdown,
    "pictures": _pictures,
    "results": _results,
    "revisions": _revisions,
    "events": _events,
}
