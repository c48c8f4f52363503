"""A quiet pass of `sync` against rclone's, and one edit under `sync --watch` in a small and a large mirror.

`python -m benchmarks.mirrors FOLDER` times only the pass over WebDAV, and keeps its mirror in the folder for next time.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import psutil

from benchmarks.measures import DOCSAGA, PROJECT, Line, environment, medians, usage_of
from docsaga.sources.folder import FolderSource
from docsaga.sources.keys import mirrored_id
from docsaga.sources.rclone.address import Address
from docsaga.sources.rclone.source import RcloneSource
from docsaga.sources.selection import Selection
from docsaga.sources.source import Source
from tests.servers.drives import WebDav

SAMPLES = sorted((PROJECT / "examples/documents").glob("*.???x"))
_FIRST = "0/0-"
_FILES_IN_A_FOLDER = 100
_SYNC = (DOCSAGA, "sync", "in", "--to", "out")
_REMOTE = "benchmark:in"
_SYNC_REMOTE = (DOCSAGA, "sync", f"rclone:{_REMOTE}", "--to", "out")


def fill(project: Path, size: int, source: Source, sync: Sequence[str | Path] = _SYNC) -> None:
    """Syncs the samples, then repeats their files and the rows that a pass reads. Converting all would take an hour."""
    (project / "in/0").mkdir(parents=True)
    for sample in SAMPLES:
        shutil.copy2(sample, project / f"in/{_FIRST}{sample.name}")
    usage_of(*sync, cwd=project)
    shutil.copytree(project / "in", project / "copy")
    linked: dict[str, Path] = {}
    with closing(sqlite3.connect(project / ".docsaga/log.sqlite")) as log, log:
        documents = [
            (saga_id, _rows(log, saga_id), _files(project, path))
            for saga_id, path in log.execute("SELECT id, path FROM files").fetchall()
        ]
        for number in range(len(documents), size):
            saga_id, rows, files = documents[number % len(documents)]
            start = f"{number // _FILES_IN_A_FOLDER}/{number}-"
            new_id = mirrored_id("in", files[0].removeprefix("in/").replace(_FIRST, start))
            for table, row in rows.items():
                values = [
                    each.replace(saga_id, new_id).replace(_FIRST, start) if type(each) is str else each for each in row
                ]
                log.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)
            (project / f".docsaga/working/{new_id}").mkdir()
            for file in files:
                copy = project / file.replace(_FIRST, start)
                copy.parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(linked.get(file, project / file), copy)
                except OSError:  # A file can have only so many links.
                    linked[file] = shutil.copy2(project / file, copy)
        # Each new link has moved its file's change time.
        listing = source.list(Selection((), (), (), lambda _: True, lambda _: None))
        signatures = ((signature, mirrored_id("in", path)) for path, signature in listing.files.items())
        log.executemany("UPDATE files SET signature = ? WHERE id = ?", signatures)


def _rows(log: sqlite3.Connection, saga_id: str) -> dict[str, tuple[object, ...]]:
    return {
        table: log.execute(f"SELECT * FROM {table} WHERE id = ?", [saga_id]).fetchone()
        for table in ("sagas", "summaries", "files")
    }


def _files(project: Path, path: str) -> list[str]:
    pictures = sorted((project / f"out/{path}.pictures").glob("*"))
    return [f"in/{path}", f"copy/{path}", f"out/{path}.md", *(str(each.relative_to(project)) for each in pictures)]


def require_quiet(project: Path, size: int, sync: Sequence[str | Path] = _SYNC) -> None:
    said = subprocess.run(sync, cwd=project, env=environment(), capture_output=True, text=True, check=True)
    if f"0 removed, {size:,} unchanged, 0 failed" not in said.stdout + said.stderr:
        sys.exit(f"The pass was not quiet: {said.stdout[-500:]}")


@contextmanager
def watched(project: Path) -> Iterator[Callable[[], tuple[float, float]]]:
    """Gives a function that edits a small workbook, and returns the seconds that it took and the watch's CPU seconds.

    The time runs from the save until the watch reports the change. Most of it is the watch's wait for the
    file to settle, which would hide growth, so the CPU time is given too.
    """
    content, revisions = (PROJECT / "examples/documents/budget.xlsx").read_bytes(), count(1)
    command, variables = [*_SYNC, "--watch"], environment(PYTHONUNBUFFERED="1")
    with subprocess.Popen(
        command, cwd=project, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as watch:

        def await_summary(start: str) -> None:
            if not any(line.startswith(start) for line in watch.stdout or ()):
                sys.exit("The watch has ended.")

        def edit() -> tuple[float, float]:
            revision, started, cpu_seconds = next(revisions), time.perf_counter(), _cpu_seconds(watch.pid)
            # Another comment in the archive.
            (project / "in/0/edited.xlsx").write_bytes(content[:-2] + bytes([1, 0, revision]))
            await_summary("1 added" if revision == 1 else "0 added, 1 updated")
            return time.perf_counter() - started, _cpu_seconds(watch.pid) - cpu_seconds

        try:
            await_summary("0 added")
            edit()  # This one adds the file, and starts the workers.
            yield edit
        finally:
            watch.terminate()


def _cpu_seconds(pid: int) -> float:
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))


def _mean_of(edit: Callable[[], tuple[float, float]], edits: int = 4) -> list[float]:
    """CPU time is counted in hundredths of a second, which is too coarse for one edit."""
    return [sum(column) / edits for column in zip(*(edit() for _ in range(edits)), strict=True)]


def over_webdav(project: Path, size: int = 20_000) -> Line:
    """The server keeps its listings in memory, so that its own work hides as little as it can."""
    project.mkdir(parents=True, exist_ok=True)
    os.environ["RCLONE_CONFIG"] = str(project / "rclone.conf")

    @contextmanager
    def served(*, caches: bool) -> Iterator[None]:
        with WebDav(project, caches=caches) as server:
            settings = "".join(f"{name} = {value}\n" for name, value in server.settings().items())
            (project / "rclone.conf").write_text(f"[benchmark]\n{settings}")
            yield

    if not (project / "in").exists():
        with served(caches=False):
            fill(project, size, RcloneSource(Address.parse(_REMOTE)), _SYNC_REMOTE)
    with served(caches=True):
        require_quiet(project, size, _SYNC_REMOTE)
        seconds, _, _, rclone, _, _ = medians(
            partial(usage_of, *_SYNC_REMOTE, cwd=project),
            partial(usage_of, "rclone", "lsjson", "-R", _REMOTE, cwd=project),
        )
    return Line(f"A quiet `sync` of {size:,} files on WebDAV", seconds, rclone, "s", "`rclone lsjson -R`", 1.5)


def mirrors(scratch: Path) -> Iterator[Line]:
    if not shutil.which("rclone"):
        sys.exit("Install rclone.")
    small, medium, large = scratch / "small", scratch / "medium", scratch / "large"
    for project, size in ((small, 1000), (medium, 20_000), (large, 100_000)):
        fill(project, size, FolderSource(str(project / "in")))
        require_quiet(project, size)
    seconds, peak, _, rclone, _, _, large_seconds, large_peak, _ = medians(
        partial(usage_of, *_SYNC, cwd=medium),
        partial(usage_of, "rclone", "sync", "--config", "", "in", "copy", cwd=medium),
        partial(usage_of, *_SYNC, cwd=large),
    )
    yield Line("A quiet `sync` of 20,000 files", seconds, rclone, "s", "`rclone sync`", 4)
    yield Line("A quiet `sync` of 100,000 files", large_seconds, seconds, "s", "of 20,000", 5)
    yield Line("Its peak memory", large_peak, peak, "MiB", "of 20,000", 5)
    yield over_webdav(scratch / "remote")
    with watched(small) as edit_small, watched(large) as edit_large:
        large_seconds, large_cpu, seconds, cpu = medians(partial(_mean_of, edit_large), partial(_mean_of, edit_small))
    yield Line("One edit in a watched mirror of 100,000 files", large_seconds, seconds, "s", "in one of 1,000", 2)
    yield Line("Its CPU time", large_cpu, cpu, "s", "in one of 1,000", 2)


if __name__ == "__main__":
    print(over_webdav(Path(sys.argv[1]).resolve()))
