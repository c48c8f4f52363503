"""The page of one document."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Request, Response
from msgspec import json

from docsaga.client.histories import History
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.summary import summarize
from docsaga.errors import RequestError
from docsaga.events.summary import moment
from docsaga.http.api.content import BITMAPS
from docsaga.http.api.parameters import LAST_VERSION, SagaId
from docsaga.http.api.shapes import document_status
from docsaga.http.console import preview
from docsaga.http.console.chart import panels
from docsaga.http.console.episodes import Episode, episodes
from docsaga.http.console.rendering import page
from docsaga.http.console.revisions import diff, markdown_of
from docsaga.http.context import AppContext, Context
from docsaga.participants.errors import WorkError
from docsaga.reports.results import read_results
from docsaga.reports.timeline import describe
from docsaga.reports.waiting import Activity

View = Literal["markdown", "pictures", "results", "revisions", "events"]
Version = Annotated[int, Query(ge=1, le=LAST_VERSION)]
Values = dict[str, Any]

_PICTURES_A_PAGE = 60
_EVENTS_A_PAGE = 200
_REVISIONS_LISTED = 20
_LONGEST_RESULT = 50_000

router = APIRouter()


@router.get("/documents/{id}")
def document_page(
    context: Context,
    request: Request,
    saga_id: SagaId,
    view: View | None = None,
    number: Annotated[int, Query(alias="page", ge=1, le=LAST_VERSION)] = 1,
    at: Version = LAST_VERSION,
    known_version: Annotated[int, Header()] = 0,
) -> Response:
    row = context.client.row(saga_id)
    if row.version == known_version and not row.busy:
        return Response(status_code=204)
    status, history = context.client.status(saga_id), context.client.history(saga_id)
    view = view or ("events" if history.state.deleting else "markdown" if history.content.converts else "results")
    try:
        content = {"pages": 1, "absence": None, **_VIEWS[view](context, history, number)}
    except (RequestError, WorkError) as error:
        content = {"pages": 1, "absence": str(error)}
    return page(
        "document.html",
        document=document_status(status, Activity(context.reader)),
        saga=history.state,
        products=history.content,
        query=request.query_params,
        view=view,
        number=min(number, content["pages"]),
        content=content,
        **_replay(history, at),
    )


@router.get("/documents/{id}/replay")
def replay_fragment(context: Context, saga_id: SagaId, at: Version) -> Response:
    return page("replay.html", **_replay(context.client.history(saga_id), at))


def _replay(history: History, version: int) -> Values:
    shown, found = history.at(version), _episodes(history)
    return {
        "then": summarize(shown),
        "latest_version": len(history.events),
        "event": describe(history.events[shown.version - 1]),
        "panels": panels(found, history.state, shown),
        "episode_count": len(found),
    }


@lru_cache(4)
def _episodes(history: History) -> list[Episode]:
    """The slider asks for them again at every move."""
    return episodes(history.saga_id, history.events)


def _markdown(context: AppContext, history: History, number: int) -> Values:
    products = history.content
    file = products.require_markdown()
    with products.open(context.resources, file) as source:
        pages = preview.page_count(source, file.size)
        text = preview.page_text(source, min(number, pages))
    return {"pages": pages, "html": preview.as_html(text, history.saga_id, products.pictures)}


def _pictures(_: AppContext, history: History, number: int) -> Values:
    history.content.require_markdown()
    pictures = list(history.content.pictures.items())
    pages, start = _paged(len(pictures), _PICTURES_A_PAGE, number)
    viewable = {*BITMAPS, "image/svg+xml"}
    return {"pages": pages, "pictures": pictures[start : start + _PICTURES_A_PAGE], "viewable": viewable}


def _results(context: AppContext, history: History, _: int) -> Values:
    history.content.require_not_deleted()
    results = read_results(context.resources, history.state)
    texts = {step: json.format(json.encode(value)).decode() for step, value in results.items()}
    return {"results": [(step, text[:_LONGEST_RESULT], len(text) > _LONGEST_RESULT) for step, text in texts.items()]}


def _revisions(context: AppContext, history: History, number: int) -> Values:
    """A page is one revision, the latest first, compared with the one before it."""
    history.content.require_not_deleted()
    revisions = views.revisions(history.state)[::-1]
    index = min(number, len(revisions)) - 1
    shown = revisions[index : index + 2]
    texts = [markdown_of(context.resources, history.content, each, is_latest=each is revisions[0]) for each in shown]
    first = max(0, index - _REVISIONS_LISTED // 2)
    listed = [(place, each, moment(each.since)) for place, each in enumerate(revisions, 1)][
        first : first + _REVISIONS_LISTED
    ]
    lines = diff(texts[1], texts[0]) if len(texts) == 2 and texts[0] is not None and texts[1] is not None else None
    return {"pages": max(1, len(revisions)), "revisions": listed, "compared": shown, "lines": lines}


def _events(_: AppContext, history: History, number: int) -> Values:
    pages, start = _paged(len(history.events), _EVENTS_A_PAGE, number)
    events = enumerate(history.events[start : start + _EVENTS_A_PAGE], start + 1)
    return {"pages": pages, "events": [(version, moment(event.at), describe(event)) for version, event in events]}


def _paged(count: int, size: int, number: int) -> tuple[int, int]:
    """How many pages there are, and where this one starts."""
    pages = max(1, math.ceil(count / size))
    return pages, (min(number, pages) - 1) * size


_VIEWS: dict[View, Callable[[AppContext, History, int], Values]] = {
    "markdown": _markdown,
    "pictures": _pictures,
    "results": _results,
    "revisions": _revisions,
    "events": _events,
}
