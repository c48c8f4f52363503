"""The step that waits: it files a revision for review, and its undo withdraws that."""

from pathlib import Path


def run(task):
    Path("reviews", task.id).touch()
    return task.wait("Is this fit to publish?")


def undo(task):
    Path("reviews", task.id).unlink(missing_ok=True)
