"""Someone who reads the destinations all through a run, and notes what each Markdown key shows."""

import random
import time
from typing import NamedTuple

from tests.chaos.history import CLOUDS, linked_keys

_ROUND_SECONDS = 0.1
_LATEST, _OTHERS = 10, 10
_ROUNDS_FOR_EACH_CLOUD_READ = 5
"""A cloud is slow to read, and its proxy notes every write anyway."""


class Sighting(NamedTuple):
    """What a key held at some moment between the two times."""

    place: str
    key: str
    began: float
    ended: float
    markdown: bytes | None
    pictures: tuple[bytes | None, ...] | None = None
    """Those that it links, unless it changed while they were read."""


class Reader:
    def __init__(self, destinations):
        self.sightings = []
        self._destinations = destinations
        self._contents = {}
        """Each is kept once, however often it is read."""

    def read_until(self, done, keys):
        """`keys` gives the Markdown keys, those that were lately asked to change last."""
        while not done.wait(_ROUND_SECONDS):
            known = keys()
            chosen = known[-_LATEST:] + random.choices(known, k=_OTHERS)
            for key in chosen:
                self.read("drive", key)
            if random.randrange(_ROUNDS_FOR_EACH_CLOUD_READ) == 0:
                self.read(random.choice(CLOUDS), random.choice(chosen))

    def read(self, place, key):
        def read(key):
            content = self._destinations[place].read(key)
            return self._contents.setdefault(content, content)

        began, markdown, ended = time.time(), read(key), time.time()
        pictures = tuple(map(read, linked_keys(key, markdown or b"")))
        is_steady = markdown and read(key) == markdown
        self.sightings.append(Sighting(place, key, began, ended, markdown, pictures if is_steady else None))
