"""A saga's events in words, and as JSON."""

from typing import Any

import msgspec

from docsaga.events import history, saga_events
from docsaga.events.command_id import CommandId
from docsaga.events.history import SCHEMA_VERSION, Event
from docsaga.events.summary import moment

_MAX_ITEMS_NAMED = 8


def event_json(saga_id: str, version: int, event: Event) -> dict[str, Any]:
    head = {"saga_id": saga_id, "version": version, "schema_version": SCHEMA_VERSION}
    return {**head, **msgspec.to_builtins(event), "at": moment(event.at)}


def history_start(version: int, event: Event) -> str:
    """For a document whose first event is no longer version 1."""
    return f"The history starts at version {version}, on {moment(event.at):%Y-%m-%d}. Earlier events were removed."


def describe(event: Event) -> str:
    match event:
        case history.Requested():
            by = f" by {event.actor}" if event.actor else ""
            if event.refusal:
                return f"{event.request}{by} refused: {event.refusal.message}"
            return f"{event.request} requested{by}"
        case history.OutcomeAwaited():
            return f"the outcome will go to {event.reply_to.queue}"
        case history.OutcomeAnnounced():
            return "outcome sent to waiting clients"
        case history.DocumentAccepted():
            return f"accepted {event.document.name} ({event.document.original.size:,} bytes)"
        case history.WebhooksChanged():
            return f"webhooks: {', '.join(each.name for each in event.webhooks) or 'none'}"
        case history.WebhookRemoved():
            return f"webhook {event.name} was removed, and is told nothing more"
        case history.ForgetRequested():
            return "to be forgotten once it is deleted everywhere"
        case history.HistoryPruned():
            return f"history up to version {event.version} pruned" + (f" by {event.actor}" if event.actor else "")
        case history.SourceNoted():
            return f"came from {event.path}"
        case history.CopyDiscarded():
            return f"working copy {event.submission} is to be erased"
        case history.RunQueued():
            return "another run will follow"
        case history.QueuedRunDropped():
            return "the run that was to follow is dropped"
        case history.OriginalRequested():
            return "the file is to be read from its source again"
        case history.DestinationDropped():
            return f"{event.location} is dropped"
        case history.RunStarted():
            return _run_started(event)
        case saga_events.CommandsIssued():
            items = ", ".join(map(str, event.items[:_MAX_ITEMS_NAMED]))
            which = f" (items {items}{', …' if len(event.items) > _MAX_ITEMS_NAMED else ''})"
            return f"{_undoing(event.action)}{event.stage} sent{'' if event.items == (0,) else which}"
        case saga_events.LateEffectSeen():
            return f"{event.stage} item {event.item} may have been written late"
        case saga_events.SignalReceived():
            item = "" if event.item is None else f" item {event.item}"
            sender = f" from {event.actor}" if event.actor else ""
            failure = "" if event.failure is None else f", to fail: {event.failure}"
            return f"signal for {event.stage}{item}{sender}{failure}"
        case saga_events.DeadlinePassed():
            return event.problem.message
        case saga_events.CompensationStarted():
            return "erasing everything" if event.goal == "deleted" else f"undoing the run, which {_ENDS[event.goal]}"
        case saga_events.RunCommitted():
            return "new revision committed; removing the old one"
        case history.LocationMoved():
            return f"{event.old} moved to {event.new}"
        case saga_events.UndoResumed():
            return "trying the undo again"
        case saga_events.CameToRest():
            return event.state
        case history.MessageParked():
            return f"a message from {event.queue} is kept at {event.kept_at}: {event.message}"
        case _:
            return f"{_command(event.command_id)} {_fate(event)}"


_ENDS = {"failed": "failed", "cancelled": "was cancelled"}


def _run_started(event: history.RunStarted) -> str:
    def places(*, repair: bool) -> str:
        orders = (order for order in event.deliveries if order.repair == repair)
        return ", ".join(event.plan.destinations[order.destination].name for order in orders)

    return (
        f"run {event.run} started"
        + (f", for revision {event.revision}" if event.revision > 1 else "")
        + (f", to {new}" if (new := places(repair=False)) else "")
        + (f", checking {old}" if (old := places(repair=True)) else "")
        + (f", keeping {', '.join(event.kept)}" if event.kept else "")
    )


def _fate(event: Event) -> str:
    match event:
        case saga_events.CommandSucceeded():
            engine = event.output.get("engine")
            warnings = "".join(f"; {warning.code}" for warning in event.warnings)
            return "done" + (f" by {engine}" if isinstance(engine, str) else "") + warnings
        case saga_events.CommandFailed() if event.problem.code == "aborted" and event.retry_at is None:
            return "stopped"
        case saga_events.CommandFailed():
            again = "" if event.retry_at is None else f" Next attempt in {event.retry_at - event.at:.0f} s."
            return f"failed ({event.problem.code}): {event.problem.message}{again}"
        case saga_events.WaitStarted():
            return "waits for a signal" + (f": {event.message}" if event.message else "")
        case saga_events.CommandDeferred():
            return f"deferred: {event.reason}"
        case history.CommandDeadLettered():
            return f"became a dead letter ({event.reason})"
        case saga_events.CommandResent():
            return "sent again"
        case saga_events.WorkStarted():
            return "is being worked on"
    return "no longer awaited"


def _command(command_id: str) -> str:
    command = CommandId.parse(command_id)
    return f"{_undoing(command.action)}{command.stage}" + (f" item {command.item}" if command.item else "")


def _undoing(action: str) -> str:
    return "undo of " if action == "undo" else ""
