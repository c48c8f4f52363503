"""`rclone rcd`, which keeps its logins and connections from one call to the next. One serves all of this process."""

import atexit
import base64
import http.client
import os
import re
import secrets
import selectors
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import IO, NamedTuple

from msgspec import json

from docsaga.participants.errors import UnhealthyError
from docsaga.participants.stores.silence import SILENT

# rclone 1.60 cannot listen on a Unix socket, so it is a password that keeps other accounts out.
_COMMAND = (
    *("rclone", "rcd", "--rc-addr=127.0.0.1:0", "--rc-user=docsaga", "--ask-password=false"),
    # A call may take any time.
    *("--rc-server-read-timeout=0", "--rc-server-write-timeout=0"),
    # rclone does not say where a link leads, so it must follow none.
    *("--sftp-skip-links", "--drive-skip-shortcuts", "--copy-links=false"),
    # In a bucket, a file's own time would cost a request for each.
    "--use-server-modtime",
)
_DEFAULTS = {"RCLONE_CONTIMEOUT": "15s", "RCLONE_TIMEOUT": "1m"}
"""rclone tries ten times, so with its own limits one stalled request would last nearly an hour."""
_ONE_TRY = {"RCLONE_LOW_LEVEL_RETRIES": "1", "RCLONE_CONTIMEOUT": "0", "RCLONE_TIMEOUT": "0"}
"""Such an rclone answers when the server does, and not before."""
_NOT_PASSED_ON = re.compile(
    r"RCLONE_(?:RC|RC_.*|METRICS_.*"
    r"|LOG_.*|USE_JSON_LOG|SYSLOG|VERBOSE|QUIET|PROGRESS|DUMP.*"
    r"|(?:INCLUDE|EXCLUDE|FILTER|FILES_FROM|METADATA).*|HASH_FILTER|M(?:IN|AX)_(?:AGE|SIZE|DEPTH)"
    r"|DRY_RUN|INTERACTIVE|LINKS|(?:COMPARE|COPY)_DEST|BACKUP_DIR|NAME_TRANSFORM)"
)
"""They are meant for other jobs: they would open the API, divert the log, hide files or change what a copy does."""
_WATCHER = 'trap "" TERM; read _; kill 0; rm -rf "$0"*; kill -KILL 0'
"""Its input closes when this process ends, however that happens. It then ends its group, and removes the downloads."""
_ANNOUNCEMENT = re.compile(r"Serving remote control on \[?http://127\.0\.0\.1:(\d+)")
_LOG_PREFIX = re.compile(r"^[\d/]+ [\d:]+ (?:[A-Z]+ ?: )?")
_UNREACHABLE = re.compile(rb'dial tcp[^"\\]*')
"""How Go words a connection that could not be made. One that is dropped may only have been one too many."""
_LAST_WORDS_SECONDS = 1
_MAX_TIMEOUT_SECONDS = 86400
"""rclone gives `off` as centuries, which is more than a selector can wait."""


class Reply(NamedTuple):
    status: int
    body: bytes


