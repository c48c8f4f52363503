"""Carries out one command, and turns whatever happens into a reply."""

import time

from docsaga.events.faults import describe
from docsaga.events.logger import log
from docsaga.events.replies import Deferred, Failed, Reply, Succeeded, Waiting
from docsaga.participants.errors import FULL, UNMARKED, RefusedError, UnhealthyError, WorkError
from docsaga.participants.participant import Participant
from docsaga.participants.runtime.breaker import CircuitBreaker
from docsaga.participants.runtime.health import HealthMonitor
from docsaga.participants.runtime.pool import HeldCommand


def answer(participant: Participant, held: HeldCommand, health: HealthMonitor, breaker: CircuitBreaker) -> Reply:
    """A `Deferred` means that something which the participant depends on is unhealthy."""
    command = held.command
    if held.aborted:
        return never_started(held)
    if command.expires_at is not None and time.time() > command.expires_at:
        message = f'Step "{command.step}" passed its deadline before its work began.'
        return Failed(command.id, "deadline", message, "permanent", held.came_before)
    try:
        output, warnings, wait, _ = participant.perform(held)
    except WorkError as error:
        acted = error.acted or held.came_before
        if isinstance(error, UnhealthyError):
            if health.check() is None:
                breaker.note_deferral(held, error)
            return Deferred(command.id, error.message, acted)
        if outage := _outage_behind(error, held, health):
            return Deferred(command.id, outage.message, acted)
        return Failed(command.id, error.code, error.message, error.kind, acted)
    except Exception as error:
        message = f"docsaga failed on {command.document.name} ({describe(error)}). Please report this."
        log.error(message, saga_id=command.saga_id, command_id=command.id)
        return Failed(command.id, "internal", message)
    return Succeeded(command.id, output, warnings) if wait is None else Waiting(command.id, wait, warnings)


def never_started(held: HeldCommand) -> Failed:
    return Failed(held.command.id, "aborted", "The work was aborted before it began.", acted=held.came_before)


def _outage_behind(error: WorkError, held: HeldCommand, health: HealthMonitor) -> WorkError | None:
    """An error that comes with a failing health check is not the document's, unless the check lets its command in."""
    if held.aborted or isinstance(error, RefusedError):
        return None
    outage = health.check()
    if outage and (outage.code == UNMARKED or (outage.code == FULL and held.command.action == "undo")):
        return None
    return outage
