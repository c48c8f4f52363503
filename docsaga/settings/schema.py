"""What docsaga.toml may say. `loader` reads it."""

import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from docsaga.events.submissions import DEFAULT_PIPELINE
from docsaga.participants.convert.settings import ConvertSettings, Size
from docsaga.participants.notify.settings import WebhookSettings
from docsaga.participants.stores.secret import Secret
from docsaga.participants.stores.settings import FolderSettings, RecordSettings, StoreSettings, require_prefix

Seconds = Annotated[float, Meta(gt=0, le=10**9)]
Count = Annotated[int, Meta(gt=0, le=10**6)]

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}"
"""Of a destination or a step. It goes into queue names and command ids."""

Role = Literal["reader", "submitter", "reviewer", "admin"]
SERVER_TOKEN = "DOCSAGA_TOKEN"
"""The name of the admin's token that every server has."""

LOG_FILE = "log.sqlite"
_MAX_POOL = 1000
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class UploadSettings(Table, frozen=True, kw_only=True):
    attempts: Count = 5
    timeout_seconds: Seconds = 900
    deadline_seconds: Seconds | None = None
    """Without one, a document waits for a destination however long that is down."""


class StepSettings(Table, frozen=True, kw_only=True):
    handler: str | None = None
    """Left out where a worker in another language serves the step."""
    undo: str | bool = False
    after: tuple[str, ...] | str | None = None
    each: str | None = None
    optional: bool = False
    before_markdown: bool = True
    before_pictures: bool | None = None
    """By default, as `before_markdown`, unless the step itself comes after the pictures."""
    attempts: Count = 3
    retry_delay_seconds: Seconds = 1
    max_retry_delay_seconds: Seconds = 60
    timeout_seconds: Seconds = 600
    deadline_seconds: Seconds | None = None
    window: Annotated[int, Meta(gt=0, le=1000)] = 32
    concurrency: int | str | None = None
    memory_limit_bytes: Size = 6 * 2**30
    bulk_queue: bool = False

    def __post_init__(self) -> None:
        for name, function in (("handler", self.handler), ("undo", self.undo)):
            if isinstance(function, str) and not re.fullmatch(r"(.+\.py|\w[\w.]*):[^\W\d]\w*", function):
                raise ValueError(f'{name} must name a function, as "steps/mine.py:run" or "package.module:run" does')
        if self.undo and isinstance(self.undo, str) != bool(self.handler):
            raise ValueError("With a handler, undo names a function. Without one, it is true")
        if self.concurrency is not None:
            pool_sizes(str(self.concurrency))


class PipelineSettings(Table, frozen=True, kw_only=True):
    input: Literal["file", "json"] = "file"
    schema: str | None = None
    convert: bool | None = None
    """By default, as `deliver`."""
    deliver: bool = False
    steps: dict[str, StepSettings] = {}

    def __post_init__(self) -> None:
        if self.schema and self.input != "json":
            raise ValueError('A schema needs input = "json"')
        if self.deliver and self.convert is False:
            raise ValueError("deliver = true delivers the conversion, so it cannot have convert = false")
        if self.converts and self.input == "json":
            raise ValueError('convert and deliver need input = "file"')

    @property
    def converts(self) -> bool:
        return self.convert or self.deliver


class SyncSettings(Table, frozen=True, kw_only=True):
    source: Annotated[str, Meta(min_length=1)]
    """A folder, `NAME:prefix` for a configured store, or `rclone:REMOTE:PATH`."""
    to: tuple[str, ...] | str = ()
    prefix: str = ""
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    restricted: bool = False
    pipeline: str = DEFAULT_PIPELINE
    interval_seconds: Annotated[float, Meta(ge=1, le=10**9)] = 300

    def __post_init__(self) -> None:
        require_prefix(self.prefix)


class TokenSettings(Table, frozen=True, kw_only=True):
    secret: Secret
    role: Role
    sources: tuple[str, ...] | None = None
    """The names of mirrors. By default, it reaches every document."""


class RetentionSettings(Table, frozen=True, kw_only=True):
    """Each is an age such as `30d`, and by default for ever."""

    working_copies: str | None = None
    history: str | None = None
    deleted: str | None = None
    """Then a deleted document is forgotten."""

    def __post_init__(self) -> None:
        self.seconds()

    def seconds(self) -> dict[str, float]:
        """By name, those that are set."""
        return {name: seconds_in(age, name) for name, age in asdict(self).items() if age is not None}


def seconds_in(age: str, subject: str) -> float:
    """Raises `ValueError`, with a message that starts with the subject and lacks its full stop."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdwy])|0", age.strip())
    if match is None:
        raise ValueError(f"{subject} takes an age such as 90s, 30m, 12h, 7d, 4w or 1y, not {age!r}")
    return float(match[1]) * _UNIT_SECONDS[match[2]] if match[1] else 0


def pool_sizes(concurrency: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", concurrency)
    least, most = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= least <= most <= _MAX_POOL:
        raise ValueError(f"concurrency is N or MIN:MAX, from 1 to {_MAX_POOL}, such as 4 or 1:8")
    return least, most


class Settings(Table, frozen=True, kw_only=True):
    base: str
    """The folder of the settings file, or else the current one."""
    file: str | None
    home: str
    database_url: Secret | None = None
    broker_url: Secret | None = None
    token: Secret | None = None
    metrics_address: str | None = None
    """`host:port` or a port, where a coordinator or a worker offers Prometheus metrics."""
    log_level: Literal["debug", "info", "warning", "error"] | None = None
    lost_after_seconds: Annotated[float, Meta(ge=1, le=86400)] = 30
    """How long a command that has left its queue may be silent before it is sent again."""
    patience_seconds: Seconds = 30
    """How long a command waits, with nothing moving, for a service that is unhealthy."""
    drain_seconds: Annotated[float, Meta(ge=0, le=86400)] = 25
    """How long work in hand may go on after SIGTERM."""
    working: StoreSettings | None = None
    destinations: dict[str, StoreSettings] = {}
    stores: dict[str, StoreSettings] = {}
    """Where files that are submitted by reference come from."""
    record: RecordSettings | None = None
    convert: ConvertSettings = field(default_factory=ConvertSettings)
    upload: UploadSettings = field(default_factory=UploadSettings)
    steps: dict[str, StepSettings] = {}
    pipelines: dict[str, PipelineSettings] = {}
    sync: dict[str, SyncSettings] = {}
    notify: dict[str, WebhookSettings] = {}
    tokens: dict[str, TokenSettings] = {}
    retention: RetentionSettings = field(default_factory=RetentionSettings)

    def __post_init__(self) -> None:
        for name in (*self.destinations, *self.stores, *self.sync, *self.notify, *self.tokens):
            if not re.fullmatch(NAME_PATTERN, name):
                raise ValueError(f"{name!r} cannot be a name: use up to 40 letters, digits, hyphens and underscores")
        for name in self.notify.keys() & self.pipelines.get("notify", PipelineSettings()).steps.keys():
            raise ValueError(f"notify.{name} and pipelines.notify.steps.{name} would share a worker. Rename one")

    @property
    def log_path(self) -> Path | None:
        """Of the embedded log, if that is the one in use."""
        return None if self.database_url else Path(self.home, LOG_FILE)

    @property
    def working_store(self) -> StoreSettings:
        return self.working or FolderSettings(path=str(Path(self.home, "working")))
