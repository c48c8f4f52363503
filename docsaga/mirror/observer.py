"""Looks at a mirror's source. A scan says which paths are dirty, and a look gives the facts about one."""

import os

from msgspec import json
from msgspec.structs import replace

from docsaga.client.requests import draft
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.mirrors.decision import Facts
from docsaga.coordinator.mirrors.facts import Look
from docsaga.errors import CheckFailedError
from docsaga.events.log.mirrors import Files
from docsaga.events.log.rows import FileRow, SourceRow
from docsaga.events.plans import FOLDER, Plan
from docsaga.events.values import Mirrored
from docsaga.mirror.destinations import Destinations
from docsaga.mirror.mirrors import Mirror
from docsaga.mirror.workqueue import Item
from docsaga.participants.convert.formats import is_other_text, is_unrecognised
from docsaga.participants.convert.skipped_names import OWN, SYSTEM, TRASH
from docsaga.participants.intake.naming import as_text, digest, document_name
from docsaga.participants.stores import marks
from docsaga.sources import keys
from docsaga.sources.candidates import SourceFile
from docsaga.sources.selection import DELIVERED, VANISHED, Listing, folders_of
from docsaga.sources.source import is_export

_UNMOUNTED = "a drive was mounted there, and is not now. If it is gone for good, remove the folder"


