"""One pass that a person or a program asks for: which mirrors it serves, and the pass."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from docsaga.client.gateway import Gateway
from docsaga.client.preconditions import require_pipeline
from docsaga.client.sync.job import Change, Policy
from docsaga.client.sync.mirror import Mirror, mirrors_for
from docsaga.client.sync.passes import Sync
from docsaga.client.sync.tally import Tally
from docsaga.errors import UsageError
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


def run_pass(gateway: Gateway, mirror: Mirror, options: PassOptions) -> Iterator[Change | Tally | None]:
    """Gives each change, None after each look, and at last the tally."""
    sync = scanned(gateway, mirror, options)
    yield None
    yield from sync.work()
    yield sync.finish()[0]