class Daemon:
    def __init__(self, overrides: Mapping[str, str] = {}) -> None:
        self.downloads = str(Path(tempfile.gettempdir(), f"docsaga-{secrets.token_hex(8)}-"))
        """Whatever has a path that starts so is removed when this process ends."""
        password = secrets.token_urlsafe(32)
        login = base64.b64encode(f"docsaga:{password}".encode()).decode()
        self._headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        self._last_line: deque[str] = deque(maxlen=1)
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER, self.downloads],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            process_group=0,
        )
        passed_on = {name: value for name, value in os.environ.items() if not _NOT_PASSED_ON.fullmatch(name)}
        try:
            self._process = subprocess.Popen(
                _COMMAND,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=_DEFAULTS | passed_on | {**overrides, "RCLONE_RC_PASS": password},
                process_group=self._watcher.pid,
                errors="replace",
            )
        except OSError as error:
            self._watcher.communicate()
            raise UnhealthyError(
                "rclone",
                f"rclone cannot be started ({error.strerror}). Install it, as with `apt install rclone` or from "
                "https://rclone.org/install/, and put it on the PATH.",
            ) from None
        assert self._process.stderr is not None
        self._port = self._await_port(self._process.stderr)
        self._log_reader = threading.Thread(target=self._read_log, args=[self._process.stderr], daemon=True)
        self._log_reader.start()
        atexit.register(self.close)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    @cached_property
    def timeout_seconds(self) -> float | None:
        """How long rclone lets a server be silent before it tries again."""
        nanoseconds: int = json.decode(self.call("options/get", {}).body)["main"]["Timeout"]
        return nanoseconds / 1e9 if 0 < nanoseconds <= _MAX_TIMEOUT_SECONDS * 1e9 else None

    def call(
        self,
        method: str,
        parameters: Mapping[str, object],
        timeout_seconds: float | None = None,
        find_outage: Callable[[], UnhealthyError | None] | None = None,
    ) -> Reply:
        """Raises `UnhealthyError` if no answer comes. The message may hold secrets.

        With `find_outage`, it waits for one timeout after another, until that finds one.
        """
        try:
            with (
                closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection,
                selectors.DefaultSelector() as selector,
            ):
                connection.request("POST", f"/{method}", json.encode(parameters), self._headers)
                selector.register(connection.sock, selectors.EVENT_READ)
                while not selector.select(timeout_seconds):
                    if find_outage is None:
                        raise UnhealthyError(SILENT, f"the server gave no answer in {timeout_seconds:g} s.")
                    if (outage := find_outage()) and not selector.select(0):
                        raise outage
                response = connection.getresponse()
                return Reply(response.status, response.read())
        except (OSError, http.client.HTTPException):
            self._log_reader.join(_LAST_WORDS_SECONDS)
            raise self._stopped() from None

    def close(self) -> None:
        atexit.unregister(self.close)
        assert self._watcher.stdin is not None
        self._watcher.stdin.close()
        # A fork of this process would hold the watcher's input open.
        with suppress(subprocess.TimeoutExpired):
            self._watcher.wait(_LAST_WORDS_SECONDS)
            self._process.wait(_LAST_WORDS_SECONDS)

    def _await_port(self, log: IO[str]) -> int:
        for line in log:
            if found := _ANNOUNCEMENT.search(line):
                return int(found[1])
            self._last_line.append(line)
        log.close()
        self.close()
        raise self._stopped()

    def _read_log(self, log: IO[str]) -> None:
        with log:
            self._last_line.extend(filter(str.strip, log))

    def _stopped(self) -> UnhealthyError:
        said = _LOG_PREFIX.sub("", "".join(self._last_line)).strip()
        return UnhealthyError("rclone", f"rclone has stopped. It last said: {said}" if said else "rclone has stopped.")


_daemon: Daemon | None = None
_starting = threading.Lock()


def running() -> Daemon:
    """Starts it if need be. Raises `UnhealthyError`."""
    global _daemon
    with _starting:
        if _daemon and not _daemon.is_running:
            _daemon.close()
            _daemon = None
        _daemon = _daemon or Daemon()
        return _daemon


def probe(fs: str, timeout_seconds: float | None) -> UnhealthyError | None:
    """None if a remote's server says anything, be it a refusal, to one cheap request.

    rclone retries an outage as it does throttling, and tells of neither meanwhile. Fewer tries would harm a throttled
    service, and they cannot be set for one call. So a second rclone asks, and tries only once.
    """
    parameters = {"fs": fs, "remote": "docsaga", "opt": {"filesOnly": True}}
    with closing(Daemon(_ONE_TRY)) as second:
        try:
            reply = second.call("operations/stat", parameters, timeout_seconds)
        except UnhealthyError as error:
            return error if error.code == SILENT else None
    unreachable = _UNREACHABLE.search(reply.body) if reply.status != HTTPStatus.OK else None
    return UnhealthyError("rclone", f"rclone says: {unreachable[0].decode()}") if unreachable else None
