"""One pass that a person or a program asks for: which mirrors it serves, the pass, and its dry run."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from docsaga.client.gateway import Gateway
from docsaga.client.preconditions import require_pipeline
from docsaga.client.sync.job import Change, Policy
from docsaga.client.sync.mirror import Mirror, mirrors_for
from docsaga.client.sync.passes import Sync
from docsaga.client.sync.survey import dry_run, foreseen
from docsaga.client.sync.tally import Tally
from docsaga.errors import CheckFailedError, UsageError
from docsaga.participants.errors import WorkError
from docsaga.wiring.resources import Resources


class PassOptions(NamedTuple):
    checksum: bool
    reconvert: bool
    take_over: bool
    max_delete: int | None


def mirrors_to_sync(
    resources: Resources, source: str | None, to: Sequence[str], exclude: Sequence[str], include: Sequence[str]
) -> list[Mirror]:
    mirrors = mirrors_for(resources, source, to, exclude, include)
    if not mirrors:
        raise UsageError("Name a source, as in `docsaga sync drive --to mirror`, or add [sync.NAME] to the settings.")
    for mirror in mirrors:
        require_pipeline(resources, mirror.pipeline)
    return mirrors


def scanned(gateway: Gateway, mirror: Mirror, options: PassOptions) -> Sync:
    sync = Sync(gateway, mirror, Policy(reconverts=options.reconvert), max_delete=options.max_delete)
    sync.scan(checksum=options.checksum, take_over=options.take_over)
    return sync


def pass_over(gateway: Gateway, mirror: Mirror, options: PassOptions) -> Iterator[Change | Tally | None]:
    """Gives each change, None after each look, and at last the tally."""
    sync = scanned(gateway, mirror, options)
    yield None
    yield from sync.work()
    yield sync.finish()[0]


def rehearse(resources: Resources, mirror: Mirror, options: PassOptions) -> Iterator[Change | Tally]:
    """Gives what a pass would change, and at last the tally."""
    tally = Tally()
    try:
        found, changes = dry_run(
            resources, mirror, checksum=options.checksum, take_over=options.take_over, reconvert=options.reconvert
        )
        tally.note(found, 0, options.max_delete)
        removals = () if tally.held_back else (foreseen(resources, each, True) for each in found.differences.removals)
        for change in (*changes, *removals):
            tally.count(change)
            yield change
    except (WorkError, CheckFailedError) as error:
        tally.troubles.append(str(error))
    tally.without_output = {path: each for path, each in tally.without_output.items() if each.error}
    yield tally
