"""What a log of 100,000 sagas costs, against a small one."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.measures import DOCSAGA, Line, Usage, figures_of, medians, usage_of


def history(scratch: Path) -> Iterator[Line]:
    small, large = scratch / "small", scratch / "large"
    figures_of(sys.executable, "-m", "benchmarks.shapes", "fill", small, 1000)
    early, late = figures_of(sys.executable, "-m", "benchmarks.shapes", "fill", large, 10_000, 100_000)
    yield Line("Memory after 100,000 sagas", late, early, "MiB", "after 10,000", 1.5)

    def docsaga(home: Path, *arguments: str) -> Usage:
        return usage_of(DOCSAGA, *arguments, cwd=home, DOCSAGA_HOME=".")

    def status_of_one(home: Path) -> Usage:
        with closing(sqlite3.connect(home / "log.sqlite")) as log:
            [(saga_id,)] = log.execute("SELECT id FROM sagas LIMIT 1 OFFSET 500")
        return docsaga(home, "status", saga_id)

    for work, status in (("`status ID`", status_of_one), ("`status`", lambda home: docsaga(home, "status"))):
        many, _, _, few, _, _ = medians(partial(status, large), partial(status, small))
        yield Line(f"{work} with 100,000 sagas", many, few, "s", "with 1,000", 2)
