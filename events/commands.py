"""What the coordinator asks of a worker."""

from typing import Annotated, Any, Literal

from msgspec import Meta, json

from docsaga.events.command_id import Action
from docsaga.events.summary import Delivery, Summary
from docsaga.events.values import PICTURES, Document, File, Notice, Output, Value


class Rendering(Value, frozen=True):
    """How a delivered Markdown file or `DoclingDocument` differs from the one in the working store."""

    pictures: Annotated[str, Meta(description="The folder that its links lead to")] = PICTURES
    front_matter: str = ""
    properties: Annotated[File | None, Meta(description="JSON, whose fields are added to the front matter")] = None
    is_docling: bool = False


class Permissions(Value, frozen=True):
    """Who may read a file that is written to a folder, and the folders of its key, which are counted from 0."""

    mode: int
    group: str
    closed_from: Annotated[int | None, Meta(description="The first folder that is closed like the file")] = None
    opened_from: Annotated[int | None, Meta(description="The first that an earlier revision has closed")] = None
    is_required: Annotated[bool, Meta(description="Fail where the file system has no permissions")] = False


class Restore(Value, frozen=True):
    """What an undo leaves under the Markdown's key."""

    file: File
    rendering: Annotated[Rendering | None, Meta(description="Null for a backup, which goes back as it is")] = None


class Target(Value, frozen=True):
    """Where a step that runs for each destination delivers. Only docsaga's own upload worker gets one."""

    destination: str
    location: str
    prefix: Annotated[str, Meta(description="Goes before every key; empty, or ends in a slash")]
    mode: Annotated[
        Literal["write", "repair", "shared"],
        Meta(description="repair writes only what is missing; shared leaves another log's delivery alone"),
    ] = "write"
    mark: Annotated[str | None, Meta(description="The destination's mark, once the log knows it")] = None
    owner: Annotated[str, Meta(description="The log's id")] = ""
    fence: Annotated[int, Meta(description="A fencing token: a key that was written with a higher one is left")] = 0
    is_mirror: Annotated[bool, Meta(description="Front matter, not a claim, says whose a file is")] = False
    rendering: Rendering | None = None
    restore: Restore | None = None
    held: Annotated[tuple[str, ...], Meta(description="For a claim: folders that this log's deliveries are in")] = ()
    written: Annotated[
        tuple[str, ...], Meta(description="The digests of what this log has lately written under a key that is reused")
    ] = ()
    sample: Annotated[
        tuple[str, ...], Meta(description="For a folder without a mark: keys of which it must hold at least one")
    ] = ()
    back_up: Annotated[tuple[str, ...], Meta(description="For a claim: files that the run will replace")] = ()
    permissions: Permissions | None = None


class Claim(Value, frozen=True):
    """The output of a claim."""

    folder: str
    shared: bool = False
    """The folder holds another log's delivery of the very same files."""
    backups: tuple[File, ...] = ()
    backup_fences: dict[str, int | None] = {}
    """By name, the fencing token that each was written with."""
    mark: str | None = None
    """The destination's, if the command did not name it."""
    mount: str = ""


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
    revision: Annotated[int, Meta(description="The revision of the document that the work belongs to")] = 1
    source: Annotated[
        str | None, Meta(description="Its path in a mirrored source, or else where it first came from")
    ] = None
    index: Annotated[int | None, Meta(description="The item's place in the list that the step fans out over")] = None
    item: Any = None
    outputs: Annotated[
        dict[str, Any],
        Meta(description="Earlier steps' outputs by step name. A step that fans out gets them without their lists"),
    ] = {}
    warnings: Annotated[tuple[Notice, ...], Meta(description="Those of earlier steps, such as the conversion")] = ()
    output: Annotated[Output | None, Meta(description="In an undo: what the step returned, if it did")] = None
    deliveries: Annotated[
        tuple[Delivery, ...], Meta(description="For a step after `markdown`: the revision's keys in each destination")
    ] = ()
    fan_out: Annotated[tuple[str, ...], Meta(description="Fields of the output that later steps fan out over")] = ()
    target: Target | None = None
    expires_at: Annotated[float | None, Meta(description="Unix time after which the work must not start")] = None
    summary: Annotated[Summary | None, Meta(description="For the record and webhooks: the state to pass on")] = None
    traceparent: str | None = None
    approved_by: Annotated[
        dict[str, list[str]], Meta(description="For each earlier step that waited: who sent the signals that ended it")
    ] = {}
    has_undo: Annotated[bool, Meta(description="For a step of your own: whether it has an undo")] = False
    forget: Annotated[bool, Meta(description="For the record: the document's entry is to be removed")] = False


_decode = json.Decoder(Command | Annotated[list[Command], Meta(min_length=1)]).decode


def decode_commands(body: bytes) -> list[Command]:
    """Of a message that holds one, or a batch."""
    decoded: Command | list[Command] = _decode(body)
    return decoded if isinstance(decoded, list) else [decoded]


class Abort(Value, frozen=True):
    """Tells every worker that these commands are no longer wanted. Heeding it only saves time."""

    command_ids: tuple[str, ...]
    urgent: bool = False
    """A cancel or a delete waits to hear whether they were started."""
