"""Signalling a step that waits."""

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from docsaga.errors import RequestError
from docsaga.events.submissions import SignalDocument, SignalFailure, SignalItem, SignalResult, StepName
from docsaga.http.api.outcome import OUTCOMES, outcome
from docsaga.http.api.parameters import IdempotencyKey, SagaId, Wait
from docsaga.http.bodies import received
from docsaga.http.context import Context
from docsaga.http.problems import ProblemError
from docsaga.participants.intake.signals import MAX_RESULT_BYTES

router = APIRouter(tags=["Changes"], default_response_class=Response)

_MAX_BODY_BYTES = 8 * MAX_RESULT_BYTES


class SignalBody(msgspec.Struct, forbid_unknown_fields=True):
    step: StepName
    result: SignalResult = None
    fail: SignalFailure = None
    item: SignalItem = None


_BODY = {"application/json": {"schema": msgspec.json.schema_components([SignalBody])[1]["SignalBody"]}}


@router.post(
    "/api/documents/{id}/signal",
    status_code=202,
    responses=OUTCOMES,
    openapi_extra={"requestBody": {"required": True, "content": _BODY}},
)
async def signal_document(
    context: Context, request: Request, saga_id: SagaId, wait: Wait = 0, idempotency_key: IdempotencyKey = None
) -> Response:
    """Gives a waiting step its result, or fails it. With `~2` after the id, it is only for revision 2."""
    await run_in_threadpool(context.queries.row, saga_id)
    async with received(request, context.resources, "The signal") as snapshot:
        snapshot.file.seek(0)
        content = snapshot.file.read(_MAX_BODY_BYTES + 1)
    change = SignalDocument(saga_id, **msgspec.structs.asdict(_decode(content)))
    if refusal := (await run_in_threadpool(context.gateway.signal, change, idempotency_key)).refusal:
        raise RequestError(refusal.code, refusal.message)
    return await outcome(context, request, saga_id, wait)


def _decode(content: bytes) -> SignalBody:
    if len(content) > _MAX_BODY_BYTES:
        raise ProblemError(413, "too_large", f"A signal's result may have {MAX_RESULT_BYTES:,} bytes. Send less.")
    try:
        return msgspec.json.decode(content, type=SignalBody)
    except (ValueError, RecursionError) as error:
        detail = f'The body must be JSON such as {{"step": "review", "result": {{}}}}. {str(error)[:200]}.'
        raise ProblemError(422, "malformed", detail) from None
