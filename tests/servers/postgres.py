"""A private PostgreSQL server that flushes every commit."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import psycopg

from tests.servers.process import LOOPBACK, Child, free_port
from tests.servers.quick import leave_out

USER = "docsaga"
PASSWORD = "postgres-test-secret"


def _programs():
    """Debian keeps the server's programs off PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = found[-1] if found else shutil.which("initdb")
    if initdb is None:
        raise RuntimeError("PostgreSQL is not installed. Run tests/servers/install.")
    return Path(initdb).resolve().parent


class Postgres:
    """Use it in a `with` block, or call `start` and at last `close`."""

    def __init__(self):
        leave_out()
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="docsaga-postgres-"))
        self._data = self._folder / "data"
        self._options = {"cwd": self._folder}
        self._numbers = itertools.count()
        self._child = None
        if os.geteuid() == 0:  # The server refuses to run as root.
            self._options |= {"user": "postgres", "group": "postgres", "extra_groups": []}
            shutil.chown(self._folder, "postgres", "postgres")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    def start(self):
        if not self._data.exists():
            self._initialise()
        command = [_programs() / "postgres", "-D", self._data, "-h", LOOPBACK, "-p", self.port, "-k", ""]
        # Shared memory in the data folder goes away with it, even after a crash.
        settings = ["fsync=on", "synchronous_commit=on", "max_connections=200", "dynamic_shared_memory_type=mmap"]
        self._child = Child([*command, *(f"--{setting}" for setting in settings)], **self._options)
        deadline = time.monotonic() + 60
        while self._child.running and time.monotonic() < deadline:
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
                return self
            time.sleep(0.02)
        raise RuntimeError(f"PostgreSQL did not start.\n{self._child.output()}")

    def kill(self):
        """Crash it. Its data stays for the next `start`."""
        if self._child is None:
            return
        backends = []
        if self._child.running:
            # Each backend has a process group of its own. A frozen server starts no more of them.
            self._child.freeze()
            backends = psutil.Process(self._child.pid).children()
        for backend in backends:
            with contextlib.suppress(psutil.NoSuchProcess):
                backend.kill()
        self._child.kill()
        self._child = None
        psutil.wait_procs(backends, timeout=1)

    def restart(self):
        self.kill()
        self.start()

    def close(self):
        if self._child is not None:
            self._child.stop(signal.SIGQUIT)
            self._child = None
        shutil.rmtree(self._folder, ignore_errors=True)

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def client(self, program, *arguments):
        """Runs pg_dump or another of the server's own clients, and returns what it prints."""
        return subprocess.check_output([_programs() / program, *map(str, arguments)])

    def _url(self, database):
        return f"postgresql://{USER}:{PASSWORD}@{LOOPBACK}:{self.port}/{database}"

    def _initialise(self):
        password = self._folder / "password"
        password.write_text(PASSWORD)
        password.chmod(0o644)
        options = ["--encoding=UTF8", "--locale=C", "--auth=scram-sha-256", f"--pwfile={password}", "--no-sync"]
        command = [_programs() / "initdb", "-D", self._data, "-U", USER, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._options)
