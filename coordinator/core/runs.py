"""Starting a run: which destinations it serves, under which prefixes, and which earlier work it keeps."""

from itertools import count

from msgspec.structs import replace

from docsaga.coordinator.core.layout import ancestry
from docsaga.coordinator.core.stage import Stage
from docsaga.coordinator.core.state import Saga
from docsaga.events.history import CopyDiscarded, DocumentAccepted, Event, RunQueued, RunStarted
from docsaga.events.plans import Destination, Plan
from docsaga.events.values import Document


def start_run(saga: Saga, wish: RunQueued, now: float) -> list[Event]:
    plan, new_copy = wish.plan, wish.document
    document = new_copy or saga.document
    assert document is not None
    events: list[Event] = []
    if new_copy:
        if saga.document and saga.has_copy and saga.document.submission != new_copy.submission:
            events.append(CopyDiscarded(now, saga.document.submission))
        events.append(DocumentAccepted(now, new_copy))
    # A location has two deliveries if it first got only pictures. The later one has all that the earlier has.
    latest = {stage.destination.location: stage for stage in _standing(saga) if stage.destination}
    lost = {
        each.location: latest[each.location]
        for each in plan.destinations
        if each.location in latest.keys() & wish.missing
    }
    plan = replace(plan, destinations=tuple(_as_before(each, lost.get(each.location)) for each in plan.destinations))
    prefixes = {
        each.slug: lost[each.location].prefix if each.location in lost else _prefix(saga, each)
        for each in undelivered(saga, plan, tuple(lost))
    }
    number = saga.run.number + 1 if saga.run else 1
    kept = _kept(saga, plan, document)
    return [*events, RunStarted(now, number, plan, prefixes, kept, tuple(lost), wish.traceparent, wish.found)]


def undelivered(saga: Saga, plan: Plan, missing: tuple[str, ...]) -> list[Destination]:
    standing = {(stage.destination.location, stage.step.name) for stage in _standing(saga) if stage.destination}
    return [each for each in plan.destinations if each.location in missing or not deliveries_of(plan, each) <= standing]


def deliveries_of(plan: Plan, destination: Destination) -> set[tuple[str, str]]:
    steps = (step.name for step in plan.steps if step.per_destination and step.name not in destination.omits)
    return {(destination.location, name) for name in steps}


def _standing(saga: Saga) -> list[Stage]:
    return [stage for stage in saga.stages.values() if stage.standing and stage.destination]


def _as_before(destination: Destination, lost: Stage | None) -> Destination:
    """A delivery that is made again has no less than it had, or the rest of it would be left to nobody."""
    if lost is None or lost.destination is None:
        return destination
    return replace(destination, omits=tuple(step for step in destination.omits if step in lost.destination.omits))


def _prefix(saga: Saga, destination: Destination) -> str:
    taken = saga.spent | {stage.place for stage in _standing(saga)}
    prefixes = (f"{saga.id}~{generation}/" if generation > 1 else f"{saga.id}/" for generation in count(1))
    return next(prefix for prefix in prefixes if destination.location + prefix not in taken)


def _kept(saga: Saga, plan: Plan, document: Document) -> dict[str, int]:
    ancestors = ancestry(plan)
    kept: dict[str, int] = {}
    for step in plan.steps:
        for stage in saga.stages.values():
            if stage.name != step.name or stage.document is None or step.per_destination or not stage.complete:
                continue
            products_stand = stage.document.submission == document.submission and not stage.products_lost
            reusable = products_stand and not stage.step.undo and ancestors[step.name] <= kept.keys()
            if reusable or (stage.standing and not step.repeatable):
                kept[step.name] = stage.run
    return kept
