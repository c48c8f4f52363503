"""Messages to and from AMQP's properties, which any client may have filled with anything."""

from typing import Any

from pika.spec import Basic, BasicProperties

from docsaga.events.bus import names
from docsaga.events.bus.interface import Death, Envelope, Message

RESENT = "x-docsaga-resent"
"""On a message that may have reached its queue before. To the broker it is a new one."""
DEATH = "x-docsaga-death"
"""On a dead letter of our own making, in the shape of the broker's `x-death`."""

_PERSISTENT = 2
_SHORT_STRING_BYTES = 255
_HOLD_DEAD_LETTERS = (names.DEAD, names.DEAD_SUBMISSIONS, names.PARKED)
# These tell of one passage through the broker, or steer it, so a message that is sent on must not keep them.
_RESERVED = {RESENT, DEATH, "x-death", "x-delivery-count", "x-acquired-count", "CC", "BCC"} | {
    f"x-{which}-death-{what}" for which in ("first", "last") for what in ("exchange", "queue", "reason")
}


def properties_of(message: Message, marks: dict[str, Any] | None) -> BasicProperties:
    return BasicProperties(
        content_type=message.content_type,
        headers=_own(message.headers) | (marks or {}) if message.headers else marks,
        delivery_mode=_PERSISTENT,
        correlation_id=message.correlation_id,
        reply_to=message.reply_to,
        message_id=message.id,
        type=message.type,
        user_id=message.user,
    )


def envelope_of(queue: str, method: Basic.Deliver, properties: BasicProperties, body: bytes, receipt: Any) -> Envelope:
    headers = properties.headers
    message = Message(
        _text(method.routing_key) or "",
        body,
        _text(method.exchange) or "",
        _text(properties.message_id),
        _text(properties.type),
        _text(properties.content_type),
        _text(properties.reply_to),
        _text(properties.correlation_id),
        (_own(headers) or None) if headers else None,
    )
    returns = _returns(headers or {}) if method.redelivered else 0
    # RabbitMQ refuses a message whose user_id is not the user that its publisher logged in as.
    user = _text(properties.user_id)
    if not headers:
        return Envelope(message, queue, method.redelivered, receipt, None, returns, user)
    death = _death(headers) if queue in _HOLD_DEAD_LETTERS else None
    return Envelope(message, queue, method.redelivered or RESENT in headers, receipt, death, returns, user)


def death_mark(queue: str, reason: str) -> dict[str, Any]:
    return {DEATH: [{"queue": _clip(queue), "reason": reason}]}


def stub_of(message: Message, route: str) -> Message:
    """What surely fits of a message that does not: enough to know it by, and to answer its sender."""
    filename = (message.headers or {}).get("filename")
    return Message(
        route,
        b"",
        id=_clip(message.id),
        type=_clip(message.type),
        content_type=_clip(message.content_type),
        reply_to=_clip(message.reply_to),
        correlation_id=_clip(message.correlation_id),
        headers={"filename": _clip(filename)} if isinstance(filename, str) else None,
    )


def _own(headers: dict[Any, Any]) -> dict[Any, Any]:
    return {_text(key): value for key, value in headers.items() if key not in _RESERVED}


def _death(headers: dict[str, Any]) -> Death | None:
    match headers.get("x-death") or headers.get(DEATH):
        case [{"queue": str(queue), "reason": str(reason)}, *_]:
            return Death(queue, reason)
    return None


def _returns(headers: dict[str, Any]) -> int:
    """Of a message that has come back. A classic queue does not count."""
    count = headers.get("x-delivery-count")
    return max(int(count), 1) if isinstance(count, int) else 1


def _text(value: str | bytes | None) -> str | None:
    """Escapes keep two binary ids apart, which replacement characters would not."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def _clip(text: str | None) -> str | None:
    return text and text.encode(errors="replace")[:_SHORT_STRING_BYTES].decode(errors="ignore")
