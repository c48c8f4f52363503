"""Works out the run that a request needs: its revision, its copy, its deliveries and the work that it keeps."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from docsaga.coordinator.documents import access, revisions
from docsaga.coordinator.documents.revisions import same_content
from docsaga.coordinator.documents.state import Delivery, DocumentState
from docsaga.events.history import DeliveryOrder, DocumentAccepted, Event, RunQueued, RunStarted
from docsaga.events.plans import Destination, Plan
from docsaga.events.saga_events import CompensationStarted
from docsaga.events.values import PICTURES, Document, Problem


def start_run(state: DocumentState, wanted: RunQueued, now: float) -> list[Event]:
    """No events if the document already is as `wanted` would make it."""
    content, committed, plan = wanted.document or state.document, state.committed, wanted.plan
    assert content is not None
    if wanted.rejection:
        return _reject(state, content, wanted.rejection, now)
    is_adoption = wanted.given is not None and wanted.given.revision > 0
    if not is_adoption and _is_needless(state, wanted, content):
        return []
    has_new_access = committed is not None and access.has_changed(committed.document, content, plan)
    if has_new_access and committed and same_content(committed.document, content) and not wanted.reconvert:
        wanted = replace(wanted, reconvert="access")
    intact = None if is_adoption else _intact_copy(state, content)
    revision = revisions.revision_for(state, wanted, content, has_copy=intact is not None)
    is_committed = committed is not None and revision == committed.number
    copy = intact or _named_as_before(state, content)
    if content.access and (not is_committed or access.has_changed(copy, content, plan)):
        copy = replace(copy, access=content.access)
    elif committed and copy.access is None:
        copy = replace(copy, access=committed.document.access)  # An upload of the same bytes opens nothing.
    kept = revisions.kept_work(state, wanted, copy, revision)
    # A new revision with the old conversion has the same files, so the old deliveries serve it.
    same_files = committed and "convert" in kept and kept["convert"] is committed.stages.get("convert")
    same_files = same_files and not (content.mirrored or has_new_access)  # Front matter names the revision.
    same_files = same_files and not revisions.has_older_conversion(state)
    orders = _orders(
        state, wanted, {revision, committed.number} if committed and same_files else {revision}, revision, now
    )
    omits: tuple[str, ...] = ()
    if committed and is_committed:
        if all(order.repair for order in orders):
            if not orders and state.state == "completed":
                return []
            # Nothing is converted before a repair has found that it lacks a file.
            if intact or not orders or committed.document.submission not in state.damaged:
                copy, kept = intact or committed.document, committed.stages
            omits = tuple(
                step.name for step in plan.steps if not (step.per_destination or step.name in committed.stages)
            )
        again = [step for step in plan.steps if step.name in committed.stages and step.name not in kept]
        if not all(revisions.is_sure_to_repeat(committed.stages[step.name], step) for step in again):
            return start_run(state, replace(wanted, reconvert="always"), now)
        kept = {name: stage for name, stage in committed.stages.items() if not stage.step.repeatable} | kept
    if wanted.reconvert != "always" and revisions.lacks_a_result(state, plan, kept, omits):
        return start_run(state, replace(wanted, reconvert="always"), now)
    offer = wanted.document
    started = RunStarted(
        now,
        state.runs + 1,
        plan,
        revision,
        orders,
        {name: stage.run for name, stage in kept.items()},
        revisions.reused_keys(state, plan, copy, revision, kept),
        omits,
        wanted.traceparent,
        spare=offer if offer and offer.submission != copy.submission else None,
        given=wanted.given if offer and offer.submission == copy.submission and "convert" not in kept else None,
    )
    return [started] if copy == state.document else [DocumentAccepted(now, copy), started]


def start_repair(
    state: DocumentState, deliveries: list[Delivery], overwrite: Collection[tuple[str, str]], now: float
) -> RunStarted:
    """A run that puts files back, and leaves the document's state as it is."""
    assert state.run is not None
    steps = {name: stage.step for delivery in deliveries for name, stage in delivery.uploads.items()}
    plan = Plan(tuple(steps.values()), tuple(delivery.destination for delivery in deliveries))
    names: set[str] = set()
    orders = (
        _repair(delivery, index, _unique(delivery.destination.slug, names), plan, state.next_fence(now), overwrite)
        for index, delivery in enumerate(deliveries)
    )
    return RunStarted(now, state.runs + 1, plan, state.run.revision, tuple(orders), is_repair=True)


def merged(earlier: RunQueued | None, later: RunQueued) -> RunQueued:
    """One run that does what both ask for. Of two contents, the later wins."""
    if earlier is None:
        return later
    replaced = {name for each in later.plan.destinations for name in (each.location, each.slug)}
    others = [each for each in earlier.plan.destinations if replaced.isdisjoint((each.location, each.slug))]
    is_new = later.document and not (earlier.document and same_content(earlier.document, later.document))
    origin = later if is_new else earlier
    if is_new and later.document and later.document.mirrored:
        others = []  # A mirror no longer names them.
    document = origin.document
    if document and later.document and later.document.access:
        document = replace(document, access=later.document.access)
    return replace(
        later,
        plan=replace(later.plan, destinations=(*others, *later.plan.destinations)),
        document=document,
        rejection=origin.rejection,
        given=origin.given,
        repair=earlier.repair or later.repair,
        overwrite=tuple(dict.fromkeys((*earlier.overwrite, *later.overwrite))),
        reconvert="always"
        if "always" in (earlier.reconvert, later.reconvert)
        else earlier.reconvert or later.reconvert,
    )


