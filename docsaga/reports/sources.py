"""The mirrored sources, as the console, the API and the metrics show them."""

from datetime import datetime

from msgspec import Struct, json

from docsaga.events.log.database import Database
from docsaga.events.log.mirrors import read_sources
from docsaga.events.plans import FOLDER
from docsaga.events.summary import moment


class LastPass(Struct, frozen=True):
    """`at` is in Unix time. `troubles` say why it could not finish."""

    at: float
    added: int
    updated: int
    removed: int
    unchanged: int
    failed: int
    skipped: int
    failed_before: int
    held_back: int
    outdated: int
    troubles: list[str]
    waiting: int = 0

    def __str__(self) -> str:
        kinds = (
            "added",
            "updated",
            "removed",
            "unchanged",
            "failed",
            "skipped",
            *(["waiting"] if self.waiting else []),
        )
        return ", ".join(f"{getattr(self, kind):,} {kind}" for kind in kinds) + "."


class SourceStatus(Struct, frozen=True):
    """`succeeded_at` is the end of the last pass that could finish. `is_wanted` says that a pass is asked for."""

    name: str
    location: str
    last_pass: LastPass | None
    succeeded_at: datetime | None
    is_wanted: bool


def source_statuses(database: Database) -> list[SourceStatus]:
    statuses = []
    for row in read_sources(database):
        last = json.decode(row.last_pass, type=LastPass) if row.last_pass else None
        succeeded_at = moment(row.succeeded_at) if row.succeeded_at else None
        is_wanted = (row.wanted_at or 0) > (last.at if last else 0)
        statuses.append(SourceStatus(row.name, row.location.removeprefix(FOLDER), last, succeeded_at, is_wanted))
    return statuses
