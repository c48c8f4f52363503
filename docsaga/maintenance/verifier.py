"""Compares the stores with the log, and says which requests would put them right."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import msgspec

from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.documents.summary import summarize
from docsaga.coordinator.documents.views import DeliveryView
from docsaga.events.front_matter import ours
from docsaga.events.log.tables import LOG_ID
from docsaga.events.requests import Repair, Request, RewriteRecord
from docsaga.events.summary import IN_FLIGHT, Summary
from docsaga.events.values import CLAIM_NAME, PICTURES, Problem
from docsaga.maintenance.retention import ORPHAN_AGE_SECONDS
from docsaga.participants.errors import WorkError
from docsaga.participants.stores import marks, small_objects
from docsaga.participants.stores.interface import Store
from docsaga.participants.upload import claims
from docsaga.wiring.resources import Resources

_WORKING_STORE = "the working store"
_UNDONE = "It is left over from output that was undone or deleted."
_DELETED = (
    "docsaga deleted it after this log was backed up or copied. Repeat that delete or forget, "
    "or submit the file again if you want it."
)
_SUPERSEDED = "docsaga replaced it after this log was backed up or copied. Repeat that `run`, `sync` or `reconvert`."

Kind = Literal[
    "missing", "deleted", "altered", "superseded", "orphan", "foreign", "uncopied", "unreachable", "record", "omitted"
]


class Finding(msgspec.Struct):
    id: str
    kind: Kind
    where: str
    key: str
    message: str
    repaired: bool = False
    location: str = ""

    @property
    def is_fault(self) -> bool:
        """Someone else's file beside ours, or a working copy that was removed, breaks no promise."""
        return self.kind not in ("foreign", "uncopied", "omitted") and not self.repaired


class Verifier:
    def __init__(self, resources: Resources, *, quick: bool, omissions: bool) -> None:
        """`omissions` adds attachments that were too large for the record, whose limit may since have been raised."""
        self._resources, self._quick, self._omissions = resources, quick, omissions
        self._marks = {location: place.mark for location, place in resources.reader.places().items()}
        self._record_faults: Callable[[str, Summary, int], list[str]] | None = None
        if resources.settings.record:
            from docsaga.participants.record.records import Records

            records = Records(resources.settings.record)
            self._record_faults, self._record_omissions = records.faults, records.omissions

    def verify(self, saga_id: str, state: DocumentState | Problem) -> list[Finding] | None:
        """None for a document that is at work, since its stores are meant to be changing."""
        if isinstance(state, Problem):
            return [Finding(saga_id, "unreachable", "the log", "", state.message)]
        if state.has_commands_out or state.state in IN_FLIGHT:
            return None
        folders: dict[tuple[str, str], list[DeliveryView]] = {}
        for delivery in views.deliveries(state):
            if (delivery.files or delivery.has_claim) and (delivery.is_committed or not delivery.shared):
                folders.setdefault((delivery.destination.location, delivery.folder), []).append(delivery)
        findings: list[Finding] = []
        for deliveries in folders.values():
            findings += _guarded(state, deliveries[-1].destination.name, self._verify_folder(state, deliveries))
        if later := [each for each in findings if each.kind in ("deleted", "superseded")]:
            findings = later  # So that no repair delivers what this log has, in any destination.
        elif state.state == "waiting":
            # Its new revision is half delivered, so all that can be told is whether the old one is still there.
            findings = [each for each in findings if each.kind in ("missing", "unreachable")]
        else:
            findings += _guarded(state, _WORKING_STORE, self._verify_working(state))
            findings += _guarded(state, "the record", self._verify_record(state))
        return None if findings and self._resources.reader.events(state.id, state.version) else findings

    def _verify_folder(self, state: DocumentState, deliveries: list[DeliveryView]) -> Iterator[Finding]:
        place, folder = deliveries[-1].destination, deliveries[-1].folder
        committed = {file.key: file for each in deliveries if each.is_committed for file in each.files}
        issued = {file.key: None for each in deliveries for file in each.files}

        def finding(kind: Kind, key: str, message: str) -> Finding:
            return Finding(state.id, kind, place.name, key, message, location=place.location)

        store = self._resources.store_at(place.location, any_folder=True)
        if store is None:
            if committed:
                yield finding(
                    "unreachable", folder, f"No destination is configured for {place.location}. Configure one."
                )
            return
        is_there = not marks.is_missing_folder(store)
        if marks.folder_of(place.location) and (mark := self._marks.get(place.location)):
            is_there = marks.read_mark(store) == mark
            if not is_there:
                yield finding("unreachable", folder, marks.not_there(place.location).message)
        sizes = _sizes(store, deliveries) if is_there else {}
        for key, file in committed.items():
            if key not in sizes and is_there and self._was_changed_since(store, key, state):
                yield finding("deleted", key, _DELETED)
            elif key not in sizes:
                yield finding("missing", key, "It is missing.")
            elif sizes[key] != file.size or not (self._quick or small_objects.digest_of(store, key) == file.sha256):
                is_later = self._was_changed_since(store, key, state)
                yield finding("superseded", key, _SUPERSEDED) if is_later else finding("altered", key, "It is altered.")
        # What another log has since delivered under the same keys is no leftover of ours.
        is_undone = not any(each.is_committed for each in deliveries)
        is_released = is_there and is_undone and any(each.has_claim for each in deliveries)
        asks = is_released or (sizes.keys() - committed.keys() and not place.stem)
        owner = claims.owner_of(store, folder) if asks else None
        if owner is None or owner == self._resources.reader.property(LOG_ID):
            for key in (key for key in reversed(issued) if key in sizes and key not in committed):
                if not place.stem or _is_as_written(store, key, state.id, deliveries):
                    yield finding("orphan", key, _UNDONE)
            if owner and is_released:
                yield finding("orphan", folder + CLAIM_NAME, _UNDONE)
            for key in sorted(sizes.keys() - issued.keys()):
                yield finding("foreign", key, "docsaga did not write it, and leaves it alone.")

    def _was_changed_since(self, store: Store, key: str, state: DocumentState) -> bool:
        """A token that this log has yet to issue is from after its backup. Only a folder keeps that of a delete."""
        stamp = store.head(key).stamp if key.endswith(".md") else None
        return bool(stamp and stamp.fence > state.last_fence and stamp.owner == self._resources.reader.property(LOG_ID))

    def _verify_working(self, state: DocumentState) -> Iterator[Finding]:
        working = self._resources.working
        keys = {entry.key for entry in working.store.list(f"{state.id}/")}
        left = {key.split("/")[1] for key in keys} - state.held.keys()
        # One that the log does not know may belong to a request that is still in a queue.
        latest = time.time() - (0 if state.state == "deleted" else ORPHAN_AGE_SECONDS)
        unknown = working.submissions(state.id) if left - state.discarded.keys() else {}
        left &= {*state.discarded, *(submission for (_, submission), at in unknown.items() if at <= latest)}
        for key in sorted(key for key in keys if key.split("/")[1] in left):
            yield Finding(state.id, "orphan", _WORKING_STORE, key, "It is left over from an erased working copy.")
        if state.document and state.has_copy and state.document.original.key not in keys:
            message = "The original is missing, so `retry` cannot use it. Submit the file again when it is needed."
            yield Finding(state.id, "uncopied", _WORKING_STORE, state.document.original.key, message)

    def _verify_record(self, state: DocumentState) -> Iterator[Finding]:
        if self._record_faults and state.document and state.keeps_record:
            record_id, conversion = state.document.record_id or state.id, views.conversion(state)
            for fault in self._record_faults(
                record_id, summarize(state), len(conversion.pictures) if conversion else 0
            ):
                yield Finding(state.id, "record", "the record", record_id, fault)
            for omission in self._record_omissions(record_id, state.id) if self._omissions else ():
                yield Finding(state.id, "omitted", "the record", record_id, omission)


