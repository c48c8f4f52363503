"""Checks what a program passes to `Client`, which no parser has seen."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from docsaga.errors import RequestError, UsageError

_T = TypeVar("_T")
_IN_NO_FILE_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
"""The other surrogates stand for bytes that are not UTF-8."""

StrPath = str | os.PathLike[str]


def checked(name: str, value: _T, kind: Any) -> _T:
    try:
        msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"The argument {name} is wrong: {error}.") from None
    return value


def as_json_value(name: str, value: object) -> Any:
    """What the value would be if it had come as JSON text. msgspec alone would turn NaN into null."""
    try:
        return msgspec.json.decode(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise RequestError("invalid_input", f"The {name} is not JSON: {error}.") from None


def text_of(name: str, value: StrPath) -> str:
    """A path object becomes absolute, so that it is never taken for an id or a configured name."""
    if isinstance(value, os.PathLike):
        value = os.path.abspath(os.fsdecode(value))  # noqa: PTH100 (a link keeps its own name)
    if not isinstance(value, str):
        raise UsageError(f"The argument {name} takes a string or a path, not {type(value).__name__}.")
    if not value or _IN_NO_FILE_NAME.search(value):
        raise UsageError(f"The argument {name} is empty, or has a character that no file name can have.")
    return value


def texts_of(name: str, values: StrPath | Iterable[StrPath]) -> list[str]:
    """A lone string is one value, and not its letters."""
    is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes | os.PathLike)
    given: Any = values if is_many else [values]
    return [text_of(name, each) for each in given]
