"""The request table: what each request does in each state."""

from collections.abc import Iterable

from msgspec.structs import replace

from docsaga.coordinator.documents import access, forgetting, planning, relocation, signals
from docsaga.coordinator.documents.announcements import backlog_of
from docsaga.coordinator.documents.lifecycle import erase_everything
from docsaga.coordinator.documents.revisions import is_outdated, is_rejected, same_content
from docsaga.coordinator.documents.state import COPIES, Delivery, DocumentState
from docsaga.coordinator.saga.scheduling import compensate, resume_undo
from docsaga.events import requests
from docsaga.events.history import (
    CopyDiscarded,
    DestinationDropped,
    DocumentAccepted,
    Event,
    ForgetRequested,
    LocationMoved,
    OriginalRequested,
    OutcomeAwaited,
    QueuedRunDropped,
    Requested,
    RunQueued,
    RunStarted,
    SourceNoted,
    WebhookRemoved,
    WebhooksChanged,
)
from docsaga.events.plans import Destination, Plan
from docsaga.events.requests import Request, request_key
from docsaga.events.saga_events import LateEffectSeen, SignalReceived
from docsaga.events.values import CLAIM_NAME, Problem

Verdict = list[Event] | Problem


def on_request(state: DocumentState, request: Request, now: float) -> list[Event]:
    key = request_key(request)
    events: list[Event] = []
    if key in state.requests:
        refusal = state.requests[key]
        starts_runs = isinstance(request, requests.Submit | requests.RetryRun | requests.Reconvert)
        queued = starts_runs and state.queued is not None and state.state != "stuck"
    else:
        verdict = judge(state, request, now)
        refusal = verdict if isinstance(verdict, Problem) else None
        events = [Requested(now, *key, refusal, request.actor)]
        if not isinstance(verdict, Problem):
            events += (*_webhooks_changed(state, request, now), *verdict)
        queued = any(_is_for_later_run(state, event) for event in events)
    if isinstance(request, requests.Submit) and not request.rejection:
        events += _discard_unless_held(state, request.document.submission, events, now)
    elif isinstance(request, requests.Signal) and request.result and state.document:
        is_taken = isinstance(events[-1], SignalReceived) if events else False
        events += [] if is_taken else _discard_unless_held(state, request.result.submission, events, now)
    if request.reply_to and not refusal and request.reply_to not in (*state.waiters, *state.later_waiters):
        events.append(OutcomeAwaited(now, request.reply_to, queued))
    return events


def _webhooks_changed(state: DocumentState, request: Request, now: float) -> list[Event]:
    webhooks = state.webhooks if request.webhooks is None else request.webhooks
    if isinstance(request, requests.Signal):
        # A reviewer's settings may well lack the webhooks and their secrets, so a signal removes none.
        webhooks = tuple({each.name: each for each in (*state.webhooks, *webhooks)}.values())
    return [] if webhooks == state.webhooks else [WebhooksChanged(now, webhooks)]


def _is_for_later_run(state: DocumentState, event: Event) -> bool:
    is_early_signal = isinstance(event, SignalReceived) and event.run > state.runs
    return is_early_signal or isinstance(event, RunQueued | OriginalRequested)


def judge(state: DocumentState, request: Request, now: float) -> Verdict:
    """What a request that has not been seen before would do."""
    if forgetting.is_from_before(state, request):
        return forgetting.refusal(state.id)
    if isinstance(request, requests.Submit):
        return _submit(state, request, now)
    if state.state is None:
        return Problem("unknown", f"No document has the id {state.id}. `docsaga status` lists the ids.")
    if request.is_withdrawn and may_publish(state, request):
        message = f"The file of {state.id} may no longer be mirrored, and its output is being withdrawn."
        return Problem("withdrawn", f"{message} `docsaga status --source` says if that is held back.")
    match request:
        case requests.RetryRun():
            return _retry(state, request, now)
        case requests.Reconvert():
            return _reconvert(state, request, now)
        case requests.Cancel():
            return _cancel(state, now)
        case requests.Delete():
            return _delete(state, request, now)
        case requests.Signal():
            return signals.on_signal(state, request, now)
        case requests.Prune():
            return _not_at_rest(state) or [CopyDiscarded(now, submission) for submission in state.held]
        case requests.Repair():
            # Undoing again what was undone disturbs no wait.
            is_harmless = state.state == "waiting" and not (request.missing or request.altered or request.submissions)
            return (None if is_harmless else _not_at_rest(state)) or _repair(state, request, now)
        case requests.Relocate():
            return [LocationMoved(now, request.old, request.new)] if relocation.is_affected(state, request.old) else []
        case requests.DropDestination():
            return _drop(state, request.location, now)
        case requests.RewriteRecord():
            return []
        case requests.Unsubscribe():
            backlogs = ((name, backlog_of(state, name)) for name in request.names)
            return [WebhookRemoved(now, name) for name, backlog in backlogs if backlog and backlog.active]


