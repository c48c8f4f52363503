"""A broker in which nothing happens until the simulation says so, and then not always what should."""

from collections import defaultdict
from dataclasses import dataclass

from docsaga.events.bus import names
from docsaga.events.bus.interface import Death, Depth, Envelope, Message

DELIVERY_LIMIT = 2


@dataclass(eq=False)
class Item:
    message: Message
    returns: int = 0
    death: Death | None = None
    consumed: bool = False
    """A coordinator has acknowledged it."""
    lost: bool = False


class Broker:
    def __init__(self, random, on_client_message):
        self.random = random
        self.queues = defaultdict(list)
        self.unacknowledged = {}
        self.reorders = False
        self._on_client_message = on_client_message

    def put(self, message):
        item = Item(message)
        if message.exchange or not names.is_ours(message.route):
            self._on_client_message(message)
        else:
            self.queues[message.route].append(item)
        return item

    def take(self, queue, holder):
        items = self.queues[queue]
        item = items.pop(self.random.randrange(len(items)) if self.reorders and self.random.random() < 0.3 else 0)
        self.unacknowledged[item] = (queue, holder)
        return Envelope(item.message, queue, item.returns > 0, item, item.death, item.returns)

    def acknowledge(self, item, holder):
        if self.unacknowledged.get(item, (None, None))[1] is holder:
            del self.unacknowledged[item]
            item.consumed = True

    def give_back(self, holder, reason=None):
        """As when the holder's connection closes, or with a reason, when it rejects what it holds."""
        for item, (queue, its_holder) in list(self.unacknowledged.items()):
            if its_holder is not holder:
                continue
            del self.unacknowledged[item]
            item.returns += 1
            target = names.dead_letter_queue(queue)
            if target and (reason or item.returns > DELIVERY_LIMIT):
                item.returns, item.death = 0, Death(queue, reason or "delivery_limit")
                self.queues[target].append(item)
            else:
                self.queues[queue].insert(0, item)

    def ready(self):
        return [queue for queue, items in self.queues.items() if items and queue != names.PARKED]

    def lose_one(self):
        if ready := self.ready():
            items = self.queues[self.random.choice(ready)]
            items.pop(self.random.randrange(len(items))).lost = True

    def repeat_one(self):
        if ready := self.ready():
            items = self.queues[self.random.choice(ready)]
            items.append(Item((original := self.random.choice(items)).message, 0, original.death))

    def lose_all(self):
        for item in (*self.unacknowledged, *(item for items in self.queues.values() for item in items)):
            item.lost = True
        self.queues.clear()
        self.unacknowledged.clear()


class Connection:
    """The part of `Bus` that a coordinator uses. What it has published is lost with it, until `transmit`."""

    def __init__(self, broker, on_publish=lambda messages: None):
        self.broker, self._on_publish = broker, on_publish
        self.receivers = {}
        self.outgoing = []

    def publish(self, messages, confirmed=None):
        self._on_publish(messages)
        self.outgoing.append((list(messages), confirmed))

    def transmit(self, *, partly=False):
        for messages, confirmed in self.outgoing:
            for message in messages[: self.broker.random.randint(0, len(messages))] if partly else messages:
                self.broker.put(message)
            if confirmed and not partly:
                confirmed()
        self.outgoing.clear()

    def subscribe(self, queue, receiver, *, prefetch):
        self.receivers[queue] = receiver

    def receive(self, most):
        for queue, receiver in self.receivers.items():
            for _ in range(min(most, len(self.broker.queues[queue]))):
                receiver(self.broker.take(queue, self))

    def acknowledge(self, envelopes):
        for envelope in envelopes:
            self.broker.acknowledge(envelope.receipt, self)

    def depth(self, queue):
        return Depth(len(self.broker.queues.get(queue, ())), 1)

    def trouble(self):
        return None
