"""A progress bar on a terminal, for work that turns out to be long. Anywhere else it shows nothing."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from docsaga.reports.terminal import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 0.5


class Bar:
    def __init__(self, title: str, total: int | None) -> None:
        self._title, self._total = title, total
        self._show_at = time.monotonic() + _DELAY_SECONDS if sys.stderr.isatty() else float("inf")
        self._progress: Progress | None = None
        self._detail = ""
        self.done = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._progress:
            self._progress.stop()

    def update(self, advance: int = 0, detail: str | None = None) -> None:
        self.done += advance
        self._detail = self._detail if detail is None else printable(detail)
        if self._progress is None and time.monotonic() >= self._show_at:
            self._progress = self._start()
        if self._progress:
            self._progress.update(
                self._progress.task_ids[0], completed=self.done, total=self._total, detail=self._detail
            )

    def count_down(self, left: int) -> None:
        """For work whose size is found as it goes."""
        self._total = max(self._total or 0, self.done + left)
        self.update(self._total - left - self.done)

    @contextmanager
    def out_of_the_way(self) -> Iterator[None]:
        """For printing results on the terminal that the bar is on."""
        progress = self._progress if sys.stdout.isatty() else None
        if progress:
            progress.stop()
        yield
        if progress:
            progress.start()

    def _start(self) -> "Progress":
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn(self._title, markup=False),
            progress.BarColumn(24),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn(
                "{task.fields[detail]}", "dim", markup=False, table_column=Column(ratio=1, no_wrap=True)
            ),
            console=Console(stderr=True),
            transient=True,
            expand=True,
            redirect_stdout=False,
            refresh_per_second=5,
        )
        bar.add_task("", total=self._total, detail="")
        bar.start()
        return bar
