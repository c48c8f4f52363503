"""Sorts messages into lanes, and says when all those of one call are safe."""

import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from docsaga.events.bus import names
from docsaga.events.bus.callbacks import call_safely
from docsaga.events.bus.interface import Envelope, Message
from docsaga.events.bus.rabbitmq import topology, wire
from docsaga.events.bus.rabbitmq.declarer import Declarer
from docsaga.events.bus.rabbitmq.publish_channel import Outgoing, PublishChannel
from docsaga.events.bus.rabbitmq.reconnecting_connection import ReconnectingConnection
from docsaga.events.logger import log

_INSPECTION_SECONDS = 1


class _Batch:
    __slots__ = ("_confirmed", "_open_batches", "_remaining", "watchers")

    def __init__(self, size: int, confirmed: Callable[[], None] | None, open_batches: set["_Batch"]) -> None:
        self._remaining = size
        self._confirmed = confirmed
        self._open_batches = open_batches
        self.watchers: tuple[Callable[[], None], ...] = ()
        open_batches.add(self)

    def settle_one(self) -> None:
        self._remaining -= 1
        if self._remaining == 0:
            self._open_batches.remove(self)
            if self._confirmed is not None:
                call_safely(self._confirmed)
            for watcher in self.watchers:
                watcher()


class Publisher:
    """Keeps every message until it is confirmed, so callers bound its memory by waiting for their confirms."""

    def __init__(self, link: ReconnectingConnection, declarer: Declarer) -> None:
        self._link = link
        self._declarer = declarer
        self._lanes: dict[tuple[str, str], PublishChannel] = {}
        self._open_batches: set[_Batch] = set()
        self._holds = 0
        self._held_back: list[Outgoing] = []
        link.thread.post(self._inspect)

    def publish(self, messages: Sequence[Message], confirmed: Callable[[], None] | None) -> None:
        settled = _Batch(len(messages) or 1, confirmed, self._open_batches).settle_one
        if not messages:
            settled()
        for message in messages:
            self._route(Outgoing(message, settled))

    def park(self, envelope: Envelope, confirmed: Callable[[], None]) -> None:
        message = replace(envelope.message, route=names.PARKED, exchange="")
        settled = _Batch(1, confirmed, self._open_batches).settle_one
        self._route(Outgoing(message, settled, wire.death_mark(envelope.queue, "rejected")))

    def hold_back(self) -> Callable[[], None]:
        """Keep later messages back until the returned function is called, once."""
        self._holds += 1
        return _Batch(1, self._release, self._open_batches).settle_one

    def after_confirms(self, done: Callable[[], None]) -> None:
        """Call `done` when all that has been published so far is confirmed."""
        earlier = list(self._open_batches)
        settled = _Batch(len(earlier) + 1, done, self._open_batches).settle_one
        for batch in earlier:
            batch.watchers += (settled,)
        settled()

    def shut(self) -> None:
        for lane in self._lanes.values():
            lane.shut()
        self._lanes.clear()

    def _release(self) -> None:
        self._holds -= 1
        held_back, self._held_back = self._held_back, []
        for outgoing in held_back:
            self._route(outgoing)

    def _route(self, outgoing: Outgoing) -> None:
        if self._holds:
            self._held_back.append(outgoing)
            return
        message = outgoing.message
        key = (message.exchange, "" if message.exchange else message.route)
        lane = self._lanes.get(key)
        if lane is None:
            if not _has_possible_address(message):
                self._undeliverable(outgoing, "No queue or exchange of ours can have its address.")
                return
            lane = self._lanes[key] = PublishChannel(self._link, self._declarer, message, self._undeliverable)
            lane.open()
        lane.add(outgoing)

    def _undeliverable(self, outgoing: Outgoing, why: str) -> None:
        message = outgoing.message
        facts = {"to": (message.exchange or message.route)[:80], "bytes": len(message.body), "why": why}
        if message.exchange or not names.is_ours(message.route):
            log.warning("A message for a client was dropped.", **facts)
            outgoing.settled()
            return
        log.warning("A message became a dead letter, without its body.", **facts)
        remains = wire.remains_of(message, names.dead_letter_queue(message.route) or names.PARKED)
        self._route(Outgoing(remains, outgoing.settled, wire.death_mark(message.route, "too_large")))

    def _inspect(self) -> None:
        self._link.thread.later(_INSPECTION_SECONDS, self._inspect)
        now = time.monotonic()
        for key, lane in list(self._lanes.items()):
            lane.check_deadline(now)
            if lane.is_spent(now):
                self._lanes.pop(key).shut()


def _has_possible_address(message: Message) -> bool:
    if message.exchange:
        return message.exchange in topology.EXCHANGES
    # The broker takes line breaks out of the name of a queue that it declares, but not out of a routing key.
    return message.route.isprintable() and len(message.route.encode()) <= 255
