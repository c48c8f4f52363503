"""A folder that keeps changing while `docsaga sync` mirrors it. One of its folders is on a drive of its own."""

import random
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager

from tests.chaos.corpus import draw
from tests.chaos.files import UNDELIVERABLE, make_file

ON_A_DRIVE = "shared/"
TAKEN = "taken.docx"
"""Someone else's file has this one's key in the mirror."""

_FOLDERS = ("", "hr/", ON_A_DRIVE, "hr/Übersicht 2026/", f"{ON_A_DRIVE}plans/")
_EXTENSIONS = ("docx", "docx", "docx", "xlsx", "pdf")
_CHANGES = {"edit": 40, "add": 20, "rename": 8, "remove": 8, "revert": 6, "corrupt": 9, UNDELIVERABLE: 9}


class Source:
    def __init__(self, folder, drive, seed, size, changes):
        self.timeline = defaultdict(list)
        """By path, the time of each change and the file after it, which is None for a removal."""
        self.made = Counter()
        self._folder, self._drive = folder, drive
        self._chance = random.Random(f"source {seed}")
        self._files = {}
        """By path, the longest unchanged first."""
        self._hidden = ()
        self._left_alone = {TAKEN}
        self._lock = threading.Lock()
        for _ in range(size):
            self._write(self._new_path(), "good")
        self._write(TAKEN, "taken")
        self._firsts = list(_CHANGES)
        self._others = draw(self._chance, _CHANGES, changes - len(_CHANGES))

    @property
    def changes_to_come(self):
        return len(self._firsts) + len(self._others)

    def change(self):
        """Makes the next change, unless the source is away."""
        with self._lock:
            if not (paths := self._visible()):
                return
            if self._firsts:
                # The first of each kind meets output that stands and is pruned. A file that it breaks stays broken.
                self._change(kind := self._firsts.pop(0), paths[0])
                self._left_alone.update(paths[:1] if kind in ("corrupt", UNDELIVERABLE) else ())
            else:
                is_hasty = self._chance.random() < 0.3
                self._change(self._others.pop(), self._chance.choice(paths[-3:] if is_hasty else paths))
            if not self.changes_to_come:
                self._change("remove", TAKEN)

    @contextmanager
    def moved_away(self):
        away = self._folder.with_name("away")
        with self._hiding("", lambda: self._folder.rename(away), lambda: away.rename(self._folder)):
            yield

    @contextmanager
    def partly_unmounted(self):
        with self._hiding(ON_A_DRIVE, self._drive.unmount, self._drive.mount):
            # An unmount sends no event. A removal makes the watch list the whole source.
            with self._lock:
                for path in self._visible()[-1:]:
                    self._change("rename", path)
            yield

    @contextmanager
    def _hiding(self, prefix, hide, show):
        with self._lock:
            hide()
            self._hidden = (prefix,)
        try:
            yield
        finally:
            with self._lock:
                show()
                self._hidden = ()

    def _visible(self):
        return [path for path in self._files if path not in self._left_alone and not path.startswith(self._hidden)]

    def _change(self, kind, path):
        self.made[kind] += 1
        match kind:
            case "add":
                gone = [each for each in self.timeline if each not in self._files and not each.startswith(self._hidden)]
                self._write(gone[0] if gone and self._chance.random() < 0.5 else self._new_path(), "good")
            case "rename":
                folder, slash, name = path.rpartition("/")
                renamed = f"{folder}{slash}renamed {len(self.timeline)}.{name.rpartition('.')[2]}"
                self._note(renamed, self._files[path])
                self._note(path, None)
                (self._folder / path).rename(self._folder / renamed)
            case "remove":
                self._note(path, None)
                (self._folder / path).unlink()
            case "revert":
                self._put(path, self._chance.choice([file for _, file in self.timeline[path] if file]))
            case _:
                self._write(path, "good" if kind == "edit" else kind)

    def _new_path(self):
        folders = [folder for folder in _FOLDERS if not folder.startswith(self._hidden)]
        number = len(self.timeline)
        return f"{folders[number % len(folders)]}note {number}.{self._chance.choice(_EXTENSIONS)}"

    def _write(self, path, kind):
        self._put(path, make_file(self._chance, path.rpartition(".")[2], kind))

    def _put(self, path, file):
        self._note(path, file)
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / path).write_bytes(file.content)

    def _note(self, path, file):
        self.timeline[path].append((time.time(), file))
        self._files.pop(path, None)
        if file:
            self._files[path] = file
