"""Removes the old versions of a deleted object from a versioned bucket or container."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from docsaga.participants.errors import MissingError, PermanentError, UnhealthyError
from docsaga.participants.stores.interface import Condition
from docsaga.participants.stores.metadata import stamp_in
from docsaga.participants.stores.translation import ErrorTranslator

VERSIONS_A_PAGE = 100


class Version(NamedTuple):
    id: str
    entry: str
    """Its metadata entry, or an empty string if it has none."""


def remove_own_versions(
    versions: Iterable[Version],
    remove: Callable[[str], object],
    condition: Condition | None,
    translator: ErrorTranslator,
) -> str | None:
    """Returns a sentence if versions remain that are, or may be, ours. `versions` may send requests as it is read."""
    has_unknown = False
    denials: list[Exception] = []

    def unless_denied(action: Callable[[], object]) -> None:
        try:
            with suppress(MissingError):
                action()
        except (PermanentError, UnhealthyError) as error:
            if isinstance(error, UnhealthyError) and error.code != "credentials":
                raise
            denials.append(error)

    found: list[Version] = []
    unless_denied(lambda: found.extend(versions))
    for version in found:
        if not version.entry:
            has_unknown = True
        elif not _is_another_logs(version, condition):
            unless_denied(partial(remove, version.id))
    if denials:
        return translator.retained(
            "old versions, since it denies requests to list or remove them",
            "Grant that permission, or wait for their lock or retention to end, then remove them",
        )
    if has_unknown:
        return translator.retained(
            "old versions that docsaga 0.1.0 or someone else wrote", "Remove them there if you need to"
        )
    return None


def _is_another_logs(version: Version, condition: Condition | None) -> bool:
    stamp = stamp_in(version.entry)
    return bool(condition and stamp and stamp.owner not in ("", condition.stamp.owner))
