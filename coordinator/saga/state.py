"""A saga: its latest run, and the stages of its runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from docsaga.coordinator.saga.stage import Stage, Task
from docsaga.events.command_id import Action, CommandId, format_command_id
from docsaga.events.saga_events import Goal, RestState, SignalReceived, StageKey
from docsaga.events.values import Problem

S = TypeVar("S", bound=Stage)


@dataclass(slots=True, eq=False)
class Run(Generic[S]):
    number: int
    stages: list[S]
    scope: list[S]
    """The stages that are undone if it fails."""
    state: Literal["running", "compensating"] | RestState = "running"
    goal: Goal | None = None
    """None while it goes forward."""
    problem: Problem | None = None
    refused: bool = False
    undoing: list[S] = field(default_factory=list)
    """All that must be clean before the goal is reached."""


@dataclass(slots=True, eq=False)
class Saga(Generic[S]):
    id: str
    run: Run[S] | None = None
    stages: dict[StageKey, S] = field(default_factory=dict)
    """Of earlier runs too, since a reply may come at any time. A stage may also belong to no run."""
    live: dict[StageKey, S] = field(default_factory=dict)
    """Those that are running or not clean. Scheduling looks at no others, so a long history costs nothing."""
    signals: dict[StageKey, dict[int | None, SignalReceived]] = field(default_factory=dict)
    """By item, or under None for all. Their stage may belong to a run that has yet to start."""
    _last_found: tuple[str, tuple[S, Task, CommandId] | None] = ("", None)

    @property
    def in_flight(self) -> bool:
        return self.run is not None and self.run.state in ("running", "waiting", "compensating")

    def command_id(self, stage: Stage, task: Task, action: Action) -> str:
        return format_command_id(self.id, stage.run, stage.name, task.index, action, task.serial(action))

    def find(self, command_id: str) -> tuple[S, Task, CommandId] | None:
        """None for a command that this saga never issued, or whose task it no longer has."""
        if command_id is self._last_found[0]:  # A reply is looked up to decide on it, and again to fold it in.
            return self._last_found[1]
        command = CommandId.parse(command_id)
        try:
            stage = self.stages[command.run, command.stage]
            task = stage.tasks[command.item]
        except LookupError:
            return None
        if not 0 < command.attempt <= task.serial(command.action):
            return None
        self._last_found = command_id, (stage, task, command)
        return stage, task, command

    def clear_lookup(self) -> None:
        """Call it after removing a stage or a task."""
        self._last_found = "", None

    def signal_for(self, stage: Stage, item: int) -> SignalReceived | None:
        signals = self.signals.get(stage.key, {})
        return signals.get(item) or signals.get(None)

    def awaited(self) -> Iterator[tuple[S, Task, Action]]:
        for stage in self.live.values():
            for task in stage.active.values():
                if action := task.out:
                    yield stage, task, action

    def track(self, stage: S) -> None:
        """Call it after changing a stage."""
        if stage.state == "running" or not stage.clean:
            self.live[stage.run, stage.name] = stage
        else:
            self.live.pop((stage.run, stage.name), None)


def is_awaited(task: Task, command: CommandId) -> bool:
    if command.action == "do":
        return task.state == "doing" and task.do_serial == command.attempt
    return task.state == "undoing" and task.undo_serial == command.attempt
