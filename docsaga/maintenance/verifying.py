"""Holds the stores against the log, and mends what the log can vouch for."""

import hashlib
import io
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import IO, Literal, cast

import msgspec

from docsaga.coordinator.core.state import Saga
from docsaga.coordinator.core.summary import summarize
from docsaga.events.replies import WORKING_COPY_LOST
from docsaga.events.summary import Summary
from docsaga.events.values import File
from docsaga.maintenance.restoring import Place, places_of, restore
from docsaga.participants.errors import MissingError, WorkError
from docsaga.participants.stores.health import Health
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.working import working_prefix
from docsaga.settings import destinations
from docsaga.wiring.resources import Resources

Kind = Literal["missing", "altered", "orphan", "foreign", "uncopied", "unreachable", "record", "omitted"]


class Finding(msgspec.Struct):
    id: str
    kind: Kind
    where: str
    key: str
    message: str
    repaired: bool = False

    @property
    def is_fault(self) -> bool:
        """Someone else's file beside ours, or a working copy that was removed, breaks no promise."""
        return self.kind not in ("foreign", "uncopied", "omitted") and not self.repaired


class _Digest(io.RawIOBase):
    def __init__(self) -> None:
        self.sha256 = hashlib.sha256()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.sha256.update(data)
        return len(data)


class Verifier:
    def __init__(self, resources: Resources, *, repair: bool, quick: bool) -> None:
        self._resources, self._repair, self._quick = resources, repair, quick
        self._store_at = cache(self._open)
        self._record_faults: Callable[[str, Summary, int], list[str]] | None = None
        if resources.settings.record:
            from docsaga.participants.record.records import Records

            records = Records(resources.settings.record)
            self._record_faults, self._record_omissions = records.faults, records.omissions

    def verify(self, saga_id: str) -> list[Finding] | None:
        """None for a saga that is at work, since its stores are meant to be changing."""
        saga = self._resources.load(saga_id)
        if saga.busy:
            return None
        findings: list[Finding] = []
        for place in places_of(saga):
            findings += self._guarded(saga, place.name, self._verify_place(saga, place))
        findings += self._guarded(saga, "the working store", self._verify_working(saga))
        findings += self._guarded(saga, "the record", self._verify_record(saga))
        return findings if not findings or self._unchanged(saga) else None

    def _unchanged(self, saga: Saga) -> bool:
        return not self._resources.reader.events(saga.id, saga.version)

    def _guarded(self, saga: Saga, where: str, findings: Iterator[Finding]) -> Iterator[Finding]:
        try:
            yield from findings
        except WorkError as error:
            yield Finding(saga.id, "unreachable", where, "", error.message)

    def _open(self, location: str) -> Store | None:
        site = destinations.at_location(self._resources.settings, location, any_folder=True)
        store = site.open() if site else None
        if store and self._repair:
            Health(store, used_before=True).check()
        return store

    def _verify_place(self, saga: Saga, place: Place) -> Iterator[Finding]:
        store = self._store_at(place.location)
        if store is None:
            if place.standing:
                message = f"No destination is configured for {place.location}. Configure one, under any name."
                yield Finding(saga.id, "unreachable", place.name, place.prefix, message)
            return
        is_gone = place.location.startswith("folder:") and not Path(place.location.removeprefix("folder:")).exists()
        sizes = {} if is_gone else {entry.key: entry.size for entry in store.list(place.prefix)}
        whole_so_far = True
        for key, file in place.standing.items():
            if key in sizes and sizes[key] == file.size and (self._quick or _digest(store, key) == file.sha256):
                continue
            kind: Kind = "altered" if key in sizes else "missing"
            finding = Finding(saga.id, kind, place.name, key, f"It is {kind}.")
            # The Markdown goes back only if its pictures have.
            if self._repair and whole_so_far and self._unchanged(saga):
                self._restore(store, file, finding)
            whole_so_far = finding.repaired
            yield finding
        for key in reversed(place.issued):
            if key in sizes and key not in place.standing:
                yield self._orphan(saga, store, place.name, key)
        for key in sorted(sizes.keys() - place.issued.keys()):
            yield Finding(saga.id, "foreign", place.name, key, "docsaga did not write it, and leaves it alone.")

    def _restore(self, store: Store, file: File, finding: Finding) -> None:
        try:
            restore(self._resources.working, store, finding.key, file)
        except WorkError as error:
            is_lost = error.code == WORKING_COPY_LOST
            remedy = "Its working copy is gone: remove what is there, and `docsaga run` the file again."
            finding.message += f" {remedy if is_lost else error.message}"
        else:
            finding.repaired = True

    def _orphan(self, saga: Saga, store: Store, where: str, key: str) -> Finding:
        finding = Finding(saga.id, "orphan", where, key, "It belongs to no delivery that stands.")
        if self._repair and self._unchanged(saga):
            store.delete(key)
            finding.repaired = True
        return finding

    def _verify_working(self, saga: Saga) -> Iterator[Finding]:
        store = self._resources.working.store
        keys = {entry.key for entry in store.list(f"{saga.id}/")}
        for submission in saga.copies.items or () if saga.copies else ():
            for key in sorted(key for key in keys if key.startswith(working_prefix(saga.id, submission))):
                yield self._orphan(saga, store, "the working store", key)
        if saga.document and saga.has_copy and saga.document.original.key not in keys:
            message = "The original is missing, so `retry` cannot use it. Submit the file again when it is needed."
            yield Finding(saga.id, "uncopied", "the working store", saga.document.original.key, message)

    def _verify_record(self, saga: Saga) -> Iterator[Finding]:
        if self._record_faults and saga.document and saga.run and saga.run.plan.projection:
            record_id = saga.document.record_id or saga.id
            stages = (stage for stage in (*saga.run.kept, *saga.run.stages) if stage.step.name == "convert")
            outputs = [task.output for stage in stages for task in stage.tasks if task.output]
            pictures = sum(len(output.get("pictures", ())) for output in outputs)
            for fault in self._record_faults(record_id, summarize(saga), pictures):
                yield Finding(saga.id, "record", "the record", record_id, fault)
            for omission in self._record_omissions(record_id, saga.id) if self._repair else ():
                yield Finding(saga.id, "omitted", "the record", record_id, omission)


def _digest(store: Store, key: str) -> str | None:
    sink = _Digest()
    try:
        store.get(key, cast(IO[bytes], sink))
    except MissingError:
        return None
    return sink.sha256.hexdigest()
