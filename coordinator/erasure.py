"""The last step of forgetting: one transaction removes a document's stream and its traces, and leaves a tombstone."""

from collections.abc import Collection

from docsaga.coordinator import checkpoints
from docsaga.coordinator.documents import forgetting
from docsaga.coordinator.documents.decide import Erase
from docsaga.events.history import MessageParked
from docsaga.events.log import traces
from docsaga.events.log.retired import Retired
from docsaga.events.log.vacuum import ask_for_vacuum
from docsaga.events.log.writing import Transaction
from docsaga.events.values import PARKED_PREFIX


def erase(writer: Transaction, saga_ids: Collection[str], now: float) -> tuple[list[str], dict[str, Erase]]:
    """For documents that are due, and locked. Gives those that are gone, and what others must have erased first.

    One that the outbox still names is left for the next time, so that its outcome is not lost.
    """
    connection, retired = writer.connection, Retired(writer)
    ready = sorted(set(saga_ids) - traces.in_outbox(connection, saga_ids))
    parked = traces.parked_messages(connection) if ready else {}
    erased, first, tests = [], {}, []
    for saga_id in ready:
        state = checkpoints.load(connection, [saga_id], whole=True)[saga_id]
        mentions = forgetting.mentions(state)
        letters = {
            stream: letter
            for stream, letter in parked.items()
            if any(mentions(text or "") for text in (letter.message, letter.message_id, letter.kept_at))
        }
        if keys := sorted({key for each in letters.values() if (key := _body_key(each))} - state.discarded.keys()):
            first[saga_id] = Erase(tuple(keys))
            continue
        checkpoints.retire_requests(retired, state, now)
        retired.bury(saga_id, forgetting.tombstone_of(state, now))
        for stream in (saga_id, *letters):
            writer.drop_stream(stream)
        erased.append(saga_id)
        tests.append(mentions)
    if erased:
        traces.remove_traces(writer, erased, lambda text: any(mentions(text) for mentions in tests))
        ask_for_vacuum(writer)
    return erased, first


def _body_key(letter: MessageParked) -> str | None:
    """In the working store. The others are in the broker."""
    _, found, digest = letter.kept_at.rpartition(PARKED_PREFIX)
    return PARKED_PREFIX + digest if found else None
