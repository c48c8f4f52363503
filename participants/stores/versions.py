"""Removes the old versions of a deleted object from a versioned bucket or container."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from docsaga.participants.errors import MissingError, PermanentError, UnhealthyError
from docsaga.participants.stores.failures import Failures
from docsaga.participants.stores.interface import Condition
from docsaga.participants.stores.metadata import stamp_in

VERSIONS_A_PAGE = 100


class Version(NamedTuple):
    id: str
    mark: str
    """See `metadata.mark_in`."""


def remove_own_versions(
    versions: Iterable[Version], remove: Callable[[str], object], condition: Condition | None, failures: Failures
) -> str | None:
    """Returns a sentence if versions remain that are, or may be, ours. `versions` may send requests as it is read."""
    unmarked = False
    refusals: list[Exception] = []

    def unless_refused(action: Callable[[], object]) -> None:
        try:
            with suppress(MissingError):
                action()
        except (PermanentError, UnhealthyError) as error:
            if isinstance(error, UnhealthyError) and error.code != "credentials":
                raise
            refusals.append(error)

    found: list[Version] = []
    unless_refused(lambda: found.extend(versions))
    for version in found:
        if not version.mark:
            unmarked = True
        elif not _is_another_logs(version, condition):
            unless_refused(partial(remove, version.id))
    if refusals:
        return failures.retained(
            "old versions, since it refuses to list or remove them",
            "Grant that right, or wait for their lock or retention to end, then remove them",
        )
    if unmarked:
        return failures.retained(
            "old versions that docsaga 0.1.0 or someone else wrote", "Remove them there if they must go"
        )
    return None


def _is_another_logs(version: Version, condition: Condition | None) -> bool:
    stamp = stamp_in(version.mark)
    return bool(condition and stamp and stamp.owner not in ("", condition.stamp.owner))
