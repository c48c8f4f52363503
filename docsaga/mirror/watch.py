"""Runs a mirror's loop: for one pass, or for as long as it is watched, with the events of its folder as hints."""

import os
import queue
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from docsaga.client.requests import Gateway
from docsaga.coordinator.mirrors.facts import WATCH
from docsaga.errors import UsageError
from docsaga.events.faults import describe
from docsaga.events.log.database import LogError
from docsaga.events.logger import log
from docsaga.events.plans import FOLDER
from docsaga.mirror.mirrors import Mirror
from docsaga.mirror.passes import Change, Update, record_refusal
from docsaga.mirror.reconciler import Event, FirstScan, Reconciler
from docsaga.sources.folder import FolderSource, identity_of

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent
    from watchdog.observers.api import BaseObserver

_RESTART_SECONDS = 15
_IS_OPEN = {"modified": True, "closed": False, "moved": False}
"""By the type of an event, what it says about a writer. A program renames a file when it has finished it."""


def run_once(reconciler: Reconciler) -> Iterator[Update]:
    while not reconciler.has_ended:
        yield from reconciler.step()
        yield None
        reconciler.wait(time.sleep)


def watch(reconciler: Reconciler, stopping: threading.Event) -> Iterator[Update]:
    source = reconciler.mirror.source
    with closing(
        _FolderEvents(source.root if isinstance(source, FolderSource) else None, reconciler.mirror.selection.own)
    ) as events:

        def take(seconds: float) -> None:
            for event in events.take(seconds):
                reconciler.mark(event)

        while not stopping.is_set():
            events.renew()
            take(0)
            yield from reconciler.step()
            reconciler.wait(take)


def keep_current(gateway: Gateway, mirror: Mirror, stopping: threading.Event) -> None:
    """For `serve`: it logs each pass, and starts again after any error."""
    mirror_log = log.bind(source=mirror.name)
    while not stopping.is_set():
        try:
            for update in watch(Reconciler(gateway.resources, gateway, mirror, WATCH, FirstScan()), stopping):
                if isinstance(update, Change):
                    for each in update.summary.warnings:
                        if each.code in ("edit_lost", "edit_kept"):
                            mirror_log.warning(each.message, path=update.path)
                elif update and update.is_news:
                    mirror_log.info("synced", summary=str(update.record(0)))
                    for complaint in update.complaints():
                        mirror_log.warning(complaint)
        except Exception as error:
            is_explained = isinstance(error, UsageError | LogError)
            fault = f"docsaga failed on a pass ({describe(error)}). Please report this."
            mirror_log.error(message := str(error) if is_explained else fault)
            record_refusal(gateway.resources.database, mirror, message)
            stopping.wait(_RESTART_SECONDS)


class _FolderEvents:
    """They are only hints: a network drive sends none, and the system may have too few watches."""

    def __init__(self, root: str | None, ignored: Collection[str]) -> None:
        """`ignored` are locations, whose events may be many."""
        self._given, self._root, self._ignored = root, "", ignored
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._observer: BaseObserver | None = None
        self._identity: tuple[int, int] | None = None

    def renew(self) -> None:
        """Watches the folder again if it has been replaced or mounted since."""
        identity = identity_of(self._given) if self._given else None
        has_died = self._observer and not all(each.is_alive() for each in self._observer.emitters)
        if self._given and (identity != self._identity or has_died):
            self.close()
            self._identity, self._root = identity, os.path.realpath(self._given).rstrip("/") + "/"
            self._observer = self._start() if identity else None
            self._events.put(Event(""))

    def take(self, timeout_seconds: float) -> list[Event]:
        events = []
        with suppress(queue.Empty):
            events.append(self._events.get(timeout=timeout_seconds))
            events += [self._events.get_nowait() for _ in range(self._events.qsize())]
        return events

    def close(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()

    def dispatch(self, event: "FileSystemEvent") -> None:
        """Called by the observer's thread. The library makes up an event for each file of a folder that has moved."""
        kind = event.event_type
        if kind == "events_lost":
            self._events.put(Event(""))
        elif not event.is_synthetic:
            is_gone = kind in ("moved", "deleted")
            self._put(os.fsdecode(event.src_path), event, is_gone=is_gone)
            if kind == "moved":
                self._put(os.fsdecode(event.dest_path), event, is_gone=False)

    def _put(self, path: str, event: "FileSystemEvent", *, is_gone: bool) -> None:
        location = f"{FOLDER}{path}/"
        if not any(location.startswith(each) and len(each) > len(FOLDER + self._root) for each in self._ignored):
            inside = path.removeprefix(self._root) if path.startswith(self._root) else ""
            self._events.put(Event(inside, event.is_directory, is_gone, _IS_OPEN.get(event.event_type)))

    def _start(self) -> "BaseObserver | None":
        from watchdog import events
        from watchdog.observers import Observer

        kinds: list[type[FileSystemEvent]] = [
            *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileAttribEvent, events.FileClosedEvent),
            *(events.FileMovedEvent, events.FileDeletedEvent, events.EventsLostEvent),
            *(events.DirCreatedEvent, events.DirAttribEvent, events.DirMovedEvent, events.DirDeletedEvent),
        ]
        observer = Observer()
        try:
            observer.start()
            observer.schedule(self, self._root.rstrip("/") or "/", recursive=True, event_filter=kinds)  # type: ignore[arg-type]
        except OSError as error:
            log.warning("Changes are found only by scanning.", source=self._given, reason=error.strerror)
            observer.stop()
            return None
        return observer
