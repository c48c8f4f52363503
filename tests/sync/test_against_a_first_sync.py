"""Whatever happens to a source, and whenever a pass is killed, the mirror ends as a first sync would make it."""

import re
import shutil
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, suppress
from random import Random
from urllib.parse import unquote

import pytest

from tests.site import PROGRAM, PROJECT, Site, files_under
from tests.steps.scene import blocks_of
from tests.sync.drive import mirrored, save

PATHS = ["a.docx", "b.docx", "hr/a.docx", "hr/Отчёт #1.docx", "x.docx/y.docx", "x.docx"]
ROUNDS = 3


def with_example(site):
    shutil.copy(PROJECT / "examples/search/search.py", site.folder)
    site.write("docsaga.toml", blocks_of("docs/tutorial.md", "toml")[0])
    site.environment["DOCSAGA_PATIENCE_SECONDS"] = "1"
    return site


def indexed(site):
    with closing(sqlite3.connect(site / "index.sqlite")) as index:
        return sorted(index.execute("SELECT source, document, text FROM passages JOIN words ON id = words.rowid"))


class Reader(threading.Thread):
    """Reads the mirror as a program would that follows links, and notes whatever it finds broken."""

    def __init__(self, folder):
        super().__init__(daemon=True)
        self.folder, self.staying, self.faults, self.looks, self.stopping = folder, [], [], 0, False

    def run(self):
        while not self.stopping:
            for path in self.staying:
                self._look(path)
            time.sleep(0.002)

    def _look(self, path):
        file = self.folder / f"{path}.md"
        try:
            markdown = file.read_text()
            dead = [link for link in re.findall(r"\]\((.*?)\)", markdown) if not (file.parent / unquote(link)).exists()]
            # A link of Markdown that has been replaced since it was read may well be dead.
            self.faults += dead if dead and file.read_text() == markdown else []
        except FileNotFoundError:
            self.faults += [path] if path in self.staying else []
        self.looks += 1


class Model:
    def __init__(self, site, random):
        self.site, self.random = site, random
        self.contents, self.earlier, self.broken = {}, {}, set()
        save(site, "keep.docx", "Stays")

    def change(self):
        path, action = (
            self.random.choice(PATHS),
            self.random.choice(("edit", "edit", "edit", "revert", "break", "remove", "rename")),
        )
        if action == "rename" and self.contents:
            old = self.random.choice(sorted(self.contents))
            content, was_broken = self._remove(old)
            self._write(path, content, was_broken)
        elif action == "remove" and path in self.contents:
            self._remove(path)
        elif action == "revert" and self.earlier.get(path):
            self._write(path, self.random.choice(self.earlier[path]), False)
        elif action == "break":
            self._write(path, b"PK\3\4 cut off", True)
        else:
            self._write(path, None, False)

    def _write(self, path, content, is_broken):
        for other in [each for each in self.contents if each.startswith(f"{path}/") or path.startswith(f"{each}/")]:
            self._remove(other)
        file = save(self.site, path, f"Text {self.random.random()}", self.random.randrange(4), content=content)
        self.contents[path] = file.read_bytes()
        self.broken = self.broken | {path} if is_broken else self.broken - {path}
        self.earlier.setdefault(path, []).extend([] if is_broken else [self.contents[path]])

    def _remove(self, path):
        (self.site / "drive" / path).unlink()
        with suppress(OSError):
            (self.site / "drive" / path).parent.rmdir()
        was_broken = path in self.broken
        self.broken.discard(path)
        return self.contents.pop(path), was_broken


def kill_a_pass(site, random):
    def count():
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"file:{site / '.docsaga/log.sqlite'}?mode=ro", uri=True)) as log,
        ):
            return log.execute("SELECT count(*) FROM events WHERE type = 'CommandSucceeded'").fetchone()[0]
        return 0

    target = count() + random.randint(1, 14)
    with subprocess.Popen(
        [PROGRAM, "sync"], cwd=site.folder, env=site.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and count() < target:
            time.sleep(0.002)
        process.kill()


@pytest.mark.parametrize("seed", range(2))
def test_the_mirror_and_the_index_equal_a_first_sync_and_no_reader_finds_a_gap(site, tmp_path, seed):
    random = Random(seed)
    model, reader = Model(with_example(site), random), Reader(site / "mirror")
    reader.start()
    for number in range(ROUNDS):
        for _ in range(2):
            staying, reader.staying = reader.staying, []
            for _ in range(random.randint(2, 4)):
                model.change()
            reader.staying = [path for path in staying if path in model.contents or path == "keep.docx"]
            save(site, "keep.docx", f"Stays {random.random()}", 3)
            kill_a_pass(site, random)
        if random.random() < 0.5:
            away = random.choice(("drive", "mirror/.docsaga-mark"))
            (site / away).rename(site / "away")
            if away != "drive":
                site.write(away, "another disk")
            site.call("sync", expect=3)
            (site / "away").replace(site / away)
        assert site.call("sync", expect=None).returncode in ((0, 1) if model.broken else (0,))
        assert site.json("sync") == []

        fresh = with_example(Site(tmp_path / f"fresh-{number}"))
        shutil.copytree(site / "drive", fresh / "drive")
        fresh.call("sync", expect=int(bool(model.broken)))
        ours, theirs = (mirrored(files_under(each / "mirror")) for each in (site, fresh))
        for documents in (ours, theirs):
            for fields, _, _ in documents.values():
                del fields["revision"]
        assert {path: each for path, each in ours.items() if path not in model.broken} == theirs
        assert [row for row in indexed(site) if row[0] not in model.broken] == indexed(fresh)
        assert {row[0] for row in indexed(site)} == ours.keys()
        reader.staying = list(ours)
    reader.stopping = True
    assert (reader.faults, reader.looks > 0) == ([], True)
    site.call("verify")
