"""The mirrored sources and their files, as `status`, the report, the console and the metrics show them.

Apart from what the last pass did, all is a query on the log.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cached_property
from typing import Literal, get_args

from msgspec import Struct, json
from msgspec.structs import replace

from docsaga.client.selection import narrowed
from docsaga.events.log.database import Database
from docsaga.events.log.mirrors import Files, Group, Hold, read_refused_sources, read_sources
from docsaga.events.log.reading import Reach, Selection
from docsaga.events.log.rows import FileRow, FileStatus, RefusedSourceRow, SourceRow
from docsaga.events.plans import FOLDER
from docsaga.events.summary import State, Summary, moment
from docsaga.participants.intake.naming import digest
from docsaga.wiring.resources import Resources

Condition = Literal[
    "current", "working", "waiting", "rejected", "failed", "missing", "edited", "held", "unfinished", "unreadable",
    "skipped",
]  # fmt: skip
"""How a file of a source stands with its mirror."""

NOT_CURRENT: tuple[Condition, ...] = tuple(each for each in get_args(Condition) if each != "current")
REJECTED = "step_rejected"
"""The error code of a document that a person has turned down."""

_BY_STATUS: dict[FileStatus, Condition] = {
    "skipped": "skipped",
    "unfinished": "unfinished",
    "unreadable": "unreadable",
    "unlisted": "unreadable",
    "failed": "failed",
    "missing": "missing",
    "submitted": "working",
}
_BY_STATE: dict[State | None, Condition] = {
    "running": "working",
    "compensating": "working",
    "waiting": "waiting",
    "deleted": "missing",
}


class FileCounts(Struct, frozen=True):
    """Each file is counted once, except that one may be `outdated` as well."""

    current: int = 0
    working: int = 0
    waiting: int = 0
    rejected: int = 0
    failed: int = 0
    missing: int = 0
    edited: int = 0
    held: int = 0
    unfinished: int = 0
    unreadable: int = 0
    skipped: int = 0
    outdated: int = 0


class Difference(Struct, frozen=True):
    """How one file stands with its mirror, and why. `state`, `code` and `id` are its document's, if it has one."""

    path: str
    condition: Condition
    reason: str
    state: State | None = None
    code: str = ""
    id: str = ""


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


class HeldRemovals(Struct, frozen=True):
    """Those that are held back for one reason. If someone has allowed them, they go with the next pass."""

    files: int
    reason: str
    since: datetime
    allowed_by: str | None


class SourceStatus(Struct, frozen=True):
    """`succeeded_at` is the end of the last pass that could finish. `is_wanted` says that a pass is asked for.

    `refusal` says why a server cannot begin one. `hold` stands for exactly the removals that have yet to be allowed.
    """

    name: str
    location: str
    files: FileCounts
    last_pass: LastPass | None
    succeeded_at: datetime | None
    is_wanted: bool
    refusal: str | None
    held: list[HeldRemovals]
    hold: str | None
    is_configured: bool
    dismissed_by: str | None


class KnownSource(Files):
    """A source at one moment, for one answer. It counts its files once, however often that is asked for."""

    def __init__(self, database: Database, row: SourceRow, refusal: RefusedSourceRow | None) -> None:
        super().__init__(database, row.key)
        self.row, self.refusal = row, refusal

    def counts(self) -> Counter[Group]:
        return self._counts

    @cached_property
    def _counts(self) -> Counter[Group]:
        return super().counts()


def condition_of(status: FileStatus, state: State | None, code: str | None) -> Condition | None:
    """None for a row that stands for no file. A state of None is as good as `completed`."""
    if status in ("gone", "held", "allowed"):
        return (
            None if state == "deleted" else "held" if status == "held" else "failed" if state == "stuck" else "working"
        )
    if status not in ("mirrored", "edited"):
        return _BY_STATUS.get(status)
    if state in (None, "completed"):
        return "current" if status == "mirrored" else "edited"
    return "rejected" if (state, code) == ("failed", REJECTED) else _BY_STATE.get(state, "failed")


def count_files(resources: Resources, files: Files, *, with_outdated: bool = True) -> FileCounts:
    """Counting the outdated ones reads a row for each document. The rest takes only indexes."""
    counts: Counter[str] = Counter()
    for group, count in files.counts().items():
        counts.update({condition: count} if (condition := condition_of(*group)) else {})
    counts["outdated"] = count_outdated(resources, files.source).get(files.source, 0) if with_outdated else 0
    return FileCounts(**counts)


def count_outdated(resources: Resources, source: str | None = None) -> dict[str | None, int]:
    """By the key of the source. Counting for all takes hardly longer than for one."""
    if not resources.has_log or resources.catalog.is_partial:
        return {}
    return resources.reader.counts_by_source(narrowed(resources, Selection(source=source), None, outdated=True))


def differences(resources: Resources, files: Files, *, with_skipped: bool) -> list[Difference]:
    """All whose output is not current, by path."""
    return files_in(resources, files, [each for each in NOT_CURRENT if with_skipped or each != "skipped"])


