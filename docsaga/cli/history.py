"""`log`, `replay` and `dead-letters`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import typer

from docsaga.cli import output
from docsaga.cli.options import Config, Id, Json, opened
from docsaga.cli.output import Part, Styled
from docsaga.cli.progress import Bar
from docsaga.client.ids import resolve
from docsaga.errors import UsageError
from docsaga.events import history, saga_events
from docsaga.events.history import Event
from docsaga.reports.dead_letters import dead_letter
from docsaga.reports.terminal import counted
from docsaga.reports.timeline import describe, event_json, history_start
from docsaga.wiring.resources import Resources

_TROUBLE = (
    saga_events.CommandFailed,
    history.CommandDeadLettered,
    saga_events.DeadlinePassed,
    saga_events.CompensationStarted,
)


def log(saga_id: Id, as_json: Json = False, config: Config = None) -> None:
    """Show the events of one document."""
    with opened(config) as resources:
        saga_id = resolve(resources, saga_id)
        events = resources.reader.recorded(saga_id)
    if events and events[0][0] > 1:
        output.note(history_start(*events[0]), as_json=as_json)
    if not as_json:
        output.say_all(timeline(events))
    for version, event in events if as_json else ():
        output.say_json(event_json(saga_id, version, event))


def timeline(events: Sequence[tuple[int, Event]]) -> list[list[Part]]:
    rows: list[list[Part]] = []
    day = None
    for version, event in events:
        at = datetime.fromtimestamp(event.at)
        shown = f"{at:%Y-%m-%d}" if at.date() != day else ""
        day = at.date()
        style = "red" if isinstance(event, _TROUBLE) else ""
        text = (
            output.state_of(event.state)
            if isinstance(event, saga_events.CameToRest)
            else Styled(describe(event), style)
        )
        rows.append([Styled(str(version), "dim"), Styled(f"{shown:10} {at:%H:%M:%S.%f}"[:-3], "dim"), text])
    return output.table(("VERSION", "TIME", "EVENT"), rows)


def replay(
    saga_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="By default, every document.")] = None,
    at: Annotated[int | None, typer.Option(metavar="VERSION", help="Show the state after this event.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Compare the stored tables with the events.")] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Rewrite the stored tables from the events.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Fold events into state again. Nothing is sent."""
    if at is not None and (saga_id is None or check or rebuild):
        raise UsageError("--at needs an id, and cannot be combined with --check or --rebuild.")
    with opened(config) as resources:
        saga_id = saga_id and resolve(resources, saga_id)
        if saga_id and not check and not rebuild:
            _show_state(resources, saga_id, at, as_json)
        elif not resources.has_log:
            output.say("There is no log here yet.")
        else:
            if rebuild:
                _rebuild(resources, saga_id, as_json)
            if check or not rebuild:
                _check(resources, saga_id, as_json)


def _show_state(resources: Resources, saga_id: str, at: int | None, as_json: bool) -> None:
    from docsaga.client.timeline import Timeline
    from docsaga.coordinator.documents import views
    from docsaga.coordinator.documents.summary import summarize

    past = Timeline(resources.database, saga_id)
    version = past.last if at is None else at
    start = [history_start(past.first, past.events[0])] if past.first > 1 else []
    if not past.first <= version <= past.last:
        raise UsageError(" ".join([f"{saga_id} has versions {past.first} to {past.last}.", *start]))
    saga = past.at(version)
    summary = summarize(saga)
    output.say_document(summary, as_json=as_json)
    if as_json:
        return
    output.say()
    output.say(f"At version {version} of {past.last}: {describe(past.event(version))}")
    output.say_all([each] for each in start)
    stages = [stage for stage in views.stages(saga).values() if stage.in_latest_run or stage.done or stage.to_undo]
    rows = (
        (
            str(run or ""),
            name,
            f"{stage.done}/{'?' if stage.total is None else stage.total}",
            str(stage.out),
            str(stage.to_undo),
        )
        for stage in stages
        for run, name in [stage.key]
    )
    output.say_all(output.table(("RUN", "STEP", "DONE", "OUT", "TO UNDO"), rows) if stages else ())


def _rebuild(resources: Resources, saga_id: str | None, as_json: bool) -> None:
    from docsaga.coordinator.replay import rebuild

    with Bar("Rebuilding", None) as bar:
        for _ in rebuild(resources.database, saga_id):
            bar.update(1)
    if as_json:
        output.say_json({"rebuilt": bar.done})
    else:
        output.say(f"Rebuilt the rows of {counted(bar.done, 'saga')} from the events.")


def _check(resources: Resources, saga_id: str | None, as_json: bool) -> None:
    from docsaga.coordinator.replay import check

    events = differing = 0
    with Bar("Replaying", None) as bar:
        for finding in check(resources.database, saga_id):
            events += finding.events
            differing += bool(finding.differences)
            if finding.differences:
                with bar.out_of_the_way():
                    if as_json:
                        output.say_json({"id": finding.saga_id, "differences": finding.differences})
                    else:
                        output.say(finding.saga_id, ": ", "; ".join(finding.differences))
            bar.update(1)
    if as_json:
        output.say_json({"sagas": bar.done, "events": events, "differing": differing})
    else:
        verdict = f"{differing:,} differ. `docsaga replay --rebuild` fixes that" if differing else "the tables agree"
        output.say(f"Replayed {counted(events, 'event')} of {counted(bar.done, 'saga')}: {verdict}.")
    if differing:
        raise typer.Exit(1)


def dead_letters(
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, help="Show only the latest.")] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Show the messages that could not be delivered or used, each with its cause."""
    with opened(config) as resources:
        letters = [dead_letter(each) for each in resources.reader.dead_letters(limit)] if resources.has_log else []
    for letter in letters if as_json else ():
        output.say_json(letter)
    if not as_json and letters:
        rows = (
            (
                output.age(letter.at.timestamp()),
                letter.queue,
                letter.message_id or "",
                Styled(letter.reason, "red"),
                letter.message + (f" Kept at {letter.kept_at}" if letter.kept_at else ""),
            )
            for letter in letters
        )
        output.say_all(output.table(("WHEN", "QUEUE", "MESSAGE", "REASON", "CAUSE"), rows))
    elif not as_json:
        output.say("No dead letters.")
