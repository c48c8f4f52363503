"""Several commands or replies in one message, as a JSON array. A broker's cost is by the message, not by the byte."""

from collections.abc import Iterable, Iterator

_MAX_BATCH_BYTES = 2**18


def batched(bodies: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each message's body, after the number of values in it. A value that is alone stays as it is."""
    batch: list[bytes] = []
    size = 0
    for body in bodies:
        if batch and size + len(body) > _MAX_BATCH_BYTES:
            yield _joined(batch)
            batch, size = [], 0
        batch.append(body)
        size += len(body)
    if batch:
        yield _joined(batch)


def _joined(batch: list[bytes]) -> tuple[int, bytes]:
    return len(batch), batch[0] if len(batch) == 1 else b"[%b]" % b",".join(batch)
