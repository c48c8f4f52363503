"""A real `docsaga serve` in a folder of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path

import httpx

from tests.servers.process import LOOPBACK, Child, free_port, fresh_name, wait_for_port

EXAMPLES = Path(__file__).parents[2] / "examples" / "documents"
DOCSAGA = [sys.executable, "-m", "docsaga"]
TOKEN = "token-of-the-tests"

SETTINGS = f"""
[destinations.archive]
type = "folder"
path = "archive"

[destinations.website]
type = "folder"
path = "website"

[pipelines.reviewed]
deliver = true

[pipelines.reviewed.steps.review]
handler = "{Path(__file__).with_name("steps.py")}:review"
after = "pictures"
retry_delay_seconds = 0.1

[pipelines.approved]
deliver = true

[pipelines.approved.steps.approval]
handler = "{Path(__file__).with_name("steps.py")}:approve"
undo = "{Path(__file__).with_name("steps.py")}:withdraw"
after = "pictures"
concurrency = 1

[pipelines.sum]
input = "json"

[pipelines.sum.steps.add]
handler = "{Path(__file__).with_name("steps.py")}:add"
"""


def environment(**variables):
    """Without any setting of the person who runs the tests."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("DOCSAGA_", "OTEL_"))}
    return kept | {"no_proxy": LOOPBACK} | variables


def eventually(look, seconds=60):
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return seen


class Served:
    def __init__(self, folder, settings=SETTINGS, *, options=(), launcher=(), **variables):
        self.folder, self.port = folder, free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.environment = environment(**{"DOCSAGA_TOKEN": TOKEN, "REVIEW_FOLDER": str(folder), **variables})
        self._command = [*launcher, *DOCSAGA, "serve", "--port", self.port, *options]
        (folder / "docsaga.toml").write_text(settings)
        self.api = self.client(headers={"Authorization": f"Bearer {TOKEN}"})

    def client(self, **options):
        return httpx.Client(base_url=self.url, timeout=120, trust_env=False, verify=False, **options)

    def start(self):
        self.child = Child(self._command, cwd=self.folder, env=self.environment)
        wait_for_port(self.port, self.child)
        return self

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.api.close()
        self.child.kill()

    def run(self, *arguments):
        options = {"cwd": self.folder, "env": self.environment, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run([*DOCSAGA, *map(str, arguments)], **options)

    def post(self, content=None, *, headers=None, **parameters):
        """By default, the example report under a name that no other test uses."""
        content = (EXAMPLES / "report.docx").read_bytes() if content is None else content
        parameters = {"name": f"{fresh_name()}.docx", **parameters}
        return self.api.post("/api/documents", params=parameters, content=content, headers=headers)

    def finish(self, content=None, **parameters):
        response = self.post(content, wait=100, **parameters)
        assert response.status_code == 200, response.text
        return response.json()

    def status(self, saga_id, **parameters):
        return self.api.get(f"/api/documents/{saga_id}", params=parameters).json()

    def tell_review(self, order, name):
        """The review of the document with this name follows the order for as long as the file is there."""
        path = self.folder / f"{order}-{name}"
        path.touch()
        return path

    def reviewed(self, order, pipeline="reviewed"):
        """A document whose review has been given the order, and the file that gives it."""
        path = self.tell_review(order, name := f"{fresh_name()}.docx")
        return self.post(name=name, pipeline=pipeline).json()["id"], path

    def delivered(self, saga_id):
        """The claim of a folder is left out, unless it is all that the folder has."""
        paths = []
        for folder in (each for place in ("archive", "website") for each in self.folder.glob(f"{place}/{saga_id}*")):
            files = [path for path in folder.rglob("*") if path.is_file()]
            paths += [path for path in files if path.name != ".docsaga-owner"] or files
        return sorted(str(path.relative_to(self.folder)) for path in paths)
