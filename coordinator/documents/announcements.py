"""The stages that pass a document's state on: to the record and to webhooks. Their failure undoes nothing."""

from docsaga.coordinator.documents.state import RECORD, DocumentStage, DocumentState
from docsaga.coordinator.documents.summary import summarize
from docsaga.events.history import Event
from docsaga.events.plans import Retry, Step, Webhook
from docsaga.events.saga_events import CommandsIssued

_FOR_EVER = 10**9


def update_record(state: DocumentState) -> None:
    """A record command is built from the state when it is issued, so one that waits its turn serves every change."""
    if projection := state.plan and state.plan.projection:
        record = _stage(state, RECORD[1], projection.worker, longest_delay_seconds=300, timeout_seconds=3600)
        if len(record.items) == len(record.tasks):
            _add_item(state, record, None)


def notify_webhooks(state: DocumentState) -> None:
    """Each outcome is an item, so that every attempt posts the same, whatever has happened since."""
    for webhook in (each for each in state.webhooks if state.state in each.states):
        stage = _stage(state, webhook.worker, webhook.worker, longest_delay_seconds=3600, timeout_seconds=60)
        if not stage.is_webhook:
            stage.is_webhook = True
            state.notifications.append(stage)
        _add_item(state, stage, summarize(state, with_notifications=False))


def backlog_of(state: DocumentState, webhook_name: str) -> DocumentStage | None:
    return next((each for each in state.notifications if each.name == Webhook(webhook_name, ()).worker), None)


def is_notification(state: DocumentState, event: Event) -> bool:
    if isinstance(event, CommandsIssued):
        return state.stages[event.run, event.stage].is_webhook
    found = (command_id := getattr(event, "command_id", None)) and state.find(command_id)
    return bool(found and found[0].is_webhook)


def _stage(
    state: DocumentState, name: str, worker: str, *, longest_delay_seconds: float, timeout_seconds: float
) -> DocumentStage:
    # A window of one keeps a document's changes in order.
    step = Step(name, worker, Retry(_FOR_EVER, 1, longest_delay_seconds), timeout_seconds, optional=True, window=1)
    return state.open_stage(name, step)


def _add_item(state: DocumentState, stage: DocumentStage, item: object) -> None:
    stage.items.append(item)
    stage.state = "running"
    state.track(stage)
