"""Waits for notifications to go out, before a command that may be their only sender ends."""

import time

from docsaga.client.dispatcher import Dispatcher
from docsaga.events.clock import awake_seconds
from docsaga.events.log.rows import SagaRow
from docsaga.reports.terminal import counted
from docsaga.reports.waiting import awaited_workers

_POLL_SECONDS = 0.25


def flush_notifications(dispatcher: Dispatcher) -> str | None:
    """For as long as some go out within `patience_seconds` of each other. Says in a sentence if any are left."""
    resources = dispatcher.resources
    workers = {each.worker for each in resources.catalog.webhooks or ()}
    if not workers or not (rows := dispatcher.with_retry(resources.reader.notifying)):
        return None
    if resources.settings.broker_url and dispatcher.service is None:
        return None  # The system's own workers send them.
    dispatcher.serve_if_free()
    only = dispatcher.service.coordinator.only if dispatcher.service else None
    pending = {row.id for row in rows if only is None or row.id in only}
    patience_seconds, moved_at = resources.settings.patience_seconds, awake_seconds()
    while pending:
        dispatcher.serve_if_free()
        dispatcher.changed.clear()
        rows = dispatcher.with_retry(resources.reader.notifying)
        rows = [row for row in rows if row.id in pending and not workers.isdisjoint(awaited_workers(row))]
        if len(rows) < len(pending):
            pending, moved_at = {row.id for row in rows}, awake_seconds()
        left_seconds = moved_at + patience_seconds - awake_seconds()
        if left_seconds <= 0 or not any(_is_tried_within(row, left_seconds) for row in rows):
            break
        time.sleep(min(1, 1e-4 * len(rows)))
        dispatcher.changed.wait(_POLL_SECONDS)
    if not pending:
        return None
    return (
        f"{counted(len(pending), 'document has', 'documents have')} notifications that could not be sent yet. "
        "`docsaga status` says why. They are kept, and the next `run`, `sync` or `serve` sends them."
    )


def _is_tried_within(row: SagaRow, seconds: float) -> bool:
    is_out = any(sent_at is not None for sent_at in row.sent_times().values())
    return is_out or row.wake_at is None or row.wake_at < time.time() + seconds
