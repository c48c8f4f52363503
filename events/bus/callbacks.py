"""Calls the code of a bus's users, whose faults must not stop the bus."""

import traceback
from collections.abc import Callable

from docsaga.events.logger import log


def call_safely(callback: Callable[..., object], *arguments: object) -> None:
    try:
        callback(*arguments)
    except Exception as error:
        log_fault("A callback of the bus failed", error)


def log_fault(event: str, error: BaseException) -> None:
    """Says what was raised and where. The error's own words are left out, since they may quote a message."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    log.error(event, error=type(error).__name__, at=[f"{frame.filename}:{frame.lineno}" for frame in frames])
