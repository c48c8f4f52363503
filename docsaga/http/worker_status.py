"""Each participant's workers, backlog and health."""

from collections import defaultdict
from datetime import datetime

from msgspec import Struct

from docsaga.events.bus import names
from docsaga.events.log.reading import LogReader
from docsaga.events.log.rows import SagaRow
from docsaga.events.summary import moment
from docsaga.http.context import AppContext
from docsaga.reports.activity import Activity, awaited_workers, is_webhook, setbacks
from docsaga.telemetry.backlog import configured_workers, waiting_documents


class Instance(Struct, frozen=True):
    name: str
    heard_at: datetime
    concurrency: int
    busy: int
    unwell: str | None


class Participant(Struct, frozen=True):
    """`backlog` counts the documents that await its answer, and `obstacle` says why they get none.

    `retrying` counts those that are to be tried again, and `setback` is what went wrong for one of them.
    """

    name: str
    backlog: int
    obstacle: str | None
    workers: list[Instance]
    retrying: int
    setback: str | None


def participants(context: AppContext) -> list[Participant]:
    activity, backlog = Activity(context.reader), waiting_documents(context.reader.database)
    notifying = (row for row in context.reader.notifying() if not row.busy)
    backlog.update(worker for row in notifying for worker in awaited_workers(row))
    retrying = _retrying(context.reader)
    return [
        Participant(
            name,
            backlog[name],
            activity.obstacle(name),
            [
                Instance(each.instance, moment(each.heard_at), each.concurrency, each.busy, each.unwell)
                for each in activity.workers[name]
            ],
            len(retrying[name]),
            next(iter(setbacks(context.reader, retrying[name][:1], of_webhooks=is_webhook(name)).values()), None),
        )
        for name in sorted({*configured_workers(context.resources), *activity.workers, *backlog})
    ]


def _retrying(reader: LogReader) -> defaultdict[str, list[SagaRow]]:
    by_worker = defaultdict(list)
    for row in reader.retrying():
        for queue, sent_at in row.sent_times().items():
            if sent_at is None and (worker := names.worker_of(queue)):
                by_worker[worker].append(row)
    return by_worker
