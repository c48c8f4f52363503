"""Which run a signal is for, whether it is accepted, and when a newer revision ends a wait."""

from msgspec.structs import replace

from docsaga.coordinator.documents import planning, revisions
from docsaga.coordinator.documents.layout import fan_out_fields
from docsaga.coordinator.documents.state import DocumentStage, DocumentState
from docsaga.coordinator.saga.scheduling import compensate
from docsaga.events.history import Event, RunQueued
from docsaga.events.plans import Plan
from docsaga.events.requests import Signal
from docsaga.events.saga_events import SignalReceived
from docsaga.events.values import Problem, result_output

_MAX_ITEMS = 50_000
"""About as many as fit in a worker's reply."""


def on_signal(state: DocumentState, request: Signal, now: float) -> list[Event] | Problem:
    """A signal is for the latest revision that was asked for, even if its run has yet to start."""
    assert state.run is not None
    if request.anonymous and request.redelivered and request.revision is None:
        message = f"This may repeat a signal for an earlier revision of {state.id}. Send it with a message_id."
        return Problem("redelivered", message)
    run, queued = state.run.interrupted or state.run, state.queued
    is_for_later = request.revision is None or request.revision > state.revisions
    if queued and is_for_later and (run.goal or run.state == "completed" or revisions.is_superseded(state)):
        plan, stage, key, revision = queued.plan, None, (state.runs + 1, request.step), request.revision
    elif state.deleting:
        return Problem("deleted", f"{state.id} was deleted, so no step of it waits for a signal.")
    else:
        plan, stage, revision = run.plan, run.work.get(request.step), run.revision
        if stage is None:
            return _unknown_step(state, plan) if request.step not in _own_steps(plan) else _not_waiting(state, request)
        key = stage.key
    if request.revision not in (None, revision):
        message = f"The signal is for revision {request.revision} of {state.id}, which is now at revision {revision}."
        return Problem("old_revision", f"{message} Look at that one, and signal again.")
    if problem := _misfit(state, request, plan, stage):
        return problem
    lengths = {field: request.list_lengths.get(field, 0) for field in fan_out_fields(plan.steps)[request.step]}
    output = result_output(request.result, lengths) if request.result else {}
    signal = SignalReceived(
        now, *key, request.item, output, request.failure, None if stage else revision, request.actor
    )
    known = state.signals.get(key, {})
    if earlier := known.get(request.item) or known.get(None):
        message = f'Step "{request.step}" of {state.id} has already had a different signal, and the first one counts.'
        return [] if _content(earlier) == _content(signal) else Problem("already_signalled", message)
    if request.result and request.result.submission in state.discarded:
        return Problem("stale", f"The result for {state.id} was erased while it was being sent. Signal again.")
    return [signal] if stage is None or _may_wait(stage, request.item, now) else _not_waiting(state, request)


def supersede(state: DocumentState, now: float) -> list[Event]:
    """A newer revision would otherwise stand in line behind a wait that may last for weeks."""
    if not (state.queued and any(stage.waiting for stage in state.live.values()) and revisions.is_superseded(state)):
        return []
    problem = Problem("newer_revision", "A newer revision came while this one was waiting for a signal.")
    assert state.run is not None
    # Destinations add up, so this run's get the newer revision too. A mirror names all of its own each time.
    plan = planning.merged(RunQueued(now, state.run.plan), state.queued).plan
    widened = [] if state.is_mirrored or plan == state.queued.plan else [replace(state.queued, at=now, plan=plan)]
    return [*widened, compensate(state, now, "cancelled", problem)]


def _own_steps(plan: Plan) -> list[str]:
    return [step.name for step in plan.steps if not (step.per_destination or step.repeatable)]


def _misfit(state: DocumentState, request: Signal, plan: Plan, stage: DocumentStage | None) -> Problem | None:
    if request.step not in _own_steps(plan):
        return _unknown_step(state, plan)
    step = next(step for step in plan.steps if step.name == request.step)
    if request.item is not None and (not step.each or (stage and stage.opened and request.item >= len(stage.items))):
        return Problem("unknown_item", f'Step "{step.name}" of {state.id} has no item {request.item}. See its status.')
    for field in fan_out_fields(plan.steps)[step.name] if request.failure is None else ():
        if not 0 <= request.list_lengths.get(field, -1) <= _MAX_ITEMS:
            message = f'The result must be an object with a list "{field}" of up to {_MAX_ITEMS:,} items'
            return Problem("bad_result", f"{message}, because a later step fans out over it.")
    return None


def _may_wait(stage: DocumentStage, item: int | None, now: float) -> bool:
    deadline = stage.deadline("do")
    if stage.state not in ("pending", "running") or (deadline is not None and deadline <= now):
        return False
    return item is None or item >= len(stage.tasks) or stage.tasks[item].state in ("doing", "retrying", "waiting")


def _content(signal: SignalReceived) -> tuple[str | None, str | None]:
    return signal.output.get("result", {}).get("sha256"), signal.failure


def _unknown_step(state: DocumentState, plan: Plan) -> Problem:
    steps = ", ".join(_own_steps(plan))
    remedy = f"Those that can are: {steps}." if steps else "Only your own steps can, and its plan has none."
    return Problem("unknown_step", f"{state.id} has no step of that name that can wait for a signal. {remedy}")


def _not_waiting(state: DocumentState, request: Signal) -> Problem:
    message = f'Step "{request.step}" of {state.id} has already ended, so the signal came too late.'
    return Problem("not_waiting", f"{message} `docsaga status {state.id}` shows how.")
