"""A pass over a mirror: list, compare, limit the removals, do the work, and count what was done."""

import os
import time
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain

import msgspec

from docsaga.client import places
from docsaga.client.following import Follower
from docsaga.client.gateway import Gateway
from docsaga.client.sync import ownership
from docsaga.client.sync.comparing import Comparer, Differences, MirroredFile
from docsaga.client.sync.job import Change, Policy, SyncJob
from docsaga.client.sync.mirror import Mirror
from docsaga.client.sync.survey import Survey, count_outdated, list_source, plan_of, survey
from docsaga.client.sync.tally import Tally
from docsaga.errors import CheckFailedError
from docsaga.events.log import tables
from docsaga.events.log.database import LogUnavailableError
from docsaga.events.log.mirrors import read_mirror, read_sources, update_source
from docsaga.events.log.reading import chunks
from docsaga.events.log.writing import transaction
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.naming import as_text
from docsaga.participants.stores import marks
from docsaga.participants.stores.folder import checking_mark
from docsaga.participants.stores.interface import Store
from docsaga.settings.catalog import BULK_FROM
from docsaga.sources import keys
from docsaga.sources.folder import FolderSource
from docsaga.sources.selection import UNFINISHED, Listing, folders_of

_REMOVALS_REMEMBERED_SECONDS = 600
"""A folder that is being removed is seen a few files at a time, so a watch adds up its recent removals."""

_OUTAGES = (WorkError, CheckFailedError, LogUnavailableError)
"""They end a pass, and a watch goes on."""


