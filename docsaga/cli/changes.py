"""`retry`, `cancel` and `delete`."""

import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from docsaga.cli import output
from docsaga.cli.options import Codes, Config, Ids, Json, Since, States, opened, resolve, selection_of, start_logging
from docsaga.cli.progress import Bar
from docsaga.errors import UsageError
from docsaga.events.log.reading import Selection, chunks
from docsaga.events.requests import Cancel, Delete, Request, RetryRun, RewriteRecord
from docsaga.events.summary import IN_FLIGHT, Summary
from docsaga.events.values import Problem
from docsaga.reports.terminal import counted
from docsaga.settings.catalog import BULK_FROM
from docsaga.wiring.resources import Resources

Wait = Annotated[bool, typer.Option("--wait", help="If another process does the work, wait until it is done.")]

_BRIEF_WAIT_SECONDS = 3
_MOST_PREVIEWED = 20


def retry(
    ids: Ids = None,
    states: States = None,
    codes: Codes = None,
    since: Since = None,
    wait: Wait = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Run failed, cancelled or stuck documents again, with today's settings. Nothing is converted twice."""
    with opened(config) as resources:
        chosen = _choose(resources, ids, selection_of(states, codes, since), ("failed", "cancelled", "stuck"))
        plans = resources.catalog.plans_for_retry(bulk=len(chosen) >= BULK_FROM)
        requests = [RetryRun(saga_id=each, request_id=_new_id(), plans=plans) for each in chosen]
        _change(resources, requests, "Retrying", ("completed",), wait, as_json)


def cancel(
    ids: Ids = None,
    states: States = None,
    codes: Codes = None,
    since: Since = None,
    wait: Wait = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Stop documents that are in flight, and undo what they have delivered."""
    with opened(config) as resources:
        chosen = _choose(resources, ids, selection_of(states, codes, since), (*IN_FLIGHT, "stuck"))
        requests = [Cancel(saga_id=each, request_id=_new_id()) for each in chosen]
        _change(resources, requests, "Cancelling", ("cancelled", "failed", "deleted"), wait, as_json)


def delete(
    ids: Ids = None,
    states: States = None,
    codes: Codes = None,
    since: Since = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Really delete all that the selection finds.")] = False,
    wait: Wait = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Erase documents from the working store and from every destination. Your own files are not touched."""
    with opened(config) as resources:
        everything = (*IN_FLIGHT, "completed", "failed", "cancelled", "stuck")
        chosen = _choose(resources, ids, selection_of(states, codes, since), everything)
        if chosen and not ids and not yes:
            shown = resources.reader.statuses(chosen if as_json else chosen[:_MOST_PREVIEWED])
            for status in shown.values():
                output.say_document(status.summary, as_json=as_json)
            more = f", of which {len(shown)} are shown" if len(shown) < len(chosen) else ""
            raise UsageError(f"This would erase {counted(len(chosen), 'document')}{more}. Add --yes to do it.")
        requests = [Delete(saga_id=each, request_id=_new_id()) for each in chosen]
        _change(resources, requests, "Deleting", ("deleted",), wait, as_json)


def _new_id() -> str:
    return f"cli-{uuid.uuid4().hex[:16]}"


def _choose(
    resources: Resources, ids: list[str] | None, selection: Selection, usual_states: Sequence[str]
) -> list[str]:
    if not ids and selection == Selection():
        raise UsageError("Name the documents by id, or select them with --state, --code or --since.")
    named = list(dict.fromkeys(resolve(resources, each) for each in ids or ()))
    if selection == Selection() or not resources.has_log:
        return named
    selected = resources.reader.ids(selection._replace(states=selection.states or usual_states))
    return sorted(set(named).intersection(selected)) if named else selected


def _change(
    resources: Resources, requests: Sequence[Request], title: str, good: Sequence[str], wait: bool, as_json: bool
) -> None:
    start_logging(resources)
    if not requests:
        output.note("No document fits the selection.", as_json=as_json)
        return
    well = True
    with Bar(title, len(requests)) as bar:
        for news in carry_out(resources, requests, wait=wait):
            if news is not None:
                with bar.out_of_the_way():
                    if isinstance(news, Problem):
                        output.complain(news.message)
                    else:
                        output.say_document(news, as_json=as_json)
                well &= isinstance(news, Summary) and news.state in (*good, *IN_FLIGHT)
            bar.update(news is not None)
    if not well:
        raise typer.Exit(1)


def carry_out(resources: Resources, requests: Sequence[Request], *, wait: bool) -> Iterator[Summary | Problem | None]:
    """Gives each request's refusal or outcome, and None after each look."""
    from docsaga.coordinator.documents.requests import judge
    from docsaga.wiring.desk import Desk
    from docsaga.wiring.following import Follower, StalledError

    with Desk(resources, resumes_all=False) as desk:
        follower = Follower(desk)
        for chunk in chunks(requests, 200):
            # The log keeps even a request that changes nothing, so those are not sent.
            sagas = [resources.load(request.saga_id) for request in chunk]
            verdicts = [(request, judge(saga, request, 0)) for request, saga in zip(chunk, sagas, strict=True)]
            desk.serve_folders(
                {stage.destination for saga in sagas for stage in saga.stages.values() if stage.destination}
            )
            yield from (verdict for _, verdict in verdicts if isinstance(verdict, Problem))
            allowed = [request for request, verdict in verdicts if not isinstance(verdict, Problem)]
            needed = [request for request, verdict in verdicts if _is_needed(request, verdict)]
            refusals = desk.send(needed) if needed else {}
            yield from refusals.values()
            accepted = [each.saga_id for each in allowed if (each.saga_id, each.request_id) not in refusals]
            desk.adopt(accepted)
            follower.add(accepted)
        leave_at = time.monotonic() + _BRIEF_WAIT_SECONDS
        try:
            while follower.pending and (wait or desk.is_working or time.monotonic() < leave_at):
                yield from (status.summary for status in follower.collect())
                yield None
                if follower.pending:
                    follower.wait()
        except StalledError:
            yield from (status.summary for status in resources.reader.statuses(follower.pending).values())
            raise
        yield from (status.summary for status in resources.reader.statuses(follower.pending).values())


def _is_needed(request: Request, verdict: object) -> bool:
    return not isinstance(verdict, Problem) and (bool(verdict) or isinstance(request, RewriteRecord))
