"""The pages about the whole system."""

from collections import Counter, defaultdict
from typing import Any, get_args

from fastapi import APIRouter, Request, Response

from docsaga.events.summary import State, moment
from docsaga.http.api.changes import RETRIABLE
from docsaga.http.api.documents import counts, document_page
from docsaga.http.api.parameters import Cursor, Selected
from docsaga.http.console.rendering import page
from docsaga.http.context import Context
from docsaga.http.worker_status import participants
from docsaga.reports.dead_letters import dead_letter
from docsaga.reports.sources import source_statuses
from docsaga.settings import destinations

_DOCUMENTS_A_PAGE = 50
_MOST_CAUSES = 12
_MOST_DEAD_LETTERS = 200

router = APIRouter()


@router.get("/")
def documents_page(context: Context, request: Request, selection: Selected, cursor: Cursor = None) -> Response:
    by_state = Counter(dict.fromkeys(get_args(State), 0))
    by_cause: Counter[str] = Counter()
    retriable = 0
    for each in counts(context, selection._replace(states=(), codes=())):
        by_state[each.state] += each.count
        if each.state in (selection.states or by_state):
            by_cause.update({each.code: each.count} if each.code else {})
            if each.state in RETRIABLE and (not selection.codes or each.code in selection.codes):
                retriable += each.count
    settings = context.resources.settings
    return page(
        "documents.html",
        query=request.query_params,
        selection=selection,
        by_state=by_state,
        causes=by_cause.most_common(_MOST_CAUSES),
        retriable=retriable,
        listing=document_page(context, selection, _DOCUMENTS_A_PAGE, cursor),
        pipelines=list(context.resources.catalog.pipelines),
        destinations=list(destinations.configured(settings)),
        most_bytes=settings.convert.max_file_bytes,
    )


@router.get("/sources")
def sources_page(context: Context) -> Response:
    statuses = source_statuses(context.resources.database)
    return page("sources.html", sources=statuses, configured=context.resources.settings.sync, moment=moment)


@router.get("/participants")
def participants_page(context: Context) -> Response:
    return page("participants.html", participants=participants(context))


@router.get("/dead-letters")
def dead_letters_page(context: Context) -> Response:
    letters = [dead_letter(each) for each in context.reader.dead_letters(_MOST_DEAD_LETTERS)]
    return page("dead_letters.html", letters=letters, is_cut=len(letters) == _MOST_DEAD_LETTERS)


@router.get("/docs")
def reference_page(request: Request) -> Response:
    description = request.app.openapi()
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append({**operation, "path": path, "method": method})
    return page("reference.html", groups=groups, schemas=description["components"]["schemas"])
