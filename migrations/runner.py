"""Finds out whether a log is current, and brings it up to date. Alembic is imported only to migrate."""

import secrets
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from docsaga.events.log import tables
from docsaga.events.log.database import Database, LogError
from docsaga.events.log.reserve import adjust_reserve

_HERE = Path(__file__).parent
REVISIONS = sorted(path.name.partition("_")[0] for path in (_HERE / "versions").glob("[0-9]*.py"))
SQLITE_SCHEMA = _HERE / "sqlite_schema.sql"
_ADVISORY_LOCK = 0x646F6373616761


def require_current(database: Database) -> None:
    """SQLite and an empty database migrate themselves. A shared one waits for its operator, who knows who runs."""
    if database.path:
        adjust_reserve(database.path)
    with database.reading() as connection:
        revision = _revision(database, connection)
    if revision == REVISIONS[-1]:
        return
    if revision and not database.is_sqlite:
        raise LogError(f"The log at {database} is from an older release. Back it up, then run `docsaga migrate`.")
    migrate(database)


def migrate(database: Database) -> str | None:
    """Returns the revision that the log had before."""
    if database.is_sqlite:
        with database.sole_writer(), database.reading() as connection:
            _revision(database, connection)
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with database.writing() as connection:
        if not database.is_sqlite:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _ADVISORY_LOCK})
        before = _revision(database, connection)
        if database.is_sqlite and before is None:
            _create_sqlite(connection)
        else:
            upgrade(connection)
    return before


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_HERE).replace("%", "%%"))
    command.upgrade(config, revision)


def _create_sqlite(connection: Connection) -> None:
    """From a dump of what the migrations make, since Alembic would take a quarter of a first command's time."""
    for statement in SQLITE_SCHEMA.read_text().split(";\n\n"):
        connection.exec_driver_sql(statement)
    connection.execute(text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": REVISIONS[-1]})
    values = [(tables.LOG_ID, secrets.token_hex(12)), (tables.HASH_KEY, secrets.token_hex(32))]
    connection.execute(tables.properties.insert().values(values))


def _revision(database: Database, connection: Connection) -> str | None:
    names = inspect(connection).get_table_names()
    if "alembic_version" not in names:
        if {"events", "sagas", "summaries", "outbox", "workers", "heartbeats"} & set(names):
            raise LogError(f"The database {database} holds another program's tables. Give docsaga one of its own.")
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in REVISIONS:
        raise LogError(
            f"The log at {database} was written by a newer release of docsaga (revision {revision}), "
            "and has been left untouched. Upgrade docsaga."
        )
    return revision