def remedies(saga_id: str, findings: Sequence[Finding]) -> list[Request]:
    """The requests that put one document's faults right. The workers do the writing."""

    def keys(kind: Kind) -> tuple[tuple[str, str], ...]:
        return tuple((each.location, each.key) for each in findings if each.kind == kind and each.location)

    copies = {
        each.key.split("/")[1]: None for each in findings if (each.kind, each.where) == ("orphan", _WORKING_STORE)
    }
    request_id = uuid.uuid4().hex
    requests: list[Request] = [
        Repair(
            saga_id=saga_id,
            request_id=request_id,
            missing=keys("missing"),
            altered=keys("altered"),
            orphans=keys("orphan"),
            submissions=tuple(copies),
        )
    ]
    has_bad_record = any(each.kind in ("record", "omitted") for each in findings)
    return [*requests, RewriteRecord(saga_id=saga_id, request_id=request_id)] if has_bad_record else requests


def _sizes(store: Store, deliveries: list[DeliveryView]) -> dict[str, int]:
    """By key, the objects under a document's prefix. In a mirror, which shares its folder, that is its own keys."""
    stems = {each.destination.stem for each in deliveries}
    if "" in stems:
        return {entry.key: entry.size for entry in store.list(deliveries[-1].folder)}
    pictures = tuple(f"{stem}.{PICTURES}" for stem in stems)
    sizes = {entry.key: entry.size for folder in pictures for entry in store.list(folder)}
    texts = {file.key for each in deliveries for file in each.files if not file.key.startswith(pictures)}
    # Only a listing gives a size, and one of the whole folder for each document would cost far more than this.
    return sizes | {key: len(text) for key in texts if (text := small_objects.read(store, key)) is not None}


def _is_as_written(store: Store, key: str, saga_id: str, deliveries: list[DeliveryView]) -> bool:
    """In a mirror, anyone may put a file at a key that docsaga has left."""
    if key.endswith(".md"):
        return ours(small_objects.read(store, key) or b"", saga_id) is not None
    digests = {file.sha256 for each in deliveries for file in each.files if file.key == key}
    return small_objects.digest_of(store, key) in digests


def _guarded(state: DocumentState, where: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except WorkError as error:
        yield Finding(state.id, "unreachable", where, "", error.message)
