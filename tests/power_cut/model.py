"""File systems that keep only what POSIX promises.

A file's content is safe after a flush of that file, a name after a flush of its folder, and both after a `syncfs` of
their file system. A flush covers the changes that began before it did. A cut may drop any of the others, in any
combination, but never half of a rename. That is stricter than ext4, whose journal saves many a missing flush.
"""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.power_cut.trace import FLUSHES, Call

_MAPPED = "-shm"
"""SQLite writes this index through memory, and builds it anew after a crash."""


@dataclass(eq=False)
class Change:
    call: Call
    node: "Node"
    """The file or folder whose flush makes it safe."""
    lot: float
    """A random number, by which a cut can choose among the changes."""
    is_flushed: bool = False


@dataclass(eq=False)
class Node:
    """A file or a folder."""

    disk: str
    id: str
    """The same in each replay of the command that made it."""
    safe: bytes | dict
    """A file's bytes, or a folder's nodes by name, without the edits."""
    edits: list = field(default_factory=list)
    """Each a change, and in a folder the name that it sets and the node, if any, that then has this name."""

    @property
    def is_folder(self):
        return isinstance(self.safe, dict)

    def content(self, survives=lambda change: True):
        if flushed := next((n for n, edit in enumerate(self.edits) if not edit[0].is_flushed), len(self.edits)):
            self.safe, self.edits = self._with(self.edits[:flushed]), self.edits[flushed:]
        return self._with([edit for edit in self.edits if edit[0].is_flushed or survives(edit[0])])

    def _with(self, edits):
        if not edits:
            return self.safe
        if self.is_folder:
            return {name: node for name, node in (self.safe | {n: each for _, n, each in edits}).items() if node}
        content = bytearray(self.safe)
        for change, offset, data in edits:
            content += bytes(max(0, offset - len(content)))
            content[offset : offset + len(data) if change.call.kind == "write" else None] = data
        return bytes(content)


class Entry(NamedTuple):
    node: Node
    content: bytes | None
    """None for a folder."""


class Model:
    def __init__(self, mount_points, chance):
        self._roots = {str(path): Node(str(path), "root", {}) for path in mount_points}
        self._nodes = dict(self._roots)
        """By path, as a running program sees them."""
        self._unlinked = {}
        """By path, the last node that lost it."""
        self._chance, self._commands = chance, 0
        self.unflushed = []

    def replay(self, calls):
        """Stops just before each flush ends, when most is at stake, and yields that flush."""
        flushes = [call for call in calls if call.kind in FLUSHES]
        steps = sorted([*((call.began, 0, call) for call in calls), *((call.ended, 1, call) for call in flushes)])
        covered, waiting = {}, []
        self._commands += 1
        for _, is_end, call in steps:
            if not (disk := self._disk_of(call.path)):
                continue
            if is_end:
                yield call
                for change in covered.pop(call):
                    change.is_flushed = True
                self.unflushed = [change for change in self.unflushed if not change.is_flushed]
            elif call.kind == "syncfs":
                covered[call] = [change for change in self.unflushed if change.node.disk == disk]
            elif call.kind in FLUSHES:
                node = self._opened(call)
                covered[call] = [change for change in self.unflushed if change.node is node]
            elif self._apply(call):
                waiting = [each for each in waiting if not self._apply(each)]
            else:
                waiting.append(call)  # Another thread's call began later, and took effect first.

    def after_cut(self, survives):
        """By path, all that is there if the changes that `survives` chooses have reached the disks."""
        found, folders = {}, list(self._roots.items())
        for folder, parent in folders:
            for name, node in parent.content(survives).items():
                if node.is_folder:
                    folders.append((f"{folder}/{name}", node))
                found[f"{folder}/{name}"] = Entry(node, None if node.is_folder else node.content(survives))
        return found

    def cut(self, survives):
        entries = self.after_cut(survives)
        self._nodes = self._roots | {path: entry.node for path, entry in entries.items()}
        for node in self._nodes.values():
            node.safe, node.edits = node.content(survives), []
        self.unflushed, self._unlinked = [], {}

    def _disk_of(self, path):
        disks = (root for root in self._roots if f"{path}/".startswith(f"{root}/"))
        return None if path.endswith(_MAPPED) else next(disks, None)

    def _opened(self, call):
        return (not call.is_unlinked and self._nodes.get(call.path)) or self._unlinked.get(call.path)

    def _apply(self, call):
        """False if the call cannot have succeeded yet."""
        if call.kind in ("write", "truncate"):
            if node := self._opened(call):
                offset = len(node.content()) if call.offset is None else call.offset
                node.edits.append((self._change(call, node), offset, call.data))
            return bool(node)
        folder, present = self._nodes.get(os.path.dirname(call.path)), self._nodes.get(call.path)  # noqa: PTH120
        if (call.kind == "create" and present) or (call.kind == "remove" and not present):
            return True
        is_in_the_way = present and (call.kind == "mkdir" or (present.is_folder and present.content()))
        if not folder or is_in_the_way or (call.source and call.source not in self._nodes):
            return False
        node, change = self._nodes.get(call.source), self._change(call, folder)
        if call.kind in ("create", "mkdir"):
            node = Node(folder.disk, f"{self._commands}-{call.began}", b"" if call.kind == "create" else {})
        self._set_name(call.path, node, change)
        if call.kind == "rename":
            self._set_name(call.source, None, change)
            for path in [path for path in self._nodes if node.is_folder and path.startswith(f"{call.source}/")]:
                self._nodes[call.path + path.removeprefix(call.source)] = self._nodes.pop(path)
        return True

    def _change(self, call, node):
        self.unflushed.append(Change(call, node, self._chance.random()))
        return self.unflushed[-1]

    def _set_name(self, path, node, change):
        folder, _, name = path.rpartition("/")
        self._nodes[folder].edits.append((change, name, node))
        if path in self._nodes:
            self._unlinked[path] = self._nodes.pop(path)
        if node:
            self._nodes[path] = node
