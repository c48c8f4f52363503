"""A mirror's destinations, a real folder or a bucket in memory, and what people do to the files in them."""

import os
from pathlib import Path

from docsaga.events.plans import Destination
from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import Entry, is_reserved
from docsaga.participants.stores.settings import FolderSettings
from docsaga.settings.destinations import Site
from tests.simulation.stores import MemoryStore, Stored


class Bucket(MemoryStore):
    def __init__(self, world, location):
        super().__init__(world, location, "bucket")
        self._times = {}

    def list(self, prefix):
        for key, size, *_ in list(super().list(prefix)):
            yield Entry(key, size, self._times[key], self.objects[key].etag)

    def files(self):
        return {key: stored.content for key, stored in self.objects.items() if not is_reserved(key)}

    def tamper(self, key, content):
        self._apply(key, content, None, None)

    def _apply(self, key, content, condition, job):
        self._times[key] = int(self._world.now)
        if content is None:
            self.objects.pop(key, None)
        else:
            self.objects[key] = Stored(content, condition and condition.stamp, next(self._etags))


class Folder(FolderStore):
    def __init__(self, path):
        super().__init__(FolderSettings(path=str(path)), "test")
        self._path = path

    def files(self):
        walked = ((Path(folder, name), name) for folder, _, names in os.walk(self._path) for name in names)
        return {str(path.relative_to(self._path)): path.read_bytes() for path, name in walked if not is_reserved(name)}

    def is_open(self, key):
        return bool((self._path / key).stat().st_mode & 0o044)

    def tamper(self, key, content):
        file = self._path / key
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)


def site_of(name, store):
    class Simulated(Site):
        def open(self):
            return store

    return Simulated(Destination(name, name, store.location), None, name)


class People:
    """They edit, remove and roll back what is in the destinations."""

    def __init__(self, world, stores):
        self.world, self.random, self.stores = world, world.random, stores
        self.edits = {}
        """By location and key, what they have written there that is their own work."""
        self.lost_edits, self.touched = set(), set()
        """The stems of the edits that were replaced, which an undo may put back, and of all that they have changed."""
        self._snapshots = {}

    def act(self):
        store = self.random.choice(self.stores)
        if not (files := store.files()):
            return
        action, key = (
            self.random.choice(("remove", "empty", "edit", "tag", "own", "stash", "stash")),
            self.random.choice(sorted(files)),
        )
        content = files[key]
        if action == "stash":
            self._stash(store, files)
        elif action in ("remove", "empty"):
            self._change(store, key, None if action == "remove" else b"")
        elif content:
            tagged = content.replace(b"\n---\n", b"\ntags:\n  - mine\n---\n", 1)
            edited = {"edit": content + b" My note.", "tag": tagged, "own": b"Mine."}[
                action if key.endswith(".md") else "own"
            ]
            self._change(store, key, edited)
            self.edits[store.location, key] = edited

    def _stash(self, store, files):
        """The first time it takes a snapshot, and the second it goes back to that."""
        if (then := self._snapshots.pop(store.location, None)) is None:
            self._snapshots[store.location] = {
                key: content for key, content in files.items() if self.edits.get((store.location, key)) != content
            }
            return
        for key in sorted(files.keys() | then.keys()):
            if files.get(key) != then.get(key):
                self._change(store, key, then.get(key))

    def _change(self, store, key, content):
        self.world.note(f"someone makes {key!r} in {store.location[-8:]} {content and content[-40:]}")
        store.tamper(key, content)
        self.edits.pop((store.location, key), None)
        self.touched.add(stem_of(key))


def stem_of(key):
    return key.removesuffix(".md").partition(".pictures/")[0]
