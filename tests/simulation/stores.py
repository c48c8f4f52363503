"""Stores in memory, for the real upload participant to work on."""

from dataclasses import dataclass
from itertools import count

from docsaga.events.values import TEXT_SUFFIXES
from docsaga.participants.errors import MissingError
from docsaga.participants.stores.interface import Entry, Head, Stamp, is_reserved, require_unchanged


@dataclass
class Stored:
    content: bytes
    stamp: Stamp | None
    etag: str
    job: object = None
    """None for what a door or a person wrote."""
    late: bool = False
    """The log had already issued the undo that should have removed it."""


class MemoryStore:
    """A `folder` keeps tombstones, a `bucket` does not, and a `careless` one checks a condition and writes later."""

    def __init__(self, world, location, kind):
        self.location, self.kind = location, kind
        self.disk = self.objects = {}
        """`objects` is what is seen at the location: while the disk is unmounted, the bare mount point."""
        self.last_changed_by = {}
        self._world, self._tombstones, self._etags = world, {}, map(str, count())

    def head(self, key):
        if found := self.objects.get(key):
            return Head(True, found.stamp, found.etag)
        return Head(False, self._tombstones.get(key) if self.objects is self.disk else None, "")

    def read(self, key):
        return self.head(key), self.objects[key].content if key in self.objects else None

    def get(self, key, sink):
        if key not in self.objects:
            raise MissingError("missing", key, acted=False)
        sink.write(self.objects[key].content)

    def list(self, prefix):
        keys = [key for key in self.objects if key.startswith(prefix) and not is_reserved(key)]
        return (Entry(key, len(self.objects[key].content), 0) for key in keys)

    def put(self, key, source, *, size, sha256, content_type, condition=None):
        self._change(key, source.read(), condition)

    def delete(self, key, condition=None):
        self._change(key, None, condition)

    def prepare(self):
        pass

    def check(self):
        pass

    def _change(self, key, content, condition):
        job = self._world.working_job
        if condition:
            require_unchanged(key, self.head(key), condition)
        if condition and self.kind == "careless" and key.endswith(TEXT_SUFFIXES):
            job.unfinished_writes.append(lambda: self._apply(key, content, condition, job))
        else:
            self._apply(key, content, condition, job)

    def _apply(self, key, content, condition, job):
        stamp = condition and condition.stamp
        if job:
            job.log.referee.witness_write(self, key, content, job)
        self.last_changed_by[key] = job
        if content is not None:
            self.objects[key] = Stored(content, stamp, next(self._etags), job, bool(job) and job.is_late(self))
            self._tombstones.pop(key, None)
        else:
            self.objects.pop(key, None)
            if stamp and self.kind == "folder":
                self._tombstones[key] = stamp
