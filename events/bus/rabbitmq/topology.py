"""The queues and exchanges, each as the steps that declare it.

No argument depends on the broker's version, since a queue that outlives an upgrade must still match them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct
from pika.channel import Channel

from docsaga.events.bus import names
from docsaga.events.bus.interface import DELIVERY_LIMIT

EXCHANGES = (names.EVENTS, names.CONTROL, names.PROTOTYPE_EXCHANGE)

_NEVER = 2**31 - 1
"""As a delivery limit. With none, RabbitMQ 4 drops a message after 20 returns; with -1, 3.10 does at the first."""
_QUORUM = {"x-queue-type": "quorum", "x-overflow": "reject-publish", "x-delivery-limit": _NEVER}
_CLASSIC = {"x-queue-type": "classic"}


class Step(Struct, frozen=True):
    send: Callable[..., None]
    """Takes a channel, and `callback` for the broker's answer."""
    if_missing: "Step | None" = None


def queue_arguments(name: str) -> dict[str, Any]:
    target = names.dead_letter_queue(name)
    if target is None:
        return dict(_QUORUM)
    return _QUORUM | {
        "x-delivery-limit": DELIVERY_LIMIT,
        "x-dead-letter-exchange": "",
        "x-dead-letter-routing-key": target,
        "x-dead-letter-strategy": "at-least-once",
    }


def public_queues() -> list[Step]:
    """What a plain client needs before it can start."""
    return [*queue(names.SUBMIT), *queue(names.INBOX), *exchange(names.EVENTS), *exchange(names.CONTROL)]


def queue(name: str) -> list[Step]:
    if names.is_ours(name):
        target = names.dead_letter_queue(name)
        own = _step(Channel.queue_declare, queue=name, durable=True, arguments=queue_arguments(name))
        return [own] if target is None else [*queue(target), own]
    # With no arguments, the prototype can declare its queue again just as it always has.
    adopted = _adopt(Channel.queue_declare, queue=name, durable=True)
    if name != names.PROTOTYPE_QUEUE:
        return [adopted]
    binding = _step(Channel.queue_bind, queue=name, exchange=names.PROTOTYPE_EXCHANGE, routing_key=name)
    return [*exchange(names.PROTOTYPE_EXCHANGE), adopted, binding]


def exchange(name: str) -> list[Step]:
    if name == names.PROTOTYPE_EXCHANGE:
        return [_adopt(Channel.exchange_declare, exchange=name, exchange_type="direct", durable=True)]
    return [_step(Channel.exchange_declare, exchange=name, exchange_type="topic", durable=True)]


def private_queue(name: str) -> list[Step]:
    """It ends with its connection, so it can be made again on any node.

    Not a quorum queue: each new name of one uses up an Erlang atom, and a broker that runs out of those stops.
    """
    return [_step(Channel.queue_declare, queue=name, exclusive=True, auto_delete=True, arguments=_CLASSIC)]


def listener_queue(name: str, topic_exchange: str, pattern: str) -> list[Step]:
    return [
        *exchange(topic_exchange),
        *private_queue(name),
        _step(Channel.queue_bind, queue=name, exchange=topic_exchange, routing_key=pattern),
    ]


def _step(method: Callable[..., None], **options: Any) -> Step:
    return Step(partial(method, **options))


def _adopt(method: Callable[..., None], **options: Any) -> Step:
    """Take what is there, whatever its arguments, and else make it."""
    return Step(partial(method, **options, passive=True), if_missing=_step(method, **options))
