"""The rows that are derived from a saga, for queries and timers."""

from collections.abc import Iterable

from msgspec import json

from docsaga.coordinator.core.proceed import wake_at
from docsaga.coordinator.core.silence import timeout_at
from docsaga.coordinator.core.state import Saga
from docsaga.coordinator.core.summary import summarize
from docsaga.events import history
from docsaga.events.history import Event
from docsaga.events.log.rows import SagaRow

_encode = json.Encoder().encode
_LEAVE_THE_SUMMARY = (history.CommandsIssued, history.CommandResent, history.WorkStarted, history.CommandDeferred)


def saga_row(saga: Saga) -> SagaRow:
    waits: dict[str, float | None] = {}
    timeouts = []
    for stage in saga.stages.values():
        if stage.active:
            sent = [task.sent_at for task in stage.active.values() if task.out]
            if (earlier := waits.get(stage.queue)) is not None:
                sent.append(earlier)
            waits[stage.queue] = min(sent, default=None)
            timeouts += [timeout_at(stage, task) for task in stage.active.values() if task.out and task.started_at]
    run, document = saga.run, saga.document
    stages = run.stages if run else []
    code = "undo_failed" if saga.state == "stuck" else run.problem.code if run and run.problem else None
    return SagaRow(
        id=saga.id,
        version=saga.version,
        state=saga.state,
        code=code and column_text(code),
        name=column_text(document.name) if document else "",
        pipeline=column_text(document.pipeline) if document else "",
        submission=column_text(document.submission) if document and saga.has_copy else None,
        busy=saga.in_flight or bool(waits),
        created_at=saga.created_at,
        updated_at=saga.updated_at,
        wake_at=wake_at(saga),
        timeout_at=min(filter(None, timeouts), default=None),
        waits=_encode(waits).decode(),
        done=sum(stage.finished for stage in stages),
        total=sum(1 if stage.items is None else len(stage.items) for stage in stages),
    )


def summary_json(saga: Saga) -> str:
    return _encode(summarize(saga)).decode()


def changes_summary(saga: Saga, events: Iterable[Event]) -> bool:
    """False for the ordinary traffic of a run, so that a reply does not cost as much as the list of all pictures."""
    assert saga.run is not None
    ordinary = f"{saga.id}:{saga.run.number}:"
    for event in events:
        if isinstance(event, history.CommandSucceeded):
            if event.warnings or not event.command_id.startswith(ordinary):
                return True
        elif not isinstance(event, _LEAVE_THE_SUMMARY):
            return True
    return not saga.in_flight


def column_text(text: str) -> str:
    """PostgreSQL refuses NUL, and one such value would fail its whole batch."""
    return text.replace("\0", "\ufffd")
