"""Finds and removes what the log holds of a document outside its own stream."""

from collections.abc import Callable, Collection

from msgspec import json
from sqlalchemy import Connection, delete, select, update

from docsaga.events.history import MessageParked
from docsaga.events.log import codec, tables
from docsaga.events.log.reading import read_samples
from docsaga.events.log.writing import Transaction

Mentions = Callable[[str], bool]

_UNNAMED_TROUBLE = "It failed on a file that has since been forgotten."
_events, _files, _sources, _workers = tables.events.c, tables.files.c, tables.sources.c, tables.workers.c


def in_outbox(connection: Connection, saga_ids: Collection[str]) -> set[str]:
    """The documents that a message names which the broker has yet to confirm."""
    marks = {each: [text.encode() for text in (f'id":"{each}"', f'"{each}:')] for each in saga_ids}
    return {
        saga_id
        for messages in connection.scalars(select(tables.outbox.c.messages))
        for saga_id, its_marks in marks.items()
        if any(mark in messages for mark in its_marks)
    }


def parked_messages(connection: Connection) -> dict[str, MessageParked]:
    """By the id of its stream."""
    rows = connection.execute(select(_events.saga_id, _events.data).where(tables.IS_DEAD_LETTER))
    events = ((saga_id, codec.decode(saga_id, data)) for saga_id, data in rows if saga_id.startswith("!"))
    return {saga_id: event for saga_id, event in events if isinstance(event, MessageParked)}


def remove_traces(writer: Transaction, saga_ids: Collection[str], mentions: Mentions) -> None:
    connection = writer.connection
    writer.drop(tables.files, saga_ids)
    # Someone's copy of a document's Markdown is noted under its own key, which the next pass finds again.
    foreign = connection.execute(select(_files.id, _files.path).where(_files.status == "foreign")).all()
    for row_id in (row_id for row_id, path in foreign if mentions(path.removesuffix(".md"))):
        writer.drop(tables.files, [row_id])
    connection.execute(delete(tables.heartbeats).where(tables.heartbeats.c.saga_id.in_(saga_ids)))
    for instance, reason in connection.execute(select(_workers.instance, _workers.unwell)).all():
        if reason and mentions(reason):
            connection.execute(delete(tables.workers).where(_workers.instance == instance))
    for key, last_pass in connection.execute(select(_sources.key, _sources.last_pass)).all():
        fields = json.decode(last_pass or "{}")
        if any(map(mentions, troubles := fields.get("troubles", ()))):
            fields["troubles"] = [_UNNAMED_TROUBLE if mentions(each) else each for each in troubles]
            connection.execute(
                update(tables.sources).where(_sources.key == key).values(last_pass=json.encode(fields).decode())
            )
    samples = read_samples(connection)
    if any(mentions(key) for keys in samples.values() for key in keys):
        others = {location: [key for key in keys if not mentions(key)] for location, keys in samples.items()}
        writer.put_property(tables.SAMPLES, json.encode(others).decode())
