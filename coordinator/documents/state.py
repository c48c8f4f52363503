"""What a document's events add up to."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from docsaga.coordinator.saga.stage import SparseList, Stage
from docsaga.coordinator.saga.state import Run, Saga
from docsaga.events.bus.names import command_queue
from docsaga.events.history import DeliveryOrder, RunQueued
from docsaga.events.plans import Destination, Plan, Step, Webhook
from docsaga.events.saga_events import SignalReceived
from docsaga.events.summary import State
from docsaga.events.values import PICTURES, TEXT_SUFFIXES, Document, File, Notice, Problem, ReplyAddress, Tombstone

MAINTENANCE_RUN = 0
"""The run number of the stages that belong to no run."""
COPIES = (MAINTENANCE_RUN, "copy")
"""Its items are submissions. Erasing one is an undo, so it is retried, repeated and reported like any other."""
RECORD = (MAINTENANCE_RUN, "record")
MAX_WRITTEN = 20
"""How many of a key's earlier contents a worker is told of. One that is older is taken for a person's edit."""


@dataclass(slots=True, eq=False)
class DocumentStage(Stage):
    document: Document | None = None
    """The copy that it works from. None for a stage of no run."""
    revision: int = 1
    key_run: int = MAINTENANCE_RUN
    """The run number in its idempotency keys."""
    delivery: "Delivery | None" = None
    order: DeliveryOrder | None = None
    is_claim: bool = False
    is_webhook: bool = False
    """Its items are the outcomes to post."""

    @property
    def is_needed(self) -> bool:
        if not (self.is_claim and self.delivery and self.order and self.order.claim_is_optional):
            return True
        return sum(len(each.files) for each in self.delivery.uploads.values()) > 1

    @property
    def files(self) -> list[Any]:
        """Of an upload: its items, even before it has been given them."""
        field = (self.step.each or "").partition(".")[2]
        values = [source.output.get(field) for source in self.sources if isinstance(source.output, dict)]
        return [item for value in values if value for item in (value if isinstance(value, list) else [value])]


@dataclass(slots=True, eq=False)
class Delivery:
    """One revision in one destination."""

    number: int
    destination: Destination
    folder: str
    pictures: str
    omits: tuple[str, ...]
    fence: int
    shared: bool
    revision: int
    state: Literal["pending", "committed", "removed", "dropped"] = "pending"
    """One that is `dropped` was given up with its destination, and is never touched again."""
    stages: list[DocumentStage] = field(default_factory=list)
    """All that have written to it, repairs included."""
    uploads: dict[str, DocumentStage] = field(default_factory=dict)
    """By step name, the stage whose items are its files."""
    backups: dict[str, File] = field(default_factory=dict)
    """By name, its files as they were found in the destination before a run set out to replace them."""
    written: dict[str, str] = field(default_factory=dict)
    """Once its stages are retired, what `digests` gave."""

    @property
    def document(self) -> Document:
        """Until its stages are retired, which those of a committed one never are."""
        document = self.stages[0].document
        assert document is not None
        return document

    def digests(self) -> dict[str, str]:
        """By name, of the files that it sent to keys that are reused. Empty for one whose write was not confirmed."""
        return self.written or {
            self.name_of(item): "" if task.output is None else task.output.get("sha256") or item.get("sha256", "")
            for stage in self.uploads.values()
            if stage.step.overwrites
            for item, task in zip(stage.items, stage.tasks, strict=False)
        }

    def name_of(self, item: Any) -> str:
        """The path of an upload's file inside the folder."""
        name: str = item["name"]
        if name.startswith(PICTURES):
            return name if self.pictures == PICTURES else self.pictures + name.removeprefix(PICTURES)
        if stem := self.destination.stem:
            return stem.rpartition("/")[2] + next(suffix for suffix in TEXT_SUFFIXES if name.endswith(suffix))
        return name

    def keys(self, step: str) -> list[str]:
        stage = self.uploads.get(step)
        return [self.folder + self.name_of(item) for item in stage.items] if stage else []


@dataclass(slots=True, eq=False)
class Revision:
    """The revision whose output is in place."""

    number: int
    document: Document
    stages: dict[str, DocumentStage]
    """By step name, apart from deliveries."""
    since: float


@dataclass(slots=True, eq=False, kw_only=True)
class DocumentRun(Run[DocumentStage]):
    plan: Plan
    revision: int
    document: Document
    work: dict[str, DocumentStage]
    """By step name, its own stages and those that it keeps, apart from deliveries."""
    deliveries: list[Delivery]
    started_at: float
    traceparent: str | None
    spare: Document | None
    interrupted: "DocumentRun | None"
    """For a repair, the run that is the latest again afterwards."""
    has_new_wait: bool = False
    """A wait has begun since the run last came to rest."""


