"""A user's program in a site: its clients in this process, and its scripts in others."""

import subprocess
import sys
import textwrap
from pathlib import Path

import docsaga

STEPS = Path(__file__).with_name("steps.py")
SETTINGS = {
    "convert": {"chunks": True},
    "pipelines": {"obey": {"input": "json", "steps": {"act": {"handler": f"{STEPS}:obey", "concurrency": "1:2"}}}},
}


class Program:
    def __init__(self, site, **settings):
        self.site = site
        self.configure(**settings)

    def configure(self, **settings):
        self.site.configure(**SETTINGS | settings)

    def client(self):
        return docsaga.Client(self.site / "docsaga.toml", environment=self.site.environment)

    def run(self, script):
        """From standard input, so it has no file and no `__main__` guard. Gives what it printed."""
        done = subprocess.run(
            [sys.executable, "-"],
            input=textwrap.dedent(script),
            cwd=self.site.folder,
            env=self.site.environment,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout
