"""What people are told of a pass: each change as it ends, and then the state of the mirror, which the log gives."""

import shlex
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import asdict

from docsaga.events.log.database import Database, LogError
from docsaga.events.log.mirrors import Files
from docsaga.events.log.rows import Pending, RefusedSourceRow, column_text
from docsaga.events.log.writing import transaction
from docsaga.events.summary import Summary
from docsaga.mirror.mirrors import Mirror
from docsaga.participants.intake.naming import as_text
from docsaga.reports.sources import FileCounts, LastPass
from docsaga.reports.terminal import counted
from docsaga.sources.selection import describe_skipped

ChangeKind = Literal["added", "updated", "removed"]


def kind_of(pending: Pending) -> ChangeKind:
    return "added" if pending == "added" else "removed" if pending == "removed" else "updated"


class FileChange(Summary, frozen=True, kw_only=True):
    """A mirrored document, with its `path` in the source and the `change` that the pass found there."""

    path: str
    change: ChangeKind


class Change(NamedTuple):
    path: str
    kind: ChangeKind
    summary: Summary
    """In a dry run, from before the change."""
    has_failed: bool = False
    reason: str = ""
    """Why its output is not as it should be, if its document does not say."""
    is_adoption: bool = False
    """Its output was there already, so it is only counted."""

    @property
    def lost_edits(self) -> list[str]:
        return [each.message for each in self.summary.warnings if each.code == "edit_lost"]

    def as_file_change(self) -> FileChange:
        return FileChange(**asdict(self.summary), path=self.path, change=self.kind)


@dataclass
class Pass:
    """All that is done from when a path becomes dirty until none is."""

    mirror: Mirror
    outcomes: dict[str, ChangeKind | Literal["failed", "waiting"]] = field(default_factory=dict)
    """By path."""
    adopted: int = 0
    is_active: bool = False
    has_scanned: bool = False
    has_held: bool = False
    troubles: list[str] = field(default_factory=list)
    """Why it could not finish."""
    files: Files | None = None
    """None if the source has no rows that can be read."""
    counts: FileCounts = field(default_factory=FileCounts)
    is_dry: bool = False

    def count(self, change: Change) -> None:
        self.is_active = True
        if change.is_adoption:
            self.adopted += change.summary.state == "completed"
            return
        is_waiting = change.summary.state == "waiting" and not self.is_dry
        kind = "added" if change.kind == "updated" and self.outcomes.get(change.path) == "added" else change.kind
        self.outcomes[change.path] = "failed" if change.has_failed else "waiting" if is_waiting else kind

    @property
    def name(self) -> str:
        """The source's, for a command that is suggested."""
        return shlex.quote(self.mirror.name if self.mirror.is_configured or self.files is None else self.files.source)

    @property
    def is_news(self) -> bool:
        """False if a watch has only followed files that are not mirrored."""
        return bool(self.has_scanned or self.has_held or self.outcomes or self.troubles)

    @property
    def exit_status(self) -> int:
        return 3 if self.troubles or self.counts.held else 1 if "failed" in self.outcomes.values() else 0

    def record(self, now: float) -> LastPass:
        outcomes, counts = Counter[str](self.outcomes.values()), self.counts
        added, updated, removed, failed = (outcomes[kind] for kind in ("added", "updated", "removed", "failed"))
        return LastPass(
            at=now,
            added=added,
            updated=updated,
            removed=removed,
            unchanged=counts.current if self.is_dry else max(0, counts.current - added - updated),
            failed=failed,
            skipped=counts.skipped + counts.unfinished,
            failed_before=max(0, counts.failed + counts.missing - failed),
            held_back=counts.held,
            outdated=counts.outdated,
            troubles=self.troubles[:10],
            waiting=counts.waiting,
        )

    def remarks(self) -> list[str]:
        counts, status = self.counts, f"`docsaga status --source {self.name}"
        caveat = "If someone has edited that output, the edit goes when the file next changes."
        remarks = [f"Took over {counted(self.adopted, 'document')}. {caveat}"] if self.adopted else []
        if self.has_scanned and self.files and (counts.skipped or counts.unfinished):
            remarks.append(describe_skipped(self.files.reasons("skipped") + self.files.reasons("unfinished")) or "")
        if before := self.record(0).failed_before:
            files = counted(before, "file that failed earlier has", "files that failed earlier have")
            remarks.append(f"{files} not changed. {status}` says why.")
        if counts.rejected:
            remarks.append(f"{counted(counts.rejected, 'file was', 'files were')} rejected. {status}` says why.")
        if counts.edited:
            remarks.append(
                f"The output of {counted(counts.edited, 'file')} was edited, and is kept. {status}` names it."
            )
        if counts.waiting:
            files = counted(counts.waiting, "file waits", "files wait")
            remarks.append(f"{files} for a signal. {status} --state waiting` lists them.")
        if counts.outdated:
            documents = counted(counts.outdated, "document is", "documents are")
            remarks.append(f"{documents} outdated. Renew with `docsaga reconvert --outdated --source {self.name}`.")
        return remarks

    def complaints(self) -> list[str]:
        if not (held := self.counts.held) or self.files is None:
            return self.troubles
        reasons = " ".join(self.files.reasons("held"))
        command = (
            f"`docsaga sync {self.name} --max-delete {held}`"
            if self.mirror.is_plain
            else f"this again, for {self.name} alone, with --max-delete {held}"
        )
        return [
            *self.troubles,
            f"{counted(held, 'removal was', 'removals were')} held back. {reasons} `docsaga status "
            f"--source {self.name}` lists the files. If they should leave the mirror, run {command}.",
        ]


def record_refusal(database: Database, mirror: Mirror, message: str) -> None:
    """For a server that cannot begin a pass, so that every console can say why."""
    location, message = (column_text(as_text(each)) for each in (mirror.source.describe(), message))
    with suppress(LogError), transaction(database) as writer:
        writer.put_refused_source(RefusedSourceRow(mirror.name, location, message, time.time()))


Update = Change | Pass | None
"""None marks a moment at which the caller may stop."""
