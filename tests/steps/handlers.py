"""A user's handlers. They run in the site's folder, and note what they see in its journal."""

import asyncio
import ctypes
import json
import os
import resource
import sys
import time
from pathlib import Path

from docsaga.steps import PermanentError, UnavailableError

SECRET = "hunter2-in-the-document"


def _note(what, task, **more):
    entry = {"what": what, "id": task.id, "key": task.idempotency_key, "attempt": task.attempt, **more}
    with Path("journal.jsonl").open("a") as file:
        file.write(json.dumps(entry) + "\n")


def _wait_for(name):
    while not Path(name).exists():
        time.sleep(0.02)


def note(task):
    _note("do", task)
    return "noted"


def undo(task):
    _note("undo", task, output=task.output)


def broken_undo(task):
    if not Path("mended").exists():
        raise OSError
    undo(task)


def echo(task):
    return task.input


async def double(task):
    await asyncio.sleep(0)
    _note("do", task)
    if task.item == 13:
        raise PermanentError("Not that one.", "unlucky")
    return task.item * 2


def describe_item(task):
    return {"index": task.index, "item": task.item, "outputs": dict(task.outputs)}


def describe_outputs(task):
    return dict(task.outputs)


def describe_file(task):
    file = task.item or task.input
    with file.open() as opened:
        assert opened.read() == file.read()
    return [task.name, file.name, file.content_type, file.size, file.sha256, file.read().hex()]


def gate(task):
    _note("entered", task, name=task.input["name"])
    task.progress(3, 8)
    _wait_for("open")
    _note("left", task, name=task.input["name"])
    if task.input.get("fails"):
        raise PermanentError


def review(task):
    """Waits until the pictures are delivered, so that only this step can be holding the Markdown back."""
    folder = Path("out", task.id)
    while len(list(folder.glob("pictures/*"))) < len(task.outputs["convert"]["pictures"]):
        time.sleep(0.02)
    time.sleep(0.3)
    _note("review", task, delivered=bool(list(folder.glob("*.md"))))
    if "forbidden" in task.outputs["convert"]["markdown"].text():
        raise PermanentError("It may not be published.", "forbidden")


def announce(task):
    _note("announce", task, delivered=bool(list(Path("out", task.id).glob("*.md"))))


def misbehave(task):
    _note("do", task)
    match task.input["name"]:
        case "flaky" if task.attempt < 3:
            raise ConnectionError(SECRET)
        case "raises":
            raise ValueError(SECRET)
        case "exits politely":
            sys.exit(SECRET)
        case "is cancelled":
            raise asyncio.CancelledError(SECRET)
        case "gives up":
            raise PermanentError("There is no such account.", "no_account")
        case "unavailable" if Path("journal.jsonl").read_text().count(task.idempotency_key) < 3:
            raise UnavailableError("the ledger is down")
        case "always unavailable":
            raise UnavailableError("the ledger is down")
        case "returns a set":
            return {SECRET}
        case "returns nan":
            return float("nan")
        case "returns half a letter":
            return "\udce9"
        case "warns":
            task.warn("caf\udce9 is odd", "odd")
            task.progress(1, float("inf"))
            time.sleep(2.5)  # Long enough for a heartbeat.
        case "hangs":
            time.sleep(3600)
        case "exits":
            os._exit(7)
        case "segfaults":
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ctypes.string_at(0)
        case "eats memory":
            _held = b"x" * 400 * 2**20
            time.sleep(3600)
    return SECRET


def ask(task):
    """It forgets to return the wait, which must hold the document all the same."""
    task.wait("Is it right?")
    return {"rows": []}


def give_item(task):
    return task.item


def hang(task):
    time.sleep(300)
