"""Loads and calls a user's functions. It runs in a child process."""

import asyncio
import importlib
import inspect
import io
import json
import os
import sys
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from docsaga.events.commands import Command
from docsaga.events.faults import describe
from docsaga.events.plans import Code
from docsaga.events.values import File
from docsaga.participants import errors
from docsaga.participants.participant import Result, Work
from docsaga.participants.runtime.children import Performer
from docsaga.participants.steps.errors import PermanentError, UnavailableError
from docsaga.participants.steps.forks import ending_forks
from docsaga.participants.steps.handler_files import import_file
from docsaga.participants.steps.results import Resolver, output_for
from docsaga.participants.steps.task import Task, requested_by, sendable
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import StoreSettings
from docsaga.participants.stores.working import WorkingStore

Handler = Callable[[Task], Any]


def build(code: Code, working_settings: StoreSettings) -> Performer:
    os.chdir(code.folder)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    handlers = {"do": _load(code.handler), "undo": _load(code.undo) if code.undo else _no_undo}
    working = WorkingStore(open_store(working_settings, setting="working"))
    resolver = Resolver(working)

    def perform(work: Work) -> Result:
        command, task = work.command, Task(work, resolver, code.takes_json)
        value = _call(handlers[command.action], task, command, working)
        if command.action == "undo":
            return Result({})
        # The call counts and not what is returned, so that a forgotten `return` cannot let a document through.
        if (requested := requested_by(task)).wait is not None:
            return requested
        try:
            content = json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError, RecursionError) as error:
            message = f'Step "{command.step}" returned something that is not JSON: {error}.'
            raise errors.PermanentError("bad_output", message) from None
        result = _keep(working, command, "result.json", content, "application/json")
        return Result(output_for(command.step, value, result, command.fan_out), requested.warnings)

    return perform


def _call(handler: Handler, task: Task, command: Command, working: WorkingStore) -> Any:
    try:
        with ending_forks():
            value = handler(task)
            return asyncio.run(_awaited(value)) if inspect.iscoroutine(value) else value
    except errors.WorkError as error:
        # The handler may have acted before it came to the read that failed.
        raise type(error)(error.code, error.message, True) from None
    except PermanentError as error:
        raise errors.PermanentError(sendable(error.code), sendable(error)) from None
    except UnavailableError as error:
        reason = sendable(error).rstrip(".") or "a service is unavailable"
        raise errors.UnhealthyError("unavailable", f'Step "{command.step}" is deferred: {reason}.') from None
    except BaseException as error:
        # An exception's text may quote the document or a secret, so it goes where `delete` reaches it.
        text = "".join(traceback.format_exception(error)).encode(errors="backslashreplace")
        kept = _keep(working, command, "traceback.txt", text, "text/plain; charset=utf-8")
        where = working.store.location.removeprefix("folder:") + kept.key
        message = f'Step "{command.step}" raised {describe(error, frames=1)}. The traceback is in {where}'
        raise errors.TransientError("step_error", message) from None


async def _awaited(coroutine: Awaitable[Any]) -> Any:
    # A fork must not return into the event loop, whose selector it shares with its parent.
    with ending_forks():
        return await coroutine


def _keep(working: WorkingStore, command: Command, name: str, content: bytes, content_type: str) -> File:
    source = io.BytesIO(content)
    try:
        return working.keep(command.saga_id, command.document.submission, source, name=name, content_type=content_type)
    except errors.WorkError as error:
        raise type(error)(error.code, error.message, True) from None


def _no_undo(task: Task) -> None:
    raise PermanentError("The step had an undo when this run began. Put it back in the settings, then ask again.")


def _load(reference: str) -> Handler:
    source, _, name = reference.rpartition(":")
    try:
        handler: Handler = getattr(_module(source), name)
    except (Exception, SystemExit) as error:
        # No document is involved yet, so the exception's own words are safe to give.
        message = f"The handler {reference} cannot be loaded: {type(error).__name__}: {sendable(error)}."
        if isinstance(error, ModuleNotFoundError):
            message += f" Install that in docsaga's own environment, {sys.prefix}."
        raise errors.UnhealthyError("bad_handler", message, False) from None
    if not callable(handler):
        raise errors.UnhealthyError("bad_handler", f"The handler {reference} is not a function.", False)
    return handler


def _module(source: str) -> ModuleType:
    with ending_forks():
        return import_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