def may_publish(state: DocumentState, request: Request) -> bool:
    """Whether it could write a mirrored document's output without a look at its file."""
    if state.deleting or not state.is_mirrored:
        return False
    if isinstance(request, requests.Repair):
        return bool(request.missing or request.altered)
    is_approval = isinstance(request, requests.Signal) and request.failure is None
    return is_approval or isinstance(request, requests.RetryRun | requests.Reconvert)


def _submit(state: DocumentState, request: requests.Submit, now: float) -> Verdict:
    if state.forgetting:
        message = f"{state.id} is being forgotten. Submit it again when that is done"
        return Problem("forgetting", f"{message}: `docsaga status {state.id}` says what is left.")
    document = access.as_safe_everywhere(state, request.document, request.plan)
    known = (state.queued and state.queued.document) or (None if state.deleting else state.document)
    is_other = known and (known.mirrored != document.mirrored or not (known.mirrored or same_content(known, document)))
    is_other = is_other or (known and known.owner != document.owner)
    if known and is_other and (known.submission or known.mirrored):
        message = f"The id {state.id} belongs to other content or another pipeline."
        return Problem("id_taken", f"{message} Choose another id, or delete it first.")
    if state.deleting and not known and request.anonymous:
        return Problem("deleted", f"{state.id} was deleted. To submit it again, give the message a message_id.")
    wanted = RunQueued(
        now,
        request.plan,
        document,
        request.traceparent,
        request.repair,
        "always" if request.reconvert or state.needs_original else None,
        request.rejection,
        request.given,
        request.overwrite,
    )
    events = [] if _is_under_way(state, wanted) else _start_or_queue(state, wanted, now) or _restore(state, wanted, now)
    if document.submission in state.discarded and _takes_copy(events, document.submission):
        return Problem("stale", f"This copy of {state.id} was erased while it was being submitted. Submit it again.")
    is_new_source = request.source and request.source not in state.sources
    return [SourceNoted(now, request.source), *events] if request.source and is_new_source else events


def _restore(state: DocumentState, wanted: RunQueued, now: float) -> list[Event]:
    """A file that will not make a new revision still gets its last good output back."""
    if not (wanted.repair and state.can_restore) or state.is_unfinished:
        return []
    locations = {each.location for each in wanted.plan.destinations}
    deliveries = [each for each in state.delivered.values() if each.destination.location in locations]
    return [planning.start_repair(state, deliveries, wanted.overwrite, now)] if deliveries else []


def _is_under_way(state: DocumentState, wanted: RunQueued) -> bool:
    run = state.run
    if run is None or not state.in_flight or state.deleting or run.interrupted or wanted.reconvert:
        return False
    contents = (run.document, state.queued and state.queued.document)
    if wanted.document is None or not all(same_content(each, wanted.document) for each in contents if each):
        return False
    if access.has_changed(contents[1] or run.document, wanted.document, wanted.plan):
        return False
    committed = [each for each in state.delivered.values() if each.revision == run.revision and not wanted.repair]
    return all(planning.is_served(each, (*run.deliveries, *committed)) for each in wanted.plan.destinations)


def _start_or_queue(state: DocumentState, wanted: RunQueued, now: float) -> list[Event]:
    if not state.in_flight and state.state != "stuck":
        return planning.start_run(state, wanted, now)
    queued = planning.merged(state.queued, wanted)
    return [queued, resume_undo(state, now)] if state.state == "stuck" else [queued]


