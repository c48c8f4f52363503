"""How each event changes a document. Nothing is decided here."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from docsaga.coordinator.documents.announcements import backlog_of, is_notification, notify_webhooks, update_record
from docsaga.coordinator.documents.layout import lay_out
from docsaga.coordinator.documents.relocation import relocate
from docsaga.coordinator.documents.state import (
    COPIES,
    MAINTENANCE_RUN,
    RECORD,
    Delivery,
    DocumentRun,
    DocumentState,
    Revision,
    result_submission,
)
from docsaga.coordinator.saga import evolve as engine
from docsaga.coordinator.saga.stage import Task
from docsaga.events import history, saga_events
from docsaga.events.commands import Claim
from docsaga.events.history import DeliveryOrder, Event
from docsaga.events.plans import Retry, Step
from docsaga.events.replies import WORKING_COPY_LOST
from docsaga.events.values import Document

_COPY_STEP = Step("copy", "intake", Retry(10, 1, 60), timeout_seconds=900, undo=True)
_MAX_RETAINED = 20
_UPKEEP = (history.LocationMoved, history.DestinationDropped, history.HistoryPruned, history.WebhookRemoved)
_UPKEEP_REQUESTS = ("relocate", "drop", "unsubscribe")


def evolve(state: DocumentState, event: Event) -> DocumentState:
    """Changes `state` in place."""
    state.version += 1
    kind = type(event)
    # Upkeep, or a webhook that is down, touches every document. It must not make them recent for `--since` and `prune`.
    is_upkeep = kind in _UPKEEP or (type(event) is history.Requested and event.request in _UPKEEP_REQUESTS)
    if not (is_upkeep or (state.notifications and is_notification(state, event))):
        state.updated_at = event.at
    if handler := engine.HANDLERS.get(kind):
        handler(state, event)
    if handler := _HANDLERS.get(kind):
        handler(state, event)
    return state


def fold(state: DocumentState, events: Iterable[Event]) -> DocumentState:
    """Changes `state` in place."""
    for event in events:
        evolve(state, event)
    return state


def _requested(state: DocumentState, event: history.Requested) -> None:
    state.requests[event.request, event.request_id] = event.refusal
    if event.request == "record" and event.refusal is None:
        update_record(state)


def _outcome_awaited(state: DocumentState, event: history.OutcomeAwaited) -> None:
    (state.later_waiters if event.of_queued_run else state.waiters).append(event.reply_to)


def _outcome_announced(state: DocumentState, event: history.OutcomeAnnounced) -> None:
    state.waiters = []
    if state.state == "waiting":
        state.later_waiters = []


def _source_noted(state: DocumentState, event: history.SourceNoted) -> None:
    state.sources[event.path] = None


def _document_accepted(state: DocumentState, event: history.DocumentAccepted) -> None:
    state.document = event.document
    state.created_at = state.created_at or event.at
    _hold(state, event.document)


def _hold(state: DocumentState, copy: Document | None) -> None:
    if copy and copy.submission and copy.submission not in state.discarded:
        state.held[copy.submission] = None


def _copy_discarded(state: DocumentState, event: history.CopyDiscarded) -> None:
    copies = state.open_stage(COPIES[1], _COPY_STEP)
    copies.state, copies.finished = "undoing", 0
    task = Task(len(copies.items), "undone")
    state.held.pop(event.submission, None)
    state.discarded[event.submission] = task.index
    copies.items.append(event.submission)
    copies.tasks.append(task)
    copies.note_effect(task)
    state.track(copies)
    if state.run and state.deleting and copies not in state.run.undoing:
        state.run.undoing.append(copies)


def _run_queued(state: DocumentState, event: history.RunQueued) -> None:
    earlier, state.queued = state.queued, event
    _hold(state, event.document)
    if earlier and (earlier.document, earlier.reconvert) != (event.document, event.reconvert):
        _drop_early_signals(state)


def _queued_run_dropped(state: DocumentState, event: history.QueuedRunDropped) -> None:
    state.needs_original = False
    _drop_early_signals(state)
    _empty_queue(state)


def _original_requested(state: DocumentState, event: history.OriginalRequested) -> None:
    state.needs_original = True


def _destination_dropped(state: DocumentState, event: history.DestinationDropped) -> None:
    state.dropped.add(event.location)
    for delivery in (each for each in state.deliveries.values() if each.destination.location == event.location):
        delivery.state = "dropped"
        state.delivered.pop(delivery.number, None)


def _drop_early_signals(state: DocumentState) -> None:
    """They were for the run that was queued."""
    state.signals = {key: signals for key, signals in state.signals.items() if key[0] <= state.runs}


def _signal_received(state: DocumentState, event: saga_events.SignalReceived) -> None:
    if state.run and event.run == state.run.number:
        state.last_reviewed = max(state.last_reviewed, state.run.revision)
    if submission := result_submission(event):
        state.held[submission] = None


def _wait_started(state: DocumentState, event: saga_events.WaitStarted) -> None:
    assert state.run is not None
    state.run.has_new_wait = True
    state.last_reviewed = max(state.last_reviewed, state.run.revision)


def _empty_queue(state: DocumentState) -> None:
    state.queued = None
    _stop_waiting_for_queued_run(state)


def _stop_waiting_for_queued_run(state: DocumentState) -> None:
    state.waiters += state.later_waiters
    state.later_waiters = []


def _run_started(state: DocumentState, event: history.RunStarted) -> None:
    if state.deleting:
        state.revisions = state.revisions if state.is_mirrored else 0
        state.retained.clear()
    run = lay_out(state, event, [_delivery(state, event, order) for order in event.deliveries])
    state.runs = event.run
    for signals in (each for key, each in state.signals.items() if key[0] == event.run):
        for item in [item for item, signal in signals.items() if signal.revision not in (None, event.revision)]:
            del signals[item]
    if run.document.submission and not event.is_repair:
        state.plan, state.needs_original = event.plan, False
        state.revisions = max(state.revisions, event.revision)
    _hold(state, event.spare)
    _empty_queue(state)
    if event.given:
        engine.preset(run.work["convert"], event.given.output, event.given.warnings)
    engine.start(state, run)


def _delivery(state: DocumentState, event: history.RunStarted, order: DeliveryOrder) -> Delivery:
    destination = event.plan.destinations[order.destination]
    state.last_fence = max(state.last_fence, order.fence)
    state.dropped.discard(destination.location)
    if order.number not in state.deliveries:
        fields = order.folder, order.pictures, order.omits, order.fence, order.shared
        state.deliveries[order.number] = Delivery(order.number, destination, *fields, event.revision)
    delivery = state.deliveries[order.number]
    delivery.destination = destination
    if order.repair and order.fence:
        state.fences[destination.location] = order.fence
    if delivery.stages and not order.repair:
        # The run takes an earlier delivery's keys over, so late writes to them are undone only if the run is.
        delivery.state, delivery.omits, delivery.shared = "pending", order.omits, order.shared
        state.delivered.pop(order.number, None)
        delivery.uploads.clear()
        for stage in (stage for stage in delivery.stages if stage.state == "undoing"):
            stage.state = "stopped"
            for task in stage.tasks:
                stage.move(task, "failed")
    return delivery


def _succeeded(state: DocumentState, event: saga_events.CommandSucceeded) -> None:
    found = state.find(event.command_id)
    assert found is not None
    stage, _, command = found
    if command.action == "undo":
        state.retained |= dict.fromkeys(event.warnings[: max(0, _MAX_RETAINED - len(state.retained))])
    elif stage.delivery:
        if stage.is_claim:
            _claimed(state, stage.delivery, msgspec.convert(event.output, Claim))
    elif stage.run == MAINTENANCE_RUN:
        stage.warnings = dict.fromkeys(event.warnings)
    elif stage.state == "done" and (run := state.run) and run.goal is None and stage.run == run.number:
        projection = run.plan.projection
        if projection and projection.after == stage.step.name:
            update_record(state)


def _failed(state: DocumentState, event: saga_events.CommandFailed) -> None:
    found = state.find(event.command_id)
    if found and found[0].is_webhook:
        found[0].warnings = {event.problem: None}


def _webhooks_changed(state: DocumentState, event: history.WebhooksChanged) -> None:
    state.webhooks = event.webhooks


def _webhook_removed(state: DocumentState, event: history.WebhookRemoved) -> None:
    state.webhooks = tuple(each for each in state.webhooks if each.name != event.name)
    if backlog := backlog_of(state, event.name):
        engine.give_up(state, backlog)


def _forget_requested(state: DocumentState, event: history.ForgetRequested) -> None:
    state.forgetting = True
    if state.state == "deleted":
        update_record(state)


def _late_effect_seen(state: DocumentState, event: saga_events.LateEffectSeen) -> None:
    if (event.run, event.stage) == RECORD:
        update_record(state)


def _claimed(state: DocumentState, delivery: Delivery, claim: Claim) -> None:
    delivery.folder, delivery.shared = claim.folder, claim.shared
    location = delivery.destination.location
    for old in state.committed_in(location):
        # Where a store cannot fence atomically, the key may just then have held a late write of another delivery.
        later = (each for each in state.deliveries.values() if each.number > old.number)
        others = [each.fence for each in later if each.destination.location == location]
        for file in claim.backups if old.folder == claim.folder else ():
            fence = claim.backup_fences[file.name]
            if fence is None or (fence >= old.fence and fence not in others):
                old.backups[file.name] = file


def _compensation_started(state: DocumentState, event: saga_events.CompensationStarted) -> None:
    run = state.run
    assert run is not None
    state.last_fence = state.next_fence(event.at)
    for delivery in _remove_deliveries(state, event.stages):
        state.fences[delivery.destination.location] = state.last_fence
    for delivery in run.deliveries:
        delivery.state = "removed" if delivery.state == "pending" else delivery.state
    if event.goal == "deleted":
        state.committed = run.interrupted = None
        state.replaced.clear()
        for delivery in state.delivered.values():
            delivery.state = "removed"
        state.delivered.clear()
    if event.problem and event.problem.code == WORKING_COPY_LOST:
        state.damaged[run.document.submission] = run.number


def _remove_deliveries(state: DocumentState, keys: Iterable[saga_events.StageKey]) -> list[Delivery]:
    deliveries = [delivery for key in keys if (delivery := state.stages[key].delivery)]
    for delivery in deliveries:
        delivery.state = "removed"
        state.delivered.pop(delivery.number, None)
    return deliveries


def _committed(state: DocumentState, event: saga_events.RunCommitted) -> None:
    assert state.run is not None
    _remove_deliveries(state, event.stages)
    _commit_revision(state, state.run)


def _commit_revision(state: DocumentState, run: DocumentRun) -> None:
    if (before := state.committed) and before.number == run.revision:
        state.committed = Revision(run.revision, run.document, before.stages | run.work, before.since)
    else:
        state.replaced += [before] if before else []
        state.committed = Revision(run.revision, run.document, dict(run.work), state.updated_at)
    for delivery in run.deliveries:
        delivery.state, delivery.revision = "committed", run.revision
        state.delivered[delivery.number] = delivery
        location = delivery.destination.location
        state.fences[location] = max(state.fences.get(location, 0), delivery.fence)


def _came_to_rest(state: DocumentState, event: saga_events.CameToRest) -> None:
    run = state.run
    assert run is not None
    if run.interrupted:
        state.run = run.interrupted
    elif event.state == "completed" and run.goal is None:
        _commit_revision(state, run)
    elif event.state == "stuck":
        _stop_waiting_for_queued_run(state)
    update_record(state)
    # A signal to one item of many leaves the document waiting again, which is no news.
    if not run.interrupted and (event.state != "waiting" or run.has_new_wait):
        notify_webhooks(state)
    run.has_new_wait = False


_HANDLERS: dict[type, Callable[[DocumentState, Any], None]] = {
    history.Requested: _requested,
    history.OutcomeAwaited: _outcome_awaited,
    history.OutcomeAnnounced: _outcome_announced,
    history.WebhooksChanged: _webhooks_changed,
    history.WebhookRemoved: _webhook_removed,
    history.ForgetRequested: _forget_requested,
    history.SourceNoted: _source_noted,
    history.DocumentAccepted: _document_accepted,
    history.CopyDiscarded: _copy_discarded,
    history.RunQueued: _run_queued,
    history.QueuedRunDropped: _queued_run_dropped,
    history.OriginalRequested: _original_requested,
    history.DestinationDropped: _destination_dropped,
    history.RunStarted: _run_started,
    history.LocationMoved: relocate,
    saga_events.CommandSucceeded: _succeeded,
    saga_events.CommandFailed: _failed,
    saga_events.LateEffectSeen: _late_effect_seen,
    saga_events.WaitStarted: _wait_started,
    saga_events.SignalReceived: _signal_received,
    saga_events.RunCommitted: _committed,
    saga_events.CompensationStarted: _compensation_started,
    saga_events.CameToRest: _came_to_rest,
}
"""They run after the engine's."""
