"""Options that several commands share, and what they stand for."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from docsaga.client.selection import checked_selection
from docsaga.errors import UsageError
from docsaga.events.log.reading import Selection
from docsaga.settings.loader import load_settings
from docsaga.settings.schema import seconds_in
from docsaga.wiring.resources import Resources

Config = Annotated[Path | None, typer.Option("--config", help="The settings file.", show_default="docsaga.toml")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one value a line.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="An id, a unique prefix of one, or a file's path.")]
Ids = Annotated[list[str] | None, typer.Argument(metavar="ID...", help="Ids, unique prefixes, or files' paths.")]
States = Annotated[list[str] | None, typer.Option("--state", help="Select documents in this state.")]
Codes = Annotated[list[str] | None, typer.Option("--code", help="Select documents with this error code.")]
Since = Annotated[str | None, typer.Option("--since", help="Select documents changed since an age (2h, 7d) or date.")]
Source = Annotated[
    str | None, typer.Option("--source", metavar="NAME", help="Select the documents of this mirrored source.")
]
To = Annotated[list[str] | None, typer.Option("--to", metavar="DEST", help="A configured destination, else a folder.")]
Exclude = Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Skip names or paths that match.")]
Include = Annotated[
    list[str] | None, typer.Option(metavar="PATTERN", help="Also take files that match, whatever their kind.")
]
Restricted = Annotated[
    bool, typer.Option("--restricted", help="Also take files that fewer people can read than their source.")
]


@contextmanager
def opened(config: Path | None) -> Iterator[Resources]:
    with closing(Resources(load_settings(config))) as resources:
        yield resources


def start_logging(resources: Resources, *, service: bool = False) -> None:
    """A command that ends only warns, since its own output says what its log lines would.

    Called before the client is imported, it also makes that import quicker.
    """
    from docsaga.wiring.logs import configure_logs

    configure_logs(resources.settings.log_level or ("info" if service else "warning"), service=service)


def seconds_of(age: str, option: str) -> float:
    try:
        return seconds_in(age, option)
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def selection_of(states: Sequence[str] | None, codes: Sequence[str] | None, since: str | None) -> Selection:
    return checked_selection(_names(states), _names(codes), None if since is None else _time_of(since))


def _names(given: Sequence[str] | None) -> tuple[str, ...]:
    """An address is left whole, so that the password in it can be found and hidden."""
    return tuple(name for each in given or () for name in ([each] if ":" in each else each.split(",")))


def _time_of(since: str) -> float:
    try:
        return datetime.fromisoformat(since).timestamp()
    except ValueError:
        return time.time() - seconds_of(since, "--since takes a date such as 2026-03-01. Otherwise it")
