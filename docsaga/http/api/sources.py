"""The sources of mirrors: their files, and what an admin can ask of one."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Response

from docsaga.events.log.mirrors import drop_refused_source, update_source
from docsaga.http.api.openapi import answer
from docsaga.http.api.parameters import AfterPath, Text
from docsaga.http.api.shapes import as_json
from docsaga.http.context import Context
from docsaga.http.problems import ProblemError
from docsaga.http.sources import files_of, source_called, statuses_of
from docsaga.reports.sources import NOT_CURRENT, Condition, Difference, SourceStatus, name_of_hold

router = APIRouter(tags=["Sources"], default_response_class=Response)


@router.get("/api/sources", responses={200: answer("By name", list[SourceStatus])})
def list_sources(context: Context) -> Response:
    """The sources that `sync` mirrors, each with the counts of its files and its last pass."""
    return as_json(statuses_of(context))


@router.get("/api/sources/{name}/files", responses={200: answer("By path", list[Difference])})
def list_files(
    context: Context,
    name: str,
    condition: Annotated[list[Condition], Query(max_length=20, description="By default, all but `current`")] = [],  # noqa: B006
    after: AfterPath = "",
    limit: Annotated[int | None, Query(ge=1, le=10_000, description="The most to give; by default, all")] = None,
) -> Response:
    """The source's files, each with its condition and the reason. Only an admin sees the skipped ones."""
    return as_json(files_of(context, source_called(context, name), condition or NOT_CURRENT, after, limit))


@router.post("/api/sources/{name}/sync", status_code=202, responses={202: answer("It is asked for", SourceStatus)})
def sync_source(context: Context, name: str) -> Response:
    """Asks the process that watches the source for a pass now."""
    update_source(context.resources.database, source_called(context, name).row.key, wanted_at=time.time())
    return as_json(statuses_of(context, name)[0], 202)


@router.post("/api/sources/{name}/allow", status_code=202, responses={202: answer("It is in the log", SourceStatus)})
def allow_removals(
    context: Context, name: str, hold: Annotated[Text, Query(description="The source's `hold`, as you saw it")]
) -> Response:
    """Allows the removals that are held back, and asks for a pass. That looks at each file again before it goes."""
    files = source_called(context, name)
    if hold != name_of_hold(holds := files.holds()):
        detail = f"The removals that {name} holds back have changed, so none was allowed. Look at them again."
        raise ProblemError(409, "hold_changed", detail)
    files.allow([each.at for each in holds if not each.allowed_by], context.token.name, time.time())
    return as_json(statuses_of(context, name)[0], 202)


@router.post("/api/sources/{name}/dismiss", status_code=204, responses={204: {"description": "It is dismissed"}})
def dismiss_source(context: Context, name: str) -> Response:
    """Takes a source that is not in the settings out of the overviews, until its next pass. Nothing is removed."""
    database, source = context.resources.database, source_called(context, name)
    if name in context.resources.settings.sync:
        detail = f"{name} is in the settings. Remove [sync.{name}] and restart the server, and then dismiss it."
        raise ProblemError(409, "configured", detail)
    update_source(database, source.row.key, dismissed_at=time.time(), dismissed_by=context.token.name)
    drop_refused_source(database, name)
    return Response(status_code=204)
