"""The cost of a document's 1,000th revision against that of its 2nd."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import docsaga
from benchmarks.measures import DOCSAGA, PROJECT, Line, medians, usage_of

_REVISIONS = 1000
_TIMED = 21


def _edit(drive: Path) -> None:
    """Another comment in the archive, saved long enough ago that a pass does not wait for it to settle."""
    content, now = (PROJECT / "examples/documents/report.docx").read_bytes(), time.time_ns()
    drive.mkdir(parents=True, exist_ok=True)
    (drive / "report.docx").write_bytes(content[:-2] + bytes([8, 0]) + now.to_bytes(8))
    os.utime(drive / "report.docx", ns=(now - 100 * 10**9,) * 2)


def _seconds_for_next(client: docsaga.Client, project: Path) -> float:
    _edit(project / "in")
    started = time.perf_counter()
    [change] = client.sync(project / "in", to=project / "out")
    assert change.state == "completed"
    return time.perf_counter() - started


def _client(project: Path) -> docsaga.Client:
    project.mkdir(exist_ok=True)
    (project / "docsaga.toml").touch()
    return docsaga.Client(project / "docsaga.toml", environment={})


def revisions(scratch: Path) -> Iterator[Line]:
    old, young = scratch / "old", scratch / "young"
    with _client(old) as old_client, _client(young) as young_client:
        for _ in range(_REVISIONS - 1):
            _seconds_for_next(old_client, old)
        _seconds_for_next(young_client, young)
        pairs = [(_seconds_for_next(old_client, old), _seconds_for_next(young_client, young)) for _ in range(_TIMED)]
    late, early = (1000 * statistics.median(each) for each in zip(*pairs, strict=True))
    yield Line("A document's 1,000th revision, in a running process", late, early, "ms", "its 2nd", 2)

    def command(project: Path) -> list[float]:
        _edit(project / "in")
        return [usage_of(DOCSAGA, "sync", "in", "--to", "out", cwd=project).seconds]

    late, early = medians(lambda: command(old), lambda: command(young))
    yield Line("The same, as a `sync` command", late, early, "s", "its 2nd", 2)