def is_served(destination: Destination, deliveries: Iterable[Delivery]) -> bool:
    return any(_is_at(each, destination) and set(each.omits) <= set(destination.omits) for each in deliveries)


def _is_at(delivery: Delivery, destination: Destination) -> bool:
    return (delivery.destination.location, delivery.destination.stem) == (destination.location, destination.stem)


def _is_needless(state: DocumentState, wanted: RunQueued, content: Document) -> bool:
    if state.run is None or state.deleting or not same_content(state.run.document, content):
        return False
    if wanted.reconvert == "outdated":
        return wanted.document is None and not revisions.is_outdated(state, wanted.plan)
    is_resubmission = wanted.document is not None and not wanted.reconvert
    is_refused = state.has_copy and revisions.refusal_holds(state, wanted.plan)
    return is_resubmission and (is_refused or revisions.is_rejected(state, wanted.plan))


def _reject(state: DocumentState, document: Document, problem: Problem, now: float) -> list[Event]:
    if state.run and state.state == "failed" and state.run.problem == problem:
        return []
    revision = state.revisions + 1 if state.committed or document.mirrored else state.last_reviewed + 1
    started = RunStarted(now, state.runs + 1, Plan(()), revision)
    return [DocumentAccepted(now, document), started, CompensationStarted(now, "failed", (), problem)]


def _intact_copy(state: DocumentState, content: Document) -> Document | None:
    copies = () if state.deleting else (state.document, state.committed and state.committed.document)
    held = (each for each in copies if each and each.submission in state.held and same_content(each, content))
    return next((each for each in held if each.submission not in state.damaged), None)


def _named_as_before(state: DocumentState, copy: Document) -> Document:
    """The Markdown is named after the document, and its key must not change."""
    return replace(copy, name=state.committed.document.name) if state.committed else copy


def _orders(
    state: DocumentState, wanted: RunQueued, current: set[int], revision: int, now: float
) -> tuple[DeliveryOrder, ...]:
    """`current` are the revisions whose deliveries have the files that this one has."""
    orders: list[DeliveryOrder] = []
    names: set[str] = set()
    number = next(reversed(state.deliveries), -1) + 1
    for index, destination in enumerate(wanted.plan.destinations):
        there = list(state.committed_in(destination.location))
        staying = [each for each in there if each.revision in current and _is_at(each, destination)]
        # A repair's token outranks what this log wrote before it was restored, but never a delivery beside it.
        fence = state.next_fence(now) if is_served(destination, staying) else 0
        if not is_served(destination, staying):
            order = DeliveryOrder(number, _unique(destination.slug, names), index, f"{state.id}/")
            orders.append(_new_delivery(state, order, wanted.plan, there, revision, now))
            number += 1
        for delivery in (each for each in staying if wanted.repair or each.revision != revision):
            orders.append(
                _repair(delivery, index, _unique(destination.slug, names), wanted.plan, fence, wanted.overwrite)
            )
    return tuple(orders)


def _new_delivery(
    state: DocumentState, order: DeliveryOrder, plan: Plan, there: list[Delivery], revision: int, now: float
) -> DeliveryOrder:
    destination = plan.destinations[order.destination]
    earlier = [each for each in state.deliveries.values() if each.destination.location == destination.location]
    # An undo of an earlier delivery's pictures may be on its way at any time, so their keys are never used again.
    used = any(stage.tasks for each in earlier if not each.shared for stage in each.stages if not stage.is_claim)
    used = used or state.tombstone is not None
    if destination.stem:
        name = destination.stem.rpartition("/")[2]
        folder, pictures = destination.stem.removesuffix(name), f"{name}.{PICTURES}"
        pictures += f"{revision}-{state.runs + 1}/" if used else ""
        if destination.pictures and all(
            each.pictures != destination.pictures or each.state == "dropped" for each in earlier
        ):
            pictures = destination.pictures
    else:
        folder = there[-1].folder if there else order.folder
        pictures = f"{PICTURES[:-1]}~{state.runs + 1}/" if used else PICTURES
    fence = state.next_fence(now) if earlier or used or destination.pictures else 0
    return replace(
        order,
        folder=folder,
        pictures=pictures,
        # It has no less than what it replaces.
        omits=tuple(step for step in destination.omits if all(step in each.omits for each in there)),
        fence=fence,
        claim=_needs_claim(plan),
        # Any other claim also takes a folder, backs a file up, or keeps the Markdown out of other destinations.
        claim_is_optional=bool(destination.stem) and not fence and len(plan.destinations) == 1,
    )


def _repair(
    delivery: Delivery, index: int, name: str, plan: Plan, fence: int, overwrite: Collection[tuple[str, str]]
) -> DeliveryOrder:
    claim = _needs_claim(plan) or bool(delivery.omits)
    keys = tuple(key for location, key in overwrite if location == delivery.destination.location)
    return DeliveryOrder(
        delivery.number, name, index, delivery.folder, fence=fence, claim=claim, repair=True, overwrite=keys
    )


def _needs_claim(plan: Plan) -> bool:
    return any(step.overwrites for step in plan.steps)


def _unique(slug: str, taken: set[str]) -> str:
    """A name that was pointed elsewhere, or a place with two deliveries, gives one slug twice."""
    name = slug if slug not in taken else f"{slug}.{len(taken)}"
    taken.add(name)
    return name
