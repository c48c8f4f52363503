"""The mirrored sources and their files, as `status`, the report, the console and the metrics show them.

Apart from what the last pass did, all is a query on the log.
"""

from collections import Counter
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct, json
from msgspec.structs import replace

from docsaga.client.selection import narrowed
from docsaga.events.log.mirrors import Files, read_sources
from docsaga.events.log.reading import Selection
from docsaga.events.log.rows import FileRow, FileStatus, SourceRow
from docsaga.events.plans import FOLDER
from docsaga.events.summary import IN_FLIGHT, State, Summary, moment
from docsaga.wiring.resources import Resources

Condition = Literal[
    "current", "working", "waiting", "failed", "missing", "edited", "held", "unfinished", "unreadable", "skipped"
]
"""How a file of a source stands with its mirror."""

_BY_STATUS: dict[FileStatus, Condition] = {
    "skipped": "skipped",
    "unfinished": "unfinished",
    "unreadable": "unreadable",
    "unlisted": "unreadable",
    "failed": "failed",
    "missing": "missing",
    "submitted": "working",
}


class FileCounts(Struct, frozen=True):
    """Each file is counted once, except that one may be `outdated` as well."""

    current: int = 0
    working: int = 0
    waiting: int = 0
    failed: int = 0
    missing: int = 0
    edited: int = 0
    held: int = 0
    unfinished: int = 0
    unreadable: int = 0
    skipped: int = 0
    outdated: int = 0


class Difference(Struct, frozen=True):
    """A file whose output is not current. `state`, `code` and `id` are its document's, if it has one."""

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


class SourceStatus(Struct, frozen=True):
    """`succeeded_at` is the end of the last pass that could finish. `is_wanted` says that a pass is asked for."""

    name: str
    location: str
    files: FileCounts
    last_pass: LastPass | None
    succeeded_at: datetime | None
    is_wanted: bool


def condition_of(status: FileStatus, state: State | None) -> Condition | None:
    """None for a row that stands for no file. A state of None is as good as `completed`."""
    if status in ("gone", "held", "allowed"):
        return (
            None if state == "deleted" else "held" if status == "held" else "failed" if state == "stuck" else "working"
        )
    if status not in ("mirrored", "edited"):
        return _BY_STATUS.get(status)
    if state in (None, "completed"):
        return "current" if status == "mirrored" else "edited"
    return (
        "working"
        if state in IN_FLIGHT
        else "waiting"
        if state == "waiting"
        else "missing"
        if state == "deleted"
        else "failed"
    )


def count_files(resources: Resources, files: Files, *, with_outdated: bool = True) -> FileCounts:
    """Counting the outdated ones reads a row for each document. The rest takes only indexes."""
    counts: Counter[str] = Counter()
    for (status, state), count in files.counts().items():
        counts.update({condition: count} if (condition := condition_of(status, state)) else {})
    if with_outdated and resources.has_log and resources.catalog.todays_plans(bulk=False):
        outdated = narrowed(resources, Selection(source=files.source), None, outdated=True)
        counts["outdated"] = sum(resources.reader.counts(outdated).values())
    return FileCounts(**counts)


def differences(resources: Resources, files: Files, *, with_skipped: bool) -> list[Difference]:
    """By path."""
    left_out = ("mirrored", "removed", "foreign", *([] if with_skipped else ["skipped"]))
    found = files.unusual([status for status in get_args(FileStatus) if status not in left_out])
    statuses = resources.reader.statuses([row.id for row, state in found if state]) if resources.has_log else {}
    described = (
        _difference(row, condition, state, statuses[row.id].summary if row.id in statuses else None)
        for row, state in found
        if (condition := condition_of(row.status, state)) not in (None, "current")
        if condition
    )
    return sorted(described, key=lambda each: each.path)


def _difference(row: FileRow, condition: Condition, state: State | None, summary: Summary | None) -> Difference:
    if summary is None or condition == "skipped":
        return Difference(
            row.path, condition, row.reason or ("It is being mirrored." if condition == "working" else "")
        )
    error, reasons = summary.error if condition != "working" else None, [row.reason]
    if condition == "working":
        reasons = [
            "It is gone, and is being removed." if row.status in ("gone", "allowed") else "It is being mirrored."
        ]
    elif state == "deleted" and row.status != "failed":
        reasons = ["It was deleted, and the next pass brings it back."]
    elif condition in ("failed", "waiting") and row.status != "failed":
        is_waiting = condition == "waiting"
        cause = (
            f"It waits for a signal to {', '.join(each.step for each in summary.awaiting)}."
            if is_waiting
            else f"It is {state}."
        )
        reasons = [error.message if error else cause, "Its last good output is kept." if summary.outputs else ""]
    elif error:
        reasons.append(error.message)
    return Difference(row.path, condition, " ".join(filter(None, reasons)), state, error.code if error else "", row.id)


def troubles_of(files: Files) -> list[str]:
    folders = [
        f"{row.path} cannot be read: {row.reason}. Nothing in it was removed." for row in files.with_status("unlisted")
    ]
    return folders or [f"{row.path} cannot be read: {row.reason}." for row in files.with_status("unreadable", limit=10)]


def source_status(resources: Resources, row: SourceRow, *, with_outdated: bool = True) -> SourceStatus:
    counts = count_files(resources, Files(resources.database, row.key), with_outdated=with_outdated)
    last = json.decode(row.last_pass, type=LastPass) if row.last_pass else None
    last = last and replace(last, held_back=counts.held, waiting=counts.waiting, outdated=counts.outdated)
    succeeded_at = moment(row.succeeded_at) if row.succeeded_at else None
    is_wanted = (row.wanted_at or 0) > (last.at if last else 0)
    return SourceStatus(row.name, row.location.removeprefix(FOLDER), counts, last, succeeded_at, is_wanted)


def source_statuses(resources: Resources, *, with_outdated: bool = True) -> list[SourceStatus]:
    return [source_status(resources, row, with_outdated=with_outdated) for row in read_sources(resources.database)]
