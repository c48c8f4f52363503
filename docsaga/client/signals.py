"""Sends a signal to a step that waits."""

from docsaga.client.following import Answer
from docsaga.client.gateway import Gateway
from docsaga.coordinator.documents.requests import judge
from docsaga.events.submissions import SignalDocument
from docsaga.events.values import Problem
from docsaga.participants.intake.signals import unstored_signal
from docsaga.participants.intake.staging import Stager


def send_signal(gateway: Gateway, change: SignalDocument, idempotency_key: str | None = None) -> Answer:
    """It is judged first, so that the result of a signal that is refused or repeated is not stored."""
    resources, (unstored, content) = gateway.resources, unstored_signal(change)
    state = gateway.dispatcher.with_retry(lambda: resources.load_all([unstored.saga_id]))[unstored.saga_id]
    if isinstance(state, Problem):
        return Answer(unstored.saga_id, state)
    verdict = judge(state, unstored, 0)
    if not verdict:
        return Answer(state.id)
    # With a key it may repeat a signal that was accepted for an earlier run, which only the coordinator can tell.
    if isinstance(verdict, Problem) and not (idempotency_key and state.signals):
        return Answer(state.id, verdict)
    if content and not any(True for _ in resources.working.store.list(f"{state.id}/")):
        message = f"The working store at {resources.working.store.location} does not have {state.id}."
        return Answer(state.id, Problem("wrong_store", f"{message} Signal with the settings of the system that does."))
    stager = gateway.stager if content else Stager(resources.working, resources.catalog)
    request = stager.change(change, gateway.sender(idempotency_key))
    return next(gateway.request([request], repeatable=True))
