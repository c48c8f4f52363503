"""The Tesseract program on this machine: its version and languages, and a call of it."""

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from docsaga.participants.errors import TransientError

NOT_LANGUAGES = ("osd", "equ", "snum")
LANGUAGE_LIST = re.compile(r'^List of available languages(?: in "(.*)")?.*', re.MULTILINE)
"""The line before them. Tesseract 4 does not name their folder."""
LIBRARY_INDEX = "/etc/ld.so.cache"
"""Linux writes it anew when a library is upgraded, and Tesseract's version is that of its library."""
KEPT_SECONDS = 600
"""For a change that the files do not show, as when the program is a script that starts another."""


class _Answer(NamedTuple):
    version: str = ""
    languages: tuple[str, ...] = ()
    folder: str | None = None
    signature: object = None
    """Of the files, at the time of the answer."""


_last = _Answer()


def languages() -> list[str]:
    """Empty if it is not installed."""
    return sorted(_answer().languages, key=lambda name: (name != "eng", name)) if shutil.which("tesseract") else []


def version() -> str:
    return _answer().version


def _answer() -> _Answer:
    """Tesseract is slow to start, so it is asked again only once its files have changed."""
    global _last
    signature = _signature(folder := _last.folder)
    if not folder or signature != _last.signature:
        output = os.fsdecode(run("--version", "--list-langs").stdout)
        found = LANGUAGE_LIST.search(output)
        listed_in, names = (found[1], output[found.end() :].splitlines()) if found else (None, [])
        _last = _Answer(
            "".join(output.split()[1:2]),
            tuple(name for name in names if name and name not in NOT_LANGUAGES),
            listed_in,
            signature if listed_in == folder else _signature(listed_in),
        )
    return _last


def _signature(folder: str | None) -> object:
    changes = []
    for path in filter(None, (shutil.which("tesseract"), LIBRARY_INDEX, folder, folder and f"{folder}/script")):
        with suppress(OSError):
            changes.append((path, (status := Path(path).stat()).st_ino, status.st_ctime_ns))
    return changes, os.environ.get("TESSDATA_PREFIX"), time.monotonic() // KEPT_SECONDS


def run(*arguments: str, stdin: IO[bytes] | int = subprocess.DEVNULL) -> subprocess.CompletedProcess[bytes]:
    # There is a converter for each core, and Tesseract's threads mostly wait for each other.
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    try:
        return subprocess.run(["tesseract", *arguments], stdin=stdin, capture_output=True, env=environment)
    except OSError as error:
        message = f"Tesseract could not be started ({error.strerror}). Check its installation."
        raise TransientError("ocr_failed", message, acted=False) from None
