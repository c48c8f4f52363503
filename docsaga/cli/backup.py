"""`backup`."""

from pathlib import Path
from typing import Annotated

import typer

from docsaga.cli import output
from docsaga.cli.options import Config, Json, opened
from docsaga.reports.terminal import counted


def backup(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Copy the log and the working store to a folder. Documents may be in flight."""
    from docsaga.maintenance.backup import back_up

    with opened(config) as resources:
        made = back_up(resources, folder.absolute())
    if as_json:
        output.say_json(made._asdict())
    else:
        objects = counted(made.objects, "object")
        output.say(f"Backed up the log and {objects} of the working store to {folder} ({made.bytes / 2**20:,.1f} MiB).")
