"""Which files of a source are documents, and why the others are skipped."""

import fnmatch
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from docsaga.coordinator.mirrors.facts import EXCLUDED
from docsaga.reports.terminal import counted

LOCK, OWN, LINK, SPECIAL = "lock file", "docsaga's own", "link to a folder", "not an ordinary file"
VANISHED = "moved or removed during the listing"
DELIVERED = "delivered by docsaga"

# Word's and LibreOffice's locks, and what macOS leaves beside each file on a foreign disk.
_LOCK_PREFIXES = ("~$", ".~lock.", "._")
_NOUNS = {
    LOCK: ("lock file", "lock files"),
    EXCLUDED: ("excluded file or folder", "excluded files and folders"),
    OWN: ("item of docsaga's own", "items of docsaga's own"),
    LINK: ("link to a folder", "links to folders"),
}
_MAX_KINDS_NAMED = 8


@dataclass(slots=True)
class Listing:
    """Paths are relative to the source. A signature changes when its file does."""

    files: dict[str, str] = field(default_factory=dict)
    """Each with its signature."""
    undecided: dict[str, str] = field(default_factory=dict)
    """The same, for files whose name does not say whether they are documents."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Each with the reason."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Folders that could not be listed and files that could not be looked at, each with the reason."""


class Selection:
    def __init__(
        self,
        exclude: Sequence[str],
        include: Sequence[str],
        own: Collection[str],
        is_wanted_name: Callable[[str], bool],
        why_unwanted: Callable[[Path], str | None],
        *,
        converts: bool = False,
        version: str = "",
    ) -> None:
        """`own` are the locations of docsaga's own folders. `why_unwanted` is for files whose name is not wanted."""
        self.own, self.why_unwanted, self._is_wanted_name = own, why_unwanted, is_wanted_name
        self._exclude, self._include = _matcher(exclude), _matcher(include)
        self.converts, self.version = converts, version
        """The version changes when `why_unwanted` may give other answers."""

    def reason_to_skip(self, name: str, path: str, roots: Iterable[str]) -> str | None:
        """For a file or a folder. A pattern may also spell its path from one of `roots`."""
        if self._exclude and _matches(self._exclude, name, path, roots):
            return EXCLUDED
        return LOCK if name.startswith(_LOCK_PREFIXES) else OWN if name.startswith(".docsaga") else None

    def takes(self, name: str, path: str, roots: Iterable[str]) -> bool:
        return self._is_wanted_name(name) or bool(self._include and _matches(self._include, name, path, roots))


def folders_of(path: str) -> Iterator[str]:
    """The folders that a relative path lies in, the nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def describe_skipped(counts: Counter[str]) -> str | None:
    """Of the counts by reason."""
    named = counts.most_common(_MAX_KINDS_NAMED)
    parts = [
        counted(count, *_NOUNS[why]) if why in _NOUNS else f"{counted(count, 'file')} ({why})" for why, count in named
    ]
    if others := counts.total() - sum(count for _, count in named):
        parts.append(f"{others:,} more")
    return f"Skipped {', '.join(parts)}." if parts else None


def _matcher(patterns: Sequence[str]) -> re.Pattern[str] | None:
    # `**/` also stands for no folder at all, and a trailing slash only says that a folder is meant.
    plain = (each.removeprefix(start).rstrip("/") for each in patterns for start in ("./", "**/"))
    return re.compile("|".join(map(fnmatch.translate, plain))) if patterns else None


def _matches(pattern: re.Pattern[str], name: str, path: str, roots: Iterable[str]) -> bool:
    return any(map(pattern.match, (name, path, *(f"{root}/{path}" for root in roots))))
