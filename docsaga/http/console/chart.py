"""Lays episodes out as bars. Places and widths are percentages of an episode's length."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from docsaga.coordinator.core.state import CHORES, COPY, Saga
from docsaga.http.console.episodes import Attempt, Episode, Lane

MOST_EPISODES = 8

_MOST_TRACKS = 6
_NARROWEST = 0.5
_MOST_BARS_APART = 100
"""In a lane with more, attempts that start within one percent and end alike share a bar."""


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
    is_undo: bool
    tracks: int
    bars: list[Bar]
    tally: str
    """How far the step had come at the version that is shown."""


class Panel(NamedTuple):
    episode: Episode
    seconds: float
    rows: list[Row]
    cursor: float | None
    """Where the version that is shown stands, unless all of the episode comes before it."""


def panels(episodes: list[Episode], latest: Saga, shown: Saga) -> list[Panel]:
    """Of the last few episodes, or of the few that start with the one being replayed."""
    present = max((index for index, each in enumerate(episodes) if each.first_version <= shown.version), default=0)
    first = min(present, max(0, len(episodes) - MOST_EPISODES))
    drawn = []
    for index, episode in enumerate(episodes[first : first + MOST_EPISODES], first):
        goes_on = episode is episodes[-1] and latest.busy
        seconds = max((time.time() if goes_on else episode.ended_at) - episode.started_at, 0.001)
        rows = [_row(lane, episode, seconds, latest, shown) for lane in episode.lanes]
        is_past = shown is latest or index < present
        drawn.append(Panel(episode, seconds, rows, None if is_past else _place(shown.updated_at, episode, seconds)))
    return drawn


def _place(at: float, episode: Episode, seconds: float) -> float:
    return round(min(100, max(0, 100 * (at - episode.started_at) / seconds)), 2)


def _row(lane: Lane, episode: Episode, seconds: float, latest: Saga, shown: Saga) -> Row:
    attempts = episode.lanes[lane]
    items = {item: index for index, item in enumerate(dict.fromkeys(attempt.item for attempt in attempts))}
    bars: dict[tuple[int, str, int], Bar] = {}
    for index, attempt in enumerate(attempts):
        track = items[attempt.item] % _MOST_TRACKS
        for kind, since, until in _stretches(attempt, lane, episode.started_at + seconds):
            start, end = _place(since, episode, seconds), _place(until, episode, seconds)
            start = min(start, 100 - _NARROWEST)
            key = track, kind, index if len(attempts) <= _MOST_BARS_APART else int(start)
            if bar := bars.get(key):
                bar.end, bar.seconds, bar.count = max(bar.end, end), max(bar.seconds, until - since), bar.count + 1
            else:
                bars[key] = Bar(track, kind, start, max(end, start + _NARROWEST), until - since, attempt.note)
    stage = latest.stages[lane.run, lane.stage]
    return Row(
        "working copy" if stage.run == CHORES and stage.step is COPY else stage.step.name,
        stage.destination.name if stage.destination else None,
        lane.action == "undo",
        min(len(items), _MOST_TRACKS),
        sorted(bars.values(), key=lambda bar: bar.kind == "failed"),
        _tally(lane, shown) if episode.first_version <= shown.version else "",
    )


def _stretches(attempt: Attempt, lane: Lane, last_at: float) -> list[tuple[str, float, float]]:
    kind = "undone" if (lane.action, attempt.outcome) == ("undo", "done") else attempt.outcome
    work = kind, attempt.began_at or attempt.sent_at, attempt.ended_at or last_at
    return [("queued", attempt.sent_at, attempt.began_at), work] if attempt.began_at else [work]


def _tally(lane: Lane, saga: Saga) -> str:
    stage = saga.stages.get((lane.run, lane.stage))
    if stage is None or stage.items is None:
        return ""
    if lane.action == "do":
        return f"{stage.finished:,}/{len(stage.items):,}"
    unwanted = [task for task in stage.tasks if stage.wants(task) == "undo" and (task.dirty or task.undo_serial)]
    return f"{sum(not task.dirty for task in unwanted):,}/{len(unwanted):,}" if unwanted else ""
