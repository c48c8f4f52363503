"""The events of the saga engine. `history` adds those of a document."""

from typing import Literal

from docsaga.events.command_id import Action
from docsaga.events.values import Notice, Output, Problem, Value

Goal = Literal["completed", "failed", "cancelled", "deleted"]
"""The state in which a run ends once its undos are done."""
RestState = Literal["completed", "failed", "cancelled", "stuck", "deleted", "waiting"]
"""A run that is `waiting` has not ended: a signal or a deadline moves it on."""
StageKey = tuple[int, str]
"""A stage's run and name."""


class BaseEvent(Value, frozen=True, tag=True):
    at: float


class CommandsIssued(BaseEvent, frozen=True):
    run: int
    stage: str
    action: Action
    items: tuple[int, ...]


class CommandResent(BaseEvent, frozen=True):
    command_id: str


class WorkStarted(BaseEvent, frozen=True):
    """Only work that lasts long enough to send a heartbeat has this event."""

    command_id: str
    started_at: float


class CommandSucceeded(BaseEvent, frozen=True):
    command_id: str
    output: Output = {}
    warnings: tuple[Notice, ...] = ()


class CommandFailed(BaseEvent, frozen=True):
    command_id: str
    problem: Problem
    acted: bool
    retry_at: float | None = None
    """None if this was the last attempt."""
    skipped: bool = False
    """The run goes on without the item."""


class CommandDeferred(BaseEvent, frozen=True):
    command_id: str
    reason: str
    acted: bool
    retry_at: float


class WaitStarted(BaseEvent, frozen=True):
    """The worker has done its part. The task's result will come in a signal."""

    command_id: str
    message: str = ""
    warnings: tuple[Notice, ...] = ()


class SignalReceived(BaseEvent, frozen=True):
    """The result for one task of a stage, or for all. It is kept until the task waits."""

    run: int
    stage: str
    item: int | None = None
    output: Output = {}
    failure: str | None = None
    revision: int | None = None
    """For a run that has yet to start: it holds only if that turns out to be of this revision."""
    actor: str | None = None


class CommandAbandoned(BaseEvent, frozen=True):
    """The run no longer wants it, and does not wait for its answer."""

    command_id: str


class LateEffectSeen(BaseEvent, frozen=True):
    """The item may have an effect that no undo issued so far is sure to remove."""

    run: int
    stage: str
    item: int


class DeadlinePassed(BaseEvent, frozen=True):
    run: int
    stage: str
    action: Action
    problem: Problem
    skipped: bool = False
    """The run goes on without the rest of the stage."""


class RunCommitted(BaseEvent, frozen=True):
    """All of the run's work is done and is final. It completes when the earlier work that it replaces is undone."""

    stages: tuple[StageKey, ...]


class CompensationStarted(BaseEvent, frozen=True):
    """The run stops, and ends as `goal` when these stages are undone."""

    goal: Goal
    stages: tuple[StageKey, ...] = ()
    problem: Problem | None = None
    refused: bool = False
    """The input itself is at fault, so the same plan would fail on it again."""


class UndoResumed(BaseEvent, frozen=True):
    """The stuck undos of these stages get their attempts again."""

    stages: tuple[StageKey, ...] = ()


class CameToRest(BaseEvent, frozen=True):
    """The run has ended, or waits for a signal. Either way the saga is "at rest": no command of the run is out."""

    state: RestState


SagaEvent = (
    CommandsIssued
    | CommandResent
    | WorkStarted
    | CommandSucceeded
    | CommandFailed
    | CommandDeferred
    | WaitStarted
    | SignalReceived
    | CommandAbandoned
    | LateEffectSeen
    | DeadlinePassed
    | RunCommitted
    | CompensationStarted
    | UndoResumed
    | CameToRest
)
