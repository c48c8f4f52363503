"""The rows that are derived from a document, for queries and timers."""

from collections.abc import Iterable

from msgspec import json

from docsaga.coordinator.documents.revisions import fingerprint
from docsaga.coordinator.documents.state import DocumentStage, DocumentState
from docsaga.coordinator.documents.summary import summarize
from docsaga.coordinator.saga.scheduling import wake_at
from docsaga.coordinator.saga.timeouts import timeout_at
from docsaga.events.history import Event
from docsaga.events.log.rows import SagaRow, SummaryRow, column_text
from docsaga.events.saga_events import CommandDeferred, CommandResent, CommandsIssued, CommandSucceeded, WorkStarted

_encode = json.Encoder().encode
_LEAVE_THE_SUMMARY = (CommandsIssued, CommandResent, WorkStarted, CommandDeferred)


def saga_row(state: DocumentState) -> SagaRow:
    waits: dict[str, float | None] = {}
    timeouts = []
    for stage in state.live.values():
        if stage.active:
            out = [task for task in stage.active.values() if task.retry_at is None]
            sent = [task.sent_at for task in out]
            if (earlier := waits.get(stage.queue)) is not None:
                sent.append(earlier)
            waits[stage.queue] = min(sent, default=None)
            timeouts += [timeout_at(stage, task) for task in out if task.started_at]
    run, document = state.run, state.document
    copies = document, state.standing and state.standing.document
    progress = [_progress(stage) for stage in run.stages] if run else []
    code = "undo_failed" if state.state == "stuck" else run.problem.code if run and run.problem else None
    return SagaRow(
        id=state.id,
        version=state.version,
        state=state.state,
        code=code and column_text(code),
        name=column_text(document.mirrored.path if document.mirrored else document.name) if document else "",
        pipeline=column_text(document.pipeline) if document else "",
        submission=next(
            (column_text(each.submission) for each in copies if each and each.submission in state.held), None
        ),
        busy=state.in_flight or bool(waits),
        created_at=state.created_at,
        updated_at=state.updated_at,
        wake_at=wake_at(state),
        timeout_at=min(filter(None, timeouts), default=None),
        waits=_encode(waits).decode(),
        done=sum(done for done, _ in progress),
        total=sum(total for _, total in progress),
        fingerprint=_standing_fingerprint(state),
    )


def summary_row(state: DocumentState) -> SummaryRow:
    data, document = _encode(summarize(state)).decode(), state.document
    if document is None or document.mirrored is None:
        return SummaryRow(state.id, data, None, None)
    return SummaryRow(state.id, data, document.mirrored.source, document.original.sha256)


def changes_summary(state: DocumentState, events: Iterable[Event]) -> bool:
    """False for the ordinary traffic of a run, so that a reply does not cost as much as the list of all pictures."""
    assert state.run is not None
    ordinary = f"{state.id}:{state.run.number}:"
    for event in events:
        if isinstance(event, CommandSucceeded):
            if event.warnings or not event.command_id.startswith(ordinary):
                return True
            if state.standing and (found := state.find(event.command_id)) and not found[0].step.each:
                return True
        elif not isinstance(event, _LEAVE_THE_SUMMARY):
            return True
    return not state.in_flight


def _progress(stage: DocumentStage) -> tuple[int, int]:
    """Commands, except that a part of a split task counts for its size, such as its pages."""
    if stage.step.splits and len(stage.items) > 1:
        sizes = [item["part"].get("size", 1) if item and "part" in item else 0 for item in stage.items]
        parts = sum(size for size, task in zip(sizes, stage.tasks, strict=False) if task.state == "done")
        return parts + (stage.state == "done"), sum(sizes) + 1
    return stage.finished, len(stage.items) if stage.opened else 1


def _standing_fingerprint(state: DocumentState) -> str | None:
    """None also where no step has a version, as in logs of format 1. Then only the events can tell."""
    steps = [stage.step for stage in state.standing.stages.values()] if state.standing else []
    return fingerprint(steps) if any(step.version for step in steps) else None
