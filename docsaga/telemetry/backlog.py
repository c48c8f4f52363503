"""Who has work to do, how much, and since when. Each query reads only the sagas that are busy."""

from collections import Counter

from msgspec import json
from sqlalchemy import func, select

from docsaga.events.bus import names
from docsaga.events.log import tables
from docsaga.events.log.database import Database
from docsaga.events.summary import IN_FLIGHT
from docsaga.wiring import worker_registry
from docsaga.wiring.resources import Resources

START_EVENTS = ("RunStarted", "CompensationStarted", "UndoResumed", "SignalReceived", "DeadlinePassed")
"""The events with which a saga at rest comes to be in flight."""

_decode_waits = json.Decoder(dict[str, float | None]).decode


def configured_workers(resources: Resources) -> set[str]:
    """With those that a program in another language serves."""
    own_steps = (step.worker for each in resources.catalog.pipelines.values() for step, _ in each.own_steps)
    return {*worker_registry.worker_specs(resources), *own_steps}


def waiting_documents(database: Database) -> Counter[str]:
    """By worker, the documents that await an answer from it."""
    with database.reading() as connection:
        waits = connection.scalars(select(tables.sagas.c.waits).where(tables.IS_BUSY)).all()
    return Counter(worker for each in waits for worker in set(map(names.worker_of, _decode_waits(each))) if worker)


def oldest_start(database: Database) -> float | None:
    """A document that is retried or deleted after a month has not been in flight for a month."""
    sagas, events, rests = tables.sagas.c, tables.events.c, tables.events.alias("rests").c
    last_rest = (
        select(func.coalesce(func.max(rests.version), 0))
        .where(rests.saga_id == sagas.id, rests.type == "CameToRest")
        .correlate(tables.sagas)
        .scalar_subquery()
    )
    start = (
        select(events.at)
        .where(events.saga_id == sagas.id, events.version > last_rest, events.type.in_(START_EVENTS))
        .order_by(events.version)
        .limit(1)
        .scalar_subquery()
    )
    with database.reading() as connection:
        at: float | None = connection.scalar(select(func.min(start)).where(sagas.state.in_(IN_FLIGHT)))
    return at
