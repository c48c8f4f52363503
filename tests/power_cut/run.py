"""One run: real commands, each checked for a cut at every flush, then cut at a seeded one, and given again."""

import base64
import copy
import json
import math
import random
from collections import Counter
from contextlib import ExitStack
from typing import NamedTuple

from tests.chaos.evidence import digest
from tests.chaos.files import File, noise
from tests.chaos.history import MIRROR
from tests.power_cut import disks, trace
from tests.power_cut.checker import Promises, Remains, check
from tests.power_cut.model import Model
from tests.site import PROGRAM, Site

PLACES = ("archive", "share")
_FOLDERS = ("", "hr/", "hr/2026/", "plans/")


def _is_in_home(change):
    return "/home/" in change.call.path


SURVIVORS = {
    "nothing": lambda change: False,
    "the names": lambda change: change.node.is_folder,
    "the home": _is_in_home,
    "the destinations": lambda change: not _is_in_home(change),
    "all but the pictures": lambda change: "pictures" not in change.call.path,
    "one half": lambda change: change.lot < 0.5,
    "the other half": lambda change: change.lot >= 0.5,
}
"""Which of the changes that were not flushed have reached the disk all the same."""


def _everything(change):
    return True


class Scale(NamedTuple):
    files: int
    """In the first pass. A later command concerns about half as many."""
    rounds: int
    """Each has a pass over a changed source, a `run` and a `delete`."""
    interruptions: tuple[int, ...]
    """How often a command may be interrupted before it is left to finish."""
    share_of_kills: float
    """A kill leaves the changes that were not flushed in sight of the next command, which must not trust them."""
    verifies_each_command: bool


SHORT = Scale(files=5, rounds=1, interruptions=(1,), share_of_kills=0, verifies_each_command=False)
LONG = Scale(files=10, rounds=2, interruptions=(1, 1, 2), share_of_kills=0.3, verifies_each_command=True)


class Finding(NamedTuple):
    rule: str
    detail: str
    moment: str


class Recording(NamedTuple):
    """A command that ran to its end, with all that it takes to check it."""

    title: str
    before: Model
    calls: list
    promises: Promises
    """The lines are those of earlier commands."""


