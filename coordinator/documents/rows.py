"""The rows that are derived from a document, for queries and timers."""

from collections.abc import Iterable

from msgspec import json

from docsaga.coordinator.documents.forgetting import forget_at
from docsaga.coordinator.documents.revisions import fingerprint_of
from docsaga.coordinator.documents.state import DocumentStage, DocumentState
from docsaga.coordinator.documents.summary import summarize
from docsaga.coordinator.saga.scheduling import wake_at
from docsaga.coordinator.saga.timeouts import timeout_at
from docsaga.events.history import Event
from docsaga.events.log.rows import SagaRow, SummaryRow, column_text, fold_for_search
from docsaga.events.saga_events import CommandDeferred, CommandResent, CommandsIssued, CommandSucceeded, WorkStarted
from docsaga.events.summary import IN_FLIGHT

_encode = json.Encoder().encode
_LEAVE_THE_SUMMARY = (CommandsIssued, CommandResent, WorkStarted, CommandDeferred)


def is_idle(state: DocumentState, now: float) -> bool:
    """As its row would say. Only one that waits needs all of that."""
    return saga_row(state).is_idle(now) if state.state == "waiting" else not _is_busy(state)


def _is_busy(state: DocumentState) -> bool:
    return state.state in IN_FLIGHT or state.has_commands_out or forget_at(state) is not None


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
    run, document, committed, shown_state = state.run, state.document, state.committed, state.state
    copy = document if state.has_copy else committed and committed.document
    done, total = _progress(run.stages if run else [])
    code = "undo_failed" if shown_state == "stuck" else run.problem.code if run and run.problem else None
    name = column_text(document.mirrored.path if document.mirrored else document.name) if document else ""
    timers = [each for each in (wake_at(state), forget_at(state)) if each is not None]
    return SagaRow(
        id=state.id,
        version=state.version,
        state=shown_state,
        code=code and column_text(code),
        name=name,
        pipeline=column_text(document.pipeline) if document else "",
        submission=column_text(copy.submission) if copy and copy.submission in state.held else None,
        busy=_is_busy(state),
        created_at=state.created_at,
        updated_at=state.updated_at,
        wake_at=min(timers, default=None),
        timeout_at=min(filter(None, timeouts), default=None),
        waits=_encode(waits).decode(),
        done=done,
        total=total,
        fingerprint=_fingerprint(state),
        folded_name=fold_for_search(name),
        notifying=state.notifying,
        source=document.mirrored.source if document and document.mirrored else None,
    )


def summary_row(state: DocumentState) -> SummaryRow:
    data, document = _encode(summarize(state)).decode(), state.document
    if document is None or document.mirrored is None:
        return SummaryRow(state.id, data, None, None, document.owner if document else None)
    return SummaryRow(state.id, data, document.mirrored.source, document.original.sha256)


def changes_summary(state: DocumentState, events: Iterable[Event]) -> bool:
    """False for the ordinary traffic of a run, so that a reply does not cost as much as the list of all pictures."""
    assert state.run is not None
    ordinary = f"{state.id}:{state.run.number}:"
    for event in events:
        if isinstance(event, CommandSucceeded):
            if event.warnings or not event.command_id.startswith(ordinary):
                return True
            if state.committed and (found := state.find(event.command_id)) and not found[0].step.each:
                return True
        elif not isinstance(event, _LEAVE_THE_SUMMARY):
            return True
    return not state.in_flight


def _progress(stages: list[DocumentStage]) -> tuple[int, int]:
    """Commands, except that a part of a split task counts for its size, such as its pages."""
    done = total = 0
    for stage in stages:
        if stage.step.splits and len(stage.items) > 1:
            sizes = [item["part"].get("size", 1) if item and "part" in item else 0 for item in stage.items]
            done += sum(size for size, task in zip(sizes, stage.tasks, strict=False) if task.state == "done")
            done, total = done + (stage.state == "done"), total + sum(sizes) + 1
        else:
            done, total = done + stage.finished, total + (len(stage.items) if stage.opened else 1)
    return done, total


def _fingerprint(state: DocumentState) -> str | None:
    """None where no step has a version, as in logs of format 1. Then only the events can tell."""
    stages = state.committed.stages.values() if state.committed else ()
    return fingerprint_of(state) if any(stage.step.version for stage in stages) else None
