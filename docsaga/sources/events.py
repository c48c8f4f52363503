"""The paths in a folder that the operating system says have changed."""

import os
import threading
from collections.abc import Collection
from typing import Self

from docsaga.events.logger import log
from docsaga.events.plans import FOLDER
from docsaga.sources.folder import identity_of

_STEP_MILLISECONDS = 50
_MAX_BATCH_MILLISECONDS = 400


class FolderEvents:
    """They are only hints: a network drive sends none, and the system may have too few watches."""

    def __init__(self, root: str | None, ignored: Collection[str]) -> None:
        """`ignored` are locations, whose events may be many."""
        self._root = root and os.path.realpath(root)
        self._ignored = tuple(
            each.removeprefix(FOLDER)
            for each in ignored
            if each.startswith(f"{FOLDER}{self._root}/") and each != f"{FOLDER}{self._root}/"
        )
        self._paths: set[str] = set()
        self._changed, self._stopping = threading.Condition(), threading.Event()
        self._thread: threading.Thread | None = None
        self._identity: tuple[int, int] | None = None

    def __enter__(self) -> Self:
        self.renew()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def renew(self) -> None:
        """Watches the folder again if it has been replaced or mounted since."""
        identity = identity_of(self._root) if self._root else None
        if identity != self._identity:
            self._stop()
            self._identity, self._stopping, ready = identity, threading.Event(), threading.Event()
            if identity:
                self._thread = threading.Thread(
                    target=self._watch, args=(self._stopping, ready), name="watch", daemon=True
                )
                self._thread.start()
                ready.wait()

    def take(self, timeout_seconds: float) -> set[str]:
        """Relative paths."""
        with self._changed:
            self._changed.wait_for(lambda: self._paths, timeout_seconds)
            paths, self._paths = self._paths, set()
        return paths

    def _stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _watch(self, stopping: threading.Event, ready: threading.Event) -> None:
        assert self._root is not None
        try:
            from watchfiles import watch

            for changes in watch(
                self._root,
                watch_filter=lambda _, path: not f"{path}/".startswith(self._ignored),
                debounce=_MAX_BATCH_MILLISECONDS,
                step=_STEP_MILLISECONDS,
                stop_event=stopping,
                rust_timeout=100,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                ready.set()
                if changes:
                    with self._changed:
                        self._paths.update(os.path.relpath(path, self._root) for _, path in changes)
                        self._changed.notify()
        except Exception as error:
            log.warning("Changes are found only by scanning.", source=self._root, reason=str(error))
        finally:
            ready.set()
