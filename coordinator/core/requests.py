"""The request table: what submit, retry, cancel, delete and prune do in each state."""

from msgspec.structs import replace

from docsaga.coordinator.core.runs import deliveries_of, start_run, undelivered
from docsaga.coordinator.core.state import CHORES, COPY, Saga
from docsaga.events.history import (
    CompensationStarted,
    CopyDiscarded,
    DocumentAccepted,
    Event,
    LateEffectSeen,
    OutcomeAwaited,
    QueuedRunDropped,
    Requested,
    RunQueued,
    SourceNoted,
    UndoResumed,
)
from docsaga.events.plans import Plan
from docsaga.events.requests import Cancel, Delete, Prune, Request, RequestKind, RetryRun, RewriteRecord, Submit
from docsaga.events.values import Document, Problem

Verdict = list[Event] | Problem

_KINDS: dict[type, RequestKind] = {
    Submit: "submit",
    RetryRun: "retry",
    Cancel: "cancel",
    Delete: "delete",
    Prune: "prune",
    RewriteRecord: "record",
}


def request_key(request: Request) -> tuple[RequestKind, str]:
    return _KINDS[type(request)], request.request_id


def decide(saga: Saga, request: Request, now: float) -> list[Event]:
    key = request_key(request)
    events: list[Event] = []
    if key in saga.requests:
        refusal = saga.requests[key]
        queued = saga.queued is not None and saga.state != "stuck" and isinstance(request, Submit | RetryRun)
    else:
        verdict = judge(saga, request, now)
        refusal = verdict if isinstance(verdict, Problem) else None
        events = [Requested(now, *key, refusal), *(() if isinstance(verdict, Problem) else verdict)]
        queued = any(isinstance(event, RunQueued) for event in events)
    if isinstance(request, Submit):
        events += _discard_unless_held(saga, request.document.submission, events, now)
    if request.reply_to and not refusal and request.reply_to not in (*saga.waiters, *saga.later_waiters):
        events.append(OutcomeAwaited(now, request.reply_to, queued))
    return events


def judge(saga: Saga, request: Request, now: float) -> Verdict:
    """What a request that has not been seen before would do."""
    if isinstance(request, Submit):
        return _submit(saga, request, now)
    if saga.state is None:
        return Problem("unknown", f"No document has the id {saga.id}. `docsaga status` lists the ids.")
    match request:
        case RetryRun():
            return _retry(saga, request, now)
        case Cancel():
            return _cancel(saga, now)
        case Delete():
            return _delete(saga, request, now)
        case Prune():
            return _prune(saga, now)
        case RewriteRecord():
            return []


def _submit(saga: Saga, request: Submit, now: float) -> Verdict:
    queued_copy = saga.queued.document if saga.queued else None
    known = queued_copy or (None if saga.deleting else saga.document)
    if known and not _same_content(known, request.document):
        return Problem(
            "id_taken",
            f"The id {saga.id} belongs to other content or another pipeline. Choose another id, or delete it first.",
        )
    if saga.deleting and not known and request.anonymous:
        message = f"{saga.id} was deleted. To submit it afresh, give the message a message_id."
        return Problem("deleted", message)
    verdict = _run_for(saga, request, now)
    if isinstance(verdict, Problem) or not request.source or request.source in saga.sources:
        return verdict
    return [SourceNoted(now, request.source), *verdict]


def _same_content(one: Document, other: Document) -> bool:
    return (one.original.sha256, one.pipeline) == (other.original.sha256, other.pipeline)


def _run_for(saga: Saga, request: Submit, now: float) -> Verdict:
    run, plan, missing = saga.run, request.plan, request.missing
    if run and not saga.deleting:
        wanted = set().union(*(deliveries_of(plan, each) for each in undelivered(saga, plan, missing)))
        coming = {(stage.destination.location, stage.step.name) for stage in run.stages if stage.destination}
        if (
            (saga.in_flight and wanted <= coming)
            or (saga.state == "completed" and not wanted)
            or (run.refused and saga.has_copy)
        ):
            return []
    new_copy = saga.queued.document if saga.queued else None
    if new_copy is None and (saga.deleting or saga.copy_suspect or not saga.has_copy):
        new_copy = request.document
        doomed = saga.deleting and saga.document and saga.document.submission == new_copy.submission
        if doomed or saga.discarded(new_copy.submission) is not None:
            return Problem("stale", f"This copy of {saga.id} was erased while it was being submitted. Submit it again.")
    return _start_or_queue(saga, RunQueued(now, plan, new_copy, missing, request.traceparent, request.found), now)


