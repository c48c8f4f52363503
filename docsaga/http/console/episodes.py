"""A saga's events as attempts in time. Each stretch of work is an episode, since runs may lie months apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from docsaga.events import history, saga_events
from docsaga.events.command_id import Action, CommandId
from docsaga.events.history import Event

Outcome = Literal["open", "done", "failed", "deferred", "stopped"]


class Lane(NamedTuple):
    run: int
    stage: str
    action: Action


@dataclass(slots=True)
class Attempt:
    item: int
    sent_at: float
    began_at: float | None = None
    """Known only of work that lasted long enough to send a heartbeat."""
    waited_at: float | None = None
    """When its work was over, and its wait for a signal began."""
    ended_at: float | None = None
    outcome: Outcome = "open"
    note: str = ""


@dataclass(slots=True)
class Episode:
    title: str
    first_version: int
    started_at: float
    ended_at: float
    run: int | None = None
    """The run that it starts, if any."""
    state: str | None = None
    """Its outcome, once it has one."""
    lanes: dict[Lane, list[Attempt]] = field(default_factory=dict)


def episodes(saga_id: str, events: Sequence[Event], first_version: int) -> list[Episode]:
    reader = _Reader(saga_id)
    for version, event in enumerate(events, first_version):
        reader.read(version, event)
    return reader.episodes


class _Reader:
    def __init__(self, saga_id: str) -> None:
        self.episodes: list[Episode] = []
        self._saga_id = saga_id
        self._is_idle, self._asked_while_idle = True, False
        self._serials: Counter[tuple[Lane, int]] = Counter()
        self._open: dict[str, tuple[Episode, Attempt]] = {}

    def read(self, version: int, event: Event) -> None:
        match event:
            case saga_events.CommandSucceeded():
                self._close(event.command_id, event.at, "done")
            case saga_events.CommandsIssued():
                if self._asked_while_idle or not self.episodes or self._is_late_retry(event):
                    self._begin("Maintenance", version, event.at, is_idle=True)
                self._issue(event)
            case saga_events.CommandFailed() if event.problem.code == "aborted":
                self._close(event.command_id, event.at, "stopped")
            case saga_events.CommandFailed():
                self._close(event.command_id, event.at, "failed", event.problem.message)
            case saga_events.CommandDeferred():
                self._close(event.command_id, event.at, "deferred", event.reason)
            case saga_events.CommandAbandoned():
                self._close(event.command_id, event.at, "stopped")
            case saga_events.DeadlinePassed():
                for command_id in self._out_in(Lane(event.run, event.stage, event.action)):
                    self._close(command_id, event.at, "failed", event.problem.message)
            case saga_events.WorkStarted() if event.command_id in self._open:
                self._open[event.command_id][1].began_at = event.started_at
            case saga_events.WaitStarted() if event.command_id in self._open:
                episode, attempt = self._open[event.command_id]
                episode.ended_at = attempt.waited_at = event.at
            case history.Requested():
                self._asked_while_idle = self._is_idle
            case history.RunStarted():
                title = f"Run {event.run}" + (f", revision {event.revision}" if event.revision > 1 else "")
                self._begin(title, version, event.at, run=event.run)
            case saga_events.CompensationStarted() if self._is_idle:
                self._begin("Delete", version, event.at)
            case saga_events.CompensationStarted():
                for command_id in [key for key, (_, attempt) in self._open.items() if attempt.waited_at]:
                    self._close(command_id, event.at, "stopped")
            case saga_events.UndoResumed() if self._is_idle:
                self._begin("Undo again", version, event.at)
            case saga_events.CameToRest() if event.state != "waiting" and self.episodes:
                self._is_idle = True
                self.episodes[-1].state, self.episodes[-1].ended_at = event.state, event.at

    def _begin(self, title: str, version: int, at: float, *, run: int | None = None, is_idle: bool = False) -> None:
        self.episodes.append(Episode(title, version, at, at, run))
        self._is_idle, self._asked_while_idle = is_idle, False

    def _is_late_retry(self, event: saga_events.CommandsIssued) -> bool:
        """A webhook or a record may be tried for days after its run, which would shrink to a line on one axis."""
        lane = Lane(event.run, event.stage, event.action)
        return self.episodes[-1].state is not None and any(self._serials[lane, item] for item in event.items)

    def _issue(self, event: saga_events.CommandsIssued) -> None:
        episode, lane = self.episodes[-1], Lane(event.run, event.stage, event.action)
        episode.ended_at = event.at
        for item in event.items:
            self._serials[lane, item] += 1
            command = CommandId(self._saga_id, lane.run, lane.stage, item, lane.action, self._serials[lane, item])
            episode.lanes.setdefault(lane, []).append(attempt := Attempt(item, event.at))
            self._open[str(command)] = episode, attempt

    def _out_in(self, lane: Lane) -> list[str]:
        commands = {command_id: CommandId.parse(command_id) for command_id in self._open}
        return [key for key, each in commands.items() if (each.run, each.stage, each.action) == lane]

    def _close(self, command_id: str, at: float, outcome: Outcome, note: str = "") -> None:
        if found := self._open.pop(command_id, None):
            episode, attempt = found
            episode.ended_at = attempt.ended_at = at
            attempt.outcome, attempt.note = outcome, note
