"""Finds the documents under the paths that a user gave."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from docsaga.errors import UsageError
from docsaga.reports.terminal import counted

# Word's and LibreOffice's locks, and what macOS leaves beside each file on a foreign disk.
_LOCK_PREFIXES = ("~$", ".~lock.", "._")
_NOUNS = {
    "lock": ("lock file", "lock files"),
    "other": ("file that is not a document", "files that are not documents"),
    "excluded": ("excluded file or folder", "excluded files and folders"),
    "own": ("folder of docsaga's own", "folders of docsaga's own"),
    "link": ("link to a folder", "links to folders"),
}


@dataclass
class Walk:
    files: dict[str, None] = field(default_factory=dict)
    """Absolute paths, each once."""
    unreadable: dict[str, str] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)

    def describe_skipped(self) -> str | None:
        parts = [counted(count, *_NOUNS[kind]) for kind, count in self.skipped.items()]
        return f"Skipped {', '.join(parts)}." if parts else None


def walk(paths: Sequence[Path], exclude: Sequence[str], own: Collection[str], wanted: Callable[[Path], bool]) -> Walk:
    """A file that is named outright is taken whatever it is, so that it fails visibly. `own` holds real paths."""
    found = Walk()
    for path in paths:
        absolute = os.path.abspath(path)  # noqa: PTH100 (a link keeps its own name)
        if os.path.isdir(absolute):  # noqa: PTH112 (Path's raises for an impossible name)
            _walk_folder(found, absolute, str(path), exclude, own, wanted)
        elif not os.path.lexists(absolute):
            raise UsageError(f"{path} does not exist.")
        elif not os.path.isfile(absolute):  # noqa: PTH113
            found.unreadable[absolute] = "it is not an ordinary file"
        elif kind := _reason_to_skip(path.name, (str(path),), exclude):
            found.skipped[kind] += 1
        else:
            found.files[absolute] = None
    return found


def _walk_folder(
    found: Walk, root: str, as_given: str, exclude: Sequence[str], own: Collection[str], wanted: Callable[[Path], bool]
) -> None:
    folders = [(root, "")]
    while folders:
        folder, relative = folders.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            found.unreadable[folder] = error.strerror or "it cannot be listed"
            continue
        for entry in entries:
            inside = relative + entry.name
            try:
                kind = _reason_to_skip(entry.name, (inside, f"{as_given}/{inside}", entry.path), exclude)
                kind = kind or _kind_to_skip(entry, own, wanted)
            except OSError as error:
                found.unreadable[entry.path] = error.strerror or "it cannot be read"
                continue
            if kind:
                found.skipped[kind] += 1
            elif entry.is_dir():
                folders.append((entry.path, f"{inside}/"))
            else:
                found.files[entry.path] = None


def _reason_to_skip(name: str, spellings: Sequence[str], exclude: Sequence[str]) -> str | None:
    for pattern in exclude:
        # `**/` also stands for no folder at all, and a trailing slash only says that a folder is meant.
        for plain in (pattern.removeprefix("./").rstrip("/"), pattern.removeprefix("**/").rstrip("/")):
            if any(fnmatch(each, plain) for each in (name, *spellings)):
                return "excluded"
    return "lock" if name.startswith(_LOCK_PREFIXES) else None


def _kind_to_skip(entry: os.DirEntry[str], own: Collection[str], wanted: Callable[[Path], bool]) -> str | None:
    if entry.is_dir():
        if entry.name == ".docsaga" or os.path.realpath(entry.path) in own:
            return "own"
        return "link" if entry.is_symlink() else None
    # A broken link with a document's name is taken, so that it fails visibly.
    is_special = not entry.is_file() and os.path.exists(entry.path)  # noqa: PTH110
    try:
        return "other" if is_special or not wanted(Path(entry.path)) else None
    except FileNotFoundError:
        return "other"
