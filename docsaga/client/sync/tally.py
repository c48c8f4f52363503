"""What a pass did, for its summary, its exit status, its report and the console."""

import time
from collections import Counter
from dataclasses import dataclass, field

from docsaga.client.sync.job import Change
from docsaga.client.sync.survey import Survey
from docsaga.events.plans import FOLDER
from docsaga.events.summary import Summary
from docsaga.participants.intake.naming import as_text
from docsaga.reports.sources import LastPass
from docsaga.reports.terminal import counted

_FEW_REMOVALS = 10


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    """By what `_kind` gives. `broken` are updates that have left the old revision in place."""
    skipped_files: dict[str, str] = field(default_factory=dict)
    without_output: dict[str, Summary] = field(default_factory=dict)
    with_output: set[str] = field(default_factory=set)
    troubles: list[str] = field(default_factory=list)
    """Why the pass could not finish."""
    held_back: int = 0
    other_destinations: set[str] = field(default_factory=set)
    outdated: int = 0
    adopted: int = 0
    last_scan: "Tally | None" = None
    """Set for a pass over a few files, which takes its other counts from there."""

    @property
    def changes(self) -> int:
        return sum(self.counts[kind] for kind in ("added", "updated", "removed", "failed", "newly waiting"))

    @property
    def waiting(self) -> int:
        return self.counts["waiting"] + self.counts["newly waiting"]

    @property
    def exit_status(self) -> int:
        return 3 if self.troubles or self.held_back else 1 if self.counts["failed"] else 0

    def note(self, found: Survey, recent_removals: int, max_delete: int | None) -> None:
        differences, removals = found.differences, len(found.differences.removals)
        self.counts["unchanged"], self.outdated = differences.unchanged, found.outdated
        self.skipped_files = {as_text(path): reason for path, reason in differences.skipped.items()}
        for path, reason in differences.unlisted.items():
            self.troubles.append(f"{as_text(path)} cannot be read: {reason}. Nothing in it was removed.")
            self.skipped_files[as_text(path)] = f"cannot be read: {reason}"
        together = removals + recent_removals
        is_most = together > _FEW_REMOVALS and 2 * together > found.size + recent_removals
        self.other_destinations = differences.other_destinations
        is_held = (is_most or bool(self.other_destinations)) if max_delete is None else together > max_delete
        self.held_back = removals if is_held else 0

    def count(self, change: Change) -> None:
        kind = _kind(change)
        self.counts[kind] += 1
        self.counts["broken"] += kind in ("failed", "newly waiting") and change.change == "updated"
        if change.change != "removed" and change.summary.state != "completed" and not change.summary.outputs:
            self.without_output[change.path] = change.summary
        else:
            self.with_output.add(change.path)

    def follow(self, scan: "Tally") -> None:
        """Makes this the tally of a pass over a few files, and brings the scan's lists of files up to date."""
        self.last_scan, seen = scan, self.with_output | self.without_output.keys()
        if seen:  # They are replaced and not changed, since another thread may be writing a report from them.
            failed = {path: each for path, each in scan.without_output.items() if path not in seen}
            scan.without_output = failed | self.without_output
            scan.skipped_files = {path: why for path, why in scan.skipped_files.items() if path not in seen}

    def record(self) -> LastPass:
        last_scan = self.last_scan
        whole, counts = last_scan or self, self.counts
        unchanged = counts["unchanged"]
        if last_scan:
            current = sum(last_scan.counts[kind] for kind in ("added", "updated", "unchanged"))
            unchanged = max(0, current - counts["updated"] - counts["broken"])
        return LastPass(
            at=time.time(),
            added=counts["added"],
            updated=counts["updated"],
            removed=counts["removed"],
            unchanged=unchanged,
            failed=counts["failed"],
            skipped=len(whole.skipped_files),
            failed_before=whole.counts["failed before"],
            held_back=whole.held_back,
            outdated=whole.outdated,
            troubles=self.troubles[:10],
            waiting=self.waiting if last_scan is None else last_scan.waiting + counts["newly waiting"],
        )

    def remarks(self) -> list[str]:
        remarks = [f"Took over {counted(self.adopted, 'document')}."] if self.adopted else []
        if before := self.counts["failed before"]:
            files = counted(before, "file that failed earlier has", "files that failed earlier have")
            remarks.append(f"{files} not changed. `docsaga status --state failed` says why.")
        if self.waiting:
            files = counted(self.waiting, "file waits", "files wait")
            remarks.append(f"{files} for a signal. `docsaga status --state waiting` lists them.")
        if self.outdated:
            documents = counted(self.outdated, "document is", "documents are")
            remarks.append(f"{documents} outdated. Renew with `docsaga reconvert --outdated`.")
        return remarks

    def complaints(self) -> list[str]:
        if not self.held_back:
            return self.troubles
        held = counted(self.held_back, "removal was", "removals were")
        condition = "If those files are really gone or excluded"
        if self.other_destinations:
            places = ", ".join(sorted(each.removeprefix(FOLDER) for each in self.other_destinations))
            condition = f"What this pass excludes would also be erased from {places}. If you intend that"
        return [
            *self.troubles,
            f"{held} held back. {condition}, run `docsaga sync` with --max-delete {self.held_back}.",
        ]


def _kind(change: Change) -> str:
    if change.is_new_failure:
        return "failed"
    if change.summary.state == "waiting" and change.change != "removed" and not change.is_predicted:
        return "newly waiting" if change.change else "waiting"
    return change.change or ("unchanged" if change.summary.state in ("completed", "deleted") else "failed before")
