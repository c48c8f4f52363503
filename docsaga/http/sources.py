"""The mirrored sources and their files, as far as a token may see them.

A file may be skipped or unreadable because few people may read it. So only an admin of all sources sees a path
that has no document.
"""

from msgspec.structs import replace

from docsaga.events.log.mirrors import Files, read_sources
from docsaga.events.log.rows import SourceRow
from docsaga.http.context import AppContext
from docsaga.http.problems import ProblemError
from docsaga.reports.sources import Difference, SourceStatus, differences, source_status

_TROUBLE = "The pass could not finish. An admin of all sources can see why."


def sources_of(context: AppContext) -> list[SourceRow]:
    allowed = context.token.sources
    return [row for row in read_sources(context.resources.database) if allowed is None or row.name in allowed]


def source_called(context: AppContext, name: str) -> SourceRow:
    for row in (row for row in sources_of(context) if row.name == name):
        return row
    raise ProblemError(404, "unknown_source", f"No source is called {name[:200]!r}. The list of sources has the names.")


def status_of(context: AppContext, row: SourceRow) -> SourceStatus:
    status = source_status(context.resources, row)
    if status.last_pass and status.last_pass.troubles and not context.token.may("operate"):
        return replace(status, last_pass=replace(status.last_pass, troubles=[_TROUBLE]))
    return status


def files_of(context: AppContext, row: SourceRow, *, with_skipped: bool) -> list[Difference]:
    resources, is_admin = context.resources, context.token.may("operate")
    found = differences(resources, Files(resources.database, row.key), with_skipped=with_skipped and is_admin)
    if is_admin:
        return found
    reached = context.reader.rows([each.id for each in found if each.id])
    return [each for each in found if each.id in reached]