def _takes_copy(events: Iterable[Event], submission: str) -> bool:
    copies = (
        event.spare if isinstance(event, RunStarted) else event.document
        for event in events
        if isinstance(event, DocumentAccepted | RunQueued | RunStarted)
    )
    return any(copy and copy.submission == submission for copy in copies)


def _discard_unless_held(state: DocumentState, submission: str, events: list[Event], now: float) -> list[Event]:
    """The sender stored its copy before it could know whether the document needs it."""
    if submission in state.discarded:
        return [LateEffectSeen(now, *COPIES, state.discarded[submission])]
    return [] if submission in state.held or _takes_copy(events, submission) else [CopyDiscarded(now, submission)]


def _retry(state: DocumentState, request: requests.RetryRun, now: float) -> Verdict:
    run = state.run and (state.run.interrupted or state.run)
    assert run is not None
    if run.state == "deleted":
        return Problem("deleted", f"{state.id} was deleted, so there is nothing to retry. Submit the file again.")
    if run.state in ("running", "waiting", "compensating", "completed"):
        return []
    if run.state == "stuck" and (run.goal in ("deleted", "completed") or not state.has_copy):
        return [resume_undo(state, now)]
    plan = _todays_plan(state, request.plans, run.plan.destinations)
    if not state.has_copy:
        return _without_copy(state, plan, "", now)
    return _start_or_queue(state, RunQueued(now, plan, repair=_repairs(state)), now)


def _repairs(state: DocumentState) -> bool:
    return state.run is not None and any(stage.order and stage.order.repair for stage in state.run.stages)


def _reconvert(state: DocumentState, request: requests.Reconvert, now: float) -> Verdict:
    assert state.run is not None
    if state.deleting:
        return Problem("deleted", f"{state.id} was deleted, so there is nothing to reconvert. Submit the file again.")
    plan = reconversion_plan(state, request.plans)
    if request.outdated and not is_outdated(state, plan):
        return []
    if not state.has_copy:
        return _without_copy(state, plan, " with --reconvert, to each destination that has it", now)
    return _start_or_queue(state, RunQueued(now, plan, reconvert="outdated" if request.outdated else "always"), now)


def reconversion_plan(state: DocumentState, plans: dict[str, Plan]) -> Plan:
    """Today's steps, for the destinations that the document is in."""
    assert state.run is not None
    destinations = [each.destination for each in state.delivered.values() if _may_update(state, each)]
    if state.in_flight or not state.committed:
        destinations += state.run.plan.destinations
    return _todays_plan(state, plans, destinations, follow_names=not state.committed)


def _may_update(state: DocumentState, delivery: Delivery) -> bool:
    """A destination that a mirror no longer names must not get what was written in the file since."""
    assert state.run is not None
    if not state.is_mirrored:
        return True
    asked = state.queued if state.queued and state.queued.document else state.run.interrupted or state.run
    assert asked.document is not None
    is_named = any(each.location == delivery.destination.location for each in asked.plan.destinations)
    return is_named or same_content(delivery.document, asked.document)


def _without_copy(state: DocumentState, plan: Plan, option: str, now: float) -> Verdict:
    if state.document and not state.document.submission:
        return Problem("not_stored", f"The file of {state.id} could not be stored. Fix the cause and submit it again.")
    if state.is_mirrored:
        return [OriginalRequested(now)]
    if is_rejected(state, plan):
        remedy = "Submit the file again with --reconvert."
        return Problem("pruned", f"{state.id} was not approved, and its working copy was pruned. {remedy}")
    return Problem("pruned", f"The working copy of {state.id} was pruned. Submit the file again{option}.")


def _todays_plan(
    state: DocumentState, plans: dict[str, Plan], destinations: Iterable[Destination], *, follow_names: bool = True
) -> Plan:
    """With `follow_names`, a name that has been pointed elsewhere leads to the new place."""
    assert state.run is not None and state.document is not None
    today = plans.get(state.document.pipeline) or replace(state.plan or state.run.plan, destinations=())
    by_slug = {each.slug: each for each in today.destinations}
    by_location = {}
    for old in (each for each in destinations if each.location not in state.dropped):
        new = by_slug.get(old.slug, old)
        is_delivered = any(state.committed_in(old.location))
        chosen = new if new.location == old.location or (follow_names and not is_delivered) else old
        by_location[chosen.location] = replace(chosen, stem=old.stem, pictures="")
    return replace(today, destinations=tuple(by_location.values()))


