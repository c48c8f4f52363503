"""Gets the Markdown that is to be scored: from the `docsaga` command, or from a folder that another converter wrote."""

import argparse
import json
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.measures import DOCSAGA, environment

ERROR_CHARACTERS = 300


class Outcome(NamedTuple):
    """What `docsaga run` reports of one file."""

    state: str
    error_code: str = ""
    has_warning: bool = False
    markdown: Path | None = None
    pictures: tuple[Path, ...] = ()


def add_command_option(parser: argparse._ActionsContainer) -> None:
    help_text = "the path of the command to score (default: the one installed beside this Python)"
    parser.add_argument("--docsaga", type=lambda path: Path(path).absolute(), default=DOCSAGA, help=help_text)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    add_command_option(choice)
    choice.add_argument("--markdown", type=Path, help="score this folder of <stem>.md files instead of converting")


def composed(name: str) -> str:
    """A file system may store an accented name in another form than a list of files has."""
    return unicodedata.normalize("NFC", name)


def run(docsaga: Path, scratch: Path, inputs: Iterable[Path]) -> dict[str, Outcome]:
    """With default settings. Gives the outcomes by the files' names, and lacks those of the files that it skipped."""
    command: list[str | Path] = [docsaga, "run", *inputs, "--to", "out", "--json"]
    finished = subprocess.run(command, cwd=scratch, env=environment(), capture_output=True, text=True)
    if not finished.stdout:
        sys.exit(f"docsaga printed no result (exit {finished.returncode}): {finished.stderr[-ERROR_CHARACTERS:]}")
    outcomes = {}
    for result in map(json.loads, finished.stdout.splitlines()):
        outcome = Outcome(result["state"], (result["error"] or {}).get("code", ""), bool(result["warnings"]))
        for output in result["outputs"][:1]:
            pictures = tuple(scratch / "out" / key for key in output["pictures"])
            outcome = outcome._replace(markdown=scratch / "out" / output["markdown"], pictures=pictures)
        outcomes[composed(result["name"])] = outcome
    return outcomes


def markdown_of(files: list[Path], options: argparse.Namespace) -> list[str]:
    """For `add_source_options`. That of a file which failed, or is missing, is empty."""
    if options.markdown:
        pages = [options.markdown / f"{file.stem}.md" for file in files]
        return [page.read_text("utf-8") if page.exists() else "" for page in pages]
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = run(options.docsaga, Path(scratch), (file.resolve() for file in files))
        pages = [outcomes.get(composed(file.name), Outcome("skipped")).markdown for file in files]
        return [page.read_text("utf-8") if page else "" for page in pages]


def labels_in(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        sys.exit(f"{folder / name} cannot be read ({error.strerror}). It holds the right results: see --help.")
