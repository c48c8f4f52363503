"""`relocate` and `reset`."""

from typing import Annotated

import typer

from docsaga.cli import output
from docsaga.cli.gateway import open_gateway
from docsaga.cli.options import Config, opened, start_logging
from docsaga.errors import UsageError
from docsaga.events.log.reading import Selection
from docsaga.events.plans import FOLDER
from docsaga.events.requests import DropDestination
from docsaga.reports.terminal import counted
from docsaga.settings import destinations
from docsaga.wiring.resources import Resources

_A_PLACE = "A folder, a configured destination, or a location as `status --json` shows it."


def relocate(
    old: Annotated[str, typer.Argument(metavar="OLD", help=_A_PLACE)],
    new: Annotated[str, typer.Argument(metavar="NEW", help=_A_PLACE)],
    force: Annotated[bool, typer.Option("--force", help="Even if NEW lacks the mark that OLD had.")] = False,
    config: Config = None,
) -> None:
    """Tell the log that a destination, or a folder that holds some, has moved. No file is moved."""
    with opened(config) as resources:
        start_logging(resources)
        from docsaga.maintenance import places

        source, target = _location(resources, old), _location(resources, new)
        if source == target:
            raise UsageError("OLD and NEW are the same place. Give OLD as the path or location that it had.")
        changed = places.move(resources, source, target, force=force) if resources.has_log else None
    if changed is None:
        raise UsageError(f"No document has anything in {source}. `docsaga status --json` shows the locations.")
    output.say(f"Updated the location of {counted(changed, 'document')} to {target}")


def reset(
    destination: Annotated[str, typer.Argument(metavar="DEST", help="A configured destination, else a folder.")],
    force: Annotated[
        bool, typer.Option("--force", help="Even if its drive is not mounted, or it was never used.")
    ] = False,
    config: Config = None,
) -> None:
    """Tell the log that a destination is gone for good. Mirrors that no longer name it drop it. Nothing is erased."""
    with opened(config) as resources:
        start_logging(resources)
        from docsaga.maintenance import places

        [site] = destinations.named(resources.settings, [destination])
        places.require_gone(resources, store := site.open(), force=force)
        dropped, busy = _drop_from_mirrors(resources, store.location)
        is_set_up = places.reset(resources, store, is_dropped=bool(dropped and not busy))
    if dropped:
        output.say(
            f"No mirror names {store.location} any longer, so it is dropped from {counted(dropped, 'document')}."
        )
    if is_set_up:
        output.say(f"{store.location} is set up. Documents that were waiting for it can continue.")
    if busy:
        output.say(
            f"{counted(busy, 'document has', 'documents have')} work to finish there. Run this again afterwards."
        )


def _drop_from_mirrors(resources: Resources, location: str) -> tuple[int, int]:
    """How many documents have dropped it, and how many could not yet."""
    from docsaga.mirror.mirrors import sources_without

    sources = sources_without(resources, location)
    ids = [saga_id for source in sources for saga_id in resources.reader.ids(Selection(source=source))]
    if not ids:
        return 0, 0
    with open_gateway(resources) as gateway:
        request_id = gateway.sender().request_id
        answers = list(
            gateway.request([DropDestination(saga_id=each, request_id=request_id, location=location) for each in ids])
        )
    return sum(each.changed and not each.refusal for each in answers), sum(bool(each.refusal) for each in answers)


def _location(resources: Resources, given: str) -> str:
    if not given:
        raise UsageError("OLD or NEW is empty. For the current folder, give a dot.")
    if "://" in given or given.startswith(FOLDER):
        return f"{given.rstrip('/')}/"
    known = destinations.configured(resources.settings)
    return (
        known[given] if given in resources.settings.destinations else destinations.folder(given)
    ).destination.location
