"""Retry, reconvert, cancel and delete."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from docsaga.client.relatives import beyond_reach
from docsaga.errors import RequestError
from docsaga.events.log.reading import Selection
from docsaga.events.submissions import CancelDocument, Change, DeleteDocument, ReconvertDocument, RetryDocument
from docsaga.http.api.openapi import answer
from docsaga.http.api.outcome import OUTCOMES, outcome, outcome_of_forget
from docsaga.http.api.parameters import IdempotencyKey, SagaId, Selected, Wait, narrow
from docsaga.http.api.shapes import Reconverted, Retried, as_json
from docsaga.http.context import AppContext, Context

Outdated = Annotated[bool, Query(description="Only if the converter, the conversion settings or the steps are old")]
Forget = Annotated[
    bool, Query(description="Then remove its events and its name too. Once that is done, the answer's `name` is empty")
]

RETRIABLE = ("failed", "cancelled", "stuck")

router = APIRouter(tags=["Changes"], default_response_class=Response)


@router.post("/api/documents/{id}/retry", status_code=202, responses=OUTCOMES)
async def retry_document(
    context: Context, request: Request, saga_id: SagaId, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Response:
    """Runs a failed, cancelled or stuck document again, with today's settings. Nothing is converted twice."""
    return await _change(context, request, RetryDocument(saga_id), idempotency_key, wait)


@router.post("/api/documents/{id}/reconvert", status_code=202, responses=OUTCOMES)
async def reconvert_document(
    context: Context,
    request: Request,
    saga_id: SagaId,
    outdated: Outdated = False,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Makes a new revision, with today's converter, settings and steps. It replaces the old one under the same key."""
    return await _change(context, request, ReconvertDocument(saga_id, outdated), idempotency_key, wait)


@router.post("/api/documents/{id}/cancel", status_code=202, responses=OUTCOMES)
async def cancel_document(
    context: Context, request: Request, saga_id: SagaId, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Response:
    """Stops a document that is in flight, and undoes what it has delivered."""
    return await _change(context, request, CancelDocument(saga_id), idempotency_key, wait)


@router.delete("/api/documents/{id}", status_code=202, responses=OUTCOMES)
async def delete_document(
    context: Context,
    request: Request,
    saga_id: SagaId,
    forget: Forget = False,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Erases the file and all that was made from it, in every destination. Its events stay, unless you `forget` it."""
    if not forget:
        return await _change(context, request, DeleteDocument(saga_id), idempotency_key, wait)
    saga_id = (await run_in_threadpool(context.queries.row, saga_id)).id
    notices = await run_in_threadpool(beyond_reach, context.queries, [saga_id], with_paths=False)
    await run_in_threadpool(_send, context, DeleteDocument(saga_id, forget=True), idempotency_key)
    return await outcome_of_forget(context, request, saga_id, notices[saga_id], wait)


async def _change(context: AppContext, request: Request, change: Change, key: str | None, wait: float) -> Response:
    await run_in_threadpool(_send, context, change, key)
    return await outcome(context, request, change.id, wait)


def _send(context: AppContext, change: Change, key: str | None) -> None:
    context.queries.row(change.id)
    for each in context.gateway.change([change], key):
        if each.refusal:
            raise RequestError(each.refusal.code, each.refusal.message)


@router.post("/api/retries", status_code=202, responses={202: answer("Each retry is in the log", Retried)})
def retry_documents(context: Context, selection: Selected, idempotency_key: IdempotencyKey = None) -> Response:
    """Retries every failed, cancelled or stuck document that the filters select."""
    chosen = context.reader.ids(narrowed) if (narrowed := retriable(selection)) else []
    return as_json(Retried(*_change_all(context, [RetryDocument(each) for each in chosen], idempotency_key)), 202)


@router.post("/api/reconversions", status_code=202, responses={202: answer("Each request is in the log", Reconverted)})
def reconvert_documents(context: Context, selection: Selected, idempotency_key: IdempotencyKey = None) -> Response:
    """Brings every outdated document that the filters select up to date."""
    chosen = context.reader.ids(narrow(context, selection, None, outdated=True))
    changes = [ReconvertDocument(each, outdated=True) for each in chosen]
    return as_json(Reconverted(*_change_all(context, changes, idempotency_key)), 202)


def retriable(selection: Selection) -> Selection | None:
    states = [state for state in selection.states or RETRIABLE if state in RETRIABLE]
    return selection._replace(states=states) if states else None


def _change_all(context: AppContext, changes: Sequence[Change], key: str | None) -> tuple[int, dict[str, int]]:
    refusals = Counter(each.refusal.code for each in context.gateway.change(changes, key) if each.refusal)
    return len(changes) - refusals.total(), dict(refusals)
