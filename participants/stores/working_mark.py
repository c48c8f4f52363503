"""The working store's mark: the logs that use it. Only a sole user may erase files that it does not know."""

import time

import msgspec

from docsaga.participants.stores import small_objects
from docsaga.participants.stores.interface import Condition, Stamp, Store, retry_on_conflict
from docsaga.participants.stores.marks import MARK_KEY


class WorkingMark(msgspec.Struct, frozen=True):
    logs: tuple[tuple[str, str], ...] = ()
    """Each log's id, and where it is: a copy of a log has the same id."""
    since: float = 0
    """What is older than this was there before the mark, and may be anyone's."""


def read(store: Store) -> WorkingMark | None:
    try:
        return msgspec.json.decode(small_objects.read(store, MARK_KEY) or b"null", type=WorkingMark | None)
    except msgspec.DecodeError:
        return WorkingMark(since=float("inf"))


def add(store: Store, log_id: str, log_address: str) -> None:
    def attempt() -> None:
        head, mark = store.head(MARK_KEY), read(store)
        if mark is None:
            mark = WorkingMark(since=0 if next(iter(store.list("")), None) is None else time.time())
        # What cannot be read is left as it is: the store may also be a destination.
        if (log_id, log_address) not in mark.logs and mark.since != float("inf"):
            content = msgspec.json.encode(WorkingMark((*mark.logs, (log_id, log_address)), mark.since))
            small_objects.write(store, MARK_KEY, content, Condition(head, Stamp("", 0)))

    retry_on_conflict(attempt)
