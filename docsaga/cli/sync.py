"""`sync`."""

import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from docsaga.cli import output
from docsaga.cli.deliver import Exclude, Include, To, wait_for_notifications
from docsaga.cli.options import Config, Json, opened, start_logging
from docsaga.cli.output import Styled
from docsaga.cli.progress import Bar
from docsaga.cli.report import Report, require_writable, with_report_excluded, write_report
from docsaga.client.preconditions import require_own_broker
from docsaga.errors import UsageError
from docsaga.events.log.database import LogUnavailableError
from docsaga.sources.selection import describe_skipped

if TYPE_CHECKING:
    from docsaga.client.sync.job import Change
    from docsaga.client.sync.mirror import Mirror
    from docsaga.client.sync.passes import Sync
    from docsaga.client.sync.tally import Tally

_STYLES = {"added": "green", "updated": "cyan", "removed": "yellow", "failed": "red", "waiting": "magenta"}


def sync(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="A folder, NAME:prefix, or a [sync.NAME]. By default, all of those."),
    ] = None,
    to: To = None,
    exclude: Exclude = None,
    include: Include = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and follow changes as they happen.")] = False,
    max_delete: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Allow up to this many removals, however large a share that is."),
    ] = None,
    checksum: Annotated[bool, typer.Option("--checksum", help="Read every file, whatever its size and time.")] = False,
    reconvert: Annotated[
        bool, typer.Option("--reconvert", help="Also reconvert outdated documents, from the source.")
    ] = False,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Continue a mirror whose source has moved or whose home is lost.")
    ] = False,
    report: Report = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Keep a Markdown mirror of a folder or a bucket current: add, replace and remove."""
    if watch and (dry_run or reconvert):
        raise UsageError("--watch cannot be combined with --dry-run or --reconvert.")
    require_writable(report)
    with _exit_3_if_the_log_is_away(), opened(config) as resources:
        start_logging(resources)
        from docsaga.client.gateway import Gateway
        from docsaga.client.sync.dry_run import preview
        from docsaga.client.sync.once import PassOptions, mirrors_to_sync, scanned
        from docsaga.client.sync.passes import Sync
        from docsaga.client.sync.tally import Tally
        from docsaga.client.sync.watching import WATCHING
        from docsaga.telemetry.instrument import instrument

        mirrors = mirrors_to_sync(resources, source, to or (), with_report_excluded(exclude, report), include or ())
        options = PassOptions(checksum, reconvert, take_over, max_delete)
        printer = _Printer(as_json, names_sources=len(mirrors) > 1, is_dry=dry_run, report=report)
        if dry_run:
            for mirror in mirrors:
                for update in preview(resources, mirror, options):
                    printer.end(mirror, update) if isinstance(update, Tally) else printer.say(update)
            raise typer.Exit(printer.exit_status)
        require_own_broker(resources)
        if watch:
            resources.wait_for_log()
        with Gateway(resources, resumes_all=True, interactive=True) as gateway:
            gateway.dispatcher.on_serve.append(lambda service: instrument(service, coordinates=True))
            if watch:
                syncs = [Sync(gateway, mirror, WATCHING, max_delete=max_delete) for mirror in mirrors]
                _watch(syncs, printer, checksum, take_over)
            for mirror in mirrors:
                each = scanned(gateway, mirror, options)
                with Bar("Syncing", each.pending) as bar:
                    for change in each.work():
                        if change and change.change:
                            with bar.out_of_the_way():
                                printer.say(change)
                        bar.update(change is not None)
                printer.end(each.mirror, each.finish()[0])
            wait_for_notifications(gateway, as_json=as_json)
        raise typer.Exit(printer.exit_status)


@contextmanager
def _exit_3_if_the_log_is_away() -> Iterator[None]:
    try:
        yield
    except LogUnavailableError as error:
        output.complain(str(error))
        raise typer.Exit(3) from None


def _watch(syncs: "list[Sync]", printer: "_Printer", checksum: bool, take_over: bool) -> None:
    """Until it is interrupted. Each mirror has a thread, and this one prints."""
    from docsaga.client.sync.job import Change
    from docsaga.client.sync.watching import watch

    updates: queue.SimpleQueue[tuple[Sync, Change | Tally | Exception]] = queue.SimpleQueue()
    stopping = threading.Event()

    def follow(sync: "Sync") -> None:
        try:
            for each in watch(sync, stopping, checksum=checksum, take_over=take_over):
                updates.put((sync, each))
        except Exception as error:
            updates.put((sync, error))

    threads = [threading.Thread(target=follow, args=(each,), daemon=True) for each in syncs]
    try:
        for thread in threads:
            thread.start()
        while True:
            origin, each = updates.get()
            if isinstance(each, Exception):
                raise each
            printer.say(each) if isinstance(each, Change) else printer.end(origin.mirror, each)
    finally:
        stopping.set()
        for thread in threads:
            thread.join(5)


class _Printer:
    def __init__(self, as_json: bool, *, names_sources: bool, is_dry: bool, report: "Path | None") -> None:
        self.exit_status = 0
        self._as_json, self._names_sources, self._is_dry, self._report = as_json, names_sources, is_dry, report
        self._scans: dict[str, Tally] = {}

    def say(self, change: "Change") -> None:
        summary = change.summary
        if change.change is None:
            return
        if self._as_json:
            from docsaga.client.sync.file_change import FileChange

            output.say_json(FileChange.of(summary, change.path, change.change))
            return
        is_waiting = summary.state == "waiting" and not self._is_dry
        word = "failed" if change.is_new_failure else "waiting" if is_waiting else change.change
        output.say(Styled(f"{word:9}", _STYLES[word]), change.path)
        if summary.error and change.is_new_failure:
            kept = " Its last good output is kept." if summary.outputs and change.change != "removed" else ""
            output.say(" " * 9, Styled(f"{summary.error.code}: ", "red"), summary.error.message + kept)
        for warning in () if self._is_dry else summary.warnings:
            output.say(" " * 9, Styled(f"{warning.code}: ", "yellow"), warning.message)
        for wait in summary.awaiting if is_waiting else ():
            output.say(" " * 9, output.describe_wait(summary, wait))

    def end(self, mirror: "Mirror", tally: "Tally") -> None:
        self.exit_status = max(self.exit_status, tally.exit_status)
        self._scans[mirror.name] = tally.last_scan or tally
        for remark in filter(None, (describe_skipped(tally.skipped_files.values()), *tally.remarks())):
            output.note(remark, as_json=self._as_json)
        start = (f"{mirror.name}: " if self._names_sources else "") + ("Dry run: " if self._is_dry else "")
        output.note(f"{start}{tally.record()}", as_json=self._as_json)
        for complaint in tally.complaints():
            output.complain(complaint)
        if self._report:
            starts = {name: f"{name}:" if self._names_sources else "" for name in self._scans}
            skipped = {
                starts[name] + path: why
                for name, each in self._scans.items()
                for path, why in each.skipped_files.items()
            }
            failed = {
                starts[name] + path: it
                for name, each in self._scans.items()
                for path, it in each.without_output.items()
            }
            write_report(self._report, skipped, failed)
