"""`verify`, `prune`, `migrate` and `doctor`."""

import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Annotated

import typer

from docsaga.cli import output
from docsaga.cli.changes import carry_out
from docsaga.cli.options import Config, Ids, Json, States, opened, resolve, seconds_of, selection_of, start_logging
from docsaga.cli.output import Styled
from docsaga.cli.progress import Bar
from docsaga.events.log.reading import Selection, chunks
from docsaga.events.requests import Prune, RewriteRecord
from docsaga.events.summary import Summary
from docsaga.reports.terminal import counted
from docsaga.wiring.resources import Resources

if TYPE_CHECKING:
    from docsaga.maintenance.verifying import Finding, Verifier

_VERIFY_THREADS = 8


def verify(
    ids: Ids = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Restore and remove, only keys that this log issued.")
    ] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Compare sizes, without reading the objects.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Hold the destinations, the working store and the record against the log."""
    from docsaga.maintenance.verifying import Verifier

    with opened(config) as resources:
        start_logging(resources)
        chosen = [resolve(resources, each) for each in ids or ()]
        chosen = chosen or (resources.reader.ids(Selection()) if resources.has_log else [])
        verifier = Verifier(resources, repair=repair, quick=quick)
        tally: Counter[str] = Counter()
        with Bar("Verifying", len(chosen)) as bar, ThreadPoolExecutor(_VERIFY_THREADS) as threads:
            for chunk in chunks(chosen, 100):
                results = list(threads.map(verifier.verify, chunk))
                findings = [finding for result in results for finding in result or ()]
                if repair:
                    _rewrite_records(resources, verifier, findings)
                tally.update(busy=results.count(None), faults=sum(each.is_fault for each in findings))
                tally.update(repaired=sum(each.repaired for each in findings))
                with bar.out_of_the_way():
                    for finding in findings:
                        _say_finding(finding, as_json)
                bar.update(len(chunk))
    verdict = counted(tally["faults"], "fault") if tally["faults"] else "all is as the log says"
    output.note(
        f"Verified {counted(len(chosen) - tally['busy'], 'document')}: {verdict}."
        + (f" Repaired {tally['repaired']:,}." if tally["repaired"] else "")
        + (" `docsaga verify --repair` mends what it can." if tally["faults"] and not repair else "")
        + (f" Passed over {tally['busy']:,} in flight." if tally["busy"] else ""),
        as_json=as_json,
    )
    if tally["faults"]:
        raise typer.Exit(1)


def _rewrite_records(resources: Resources, verifier: "Verifier", findings: "list[Finding]") -> None:
    wrong = list(dict.fromkeys(finding.id for finding in findings if finding.kind in ("record", "omitted")))
    if not wrong:
        return
    for _ in carry_out(
        resources, [RewriteRecord(saga_id=each, request_id=uuid.uuid4().hex) for each in wrong], wait=True
    ):
        pass
    left = {(finding.id, finding.message) for each in wrong for finding in verifier.verify(each) or ()}
    for finding in findings:
        if finding.kind in ("record", "omitted"):
            finding.repaired = (finding.id, finding.message) not in left


def _say_finding(finding: "Finding", as_json: bool) -> None:
    if as_json:
        output.say_json(finding)
        return
    kind = Styled(f"{finding.kind:12}", "red" if finding.is_fault else "yellow")
    mended = Styled(" Repaired." if finding.repaired else "", "green")
    output.say(kind, f"{finding.key or finding.id} in {finding.where}. {finding.message}", mended)


def prune(
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 12h or 30d, since the last change.")],
    states: States = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Drop the working copies of documents at rest. Deliveries stay; `retry` then needs the file again."""
    from docsaga.maintenance.orphans import erase_orphans

    seconds = seconds_of(older_than, "--older-than")
    selection = selection_of(states or ("completed", "failed", "cancelled"), None, None)
    pruned: Counter[str] = Counter()
    strays = 0
    with opened(config) as resources:
        start_logging(resources)
        if resources.has_log:
            rows = resources.reader.rows(resources.reader.ids(selection._replace(until=time.time() - seconds))).values()
            requests = [Prune(saga_id=row.id, request_id=uuid.uuid4().hex) for row in rows if row.submission]
            with Bar("Pruning", len(requests)) as bar:
                for news in carry_out(resources, requests, wait=True):
                    pruned.update([news.state] if isinstance(news, Summary) else [])
                    bar.update(news is not None)
            resources.working.check()
            strays = erase_orphans(resources, seconds)
    if as_json:
        output.say_json({"pruned": pruned.total(), "strays": strays})
        return
    output.say(f"Dropped the working copies of {counted(pruned.total(), 'document')}.")
    if undelivered := pruned.total() - pruned["completed"]:
        output.say(f"{undelivered:,} of them had failed or been cancelled. To try those again, submit their files.")
    if strays:
        output.say(f"Dropped {counted(strays, 'copy', 'copies')} whose submission was never accepted.")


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
    from docsaga.maintenance.doctor import examine
    from docsaga.wiring.logs import configure_logs

    well = True
    with opened(config) as resources:
        configure_logs(resources.settings.log_level or "error")
        for diagnosis in examine(resources):
            well &= diagnosis.well
            if as_json:
                output.say_json(diagnosis._asdict())
            else:
                mark = Styled("ok    ", "green") if diagnosis.well else Styled("FAIL  ", "red")
                output.say(mark, Styled(f"{diagnosis.subject:24}", "bold"), " ", diagnosis.message)
    if not well:
        raise typer.Exit(1)
