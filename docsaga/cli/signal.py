"""`signal`."""

from typing import Annotated

import msgspec
import typer

from docsaga.cli.changes import Wait, follow, open_gateway
from docsaga.cli.options import Config, Json, opened, start_logging
from docsaga.client.ids import named_revision, resolve
from docsaga.errors import UsageError
from docsaga.events.submissions import SignalDocument


def signal(
    given: Annotated[str, typer.Argument(metavar="ID", help="An id or a unique prefix. ID~N is only for revision N.")],
    step: Annotated[str, typer.Argument(metavar="STEP", help="The step that waits.")],
    result: Annotated[str | None, typer.Option(metavar="JSON", help="Becomes the step's result.")] = None,
    fail: Annotated[str | None, typer.Option(metavar="MESSAGE", help="Fail the step, and so undo the run.")] = None,
    item: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=10**9, help="For a step with `each`. By default, all items.")
    ] = None,
    wait: Wait = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Answer a step that waits: approve it, give it a result, or fail it."""
    if result is not None and fail is not None:
        raise UsageError("Give --result or --fail, not both.")
    try:
        value = None if result is None else msgspec.json.decode(result)
    except (ValueError, RecursionError):
        raise UsageError("""--result takes JSON, such as '{"approved_by": "Ada"}' or '"text"'.""") from None
    with opened(config) as resources:
        start_logging(resources)

        saga_id, revision = resolve(resources, given, must_be_one=True), named_revision(given)
        change = SignalDocument(saga_id if revision is None else f"{saga_id}~{revision}", step, value, fail, item)
        good = ("completed",) if fail is None else ("completed", "failed")
        with open_gateway(resources) as gateway:
            follow(gateway, [gateway.signal(change)], 1, "Signalling", good, wait, as_json)
