"""`results`."""

import json
from typing import Annotated

import typer

from docsaga.cli.history import Id
from docsaga.cli.options import Config, Json, opened
from docsaga.client.ids import resolve
from docsaga.errors import UsageError
from docsaga.events.values import revision_of


def results(
    saga_id: Id,
    step: Annotated[str | None, typer.Argument(metavar="[STEP]", help="By default, every step of yours.")] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Print the JSON that your own steps returned for a document."""
    from docsaga.client.histories import History
    from docsaga.reports.results import read_results

    with opened(config) as resources:
        document_id = resolve(resources, saga_id)
        history = History(document_id, resources.reader.events(document_id)).of_revision(revision_of(saga_id))
        found = read_results(resources, history.state)
    if step is not None and step not in found:
        raise UsageError(f"Step {step!r} has no result here. Those that have: {', '.join(found) or 'none'}.")
    # Escaped to ASCII, since a result may hold anything and this may be a terminal.
    print(json.dumps(found if step is None else found[step], indent=None if as_json else 2))
