"""Saves documents in other formats with LibreOffice and Chromium. A saved file is kept until its original changes."""

import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

ORIGINAL, PRINTED = "original", "printed"
"""The formats that are not LibreOffice's: the generated file itself, and Chromium's PDF of LibreOffice's HTML."""
FILTERS = {("docx", "html"): "html:HTML (StarWriter):EmbedImages"}
CHROMIUM_OPTIONS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pdf-header-footer",
)
TIMEOUT_SECONDS = 600


def path_in(original: Path, saved_as: str) -> Path:
    extension = {ORIGINAL: original.suffix[1:], PRINTED: "pdf"}.get(saved_as, saved_as)
    return original.parent.with_name(saved_as) / f"{original.stem}.{extension}"


def write_original(path: Path, content: bytes, formats: Iterable[str]) -> None:
    """Removes what was saved from an earlier version of it."""
    if path.exists() and _parts(path.read_bytes()) == _parts(content):
        return
    for saved_as in formats:
        path_in(path, saved_as).unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _parts(package: bytes) -> dict[str, bytes]:
    """Without the times of writing, which a ZIP holds, and so do the files inside it."""
    with zipfile.ZipFile(BytesIO(package)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith((".xlsx", ".docx"))}


def save(originals: list[Path], saved_as: str) -> None:
    """Takes originals of one kind. Their HTML must be saved before they are printed."""
    if not (missing := [each for each in originals if not path_in(each, saved_as).exists()]):
        return
    folder = path_in(missing[0], saved_as).parent
    folder.mkdir(exist_ok=True)
    if saved_as == PRINTED:
        for original in missing:
            _print(path_in(original, "html"), path_in(original, PRINTED))
    else:
        # A profile of its own keeps it apart from a LibreOffice that is open, and from the user's settings.
        profile = f"-env:UserInstallation={folder.with_name('profile').as_uri()}"
        target = FILTERS.get((missing[0].suffix[1:], saved_as), saved_as)
        _run("soffice", profile, "--headless", "--convert-to", target, "--outdir", folder, *missing)
    if unsaved := [each.name for each in missing if not path_in(each, saved_as).exists()]:
        sys.exit(f"{', '.join(unsaved)} could not be saved as {saved_as}. LibreOffice needs all of its programs.")


def _print(page: Path, pdf: Path) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        _run(
            "chromium",
            *CHROMIUM_OPTIONS,
            *as_root,
            f"--user-data-dir={profile}",
            f"--print-to-pdf={pdf}",
            page.as_uri(),
        )


def _run(*command: str | Path) -> None:
    # LibreOffice shows dates and numbers in the way of its locale.
    environment = os.environ | {"LC_ALL": "en_US.UTF-8"}
    subprocess.run(command, env=environment, capture_output=True, check=True, timeout=TIMEOUT_SECONDS)
