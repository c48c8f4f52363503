"""usage: python -m benchmarks.no_log SAGAS

The limit of this broker and client: the reference saga's messages and workers, with a counter for a coordinator.
"""

import sys
import tempfile
import threading
import time
from contextlib import closing

from msgspec import json

from benchmarks.reference import Idle, service_in, submission, workers_apart
from docsaga.coordinator.documents.commands import LogIdentity
from docsaga.coordinator.documents.reaction import react
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.bus import names
from docsaga.events.bus.interface import Bus, Envelope, Message
from docsaga.events.commands import Command
from docsaga.events.replies import Succeeded
from docsaga.participants.participant import Work

_IN_FLIGHT = 500


def _waves() -> tuple[str, list[list[Message]]]:
    """The real commands of one saga, in the groups in which they go out."""
    request = submission()
    saga, waves = DocumentState(request.saga_id), []
    identity = LogIdentity("", {})
    messages = react(saga, [request], 0, float, identity).messages
    while saga.busy:
        waves.append(messages)
        commands = [json.decode(message.body, type=Command) for message in messages]
        messages = react(
            saga, [Succeeded(each.id, Idle().perform(Work(each)).output) for each in commands], 0, float, identity
        ).messages
    return saga.id, waves


def measure(bus: Bus, sagas: int) -> float:
    template, waves = _waves()
    answers: dict[str, int] = {}
    follows = {0: waves[0], 1: waves[1], 15: waves[2]}
    unstarted, ended = iter(range(sagas)), threading.Semaphore(0)

    def commands(saga_id: str) -> list[Message]:
        wave = follows.get(answers.setdefault(saga_id, 0), ())
        return [Message(each.route, each.body.replace(template.encode(), saga_id.encode())) for each in wave]

    def start_one() -> list[Message]:
        number = next(unstarted, None)
        return [] if number is None else commands(f"no-log-{sagas}-{number}")

    def hear(envelope: Envelope) -> None:
        messages = []
        if b'"succeeded"' in envelope.message.body[:30]:
            saga_id = json.decode(envelope.message.body, type=Succeeded).command_id.partition(":")[0]
            answers[saga_id] += 1
            messages = commands(saga_id)
            if answers[saga_id] == 16:
                ended.release()
                messages = start_one()
        if messages:
            bus.publish(messages)
        bus.acknowledge([envelope])

    with closing(bus.subscribe(names.INBOX, hear, prefetch=2000)):
        started = time.perf_counter()
        bus.publish([message for _ in range(_IN_FLIGHT) for message in start_one()])
        for _ in range(sagas):
            ended.acquire()
        seconds = time.perf_counter() - started
        bus.flush(10)
    return sagas / seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, workers_apart(home), closing(service_in(home).bus) as broker:
        measure(broker, 20)
        print(measure(broker, int(sys.argv[1])))
