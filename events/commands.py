"""What the coordinator asks of a worker."""

import re
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta

from docsaga.events.summary import Summary
from docsaga.events.values import ID_PATTERN, Document, Output, Value

Action = Literal["do", "undo"]

_NUMBER = "(0|[1-9][0-9]{0,9})"
_COMMAND_ID = re.compile(f"({ID_PATTERN}):{_NUMBER}:([A-Za-z0-9_.-]{{1,100}}):{_NUMBER}:(do|undo):{_NUMBER}")


class Target(Value, frozen=True):
    """Where a step that runs for each destination delivers."""

    destination: str
    location: str
    prefix: Annotated[str, Meta(description="Goes before every key; ends in a slash")]


class Command(Value, frozen=True):
    """One attempt at one item of a step. It may arrive more than once, so carrying it out must be idempotent."""

    id: Annotated[str, Meta(description="Goes back in the reply as command_id")]
    saga_id: str
    step: str
    action: Annotated[Action, Meta(description="An undo may come for work that never happened")]
    attempt: int
    idempotency_key: Annotated[str, Meta(description="The same for every attempt at this item, and for its undo")]
    timeout_seconds: Annotated[float, Meta(description="From the start of work")]
    document: Document
    index: Annotated[int | None, Meta(description="The item's place in the list that the step fans out over")] = None
    item: Any = None
    outputs: Annotated[
        dict[str, Any],
        Meta(description="Earlier steps' outputs by step name. A step that fans out gets them without their lists"),
    ] = {}
    output: Annotated[Output | None, Meta(description="In an undo: what the step returned, if it did")] = None
    fan_out: Annotated[tuple[str, ...], Meta(description="Fields of the output that later steps fan out over")] = ()
    target: Target | None = None
    expires_at: Annotated[float | None, Meta(description="Unix time after which the work must not start")] = None
    summary: Annotated[Summary | None, Meta(description="For a projection: the state to write")] = None
    traceparent: str | None = None


class Abort(Value, frozen=True):
    """Tells every worker that these commands are no longer wanted. Heeding it only saves time."""

    command_ids: tuple[str, ...]


class CommandId(NamedTuple):
    saga_id: str
    run: int
    stage: str
    item: int
    action: Action
    attempt: int

    def __str__(self) -> str:
        return f"{self.saga_id}:{self.run}:{self.stage}:{self.item}:{self.action}:{self.attempt}"

    @staticmethod
    @lru_cache(4096)  # A reply's id is read to sort it, to decide on it and to fold it in.
    def parse(text: str) -> "CommandId":
        """Raises ValueError for text that no coordinator wrote."""
        match = _COMMAND_ID.fullmatch(text)
        if match is None:
            raise ValueError("command_id is not the id of a command")
        saga_id, run, stage, item, action, attempt = match.groups()
        return CommandId(saga_id, int(run), stage, int(item), "do" if action == "do" else "undo", int(attempt))
