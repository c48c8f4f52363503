"""`verify`, `backup`, `migrate` and `doctor`."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from docsaga.cli import output
from docsaga.cli.gateway import open_gateway
from docsaga.cli.options import Config, Ids, Json, opened, start_logging
from docsaga.cli.output import Styled
from docsaga.cli.progress import Bar
from docsaga.client.ids import resolve
from docsaga.events.log.reading import Selection, chunks
from docsaga.reports.terminal import counted

if TYPE_CHECKING:
    from docsaga.client.requests import Gateway
    from docsaga.maintenance.verifier import Finding

_VERIFY_THREADS = 8


def verify(
    ids: Ids = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Restore and remove output, but only docsaga's own.")
    ] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Compare sizes, without reading the objects.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Compare the destinations, the working store and the record with the log."""
    with opened(config) as resources:
        start_logging(resources)
        from docsaga.maintenance.strays import find_strays
        from docsaga.maintenance.verifier import Verifier

        chosen = [resolve(resources, each, must_be_one=repair) for each in ids or ()]
        chosen = chosen or (resources.reader.ids(Selection()) if resources.has_log else [])
        tally: Counter[str] = Counter()
        with ExitStack() as stack:
            gateway = stack.enter_context(open_gateway(resources)) if chosen else None
            bar = stack.enter_context(Bar("Verifying", len(chosen)))
            threads = stack.enter_context(ThreadPoolExecutor(_VERIFY_THREADS))
            for chunk in chunks(chosen, 100):
                verifier, states = (
                    Verifier(resources, quick=quick, omissions=repair),
                    resources.load_all(chunk, whole=True),
                )
                results = list(threads.map(verifier.verify, states, states.values()))
                findings = [finding for result in results for finding in result or ()]
                if gateway and repair:
                    _repair(gateway, findings, quick)
                tally.update(busy=results.count(None), faults=sum(each.is_fault for each in findings))
                tally.update(repaired=sum(each.repaired for each in findings))
                with bar.out_of_the_way():
                    for finding in findings:
                        _say_finding(finding, as_json)
                bar.update(len(chunk))
        for finding in find_strays(resources) if resources.has_log and not ids else ():
            tally.update(faults=1)
            _say_finding(finding, as_json)
    verdict = counted(tally["faults"], "fault") if tally["faults"] else "no problems found"
    output.note(
        f"Verified {counted(len(chosen) - tally['busy'], 'document')}: {verdict}."
        + (f" Repaired {tally['repaired']:,}." if tally["repaired"] else "")
        + (" `docsaga verify --repair` fixes what it can." if tally["faults"] and not repair else "")
        + (f" Skipped {tally['busy']:,} in progress." if tally["busy"] else ""),
        as_json=as_json,
    )
    if tally["faults"]:
        raise typer.Exit(1)


def _repair(gateway: "Gateway", findings: "list[Finding]", quick: bool) -> None:
    from docsaga.client.outcomes import StalledError, outcomes
    from docsaga.client.places import set_up_if_removed
    from docsaga.maintenance.verifier import Verifier, remedies

    faults: dict[str, list[Finding]] = {}
    for finding in (each for each in findings if each.is_fault or each.kind == "omitted"):
        faults.setdefault(finding.id, []).append(finding)
    # A place that is away would only make its repairs wait.
    away = {each.location for each in findings if each.kind == "unreachable" and each.location}
    away -= set_up_if_removed(gateway.resources, away)
    requests = [
        request
        for saga_id, found in faults.items()
        for request in remedies(saga_id, [each for each in found if each.location not in away])
    ]
    try:
        list(outcomes(gateway.dispatcher, gateway.request(requests), wait=True))
    except StalledError as stall:
        output.complain(str(stall))
    verifier = Verifier(gateway.resources, quick=quick, omissions=True)
    states = gateway.resources.load_all(faults, whole=True)
    for saga_id, found in faults.items():
        after = verifier.verify(saga_id, states[saga_id])
        left = {(each.where, each.key, each.message) for each in (found if after is None else after)}
        for finding in found:
            finding.repaired = (finding.where, finding.key, finding.message) not in left
            if not finding.repaired and finding.kind in ("missing", "altered") and after is not None:
                finding.message += (
                    " It cannot be restored while a newer revision waits, without its working copy, over someone "
                    "else's file, or in a mirror that was removed. Resolve that, and `run` or `sync` again."
                )


def _say_finding(finding: "Finding", as_json: bool) -> None:
    if as_json:
        output.say_json(finding)
        return
    kind = Styled(f"{finding.kind:12}", "red" if finding.is_fault else "yellow")
    mended = Styled(" Repaired." if finding.repaired else "", "green")
    output.say(kind, f"{finding.key or finding.id} in {finding.where}. {finding.message}", mended)


def backup(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Copy the log and the working store to a folder. Documents may be in flight."""
    from docsaga.maintenance.backup import back_up

    with opened(config) as resources:
        start_logging(resources)
        made = back_up(resources, folder.absolute())
    if as_json:
        output.say_json(made._asdict())
    else:
        objects = counted(made.objects, "object")
        output.say(f"Backed up the log and {objects} of the working store to {folder} ({made.bytes / 2**20:,.1f} MiB).")


def migrate(config: Config = None) -> None:
    """Make the log, or bring it up to this release."""
    from docsaga.migrations import runner

    with opened(config) as resources:
        database = resources.unchecked_database
        before, now = runner.migrate(database), runner.REVISIONS[-1]
    change = "was already at" if before == now else f"went from revision {before} to" if before else "was made at"
    output.say(f"The log at {database} {change} revision {now}.")


def doctor(as_json: Json = False, config: Config = None) -> None:
    """Try every configured service, and say what to fix."""
    from docsaga.wiring.logs import configure_logs

    well = True
    with opened(config) as resources:
        configure_logs(resources.settings.log_level or "error", service=False)
        from docsaga.maintenance.doctor import examine

        for diagnosis in examine(resources):
            well &= diagnosis.well
            if as_json:
                output.say_json(diagnosis._asdict())
            else:
                mark = Styled("ok    ", "green") if diagnosis.well else Styled("FAIL  ", "red")
                output.say(mark, Styled(f"{diagnosis.subject:24}", "bold"), " ", diagnosis.message)
    if not well:
        raise typer.Exit(1)
