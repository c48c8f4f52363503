"""Log lines for what was committed."""

import logging

from docsaga.coordinator.committer import Committed
from docsaga.events import history, saga_events
from docsaga.events.logger import log

_ORDINARY = frozenset({saga_events.CommandSucceeded, saga_events.CommandsIssued})
_ALARMING = frozenset({history.CommandDeadLettered, history.MessageParked})


def log_events(committed: Committed) -> None:
    if committed.forgotten:
        log.info("forgotten", documents=len(committed.forgotten))
    is_quiet = not log.isEnabledFor(logging.INFO)
    for saga_id, version, event in committed.recorded:
        if type(event) in _ORDINARY or (is_quiet and type(event) not in _ALARMING):
            continue
        match event:
            case saga_events.CameToRest():
                log.info("outcome", saga_id=saga_id, version=version, state=event.state)
            case saga_events.CommandFailed():
                what = "gave up" if event.retry_at is None else "will try again"
                problem = event.problem
                log.info(what, saga_id=saga_id, command_id=event.command_id, code=problem.code, reason=problem.message)
            case saga_events.CommandResent():
                log.info("sent again", saga_id=saga_id, command_id=event.command_id)
            case history.CommandDeadLettered():
                log.warning("dead letter", saga_id=saga_id, command_id=event.command_id, reason=event.reason)
            case history.MessageParked():
                log.warning("parked a message", queue=event.queue, reason=event.message, kept_at=event.kept_at)
