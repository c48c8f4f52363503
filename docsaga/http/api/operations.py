"""Health, metrics, workers and dead letters."""

import time
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from docsaga.events.log.database import LogError
from docsaga.http.api.openapi import answer
from docsaga.http.api.shapes import as_json
from docsaga.http.context import Context
from docsaga.http.problems import ProblemError
from docsaga.http.worker_status import Participant, participants
from docsaga.participants.errors import FULL, WorkError
from docsaga.reports.dead_letters import DeadLetter, dead_letter
from docsaga.wiring.disk_space import require_disk_space
from docsaga.wiring.resources import Resources

router = APIRouter(tags=["Operations"], default_response_class=Response)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", responses={200: answer("It is alive", dict[str, str])}, openapi_extra={"security": []})
async def health() -> Response:
    """Needs no token, and touches nothing."""
    return as_json({"status": "ok"})


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz", responses={200: answer("It is ready", dict[str, str])}, openapi_extra={"security": []})
def readiness(request: Request) -> Response:
    """Needs no token. 503 unless a document can be accepted, which takes the log and the working store."""
    if obstacle := _obstacle(request.app.state.shared.resources, int(time.monotonic())):
        raise ProblemError(503, "not_ready", f"{obstacle} `docsaga doctor` says why.")
    return as_json({"status": "ok"})


@lru_cache(1)
def _obstacle(resources: Resources, _second: int) -> str | None:
    """Anyone may ask, so the answer names no address, and is worked out once a second."""
    try:
        resources.database.check_writable()
        resources.working.check()
        require_disk_space(resources.settings, 0)
    except LogError:
        return "The log cannot be written."
    except WorkError as error:
        return "A disk is full." if error.code == FULL else "The working store cannot be written."
    return None


@router.get("/metrics", responses={200: answer("In Prometheus's text format", media_type="text/plain")})
def metrics(context: Context) -> Response:
    """Of the whole system, from the log; and of the work that this process has done."""
    return Response(generate_latest(context.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/api/participants", responses={200: answer("By name", list[Participant])})
def list_participants(context: Context) -> Response:
    """Each participant's workers, backlog and health."""
    return as_json(participants(context))


@router.get("/api/dead-letters", responses={200: answer("The latest first", list[DeadLetter])})
def list_dead_letters(
    context: Context, limit: Annotated[int, Query(ge=1, le=10_000, description="The most to give")] = 100
) -> Response:
    """Messages that could not be delivered or used, each with its cause."""
    return as_json([dead_letter(each) for each in context.reader.dead_letters(limit)])