class Sync:
    """One mirror, over any number of passes. A pass is `scan` or `check_paths`, then `work`, then `finish`."""

    def __init__(self, gateway: Gateway, mirror: Mirror, policy: Policy, *, max_delete: int | None = None) -> None:
        self.mirror, self.tally, self.key = mirror, Tally(), ""
        self._gateway, self._resources, self._policy, self._max_delete = gateway, gateway.resources, policy, max_delete
        self._follower, self._with_retry = Follower(gateway.dispatcher), gateway.dispatcher.with_retry
        self._job: SyncJob | None = None
        self._removed_at: dict[str, float] = {}
        """By id, when each recent removal was allowed."""
        self._last_scan = Tally()
        self._is_scan = False
        self._folders: set[str] = set()
        """The source's folders in which this sync has seen a file."""

    @property
    def pending(self) -> int:
        return len(self._job.waiting) + len(self._follower.pending) if self._job else 0

    def scan(self, *, checksum: bool = False, take_over: bool = False) -> bool:
        """Raises `UsageError` for someone else's mirror. False after an outage, which the tally names."""
        self._is_scan = True
        try:
            self._with_retry(lambda: self._scan(checksum, take_over))
        except _OUTAGES as error:
            self.tally.troubles.append(str(error))
            return False
        return True

    def check_paths(self, paths: Collection[str]) -> bool:
        """For the paths of file system events. False if only a scan can tell what has happened."""
        with suppress(LogUnavailableError):
            return self._check_paths(paths)
        return False

    def is_requested(self, since: float) -> bool:
        """Whether someone has asked for a pass, through the console or the API."""
        with suppress(LogUnavailableError):
            rows = read_sources(self._resources.database)
            return any(row.key == self.key and (row.wanted_at or 0) > since for row in rows)
        return False

    def _check_paths(self, paths: Collection[str]) -> bool:
        source, listing = self.mirror.source, Listing()
        if self._job is None or self._last_scan.troubles or not isinstance(source, FolderSource):
            return False
        for path in paths:
            if (one := source.list_file(path, self.mirror.selection)) is None:
                if os.path.lexists(source.describe(path)) or self._was_mirrored(path):
                    return False
                continue  # A temporary file, as many programs make when they save.
            listing.files |= one.files
            listing.undecided |= one.undecided
            listing.unreadable |= one.unreadable
        ids = [
            keys.mirrored_id(self.key, keys.path_text(each))
            for each in (*listing.files, *listing.undecided, *listing.unreadable)
        ]
        self._add_folders(listing)
        if ids:
            found = self._job.comparer.compare(listing, *read_mirror(self._resources.database, self.key, ids), None)
            self._save_skipped(found)
            self._job.waiting.extendleft(file for file in found.files if not self._job.has(file.id))
        return True

    def work(self) -> Iterator[Change | None]:
        """Gives None after each poll of the log. Between two, `check_paths` may add to the work."""
        if self._job is None or not self.pending:
            return
        try:
            self._start_workers()
            for change in self._job.run_to_end(self._follower, wait=True):
                if change:
                    self.tally.count(change)
                yield change
                if change is None:
                    self._with_retry(self._job.save)
        except _OUTAGES as error:
            self.tally.troubles.append(str(error))
            self._job.abandon()
            self._follower = Follower(self._gateway.dispatcher)

    def finish(self) -> tuple[Tally, list[str]]:
        """Records the pass in the log. Also gives the files that were still being written."""
        tally, self.tally = self.tally, Tally()
        unfinished = list(self._job.unfinished_paths) if self._job else []
        tally.skipped_files |= {as_text(path): UNFINISHED for path in unfinished}
        if self._job:
            self._job.unfinished_paths.clear()
        if self._is_scan:
            self._last_scan = tally
        else:
            tally.follow(self._last_scan)
        try:
            self._with_retry(lambda: self._save(tally))
        except LogUnavailableError as error:
            tally.troubles += [] if tally.troubles else [str(error)]
        self._is_scan = False
        return tally, unfinished

    def _save(self, tally: Tally) -> None:
        if self._job:
            self._job.save()
        if tally.outdated and tally.changes:
            tally.outdated = count_outdated(self._resources, self.mirror, self.key)
        if self.key and (self._is_scan or tally.changes):
            record = tally.record()
            succeeded = {} if record.troubles or record.held_back else {"succeeded_at": time.time()}
            update_source(
                self._resources.database, self.key, last_pass=msgspec.json.encode(record).decode(), **succeeded
            )

    def _scan(self, checksum: bool, take_over: bool) -> None:
        resources, mirror = self._resources, self.mirror
        if self._policy.serves_home:
            self._gateway.dispatcher.serve_if_free()
        owned = ownership.find(resources, mirror, take_over=take_over)
        self.key = owned.row.key
        if mirror.is_configured and not owned.adopts and owned.row.last_pass is None:
            # So that the console can say why even the first pass cannot finish.
            ownership.remember(resources, owned.row)
        listing, owned = list_source(mirror, owned)
        self._folders = {"."}
        self._add_folders(listing)
        stores = self._open_destinations()
        if owned.adopts:
            ownership.remember(resources, owned.row)
            self._adopt(stores)
        owned = ownership.claim(resources, mirror, stores, owned)
        ownership.remember(resources, owned.row)
        comparer = Comparer(mirror, owned, plan_of(resources, mirror, bulk=False))
        checksum = checksum or self._policy.reconverts
        self._begin(survey(resources, mirror, stores, owned, comparer, listing, checksum=checksum), comparer)

    def _add_folders(self, listing: Listing) -> None:
        nearest = {path.rpartition("/")[0] for path in chain(listing.files, listing.undecided, listing.unreadable)}
        self._folders.update(nearest, *map(folders_of, nearest))

    def _was_mirrored(self, path: str) -> bool:
        saga_id = keys.mirrored_id(self.key, keys.path_text(path))
        if path in self._folders or (self._job and self._job.has(saga_id)):
            return True
        return bool(read_mirror(self._resources.database, self.key, [saga_id])[0])

    def _open_destinations(self) -> list[Store]:
        _ = self._resources.marked_working
        known, stores = self._resources.reader.places(), []
        for store in (site.open() for site in self.mirror.sites):
            if store.location in known and not self._gateway.interactive:
                marks.require_mark(store, known[store.location].mark)
                stores.append(checking_mark(store, known[store.location].mark))
            else:
                stores.append(places.set_up(self._resources, store))
        return stores

    def _adopt(self, stores: list[Store]) -> None:
        from docsaga.client.sync.adoption import Adoption

        plan = plan_of(self._resources, self.mirror, bulk=True)
        adoption = Adoption(self._gateway, self.mirror, stores, self.key, plan)
        self._start_workers()
        self.tally.adopted = sum(
            each is not None and each.state == "completed" for each in adoption.run_to_end(self._follower, wait=True)
        )

    def _begin(self, found: Survey, comparer: Comparer) -> None:
        differences, mirror = found.differences, self.mirror
        removals = self._allowed_removals(found)
        self._save_skipped(differences)
        plan = plan_of(self._resources, mirror, bulk=len(differences.files) >= BULK_FROM)
        self._job = job = self._job or SyncJob(self._gateway, self.key, mirror.pipeline, comparer, plan, self._policy)
        job.comparer, job.plan = comparer, plan
        # Additions go first, since a renamed file takes its conversion from the document that is about to be removed.
        awaited = {file.after for file in differences.files}
        work = (
            *(each for each in removals if each.id in awaited),
            *differences.files,
            *(each for each in removals if each.id not in awaited),
        )
        job.waiting = deque(file for file in work if not job.has(file.id))

    def _allowed_removals(self, found: Survey) -> list[MirroredFile]:
        now, removals = time.monotonic(), found.differences.removals
        recent = {each: at for each, at in self._removed_at.items() if now - at < _REMOVALS_REMEMBERED_SECONDS}
        self.tally.note(found, len(recent.keys() - {each.id for each in removals}), self._max_delete)
        allowed = [] if self.tally.held_back else [each for each in removals if not self._has_reappeared(each)]
        self._removed_at = recent | {each.id: now for each in allowed}
        return [*found.differences.begun_removals, *allowed]

    def _has_reappeared(self, removal: MirroredFile) -> bool:
        """Some programs save a file by removing it and renaming another to its name."""
        source = self.mirror.source
        listing = source.list_file(removal.path, self.mirror.selection) if isinstance(source, FolderSource) else None
        return bool(listing and listing.files)

    def _save_skipped(self, found: Differences) -> None:
        if found.skipped_rows or found.stale_ids:
            with transaction(self._resources.database) as writer:
                writer.put_files(found.skipped_rows)
                for chunk in chunks(found.stale_ids):
                    writer.drop(tables.files, chunk)

    def _start_workers(self) -> None:
        steps = self._resources.catalog.pipelines[self.mirror.pipeline].plan.steps
        checked = (step.worker for step in steps if self._gateway.interactive and step.code)
        self._gateway.dispatcher.start_workers((site.destination for site in self.mirror.sites), checked)
