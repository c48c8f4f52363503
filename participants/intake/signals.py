"""Checks a signal that a client sends, and makes its request."""

import hashlib

import msgspec

from docsaga.events.requests import Signal
from docsaga.events.submissions import SignalDocument
from docsaga.events.values import File, document_of, revision_of
from docsaga.participants.errors import RefusedError
from docsaga.participants.steps.results import list_lengths
from docsaga.participants.steps.task import sendable

MAX_RESULT_BYTES = 2**20


def unstored_signal(change: SignalDocument) -> tuple[Signal, bytes | None]:
    """The request, with no id, and the result that has yet to be stored for it."""
    if change.fail is not None and change.result is not None:
        raise RefusedError("malformed", "A signal has a result or a failure, not both. Leave one out.", acted=False)
    content = None if change.result is None else _encoded(change.result)
    file = None
    if content:
        sha256 = hashlib.sha256(content).hexdigest()
        file = File("result.json", f"{document_of(change.id)}//{sha256}", sha256, len(content), "application/json")
    request = Signal(
        saga_id=document_of(change.id),
        request_id="",
        step=change.step,
        item=change.item,
        revision=revision_of(change.id),
        result=file,
        list_lengths=list_lengths(change.result),
        failure=None if change.fail is None else sendable(change.fail)[:2000] or "It was rejected.",
    )
    return request, content


def _encoded(result: object) -> bytes:
    """Equal values give equal bytes, so that a repeated signal is known."""
    try:
        content = msgspec.json.encode(result, order="sorted")
    except (TypeError, ValueError, RecursionError):
        raise RefusedError("malformed", "The signal's result is not JSON. Give a JSON value.", acted=False) from None
    if len(content) > MAX_RESULT_BYTES:
        message = f"A signal's result may have {MAX_RESULT_BYTES:,} bytes. Send its address instead."
        raise RefusedError("too_large", message, acted=False)
    return content
