"""Keeps a mirror current: on a folder's events, on an interval, and when someone asks."""

import threading
import time
from collections.abc import Iterator

from docsaga.client.gateway import Gateway
from docsaga.client.sync.job import Change, Policy
from docsaga.client.sync.mirror import Mirror
from docsaga.client.sync.passes import Sync
from docsaga.client.sync.tally import Tally
from docsaga.errors import UsageError
from docsaga.events.faults import describe
from docsaga.events.log.database import LogError
from docsaga.events.logger import log
from docsaga.sources.events import FolderEvents
from docsaga.sources.folder import FolderSource

WATCHING = Policy(settle_seconds=0.5, retry_after_seconds=3600, serves_home=True)

_POLL_SECONDS = 1
_RETRY_SECONDS = 15
_FEW_PENDING = 20


def watch(
    sync: Sync, stopping: threading.Event, *, checksum: bool = False, take_over: bool = False
) -> Iterator[Change | Tally]:
    """Gives each change, and each pass's tally. The options hold until a scan has succeeded."""
    source, options = sync.mirror.source, {"checksum": checksum, "take_over": take_over}
    scanned_at = started_at = 0.0
    is_scan = wants_scan = has_trouble = False

    def scan() -> None:
        nonlocal scanned_at, started_at, is_scan, wants_scan
        events.renew()
        scanned_at, started_at, is_scan, wants_scan = time.monotonic(), time.time(), True, False
        if sync.scan(**options):
            options.clear()

    with FolderEvents(source.root if isinstance(source, FolderSource) else None, sync.mirror.selection.own) as events:
        scan()
        while not stopping.is_set():
            for change in sync.work():
                if stopping.is_set():
                    return
                if change:
                    yield change
                elif paths := events.take(0):
                    wants_scan |= not sync.check_paths(paths)
                # A long conversion must not keep a removal waiting.
                if change is None and wants_scan and sync.pending <= _FEW_PENDING:
                    scan()
            tally, unfinished = sync.finish()
            has_trouble = bool(tally.troubles) or (has_trouble and not is_scan)
            if is_scan or tally.changes or tally.troubles:
                yield tally
            paths, is_scan = set() if wants_scan else events.take(_POLL_SECONDS), False
            interval_seconds = min(sync.mirror.interval_seconds, _RETRY_SECONDS if has_trouble else float("inf"))
            is_due = time.monotonic() - scanned_at >= interval_seconds or sync.is_requested(started_at)
            if wants_scan or is_due or ((paths or unfinished) and not sync.check_paths({*paths, *unfinished})):
                scan()


def keep_current(gateway: Gateway, mirror: Mirror, stopping: threading.Event) -> None:
    """For `serve`: it logs each pass, and starts again after any error."""
    mirror_log = log.bind(source=mirror.name)
    while not stopping.is_set():
        try:
            for update in watch(Sync(gateway, mirror, WATCHING), stopping):
                if isinstance(update, Tally):
                    mirror_log.info("synced", summary=str(update.record()))
                    for complaint in update.complaints():
                        mirror_log.warning(complaint)
        except Exception as error:
            is_explained = isinstance(error, UsageError | LogError)
            mirror_log.error(
                str(error) if is_explained else f"docsaga failed on a pass ({describe(error)}). Please report this."
            )
            stopping.wait(_RETRY_SECONDS)
