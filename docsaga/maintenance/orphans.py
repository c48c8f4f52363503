"""Working copies that no document knows of: a door stored them, and died before its request was committed."""

import time
from collections.abc import Collection

from docsaga.events.log.reading import chunks
from docsaga.events.values import Problem
from docsaga.wiring.resources import Resources

MIN_AGE_SECONDS = 86400
"""A younger one may belong to a request that is still in a queue."""


def erase_orphans(resources: Resources, older_than_seconds: float) -> int:
    latest = time.time() - max(older_than_seconds, MIN_AGE_SECONDS)
    old = [folder for folder, modified_at in resources.marked_working.submissions().items() if modified_at < latest]
    return sum(_erase_unknown(resources, chunk) for chunk in chunks(old))


def _erase_unknown(resources: Resources, folders: Collection[tuple[str, str]]) -> int:
    rows = resources.reader.rows({saga_id for saga_id, _ in folders})
    doubtful = [each for each in folders if each[0] not in rows or rows[each[0]].submission != each[1]]
    # The events are asked, because nothing may be erased on the word of a derived table.
    states = resources.load_all({saga_id for saga_id, _ in doubtful})
    erased = 0
    for saga_id, submission in doubtful:
        state = states[saga_id]
        if not (
            isinstance(state, Problem) or state.is_unfinished or state.state == "stuck" or submission in state.held
        ):
            resources.working.erase(saga_id, submission)
            erased += 1
    return erased
