"""What any client may send to the submit queue."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from docsaga.events.values import ID_PATTERN, Access

DEFAULT_PIPELINE = "default"

Id = Annotated[str, Meta(pattern=f"^{ID_PATTERN}$(?!\\n)")]
Priority = Literal["normal", "bulk"]
StepName = Annotated[str, Meta(max_length=100)]
SignalResult = Annotated[Any, Meta(description="Becomes the step's result")]
SignalFailure = Annotated[str | None, Meta(description="Fails the step with this message, which the log keeps")]
SignalItem = Annotated[
    Annotated[int, Meta(ge=0, lt=10**9)] | None, Meta(description="For a step with `each`; by default, all items")
]


class Options(Struct, frozen=True, kw_only=True):
    """With a file's bytes, these are headers."""

    id: Annotated[Id | None, Meta(description="By default, made from the name, the content and the pipeline")] = None
    pipeline: str = DEFAULT_PIPELINE
    destinations: Annotated[tuple[str, ...], Meta(description="Configured names; by default, all")] = ()
    priority: Priority = "normal"
    source: Annotated[Annotated[str, Meta(max_length=4096)] | None, Meta(description="Where it came from")] = None
    reconvert: Annotated[bool, Meta(description="Make a new revision even if the document is complete")] = False
    access: Annotated[Access | None, Meta(description="Who can read the file where it came from")] = None


class SubmitReference(Options, frozen=True, tag_field="action", tag="submit", forbid_unknown_fields=True):
    """Submit a file that is in a configured store."""

    store: str
    key: str
    name: Annotated[str | None, Meta(description="By default, the last part of the key")] = None


class SubmitInput(Options, frozen=True, tag_field="action", tag="submit_input", forbid_unknown_fields=True):
    """Submit a JSON value to a pipeline that takes one."""

    input: Any


class _Change(Struct, frozen=True, tag_field="action", forbid_unknown_fields=True):
    id: Annotated[
        str,
        Meta(
            pattern=f"^{ID_PATTERN}(~[0-9]{{1,9}})?$(?!\\n)",
            description="With `~2` after it, a signal is only for revision 2. Other actions ignore that",
        ),
    ]


class RetryDocument(_Change, frozen=True, tag="retry"):
    pass


class ReconvertDocument(_Change, frozen=True, tag="reconvert"):
    outdated: Annotated[bool, Meta(description="Only if its converter, conversion settings or steps are old")] = False


class CancelDocument(_Change, frozen=True, tag="cancel"):
    pass


class DeleteDocument(_Change, frozen=True, tag="delete"):
    unless_delivered: Annotated[bool, Meta(description="Refuse it if the output of a completed run is in place")] = (
        False
    )
    forget: Annotated[bool, Meta(description="Then remove its events and its name from the log too")] = False


class SignalDocument(_Change, frozen=True, tag="signal"):
    """Give a waiting step its result, or fail it."""

    step: StepName
    result: SignalResult = None
    fail: SignalFailure = None
    item: SignalItem = None


class PrototypeMessage(Struct, frozen=True):
    """A file that is already in `ufiles`. Its `document_rev` is not needed: the latest revision is read."""

    document_id: Annotated[str, Meta(min_length=1, max_length=1024)]


Change = RetryDocument | ReconvertDocument | CancelDocument | DeleteDocument | SignalDocument
JsonRequest = SubmitReference | SubmitInput | Change
