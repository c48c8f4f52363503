"""`sync`."""

import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from docsaga.cli import output
from docsaga.cli.gateway import wait_for_notifications
from docsaga.cli.options import Config, Exclude, Include, Json, Restricted, To, opened, start_logging
from docsaga.cli.output import Styled
from docsaga.cli.progress import Bar
from docsaga.cli.report import Report, report_pattern, require_writable, row_of, write_report
from docsaga.errors import UsageError
from docsaga.events.log.database import LogUnavailableError
from docsaga.reports.sources import differences

if TYPE_CHECKING:
    from docsaga.client.requests import Gateway
    from docsaga.mirror.passes import Change, Pass, Update
    from docsaga.mirror.reconciler import Reconciler
    from docsaga.wiring.resources import Resources

_STYLES = {"added": "green", "updated": "cyan", "removed": "yellow", "failed": "red", "waiting": "magenta"}


def sync(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]",
            help="A folder, NAME:prefix, rclone:REMOTE:PATH, or a \\[sync.NAME]. By default, all of those.",
        ),
    ] = None,
    to: To = None,
    exclude: Exclude = None,
    include: Include = None,
    restricted: Restricted = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and follow changes as they happen.")] = False,
    max_delete: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Allow up to this many removals, however large a share that is."),
    ] = None,
    checksum: Annotated[
        bool, typer.Option("--checksum", help="Read every file, and all output, changed or not.")
    ] = False,
    reconvert: Annotated[
        bool, typer.Option("--reconvert", help="Also reconvert outdated documents, from the source.")
    ] = False,
    take_over: Annotated[
        bool,
        typer.Option(
            "--take-over", help="Continue a mirror whose source has moved or been closed, or whose home is lost."
        ),
    ] = False,
    report: Report = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Keep a Markdown mirror of a folder, a bucket or a cloud drive current: add, replace and remove."""
    if watch and (dry_run or reconvert):
        raise UsageError("--watch cannot be combined with --dry-run or --reconvert.")
    require_writable(report)
    with _exit_3_if_the_log_is_away(), opened(config) as resources:
        # On a terminal, someone is reading what the watch prints.
        start_logging(resources, service=watch and not sys.stderr.isatty())
        from docsaga.client.requests import Gateway
        from docsaga.coordinator.mirrors.facts import WATCH, Policy
        from docsaga.maintenance.retention import Retention
        from docsaga.mirror.mirrors import mirrors_to_sync
        from docsaga.mirror.reconciler import FirstScan, Reconciler
        from docsaga.telemetry.instrument import instrument

        mirrors = mirrors_to_sync(
            resources, source, to or (), exclude or (), include or (), report_pattern(report), restricted=restricted
        )
        policy = (WATCH if watch else Policy())._replace(max_delete=max_delete, reconverts=reconvert)
        printer = _Printer(resources, as_json, names_sources=len(mirrors) > 1, is_dry=dry_run, report=report)
        gateway = None
        if not dry_run:
            resources.require_own_broker()
            if watch:
                resources.wait_for_log()
            gateway = Gateway(resources, resumes_all=True, interactive=True)
            gateway.dispatcher.on_serve.append(lambda service: instrument(service, coordinates=True))
        with gateway or nullcontext():
            reconcilers = [
                Reconciler(resources, gateway, each, policy, FirstScan(checksum, take_over)) for each in mirrors
            ]
            if watch and gateway:
                _watch(gateway, reconcilers, printer)
            for each in reconcilers:
                _run_once(each, printer)
            if gateway:
                Retention(gateway).apply_once()
                wait_for_notifications(gateway, as_json=as_json)
        raise typer.Exit(printer.exit_status)


@contextmanager
def _exit_3_if_the_log_is_away() -> Iterator[None]:
    try:
        yield
    except LogUnavailableError as error:
        output.complain(str(error))
        raise typer.Exit(3) from None


def _run_once(reconciler: "Reconciler", printer: "_Printer") -> None:
    from docsaga.mirror.watch import run_once

    with Bar("Syncing", None) as bar:
        for update in run_once(reconciler):
            if update:
                with bar.out_of_the_way():
                    printer.say(update)
            else:
                bar.count_down(reconciler.dirty)


def _watch(gateway: "Gateway", reconcilers: "list[Reconciler]", printer: "_Printer") -> None:
    """Until it is interrupted. Each mirror has a thread, and this one prints."""
    from docsaga.maintenance.retention import Retention
    from docsaga.mirror.watch import watch

    updates: queue.SimpleQueue[Update | Exception] = queue.SimpleQueue()
    stopping = threading.Event()

    def follow(reconciler: "Reconciler") -> None:
        try:
            for each in watch(reconciler, stopping):
                updates.put(each)
        except Exception as error:
            updates.put(error)

    threads = [threading.Thread(target=follow, args=(each,), daemon=True) for each in reconcilers]
    try:
        for thread in threads:
            thread.start()
        Retention(gateway, stopping).start()
        while True:
            if isinstance(update := updates.get(), Exception):
                raise update
            if update:
                with suppress(LogUnavailableError):
                    printer.say(update)
    finally:
        stopping.set()
        for thread in threads:
            thread.join(5)


class _Printer:
    def __init__(
        self, resources: "Resources", as_json: bool, *, names_sources: bool, is_dry: bool, report: Path | None
    ) -> None:
        self.exit_status = 0
        self._resources, self._as_json, self._names_sources = resources, as_json, names_sources
        self._is_dry, self._report = is_dry, report
        self._passes: dict[str, Pass] = {}

    def say(self, update: "Change | Pass") -> None:
        if isinstance(update, tuple):
            self._say_change(update)
            return
        self.exit_status = max(self.exit_status, update.exit_status)
        self._passes[update.mirror.name] = update
        if update.is_news:
            self._say_pass(update)
        if self._report:
            rows = (
                row_of(f"{name}:" if self._names_sources else "", difference)
                for name, each in self._passes.items()
                for difference in (differences(self._resources, each.files, with_skipped=True) if each.files else ())
            )
            write_report(self._report, list(rows))

    def _say_change(self, change: "Change") -> None:
        summary = change.summary
        if self._as_json:
            output.say_json(change.as_file_change())
            return
        is_waiting = summary.state == "waiting" and not self._is_dry
        word = "failed" if change.has_failed else "waiting" if is_waiting else change.kind
        output.say(Styled(f"{word:9}", _STYLES[word]), change.path)
        if change.reason:
            output.say(" " * 9, change.reason)
        if summary.error and change.has_failed:
            is_kept = summary.outputs and change.kind != "removed" and not change.reason
            is_kept = is_kept and summary.error.code != "encrypted"
            kept = " Its last good output is kept." if is_kept else ""
            output.say(" " * 9, Styled(f"{summary.error.code}: ", "red"), summary.error.message + kept)
        for warning in () if self._is_dry else summary.warnings:
            output.say(" " * 9, Styled(f"{warning.code}: ", "yellow"), warning.message)
        for wait in summary.awaiting if is_waiting else ():
            output.say(" " * 9, output.describe_wait(summary, wait))

    def _say_pass(self, ended: "Pass") -> None:
        for remark in ended.remarks():
            output.note(remark, as_json=self._as_json)
        start = (f"{ended.mirror.name}: " if self._names_sources else "") + ("Dry run: " if self._is_dry else "")
        output.note(f"{start}{ended.record(0)}", as_json=self._as_json)
        for complaint in ended.complaints():
            output.complain(complaint)