def files_in(
    resources: Resources,
    files: Files,
    conditions: Collection[Condition],
    reach: Reach | None = None,
    after: str = "",
    limit: int | None = None,
) -> list[Difference]:
    """By path, those that come after a path. They are taken from the very groups that `count_files` adds up."""
    found: list[tuple[FileRow, Condition]] = []
    for group, size in files.counts().items():
        if (condition := condition_of(*group)) and condition in conditions:
            found += ((row, condition) for row in files.in_group(group, size, reach, after, limit))
    found = sorted(found, key=lambda each: each[0].path)[:limit]
    statuses = resources.reader.statuses([row.id for row, _ in found]) if resources.has_log else {}
    return [
        _difference(row, condition, statuses[row.id].summary if row.id in statuses else None)
        for row, condition in found
    ]


def _difference(row: FileRow, condition: Condition, summary: Summary | None) -> Difference:
    if summary is None or condition == "skipped":
        return Difference(
            row.path, condition, row.reason or ("It is being mirrored." if condition == "working" else "")
        )
    error, reasons = summary.error if condition != "working" else None, [row.reason]
    state = None if summary.state == "refused" else summary.state
    if condition == "held":
        reasons = [f"It is now left out: {row.absence}." if row.absence else "It is gone from the source.", row.reason]
    elif condition == "working":
        reasons = [
            "It is gone, and is being removed." if row.status in ("gone", "allowed") else "It is being mirrored."
        ]
    elif state == "deleted" and row.status != "failed":
        reasons = ["It was deleted, and the next pass brings it back."]
    elif condition in ("failed", "rejected", "waiting") and row.status != "failed":
        is_waiting = condition == "waiting"
        cause = (
            f"It waits for a signal to {', '.join(each.step for each in summary.awaiting)}."
            if is_waiting
            else f"It is {state}."
        )
        reasons = [error.message if error else cause]
        if summary.outputs:
            # A reviewer's reason may lack its full stop.
            reasons = [reasons[0] + "." * reasons[0][-1:].isalnum(), "Its last good output is kept."]
    elif error:
        reasons.append(error.message)
    return Difference(row.path, condition, " ".join(filter(None, reasons)), state, error.code if error else "", row.id)


def troubles_of(files: Files) -> list[str]:
    folders = [
        f"{row.path} cannot be read: {row.reason}. Nothing in it was removed." for row in files.with_status("unlisted")
    ]
    return folders or [f"{row.path} cannot be read: {row.reason}." for row in files.with_status("unreadable", limit=10)]


def name_of_hold(holds: Collection[Hold]) -> str | None:
    """It changes with the removals that are held back, so nobody allows one that they have not seen.

    The sizes count too, since a restored log may have files in a hold that have left it since.
    """
    unallowed = [(each.at, each.files) for each in holds if not each.allowed_by]
    return digest(*unallowed) if unallowed else None


def known_sources(resources: Resources) -> list[KnownSource]:
    """By name. One that is configured or refused, and has never had a pass, gets a row without a key."""
    rows, refusals = read_sources(resources.database), read_refused_sources(resources.database)
    locations = {name: each.source for name, each in resources.settings.sync.items()}
    locations |= {name: each.location for name, each in refusals.items()}
    rows += (SourceRow("", name, locations[name], "[]") for name in locations.keys() - {row.name for row in rows})
    rows.sort(key=lambda row: row.name)
    return [KnownSource(resources.database, row, refusals.get(row.name)) for row in rows]


def source_status(resources: Resources, source: KnownSource, outdated: Mapping[str | None, int]) -> SourceStatus:
    """`outdated` is from `count_outdated`, or empty if that count is not needed."""
    row, refusal = source.row, source.refusal
    counts = replace(count_files(resources, source, with_outdated=False), outdated=outdated.get(row.key, 0))
    last = json.decode(row.last_pass, type=LastPass) if row.last_pass else None
    last = last and replace(last, held_back=counts.held, waiting=counts.waiting, outdated=counts.outdated)
    passed_at, refused_at = last.at if last else 0, refusal.at if refusal else 0
    holds, is_configured = source.holds() if counts.held else [], row.name in resources.settings.sync
    return SourceStatus(
        row.name,
        row.location.removeprefix(FOLDER),
        counts,
        last,
        succeeded_at=moment(row.succeeded_at) if row.succeeded_at else None,
        is_wanted=(row.wanted_at or 0) > max(passed_at, refused_at),
        refusal=refusal.message if refusal and refused_at > passed_at else None,
        held=_by_reason(holds),
        hold=name_of_hold(holds),
        is_configured=is_configured,
        dismissed_by=(
            row.dismissed_by if not is_configured and (row.dismissed_at or 0) > max(passed_at, refused_at) else None
        ),
    )


def _by_reason(holds: list[Hold]) -> list[HeldRemovals]:
    found: dict[tuple[str, str | None], HeldRemovals] = {}
    for at, reason, count, allowed_by in holds:
        earlier = found.get((reason, allowed_by)) or HeldRemovals(0, reason, moment(at), allowed_by)
        found[reason, allowed_by] = replace(earlier, files=earlier.files + count)
    return list(found.values())


def source_statuses(resources: Resources, *, with_outdated: bool = True) -> list[SourceStatus]:
    """Of those that have not been dismissed."""
    outdated = count_outdated(resources) if with_outdated else {}
    statuses = (source_status(resources, each, outdated) for each in known_sources(resources))
    return [each for each in statuses if not each.dismissed_by]
