"""What a saga's events add up to."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from docsaga.coordinator.core.stage import Stage, Task
from docsaga.events.commands import Action, CommandId
from docsaga.events.history import Goal, RunQueued
from docsaga.events.plans import Plan, Retry, Step
from docsaga.events.summary import IN_FLIGHT, State
from docsaga.events.values import Document, Problem, ReplyAddress

CHORES = 0
"""The run number of stages that belong to no run."""

COPY = Step("copy", "intake", Retry(10, 1, 60), timeout_seconds=900, undo=True)
"""Its items are submissions. Erasing one is an undo, so it is retried, repeated and reported like any other."""


def record_step(worker: str) -> Step:
    # A window of one keeps our own writes from racing each other.
    return Step("record", worker, Retry(10**9, 1, 300), timeout_seconds=3600, optional=True, window=1)


@dataclass(slots=True, eq=False)
class Run:
    number: int
    plan: Plan
    stages: list[Stage]
    kept: list[Stage]
    """Stages of earlier runs whose work this one uses."""
    traceparent: str | None = None
    goal: Goal | None = None
    """The state that it is being undone toward."""
    problem: Problem | None = None
    refused: bool = False
    undoing: list[Stage] = field(default_factory=list)
    """All that must be clean before the goal is reached."""


@dataclass(slots=True, eq=False)
class Saga:
    id: str
    version: int = 0
    state: State | None = None
    """None until a document is accepted."""
    created_at: float = 0
    updated_at: float = 0
    document: Document | None = None
    copy_suspect: bool = False
    """Part of the working copy was found missing, so the next submission's copy replaces it."""
    sources: dict[str, None] = field(default_factory=dict)
    run: Run | None = None
    """The latest."""
    queued: RunQueued | None = None
    stages: dict[tuple[int, str], Stage] = field(default_factory=dict)
    """Of every run, since a reply may come late and `delete` undoes them all."""
    spent: set[str] = field(default_factory=set)
    """Places where an undo may still be on its way, so nothing is delivered there again."""
    requests: dict[tuple[str, str], Problem | None] = field(default_factory=dict)
    """By kind and id, every request seen, with its refusal."""
    waiters: list[ReplyAddress] = field(default_factory=list)
    later_waiters: list[ReplyAddress] = field(default_factory=list)
    """They wait for the queued run."""

    @property
    def in_flight(self) -> bool:
        return self.state in IN_FLIGHT

    @property
    def busy(self) -> bool:
        """At rest, it may still be erasing a copy, writing its record, or undoing a late write."""
        return self.in_flight or any(stage.active for stage in self.stages.values())

    @property
    def deleting(self) -> bool:
        return self.run is not None and self.run.goal == "deleted"

    @property
    def copies(self) -> Stage | None:
        return self.stages.get((CHORES, COPY.name))

    @property
    def record(self) -> Stage | None:
        return self.stages.get((CHORES, "record"))

    def discarded(self, submission: str) -> int | None:
        """The submission's item in `copies`, if it has been discarded."""
        items = self.copies.items or [] if self.copies else []
        return items.index(submission) if submission in items else None

    @property
    def has_copy(self) -> bool:
        return self.document is not None and self.discarded(self.document.submission) is None

    def command_id(self, stage: Stage, task: Task, action: Action) -> str:
        return str(CommandId(self.id, stage.run, stage.name, task.index, action, task.serial(action)))

    def find(self, command_id: str) -> tuple[Stage, Task, CommandId] | None:
        """None for a command that this saga never issued."""
        command = CommandId.parse(command_id)
        stage = self.stages.get((command.run, command.stage))
        if stage is None or not 0 <= command.item < len(stage.tasks):
            return None
        task = stage.tasks[command.item]
        return (stage, task, command) if 0 < command.attempt <= task.serial(command.action) else None

    def awaited(self) -> Iterator[tuple[Stage, Task, Action]]:
        for stage in self.stages.values():
            for task in stage.active.values():
                if task.out:
                    yield stage, task, task.out


def is_awaited(task: Task, command: CommandId) -> bool:
    return task.out == command.action and task.serial(command.action) == command.attempt
