"""Passes over one-line files, which cost docsaga's own work alone: on this disk, a slow one and a far bucket.

With BENCHMARK_AGAINST naming the `docsaga` command of another installation, that is timed in turn with this one.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.measures import DOCSAGA, PROJECT, Line, medians, usage_of
from docsaga.wiring.worker_registry import UPLOAD_CONCURRENCY
from tests.servers.process import LOOPBACK, Child, free_port, wait_for_port

_FILES, _FILES_IN_A_BUCKET, _FILES_IN_A_FOLDER = 1500, 600, 100
_FLUSH_MILLISECONDS, _ANSWER_MILLISECONDS = 5, 50
_OUR_CONCURRENCY = tuple(f"--{each}={UPLOAD_CONCURRENCY.most}" for each in ("transfers", "checkers"))


def _write(folder: Path, files: int, edit: int = 0) -> Path:
    """Saved long enough ago that a pass does not wait for the files to settle."""
    for number in range(files):
        path = folder / f"{number // _FILES_IN_A_FOLDER}/note-{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Note {number}, after edit {edit}: 5 * 3 items.\n")
        os.utime(path, (time.time() - 1000 + edit,) * 2)
    return folder


def _require_files(folder: Path, files: int) -> None:
    if (found := sum(1 for _ in folder.glob("*/note-*"))) != files:
        sys.exit(f"{folder} has {found} files, and should have {files}.")


def on_disks(scratch: Path) -> Iterator[Line]:
    library, other = scratch / "slow.so", os.environ.get("BENCHMARK_AGAINST")
    source = PROJECT / "benchmarks/slow_flushes.c"
    subprocess.check_call(["cc", "-shared", "-fPIC", f"-DDELAY={_FLUSH_MILLISECONDS}", "-o", library, source])

    def passes(docsaga: Path | str, **variables: str) -> list[float]:
        """The files a second of a first pass, a pass after an edit of each, and their delete."""
        project, rates = Path(tempfile.mkdtemp(dir=scratch)), []
        for edit in range(2):
            _write(project / "in", _FILES, edit)
            rates.append(_FILES / usage_of(docsaga, "sync", "in", "--to", "out", cwd=project, **variables).seconds)
            _require_files(project / "out", _FILES)
        delete = usage_of(docsaga, "delete", "--state", "completed", "--yes", cwd=project, **variables)
        _require_files(project / "out", 0)
        return [*rates, _FILES / delete.seconds]

    measures = [partial(passes, DOCSAGA), partial(passes, DOCSAGA, LD_PRELOAD=str(library))]
    rates = medians(*measures, *([partial(passes, other)] if other else []))
    works = (f"A first `sync` of {_FILES:,} one-line files", "A pass after an edit of each", "Their `delete`")
    for index, work in enumerate(works):
        if other:
            yield Line(work, rates[index], rates[6 + index], "files/s", "the other installation", 2)
        slow, usual, target = _FILES / rates[3 + index], _FILES / rates[index], None if index else 1.3
        yield Line(f"{work}, with a {_FLUSH_MILLISECONDS} ms flush", slow, usual, "s", "without", target)


@contextmanager
def _far_server() -> Iterator[str]:
    port = free_port()
    server = Child([sys.executable, "-m", "benchmarks.far_bucket", port, _ANSWER_MILLISECONDS], cwd=PROJECT)
    try:
        wait_for_port(port, server)
        yield f"http://{LOOPBACK}:{port}"
    finally:
        server.kill()


def far_buckets(scratch: Path) -> Iterator[Line]:
    files, source, numbers = _FILES_IN_A_BUCKET, _write(scratch / "in", _FILES_IN_A_BUCKET), count()
    with _far_server() as endpoint:
        login = {"endpoint": endpoint, "access_key_id": "key", "secret_access_key": "secret", "region": "us-east-1"}
        remote = "".join(f"{name} = {value}\n" for name, value in (login | {"type": "s3", "provider": "Other"}).items())
        (scratch / "rclone.conf").write_text(f"[far]\n{remote}")
        # rclone fails if this names a bundle, although loopback needs none.
        os.environ.pop("AWS_CA_BUNDLE", None)

        def rclone(*arguments: object) -> float:
            return usage_of("rclone", "--config", "rclone.conf", *arguments, cwd=scratch).seconds

        def docsaga(table: str, bucket: str, *arguments: object) -> float:
            project, settings = Path(tempfile.mkdtemp(dir=scratch)), login | {"type": "cos", "bucket": bucket}
            lines = "".join(f'{name} = "{value}"\n' for name, value in settings.items())
            (project / "docsaga.toml").write_text(f"[{table}.far]\n{lines}")
            return usage_of(DOCSAGA, *arguments, cwd=project).seconds

        def new_bucket() -> str:
            rclone("mkdir", f"far:{(bucket := f'bucket-{next(numbers)}')}")
            return bucket

        def lines(work: str, target: float, ours: Callable[[], float], theirs: Callable[..., float]) -> Iterator[Line]:
            measures = (ours, theirs, partial(theirs, *_OUR_CONCURRENCY))
            rate, usual, alike = medians(*(lambda each=each: [files / each()] for each in measures))
            yield Line(work, rate, usual, "files/s", "`rclone sync`", target)
            yield Line(work, rate, alike, "files/s", f"with {UPLOAD_CONCURRENCY.most} transfers", None)

        yield from lines(
            f"{files} one-line files to a bucket {_ANSWER_MILLISECONDS} ms away",
            2,
            lambda: docsaga("destinations", new_bucket(), "sync", source, "--to", "far"),
            lambda *options: rclone("sync", *options, source, f"far:{new_bucket()}"),
        )
        rclone("sync", *_OUR_CONCURRENCY, source, f"far:{(filled := new_bucket())}/in")
        yield from lines(
            "The same from that bucket",
            1.5,
            lambda: docsaga("stores", filled, "sync", "far:in", "--to", "out"),
            lambda *options: rclone("sync", *options, f"far:{filled}/in", tempfile.mkdtemp(dir=scratch)),
        )
