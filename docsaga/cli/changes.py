"""`signal`, `retry`, `reconvert`, `cancel` and `delete`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from msgspec.structs import replace

from docsaga.cli import output
from docsaga.cli.gateway import finish_vacuum, open_gateway, wait_for_notifications
from docsaga.cli.options import Codes, Config, Ids, Json, Since, Source, States, opened, selection_of, start_logging
from docsaga.cli.progress import Bar
from docsaga.client.ids import named_revision, resolve
from docsaga.client.selection import narrowed
from docsaga.errors import CheckFailedError, UsageError
from docsaga.events.log.mirrors import count_mirrored
from docsaga.events.log.reading import Selection
from docsaga.events.submissions import (
    CancelDocument,
    Change,
    DeleteDocument,
    ReconvertDocument,
    RetryDocument,
    SignalDocument,
)
from docsaga.events.summary import IN_FLIGHT, Summary
from docsaga.events.values import Problem
from docsaga.reports.terminal import counted
from docsaga.wiring.resources import Resources

if TYPE_CHECKING:
    from docsaga.client.outcomes import Answer
    from docsaga.client.requests import Gateway

Wait = Annotated[bool, typer.Option("--wait", help="If another process does the work, wait until it is done.")]

_MAX_PREVIEWED = 20
_UNFINISHED = (*IN_FLIGHT, "waiting")
_NOT_DELETED = (*_UNFINISHED, "completed", "failed", "cancelled", "stuck")


def signal(
    given: Annotated[str, typer.Argument(metavar="ID", help="An id or a unique prefix. ID~N is only for revision N.")],
    step: Annotated[str, typer.Argument(metavar="STEP", help="The step that waits.")],
    result: Annotated[str | None, typer.Option(metavar="JSON", help="Becomes the step's result.")] = None,
    fail: Annotated[str | None, typer.Option(metavar="MESSAGE", help="Fail the step, and so undo the run.")] = None,
    item: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=10**9, help="For a step with `each`. By default, all items.")
    ] = None,
    wait: Wait = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Answer a step that waits: approve it, give it a result, or fail it."""
    if result is not None and fail is not None:
        raise UsageError("Give --result or --fail, not both.")
    try:
        value = None if result is None else msgspec.json.decode(result)
    except (ValueError, RecursionError):
        raise UsageError("""--result takes JSON, such as '{"approved_by": "Ada"}' or '"text"'.""") from None
    with opened(config) as resources:
        start_logging(resources)
        saga_id, revision = resolve(resources, given, must_be_one=True), named_revision(given)
        change = SignalDocument(saga_id if revision is None else f"{saga_id}~{revision}", step, value, fail, item)
        good = ("completed",) if fail is None else ("completed", "failed")
        with open_gateway(resources) as gateway:
            _follow(gateway, [gateway.signal(change)], 1, "Signalling", good, wait, as_json)


