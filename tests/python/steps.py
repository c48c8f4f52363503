"""Steps whose input says what to do."""

import time
from pathlib import Path

from docsaga.steps import PermanentError, UnavailableError


def obey(task):
    Path(f"began-{task.document_id}").touch()
    while Path(task.input.get("hold", "nothing")).exists():
        time.sleep(0.02)
    if Path(task.input.get("fail", "nothing")).exists():
        raise PermanentError("It was told to fail.")
    if Path(task.input.get("away", "nothing")).exists():
        raise UnavailableError("its service is away")
    return task.wait("Is it right?") if task.input.get("ask") else task.input


def hold_file(task):
    while Path(f"hold-{task.name}").exists():
        time.sleep(0.02)


def review_edits(task):
    if task.revision > 1:
        task.wait()
