"""What the events of one saga say, read from their JSON alone."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

CLOUDS = ("azure", "ibm")
PLACES = (*CLOUDS, "drive")
MIRROR = "mirror/"
CLAIM = ".docsaga-owner"


def linked_keys(key, markdown):
    """The keys of the pictures that the Markdown under `key` shows."""
    links = re.findall(r"\]\(([^)]*pictures[^)]+)\)", markdown.decode(errors="replace"))
    return tuple(f"{key.rpartition('/')[0]}/{unquote(link)}" for link in links)


def subject_of(key):
    """The path of the mirrored file that a key belongs to, or else the id of its document."""
    mirrored = re.match(rf"{MIRROR}(.+?)\.(md$|pictures/)", key)
    return mirrored[1] if mirrored else re.split("[/~]", key)[0]


@dataclass(eq=False)
class Run:
    number: int
    revision: int
    document: dict
    began: float
    folders: dict[str, str]
    pictures: dict[str, str]
    """By place, the document's folder and the pictures' folder within it. A run that only repairs has none."""
    conversion: dict | None
    is_after_prune: bool
    """The revision that it is to replace has no working copy."""
    problem: dict | None = None
    """Why it failed."""
    stood_at: float | None = None
    gone_at: float = math.inf
    """When the log said that its Markdown is nowhere any more."""
    undone_at: dict[str, float] = field(default_factory=dict)
    """By stage, when its undo was first sent."""

    @property
    def sha256(self):
        return self.document["original"]["sha256"]

    @property
    def products(self):
        """By name, the digest of the Markdown and of each picture."""
        files = [self.conversion["markdown"], *self.conversion["pictures"]] if self.conversion else []
        return {file["name"]: file["sha256"] for file in files}

    def markdown_key(self, place):
        if mirrored := self.document.get("mirrored"):
            return f"{MIRROR}{mirrored['path']}.md"
        return f"{self.folders[place]}{self.document['name'].rpartition('.')[0]}.md"

    def picture_keys(self, place):
        names = (name.removeprefix("pictures/") for name in self.products if name.startswith("pictures/"))
        return tuple(self.folders[place] + self.pictures[place] + name for name in names)

    def keys_in(self, place):
        if place not in self.folders:
            return ()
        claims = () if "mirrored" in self.document else (self.folders[place] + CLAIM,)
        return *claims, *self.picture_keys(place), self.markdown_key(place)


class Request(NamedTuple):
    met: str | None
    """The state that it met."""
    met_pruned: bool
    refusal: str | None


@dataclass
class Life:
    """From the moment when a first revision stood, until a delete began."""

    first: Run
    until: float = math.inf


class History:
    def __init__(self, saga_id, events):
        self.id, self.events = saga_id, events
        self.state = self.document = self.standing = None
        self.runs, self.lives = [], []
        self.requests = {}
        self.outcomes = {}
        """By version, each state that it came to rest in."""
        self.deletes = []
        """When each began, and the content that the document had."""
        self._pruned, self._accepted = set(), set()
        self._standing_copy = self._interrupted = None
        self._now = 0
        for version, event in enumerate(events, 1):
            # A coordinator reads the clock before it has the lock.
            self._now = max(self._now, event["at"])
            self._note(version, event)

    @property
    def subject(self):
        return self.document["mirrored"]["path"] if self.document and "mirrored" in self.document else self.id

    @property
    def is_forgotten(self):
        return bool(self.of_type("ForgetRequested"))

    @property
    def originals(self):
        """By key, the digest of each original that the working store must have."""
        copies = () if self.state == "deleted" else filter(None, (self.document, self._standing_copy))
        kept = (each["original"] for each in copies if each["submission"] not in ("", *self._pruned))
        return {each["key"]: each["sha256"] for each in kept}

    @property
    def submissions(self):
        """The folders of the working store that may still be there."""
        runs = {each.number for each in (*self.runs[-1:], self.standing) if each and self.state != "deleted"}
        signals = (
            each["output"] for each in self.of_type("SignalReceived") if each["run"] in runs and "output" in each
        )
        keys = (*self.originals, *(each["result"]["key"] for each in signals))
        return {key.split("/")[1] for key in keys} - self._pruned

    def of_type(self, name):
        return [event for event in self.events if event["type"] == name]

    def _note(self, version, event):
        match event:
            case {"type": "Requested"}:
                self._requested(event)
            case {"type": "DocumentAccepted"}:
                self.document = event["document"]
                self._accepted.add(self.document["submission"])
            case {"type": "SignalReceived", "output": {"result": {"key": key}}}:
                self._accepted.add(key.split("/")[1])
            case {"type": "RunStarted"}:
                self._run_started(event)
            case {"type": "CommandsIssued", "action": "undo"} if event["run"]:
                self.runs[event["run"] - 1].undone_at.setdefault(event["stage"], self._now)
            case {"type": "CommandSucceeded", "output": output}:
                self._succeeded(event["command_id"], output)
            case {"type": "RunCommitted"}:
                self._stand()
            case {"type": "CompensationStarted"}:
                self._compensation_started(event)
            case {"type": "CameToRest"}:
                self._came_to_rest(version, event["state"])

    def _requested(self, event):
        refusal = event.get("refusal", {}).get("code")
        is_pruned = bool(self.document) and self.document["submission"] in self._pruned
        self.requests[event["request_id"].partition("#")[0]] = Request(self.state, is_pruned, refusal)
        if event["request"] == "prune" and not refusal:
            self._pruned |= self._accepted

    def _run_started(self, event):
        self._end_all_but_the_standing()
        self._interrupted = self.state if event.get("interlude") else None
        orders = [each for each in event.get("deliveries", ()) if not each.get("repair")]
        kept = event.get("kept", {}).get("convert")
        run = Run(
            number=event["run"],
            revision=event.get("revision", 1),
            document=self.document,
            began=self._now,
            folders={each["name"]: each["folder"] for each in orders},
            pictures={each["name"]: each.get("pictures", "pictures/") for each in orders},
            conversion=self.runs[kept - 1].conversion if kept else event.get("given", {}).get("output"),
            is_after_prune=bool(self.standing) and self._standing_copy["submission"] in self._pruned,
        )
        self.state = "running"
        self.runs.append(run)

    def _succeeded(self, command_id, output):
        _, number, stage, *_ = command_id.split(":")
        step, _, place = stage.partition(".")
        if step == "convert":
            self.runs[int(number) - 1].conversion = output
        elif step == "claim" and place in (folders := self.runs[int(number) - 1].folders):
            folders[place] = output["folder"]

    def _stand(self):
        run = self.runs[-1]
        self._standing_copy = run.document
        if run.folders and run is not self.standing:
            self.lives += [] if self.standing else [Life(run)]
            self.standing, run.stood_at = run, self._now
            self._end_all_but_the_standing()

    def _compensation_started(self, event):
        self.state = "compensating"
        if event["goal"] == "failed":
            self.runs[-1].problem = event["problem"]
        elif event["goal"] == "deleted":
            self.deletes.append((self._now, self.document["original"]["sha256"]))
            if self.standing:
                self.lives[-1].until = self._now
            self.standing = self._standing_copy = self._interrupted = None

    def _came_to_rest(self, version, state):
        self.state = state
        if self._interrupted:
            self._interrupted = None
            return
        self.outcomes[version] = state
        if state == "completed":
            self._stand()
        elif state in ("failed", "cancelled", "deleted"):
            self._end_all_but_the_standing()

    def _end_all_but_the_standing(self):
        for run in (each for each in self.runs if each is not self.standing):
            run.gone_at = min(run.gone_at, self._now)
