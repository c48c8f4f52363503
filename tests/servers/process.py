"""Ports, and child processes that cannot outlive the run that started them."""

import contextlib
import functools
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from tests.servers.quick import leave_out

LOOPBACK = "127.0.0.1"

_claims = []


def free_port():
    """A loopback port that stays this process's own, so that a server can be restarted on it.

    It lies below the range that outgoing connections draw from. A UDP socket on the same number claims it against
    other test processes.
    """
    for port in random.SystemRandom().sample(range(15000, 32000), 200):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind((LOOPBACK, port))
            with socket.socket() as probe:
                probe.bind((LOOPBACK, port))
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return port
    raise RuntimeError("No free port was found.")


def is_listening(port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_for_port(port, child=None, timeout_seconds=60):
    """Return once something listens. If `child` ends first, fail with what it printed."""
    deadline = time.monotonic() + timeout_seconds
    while not is_listening(port):
        if (child and not child.running) or time.monotonic() > deadline:
            raise RuntimeError(f"Nothing listens on port {port}.\n{child.output() if child else ''}")
        time.sleep(0.02)


class Child:
    """A command in a process group of its own, which is killed when this process ends, even by `kill -9`.

    Further options (`env`, `cwd`, `user`) go to `subprocess.Popen`.
    """

    def __init__(self, command, *, log=None, **options):
        leave_out()
        self._log = Path(log).open("a+b") if log else tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(part) for part in command],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            process_group=0,
            **options,
        )
        self.pid = self.process.pid
        # The watcher's input closes when this process ends. As a member, it also keeps the group's id from reuse.
        self._watcher = subprocess.Popen(
            ["sh", "-c", "trap '' TERM INT HUP; read _; kill -KILL 0"], stdin=subprocess.PIPE, process_group=self.pid
        )

    @property
    def running(self):
        return self.process.poll() is None

    def output(self):
        """The end of what it has printed."""
        size = os.fstat(self._log.fileno()).st_size
        return os.pread(self._log.fileno(), 8000, max(0, size - 8000)).decode(errors="replace")

    def freeze(self):
        """Returns once every thread has stopped, which on a busy machine is milliseconds after the signal."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def stop(self, signal_number=signal.SIGTERM, timeout_seconds=10):
        """Ask the command to end, then kill what is left of its group."""
        self.process.send_signal(signal_number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout_seconds)
        self.kill()

    def kill(self):
        """Crash the command and all that it started."""
        if self._watcher.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._watcher.communicate()
        self.process.wait()


class Server:
    """A program that listens on one port, with a folder of its own. Subclasses give `command()`."""

    def __init__(self):
        leave_out()
        self.port = free_port()
        self._folder = tempfile.TemporaryDirectory(prefix="docsaga-server-", ignore_cleanup_errors=True)
        self.folder = Path(self._folder.name)
        self.child = None

    def start(self):
        """Also after `stop` or `kill`, on the same port."""
        self.child = Child(self.command(), cwd=self.folder, env=os.environ | {"TMPDIR": str(self.folder)})
        wait_for_port(self.port, self.child)
        return self

    def stop(self):
        self.child.stop(signal.SIGINT)

    def kill(self):
        self.child.kill()

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        """End it for good, and remove its data."""
        if self.child:
            self.kill()
        self._folder.cleanup()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()


@functools.cache
def started(server_class, config, **options):
    """One for each test process. pytest takes each import of a fixture for a new one, which would start its own."""
    server = server_class(**options)
    config.add_cleanup(server.close)
    return server.start()


def fresh_name():
    """Good for a container, a bucket and a database alike."""
    return f"t{os.urandom(8).hex()}"
