"""One step of one run in one destination, with a task for each of its items."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from docsaga.events.bus.names import command_queue
from docsaga.events.commands import Action
from docsaga.events.plans import Destination, Step
from docsaga.events.values import Document, Notice, Output, Problem

MOST_WARNINGS = 100


@dataclass(slots=True, eq=False)
class Task:
    index: int
    out: Action | None = None
    """The kind of command whose answer is awaited."""
    retry_at: float | None = None
    do_serial: int = 0
    undo_serial: int = 0
    """The serials number commands. They run ahead of `failures`, since a deferred command uses no attempt."""
    failures: int = 0
    deferrals: int = 0
    resends: int = 0
    sent_at: float = 0
    started_at: float | None = None
    finished: bool = False
    output: Output | None = None
    skipped: bool = False
    """It is not wanted even though its run goes on."""
    dirty: bool = False
    """It may have had an effect that has not been undone."""
    clean_from: int = 0
    """The first undo to be issued after the last effect. An earlier one may have run before that effect."""
    undo_problem: Problem | None = None
    """Why its undo was given up."""

    def serial(self, action: Action) -> int:
        return self.do_serial if action == "do" else self.undo_serial


@dataclass(slots=True, eq=False)
class Stage:
    run: int
    name: str
    step: Step
    document: Document | None
    """None for a chore, which outlives any one copy of the document."""
    epoch: int
    """The run in which this work was first asked for, and since which it has not been undone."""
    destination: Destination | None = None
    prefix: str = ""
    ancestors: frozenset[str] = frozenset()
    """The names of all steps that come before it."""
    inputs: "list[Stage]" = field(default_factory=list)
    """The stages of those steps."""
    items: list[Any] | None = None
    """None until all its inputs are complete."""
    tasks: list[Task] = field(default_factory=list)
    """One for each item that has been issued, so its length is where issuing goes on."""
    finished: int = 0
    active: dict[int, Task] = field(default_factory=dict)
    """Tasks that are out or wait to be tried again. The window bounds it, so scanning it is cheap."""
    to_undo: OrderedDict[int, Task] = field(default_factory=OrderedDict)
    given_up: dict[int, Task] = field(default_factory=dict)
    warnings: dict[Notice, None] = field(default_factory=dict)
    do_since: float | None = None
    undo_since: float | None = None
    expired: bool = False
    """It is optional, and its deadline passed."""
    stopped: bool = False
    """Its run is being undone, or was."""
    standing: bool = False
    """Its run completed, and its work has been neither deleted nor found missing."""
    products_lost: bool = False
    spared: bool = False
    """Another log's delivery stood in its place. Until a run of this one completes there, only a delete undoes it."""

    @property
    def queue(self) -> str:
        worker = f"{self.step.worker}.{self.destination.slug}" if self.destination else self.step.worker
        return command_queue(worker, bulk=self.step.bulk)

    @property
    def place(self) -> str | None:
        """Where its keys start. Stages with one place are undone together or not at all."""
        return self.destination.location + self.prefix if self.destination else None

    @property
    def complete(self) -> bool:
        return self.expired or (self.items is not None and self.finished == len(self.items))

    @property
    def clean(self) -> bool:
        return not (self.active or self.to_undo or self.given_up)

    def wants(self, task: Task) -> Action:
        return "undo" if self.stopped or task.skipped else "do"

    def deadline(self, action: Action) -> float | None:
        since = self.do_since if action == "do" else self.undo_since
        seconds = self.step.deadline_seconds
        return None if since is None or seconds is None else since + seconds

    def problem(self, code: str, message: str) -> Problem:
        return Problem(code, message, self.step.name, self.destination.name if self.destination else None)

    def warn(self, notice: Notice) -> None:
        if len(self.warnings) < MOST_WARNINGS:
            self.warnings[notice] = None

    def mark_dirty(self, task: Task) -> None:
        if self.step.undo:
            task.dirty = True
            task.clean_from = task.undo_serial + 1

    def refile(self, task: Task) -> None:
        """Put a task that has changed into the one collection where it belongs, if any."""
        index = task.index
        self.to_undo.pop(index, None)
        self.given_up.pop(index, None)
        if task.out or task.retry_at is not None:
            self.active[index] = task
            return
        self.active.pop(index, None)
        if task.dirty and self.wants(task) == "undo" and not self.spared:
            (self.given_up if task.undo_problem else self.to_undo)[index] = task
        if not self.active and not self.to_undo:
            self.undo_since = None