def _cancel(state: DocumentState, now: float) -> Verdict:
    assert state.run is not None
    run = state.run.interrupted or state.run
    has_completed = run.state == "completed" or (run.goal == "completed" and run.state != "stuck" and not state.queued)
    if has_completed and not state.needs_original:
        return Problem("completed", f"{state.id} has completed, so it cannot be cancelled. `delete` removes it.")
    events: list[Event] = [QueuedRunDropped(now)] if state.queued or state.needs_original else []
    if run.state in ("running", "waiting"):
        events.append(compensate(state, now, "cancelled"))
    elif run.state == "stuck":
        events.append(resume_undo(state, now))
    return events


def _delete(state: DocumentState, request: requests.Delete, now: float) -> Verdict:
    if request.if_deleted and (state.state != "deleted" or state.queued):
        return Problem("not_deleted", f"{state.id} has been submitted again since it was deleted.")
    verdict = _erase(state, request, now)
    if not request.forget or isinstance(verdict, Problem) or forgetting.forget_at(state) is not None:
        return verdict
    # A late write that could not be undone leaves the document `deleted`, but it must go before the name can.
    is_stuck = not verdict and not state.in_flight and any(stage.stuck for stage in state.live.values())
    return [*(erase_everything(state, now) if is_stuck else verdict), ForgetRequested(now)]


def _erase(state: DocumentState, request: requests.Delete, now: float) -> Verdict:
    unknown = [each for each in request.submissions if each not in state.held and each not in state.discarded]
    if not unknown and (state.state == "deleted" or (state.deleting and state.in_flight and not state.queued)):
        return []
    if request.anonymous and request.redelivered:
        message = f"This may repeat a delete from before {state.id} was last submitted. Send it with a message_id."
        return Problem("redelivered", message)
    if request.unless_delivered and state.committed:
        return Problem(
            "delivered", f"An earlier run of {state.id} completed, and its output is still there. Delete it by id."
        )
    dropped = [QueuedRunDropped(now)] if state.queued or state.needs_original else []
    return [*dropped, *erase_everything(state, now), *(CopyDiscarded(now, submission) for submission in unknown)]


def _drop(state: DocumentState, location: str, now: float) -> Verdict:
    there = [each for each in state.deliveries.values() if each.destination.location == location]
    there = [each for each in there if each.state != "dropped"]
    is_planned = state.queued and any(each.location == location for each in state.queued.plan.destinations)
    is_at_work = any(each.state == "pending" for each in there) or any(
        each.branch == location for each in state.live.values()
    )
    if is_planned or is_at_work or (there and state.run and state.run.interrupted):
        return Problem("not_at_rest", f"{state.id} still has work to do there.")
    return [DestinationDropped(now, location)] if there else []


def _not_at_rest(state: DocumentState) -> Problem | None:
    is_at_rest = not state.is_unfinished and state.state != "stuck"
    return None if is_at_rest else Problem("not_at_rest", f"{state.id} is still being worked on. Try again later.")


def _repair(state: DocumentState, request: requests.Repair, now: float) -> list[Event]:
    events = [event for each in request.submissions for event in _discard_unless_held(state, each, [], now)]
    orphans, broken = set(request.orphans), {*request.missing, *request.altered}
    repaired = []
    for delivery in (each for each in reversed(state.deliveries.values()) if each.state in ("committed", "removed")):
        location = delivery.destination.location
        if delivery.state == "committed":
            if any((location, key) in broken for step in delivery.uploads for key in delivery.keys(step)):
                repaired.append(delivery)
            continue
        written = [(stage, delivery.keys(step)) for step, stage in delivery.uploads.items()]
        written += [(stage, [delivery.folder + CLAIM_NAME]) for stage in delivery.stages if stage.is_claim]
        for stage, keys in written:
            for task, key in zip(stage.tasks, keys, strict=False):
                if (location, key) in orphans:
                    orphans.remove((location, key))
                    events.append(LateEffectSeen(now, *stage.key, task.index))
    return [*events, planning.start_repair(state, repaired, request.altered, now)] if repaired else events
