"""The mirrored sources and their files, as far as a token may see them.

A file may be skipped or unreadable because few people may read it. So only an admin of all sources sees a path
that has no document.
"""

import shlex
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from docsaga.http.context import AppContext
from docsaga.http.problems import ProblemError
from docsaga.reports import sources
from docsaga.reports.sources import Condition, Difference, KnownSource, SourceStatus

_TROUBLE = "The pass could not finish. An admin of all sources can see why."
_REFUSAL = "The server cannot begin a pass. An admin of all sources can see why."


def sources_of(context: AppContext) -> list[KnownSource]:
    allowed = context.token.sources
    return [each for each in sources.known_sources(context.resources) if allowed is None or each.row.name in allowed]


def source_called(context: AppContext, name: str) -> KnownSource:
    for source in (each for each in sources_of(context) if each.row.name == name):
        return source
    raise ProblemError(404, "unknown_source", f"No source is called {name[:200]!r}. The list of sources has the names.")


def statuses_of(context: AppContext, name: str | None = None) -> list[SourceStatus]:
    chosen = sources_of(context) if name is None else [source_called(context, name)]
    outdated = sources.count_outdated(context.resources) if chosen else {}
    return [status_of(context, each, outdated) for each in chosen]


def status_of(context: AppContext, source: KnownSource, outdated: Mapping[str | None, int]) -> SourceStatus:
    status = sources.source_status(context.resources, source, outdated)
    last, refusal = status.last_pass, status.refusal
    if context.token.may("operate"):
        troubles = [_with_command(each, status) for each in (last.troubles if last else ())]
        refusal = refusal and _with_command(refusal, status)
    else:
        troubles, refusal = [_TROUBLE] if last and last.troubles else [], refusal and _REFUSAL
    return replace(status, last_pass=last and replace(last, troubles=troubles), refusal=refusal)


def files_of(
    context: AppContext, source: KnownSource, conditions: Collection[Condition], after: str, limit: int | None
) -> list[Difference]:
    return sources.files_in(context.resources, source, conditions, context.token.reach, after, limit)


def _with_command(message: str, source: SourceStatus) -> str:
    """The message was written for whoever ran `sync`, and its reader here has run nothing."""
    name = shlex.quote(source.name)
    command = f"`docsaga sync {name} --take-over`" if source.is_configured else f"the sync of {name} with --take-over"
    return message.replace("this again with --take-over", command)
