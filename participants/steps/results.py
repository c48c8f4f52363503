"""A step's result goes to the working store, and its output refers to it. This makes and follows those references.

{"result": FILE}                                   a JSON value
{"result": FILE, "field": "ids", "index": 3}       one item of a list in it
FILE                                               a file, such as a picture
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any, Protocol

import msgspec

from docsaga.events.replies import WORKING_COPY_LOST
from docsaga.events.values import File, Output, result_output
from docsaga.participants.errors import PermanentError
from docsaga.participants.stores.working import WorkingStore

_FILE_FIELDS = frozenset(File.__struct_fields__)


class Files(Protocol):
    def open(self, file: File) -> IO[bytes]:
        """A copy for the caller to close."""


class TaskFile:
    def __init__(self, file: File, working: Files) -> None:
        self.name, self.content_type, self.size, self.sha256 = file.name, file.content_type, file.size, file.sha256
        self._file, self._working = file, working

    def open(self) -> IO[bytes]:
        return self._working.open(self._file)

    def read(self) -> bytes:
        with self.open() as copy:
            return copy.read()

    def text(self) -> str:
        return self.read().decode("utf-8-sig")

    def __repr__(self) -> str:
        return f"TaskFile({self.name!r})"


def output_for(step: str, value: Any, result: File, fan_out: Sequence[str]) -> Output:
    lengths = list_lengths(value)
    for field in fan_out:
        if field not in lengths:
            message = f'"{step}" must give an object with a list "{field}", because a later step fans out over it.'
            raise PermanentError("bad_output", message)
    return result_output(result, {field: lengths[field] for field in fan_out})


def list_lengths(value: Any) -> dict[str, int]:
    fields = value.items() if isinstance(value, dict) else ()
    return {field: len(items) for field, items in fields if isinstance(items, list | tuple)}


def as_file(reference: object) -> File | None:
    if isinstance(reference, dict) and reference.keys() == _FILE_FIELDS:
        with suppress(msgspec.ValidationError):
            return msgspec.convert(reference, File)
    return None


class Resolver:
    def __init__(self, working: WorkingStore) -> None:
        self.working = working
        # The items of a fan-out all lie in one result, which would otherwise be read and parsed once for each.
        self._shared = lru_cache(8)(self.value)

    def value(self, file: File) -> Any:
        try:
            return json.loads(self.working.read(file))
        except (ValueError, RecursionError):
            message = f'A worker gave {file.name} as its "result", which is not JSON. Give it under another name.'
            raise PermanentError("bad_output", message) from None

    def output(self, output: Any) -> Any:
        """What a worker in another language returned in its reply is passed on as it is."""
        if isinstance(output, list):
            return [self.output(each) for each in output]
        if not isinstance(output, dict):
            return output
        if file := as_file(output):
            return TaskFile(file, self.working)
        result = as_file(output.get("result"))
        if result is None:
            return {name: self.output(value) for name, value in output.items()}
        if isinstance(output.get("index"), int):
            # A copy, because the handler may change it.
            return json.loads(json.dumps(self._shared(result)[output["field"]][output["index"]]))
        return self.value(result)

    def output_if_kept(self, output: Any) -> Any:
        try:
            return self.output(output)
        except PermanentError as error:
            if error.code == WORKING_COPY_LOST:
                return None
            raise
