"""The id of a command, which names its task and so routes its reply."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from docsaga.events.values import ID_PATTERN

Action = Literal["do", "undo"]

_NUMBER = "(0|[1-9][0-9]{0,9})"
_COMMAND_ID = re.compile(f"({ID_PATTERN}):{_NUMBER}:([A-Za-z0-9_.-]{{1,100}}):{_NUMBER}:(do|undo):{_NUMBER}")


def format_command_id(saga_id: str, run: int, stage: str, item: int, action: Action, attempt: int) -> str:
    return f"{saga_id}:{run}:{stage}:{item}:{action}:{attempt}"


class CommandId(NamedTuple):
    saga_id: str
    run: int
    stage: str
    item: int
    action: Action
    attempt: int

    def __str__(self) -> str:
        return format_command_id(*self)

    @staticmethod
    @lru_cache(2**14)  # A reply's id is read to sort it, and again to decide on it.
    def parse(text: str) -> "CommandId":
        """Raises ValueError for text that no coordinator wrote."""
        match = _COMMAND_ID.fullmatch(text)
        if match is None:
            raise ValueError("command_id is not the id of a command")
        saga_id, run, stage, item, action, attempt = match.groups()
        return CommandId(saga_id, int(run), stage, int(item), "do" if action == "do" else "undo", int(attempt))
