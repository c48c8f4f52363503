"""The page that lists documents."""

from collections import Counter
from datetime import timedelta
from typing import Literal, get_args

from fastapi import APIRouter, Request, Response
from starlette.datastructures import QueryParams

from docsaga.events.log.reading import Selection, Status
from docsaga.events.summary import State, moment
from docsaga.http.api.changes import retriable
from docsaga.http.api.documents import counts, cursor_at, position_of
from docsaga.http.api.parameters import Cursor, Selected
from docsaga.http.api.shapes import listed_documents
from docsaga.http.console.templates import page
from docsaga.http.context import AppContext, Context
from docsaga.http.sources import sources_of
from docsaga.http.uploads import destinations_of, pipelines_of
from docsaga.reports.activity import setbacks

_DOCUMENTS_A_PAGE = 50
_FIRST_CAUSES = 12
_FILTERS = ("state", "code", "q", "since", "source", "outdated")

_Bulk = tuple[int, QueryParams]
"""How many documents a button would act on, and filters that leave out whatever changes after they were counted."""

router = APIRouter()


@router.get("/")
def documents_page(
    context: Context, request: Request, selection: Selected, cursor: Cursor = None, causes: Literal["all"] | None = None
) -> Response:
    reader, settings, position = context.reader, context.resources.settings, position_of(cursor)
    by_state, by_cause = _tallies(context, selection)
    chips = dict(by_cause.most_common(None if causes else _FIRST_CAUSES))
    chips |= {code: by_cause[code] for code in selection.codes}
    found = reader.latest(selection, _DOCUMENTS_A_PAGE + 1, position)
    listed, may_manage = found[:_DOCUMENTS_A_PAGE], context.token.may("manage")
    query, may_reconvert = request.query_params, may_manage and selection.outdated and found and not position
    newer = reader.position_after(selection, position, _DOCUMENTS_A_PAGE) if position else None
    return page(
        "documents.html",
        context.token,
        query=query,
        selection=selection,
        by_state=by_state,
        causes=chips,
        more_causes=len(by_cause.keys() - chips),
        bulk_retry=_bulk_retry(context, selection, query) if may_manage else None,
        bulk_reconvert=_bulk_reconvert(context, selection, by_state, found[0], query) if may_reconvert else None,
        sources=[each.row for each in sources_of(context) if each.row.key],
        documents=list(zip((each.row.name for each in listed), listed_documents(context, listed), strict=True)),
        setbacks=setbacks(reader, [each.row for each in listed]),
        older=cursor_at(listed[-1].row.updated_at, listed[-1].row.id) if found[_DOCUMENTS_A_PAGE:] else None,
        newer=cursor_at(*newer) if newer else None,
        pipelines=pipelines_of(context),
        destinations=destinations_of(context),
        max_bytes=settings.convert.max_file_bytes,
    )


def _tallies(context: AppContext, selection: Selection) -> tuple[Counter[str], Counter[str]]:
    """By state, and within the chosen states by cause."""
    by_state = Counter(dict.fromkeys(get_args(State), 0))
    by_cause: Counter[str] = Counter()
    for each in counts(context, selection._replace(states=(), codes=())):
        by_state[each.state] += each.count
        if each.code and each.state in (selection.states or by_state):
            by_cause[each.code] += each.count
    return by_state, by_cause


def _bulk_retry(context: AppContext, selection: Selection, query: QueryParams) -> _Bulk | None:
    chosen = retriable(selection)
    return _bulk(*context.reader.count_runnable(chosen), query) if chosen else None


def _bulk_reconvert(
    context: AppContext, selection: Selection, by_state: Counter[str], latest: Status, query: QueryParams
) -> _Bulk | None:
    count = sum(context.reader.counts(selection).values()) if selection.states or selection.codes else by_state.total()
    return _bulk(count, latest.row.updated_at, query)


def _bulk(count: int, latest: float | None, query: QueryParams) -> _Bulk | None:
    if latest is None:
        return None
    until = moment(latest) + timedelta(microseconds=1)  # `moment` may have rounded it down.
    filters = [(name, value) for name, value in query.multi_items() if name in _FILTERS]
    return count, QueryParams([*filters, ("until", until.isoformat())])
