"""Ends a process that a handler forked, where it would otherwise return into docsaga."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


@contextmanager
def ending_forks() -> Iterator[None]:
    """Only the process that entered the block leaves it. A fork exits with the status that a script would have."""
    pid = os.getpid()
    try:
        yield
    except BaseException as error:
        if os.getpid() != pid:
            _exit(error)
        raise
    if os.getpid() != pid:
        _exit(None)


def _exit(error: BaseException | None) -> NoReturn:
    status = 1
    try:
        if error is None:
            status = 0
        elif isinstance(error, SystemExit) and isinstance(error.code, int | None):
            status = (error.code or 0) % 256
        else:
            traceback.print_exception(error)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)
