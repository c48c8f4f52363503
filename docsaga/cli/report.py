"""`--report`: the files whose output is missing, old or edited, as CSV."""

import csv
import glob
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from docsaga.errors import CheckFailedError, UsageError
from docsaga.events.summary import Summary
from docsaga.participants.stores.folder_permissions import restrict
from docsaga.reports.sources import Difference
from docsaga.reports.terminal import printable

Report = Annotated[
    Path | None,
    typer.Option(
        "--report", metavar="FILE.csv", help="List every file whose output is missing, old or edited, and why."
    ),
]

Row = tuple[str, str, str, str, str]

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def require_writable(path: Path | None) -> None:
    """Before the work, which may take hours."""
    if path and (path.is_dir() or not path.absolute().parent.is_dir()):
        raise UsageError(f"The report cannot be written to {path}. Give a file in a folder that exists.")


def report_pattern(report: Path | None) -> list[str]:
    """To exclude: a report that is written inside the source is not one of its documents."""
    return [glob.escape(os.path.abspath(report))] if report else []  # noqa: PTH100


def row_of(start: str, file: Difference) -> Row:
    """A file that has failed has the state of its document as its status."""
    status = file.state if file.state and file.condition == "failed" and file.state != "completed" else file.condition
    return start + file.path, status, file.code, file.reason, file.id


def rows_of(skipped: Mapping[str, str], failed: Mapping[str, Summary]) -> list[Row]:
    rows: list[Row] = [(file, "skipped", "", reason, "") for file, reason in skipped.items()]
    for file, summary in failed.items():
        code, message = (summary.error.code, summary.error.message) if summary.error else ("", "")
        rows.append((file, summary.state, code, message, summary.id))
    return rows


def write_report(path: Path, rows: Sequence[Row]) -> None:
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    try:
        with path.open("w", encoding="utf-8-sig", newline="") as sink:
            if path.is_file():
                restrict(sink.fileno(), 0o600, "")  # Any row may name a file that not everyone may know of.
            writer = csv.writer(sink, quoting=csv.QUOTE_ALL)
            writer.writerow(("path", "status", "code", "reason", "id"))
            writer.writerows(map(_as_text, row) for row in sorted(rows))
    except OSError as error:
        raise CheckFailedError(
            f"The report cannot be written to {path}: {error.strerror}. Give another file."
        ) from None


def _as_text(cell: str) -> str:
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) else text
