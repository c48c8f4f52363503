"""A saga as its users see it."""

from itertools import islice
from typing import Any

from docsaga.coordinator.core.stage import Stage
from docsaga.coordinator.core.state import CHORES, Run, Saga
from docsaga.events.plans import Plan
from docsaga.events.summary import Delivery, Summary, moment
from docsaga.events.values import Notice, Problem

_MOST_NAMED = 10


def summarize(saga: Saga) -> Summary:
    """Only a replay can stop between the events of a first submission. It shows a document that is starting."""
    run = saga.run or Run(0, Plan(()), [], [])
    return Summary(
        id=saga.id,
        name=saga.document.name if saga.document else "",
        sources=list(saga.sources),
        state=saga.state or "running",
        version=saga.version,
        updated_at=moment(saga.updated_at),
        error=_left_behind(saga, run.undoing, run.problem) if saga.state == "stuck" else run.problem,
        warnings=_warnings(saga, run),
        outputs=_deliveries(saga),
    )


def key_of(stage: Stage, item: Any) -> str:
    """The key that an upload writes: its item is a file."""
    return f"{stage.prefix}{item['name']}"


def _deliveries(saga: Saga) -> list[Delivery]:
    places: dict[str | None, dict[str, Stage]] = {}
    for stage in saga.stages.values():
        if stage.standing and stage.destination:
            places.setdefault(stage.place, {})[stage.step.name] = stage
    deliveries = []
    for stages in places.values():
        destination = next(iter(stages.values())).destination
        assert destination is not None
        markdown, pictures = (_keys(stages.get(step)) for step in ("markdown", "pictures"))
        deliveries.append(Delivery(destination.name, next(iter(markdown), None), pictures, destination.location))
    return deliveries


def _keys(stage: Stage | None) -> list[str]:
    return [key_of(stage, item) for item in stage.items or ()] if stage else []


def _warnings(saga: Saga, run: Run) -> list[Notice]:
    stages = [] if saga.deleting else [*run.kept, *run.stages]
    notices = [notice for stage in (*stages, saga.record) if stage for notice in stage.warnings]
    # A late write of an earlier run, or a skipped item, that could not be undone does not change the state.
    if left := _left_behind(saga, [stage for stage in saga.stages.values() if stage not in run.undoing], None):
        notices.append(Notice("left_behind", left.message))
    return list(dict.fromkeys(notices))


def _left_behind(saga: Saga, stages: list[Stage], cause: Problem | None) -> Problem | None:
    given_up = (task.undo_problem for stage in stages for task in stage.given_up.values())
    obstacle = next(given_up, None)
    if obstacle is None:
        return None
    left = (_describe(saga, stage, index) for stage in stages for index in (*stage.given_up, *stage.to_undo))
    named = list(islice(left, _MOST_NAMED))
    more = sum(len(stage.given_up) + len(stage.to_undo) for stage in stages) - len(named)
    message = f"Could not be undone: {', '.join(named)}{f' and {more} more' if more else ''}. {obstacle.message}"
    if cause:
        message += f" The run had failed: {cause.message}"
    return Problem("undo_failed", message, obstacle.step, obstacle.destination)


def _describe(saga: Saga, stage: Stage, index: int) -> str:
    assert stage.items is not None
    if stage.destination:
        return f"{key_of(stage, stage.items[index])} in {stage.destination.name}"
    if stage.run == CHORES:
        return f"{saga.id}/{stage.items[index]}/ in the working store"
    return f'item {index} of step "{stage.step.name}"' if stage.step.each else f'step "{stage.step.name}"'