class PowerCutRun(ExitStack):
    def __init__(self, folder, seed, scale, say=print):
        super().__init__()
        self._folder, self._scale, self._say = folder.resolve(), scale, say
        self._chance = random.Random(f"power {seed}")
        self._site = Site(self._folder / "site")
        self._printed = self._folder / "printed.jsonl"
        # With an even seed, the first destination shares the home's file system.
        names = {"home": "first", "archive": "second" if seed % 2 else "first", "share": "third"}
        self._stores = {store: self._folder / name / store for store, name in names.items()}
        self._disks = sorted({path.parent for path in self._stores.values()})
        self._model = Model(self._disks, random.Random(f"lots {seed}"))
        self._files, self._lines = {}, []
        self._source, self._given = {}, {}
        """By path, the digest of each file that is to be mirrored, and of each that `run` is to have delivered."""
        self.recordings, self.findings, self.counts = [], {}, Counter()

    def run(self):
        for disk in self._disks:
            self.enter_context(disks.ext4_disk(disk))
        self._site.configure(
            home=str(self._stores["home"]),
            destinations={place: {"type": "folder", "path": str(self._stores[place])} for place in PLACES},
            sync={"drive": {"source": "source", "prefix": MIRROR[:-1]}},
        )
        for _ in range(self._scale.files):
            self._write_source(self._new_path())
        self._survive("sync")
        for number in range(self._scale.rounds):
            self._change_source()
            self._survive("sync")
            for index in range(self._scale.files // 2):
                name = f"letter-{number}-{index}"
                self._given[name] = self._write(f"given-{number}/{name}.md")
            self._survive("run", f"given-{number}")
            names = self._chance.sample(sorted(self._given), math.ceil(len(self._given) / 2))
            self._given = {name: each for name, each in self._given.items() if name not in names}
            self._survive("delete", *(self._id_of(name, self._lines) for name in names))
        if not self._scale.verifies_each_command:
            self._verify()
        return list(self.findings.values())

    def findings_in(self, recording, model):
        """Moves the model through the command, and cuts at every flush and after the exit."""
        printed = [call for call in recording.calls if call.path == str(self._printed)]
        for flush in model.replay(recording.calls):
            lines = recording.promises.lines + _lines_before(flush.ended, printed)
            promises = recording.promises._replace(lines=lines, output=None)
            yield from self._cut(model, promises, f"{recording.title}, during the {flush.kind} of {flush.path}")
        lines = recording.promises.lines + _lines_before(math.inf, printed)
        yield from self._cut(model, recording.promises._replace(lines=lines), f"{recording.title}, after its exit")

    def _cut(self, model, promises, moment):
        tried = set()
        for name, survives in SURVIVORS.items():
            # The same changes would give the same files.
            if (chosen := tuple(map(survives, model.unflushed))) in tried:
                continue
            tried.add(chosen)
            self.counts["states checked"] += 1
            for rule, detail in check(self._remains(model.after_cut(survives)), promises):
                lost = (each.call for each in model.unflushed if not survives(each))
                calls = dict.fromkeys(f"{call.kind} {call.path}" for call in lost if not _is_clutter(call))
                described = f"{moment}. What survived: {name}. Lost: {', '.join(calls)}"
                yield Finding(rule, detail, described.replace(f"{self._folder}/", ""))

    def _remains(self, entries):
        def files_in(store):
            root = f"{self._stores[store]}/"
            files = ((path, content) for path, (_, content) in entries.items() if content is not None)
            return {path[len(root) :]: content for path, content in files if path.startswith(root)}

        return Remains(files_in("home"), {place: files_in(place) for place in PLACES})

    def _survive(self, *arguments):
        for _ in range(self._chance.choice(self._scale.interruptions)):
            self._interrupt(self._record(arguments))
        recording = self._record(arguments)
        self._lines += _lines_before(math.inf, [each for each in recording.calls if each.path == str(self._printed)])
        if self._scale.verifies_each_command:
            self._verify()

    def _record(self, arguments):
        command = [PROGRAM, *arguments, "--json"]
        calls, exit_status, errors = trace.record(command, self._site.folder, self._site.environment, self._printed)
        title = f"command {len(self.recordings) + 1} ({arguments[0]})"
        if exit_status or "Traceback" in errors:
            self._note(Finding("failed", f"{title} exited with {exit_status}.", errors + self._printed.read_text()))
        lines = self._lines + [json.loads(line) for line in self._printed.read_text().splitlines()]
        output = {f"{MIRROR}{path}.md": sha256 for path, sha256 in self._source.items()}
        output |= {f"{self._id_of(name, lines)}/{name}.md": sha256 for name, sha256 in self._given.items()}
        promises = Promises(dict(self._files), list(self._lines), None if exit_status else output)
        recording = Recording(title, copy.deepcopy(self._model), calls, promises)
        self.recordings.append(recording)
        for finding in self.findings_in(recording, self._model):
            self._note(finding)
        disks.require_match(self._disks, entries := self._model.after_cut(_everything))
        disks.keep_files(entries)
        return recording

    def _interrupt(self, recording):
        """Takes the disks back to a moment of the command that has just ended."""
        self._model = copy.deepcopy(recording.before)
        flushes = list(copy.deepcopy(recording.before).replay(recording.calls))
        # A command that had nothing left to do may have flushed nothing.
        moment = flushes[int(self._chance.random() * len(flushes))] if flushes else None
        next((flush for flush in self._model.replay(recording.calls) if flush is moment), None)
        printed = [call for call in recording.calls if call.path == str(self._printed)]
        self._lines += _lines_before(moment.ended if moment else math.inf, printed)
        name = self._chance.choice(list(SURVIVORS))
        if is_kill := self._chance.random() < self._scale.share_of_kills:
            self.counts["kills"] += 1
        else:
            self._model.cut(SURVIVORS[name])
            self.counts["cuts"] += 1
        fate = "is killed" if is_kill else f"loses its power (what survives: {name})"
        self._say(f"{recording.title} {fate} at flush {flushes.index(moment) + 1 if moment else 0} of {len(flushes)}")
        disks.restore(self._disks, self._model.after_cut(_everything))

    def _verify(self):
        self._record(["verify"])

    def _note(self, finding):
        if self.findings.setdefault((finding.rule, finding.detail), finding) is finding:
            self._say(f"{finding.rule}: {finding.detail}\n    {finding.moment}")

    def _id_of(self, name, lines):
        return next((line["id"] for line in lines if line["name"] == f"{name}.md"), name)

    def _change_source(self):
        paths = self._chance.sample(sorted(self._source), len(self._source) // 2 + 2)
        for path, kind in zip(paths, ["remove", "rename", *["edit"] * len(paths)], strict=False):
            if kind == "edit":
                self._write_source(path)
                continue
            sha256, file = self._source.pop(path), self._site / f"source/{path}"
            if kind == "rename":
                self._source[renamed := self._new_path()] = sha256
                self._site.write(f"source/{renamed}", file.read_bytes())
            file.unlink()
        self._write_source(self._new_path())

    def _new_path(self):
        return f"{self._chance.choice(_FOLDERS)}note-{self._chance.getrandbits(24):06x}.md"

    def _write_source(self, path):
        self._source[path] = self._write(f"source/{path}")

    def _write(self, path):
        """Markdown, whose reader starts soonest, with its pictures inside it."""
        text = f"The last line is {self._chance.getrandbits(64):016x}"
        pictures = tuple(noise(self._chance) for _ in range(self._chance.choice((0, 1, 1, 2))))
        links = (f"![](data:image/png;base64,{base64.b64encode(each).decode()})" for each in pictures)
        content = "\n\n".join(["The first line", *links, text]).encode()
        self._site.write(path, content)
        self._files[digest(content)] = File(content, text, pictures, math.inf)
        return digest(content)


def _is_clutter(call):
    return call.kind in ("create", "remove") and any(part in call.path for part in (".docsaga-tmp-", ".docsaga-lock-"))


def _lines_before(moment, writes):
    text = b"".join(call.data for call in writes if call.began < moment)
    return [json.loads(line) for line in text.split(b"\n")[:-1]]
