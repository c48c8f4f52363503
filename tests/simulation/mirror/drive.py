"""A real folder on the simulated clock, and what people do in it. Each change sends its events, which may be lost."""

import os
from itertools import count
from pathlib import Path

from docsaga.mirror.reconciler import Event
from docsaga.sources.folder import FolderSource

NAMES = [f"{folder}{number}.txt" for folder in ("", "hr/", "hr/old/") for number in range(4)] + ["caf\udce9.txt"]
SAVE_GAP_SECONDS = 0.3


class Source(FolderSource):
    """People go on working between any two things that the mirror asks."""

    def __init__(self, drive):
        super().__init__(str(drive.root))
        self._drive = drive

    def look(self, path, selection):
        self._drive.meanwhile()
        return super().look(path, selection)

    def copy(self, path, sink, max_bytes, access):
        self._drive.meanwhile()
        super().copy(path, sink, max_bytes, access)
        self._drive.meanwhile()


class Drive:
    def __init__(self, world, root):
        self.world, self.random, self.root = world, world.random, root
        self.files = {}
        """By path, the content. It is `text pictures`, or starts with `broken` or `locked`."""
        self.events = []
        """Each after the time at which it arrives."""
        self.saving, self.writing = {}, {}
        """By path, when the save or the write ends, and with what."""
        self.absent_at = {}
        """By path, the last step in which the file was really gone, and not just being saved."""
        self.returned_at = {}
        self.written, self.moved, self.copied = set(), set(), set()
        """Each path with each content that it has had; the renames of folders; contents that were at two paths."""
        self.public = set()
        """The contents that everyone could read at some time."""
        self.hidden_at = {}
        """By path, the last step in which the file was restricted or had a password."""
        self.has_lost_events = False
        self.right_share = None
        """While the wrong share is mounted, the files of the right one."""
        self._numbers, self._removed, self._wrong_share = count(100), (None, None), {}
        root.mkdir(0o755)

    @property
    def wanted(self):
        """The files that belong in the mirror."""
        is_taken = self.world.takes_restricted
        return {path: content for path, content in self.files.items() if is_taken or not self.is_restricted(path)}

    def is_restricted(self, path):
        places = (self.root / path, *(self.root / each for each in Path(path).parents))
        return any(not each.stat().st_mode & 0o004 for each in places)

    def new_content(self):
        if self.world.happens("broken file"):
            return f"broken-{next(self._numbers)} 0"
        if self.world.happens("password"):
            return f"locked-{next(self._numbers)} 0"
        return f"text-{next(self._numbers)} {self.random.randrange(3)}"

    def act(self):
        actions = (
            [self.edit] * 3 + [self.save_by_renaming] * 3 + [self.remove] * 2 + [self.rename, self.copy, self.swap]
        )
        actions += [self.rename_folder, self.remove_folder, self.write_slowly, self.put_back]
        (self.change_access if self.world.happens("access") else self.random.choice(actions))()
        self._note_access()

    def meanwhile(self):
        if self.world.happens("race"):
            self.act()

    def tick(self):
        self._note_access()
        for path in [path for path, (at, _) in self.saving.items() if at <= self.world.now]:
            self.write(path, self.saving[path][1])
        for path in [path for path, (at, _, _) in self.writing.items() if at <= self.world.now]:
            _, content, file = self.writing.pop(path)
            file.close()
            self.write(path, content)

    def take_events(self):
        arrived = [event for at, event in self.events if at <= self.world.now]
        self.events = [each for each in self.events if each[0] > self.world.now]
        return arrived

    def is_gone(self, path, since_step):
        return (path not in self.files and path not in self.saving) or self.absent_at.get(path, -1) >= since_step

    def change_access(self):
        for path in self._some(1):
            path = self.random.choice([path, *map(str, Path(path).parents[:-1])])
            place = self.root / path
            modes = (0o700, 0o750, 0o755, 0o755) if place.is_dir() else (0o600, 0o640, 0o644, 0o644)
            place.chmod(mode := self.random.choice(modes))
            self.world.note(f"someone gives {path!r} the mode {mode:o}")
            self._changed(path, is_folder=place.is_dir())

    def _note_access(self):
        for path, content in self.files.items():
            is_restricted = self.is_restricted(path)
            self.public.update([] if is_restricted else [content])
            if is_restricted or content.startswith("locked"):
                self.hidden_at[path] = self.world.step

    def edit(self):
        if (path := self.random.choice([*NAMES, *self.files])) not in self._in_use():
            self.write(path, self.new_content())

    def save_by_renaming(self):
        for path in self._some(1):
            content = self.files[path] if self.random.random() < 0.3 else self.new_content()
            self._unlink(path, "begins to save")
            self.saving[path] = self.world.now + SAVE_GAP_SECONDS, content

    def write_slowly(self):
        for path in self._some(1):
            self.write(path, "half 0", is_open=True)
            file = (self.root / path).open("ab")
            self.writing[path] = self.world.now + self.random.choice((0.7, 3, 20)), self.new_content(), file

    def remove(self):
        for path in self._some(1) if len(self._some(2)) > 1 else ():
            self._removed = path, self.files[path]
            self._unlink(path, "removes")

    def put_back(self):
        path, content = self._removed
        if path and path not in self._in_use() and not self.right_share:
            self.copied.add(content)
            self.write(path, content)

    def copy(self):
        for path in self._some(1):
            if (other := self.random.choice(NAMES)) not in self._in_use():
                self.copied.add(self.files[path])
                self.write(other, self.files[path])

    def rename(self):
        for path in self._some(1):
            if (other := self.random.choice(NAMES)) not in (path, *self._in_use()):
                self._rename(path, other)

    def swap(self):
        """They have one size, and are given one time."""
        if len(pair := self._some(2)) == 2:
            for path in pair:
                os.utime(self.root / path, (self.world.now - 100,) * 2)
            for old, new in ((pair[0], "swap.tmp"), (pair[1], pair[0]), ("swap.tmp", pair[1])):
                self._rename(old, new)

    def rename_folder(self):
        for folder in self._a_folder():
            new = f"moved-{next(self._numbers)}"
            self.world.note(f"someone renames {folder}/ to {new}/")
            (self.root / folder).rename(self.root / new)
            for path in [path for path in self.files if path.startswith(f"{folder}/")]:
                self.moved.add((path, self.files[path], new + path.removeprefix(folder)))
                self._arrive(new + path.removeprefix(folder), self.files.pop(path))
            self._changed(folder, is_folder=True, is_gone=True)
            self._changed(new, is_folder=True)

    def remove_folder(self):
        for folder in self._a_folder():
            inside = [path for path in self.files if path.startswith(f"{folder}/")]
            for path in inside if len(inside) < len(self.files) - len(self.writing) else ():
                self._unlink(path, "removes")

    def mount_wrong_share(self):
        """It has as many files as the right one, or more. No event tells of it."""
        self.world.note("the wrong share is mounted")
        self.root.rename(self.root.with_name("right"))
        self.right_share, self.files = self.files, {}
        if self._wrong_share:
            self._mount("wrong", self._wrong_share)
        else:
            self.root.mkdir(0o755)
            for _ in range(len(self.right_share) + self.random.randrange(2)):
                self.write(f"other-{next(self._numbers)}.txt", f"text-{next(self._numbers)} 0")
        self.events.clear()

    def mount_right_share(self):
        self.world.note("the right share is mounted")
        self.root.rename(self.root.with_name("wrong"))
        files, self._wrong_share, self.files, self.right_share = self.right_share, self.files, {}, None
        self._mount("right", files)

    def _mount(self, name, files):
        self.root.with_name(name).rename(self.root)
        for path, content in files.items():
            self._arrive(path, content)

    def write(self, path, content, *, is_open=False):
        self.world.note(f"someone writes {path!r}: {content}")
        for folder in reversed((self.root / path).relative_to(self.root).parents):
            if not (self.root / folder).exists():
                (self.root / folder).mkdir()
                self._changed(str(folder), is_folder=True)
        (self.root / path).write_text(content)
        os.utime(self.root / path, (self.world.now,) * 2)
        self._arrive(path, content)
        self._changed(path, is_open=is_open)

    def _arrive(self, path, content):
        if path not in self.files:
            self.returned_at[path] = self.world.step
            if self.saving.pop(path, None) is None:
                self.absent_at[path] = self.world.step
        self.files[path] = content
        self.written.add((path, content))
        self.public.update([] if self.is_restricted(path) else [content])

    def _rename(self, old, new):
        self.world.note(f"someone renames {old!r} to {new!r}")
        if not (self.root / new).parent.exists():
            return
        (self.root / old).rename(self.root / new)
        self._arrive(new, self.files.pop(old))
        self._changed(old, is_gone=True)
        self._changed(new, is_open=False)

    def _unlink(self, path, verb):
        self.world.note(f"someone {verb} {path!r}")
        (self.root / path).unlink()
        del self.files[path]
        self._changed(path, is_gone=True)

    def _changed(self, path, **details):
        os.utime((self.root / path).parent, (self.world.now,) * 2)
        if self.world.happens("lost event"):
            self.has_lost_events = True
        elif self.world.happens("overflow"):
            self.events.append((self.world.now, Event("")))
        else:
            delay = self.random.choice((0.4, 2, 6)) if self.world.happens("late event") else 0
            self.events.append((self.world.now + delay, Event(path, **details)))

    def _in_use(self):
        return {*self.saving, *self.writing}

    def _some(self, number):
        free = sorted(self.files.keys() - self._in_use())
        return self.random.sample(free, min(number, len(free)))

    def _a_folder(self):
        folders = {path.partition("/")[0] for path in self.files if "/" in path}
        folders -= {path.partition("/")[0] for path in self._in_use()}
        return self.random.sample(sorted(folders), min(1, len(folders)))
