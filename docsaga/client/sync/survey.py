"""Reads a source, its destinations and the log, and says what a pass would do. It changes nothing."""

import os
from typing import NamedTuple

from msgspec import json

from docsaga.client.sync.comparing import Comparer, Differences
from docsaga.client.sync.mirror import Mirror
from docsaga.client.sync.ownership import Ownership
from docsaga.coordinator.documents.revisions import fingerprint
from docsaga.errors import CheckFailedError
from docsaga.events.log.mirrors import REPORTED_APART, Known, count_other_fingerprints, read_mirror
from docsaga.events.log.reading import chunks
from docsaga.events.plans import FOLDER, Plan
from docsaga.events.submissions import Options
from docsaga.events.values import Problem
from docsaga.participants.intake.naming import as_text
from docsaga.participants.stores import marks
from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import Store
from docsaga.sources.selection import DELIVERED, OWN, Listing
from docsaga.wiring.resources import Resources


class Survey(NamedTuple):
    differences: Differences
    size: int
    """How many documents the mirror has, apart from those that are being removed."""
    outdated: int


def plan_of(resources: Resources, mirror: Mirror, *, bulk: bool) -> Plan:
    return resources.catalog.plan_for(
        mirror.sites, Options(pipeline=mirror.pipeline, priority="bulk" if bulk else "normal")
    )


def list_source(mirror: Mirror, owned: Ownership) -> tuple[Listing, Ownership]:
    """Raises `CheckFailedError` if the source is not there. Also gives the mounts that it has now."""
    source, where = mirror.source, as_text(mirror.source.describe())
    listing = source.list(mirror.selection)
    if reason := listing.unreadable.get(""):
        raise CheckFailedError(f"{where} cannot be read: {reason}. Nothing was removed.")
    # After the listing, so that an unmount in the middle of it is seen too.
    before, now = json.decode(owned.row.mounts, type=list[str]), list(source.mounts())
    if before and now and before[0] != now[0] and before[0] not in marks.mount_points():
        raise CheckFailedError(
            f"{where} was on {before[0]}, which is not mounted. Nothing was removed. Mount it; or, if the files are "
            "here for good, run this again with --take-over."
        )
    for point in (each for each in before[1:] if each not in now):
        inside = f"{FOLDER}{point}".removeprefix(source.location)
        if os.path.lexists(point):
            listing.unreadable[inside] = (
                "a drive was mounted there, and is not now. If it is gone for good, remove the folder"
            )
            listing.unlisted.add(inside)
            now.append(point)
    return listing, owned._replace(row=owned.row._replace(mounts=json.encode(now).decode()))


def survey(
    resources: Resources,
    mirror: Mirror,
    stores: list[Store],
    owned: Ownership,
    comparer: Comparer,
    listing: Listing,
    *,
    checksum: bool,
    adoptable: dict[str, Known] | None = None,
) -> Survey:
    """`adoptable` are documents that the log does not have yet, for a dry run of taking a mirror over."""
    known, seen = read_mirror(resources.database, owned.row.key) if resources.has_log else ({}, {})
    known = adoptable | known if adoptable else known
    if known and not (
        listing.files or listing.undecided or listing.unreadable or set(listing.skipped.values()) - {OWN, DELIVERED}
    ):
        raise CheckFailedError(
            f"{as_text(mirror.source.describe())} has no files. Its drive may not be mounted, so nothing was removed. "
            "If it is meant to be empty, `docsaga delete` removes its documents."
        )
    present = {store.location: _keys_in(store, mirror.prefix) if known else set() for store in stores}
    today = fingerprint(plan_of(resources, mirror, bulk=False).steps)
    outdated = sum(
        each.fingerprint not in (None, today) and each.state not in REPORTED_APART for each in known.values()
    )
    differences = comparer.compare(listing, known, seen, present, checksum=checksum)
    _set_aside_begun_removals(resources, differences)
    return Survey(differences, len(known) - len(differences.begun_removals), outdated)


def _set_aside_begun_removals(resources: Resources, differences: Differences) -> None:
    removals = differences.removals
    unsettled = [each.id for each in removals if each.known and (each.known.busy or each.known.state == "stuck")]
    states = (state for chunk in chunks(unsettled) for state in resources.load_all(chunk).values())
    begun = {state.id for state in states if not isinstance(state, Problem) and state.deleting}
    differences.begun_removals = [each for each in removals if each.id in begun]
    differences.removals = [each for each in removals if each.id not in begun]


def count_outdated(resources: Resources, mirror: Mirror, source_key: str) -> int:
    today = fingerprint(plan_of(resources, mirror, bulk=False).steps)
    return count_other_fingerprints(resources.database, source_key, today)


def _keys_in(store: Store, prefix: str) -> set[str]:
    if isinstance(store, FolderStore):
        return set() if marks.is_missing_folder(store) else store.keys(prefix)
    return {entry.key for entry in store.list(prefix)}
