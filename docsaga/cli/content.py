"""`markdown` and `results`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from docsaga.cli.options import Config, Id, Json, opened
from docsaga.client.ids import named_revision, resolve
from docsaga.errors import UsageError
from docsaga.reports.terminal import printable
from docsaga.wiring.resources import Resources

if TYPE_CHECKING:
    from docsaga.client.history import History


def markdown(saga_id: Id, config: Config = None) -> None:
    """Print a document's Markdown. ID~N is revision N, which may be waiting to replace the delivered one."""
    with opened(config) as resources:
        content = _revision(resources, saga_id).content
        with content.open(resources, content.require_markdown()) as copy:
            text = copy.read()
    if sys.stdout.isatty():
        print(*map(printable, text.decode().expandtabs().splitlines()), sep="\n")
    else:
        sys.stdout.buffer.write(text)


def results(
    saga_id: Id,
    step: Annotated[str | None, typer.Argument(metavar="[STEP]", help="By default, every step of yours.")] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Print the JSON that your own steps returned for a document."""
    from docsaga.reports.results import read_results

    with opened(config) as resources:
        found = read_results(resources, _revision(resources, saga_id).state)
    if step is not None and step not in found:
        raise UsageError(f"Step {step!r} has no result here. Those that have: {', '.join(found) or 'none'}.")
    # Escaped to ASCII, since a result may hold anything and this may be a terminal.
    print(json.dumps(found if step is None else found[step], indent=None if as_json else 2))


def _revision(resources: Resources, given: str) -> "History":
    from docsaga.client.history import History

    saga_id = resolve(resources, given)
    return History(resources.load(saga_id)).of_revision(named_revision(given))
