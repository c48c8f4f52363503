"""What a document does when the engine has no command to issue: commit, come to rest, tidy up, start the next run."""

from collections.abc import Iterable

from docsaga.coordinator.documents import planning
from docsaga.coordinator.documents.state import RECORD, DocumentRun, DocumentStage, DocumentState, result_submission
from docsaga.coordinator.saga.scheduling import outcome
from docsaga.events.history import CopyDiscarded, Event, OutcomeAnnounced, QueuedRunDropped, RunQueued
from docsaga.events.replies import SUPERSEDED, WORKING_COPY_LOST
from docsaga.events.saga_events import CameToRest, CompensationStarted, LateEffectSeen, RunCommitted


def come_to_rest(state: DocumentState, now: float) -> list[Event]:
    run, reached = state.run, outcome(state)
    if run is None or reached is None or reached == run.state:
        return []
    if run.interrupted:
        before = run.interrupted.state
        assert before not in ("running", "compensating")  # A repair starts only at rest.
        return [CameToRest(now, before)]
    if reached == "completed" and run.goal is None and (replaced := _replaced(state, run)):
        return [RunCommitted(now, tuple(stage.key for stage in replaced)), *_repeat_restores(replaced, now)]
    if reached == "deleted" and (copies := _unneeded_copies(state, now)):
        # The working copy goes last, because a user's undo may read it.
        return copies
    if reached == "failed" and run.state == "compensating" and (wanted := _restart(state, run, now)):
        wanted = planning.merged(wanted, state.queued) if state.queued else wanted
        return planning.start_run(state, wanted, now) or [CameToRest(now, reached)]
    return [CameToRest(now, reached)]


def move_on(state: DocumentState, now: float) -> list[Event]:
    if state.in_flight:
        is_news = state.state == "waiting" and state.listeners and RECORD not in state.live
        return [OutcomeAnnounced(now)] if is_news else []
    is_stuck = state.state == "stuck"
    if not is_stuck and (copies := _unneeded_copies(state, now)):
        return copies
    queued = None if is_stuck else state.queued
    # The outcome waits for the record, so that whoever hears it can read the record at once.
    if state.waiters and (queued or RECORD not in state.live):
        return [OutcomeAnnounced(now)]
    return planning.start_run(state, queued, now) or [QueuedRunDropped(now)] if queued else []


def erase_everything(state: DocumentState, now: float) -> list[Event]:
    stages = [
        stage
        for stage in state.stages.values()
        if not (stage.key == RECORD or stage.is_webhook or (stage.delivery and stage.delivery.state == "dropped"))
        and (stage.key in state.live or (stage.step.undo and stage.state != "undoing"))
    ]
    return [CompensationStarted(now, "deleted", tuple(stage.key for stage in stages)), *_repeat_restores(stages, now)]


def _replaced(state: DocumentState, run: DocumentRun) -> list[DocumentStage]:
    """The work of earlier revisions that this run's work takes the place of."""
    stages = []
    if state.committed and state.committed.number != run.revision:
        stages += [
            each for each in state.committed.stages.values() if each.step.undo and run.work.get(each.name) is not each
        ]
    stems = {each.destination.location: each.destination.stem for each in run.deliveries if each.state == "pending"}
    for delivery in state.deliveries.values() if run.number > 1 else ():
        if delivery.destination.location not in stems or delivery in run.deliveries or delivery.state == "dropped":
            continue
        if delivery.state == "removed":
            stages += (stage for stage in delivery.stages if stage.step.overwrites and _undid_since(stage, run))
        elif delivery.revision != run.revision or delivery.destination.stem != stems[delivery.destination.location]:
            stages += delivery.stages
    return stages


def _undid_since(stage: DocumentStage, run: DocumentRun) -> bool:
    return not stage.clean or any(task.sent_at >= run.started_at for task in stage.tasks)


def _repeat_restores(stages: Iterable[DocumentStage], now: float) -> list[Event]:
    """An undo that was issued before what belongs under the key changed has put the wrong thing there."""
    restoring = (stage for stage in stages if stage.step.overwrites and stage.state == "undoing")
    return [LateEffectSeen(now, *stage.key, task.index) for stage in restoring for task in stage.tasks]


def _restart(state: DocumentState, run: DocumentRun, now: float) -> RunQueued | None:
    """A run starts again if it has failed for a reason that the next one can mend."""
    if run.problem is None or state.plan is None:
        return None
    orders = [stage.order for stage in run.stages if stage.order]
    repairs = any(order.repair for order in orders)
    # A first delivery has no token, and so loses to whatever this log wrote before it was restored from a backup.
    if run.problem.code == SUPERSEDED and any(not (order.fence or order.repair) for order in orders):
        return RunQueued(now, state.plan, None, run.traceparent, repairs)
    if run.problem.code != WORKING_COPY_LOST:
        return None
    overwrite = tuple(
        (run.plan.destinations[each.destination].location, key) for each in orders for key in each.overwrite
    )
    if run.spare:
        return RunQueued(now, state.plan, run.spare, run.traceparent, repairs, overwrite=overwrite)
    converted = any(stage.step.repeatable and stage.state == "done" for stage in run.stages)
    # The file was converted again for a repair, and did not give the same files.
    return RunQueued(now, state.plan, None, run.traceparent, reconvert="always") if repairs and converted else None


def _unneeded_copies(state: DocumentState, now: float) -> list[Event]:
    copies = [state.queued.document if state.queued else None]
    copies += () if state.deleting else (state.document, state.committed.document if state.committed else None)
    needed = {copy.submission for copy in copies if copy} | _signal_results(state)
    return [CopyDiscarded(now, submission) for submission in state.held if submission not in needed]


def _signal_results(state: DocumentState) -> set[str | None]:
    """The submissions with results that a step may still read, in the committed revision or in a later run."""
    if not state.signals or state.run is None:
        return set()
    latest = {} if state.deleting else (state.run.interrupted or state.run).work
    keys = {
        stage.key for work in (latest, state.committed.stages if state.committed else {}) for stage in work.values()
    }
    kept = (signals for key, signals in state.signals.items() if key in keys or key[0] > state.runs)
    return {result_submission(signal) for signals in kept for signal in signals.values()}