def retry(
    ids: Ids = None,
    states: States = None,
    codes: Codes = None,
    since: Since = None,
    source: Source = None,
    wait: Wait = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Run failed, cancelled or stuck documents again, with today's settings. Nothing is converted twice."""
    with opened(config) as resources:
        start_logging(resources)
        chosen = _choose(resources, ids, selection_of(states, codes, since), source, ("failed", "cancelled", "stuck"))
        remark = "is already completed, so there is nothing to retry. `docsaga reconvert` converts it again."
        changes = [RetryDocument(each) for each in chosen]
        _change(resources, changes, "Retrying", ("completed",), wait, as_json, if_completed=remark)


def reconvert(
    ids: Ids = None,
    outdated: Annotated[
        bool, typer.Option("--outdated", help="Only documents whose converter, conversion settings or steps are old.")
    ] = False,
    states: States = None,
    codes: Codes = None,
    since: Since = None,
    source: Source = None,
    wait: Wait = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Make a new revision with today's converter, settings and steps. It replaces the old one under the same key."""
    selection = selection_of(states, codes, since)
    with opened(config) as resources:
        start_logging(resources)
        selection = narrowed(resources, selection, None, outdated=outdated and not ids)
        chosen = _choose(resources, ids, selection, source, _NOT_DELETED if selection.outdated else ("completed",))
        changes = [ReconvertDocument(each, outdated) for each in chosen]
        _change(resources, changes, "Reconverting", ("completed",), wait, as_json, if_completed="is up to date.")


def cancel(
    ids: Ids = None,
    states: States = None,
    codes: Codes = None,
    since: Since = None,
    source: Source = None,
    wait: Wait = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Stop documents that are running or waiting, and undo what they have delivered."""
    with opened(config) as resources:
        start_logging(resources)
        chosen = _choose(resources, ids, selection_of(states, codes, since), source, (*_UNFINISHED, "stuck"))
        changes = [CancelDocument(each) for each in chosen]
        _change(resources, changes, "Cancelling", ("cancelled", "failed", "deleted"), wait, as_json)


def delete(
    ids: Ids = None,
    states: States = None,
    codes: Codes = None,
    since: Since = None,
    source: Source = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Then remove their events and names too, even if they were deleted before.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Confirm deleting everything that is selected.")] = False,
    wait: Wait = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Erase documents from the working store and from every destination. Your own files are not touched."""
    selection = selection_of(states, codes, since)
    # Whoever clears failures away does not mean output that an earlier run delivered.
    failures_only = not ids and bool(selection.states or selection.codes) and "completed" not in selection.states
    with opened(config) as resources:
        start_logging(resources)
        chosen = _choose(resources, ids, selection, source, (*_NOT_DELETED, "deleted") if forget else _NOT_DELETED)
        if failures_only and chosen:
            chosen = _without_delivered(resources, chosen, as_json)
        if chosen and not ids and not yes:
            shown = resources.reader.statuses(chosen if as_json else chosen[:_MAX_PREVIEWED])
            for status in shown.values():
                output.say_document(status.summary, as_json=as_json)
            more = f", of which {len(shown)} are shown" if len(shown) < len(chosen) else ""
            verb = "erase and forget" if forget else "erase"
            raise UsageError(f"This would {verb} {counted(len(chosen), 'document')}{more}. Add --yes to do it.")
        changes = [DeleteDocument(each, failures_only, forget) for each in chosen]
        if forget and chosen:
            _forget(resources, changes, as_json)
            return
        _warn_of_mirrors(resources, chosen, as_json)
        _change(resources, changes, "Deleting", ("deleted",), wait, as_json)


def _forget(resources: Resources, changes: Sequence[DeleteDocument], as_json: bool) -> None:
    """It always waits, since nothing can be asked about a document afterwards."""
    from docsaga.client.outcomes import outcomes
    from docsaga.client.relatives import beyond_reach

    forgotten = 0
    with open_gateway(resources) as gateway, Bar("Forgetting", len(changes)) as bar:
        notices = beyond_reach(gateway.queries, [each.id for each in changes], with_paths=True)
        for outcome in outcomes(gateway.dispatcher, gateway.change(changes), wait=True):
            if isinstance(outcome, Summary):
                forgotten += outcome.is_forgotten
                outcome = replace(outcome, warnings=[*outcome.warnings, *notices[outcome.id]])
            if outcome is not None:
                with bar.out_of_the_way():
                    _say(outcome, None, as_json)
            bar.update(outcome is not None)
    finish_vacuum(resources)
    if left := len(changes) - forgotten:
        raise CheckFailedError(
            f"{counted(left, 'document is', 'documents are')} not forgotten. Fix the cause, then run this again."
        )


def _choose(
    resources: Resources, ids: list[str] | None, selection: Selection, source: str | None, usual_states: Sequence[str]
) -> list[str]:
    selection = narrowed(resources, selection, source, outdated=False)
    if not ids and selection == Selection():
        raise UsageError("Name the documents by id, or select them with --state, --code, --since or --source.")
    named = list(dict.fromkeys(resolve(resources, each, must_be_one=True) for each in ids or ()))
    if selection == Selection() or not resources.has_log:
        return named
    selected = resources.reader.ids(selection._replace(states=selection.states or usual_states))
    return sorted(set(named).intersection(selected)) if named else selected


def _warn_of_mirrors(resources: Resources, chosen: list[str], as_json: bool) -> None:
    if count := count_mirrored(resources.database, chosen) if chosen else 0:
        remark = "The next pass of `sync` brings a mirrored document back, unless its file is removed or excluded."
        output.note(f"{counted(count, 'document is', 'documents are')} mirrored. {remark}", as_json=as_json)


def _without_delivered(resources: Resources, chosen: list[str], as_json: bool) -> list[str]:
    with open_gateway(resources) as gateway:
        delivered = gateway.queries.delivered(chosen)
    if delivered:
        named = ", ".join(sorted(delivered)[:5]) + (" and more" if len(delivered) > 5 else "")
        who = counted(len(delivered), "document")
        output.note(f"Skipped {who} with earlier output: {named}. Name one to delete it.", as_json=as_json)
    return [each for each in chosen if each not in delivered]


def _change(
    resources: Resources,
    changes: Sequence[Change],
    title: str,
    good: Sequence[str],
    wait: bool,
    as_json: bool,
    *,
    if_completed: str | None = None,
) -> None:
    if not changes:
        output.note("No document matches the selection.", as_json=as_json)
        return
    with open_gateway(resources) as gateway:
        _follow(gateway, gateway.change(changes), len(changes), title, good, wait, as_json, if_completed=if_completed)


def _follow(
    gateway: "Gateway",
    answers: Iterable["Answer"],
    total: int,
    title: str,
    good: Sequence[str],
    wait: bool,
    as_json: bool,
    *,
    if_completed: str | None = None,
) -> None:
    """Prints each outcome. `if_completed` is said of a completed document that the request leaves as it is."""
    from docsaga.client.outcomes import outcomes

    unchanged: set[str] = set()

    def noted(answers: Iterable["Answer"]) -> Iterator["Answer"]:
        for answer in answers:
            unchanged.update(() if answer.changed else [answer.id])
            yield answer

    succeeded = True
    with Bar(title, total) as bar:
        for outcome in outcomes(gateway.dispatcher, noted(answers), wait=wait):
            if outcome is not None:
                with bar.out_of_the_way():
                    _say(
                        outcome,
                        if_completed if isinstance(outcome, Summary) and outcome.id in unchanged else None,
                        as_json,
                    )
                succeeded &= isinstance(outcome, Summary) and outcome.state in (*good, *_UNFINISHED)
            bar.update(outcome is not None)
    if gateway.dispatcher.service:
        wait_for_notifications(gateway, as_json=as_json)
    if not succeeded:
        raise typer.Exit(1)


def _say(outcome: Summary | Problem, if_completed: str | None, as_json: bool) -> None:
    if isinstance(outcome, Problem):
        output.complain(outcome.message)
        return
    is_remarked = if_completed and outcome.state == "completed"
    if is_remarked:
        output.note(f"{outcome.id} {if_completed}", as_json=as_json)
    if as_json or not is_remarked:
        output.say_document(outcome, as_json=as_json)
