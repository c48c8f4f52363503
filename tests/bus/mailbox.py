"""A receiver that tests can wait on, and the messages that they send it."""

import queue
import time

from docsaga.events.bus import names
from docsaga.events.bus.interface import Message

COMMANDS = names.command_queue("convert")
PATIENCE_SECONDS = 60


class Mailbox:
    def __init__(self):
        self._arrived = queue.SimpleQueue()

    def __call__(self, envelope):
        self._arrived.put(envelope)

    def one(self):
        return self._arrived.get(timeout=PATIENCE_SECONDS)

    def take(self, count):
        return [self.one() for _ in range(count)]

    def stays_empty(self):
        time.sleep(0.15)
        return self._arrived.empty()

    def drain(self, bus, wanted):
        """Acknowledge what comes until each wanted message has come. Returns all that came."""
        missing, came = set(bodies(wanted)), []
        while missing:
            came.append(self.one())
            missing.discard(came[-1].message.body)
            bus.acknowledge(came[-1:])
        return came


def subscribe(bus, name=COMMANDS, prefetch=100):
    mailbox = Mailbox()
    return mailbox, bus.subscribe(name, mailbox, prefetch=prefetch)


def numbered(count, route=COMMANDS, start=0):
    return [Message(route, b"%05d" % number) for number in range(start, start + count)]


def send(bus, messages):
    bus.publish(messages)
    assert bus.flush(PATIENCE_SECONDS), bus.trouble()


def bodies(items):
    """Of messages or envelopes, sorted."""
    return sorted(getattr(item, "message", item).body for item in items)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.01)
    return result
