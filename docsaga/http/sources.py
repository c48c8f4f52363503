"""The mirrored sources and their files, as far as a token may see them.

A file may be skipped or unreadable because few people may read it. So only an admin of all sources sees a path
that has no document.
"""

import shlex
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from docsaga.events.log.mirrors import Files
from docsaga.events.log.rows import RefusedSourceRow, SourceRow
from docsaga.http.context import AppContext
from docsaga.http.problems import ProblemError
from docsaga.reports.sources import (
    Condition,
    Difference,
    SourceStatus,
    count_outdated,
    files_in,
    known_sources,
    source_status,
)

_TROUBLE = "The pass could not finish. An admin of all sources can see why."
_REFUSAL = "The server cannot begin a pass. An admin of all sources can see why."


class VisibleSource(NamedTuple):
    context: AppContext
    row: SourceRow
    refusal: RefusedSourceRow | None

    @property
    def files(self) -> Files:
        return Files(self.context.resources.database, self.row.key)

    def status(self, outdated: Mapping[str | None, int]) -> SourceStatus:
        status = source_status(self.context.resources, self.row, self.refusal, outdated)
        last, refusal = status.last_pass, status.refusal
        if self.context.token.may("operate"):
            troubles = [_with_command(each, status) for each in (last.troubles if last else ())]
            refusal = refusal and _with_command(refusal, status)
        else:
            troubles, refusal = [_TROUBLE] if last and last.troubles else [], refusal and _REFUSAL
        return replace(status, last_pass=last and replace(last, troubles=troubles), refusal=refusal)

    def files_in(self, conditions: Collection[Condition], after: str, limit: int | None) -> list[Difference]:
        return files_in(self.context.resources, self.files, conditions, self.context.token.reach, after, limit)


def sources_of(context: AppContext) -> list[VisibleSource]:
    allowed = context.token.sources
    known = (VisibleSource(context, *each) for each in known_sources(context.resources))
    return [each for each in known if allowed is None or each.row.name in allowed]


def statuses_of(context: AppContext, name: str | None = None) -> list[SourceStatus]:
    sources = sources_of(context) if name is None else [source_called(context, name)]
    outdated = count_outdated(context.resources) if sources else {}
    return [each.status(outdated) for each in sources]


def source_called(context: AppContext, name: str) -> VisibleSource:
    for source in (each for each in sources_of(context) if each.row.name == name):
        return source
    raise ProblemError(404, "unknown_source", f"No source is called {name[:200]!r}. The list of sources has the names.")


def _with_command(message: str, source: SourceStatus) -> str:
    """The message was written for whoever ran `sync`, and its reader here has run nothing."""
    name = shlex.quote(source.name)
    command = f"`docsaga sync {name} --take-over`" if source.is_configured else f"the sync of {name} with --take-over"
    return message.replace("this again with --take-over", command)
