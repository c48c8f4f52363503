"""Each participant's workers, backlog and health."""

from datetime import datetime

from msgspec import Struct

from docsaga.events.summary import moment
from docsaga.http.context import AppContext
from docsaga.reports.waiting import Activity
from docsaga.telemetry.backlog import configured_workers, waiting_documents


class Instance(Struct, frozen=True):
    name: str
    heard_at: datetime
    concurrency: int
    busy: int
    unwell: str | None


class Participant(Struct, frozen=True):
    """`backlog` counts the documents that await its answer, and `obstacle` says why they get none."""

    name: str
    backlog: int
    obstacle: str | None
    workers: list[Instance]


def participants(context: AppContext) -> list[Participant]:
    activity, backlog = Activity(context.reader), waiting_documents(context.reader.database)
    return [
        Participant(
            name,
            backlog[name],
            activity.obstacle(name),
            [
                Instance(each.instance, moment(each.heard_at), each.concurrency, each.busy, each.unwell)
                for each in activity.workers[name]
            ],
        )
        for name in sorted({*configured_workers(context.resources), *activity.workers, *backlog})
    ]
