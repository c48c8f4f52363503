"""The log, the stores and the plans that the settings name. Each is opened when it is first used."""

import threading
from collections.abc import Callable, Collection
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from docsaga.errors import UsageError
from docsaga.events.bus import names
from docsaga.events.bus.interface import Bus
from docsaga.events.log.codec import UnreadableError
from docsaga.events.log.database import Database, LogUnavailableError
from docsaga.events.log.reading import LogReader
from docsaga.events.log.tables import LOG_ID
from docsaga.events.values import Problem
from docsaga.migrations.runner import require_current
from docsaga.participants.stores import working_mark
from docsaga.participants.stores.folder_handles import make_folder
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.secret import Secret
from docsaga.participants.stores.working import WorkingStore
from docsaga.settings import destinations
from docsaga.settings.catalog import Catalog
from docsaga.settings.handler_checks import require_handlers, require_servable
from docsaga.settings.schema import LOG_FILE, Settings
from docsaga.wiring.relocation import follow_moved_project

if TYPE_CHECKING:
    from docsaga.coordinator.documents.state import DocumentState

OTHER_SYSTEM = (
    "Another system, with another log, is using this broker. To hand files to it, use `docsaga submit --wait`. "
    "To work as part of it, use its settings and DOCSAGA_DATABASE_URL."
)
_T = TypeVar("_T")
_MIGRATING = threading.Lock()
"""Alembic keeps its context in a module, so the clients of one process take turns."""


class Resources:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.catalog = Catalog(settings)
        self._stores: dict[tuple[str, bool], Store | None] = {}

    @cached_property
    def home(self) -> Path:
        home = Path(self.settings.home)
        try:
            make_folder(home, 0o700)
        except OSError as error:
            raise UsageError(f"The home {home} cannot be made: {error.strerror}. Set DOCSAGA_HOME.") from None
        return home

    @property
    def has_log(self) -> bool:
        """False where nothing was ever submitted, so that a command that only looks leaves no home behind."""
        return self.settings.log_path is None or self.settings.log_path.exists()

    @cached_property
    def unchecked_database(self) -> Database:
        if self.settings.database_url is None:
            return Database(self.home / LOG_FILE)
        try:
            return Database(self.settings.database_url.reveal())
        except ValueError as error:
            raise UsageError(str(error)) from None

    @cached_property
    def database(self) -> Database:
        with _MIGRATING:
            require_current(self.unchecked_database)
        if self.settings.log_path:
            follow_moved_project(self.unchecked_database, self.settings)
        return self.unchecked_database

    @cached_property
    def reader(self) -> LogReader:
        return LogReader(self.database)

    @cached_property
    def working(self) -> WorkingStore:
        settings = self.settings
        if settings.working is None:
            _ = self.home  # Made here, with its mode, before the store would make it with the usual one.
        is_assumed = settings.working is None and bool(settings.database_url or settings.broker_url)
        is_own = settings.working is None and settings.log_path is not None
        return WorkingStore(open_store(settings.working_store, setting="working"), is_assumed=is_assumed, is_own=is_own)

    @cached_property
    def marked_working(self) -> WorkingStore:
        """The working store, ready for writing and marked as used by this log."""
        self.working.check()
        self.working.log_id = log_id = self.reader.property(LOG_ID) or ""
        if not self.working.is_own:
            working_mark.add(self.working.store, log_id, str(self.database))
        return self.working

    def store_at(self, location: str, *, any_folder: bool | None = None) -> Store | None:
        """A destination's store. Without a broker, any folder is one."""
        key = location, self.settings.broker_url is None if any_folder is None else any_folder
        if key not in self._stores:
            site = destinations.at_location(self.settings, location, any_folder=key[1])
            self._stores[key] = site.open() if site else None
        return self._stores[key]

    def with_retry(self, call: Callable[[], _T]) -> _T:
        """Waits for a log that is away for a moment. Requests have ids, so repeating one is safe."""
        return retrying(self.settings.patience_seconds, lambda error: isinstance(error, LogUnavailableError))(call)

    def wait_for_log(self) -> None:
        """For a service, which may well start before its database does."""
        from tenacity import Retrying, retry_if_exception_type, wait_fixed

        from docsaga.events.logger import log

        said = None
        for attempt in Retrying(retry=retry_if_exception_type(LogUnavailableError), wait=wait_fixed(1)):
            with attempt:
                try:
                    _ = self.database
                except LogUnavailableError as error:
                    if str(error) != said:
                        log.warning(said := str(error))
                    raise

    def require_pipeline(self, name: str) -> None:
        """Before anything is submitted to it."""
        known = self.catalog.pipelines
        if name not in known:
            raise UsageError(f"There is no pipeline {name!r}. The settings define {', '.join(known)}.")
        require_handlers(self.settings, [known[name]])
        require_servable(self.settings, [known[name]])
        self.catalog.schema(name)

    def require_own_broker(self) -> None:
        """Before a command starts a log of its own: the broker's coordinator may only be down for a moment."""
        if self.settings.broker_url and not self.has_log:
            with closing(self.open_broker()) as bus:
                depths = map(bus.depth, (names.INBOX, names.SUBMIT))
                if any(depth and (depth.ready or depth.consumers) for depth in depths):
                    raise UsageError(OTHER_SYSTEM)

    def require_broker(self) -> Secret:
        if self.settings.broker_url is None:
            raise UsageError("This needs a broker: set DOCSAGA_BROKER_URL. On one machine, use `run` or `serve`.")
        return self.settings.broker_url

    def open_broker(self) -> Bus:
        from docsaga.events.bus.rabbitmq.bus import RabbitBus

        try:
            return RabbitBus(self.require_broker().reveal())
        except ValueError as error:
            raise UsageError(str(error)) from None

    def load(self, saga_id: str, *, whole: bool = False) -> "DocumentState":
        """A state that is not `whole` lacks the runs and deliveries that no longer matter."""
        from docsaga.coordinator import checkpoints

        with self.database.snapshot() as connection:
            return checkpoints.load(connection, [saga_id], whole=whole)[saga_id]

    def load_all(self, saga_ids: Collection[str], *, whole: bool = False) -> "dict[str, DocumentState | Problem]":
        """With few queries. A problem stands for a document whose events cannot be read."""
        from docsaga.coordinator import checkpoints

        try:
            with self.database.snapshot() as connection:
                return dict(checkpoints.load(connection, saga_ids, whole=whole))
        except UnreadableError as error:
            others = self.load_all([each for each in saga_ids if each != error.saga_id], whole=whole)
            return {**others, error.saga_id: Problem("unreadable_log", str(error))}

    def close(self) -> None:
        if "unchecked_database" in vars(self):
            self.unchecked_database.close()


def retrying(seconds: float, is_transient: Callable[[BaseException], bool]) -> Callable[[Callable[[], _T]], _T]:
    """Gives a function that repeats a call while a service is away for a moment."""

    def call_with_retries(call: Callable[[], Any]) -> Any:
        try:
            return call()
        except Exception as error:
            if not is_transient(error):
                raise
        # Imported only now, since nearly every call succeeds at once.
        from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

        pauses = wait_exponential(0.1, max=1)
        return Retrying(
            retry=retry_if_exception(is_transient), stop=stop_after_delay(seconds), wait=pauses, reraise=True
        )(call)

    return call_with_retries
