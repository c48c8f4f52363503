"""Polls the log once for all open streams and waits. The log is the one place where the work of every process shows."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool

from docsaga.events.log.reading import LogReader, Reach, Selection
from docsaga.events.log.rows import SagaRow
from docsaga.http.access import Caller

_FIRST_PAUSE_SECONDS = 0.02
_MAX_PAUSE_SECONDS = 0.25
_QUIET_SECONDS = 15
_LATE_SECONDS = 5
"""A commit is stamped before it is visible, and by another machine's clock."""

Rows = dict[str, SagaRow]


@dataclass(slots=True, eq=False)
class _Subscriber:
    saga_id: str | None
    caller: Caller
    is_new: bool = True
    is_over: bool = False
    error: Exception | None = None
    unread: Rows = field(default_factory=dict)
    woken: asyncio.Event = field(default_factory=asyncio.Event)


class LogWatcher:
    def __init__(self, reader: LogReader, has_lapsed: Callable[[Caller], bool]) -> None:
        self.stopping = False
        """Ends every stream and wait, so that they do not hold up a shutdown."""
        self._reader, self._has_lapsed = reader, has_lapsed
        self._subscribers: set[_Subscriber] = set()
        self._joined = asyncio.Event()
        self._polling: asyncio.Task[None] | None = None

    async def changes(self, saga_id: str | None, seconds: float, caller: Caller) -> AsyncGenerator[list[SagaRow]]:
        """The row of one document, or those of all that changed lately; then each as it changes, oldest first.

        It gives an empty list after a quiet while, and ends with the time, the server, or the caller's token or
        session. A row outside the token's reach does not even wake it, but it ends if its one document
        leaves that reach or is forgotten.
        """
        deadline, subscriber = time.monotonic() + seconds, _Subscriber(saga_id, caller)
        self._subscribers.add(subscriber)
        self._joined.set()
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            await subscriber.woken.wait()
            while not subscriber.is_over:
                if subscriber.error:
                    raise subscriber.error
                rows, subscriber.unread = subscriber.unread, {}
                subscriber.woken.clear()
                yield sorted(rows.values(), key=lambda row: row.updated_at)
                if (left_seconds := deadline - time.monotonic()) <= 0:
                    return
                await _wait(subscriber.woken, min(left_seconds, _QUIET_SECONDS))
        finally:
            self._subscribers.remove(subscriber)

    async def _poll(self) -> None:
        known: Rows = {}
        looked_at, pause_seconds = time.time(), _FIRST_PAUSE_SECONDS
        while subscribers := list(self._subscribers):
            # A newcomer's document is often done within moments.
            pause_seconds = _FIRST_PAUSE_SECONDS if self._joined.is_set() else 1.3 * pause_seconds
            pause_seconds = min(pause_seconds, _MAX_PAUSE_SECONDS)
            self._joined.clear()
            since, looked_at = looked_at - _LATE_SECONDS, time.time()
            try:
                rows, recent, reached, lapsed = await run_in_threadpool(self._look, subscribers, since)
            except Exception as error:
                for subscriber in subscribers:
                    subscriber.error = error
                    subscriber.woken.set()
            else:
                changed = {saga_id: row for saga_id, row in rows.items() if known.get(saga_id) != row}
                known, recently_changed = rows, {saga_id: changed[saga_id] for saga_id in recent.keys() & changed}
                for subscriber in subscribers:
                    own, others = (rows, recent) if subscriber.is_new else (changed, recently_changed)
                    news = others if subscriber.saga_id is None else _only(own, subscriber.saga_id)
                    within = reached[subscriber.caller.token.reach]
                    is_lost = subscriber.saga_id is not None and subscriber.saga_id not in within
                    news = {saga_id: row for saga_id, row in news.items() if saga_id in within}
                    subscriber.unread |= news
                    subscriber.is_over = self.stopping or is_lost or subscriber.caller in lapsed
                    if news or subscriber.is_new or subscriber.is_over:
                        subscriber.is_new = False
                        subscriber.woken.set()
            await asyncio.sleep(_FIRST_PAUSE_SECONDS)
            await _wait(self._joined, pause_seconds - _FIRST_PAUSE_SECONDS)

    def _look(
        self, subscribers: list[_Subscriber], since: float
    ) -> tuple[Rows, Rows, dict[Reach | None, Rows], set[Caller]]:
        """All rows that are watched, those that changed lately, those within each reach, and the lapsed callers."""
        reader, saga_ids = self._reader, {each.saga_id for each in subscribers}
        listed = reader.ids(Selection(since=since)) if None in saga_ids else []
        rows = reader.rows({*listed, *filter(None, saga_ids)})
        # Not from `listed`, which lacks a watched row that changed between the two queries.
        recent = {saga_id: row for saga_id, row in rows.items() if row.updated_at >= since}
        callers = {each.caller for each in subscribers}
        reaches = {each.token.reach for each in callers}
        reached = {each: LogReader(reader.database, each).rows(rows) if each else rows for each in reaches}
        # Asked last, so that nothing which happened after a sign-out is sent.
        return rows, recent, reached, set(filter(self._has_lapsed, callers))


def _only(rows: Rows, saga_id: str) -> Rows:
    return {saga_id: rows[saga_id]} if saga_id in rows else {}


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