def _start_or_queue(saga: Saga, wish: RunQueued, now: float) -> list[Event]:
    if not saga.in_flight and saga.state != "stuck":
        return start_run(saga, wish, now)
    queued = _merged(saga.queued, wish) if saga.queued else wish
    return [queued, UndoResumed(now)] if saga.state == "stuck" else [queued]


def _merged(earlier: RunQueued, later: RunQueued) -> RunQueued:
    replaced = {name for each in later.plan.destinations for name in (each.location, each.slug)}
    kept = (each for each in earlier.plan.destinations if replaced.isdisjoint((each.location, each.slug)))
    return replace(
        later,
        plan=replace(later.plan, destinations=(*kept, *later.plan.destinations)),
        document=earlier.document or later.document,
        missing=tuple(dict.fromkeys((*earlier.missing, *later.missing))),
    )


def _discard_unless_held(saga: Saga, submission: str, events: list[Event], now: float) -> list[Event]:
    """The front door stored its copy before it could know whether the saga needs it."""
    item = saga.discarded(submission)
    if item is not None:
        return [LateEffectSeen(now, CHORES, COPY.name, item)]
    held = [saga.document, saga.queued.document if saga.queued else None]
    held += (event.document for event in events if isinstance(event, DocumentAccepted | RunQueued))
    return [] if any(each and each.submission == submission for each in held) else [CopyDiscarded(now, submission)]


def _retry(saga: Saga, request: RetryRun, now: float) -> Verdict:
    assert saga.run is not None and saga.document is not None
    if saga.state == "deleted":
        return Problem("deleted", f"{saga.id} was deleted, so there is nothing to retry. Submit the file again.")
    if saga.in_flight or saga.state == "completed":
        return []
    if saga.state == "stuck" and (saga.deleting or not saga.has_copy):
        return [UndoResumed(now)]
    if not saga.has_copy:
        return Problem("pruned", f"The working copy of {saga.id} was pruned. Submit the file again.")
    plan = _brought_up_to_date(saga.run.plan, request.plans.get(saga.document.pipeline))
    return _start_or_queue(saga, RunQueued(now, plan), now)


def _brought_up_to_date(plan: Plan, today: Plan | None) -> Plan:
    if today is None:
        return plan
    configured = {each.slug: each for each in today.destinations}
    destinations = (configured.get(each.slug, each) for each in plan.destinations)
    return replace(today, destinations=tuple({each.location: each for each in destinations}.values()))


def _cancel(saga: Saga, now: float) -> Verdict:
    if saga.state == "completed":
        return Problem("completed", f"{saga.id} has completed, so it cannot be cancelled. `delete` removes it.")
    events = drop_queued_run(saga, now)
    if saga.state == "running":
        events.append(CompensationStarted(now, "cancelled"))
    elif saga.state == "stuck":
        events.append(UndoResumed(now))
    return events


def _delete(saga: Saga, request: Delete, now: float) -> Verdict:
    if saga.state == "deleted" or (saga.deleting and saga.in_flight and not saga.queued):
        return []
    if request.anonymous and request.redelivered:
        message = f"This may repeat a delete from before {saga.id} was last submitted. Send it with a message_id."
        return Problem("redelivered", message)
    return [*drop_queued_run(saga, now), CompensationStarted(now, "deleted")]


def _prune(saga: Saga, now: float) -> Verdict:
    if saga.busy or saga.state == "stuck":
        return Problem("not_at_rest", f"{saga.id} still needs its working copy.")
    return [CopyDiscarded(now, saga.document.submission)] if saga.document and saga.has_copy else []


def drop_queued_run(saga: Saga, now: float) -> list[Event]:
    if saga.queued is None:
        return []
    copy = saga.queued.document
    is_extra = copy and not (saga.document and saga.document.submission == copy.submission)
    return [QueuedRunDropped(now), *([CopyDiscarded(now, copy.submission)] if copy and is_extra else [])]
