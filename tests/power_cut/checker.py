"""Compares what a cut has left with what had been promised before it. It shares no code with the product."""

import json
import re
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tests.chaos.evidence import digest
from tests.chaos.history import CLAIM, History, linked_keys, subject_of

_LOG = "log.sqlite"


class Remains(NamedTuple):
    """By key, the files that a cut has left."""

    home: dict
    destinations: dict
    """By name."""


class Promises(NamedTuple):
    files: dict
    """By digest, every file that docsaga was given."""
    lines: list
    """What `--json` has printed."""
    output: dict | None
    """Once a command has exited with 0: by Markdown key, the digest of the file that it must show."""


def check(remains, promises):
    """Yields a rule and a detail for each broken promise."""
    try:
        histories = _histories(*(remains.home.get(_LOG + suffix) for suffix in ("", "-wal", "-journal")))
    except sqlite3.DatabaseError as error:
        yield "log", f"The log cannot be read: {error}"
        return
    for line in promises.lines:
        if line["id"] not in histories or len(histories[line["id"]].events) < line["version"]:
            yield "log", f"{line['id']} was printed as {line['state']}, and the log has lost that."
    for history in histories.values():
        yield from _working_copy(history, remains.home)
    for place, objects in remains.destinations.items():
        destination = _Destination(place, objects, promises.files)
        yield from destination.markdown_last()
        for history in histories.values():
            yield from destination.holds(history)
        if promises.output is not None:
            yield from destination.matches(promises.output)


@lru_cache(maxsize=16)
def _histories(database, write_ahead_log, journal):
    with tempfile.TemporaryDirectory() as folder:
        for suffix, content in (("", database), ("-wal", write_ahead_log), ("-journal", journal)):
            if content is not None:
                Path(folder, _LOG + suffix).write_bytes(content)
        events = defaultdict(list)
        with closing(sqlite3.connect(Path(folder, _LOG))) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'events'").fetchone():
                for saga_id, data in connection.execute("SELECT saga_id, data FROM events ORDER BY saga_id, version"):
                    events[saga_id].append(json.loads(data))
    return {saga_id: History(saga_id, each) for saga_id, each in events.items()}


def _working_copy(history, home):
    """A run goes on from the working store after a cut, and a repair starts from there."""
    if history.state == "deleted":
        if any(key.startswith(f"working/{history.id}/") for key in home):
            yield "returned", f"{history.id} is deleted, and is in the working store."
    elif history.runs and history.state != "compensating":
        conversion = history.runs[-1].conversion
        products = [conversion["markdown"], *conversion["pictures"]] if conversion else []
        for key, sha256 in (history.originals | {each["key"]: each["sha256"] for each in products}).items():
            if digest(home.get(f"working/{key}")) != sha256:
                yield "working copy", f"The log refers to {key}, which is not whole in the working store."


class _Destination:
    def __init__(self, place, objects, files):
        self._place, self._files = place, files
        self._objects = {key: each for key, each in objects.items() if ".docsaga" not in key or key.endswith(CLAIM)}
        self._shown = {key: self._file_shown(each) for key, each in self._objects.items() if key.endswith(".md")}
        self._keys = defaultdict(set)
        for key in self._objects:
            self._keys[subject_of(key)].add(key)

    def _file_shown(self, markdown):
        """A file is known by its last line, so Markdown that is cut short shows no file."""
        ending = markdown.rstrip().rpartition(b"\n")[2].decode(errors="replace")
        return next((sha256 for sha256, file in self._files.items() if file.text == ending), None)

    def markdown_last(self):
        for key, sha256 in self._shown.items():
            if not sha256:
                yield "torn", f"{key} in {self._place} is not whole."
            elif tuple(map(self._objects.get, linked_keys(key, self._objects[key]))) != self._files[sha256].pictures:
                yield "torn", f"{key} in {self._place} is there without its pictures."

    def holds(self, history):
        """What the log says is there is there, and what it says is gone is gone."""
        place, standing = self._place, history.standing
        if standing and self._shown.get(standing.markdown_key(place)) not in (standing.sha256, history.runs[-1].sha256):
            yield (
                "lost",
                f"{standing.markdown_key(place)} in {place} is neither revision {standing.revision} nor later.",
            )
        if history.state in ("completed", "deleted"):
            wanted = set(standing.keys_in(place) if standing else ())
            for key in sorted(wanted ^ self._keys[history.subject]):
                rule, fate = ("lost", "missing") if key in wanted else ("returned", "there")
                yield rule, f"{history.subject} is {history.state}, and {key} is {fate} in {place}."
        elif history.state == "running":
            yield from self._writes_so_far(history, history.runs[-1])

    def _writes_so_far(self, history, run):
        """A write that the log knows is not repeated after a cut."""
        place = self._place
        for event in history.of_type("CommandSucceeded") if run.conversion and place in run.folders else ():
            match = re.search(rf":{run.number}:(pictures|markdown)\.{place}:(\d+):do:", event["command_id"])
            if match and match[1] == "markdown" and self._shown.get(run.markdown_key(place)) != run.sha256:
                yield "lost", f"The log says that {run.markdown_key(place)} was written in {place}."
            elif match and match[1] == "pictures":
                key, picture = (
                    each[int(match[2])] for each in (run.picture_keys(place), self._files[run.sha256].pictures)
                )
                if self._objects.get(key) != picture:
                    yield "lost", f"The log says that {key} was written in {place}."

    def matches(self, output):
        for key in sorted({key for key, _ in output.items() ^ self._shown.items()}):
            yield "exit", f"The command has succeeded, and {key} in {self._place} is not as its source is."
        linked = {each for key in self._shown for each in linked_keys(key, self._objects[key])}
        for key in sorted(self._objects.keys() - self._shown.keys() - linked):
            if not (key.endswith(CLAIM) and self._keys[subject_of(key)] & output.keys()):
                yield "exit", f"The command has succeeded, and {key} in {self._place} belongs to nothing."
