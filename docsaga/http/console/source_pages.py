"""The page of the sources, and that of one source's files."""

from fastapi import APIRouter, Request, Response

from docsaga.events.summary import moment
from docsaga.http.api.parameters import AfterPath
from docsaga.http.console.templates import page
from docsaga.http.context import Context
from docsaga.http.sources import files_of, source_called, status_of, statuses_of
from docsaga.reports.sources import Condition, SourceStatus

_FILES_A_PAGE = 100
_HEALTH: tuple[tuple[Condition, str, str], ...] = (
    ("held", "compensating", "held back"),
    ("failed", "compensating", "files failed"),
    ("missing", "compensating", "output missing"),
    ("unreadable", "compensating", "files unreadable"),
    ("working", "running", "syncing"),
    ("unfinished", "running", "syncing"),
    ("waiting", "waiting", "files wait"),
    ("edited", "compensating", "output edited"),
    ("rejected", "cancelled", "files rejected"),
)
"""The most urgent first, each with its colour and its words."""

router = APIRouter()


@router.get("/sources")
def sources_page(context: Context, dismissed: bool = False) -> Response:
    statuses = statuses_of(context)
    shown = [each for each in statuses if dismissed or not each.dismissed_by]
    hidden = len(statuses) - len(shown)
    return page("sources.html", context.token, sources=shown, hidden=hidden, health=_health, moment=moment)


@router.get("/sources/{name}/files")
def files_page(
    context: Context, request: Request, name: str, condition: Condition = "current", after: AfterPath = ""
) -> Response:
    source = source_called(context, name)
    # The hold is read first, so that it stands for no file which was held after the list was made.
    status = status_of(context, source, outdated={})
    found = files_of(context, source, [condition], after, _FILES_A_PAGE + 1)
    return page(
        "files.html",
        context.token,
        query=request.query_params,
        source=status,
        health=_health,
        condition=condition,
        files=found[:_FILES_A_PAGE],
        next_after=found[_FILES_A_PAGE - 1].path if found[_FILES_A_PAGE:] else None,
    )


def _health(source: SourceStatus) -> tuple[str, str]:
    """A colour and a few words."""
    if source.dismissed_by:
        return "deleted", "dismissed"
    if source.refusal:
        return "failed", "refused"
    if source.last_pass and source.last_pass.troubles:
        return "failed", "unfinished"
    for condition, tone, words in _HEALTH:
        if getattr(source.files, condition):
            return tone, words
    return ("completed", "current") if source.last_pass else ("cancelled", "no pass yet")
