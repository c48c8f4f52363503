"""Submitting a document."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from docsaga.events.history import Requested, RunQueued, RunStarted
from docsaga.events.submissions import Options, Priority
from docsaga.events.values import ID_PATTERN
from docsaga.http.api.openapi import BYTES, FORM
from docsaga.http.api.outcome import OUTCOMES, outcome
from docsaga.http.api.parameters import IdempotencyKey, Text, Wait
from docsaga.http.bodies import media_type, received
from docsaga.http.context import AppContext, Context
from docsaga.http.uploads import checked_plan, pipelines_of
from docsaga.participants.intake.staging import Sender, valid_traceparent

router = APIRouter(tags=["Documents"])

_LATEST_EVENTS = 100
_BODY = {"multipart/form-data": FORM, "application/octet-stream": {"schema": BYTES}, "application/json": {"schema": {}}}


@router.post(
    "/api/documents",
    status_code=202,
    response_class=Response,
    responses=OUTCOMES,
    openapi_extra={"requestBody": {"required": True, "content": _BODY}},
)
async def submit_document(
    context: Context,
    request: Request,
    name: Annotated[Text | None, Query(description="The file's name; a form brings its own")] = None,
    saga_id: Annotated[
        str | None,
        Query(alias="id", pattern=f"^{ID_PATTERN}$", description="By default, made from name, content and pipeline"),
    ] = None,
    pipeline: Annotated[str | None, Query(description="A configured pipeline; by default, `default`")] = None,
    to: Annotated[list[str], Query(description="Configured destinations; by default, all")] = [],  # noqa: B006
    priority: Annotated[Priority, Query(description="Bulk work waits until there is no other")] = "normal",
    source: Annotated[Text | None, Query(description="Where the file came from, for the log")] = None,
    reconvert: Annotated[bool, Query(description="Make a new revision even if the document is complete")] = False,
    wait: Wait = 0,
    idempotency_key: IdempotencyKey = None,
    traceparent: Annotated[str, Header(description="The W3C trace that the run is to be part of")] = "",
) -> Response:
    """The body is a form with one file, or the file itself, or a JSON value for a pipeline that takes one."""
    pipeline = pipelines_of(context)[0] if pipeline is None else pipeline
    options = Options(
        id=saga_id, pipeline=pipeline, destinations=tuple(to), priority=priority, source=source, reconvert=reconvert
    )
    sender = context.gateway.sender(idempotency_key, valid_traceparent(traceparent))
    accepted_id = await accept_upload(context, request, name, options, sender)
    response = await outcome(context, request, accepted_id, wait)
    if not await run_in_threadpool(_started_a_run, context, accepted_id, sender.request_id):
        response.headers["Docsaga-Duplicate"] = "true"
    return response


def _started_a_run(context: AppContext, saga_id: str, request_id: str) -> bool:
    """Only a repeated request is further back than the latest events."""
    for after in dict.fromkeys((max(0, context.queries.row(saga_id).version - _LATEST_EVENTS), 0)):
        is_ours = is_found = False
        for event in context.reader.events(saga_id, after):
            if isinstance(event, Requested):
                is_ours = event.request == "submit" and event.request_id.startswith(request_id)
                is_found |= is_ours
            elif is_ours and isinstance(event, RunStarted | RunQueued):
                return True
        if is_found:
            break
    return False


async def accept_upload(
    context: AppContext,
    request: Request,
    name: str | None,
    options: Options,
    sender: Sender,
    *,
    other_fields: bool = False,
) -> str:
    """Returns the saga's id, once its first event is committed."""
    resources, catalog = context.resources, context.resources.catalog
    # An unknown pipeline or destination is refused before the body is read.
    plan = await run_in_threadpool(checked_plan, context, options)
    is_value = not name and media_type(request) == "application/json" and catalog.takes_json(options.pipeline)

    async with received(request, resources, "The input" if is_value else name, other_fields=other_fields) as snapshot:
        file, name, owner = snapshot.file, snapshot.document_name, context.token.owner
        return await run_in_threadpool(context.gateway.submit, file, name, options, sender, plan, owner)