@dataclass(slots=True, eq=False)
class DocumentState(Saga[DocumentStage]):
    run: DocumentRun | None = None
    version: int = 0
    created_at: float = 0
    updated_at: float = 0
    """As users see it: some events do not count."""
    retired_at: int = 0
    """The version at which what no longer mattered was last taken out of it. With 0, it has its whole history."""
    tombstone: Tombstone | None = None
    """Set if a document with this id has been forgotten."""
    forgetting: bool = False
    """It is to be forgotten once it is deleted everywhere."""
    plan: Plan | None = None
    """That of the latest run that had a copy to work from, repairs apart."""
    runs: int = 0
    revisions: int = 0
    """The highest number in use."""
    last_reviewed: int = 0
    """The highest revision that has waited for a signal, or had one. Its number never names other content."""
    committed: Revision | None = None
    replaced: list[Revision] = field(default_factory=list)
    """Those that were committed before it, since the last delete."""
    queued: RunQueued | None = None
    needs_original: bool = False
    """A new revision was asked for, and waits for the file to be read from its source."""

    document: Document | None = None
    """The latest copy that was accepted."""
    sources: dict[str, None] = field(default_factory=dict)
    held: dict[str, None] = field(default_factory=dict)
    """The submissions that the working store is to have."""
    discarded: dict[str, int] = field(default_factory=dict)
    """The others, each with its item in the stage that erases them."""
    damaged: dict[str, int] = field(default_factory=dict)
    """By submission, the last run that found part of it gone."""

    deliveries: dict[int, Delivery] = field(default_factory=dict)
    """By number. The latest is never retired."""
    delivered: dict[int, Delivery] = field(default_factory=dict)
    """By number, those that are committed."""
    dropped: set[str] = field(default_factory=set)
    """Locations that were given up, and that no submission has named since."""
    fences: dict[str, int] = field(default_factory=dict)
    """By location, the fencing token of what is committed there, or of its absence."""
    last_fence: int = 0
    retained: dict[Notice, None] = field(default_factory=dict)
    """What undos have said that they left in place."""

    requests: dict[tuple[str, str], Problem | None] = field(default_factory=dict)
    """By kind and id, with their refusals. Those from before `retired_at` are in a table of the log."""
    waiters: list[ReplyAddress] = field(default_factory=list)
    later_waiters: list[ReplyAddress] = field(default_factory=list)
    """They wait for the queued run."""
    webhooks: tuple[Webhook, ...] = ()
    notifications: list[DocumentStage] = field(default_factory=list)
    """A stage for each webhook that has been given an outcome."""

    @property
    def is_unfinished(self) -> bool:
        """Unlike its row's `busy`, this is true while it waits for a signal."""
        return self.in_flight or self.has_commands_out

    @property
    def has_commands_out(self) -> bool:
        """At rest, it may still be undoing a late effect or writing its record. Notifications do not count."""
        return any(stage.active and not stage.is_webhook for stage in self.live.values())

    @property
    def notifying(self) -> bool:
        return any(stage.active for stage in self.notifications)

    @property
    def state(self) -> State | None:
        """None until a document is accepted."""
        if self.run is None:
            return None
        # Clearing away the old revision is, to a user, the end of making the new one.
        is_forward = self.run.goal == "completed" or (self.run.interrupted and self.run.goal != "deleted")
        return "running" if self.run.state == "compensating" and is_forward else self.run.state

    @property
    def is_forgotten(self) -> bool:
        """And not submitted again since."""
        return self.tombstone is not None and self.document is None

    @property
    def deleting(self) -> bool:
        return self.run is not None and self.run.goal == "deleted"

    @property
    def listeners(self) -> list[ReplyAddress]:
        """Those who get the next outcome. A wait is announced to all, since it holds up the queued run too."""
        return self.waiters + self.later_waiters if self.run and self.run.state == "waiting" else self.waiters

    @property
    def copies(self) -> set[Document]:
        """All that its stages have worked from, and the latest."""
        return {copy for copy in (self.document, *(stage.document for stage in self.stages.values())) if copy}

    @property
    def has_copy(self) -> bool:
        return self.document is not None and self.document.submission in self.held

    @property
    def work(self) -> dict[str, DocumentStage]:
        """The stages whose results users see: those of the committed revision, until another replaces it."""
        run = self.run and (self.run.interrupted or self.run)
        if run is None or self.deleting:
            return {}
        if self.committed is None:
            return run.work
        committed_stages = self.committed.stages
        if self.committed.number != run.revision or not run.document.submission:
            return committed_stages
        return {
            name: stage if stage.state == "done" else committed_stages.get(name, stage)
            for name, stage in run.work.items()
        }

    @property
    def is_mirrored(self) -> bool:
        return self.document is not None and self.document.mirrored is not None

    @property
    def keeps_record(self) -> bool:
        return self.plan is not None and self.plan.projection is not None

    @property
    def can_restore(self) -> bool:
        """Whether the working store should have the files of the committed revision."""
        return self.committed is not None and self.committed.document.submission in self.held

    def open_stage(self, name: str, step: Step) -> DocumentStage:
        """The stage of no run that has this name. Its items are numbered on from any of a forgotten document."""
        if (key := (MAINTENANCE_RUN, name)) not in self.stages:
            first = self.tombstone.version if self.tombstone else 0
            stage = self.stages[key] = DocumentStage(*key, step, command_queue(step.worker))
            stage.items, stage.tasks, stage.finished = SparseList(first, {}), SparseList(first, {}), first
        return self.stages[key]

    def committed_in(self, location: str) -> Iterator[Delivery]:
        return (each for each in self.delivered.values() if each.destination.location == location)

    def next_fence(self, now: float) -> int:
        """It follows the clock, so that it still rises after the log has been restored from a backup."""
        return max(self.last_fence + 1, int(1000 * now))

    def dispose(self) -> None:
        """Breaks its reference cycles, so that its memory is freed at once. It must not be used afterwards."""
        for stage in self.stages.values():
            stage.delivery = None


def result_submission(signal: SignalReceived) -> str | None:
    """The folder of the working store that has the signal's result."""
    return File(**signal.output["result"]).submission if signal.output else None
