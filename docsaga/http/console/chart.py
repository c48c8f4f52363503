"""Lays episodes out as bars. Places and widths are percentages of an episode's length."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.state import COPIES, DocumentState
from docsaga.coordinator.documents.views import StageView
from docsaga.http.console.episodes import Attempt, Episode, Lane

MAX_EPISODES = 8

_MAX_TRACKS = 6
_NARROWEST = 0.5
_SILENT_WORK_SECONDS = 2.5
"""Longer work sends a heartbeat. So a longer attempt without one was in a queue, until just before its answer."""
_MAX_BARS_APART = 100
"""In a lane with more, attempts that start within one percent and end alike share a bar."""

Stretch = tuple[str, float, float]
"""A kind of bar, its start and its end."""


@dataclass(slots=True)
class Bar:
    track: int
    kind: str
    start: float
    end: float
    seconds: float
    note: str
    count: int = 1


class Row(NamedTuple):
    step: str
    destination: str | None
    verb: str
    """Empty unless it is an undo."""
    tracks: int
    bars: list[Bar]
    tally: str
    """How far the step had come at the version that is shown."""


class Panel(NamedTuple):
    episode: Episode
    seconds: float
    rows: list[Row]
    cursor: float | None
    """The place of the version that is shown, unless all of the episode comes before it."""


def panels(episodes: list[Episode], latest: DocumentState, shown: DocumentState, shown_at: float) -> list[Panel]:
    """Of the last few episodes, or of the few that start with the one being replayed."""
    present = max((index for index, each in enumerate(episodes) if each.first_version <= shown.version), default=0)
    first = min(present, max(0, len(episodes) - MAX_EPISODES))
    drawn, stages, stages_then = [], views.stages(latest), views.stages(shown)
    for index, episode in enumerate(episodes[first : first + MAX_EPISODES], first):
        goes_on = episode is episodes[-1] and latest.is_unfinished
        seconds = max((time.time() if goes_on else episode.ended_at) - episode.started_at, 0.001)
        then = stages_then if episode.first_version <= shown.version else {}
        rows = [_row(lane, episode, seconds, stages[lane[:2]], then.get(lane[:2])) for lane in episode.lanes]
        is_past = shown is latest or index < present
        drawn.append(Panel(episode, seconds, rows, None if is_past else _place(shown_at, episode, seconds)))
    return drawn


def _place(at: float, episode: Episode, seconds: float) -> float:
    return round(min(100, max(0, 100 * (at - episode.started_at) / seconds)), 2)


def _row(lane: Lane, episode: Episode, seconds: float, stage: StageView, then: StageView | None) -> Row:
    attempts = episode.lanes[lane]
    items = {item: index for index, item in enumerate(dict.fromkeys(attempt.item for attempt in attempts))}
    bars: dict[tuple[int, str, int], Bar] = {}
    for index, attempt in enumerate(attempts):
        track = items[attempt.item] % _MAX_TRACKS
        for kind, since, until in _stretches(attempt, lane, episode.started_at + seconds):
            start, end = _place(since, episode, seconds), _place(until, episode, seconds)
            start = min(start, 100 - _NARROWEST)
            key = track, kind, index if len(attempts) <= _MAX_BARS_APART else int(start)
            if bar := bars.get(key):
                bar.end, bar.seconds, bar.count = max(bar.end, end), max(bar.seconds, until - since), bar.count + 1
            else:
                bars[key] = Bar(track, kind, start, max(end, start + _NARROWEST), until - since, attempt.note)
    return Row(
        stage.step,
        stage.destination,
        _verb(lane, episode) if lane.action == "undo" else "",
        min(len(items), _MAX_TRACKS),
        sorted(bars.values(), key=lambda bar: (bar.kind not in ("queued", "waiting"), bar.kind == "failed")),
        _tally(lane, then),
    )


def _verb(lane: Lane, episode: Episode) -> str:
    """A new revision ends by undoing the old one, which must not look as if it undid itself."""
    if (lane.run, lane.stage) == COPIES:
        return "erase"
    return "undo old" if episode.run and lane.run < episode.run else "undo"


def _stretches(attempt: Attempt, lane: Lane, last_at: float) -> list[Stretch]:
    kind = "undone" if (lane.action, attempt.outcome) == ("undo", "done") else attempt.outcome
    ended_at = attempt.ended_at or last_at
    if attempt.waited_at is None:
        return _work(attempt, kind, ended_at)
    ending = [] if kind in ("open", "done") else [(kind, ended_at, ended_at)]
    return [*_work(attempt, "done", attempt.waited_at), ("waiting", attempt.waited_at, ended_at), *ending]


def _work(attempt: Attempt, kind: str, ended_at: float) -> list[Stretch]:
    began_at = attempt.began_at
    if began_at is None and ended_at - attempt.sent_at <= _SILENT_WORK_SECONDS:
        return [(kind, attempt.sent_at, ended_at)]
    queued = "queued", attempt.sent_at, began_at or ended_at
    return [queued] if began_at is None and kind == "open" else [queued, (kind, began_at or ended_at, ended_at)]


def _tally(lane: Lane, stage: StageView | None) -> str:
    if stage is None or stage.total is None:
        return ""
    if lane.action == "do":
        return f"{stage.done:,}/{stage.total:,}"
    return f"{stage.undone:,}/{stage.undone + stage.to_undo:,}" if stage.undone or stage.to_undo else ""
