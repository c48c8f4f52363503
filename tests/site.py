"""A folder in which `docsaga` runs as its users run it: a real process, with settings in docsaga.toml."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import msgspec

from tests import forked
from tests.servers.process import Child
from tests.servers.quick import leave_out

PROJECT = Path(__file__).resolve().parent.parent
SAMPLES = PROJECT / "examples" / "documents"
PROGRAM = Path(sys.executable).with_name("docsaga")
_HANG_SECONDS = 240


def eventually(condition, what="the condition", seconds=120):
    """The first true value of `condition`. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return value


def files_under(folder):
    """Without the marks, claims and fences that docsaga keeps for itself."""
    folder = Path(folder)
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".docsaga-"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def visible_in(folder):
    """Its files and folders, apart from what docsaga keeps for itself."""
    return sorted(path.name for path in Path(folder).iterdir() if not path.name.startswith(".docsaga-"))


class Site:
    def __init__(self, folder):
        leave_out()
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("DOCSAGA_")}
        self.children = []
        self.logs = []
        """All that each started process has printed."""
        self._program = [PROGRAM]

    def drop_privileges(self):
        """From now on docsaga has only an ordinary user's rights, since root's would hide a fault."""
        if os.geteuid() == 0:
            self._program = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", PROGRAM]

    def __truediv__(self, path):
        return self.folder / path

    def write(self, path, content):
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        return target

    def configure(self, **settings):
        self.write("docsaga.toml", msgspec.toml.encode(settings))

    def call(self, *arguments, expect=0):
        command = [*self._program, *map(str, arguments)]
        if self._program == [PROGRAM] and forked.can_run(self.environment):
            result = forked.run(command, self.folder.absolute(), self.environment, _HANG_SECONDS)
        else:
            result = subprocess.run(
                command, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=_HANG_SECONDS
            )
        assert "Traceback" not in result.stderr, result.stderr
        assert expect is None or result.returncode == expect, f"{result.returncode}\n{result.stdout}\n{result.stderr}"
        return result

    def json(self, *arguments, expect=0):
        return [json.loads(line) for line in self.call(*arguments, "--json", expect=expect).stdout.split("\n") if line]

    def start(self, *arguments):
        """In the background, until `close`."""
        self.logs.append(log := self.folder.with_name(f"{self.folder.name}-{len(self.logs)}.log"))
        self.children.append(Child([*self._program, *arguments], log=log, cwd=self.folder, env=self.environment))
        return self.children[-1]

    def resources(self):
        """For looking at the log without the cost of a process. Close it."""
        from docsaga.settings.loader import load_settings
        from docsaga.wiring.resources import Resources

        if not (self / "docsaga.toml").exists():
            self.configure()
        return Resources(load_settings(self / "docsaga.toml", self.environment))

    def close(self):
        for child in self.children:
            child.kill()
