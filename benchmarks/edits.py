"""A mirror of 200 files that are edited 100 times: the last round against the second, and the log after a prune."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import docsaga
from benchmarks.measures import DOCSAGA, ROUNDS, Line, Usage, usage_of

_FILES, _EDITS = 200, 100


def _edit(project: Path, number: int) -> None:
    """Saved long enough ago that a pass does not wait for the files to settle."""
    (project / "in").mkdir(parents=True, exist_ok=True)
    (project / "docsaga.toml").touch()
    for index in range(_FILES):
        path = project / "in" / f"note-{index}.txt"
        path.write_text(f"Note {index}, as it was after edit {number}.\n")
        os.utime(path, ns=(time.time_ns() - 100 * 10**9,) * 2)


def _round(project: Path, number: int) -> Usage:
    _edit(project, number)
    return usage_of(DOCSAGA, "sync", "in", "--to", "out", cwd=project)


def _log_megabytes(project: Path) -> float:
    return (
        sum(path.stat().st_size for path in (project / ".docsaga").glob("log.sqlite*") if "reserve" not in path.name)
        / 1e6
    )


def edits(scratch: Path) -> Iterator[Line]:
    old, young = scratch / "old", [scratch / f"young-{each}" for each in range(ROUNDS)]
    for project in (old, *young):
        _round(project, 1)
    with docsaga.Client(old / "docsaga.toml", environment={}) as client:
        for number in range(2, _EDITS - ROUNDS + 1):
            _edit(old, number)
            assert [each.state for each in client.sync(old / "in", to=old / "out")] == ["completed"] * _FILES
    # The last rounds take turns with the second round of other mirrors, so that any other load falls on both.
    pairs = [(_round(old, number), _round(each, 2)) for number, each in enumerate(young, _EDITS - ROUNDS + 1)]
    late, early = (Usage(*map(statistics.median, zip(*each, strict=True))) for each in zip(*pairs, strict=True))
    yield Line("The 100th edit of 200 files, as a `sync` command", late.seconds, early.seconds, "s", "the 2nd", 1.3)
    yield Line("Its CPU time", late.cpu_seconds, early.cpu_seconds, "s", "the 2nd", 1.3)
    yield Line("Its memory", late.peak_mebibytes, early.peak_mebibytes, "MiB", "the 2nd", 1.3)
    second = _log_megabytes(young[0])
    yield Line("The log then", _log_megabytes(old), second, "MB", "after the 2nd", None)
    usage_of(DOCSAGA, "prune", "--history", "0s", cwd=old)
    yield Line("The log after `prune --history 0s`", _log_megabytes(old), second, "MB", "after the 2nd", 2)
