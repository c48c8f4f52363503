"""Carries out one command, and turns whatever happens into a reply."""

import time

import structlog

from docsaga.events.faults import describe
from docsaga.events.replies import Deferred, Failed, Reply, Succeeded
from docsaga.participants.errors import RefusedError, UnhealthyError, WorkError
from docsaga.participants.participant import Participant
from docsaga.participants.runtime.pool import Held

log = structlog.get_logger()


def answer(participant: Participant, held: Held) -> Reply:
    """A `Deferred` means that the participant is unwell."""
    command = held.command
    if held.aborted:
        return Failed(command.id, "aborted", "The work was no longer wanted.", acted=held.came_before)
    if command.expires_at is not None and time.time() > command.expires_at:
        message = f'Step "{command.step}" passed its deadline before its work began.'
        return Failed(command.id, "deadline", message, "permanent", held.came_before)
    try:
        output, warnings = participant.perform(held)
    except WorkError as error:
        acted = error.acted or held.came_before
        if unwell := error if isinstance(error, UnhealthyError) else _unhealthy(participant, held, error):
            return Deferred(command.id, unwell.message, acted)
        return Failed(command.id, error.code, error.message, error.kind, acted)
    except Exception as error:
        message = f"docsaga failed on {command.document.name} ({describe(error)}). Please report this."
        log.error(message, saga_id=command.saga_id, command_id=command.id)
        return Failed(command.id, "internal", message)
    return Succeeded(command.id, output, warnings)


def _unhealthy(participant: Participant, held: Held, error: WorkError) -> WorkError | None:
    """An error that comes with a failing health check is not the document's."""
    return None if held.aborted or isinstance(error, RefusedError) else diagnose(participant)


def diagnose(participant: Participant) -> WorkError | None:
    try:
        participant.check()
    except WorkError as error:
        return error
    except Exception as error:
        return UnhealthyError("internal", f"A health check failed ({describe(error)}). Please report this.")
    return None
