"""`--report`: the files that have no output, as CSV."""

import csv
import glob
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer

from docsaga.errors import CheckFailedError, UsageError
from docsaga.events.summary import Summary
from docsaga.reports.terminal import printable

Report = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE.csv", help="List every file that has no output, with the reason."),
]

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def require_writable(path: Path | None) -> None:
    """Before the work, which may take hours."""
    if path and (path.is_dir() or not path.absolute().parent.is_dir()):
        raise UsageError(f"The report cannot be written to {path}. Give a file in a folder that exists.")


def with_report_excluded(exclude: Sequence[str] | None, report: Path | None) -> list[str]:
    """A report that is written inside the source is not one of its documents."""
    return [*(exclude or ()), *([glob.escape(os.path.abspath(report))] if report else [])]  # noqa: PTH100


def write_report(path: Path, skipped: Mapping[str, str], failed: Mapping[str, Summary]) -> None:
    rows = [(file, "skipped", "", reason, "") for file, reason in skipped.items()]
    for file, summary in failed.items():
        code, message = (summary.error.code, summary.error.message) if summary.error else ("", "")
        rows.append((file, summary.state, code, message, summary.id))
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    try:
        with path.open("w", encoding="utf-8-sig", newline="") as sink:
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
