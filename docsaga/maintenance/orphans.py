"""Working copies that no saga knows of: a front door stored them, and died before its request was committed."""

import time

from docsaga.events.log.reading import chunks
from docsaga.participants.intake.naming import is_id
from docsaga.wiring.resources import Resources

_LEAST_AGE_SECONDS = 86400
"""A younger one may belong to a request that is still in a queue."""


def erase_orphans(resources: Resources, older_than_seconds: float) -> int:
    store = resources.working.store
    latest = time.time() - max(older_than_seconds, _LEAST_AGE_SECONDS)
    folders: dict[tuple[str, str], float] = {}
    for entry in store.list(""):
        parts = entry.key.split("/")
        # Only what has the shape of our keys, in case the store is used for something else too.
        if len(parts) == 3 and is_id(parts[0]) and (len(parts[1]), len(parts[2])) == (16, 64):
            folders[parts[0], parts[1]] = max(entry.modified_at, folders.get((parts[0], parts[1]), 0))
    erased = 0
    for chunk in chunks([folder for folder, modified_at in folders.items() if modified_at < latest]):
        rows = resources.reader.rows({saga_id for saga_id, _ in chunk})
        for saga_id, submission in chunk:
            row = rows.get(saga_id)
            if (row and (row.busy or row.state == "stuck" or row.submission == submission)) or _holds(
                resources, saga_id, submission
            ):
                continue
            resources.working.erase(saga_id, submission)
            erased += 1
    return erased


def _holds(resources: Resources, saga_id: str, submission: str) -> bool:
    """Asks the events, because nothing may be erased on the word of a derived table."""
    saga = resources.load(saga_id)
    return saga.busy or (saga.has_copy and saga.document is not None and saga.document.submission == submission)
