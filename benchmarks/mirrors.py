"""A quiet pass of `sync` against `rclone sync`, and the time that `sync --watch` takes over an edit."""

import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.measures import DOCSAGA, PROJECT, Line, environment, medians, usage_of

SAMPLES = sorted((PROJECT / "examples/documents").glob("*.???x"))
_FIRST = "0/0-"
_FILES_IN_A_FOLDER = 100


def fill(project: Path, count: int) -> None:
    """Syncs the samples, then repeats their files and the rows that a pass reads. Converting all would take an hour."""
    (project / "in/0").mkdir(parents=True)
    for sample in SAMPLES:
        shutil.copy2(sample, project / f"in/{_FIRST}{sample.name}")
    usage_of(DOCSAGA, "sync", "in", "--to", "out", cwd=project)
    shutil.copytree(project / "in", project / "copy")
    linked: dict[str, Path] = {}
    with closing(sqlite3.connect(project / ".docsaga/log.sqlite")) as log, log:
        documents = [
            (saga_id, _rows(log, saga_id), _files(project, path))
            for saga_id, path in log.execute("SELECT id, path FROM files").fetchall()
        ]
        for number in range(len(documents), count):
            saga_id, rows, files = documents[number % len(documents)]
            start = f"{number // _FILES_IN_A_FOLDER}/{number}-"
            for table, row in rows.items():
                values = [
                    each.replace(saga_id, f"{saga_id}-{number}").replace(_FIRST, start) if type(each) is str else each
                    for each in row
                ]
                log.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)
            for file in files:
                copy = project / file.replace(_FIRST, start)
                copy.parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(linked.get(file, project / file), copy)
                except OSError:  # A file can have only so many links.
                    linked[file] = shutil.copy2(project / file, copy)


def _rows(log: sqlite3.Connection, saga_id: str) -> dict[str, tuple[object, ...]]:
    return {
        table: log.execute(f"SELECT * FROM {table} WHERE id = ?", [saga_id]).fetchone()
        for table in ("sagas", "summaries", "files")
    }


def _files(project: Path, path: str) -> list[str]:
    pictures = sorted((project / f"out/{path}.pictures").glob("*"))
    return [f"in/{path}", f"copy/{path}", f"out/{path}.md", *(str(each.relative_to(project)) for each in pictures)]


def quiet_pass(project: Path) -> tuple[float, float]:
    return usage_of(DOCSAGA, "sync", "in", "--to", "out", cwd=project)


def require_quiet(project: Path, count: int) -> None:
    command = [DOCSAGA, "sync", "in", "--to", "out"]
    said = subprocess.run(command, cwd=project, env=environment(), capture_output=True, text=True, check=True)
    if f"0 removed, {count:,} unchanged, 0 failed" not in said.stdout + said.stderr:
        sys.exit(f"The pass was not quiet: {said.stdout[-500:]}")


def edit_seconds(project: Path) -> float:
    """From saving an edit until its Markdown has been replaced."""
    (project / "in").mkdir(parents=True)
    file, markdown = project / "in/budget.xlsx", project / "out/budget.xlsx.md"
    content, seconds = (PROJECT / "examples/documents/budget.xlsx").read_bytes(), []
    command = [DOCSAGA, "sync", "in", "--to", "out", "--watch"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=project, env=environment(), stdout=quiet, stderr=quiet) as watch:
        try:
            for revision in range(1, 8):
                started = time.perf_counter()
                file.write_bytes(content[:-2] + bytes([1, 0, revision]))  # Another comment in the archive.
                while not (markdown.exists() and f"revision: {revision}\n" in markdown.read_text()):
                    time.sleep(0.01)
                seconds.append(time.perf_counter() - started)
                time.sleep(2)
        finally:
            watch.terminate()
    return statistics.median(seconds[1:])


def mirrors(scratch: Path) -> Iterator[Line]:
    if not shutil.which("rclone"):
        sys.exit("Install rclone.")
    small, large = scratch / "small", scratch / "large"
    for project, count in ((small, 20_000), (large, 200_000)):
        fill(project, count)
        require_quiet(project, count)
    seconds, peak, rclone, _, large_seconds, large_peak = medians(
        partial(quiet_pass, small),
        partial(usage_of, "rclone", "sync", "--config", "", "in", "copy", cwd=small),
        partial(quiet_pass, large),
    )
    yield Line("A quiet `sync` of 20,000 files", seconds, rclone, "s", "`rclone sync`", 4)
    yield Line("A quiet `sync` of 200,000 files", large_seconds, seconds, "s", "of 20,000", 10)
    yield Line("Its peak memory", large_peak, peak, "MiB", "of 20,000", 10)
    yield Line("An edit under `sync --watch`", edit_seconds(scratch / "watched"), 2, "s", "the aim", 1)
