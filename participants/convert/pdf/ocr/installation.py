"""The Tesseract program on this machine: its version and languages, and a call of it."""

import os
import shutil
import subprocess
from typing import IO

from docsaga.participants.errors import TransientError

NOT_LANGUAGES = ("osd", "equ", "snum")


def languages() -> list[str]:
    """Empty if it is not installed."""
    listed = run("--list-langs").stdout.decode(errors="replace").splitlines()[1:] if shutil.which("tesseract") else []
    return sorted((name for name in listed if name not in NOT_LANGUAGES), key=lambda name: (name != "eng", name))


def version() -> str:
    return "".join(run("--version").stdout.decode(errors="replace").split()[1:2])


def run(*arguments: str, stdin: IO[bytes] | int = subprocess.DEVNULL) -> subprocess.CompletedProcess[bytes]:
    # There is a converter for each core, and Tesseract's threads mostly wait for each other.
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    try:
        return subprocess.run(["tesseract", *arguments], stdin=stdin, capture_output=True, env=environment)
    except OSError as error:
        message = f"Tesseract could not be started ({error.strerror}). Check its installation."
        raise TransientError("ocr_failed", message, acted=False) from None