class Observer:
    """It lasts from one scan to the next. Paths are as the log has them."""

    def __init__(self, mirror: Mirror, row: SourceRow, files: Files) -> None:
        """Lists the source. Raises `CheckFailedError` if that is not there."""
        self.mirror, self._source, self.files = mirror, mirror.source, files
        self._identity = self._source.identity()
        self._listing = self._source.list(mirror.selection)
        self.row = row._replace(mounts=json.encode(self._checked_mounts(row)).decode())
        self.destinations = Destinations([], DocumentState)
        self.unlisted: set[str] = set()
        """The paths that the log has, and the scan did not find."""
        self._missed: set[str] = set()
        """The same, with those that an event has since called gone."""
        self._hidden: dict[str, str] = {}
        """Paths at and below which nothing can be concluded, each with the reason. That is empty if it was moved."""
        self._hide(self._listing)

    def has_moved(self) -> bool:
        """Whether the source is another folder or drive than the one that was listed."""
        return self._source.identity() != self._identity

    def require_files(self) -> None:
        listing = self._listing
        has_any = (
            listing.files
            or listing.undecided
            or listing.unreadable
            or set(listing.skipped.values()) - {OWN, DELIVERED, SYSTEM, TRASH}
        )
        if not has_any and self.files.document_ids(1):
            raise CheckFailedError(
                f"{as_text(self._source.describe())} has no files. Its drive may not be mounted, so nothing was "
                "removed. If it is meant to be empty, `docsaga delete` removes its documents."
            )

    def scan(self, destinations: Destinations, *, everything: bool) -> list[str]:
        """Gives the paths that are not as their rows say, and other paths that the destinations have files for."""
        listing, self._listing, self.destinations = self._listing, Listing(), destinations
        version = self.mirror.selection.version
        found = _by_text(listing.files) | {
            path: f"{each} {version}" for path, each in _by_text(listing.undecided).items()
        }
        skipped = {path: reason for path, reason in _by_text(listing.skipped).items() if reason != VANISHED}
        destinations.note_paths(found)
        for store in destinations.stores:
            store.refresh()
        dirty, foreign = dict.fromkeys(self._hidden), {}
        for path, signature, status, reason, outputs, is_as_seen in self.files.listed():
            if status == "mirrored" and is_as_seen and not everything and found.get(path) == signature != "":
                if destinations.match(outputs):
                    del found[path]
            elif status == "foreign":
                foreign[path] = signature
            elif (
                status == "skipped"
                and not everything
                and (found.get(path), skipped.get(path))
                in ((signature, None), (f"{signature} {version}", None), (None, reason))
            ):
                found.pop(path, None)
                skipped.pop(path, None)
            elif path not in found:
                self.unlisted.add(path)
        self._missed = self.unlisted - skipped.keys()
        destinations.note_paths(self.unlisted)
        dirty |= dict.fromkeys((*sorted(self.unlisted), *found, *skipped))
        with_files, now_foreign = destinations.attribute(dirty, self.row.key, foreign)
        rows = [
            FileRow(self._foreign_id(place), self.row.key, place, each, status="foreign")
            for place, each in now_foreign.items() - foreign.items()
        ]
        self.files.save(rows, [self._foreign_id(place) for place in foreign.keys() - now_foreign.keys()])
        return [*dirty, *sorted(with_files - dirty.keys())]

    def scan_folder(self, folder: str) -> list[str]:
        """The paths below a folder that has come, gone or changed."""
        self._hidden = {
            path: why
            for path, why in self._hidden.items()
            if why == _UNMOUNTED or not f"{path}/".startswith(f"{folder}/")
        }
        listing = self._source.list(self.mirror.selection, keys.raw_path(folder))
        self._hide(listing)
        found = [
            *_by_text(listing.files),
            *_by_text(listing.undecided),
            *_by_text(listing.skipped),
            *_by_text(listing.unreadable),
        ]
        missed = set(self.files.under(folder)).difference(found)
        self._missed |= missed
        return [folder, *found, *sorted(missed)]

    def note_event(self, path: str, *, is_gone: bool) -> None:
        self._hidden.pop(path, None)
        self._missed.update([path] if is_gone else [])

    def is_missed(self, path: str) -> bool:
        return path in self._missed

    def forget(self, path: str, *, is_gone: bool) -> None:
        self._missed.discard(path)
        self.unlisted.discard(path)
        self.destinations.forget(path, is_gone=is_gone)

    def facts(self, item: Item, row: FileRow, state: DocumentState, plan: Plan) -> Facts:
        look, path = self._look(item, row, state), item.path
        self.destinations.note_paths([path] if look.kind == "file" else [])
        is_just_submitted = state.state == "completed" and item.last_action in ("submit", "adopt")
        outputs = self.destinations.inspect(row, state, must_read=item.must_read, is_just_submitted=is_just_submitted)
        plan = replace(plan, destinations=self.destinations.planned(path, state))
        raw = keys.raw_path(path)
        request = draft(
            row.id, document_name(raw), self.mirror.pipeline, plan, "", Mirrored(self.row.key, path), look.access
        )
        request = replace(request, source=as_text(self._source.describe(raw)), seen_version=state.version)
        if item.must_read and look.kind == "file" and not is_export(look.signature):
            row = row._replace(signature="")  # The core asks for the content if the row has another signature.
        return Facts(
            row,
            look,
            state,
            outputs,
            request,
            marked_at=item.marked_at,
            changed_at=item.changed_at,
            seen_at=max(item.seen_at, self.row.listed_at),
            tried=item.tried,
            waits=item.waits,
            reads=item.reads,
        )

    def file(self, facts: Facts) -> SourceFile:
        return SourceFile(self._source, keys.raw_path(facts.row.path), facts.look.access)

    def has_changed(self, path: str, look: Look) -> bool:
        signature = self._source.signature(keys.raw_path(path), self.mirror.selection)
        return look.signature not in (signature, f"{signature} {self.mirror.selection.version}")

    def _look(self, item: Item, row: FileRow, state: DocumentState) -> Look:
        path, raw, selection = item.path, keys.raw_path(item.path), self.mirror.selection
        for each in (path, *folders_of(path)) if self._hidden else ():
            if (reason := self._hidden.get(each)) is not None:
                return Look(
                    "unknown", reason=reason if each == path or not reason else f"{each} cannot be read: {reason}"
                )
        look = self._source.look(raw, selection)
        if look.kind == "gone" and row.status == "allowed" and not look.reason and self._source.has(raw):
            look = self._source.look(raw, selection)
        elif (
            look.kind in ("file", "undecided") and look.signature and path in self._missed and not self._source.has(raw)
        ):
            look = Look("gone")
        if look.has_writer is None and item.is_open is not None:
            look = look._replace(has_writer=item.is_open)
        return self._decided(raw, look, row, state, item.must_read) if look.kind == "undecided" else look

    def _decided(self, raw: str, look: Look, row: FileRow, state: DocumentState, must_read: bool) -> Look:
        """For a file whose name does not say whether it is a document. It is opened only if it has changed."""
        signature = f"{look.signature} {self.mirror.selection.version}"
        if row.signature == signature and not must_read:
            reason = row.reason if row.status == "skipped" else None
        else:
            try:
                reason = self._source.decide(raw, self.mirror.selection)
            except FileNotFoundError:
                return Look("unknown")
            except OSError as error:
                return Look("unknown", reason=error.strerror or "it cannot be read")
            # A file that an edit has made unrecognisable must fail, and so keep its last good output.
            if (
                reason
                and state.state not in (None, "deleted")
                and row.signature != look.signature
                and is_unrecognised(reason)
                and not is_other_text(reason)
            ):
                reason = None
        return Look("skipped", signature, reason) if reason else look._replace(kind="file", signature=signature)

    def _checked_mounts(self, row: SourceRow) -> list[str]:
        """After the listing, so that an unmount in the middle of it is seen too. A drive inside that is away stays."""
        where = as_text(self._source.describe())
        if reason := self._listing.unreadable.get(""):
            raise CheckFailedError(f"{where} cannot be read: {reason}. Nothing was removed.")
        before, now = json.decode(row.mounts, type=list[str]), list(self._source.mounts())
        if before and now and before[0] != now[0] and before[0] not in marks.mount_points():
            raise CheckFailedError(
                f"{where} was on {before[0]}, which is not mounted. Nothing was removed. Mount it; or, if the "
                "files are here for good, run this again with --take-over."
            )
        away = [each for each in before[1:] if each not in now and os.path.lexists(each)]
        self._listing.unreadable |= {f"{FOLDER}{each}".removeprefix(self._source.location): _UNMOUNTED for each in away}
        return now + away

    def _hide(self, listing: Listing) -> None:
        # What vanished during a listing may have gone with a folder that was renamed. The next listing will tell.
        vanished = (path for path, reason in listing.skipped.items() if reason == VANISHED)
        self._hidden |= _by_text(dict.fromkeys(vanished, "") | listing.unreadable)

    def _foreign_id(self, place: str) -> str:
        return f"!{digest(self.row.key, place)}"


def _by_text(by_path: dict[str, str]) -> dict[str, str]:
    """Nearly always, no path needs escaping, and one look at them all tells."""
    joined = "/".join(by_path)
    return (
        by_path if keys.path_text(joined) == joined else {keys.path_text(path): each for path, each in by_path.items()}
    )
