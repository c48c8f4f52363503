"""A step that a test can hold, fail or make wait, by leaving a file named after the order and the document."""

import time
from pathlib import Path

from docsaga.steps import PermanentError


def _obey(action, task):
    Path(f"began-{action}-{task.document_id}").touch()
    while Path(f"hold-{action}-{task.document_id}").exists():
        time.sleep(0.02)
    if Path(f"fail-{action}-{task.document_id}").exists():
        raise PermanentError("It was told to fail.")


def run(task):
    _obey("do", task)
    Path("index", task.id).touch()
    if Path(f"wait-do-{task.document_id}").exists():
        task.wait()


def undo(task):
    _obey("undo", task)
    Path("index", task.id).unlink(missing_ok=True)
