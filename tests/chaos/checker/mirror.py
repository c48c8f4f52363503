"""Guarantee 12: the mirror ends as its source is, removes only what was removed, and keeps the last good output."""

from tests.chaos.checker.findings import Finding
from tests.chaos.evidence import digest


def check(evidence, histories, files):
    for path, changes in evidence.source.items():
        history = histories[path]
        faults = (*_removals(history, changes), *_ending(history, changes[-1][1], files))
        yield from (Finding(rule, history.id, f"{path} {detail}") for rule, detail in faults)


def _removals(history, changes):
    for deleted_at, sha256 in history.deletes:
        # A file that could not be read has no digest.
        written_at = next((at for at, file in changes if file and digest(file.content) == sha256), 0)
        if not any(file is None and written_at <= at <= deleted_at for at, file in changes):
            yield "lost", "was removed from the mirror, though not from the source."


def _ending(history, file, files):
    if file is None:
        if history.state not in (None, "deleted"):
            yield "stale", f"is gone from the source, and is {history.state}."
        return
    state = "failed" if file.fails_from == 1 else "completed"
    if history.state != state or history.runs[-1].sha256 != digest(file.content):
        yield "lost", f"is {history.state}, and must be {state} with its latest content."
    since = history.deletes[-1][0] if history.deletes else 0
    submitted = (run.sha256 for run in history.runs if run.began > since)
    good = [None, *(sha256 for sha256 in submitted if sha256 in files and files[sha256].fails_from > 1)]
    if (history.standing and history.standing.sha256) != good[-1]:
        yield "lost", "does not have its last good output."
