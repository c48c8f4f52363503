"""Server-sent events."""

import time
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from msgspec import json

from docsaga.events.log.reading import Selection
from docsaga.http.api.documents import described
from docsaga.http.api.openapi import answer
from docsaga.http.api.outcome import looks
from docsaga.http.api.parameters import LAST_VERSION, LONGEST_WAIT_SECONDS, SagaId
from docsaga.http.api.shapes import Change
from docsaga.http.context import AppContext, Context

_STREAM = "text/event-stream"
_QUIET_SECONDS = 15
_LATE_SECONDS = 5
"""A commit is stamped before it is visible, and by another machine's clock."""

Lasting = Annotated[float, Query(ge=0, le=LONGEST_WAIT_SECONDS, description="Seconds after which the stream ends")]
Look = Callable[[], tuple[bytes, bool]]
"""Gives what there is to send, and whether that is all."""

router = APIRouter(tags=["Live"], default_response_class=Response)


@router.get(
    "/api/documents/{id}/stream",
    responses={
        200: answer("Each message is an event, and its id is the version", media_type=_STREAM),
        204: {"description": "The document is at rest and has no later event, so there is no need to reconnect"},
    },
)
def stream_events(
    context: Context,
    saga_id: SagaId,
    after: Annotated[int, Query(ge=0, le=LAST_VERSION, description="Start after this version")] = 0,
    last_event_id: Annotated[int, Header(ge=0, le=LAST_VERSION, description="The same, on reconnection")] = 0,
    wait: Lasting = LONGEST_WAIT_SECONDS,
) -> Response:
    """One document's events, past and then live. The stream ends when the document has nothing left to do."""
    sent, row = max(after, last_event_id), context.client.row(saga_id)
    saga_id = row.id
    if sent >= row.version and not row.busy:
        return Response(status_code=204)

    def look() -> tuple[bytes, bool]:
        nonlocal sent
        row = context.client.row(saga_id)
        events = list(enumerate(context.reader.events(saga_id, sent), sent + 1)) if row.version > sent else []
        sent += len(events)
        messages = (b"id: %d\n%b" % (version, _data(described(saga_id, version, event))) for version, event in events)
        return b"".join(messages), not row.busy

    return _stream(context, look, wait)


@router.get("/api/stream", responses={200: answer("Each message is a `Change`", media_type=_STREAM)})
def stream_changes(context: Context, wait: Lasting = LONGEST_WAIT_SECONDS) -> Response:
    """Every document that changes, from a few seconds ago on. Changes in quick succession come as one."""
    versions: dict[str, int] = {}
    looked_at = time.time()

    def look() -> tuple[bytes, bool]:
        nonlocal versions, looked_at
        since, looked_at = looked_at - _LATE_SECONDS, time.time()
        rows = context.reader.rows(context.reader.ids(Selection(since=since))).values()
        changed = sorted((row for row in rows if versions.get(row.id) != row.version), key=lambda row: row.updated_at)
        versions = {row.id: row.version for row in rows}
        changes = (Change(row.id, row.name, row.state, row.code, row.version, row.done, row.total) for row in changed)
        return b"".join(map(_data, changes)), False

    return _stream(context, look, wait)


def _data(value: object) -> bytes:
    return b"data: %b\n\n" % json.encode(value)


def _stream(context: AppContext, look: Look, seconds: float) -> Response:
    async def messages() -> AsyncIterator[bytes]:
        spoke_at = time.monotonic()
        async for _ in looks(context, seconds):
            news, is_all = await run_in_threadpool(look)
            # A comment keeps a proxy from closing a quiet stream.
            if news or time.monotonic() - spoke_at > _QUIET_SECONDS:
                spoke_at = time.monotonic()
                yield news or b":\n\n"
            if is_all:
                return

    return StreamingResponse(messages(), headers={"X-Accel-Buffering": "no"}, media_type=_STREAM)
