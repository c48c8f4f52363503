"""Which files of a source are documents, and why the others are skipped."""

import fnmatch
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from docsaga.coordinator.mirrors.facts import DENIED, EXCLUDED, LEADS_OUT, RESTRICTED
from docsaga.participants.convert import skipped_names
from docsaga.participants.convert.skipped_names import OWN
from docsaga.reports.terminal import counted

LINK, BROKEN_LINK, SPECIAL = "link to a folder", "broken link", "not an ordinary file"
VANISHED = "moved or removed during the listing"
DELIVERED = "delivered by docsaga"

_NOUNS = {
    RESTRICTED: ("restricted file or folder", "restricted files and folders"),
    DENIED: (f"item that is {DENIED}", f"items that are {DENIED}"),
    LEADS_OUT: (LEADS_OUT, "links that lead out of the source"),
    skipped_names.TRASH: ("item of trash", "items of trash"),
    skipped_names.SNAPSHOT: ("item of snapshots", "items of snapshots"),
    skipped_names.VERSION_CONTROL: ("item of version control", "items of version control"),
    skipped_names.SYSTEM: ("item of the system's", "items of the system's"),
    skipped_names.LOCK: ("lock file", "lock files"),
    EXCLUDED: ("excluded file or folder", "excluded files and folders"),
    OWN: ("item of docsaga's own", "items of docsaga's own"),
    LINK: ("link to a folder", "links to folders"),
    BROKEN_LINK: ("broken link", "broken links"),
}
_MAX_KINDS_NAMED = 8
_WIDE_SET = re.compile(r"\[(?:![^\]]*|[^\]]+-[^\]]+)\]")
"""In a pattern, such as `[!.]` or `[a-z]`. It names no more than `?` does."""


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


class Wanted(NamedTuple):
    """A kind of file, told by its name or else by its content."""

    has_name: Callable[[str], bool]
    why_not: Callable[[Path], str | None]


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
        by_wildcard: Wanted | None = None,
    ) -> None:
        """`own` are the locations of docsaga's own folders. `why_unwanted` is for files whose name is not wanted.

        `by_wildcard` is all that a pattern such as `scans/*` takes, which names no file. Without it, that takes any.
        """
        self.own, self._wanted, self._by_wildcard = own, Wanted(is_wanted_name, why_unwanted), by_wildcard
        self._exclude, self._include = _matcher(exclude), _matcher(include)
        last_parts = ((each, each.rstrip("/").rpartition("/")[2]) for each in include)
        self._naming = [(_compiled([each]), _compiled([last])) for each, last in last_parts if _names_something(last)]
        self.converts, self.version = converts, version
        """The version changes when `why_unwanted` may give other answers."""
        self.takes_restricted = False

    def reason_to_skip(self, name: str, path: str, roots: Iterable[str]) -> str | None:
        """For a file or a folder. A pattern may also spell its path from one of `roots`."""
        if self._exclude and _matches(self._exclude, name, path, roots):
            return EXCLUDED
        return skipped_names.reason_to_skip(name)

    def takes(self, name: str, path: str, roots: Sequence[str]) -> bool:
        """Whether a file is taken without a look into it."""
        if self._wanted.has_name(name):
            return True
        if not self.is_included(path, roots):
            return False
        if self._by_wildcard is None or self._by_wildcard.has_name(name):
            return True
        # A star also matches slashes, so `scan*` matches `scans/.env` without naming it.
        return any(last.match(name) and _matches(whole, name, path, roots) for whole, last in self._naming)

    def is_included(self, path: str, roots: Sequence[str]) -> bool:
        return bool(self._include and _matches(self._include, path.rpartition("/")[2], path, roots))

    def why_unwanted(self, file: Path, *, is_included: bool) -> str | None:
        """For a file that `takes` has not taken. None if its content shows that it is wanted."""
        return (self._by_wildcard if self._by_wildcard and is_included else self._wanted).why_not(file)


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
    remedy = " Fewer people can read a restricted file than its source. To take it, add --restricted."
    return f"Skipped {', '.join(parts)}.{remedy if counts[RESTRICTED] else ''}" if parts else None


def _names_something(last_part: str) -> bool:
    """`*.json` and `Makefile` do, and `*`, `**` and `*.*` do not."""
    return any(map(str.isalnum, _WIDE_SET.sub("", last_part)))


def _matcher(patterns: Sequence[str]) -> re.Pattern[str] | None:
    return _compiled(patterns) if patterns else None


def _compiled(patterns: Sequence[str]) -> re.Pattern[str]:
    # `**/` also stands for no folder at all, and a trailing slash only says that a folder is meant.
    plain = (each.removeprefix(start).rstrip("/") for each in patterns for start in ("./", "**/"))
    return re.compile("|".join(map(fnmatch.translate, plain)))


def _matches(pattern: re.Pattern[str], name: str, path: str, roots: Iterable[str]) -> bool:
    return any(map(pattern.match, (name, path, *(f"{root}/{path}" for root in roots))))
