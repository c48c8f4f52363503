"""Several requests to a remote source at a time."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

_T = TypeVar("_T")
_R = TypeVar("_R")
AT_A_TIME = 8
"""As many as rclone's checkers, which services tolerate. It also bounds the copies that wait on disk."""


def in_parallel(
    work: Callable[[_T], _R], waiting: deque[_T], at_a_time: Callable[[_T], int] = lambda _: AT_A_TIME
) -> Iterator[tuple[_T, Future[_R]]]:
    """Gives each item in turn, with its work started, and that of the next few. More may be appended meanwhile.

    `at_a_time` says how many may be started, counting a given one.
    An executor's threads would keep the process from ending while a server is silent.
    """

    def run(item: _T, future: Future[_R]) -> None:
        try:
            future.set_result(work(item))
        except Exception as error:
            future.set_exception(error)

    started: deque[tuple[_T, Future[_R]]] = deque()
    while waiting or started:
        while waiting and len(started) < at_a_time(waiting[0]):
            started.append((waiting.popleft(), Future()))
            threading.Thread(target=run, args=started[-1], daemon=True).start()
        yield started.popleft()
