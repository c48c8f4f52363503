"""Steps that a test steers with files."""

import os
import time
from pathlib import Path

from docsaga.steps import PermanentError, UnavailableError


def is_told(task, order):
    return Path(os.environ["REVIEW_FOLDER"], f"{order}-{task.name}").exists()


def review(task):
    while is_told(task, "hold"):
        task.progress(1, 4)
        time.sleep(0.05)
    if is_told(task, "stumble") and task.attempt == 1:
        raise ConnectionError
    if is_told(task, "defer"):
        raise UnavailableError("The reviewers are away.")
    if is_told(task, "fail"):
        raise PermanentError("The reviewer turned it down.", "turned_down")
    task.warn("Nobody looked at the appendix.")
    return {"verdict": "<b>fine</b>"}


def approve(task):
    while is_told(task, "hold"):
        task.progress(1_500_000, 3_000_000)
        time.sleep(0.05)
    if is_told(task, "wait"):
        task.warn(f"Revision {task.revision} looks odd.")
        task.wait("Is <this> fit to publish?")


def check_picture(task):
    task.wait(f"Is {task.item.name} fit to publish?")


def withdraw(task):
    while is_told(task, "hold-undo"):
        time.sleep(0.05)
    if is_told(task, "fail-undo"):
        raise PermanentError("The approval cannot be withdrawn.")


def add(task):
    if "fail" in task.input:
        raise PermanentError("The numbers do not add up.", task.input["fail"])
    return sum(task.input["numbers"])


def name_approvers(task):
    return task.approved_by
