"""A stage and its tasks, each with one explicit state."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Protocol, Self, TypeVar

from msgspec import Struct

from docsaga.events.command_id import Action
from docsaga.events.plans import Step
from docsaga.events.saga_events import WaitStarted
from docsaga.events.values import Notice, Output, Problem

StageState = Literal["pending", "running", "done", "stopped", "undoing"]
"""pending → running → done. A compensation leaves it `undoing` for good, or `stopped` if its work is left in place."""

TaskState = Literal[
    "doing", "retrying", "waiting", "done", "failed", "to_undo", "undoing", "retrying_undo", "stuck", "undone"
]
"""The first five are of work that is wanted, and the others of work that is not."""

ACTION_OF: dict[TaskState, Action] = {"doing": "do", "retrying": "do", "undoing": "undo", "retrying_undo": "undo"}
"""The active states: a command is out, or waits for its next attempt."""

_WANTED: tuple[TaskState, ...] = ("doing", "retrying", "waiting", "done", "failed")
_MAX_WARNINGS = 100
_T = TypeVar("_T")


class Series(Protocol[_T]):
    """A list that only grows."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> _T: ...

    def __iter__(self) -> Iterator[_T]: ...

    def append(self, member: _T, /) -> None: ...


class SparseList(Generic[_T]):
    """For a stage that lasts as long as its saga. Old members can be dropped, and the indexes go on counting."""

    def __init__(self, length: int, members: dict[int, _T]) -> None:
        self.length, self.members = length, members

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> _T:
        return self.members[index + self.length if index < 0 else index]

    def __iter__(self) -> Iterator[_T]:
        return iter(self.members.values())

    def append(self, member: _T) -> None:
        self.members[self.length] = member
        self.length += 1


class Task(Struct, eq=False, omit_defaults=True):
    index: int
    state: TaskState = "doing"
    do_serial: int = 0
    undo_serial: int = 0
    """The serials number commands. They run ahead of `failures`, since a deferred command uses no attempt."""
    undo_needed: int | None = None
    """While it may have an effect: the first undo serial that is sure to come after that effect."""
    failures: int = 0
    deferrals: int = 0
    resends: int = 0
    sent_at: float = 0
    started_at: float | None = None
    retry_at: float | None = None
    output: Output | None = None
    undo_problem: Problem | None = None
    """Why it is stuck."""

    @property
    def out(self) -> Action | None:
        """The kind of command whose answer is awaited."""
        return "do" if self.state == "doing" else "undo" if self.state == "undoing" else None

    def serial(self, action: Action) -> int:
        return self.do_serial if action == "do" else self.undo_serial


@dataclass(slots=True, eq=False)
class Stage:
    run: int
    name: str
    step: Step
    queue: str
    """Where its commands wait for a worker."""
    inputs: list[Self] = field(default_factory=list)
    """All stages that must be done first, directly or not."""
    sources: list[Self] = field(default_factory=list)
    """The stages whose outputs have its items, if the step has `each`."""
    fan_out: tuple[str, ...] = ()
    """Fields that its output must have, since later stages take their items from them."""
    branch: str | None = None
    depth: int = 0
    """Within a branch, across runs too, deeper stages are undone first. One branch never waits for another."""
    label: str | None = None
    """Names its branch in a problem."""

    state: StageState = "pending"
    opened: bool = False
    """Its items are known."""
    items: Series[Any] = field(default_factory=list)
    tasks: Series[Task] = field(default_factory=list)
    """One for each item that has been issued."""
    finished: int = 0
    """Items that succeeded or were skipped."""
    active: dict[int, Task] = field(default_factory=dict)
    """The window bounds it, so scanning it is cheap."""
    waiting: dict[int, WaitStarted] = field(default_factory=dict)
    """By item. They take no place in the window."""
    approvers: dict[str, None] = field(default_factory=dict)
    """The actors of the signals that gave its waiting tasks their results."""
    to_undo: OrderedDict[int, Task] = field(default_factory=OrderedDict)
    stuck: dict[int, Task] = field(default_factory=dict)
    since: dict[Action, float] = field(default_factory=dict)
    """When its work, and its undo, began. A deadline runs from then."""
    warnings: dict[Notice | Problem, None] = field(default_factory=dict)
    """Its workers' warnings, and the problems for which items were skipped."""

    @property
    def key(self) -> tuple[int, str]:
        return self.run, self.name

    @property
    def is_needed(self) -> bool:
        """Asked of a step without `each` once its inputs are done. If not, it is done without a command."""
        return True

    @property
    def clean(self) -> bool:
        """Nothing is out, and nothing is left to undo."""
        return not (self.active or self.to_undo or self.stuck)

    @property
    def output(self) -> Output | list[Output | None] | None:
        if self.step.each:
            return [task.output for task in self.tasks]
        return self.tasks[-1].output if self.tasks and self.finished == len(self.items) else None

    def deadline(self, action: Action) -> float | None:
        seconds = self.step.deadline_seconds
        return None if seconds is None or action not in self.since else self.since[action] + seconds

    def problem(self, code: str, message: str) -> Problem:
        return Problem(code, message, self.step.name, self.label)

    def warn(self, warning: Notice | Problem) -> None:
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings[warning] = None

    def note_effect(self, task: Task) -> None:
        if self.step.undo:
            task.undo_needed = task.undo_serial + 1
            if task.state in ("undone", "to_undo", "stuck"):
                self.move(task, "stuck" if task.state == "stuck" else "to_undo")

    def move(self, task: Task, state: TaskState) -> None:
        """The one place where a task's state changes. It goes on to `state`, as far as the stage's own allows."""
        if state != "doing" and state in _WANTED:
            if self.state == "undoing":
                state = "to_undo"
            elif self.state == "stopped" and state in ("retrying", "waiting"):
                state = "failed"
        if task.undo_needed is None and state in ("to_undo", "retrying_undo", "stuck"):
            state = "undone"
        if task.state == "waiting":
            del self.waiting[task.index]
        elif task.state not in _WANTED:
            self.to_undo.pop(task.index, None)
            self.stuck.pop(task.index, None)
        task.state = state
        if state in ACTION_OF:
            self.active[task.index] = task
            return
        self.active.pop(task.index, None)
        task.retry_at, task.failures, task.deferrals = None, 0, 0
        if state == "to_undo":
            self.to_undo[task.index] = task
        elif state == "stuck":
            self.stuck[task.index] = task
        if not self.active and not self.to_undo:
            self.since.pop("undo", None)
