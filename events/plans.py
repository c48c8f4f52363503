"""A plan is data: the steps of a run and where they deliver. It is frozen in the event that starts the run."""

from docsaga.events.conversion import Dependencies
from docsaga.events.saga_events import RestState
from docsaga.events.values import Value

FOLDER = "folder:"
"""Starts the location of a folder. The absolute path follows, and ends in a slash."""


class Retry(Value, frozen=True):
    attempts: int
    first_delay_seconds: float
    longest_delay_seconds: float


class Destination(Value, frozen=True):
    name: str
    """What people call it: its name in the settings, or the path of a folder given on the command line."""
    slug: str
    """Stands for it in worker names and command ids."""
    location: str
    """Its identity. Two names for one place have one location."""
    omits: tuple[str, ...] = ()
    """Steps that do not deliver here."""
    stem: str = ""
    """For a mirrored document: the key of its Markdown, without `.md`."""
    pictures: str = ""
    """For output that is taken over: the folder that its pictures are in, beside the Markdown."""


class Code(Value, frozen=True):
    """A user's Python functions, each as `path.py:name` or `module:name`. No command carries this."""

    handler: str
    folder: str
    memory_limit_bytes: int
    undo: str | None = None
    takes_json: bool = False


class Step(Value, frozen=True):
    name: str
    worker: str
    retry: Retry
    timeout_seconds: float
    """For one attempt, from the start of its work."""
    after: tuple[str, ...] = ()
    each: str | None = None
    """`step.field`, a list in an earlier output; or `step`, the outputs of an earlier step that fanned out."""
    per_destination: bool = False
    """Done once for each destination, by the worker `<worker>.<destination slug>`."""
    undo: bool = False
    deadline_seconds: float | None = None
    """For the whole step, waiting included, from its first command. Its undo gets as long again."""
    optional: bool = False
    repeatable: bool = False
    """Its only effect is on the working store, so it is done again when its products are gone."""
    bulk: bool = False
    """Its commands go to the queue that a worker serves only when the normal one is empty."""
    window: int = 32
    """The most commands that are out at once, for each destination."""
    code: Code | None = None
    """Lets an embedded system serve the step after it has left the settings."""
    overwrites: bool = False
    """Its work replaces something, which its undo puts back. So a late undo is an effect too."""
    splits: bool = False
    """Its worker may answer with `parts`. Each part is then a task, and a last task joins their outputs."""
    version: str = ""
    """A fingerprint of the program and the settings that decide its output."""
    limits: str = ""
    """A fingerprint of the other settings that can make it refuse an input."""
    never_waits: bool = False
    """A reply that asks to wait for a signal counts as a success with no output."""
    dependencies: Dependencies | None = None
    """An output that names its own is judged by these, and not by `version`."""


class Projection(Value, frozen=True):
    """A worker that is told the saga's state after one step and at every rest. Its failure undoes nothing."""

    worker: str
    after: str


class Webhook(Value, frozen=True):
    """Who is told of which outcomes. Only its worker's settings have its address."""

    name: str
    states: tuple[RestState, ...]

    @property
    def worker(self) -> str:
        return f"notify.{self.name}"


class Plan(Value, frozen=True):
    steps: tuple[Step, ...]
    """Each after all that it depends on."""
    destinations: tuple[Destination, ...] = ()
    projection: Projection | None = None
