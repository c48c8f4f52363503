"""Says which processes coordinate the sagas of one home: one alone without a broker, or any number with one."""

import fcntl
from pathlib import Path

_FILE_NAME = "serving.lock"


class HomeLock:
    """A plain `flock`, because filelock cannot turn an exclusive lock into a shared one."""

    def __init__(self, home: Path) -> None:
        self._file = (home / _FILE_NAME).open("ab")

    def take_alone(self) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def share(self) -> None:
        """Waits for a process that has it alone."""
        fcntl.flock(self._file, fcntl.LOCK_SH)

    def close(self) -> None:
        # A fork of this process shares the lock, and closing the file would leave it to that.
        fcntl.flock(self._file, fcntl.LOCK_UN)
        self._file.close()
