"""Retry, cancel and delete."""

from collections import Counter

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from docsaga.coordinator.documents.requests import judge
from docsaga.events.log.reading import chunks
from docsaga.events.requests import Cancel, Delete, RetryRun
from docsaga.events.values import Problem
from docsaga.http.api.openapi import answer
from docsaga.http.api.outcome import OUTCOMES, hand_in, outcome, refused
from docsaga.http.api.parameters import IdempotencyKey, SagaId, Selected, Wait, request_id
from docsaga.http.api.shapes import Retried, as_json
from docsaga.http.context import AppContext, Context
from docsaga.settings.catalog import BULK_FROM

RETRIABLE = ("failed", "cancelled", "stuck")

router = APIRouter(tags=["Changes"], default_response_class=Response)


@router.post("/api/documents/{id}/retry", status_code=202, responses=OUTCOMES)
async def retry_document(
    context: Context, request: Request, saga_id: SagaId, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Response:
    """Runs a failed, cancelled or stuck document again, with today's settings. Nothing is converted twice."""
    plans = context.resources.catalog.plans_for_retry(bulk=False)
    change = RetryRun(saga_id=saga_id, request_id=request_id(idempotency_key), plans=plans)
    await run_in_threadpool(_ask, context, change, idempotency_key)
    return await outcome(context, request, saga_id, wait)


@router.post("/api/documents/{id}/cancel", status_code=202, responses=OUTCOMES)
async def cancel_document(
    context: Context, request: Request, saga_id: SagaId, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Response:
    """Stops a document that is in flight, and undoes what it has delivered."""
    change = Cancel(saga_id=saga_id, request_id=request_id(idempotency_key))
    await run_in_threadpool(_ask, context, change, idempotency_key)
    return await outcome(context, request, saga_id, wait)


@router.delete("/api/documents/{id}", status_code=202, responses=OUTCOMES)
async def delete_document(
    context: Context, request: Request, saga_id: SagaId, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Response:
    """Erases the file and all that was made from it, in every destination. Its events stay."""
    change = Delete(saga_id=saga_id, request_id=request_id(idempotency_key))
    await run_in_threadpool(_ask, context, change, idempotency_key)
    return await outcome(context, request, saga_id, wait)


def _ask(context: AppContext, change: RetryRun | Cancel | Delete, idempotency_key: str | None) -> None:
    """A request that changes nothing is logged only if it has a key, so that its repeat cannot act later."""
    verdict = judge(context.history(change.saga_id).saga, change, 0)
    if isinstance(verdict, Problem) and not idempotency_key:
        raise refused(verdict)
    if verdict or idempotency_key:
        hand_in(context, change)


@router.post("/api/retries", status_code=202, responses={202: answer("Each retry is in the log", Retried)})
def retry_documents(context: Context, selection: Selected, idempotency_key: IdempotencyKey = None) -> Response:
    """Retries every failed, cancelled or stuck document that the filters select."""
    states = [state for state in selection.states or RETRIABLE if state in RETRIABLE]
    chosen = context.reader.ids(selection._replace(states=states)) if states else []
    plans = context.resources.catalog.plans_for_retry(bulk=len(chosen) >= BULK_FROM)
    shared_id = request_id(idempotency_key)
    refusals: Counter[str] = Counter()
    for chunk in chunks(chosen):
        retries = [RetryRun(saga_id=each, request_id=shared_id, plans=plans) for each in chunk]
        refusals.update(problem.code for problem in context.desk.send(retries).values())
    return as_json(Retried(len(chosen) - refusals.total(), dict(refusals)), 202)
