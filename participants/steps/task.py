"""What a user's handler is given."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from docsaga.events.summary import Delivery
from docsaga.events.values import Access, Notice, task_id
from docsaga.participants.participant import Result, Work
from docsaga.participants.steps.errors import PermanentError
from docsaga.participants.steps.results import Resolver, TaskFile, as_file


def sendable(text: object) -> str:
    """A file name that is not UTF-8 reaches Python with surrogates, which no message can carry."""
    return str(text).encode(errors="backslashreplace").decode()


class _Outputs(Mapping[str, Any]):
    """Reads an output from the working store only if the handler asks for it."""

    def __init__(self, outputs: dict[str, Any], resolver: Resolver) -> None:
        self._outputs, self._resolver = outputs, resolver

    def __getitem__(self, step: str) -> Any:
        return self._resolver.output(self._outputs[step])

    def __iter__(self) -> Iterator[str]:
        return iter(self._outputs)

    def __len__(self) -> int:
        return len(self._outputs)


class Task:
    def __init__(self, work: Work, resolver: Resolver, takes_json: bool) -> None:
        command = work.command
        self.id: str = task_id(command.saga_id, command.revision)
        """Differs between revisions. Key effects on it, so that an old revision's undo leaves the new one's work."""
        self.document_id: str = command.saga_id
        self.revision: int = command.revision
        self.source: str | None = command.source
        """Its path in a mirrored source, or else where it first came from."""
        self.deliveries: tuple[Delivery, ...] = command.deliveries
        """For a step after `markdown`: the revision's keys in each destination."""
        self.access: Access | None = command.document.access
        """Who can read the file. None if it did not come from a folder."""
        self.name: str = command.document.name
        self.attempt: int = command.attempt
        self.index: int | None = command.index
        """The item's place in the list, for a step with `each`."""
        self.idempotency_key: str = command.idempotency_key
        """The same for every attempt at this item and for its undo; new once it has been undone."""
        self.outputs: Mapping[str, Any] = _Outputs(command.outputs, resolver)
        """What earlier steps returned, by step name."""
        self.warnings: tuple[Notice, ...] = command.warnings
        """Those of earlier steps, such as the conversion."""
        self.approved_by: Mapping[str, list[str]] = command.approved_by
        """By the name of an earlier step that waited, who approved it. Several may have, if it has `each`."""
        self._new_warnings: list[Notice] = []
        self._wait: str | None = None
        self._work, self._resolver, self._takes_json = work, resolver, takes_json

    @cached_property
    def input(self) -> Any:
        """The JSON value that was submitted, or the file as a `TaskFile`."""
        original = self._work.command.document.original
        return self._resolver.value(original) if self._takes_json else TaskFile(original, self._resolver.working)

    @cached_property
    def properties(self) -> dict[str, str]:
        """Those of `title`, `author`, `created` and `modified` that the converted file states."""
        file = as_file((self._work.command.outputs.get("convert") or {}).get("properties"))
        return self._resolver.value(file) if file else {}

    @cached_property
    def item(self) -> Any:
        """For a step with `each`: a JSON value, or a `TaskFile` such as a picture."""
        return self._resolver.output(self._work.command.item)

    @cached_property
    def output(self) -> Any:
        """In an undo: what the step returned. None if it never did, or if its result has been pruned."""
        return self._resolver.output_if_kept(self._work.command.output)

    def progress(self, done: float, total: float) -> None:
        # JSON has no infinity, and a heartbeat that is not JSON would fail the step.
        if math.isfinite(done) and math.isfinite(total):
            self._work.report(done, total)

    def warn(self, message: str, code: str = "step_warning") -> None:
        """Adds a warning to the document. It is kept in the log for ever, so put no secret or content in it."""
        self._new_warnings.append(Notice(sendable(code)[:100], sendable(message)[:2000]))

    def wait(self, message: str = "") -> None:
        """Once the handler returns, the task waits for a signal, which brings its result. The log keeps `message`."""
        if self._work.command.action == "undo":
            raise PermanentError("An undo cannot wait for a signal. Remove task.wait() from it, then retry.")
        self._wait = sendable(message)[:2000]


def requested_by(task: Task) -> Result:
    """The warnings and the wait that its handler has asked for."""
    return Result({}, tuple(task._new_warnings[:100]), task._wait)
