"""What a saga does next when no message has come: pass deadlines, issue commands, come to rest."""

from itertools import islice

from docsaga.coordinator.saga.stage import ACTION_OF, Stage
from docsaga.coordinator.saga.state import S, Saga
from docsaga.events.command_id import Action
from docsaga.events.saga_events import (
    CommandAbandoned,
    CommandsIssued,
    CompensationStarted,
    DeadlinePassed,
    Goal,
    RestState,
    SagaEvent,
    UndoResumed,
)
from docsaga.events.values import Problem


def schedule(saga: Saga[S], now: float) -> list[SagaEvent]:
    """Fold the events in and ask again, until there are none."""
    return _pass_deadline(saga, now) or _issue(saga, now)


def outcome(saga: Saga[S]) -> RestState | None:
    """The state that the latest run has reached, or None while it has work to do."""
    run = saga.run
    if run is None:
        return None
    if run.goal is None:
        if any(stage.active for stage in run.stages):
            return None
        if any(stage.waiting for stage in run.stages):
            return "waiting"
        return "completed" if all(stage.state == "done" for stage in run.stages) else None
    left = [stage for stage in run.undoing if not stage.clean]
    if not left:
        return run.goal
    moving = (stage for stage in saga.live.values() if stage.active)
    return None if any(one is other or _comes_after(one, other) for one in moving for other in left) else "stuck"


def resume_undo(saga: Saga[S], now: float) -> UndoResumed:
    return UndoResumed(now, tuple(key for key, stage in saga.live.items() if stage.stuck))


def compensate(
    saga: Saga[S], now: float, goal: Goal, problem: Problem | None = None, *, refused: bool = False
) -> CompensationStarted:
    assert saga.run is not None
    return CompensationStarted(now, goal, tuple(stage.key for stage in saga.run.scope), problem, refused)


def wake_at(saga: Saga[S]) -> float | None:
    """When `schedule` will next have something to do."""
    times: list[float] = []
    for stage in saga.live.values():
        times += (task.retry_at for task in stage.active.values() if task.retry_at is not None)
        times += _deadlines(stage).values()
    return min(times, default=None)


def _deadlines(stage: Stage) -> dict[Action, float]:
    if stage.step.deadline_seconds is None:
        return {}
    actions = {ACTION_OF[task.state] for task in stage.active.values()}
    if stage.waiting:
        actions.add("do")
    return {action: at for action in sorted(actions) if (at := stage.deadline(action)) is not None}


def _pass_deadline(saga: Saga[S], now: float) -> list[SagaEvent]:
    for stage in saga.live.values():
        for action, deadline in _deadlines(stage).items():
            if deadline > now:
                continue
            problem = stage.problem("deadline", _deadline_message(stage, action))
            is_wanted = action == "do" and stage.state == "running"
            passed = DeadlinePassed(now, stage.run, stage.name, action, problem, is_wanted and stage.step.optional)
            if passed.skipped or not is_wanted:
                return [passed]
            # If submitting the same content began the wait anew, a mirror's deadline would never end anything.
            return [passed, compensate(saga, now, "failed", problem, refused=bool(stage.waiting))]
    return []


def _deadline_message(stage: Stage, action: Action) -> str:
    step, limit = f'"{stage.step.name}"', f"its deadline of {stage.step.deadline_seconds:g} s"
    if action == "do" and stage.waiting:
        return f"Step {step} got no signal before {limit}. Retry the document to wait again."
    subject = "Undoing step" if action == "undo" else "Step"
    return f"{subject} {step} passed {limit}. Check that its worker is healthy, or allow it longer, then retry."


def _issue(saga: Saga[S], now: float) -> list[SagaEvent]:
    events: list[SagaEvent] = []
    for stage in saga.live.values():
        items: dict[Action, list[int]] = {"do": [], "undo": []}
        needs_no_answer = stage.state == "stopped" and not stage.step.undo
        for task in stage.active.values():
            if task.retry_at is not None and task.retry_at <= now:
                items[ACTION_OF[task.state]].append(task.index)
            elif needs_no_answer and task.state == "doing" and task.started_at is None:
                # With nothing to undo there is no need to wait for a worker that may never come.
                events.append(CommandAbandoned(now, saga.command_id(stage, task, "do")))
        free = stage.step.window - len(stage.active)
        if free > 0 and stage.to_undo and not _undo_must_wait(saga, stage):
            items["undo"] += islice(stage.to_undo, free)
            free -= min(free, len(stage.to_undo))
        if free > 0 and stage.state == "running":
            items["do"] += range(len(stage.tasks), min(len(stage.items), len(stage.tasks) + free))
        for action, indexes in items.items():
            if indexes:
                events.append(CommandsIssued(now, stage.run, stage.name, action, tuple(indexes)))
    return events


def _undo_must_wait(saga: Saga[S], stage: Stage) -> bool:
    """Undo runs in reverse order of the plan."""
    return stage.state == "undoing" and any(
        other.state in ("undoing", "stopped") and _comes_after(other, stage) for other in saga.live.values()
    )


def _comes_after(later: Stage, earlier: Stage) -> bool:
    if later.branch and earlier.branch:
        return later.branch == earlier.branch and later.depth > earlier.depth
    return earlier in later.inputs
