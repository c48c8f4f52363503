"""What the benchmarks share: rounds, timing a process, and one line of the table."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

ROUNDS = 3
PROJECT = Path(__file__).resolve().parent.parent
DOCSAGA = Path(sys.executable).with_name("docsaga")


class Line(NamedTuple):
    work: str
    ours: float
    theirs: float
    unit: str
    against: str
    target: float | None
    """Of ours to theirs: the least for a rate, and the most for a time or a size."""

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def is_met(self) -> bool:
        return self.target is None or (self.ratio >= self.target if self.is_rate else self.ratio <= self.target)

    def __str__(self) -> str:
        target = "" if self.target is None else f"{'≥' if self.is_rate else '≤'} {self.target:g}"
        figures = f"{self.ours:.4g} {self.unit} | {self.theirs:.4g}, {self.against}"
        return f"| {self.work} | {figures} | {self.ratio:.2f} | {target}{'' if self.is_met else ' MISSED'} |"


def medians(*measures: Callable[[], Sequence[float]]) -> list[float]:
    """The measures take turns, so that whatever else the machine is doing falls on all of them alike."""
    rounds = [[figure for measure in measures for figure in measure()] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def environment(**variables: str) -> dict[str, str]:
    ambient = {name: value for name, value in os.environ.items() if not name.startswith("DOCSAGA_")}
    return ambient | variables


def figures_of(*command: object, **variables: str) -> list[float]:
    """The numbers that end what a command prints."""
    words = subprocess.check_output(list(map(str, command)), env=environment(**variables), cwd=PROJECT, text=True)
    return [float(word) for word in words.splitlines()[-1].rpartition(":")[2].split()]


class Usage(NamedTuple):
    seconds: float
    peak_mebibytes: float
    cpu_seconds: float


def usage_of(*command: object, cwd: Path, **variables: str) -> Usage:
    launcher = [sys.executable, "-I", PROJECT / "benchmarks/usage.py", *map(str, command)]
    return Usage(*map(float, subprocess.check_output(launcher, cwd=cwd, env=environment(**variables)).split()))
