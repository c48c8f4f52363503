"""`prune`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from docsaga.cli import output
from docsaga.cli.gateway import finish_vacuum, open_gateway
from docsaga.cli.options import Config, Json, States, opened, seconds_of, selection_of, start_logging
from docsaga.cli.progress import Bar
from docsaga.errors import UsageError
from docsaga.events.log.vacuum import is_vacuum_due, is_worth_a_vacuum
from docsaga.events.replies import PRESENCE_SECONDS
from docsaga.events.requests import Request
from docsaga.events.summary import Summary
from docsaga.reports.terminal import counted

if TYPE_CHECKING:
    from docsaga.client.requests import Gateway


def prune(
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Drop the working copies of documents unchanged for 12h or 30d.")
    ] = None,
    history: Annotated[
        str | None, typer.Option(metavar="AGE", help="Remove the events that are older than this, for good.")
    ] = None,
    states: States = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Drop old working copies, or old events. Output stays. With neither option, apply \\[retention]."""
    given = (("working_copies", older_than, "--older-than"), ("history", history, "--history"))
    ages = {name: seconds_of(age, option) for name, age, option in given if age is not None}
    if states and older_than is None:
        raise UsageError("--state selects whose working copies are dropped, so it needs --older-than.")
    chosen_states = selection_of(states, None, None).states
    done: Counter[str] = Counter()
    with opened(config) as resources:
        start_logging(resources)
        ages = ages or resources.settings.retention.seconds()
        is_due = resources.has_log and is_vacuum_due(resources.database)
        if resources.has_log:
            with open_gateway(resources) as gateway:
                _prune(gateway, ages, chosen_states, done)
        if not (ages or is_due or done["backlogs"]):
            raise UsageError("Give --older-than or --history an age such as 30d, or add [retention] to the settings.")
        _report(ages, done, as_json)
        finish_vacuum(resources)


def _prune(gateway: "Gateway", ages: dict[str, float], states: Sequence[str], done: Counter[str]) -> None:
    from docsaga.maintenance import retention
    from docsaga.maintenance.places import expire_fences
    from docsaga.wiring.process import system_user
    from docsaga.wiring.removed_webhooks import unsubscriptions

    resources = gateway.resources
    done["backlogs"] = len(_see_through(gateway, unsubscriptions(resources, 3 * PRESENCE_SECONDS), "Ending backlogs"))
    if (seconds := ages.get("working_copies")) is not None:
        ended = _see_through(
            gateway, retention.copies_to_drop(gateway, seconds, states or retention.FINISHED), "Pruning"
        )
        done.update(pruned=len(ended), undelivered=sum(each.state != "completed" for each in ended))
        done["strays"] = retention.erase_orphans(resources, seconds)
    if (seconds := ages.get("history")) is not None:
        with Bar("Pruning history", None) as bar:
            for removed in retention.prune_history(resources, seconds, system_user()):
                done.update(histories=len(removed), events=sum(removed.values()))
                bar.update(len(removed))
        if done["events"] or is_worth_a_vacuum(resources.database):
            retention.schedule_vacuum(resources)
    expire_fences(resources)
    # Last, since it may have to wait for a destination.
    if (seconds := ages.get("deleted")) is not None:
        ended = _see_through(gateway, retention.documents_to_forget(gateway, seconds), "Forgetting")
        done["forgotten"] = sum(each.is_forgotten for each in ended)


def _see_through(gateway: "Gateway", requests: Sequence[Request], title: str) -> list[Summary]:
    from docsaga.client.outcomes import outcomes

    ended = []
    with Bar(title, len(requests)) as bar:
        for outcome in outcomes(gateway.dispatcher, gateway.request(requests), wait=True) if requests else ():
            ended += [outcome] if isinstance(outcome, Summary) else []
            bar.update(outcome is not None)
    return ended


def _report(ages: dict[str, float], done: Counter[str], as_json: bool) -> None:
    if as_json:
        names = {"working_copies": ("pruned", "strays"), "history": ("events", "histories"), "deleted": ("forgotten",)}
        output.say_json({name: done[name] for age in ages for name in names[age]})
        return
    if "working_copies" in ages:
        output.say(f"Dropped the working copies of {counted(done['pruned'], 'document')}.")
    if done["undelivered"]:
        output.say(
            f"{done['undelivered']:,} of them had failed or been cancelled. To try those again, submit their files."
        )
    if done["strays"]:
        output.say(f"Dropped {counted(done['strays'], 'copy', 'copies')} whose submission was never accepted.")
    if "history" in ages:
        output.say(f"Removed {counted(done['events'], 'event')} of {counted(done['histories'], 'document')}.")
    if "deleted" in ages:
        output.say(f"Forgot {counted(done['forgotten'], 'deleted document')}.")
    if done["backlogs"]:
        output.say(f"Gave up the notifications of {counted(done['backlogs'], 'document')} to removed webhooks.")
