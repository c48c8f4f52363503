"""The names of queues and exchanges."""

SUBMIT = "docsaga.submit"
"""Files and requests from any client, for the intake."""
INBOX = "docsaga.replies"
"""Replies, heartbeats and checked requests, for the coordinator."""
DEAD = "docsaga.dead"
"""Dead letters of the command queues and of the inbox, for the coordinator."""
DEAD_SUBMISSIONS = "docsaga.dead.submit"
"""Dead letters of the submit queue. They hold files, so they go to the intake."""
PARKED = "docsaga.parked"
"""Inbox messages that the coordinator could not use. Nothing consumes it."""

EVENTS = "docsaga.events"
"""Topic exchange: `document.<state>` whenever a saga ends, or begins to wait for a signal."""
CONTROL = "docsaga.control"
"""Topic exchange: aborts, under the name of the worker that they are for."""
RETRACTIONS = "!retractions"
"""The key on that exchange under which every worker is told of a retraction. No worker's name starts so."""

PROTOTYPE_EXCHANGE = "doclin_trnsf"
PROTOTYPE_QUEUE = "uploader"
"""A durable classic queue, bound to the prototype's direct exchange under its own name."""

_COMMANDS = "docsaga.commands."
_BULK = "docsaga.bulk."
_UNDO = "docsaga.undo."


def command_queue(worker: str, *, bulk: bool = False) -> str:
    return (_BULK if bulk else _COMMANDS) + worker


def undo_queue(worker: str) -> str:
    """Only docsaga's own workers serve one."""
    return _UNDO + worker


def queues_of(worker: str) -> tuple[str, str, str]:
    """In the order in which their commands start."""
    return undo_queue(worker), command_queue(worker), command_queue(worker, bulk=True)


def worker_of(queue: str) -> str | None:
    """The worker that serves a command queue; None for any other queue."""
    for prefix in (_COMMANDS, _BULK, _UNDO):
        if queue.startswith(prefix):
            return queue.removeprefix(prefix)
    return None


def dead_letter_queue(queue: str) -> str | None:
    """Where the dead letters of a queue go. The other queues never give a message up."""
    if queue == SUBMIT:
        return DEAD_SUBMISSIONS
    return DEAD if queue == INBOX or worker_of(queue) is not None else None


def is_ours(queue: str) -> bool:
    """Our queues are made on first use. Any other is a client's, and a message for it is dropped if it is gone."""
    return queue in (SUBMIT, INBOX, DEAD, DEAD_SUBMISSIONS, PARKED) or worker_of(queue) is not None
