"""The `docsaga` command."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from docsaga.cli import changes, content, history, maintenance, places, prune, run, services, status, sync
from docsaga.cli.output import complain
from docsaga.cli.passwords import without_passwords
from docsaga.errors import CheckFailedError, RequestError, UsageError, explain_os_error
from docsaga.events.log.codec import UnreadableError
from docsaga.events.log.database import LogError
from docsaga.participants.errors import WorkError

_INTERRUPTED = 130


@contextmanager
def _hiding_passwords() -> Iterator[None]:
    """In Typer's own errors, whose class differs between its releases."""
    try:
        yield
    except Exception as error:
        if hasattr(error, "format_message"):
            message = without_passwords(error.format_message())
            error.format_message = lambda: message
        raise


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _hiding_passwords():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _hiding_passwords():
            return super().invoke(ctx)


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_PANELS = {
    "Convert and deliver": (sync.sync, run.run, run.submit),
    "Inspect": (status.status, content.markdown, content.results, history.log, history.replay, history.dead_letters),
    "Change": (changes.signal, changes.retry, changes.reconvert, changes.cancel, changes.delete),
    "Maintain": (
        maintenance.verify,
        prune.prune,
        maintenance.backup,
        places.relocate,
        places.reset,
        maintenance.migrate,
        maintenance.doctor,
    ),
    "Run as a service": (services.serve, services.coordinator, services.worker),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"docsaga {version('docsaga')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    config: Annotated[Path | None, typer.Option(help="The settings file.", show_default="docsaga.toml")] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn documents into Markdown and pictures, and deliver them to every destination or to none."""
    if config:
        os.environ["DOCSAGA_CONFIG"] = str(config)


def _interrupt(*_: object) -> None:
    # A second signal ends the process outright, which loses nothing either.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    raise KeyboardInterrupt


def main() -> None:
    gc.freeze()  # What the imports have made stays for good, so no search for cycles need look at it.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="docsaga")
    except UsageError as error:
        complain(str(error))
        sys.exit(2)
    except (CheckFailedError, LogError, RequestError, UnreadableError, WorkError) as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(explain_os_error(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()  # Spares the interpreter's exit a search of every object for cycles.
