"""Small values that appear in events, commands and replies."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct, to_builtins

ID_PATTERN = r"[a-z0-9][a-z0-9_-]{0,127}"

PICTURES = "pictures/"
"""The folder that a converted document's pictures are named and linked under."""

OWNER_KEY = ".docsaga-mirror"
"""The file at the top of a mirror that names its source."""
CLAIM_NAME = ".docsaga-owner"
"""The object in a document's folder that names the log which delivered there."""

CHUNKS_STEP, DOCLING_STEP = "chunks.jsonl", "docling.json"
"""The steps that deliver the chunks and the `DoclingDocument`. No step of a user's can have such a name."""
CHUNKS_SUFFIX, CHUNKS_TYPE = f".{CHUNKS_STEP}", "application/jsonl"
DOCLING_SUFFIX, JSON_TYPE = f".{DOCLING_STEP}", "application/json"
MARKDOWN_TYPE = "text/markdown; charset=utf-8"
TEXT_TYPES = {".md": MARKDOWN_TYPE, CHUNKS_SUFFIX: CHUNKS_TYPE, DOCLING_SUFFIX: JSON_TYPE}
"""By suffix, the files that are named after the document."""
TEXT_SUFFIXES = tuple(TEXT_TYPES)
SIDECAR_SUFFIXES = (CHUNKS_SUFFIX, DOCLING_SUFFIX)
"""Of those that are delivered beside the Markdown."""

FORGOTTEN = "forgotten"
"""The code of the refusal of a request from before its document was forgotten."""

PARKED_PREFIX = "parked.messages/"
"""The folder of the working store that has the messages which the intake refused. No id has a dot."""

Output = dict[str, Any]
"""What a step made: references and counts, never content. A list in it can be fanned out over."""


class Value(Struct, frozen=True, omit_defaults=True):
    """Immutable, and encoded without the fields that hold their default."""


class File(Value, frozen=True):
    """A reference to an object in the working store."""

    name: Annotated[str, Meta(description="The path under which the file is delivered")]
    key: str
    sha256: str
    size: int
    content_type: str

    @property
    def submission(self) -> str:
        """The folder that it is in, inside its document's."""
        return self.key.split("/")[1]


class Notice(Value, frozen=True):
    """A warning on a document. The message holds none of the document's text."""

    code: str
    message: str


class Problem(Struct, frozen=True):
    """Why a run failed or a request was refused."""

    code: str
    message: str
    step: str | None = None
    destination: str | None = None


class Progress(Value, frozen=True):
    done: float
    total: float


class Mirrored(Value, frozen=True):
    """Says that a document is one path of a source that `sync` mirrors, whatever content that has."""

    source: str
    """The source's key in the log."""
    path: str


class Access(Value, frozen=True):
    """Who can read a file. The group and the mode are narrowed by its ACL and by the folders on the way to it."""

    owner: str
    group: str
    mode: Annotated[int, Meta(ge=0, le=0o777)]
    restricted: Annotated[bool, Meta(description="Fewer people can read it than its source's root")] = False
    restricted_folders: Annotated[int, Meta(description="How many of the folders that it lies in are so too")] = 0


class Given(Value, frozen=True):
    """A conversion that came with a submission, so that the file need not be converted again."""

    output: Output
    warnings: tuple[Notice, ...] = ()
    revision: int = 0
    """For output that is taken over from a lost log: the revision that it was there."""


class Document(Value, frozen=True):
    """What was submitted. `submission` is the folder of the working store that holds this copy and its products."""

    name: str
    pipeline: str
    submission: str
    original: File
    record_id: str | None = None
    """The `_id` of the prototype's document that it came from, if that is not the saga's id."""
    kept_in: str | None = None
    """The working store, if it is a default one that other processes of the system may not have."""
    mirrored: Mirrored | None = None
    access: Access | None = None
    """None for a file that did not come from a folder."""
    owner: str | None = None
    """The token that uploaded it, if that token is limited to sources. It stays within that token's reach."""

    @property
    def has_closed_output(self) -> bool:
        """A mirror's own folder keeps out those who cannot read its source. Other output has to do that itself."""
        return self.access is not None and (self.access.restricted or not (self.mirrored or self.access.mode & 0o004))


class Tombstone(Value, frozen=True):
    """All that is kept of a forgotten document: when that was, and how far its numbers had come."""

    at: float
    version: int
    runs: int
    revision: int
    fence: int
    remains: tuple[str, ...] = ()
    """The codes of what its delete had to leave in a destination."""


class ReplyAddress(Value, frozen=True):
    queue: str
    correlation_id: str | None = None


def result_output(result: File, list_lengths: Mapping[str, int]) -> Output:
    """The output of a step whose result is this JSON file. It refers to each item of the lists that are named."""
    reference = to_builtins(result)
    return {"result": reference} | {
        field: [{"result": reference, "field": field, "index": index} for index in range(length)]
        for field, length in list_lengths.items()
    }


def task_id(document_id: str, revision: int) -> str:
    """It differs between revisions, so that an old revision's undo cannot erase a new one's work."""
    return document_id if revision == 1 else f"{document_id}~{revision}"


def document_of(given_id: str) -> str:
    """The document's id in a task's, or in the name of a delivery's folder."""
    return given_id if revision_of(given_id) is None else given_id.rpartition("~")[0]


def revision_of(given_id: str) -> int | None:
    head, _, tail = given_id.rpartition("~")
    return int(tail) if head and tail.isdecimal() and len(tail) < 10 else None
