"""A document as its users see it."""

from itertools import islice

from msgspec import UNSET

from docsaga.coordinator.documents.state import COPIES, RECORD, Delivery, DocumentStage, DocumentState
from docsaga.events import summary
from docsaga.events.summary import Summary, Wait, moment
from docsaga.events.values import CHUNKS_STEP, DOCLING_STEP, PARKED_PREFIX, Notice, Problem

_MAX_NAMED = 10


def summarize(state: DocumentState, *, with_notifications: bool = True) -> Summary:
    """Only a replay can stop between the events of a first submission. It shows a document that is starting."""
    run, committed = state.run, state.committed.document if state.committed else None
    problem = (run.interrupted or run).problem if run else None
    return Summary(
        id=state.id,
        name=state.document.name if state.document else "",
        sources=list(state.sources),
        state=state.state or "running",
        version=state.version,
        updated_at=moment(state.updated_at),
        error=_left_behind(state, run.undoing, problem) if run and run.state == "stuck" else problem,
        warnings=_warnings(state, state.notifications if with_notifications else []),
        outputs=[describe_delivery(each) for each in state.delivered.values()],
        revision=run.revision if run else 1,
        awaiting=[_describe_wait(stage) for stage in state.live.values() if stage.waiting],
        access=committed.access if committed and committed.access and committed.has_closed_output else UNSET,
    )


def notices_of(stage: DocumentStage) -> list[Notice]:
    return [each if isinstance(each, Notice) else _skipped(stage, each) for each in stage.warnings]


def describe_delivery(delivery: Delivery) -> summary.Delivery:
    place, markdown = delivery.destination, next(iter(delivery.keys("markdown")), None)
    chunks, docling_json = (next(iter(delivery.keys(step)), UNSET) for step in (CHUNKS_STEP, DOCLING_STEP))
    pictures = delivery.keys("pictures")
    return summary.Delivery(place.name, markdown, pictures, place.location, delivery.revision, chunks, docling_json)


def _describe_wait(stage: DocumentStage) -> Wait:
    first, deadline = next(iter(stage.waiting.values())), stage.deadline("do")
    items = sorted(stage.waiting) if stage.step.each else None
    return Wait(stage.step.name, first.message, moment(first.at), moment(deadline) if deadline else None, items)


def _warnings(state: DocumentState, notifications: list[DocumentStage]) -> list[Notice]:
    # Whoever is asked about a new revision needs its warnings, and not those of the one that is committed.
    is_asking = any(each.waiting for each in state.live.values())
    work = state.run.work if state.run and is_asking else state.work
    pending = state.run.deliveries if state.run and is_asking else ()
    uploads = (stage for each in (*state.delivered.values(), *pending) for stage in each.stages)
    stages = [*work.values(), *uploads, *filter(None, [state.stages.get(RECORD)]), *notifications]
    notices = [notice for stage in stages if stage.warnings for notice in notices_of(stage)]
    # A late write of an earlier run, or a skipped item, that could not be undone does not change the state.
    undoing = state.run.undoing if state.run else []
    others = [stage for stage in state.live.values() if stage not in undoing]
    if any(stage.stuck for stage in others) and (left := _left_behind(state, others, None)):
        notices.append(Notice("left_behind", left.message))
    for delivery in (each for each in state.deliveries.values() if each.shared) if state.deleting else ():
        message = (
            f"{delivery.folder} in {delivery.destination.name} was delivered from another home, and is left there."
        )
        notices.append(Notice("not_ours", message))
    if state.forgetting:
        notices.append(Notice("not_forgotten", "It is not forgotten yet. That follows once all of its delete is done."))
    return list(dict.fromkeys((*notices, *state.retained)))


def _skipped(stage: DocumentStage, problem: Problem) -> Notice:
    if stage.is_webhook:
        return Notice("notification_failed", problem.message)
    if stage.key == RECORD:
        return Notice("record_failed", f"The record was not written. {problem.message}")
    return Notice("step_skipped", f'The optional step "{stage.step.name}" failed ({problem.code}). {problem.message}')


def _left_behind(state: DocumentState, stages: list[DocumentStage], cause: Problem | None) -> Problem | None:
    stages = [stage for stage in state.stages.values() if stage.key in state.live and stage in stages]
    stuck = (task.undo_problem for stage in (*stages, *state.live.values()) for task in stage.stuck.values())
    obstacle = next(stuck, None)
    if obstacle is None:
        return None
    left = (_describe(state, stage, index) for stage in stages for index in (*stage.stuck, *stage.to_undo))
    named = list(islice(left, _MAX_NAMED))
    more = sum(len(stage.stuck) + len(stage.to_undo) for stage in stages) - len(named)
    message = f"Could not be undone: {', '.join(named)}{f' and {more} more' if more else ''}. {obstacle.message}"
    if cause:
        message += f" The run had failed: {cause.message}"
    return Problem("undo_failed", message, obstacle.step, obstacle.destination)


def _describe(state: DocumentState, stage: DocumentStage, index: int) -> str:
    if delivery := stage.delivery:
        name = "" if stage.is_claim else delivery.name_of(stage.items[index])
        return f"{delivery.folder}{name} in {delivery.destination.name}"
    if stage.key == COPIES:
        item = stage.items[index]
        return f"{item if item.startswith(PARKED_PREFIX) else f'{state.id}/{item}/'} in the working store"
    return f'item {index} of step "{stage.step.name}"' if stage.step.each else f'step "{stage.step.name}"'
