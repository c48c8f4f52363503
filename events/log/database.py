"""Connections and transactions, and all that differs between SQLite and PostgreSQL in getting them."""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, exc, make_url

from docsaga.events.log.reserve import is_nearly_full

_POSTGRESQL_DEFAULTS = {
    "connect_timeout": "10",
    "application_name": "docsaga",
    "client_encoding": "utf8",
    # Without these, a server that vanishes leaves its client waiting for hours.
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_IDLE_TIMEOUT = "idle_in_transaction_session_timeout = '60s'"
"""A coordinator that freezes in a transaction must not hold its sagas' locks for ever."""
_PREFER_LZ4 = (
    "SELECT set_config(name, 'lz4', false) FROM pg_settings "
    "WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)
"""Where the server has it. The default method is slow enough to delay a commit with a large outbox row."""
BUSY_TIMEOUT_SECONDS = 60
_POOLED = "pooled"
_DEADLOCK, _DISK_FULL, _READ_ONLY = "40P01", "53100", "25006"
_NO_PRIVILEGE, _NO_SCHEMA = "42501", "3F000"


class LogError(Exception):
    """The log cannot be used as it is. The message says what to do."""


class LogUnavailableError(LogError):
    """The database is away, full or locked. A commit that raised this may or may not have happened."""


class ConflictError(LogUnavailableError):
    """Someone else appended to one of the sagas first. Nothing was committed."""

    def __init__(self) -> None:
        super().__init__("Another coordinator changed the same documents at the same moment. Try again.")


class Database:
    def __init__(self, address: str | Path | URL) -> None:
        """A URL, or the path of a SQLite file. Raises `ValueError` for a URL of any other database."""
        self.url = _parse(address) if isinstance(address, str) else _located(address)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.path = Path(self.url.database) if self.is_sqlite and self.url.database else None
        self._writer = threading.Lock()
        # Parameters stay out of exceptions, and so out of log lines.
        if self.is_sqlite:
            self.engine = create_engine(self.url, hide_parameters=True, connect_args={"timeout": BUSY_TIMEOUT_SECONDS})
            event.listen(self.engine, "connect", _prepare_sqlite)
        else:
            self.engine = create_engine(self.url, hide_parameters=True, pool_pre_ping=True)
            event.listen(self.engine, "connect", _prepare_postgresql)

    def __str__(self) -> str:
        return str(self.path) if self.path else str(self.url.set(drivername="postgresql", query={}))

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every query sees the same moment."""
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._explained(), self.sole_writer(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif _POOLED in connection.info:
                connection.exec_driver_sql(f"SET LOCAL {_IDLE_TIMEOUT}")
            yield connection

    def check_writable(self) -> None:
        """Raises `LogError` if the log is away or read-only, or if PostgreSQL's disk is full."""
        with self.writing() as connection:
            connection.exec_driver_sql("DELETE FROM outbox WHERE false")
            if self.is_sqlite:
                return
            # A row might fit in a page that is already there, but a new table needs new space.
            if connection.exec_driver_sql("SELECT has_database_privilege(current_database(), 'TEMP')").scalar():
                connection.exec_driver_sql(
                    "CREATE TEMPORARY TABLE docsaga_probe ON COMMIT DROP AS SELECT generate_series(1, 4000)"
                )

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """SQLite before 3.51.3 can corrupt its WAL if one connection writes as another checkpoints.

        A checkpoint runs inside the commit but outside SQLite's own lock, so ours is held around both.
        It is a plain `flock`, because filelock polls, and a busy writer would starve the others.
        """
        if self.path is None:
            yield
            return
        with self._writer, self.path.with_name(self.path.name + "-writer").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                # A program may fork meanwhile, and closing the file would leave the lock to its child.
                fcntl.flock(lock, fcntl.LOCK_UN)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exc.IntegrityError as error:
            raise ConflictError from error
        except exc.DataError:
            raise  # It is one row that is at fault, not the log.
        except exc.DBAPIError as error:
            state = getattr(error.orig, "sqlstate", None)
            if state == _DEADLOCK:
                raise ConflictError from error
            cause = str(error.orig).strip().partition("\n")[0]
            if state in (_NO_PRIVILEGE, _NO_SCHEMA):
                raise LogError(
                    f"The login to {self} lacks a privilege ({cause}). Make it the database's owner. Or run "
                    "`docsaga migrate` as the owner, and grant it SELECT, INSERT, UPDATE and DELETE on all tables."
                ) from None
            # After a failover, the address may lead to a standby for a while.
            if error.connection_invalidated or isinstance(error, exc.OperationalError) or state == _READ_ONLY:
                self.engine.dispose()
                raise LogUnavailableError(self._why_unavailable(cause, state)) from None
            raise LogError(f"The log at {self} cannot be used ({cause}). Check it, or restore a backup.") from None
        except exc.TimeoutError:
            raise LogUnavailableError(f"The log at {self} has no free connection.") from None

    def _why_unavailable(self, cause: str, state: str | None) -> str:
        # SQLite reports most failures on a full disk as an I/O error.
        if self.path and ("disk is full" in cause or is_nearly_full(self.path)):
            return (
                f"The disk of the log at {self} is full. Run `docsaga prune` or `docsaga delete` to make room. "
                "If they say this too, first free a few megabytes there by hand."
            )
        # A connection that fails has no state, and on a full disk it fails when it must write the catalog's cache.
        if state == _DISK_FULL or "No space left" in cause or "could not write init file" in cause:
            return f"The disk of the log at {self} is full. Give the server more space."
        remedy = "Check its disk and permissions" if self.is_sqlite else "Check the server and database_url"
        return f"The log at {self} is unavailable ({cause}). {remedy}."


def _located(address: Path | URL) -> URL:
    return URL.create("sqlite", database=str(address)) if isinstance(address, Path) else address


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = None
    if url and url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})
    raise ValueError("database_url must look like postgresql://user:password@host/database or sqlite:///path.")


def _prepare_sqlite(connection: Any, _: object) -> None:
    # The driver's own BEGIN is deferred, under which a read-then-write transaction can lose updates.
    connection.isolation_level = None
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA fullfsync = ON")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA cache_size = -16000")


def _prepare_postgresql(connection: Any, record: Any) -> None:
    # A pooler gives its client a made-up process id, and may run each transaction in another server process.
    (pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    if pid == connection.info.backend_pid:
        connection.execute(f"SET {_IDLE_TIMEOUT}")
        connection.execute("SET jit = off")  # Compiling a count of many documents takes far longer than counting.
        connection.execute(_PREFER_LZ4)
    else:
        record.info[_POOLED] = True
        connection.prepare_threshold = None
    connection.commit()
