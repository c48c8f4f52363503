"""Writes one moment of a log to a file, while others go on writing to the log."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import inspect, text

from docsaga.events.log import tables
from docsaga.events.log.database import Database, LogError

_SCRIPT_START = """\
-- A docsaga log. To restore it, run `docsaga migrate` on an empty database, and then this file with psql.
\\set ON_ERROR_STOP on
\\encoding UTF8
BEGIN;
DO $$ BEGIN
  IF (SELECT version_num FROM alembic_version) <> '{revision}' THEN
    RAISE 'This backup is of revision {revision}. Migrate an empty database with the release that made it.';
  ELSIF EXISTS (SELECT FROM events) THEN
    RAISE 'This log is not empty. Restore into a new database.';
  END IF;
END $$;
"""


def write_snapshot(database: Database, path: Path) -> None:
    """A SQLite database for SQLite, and a psql script for PostgreSQL."""
    if database.is_sqlite:
        _copy_sqlite(database, path)
    else:
        _dump_postgresql(database, path)


def _copy_sqlite(database: Database, path: Path) -> None:
    # SQLite's backup API starts again at every write, and so never ends on a busy log.
    with database.reading() as connection:
        try:
            driver = connection.connection.driver_connection
            assert driver is not None
            driver.execute("VACUUM INTO ?", (str(path),))
            with closing(sqlite3.connect(path)) as copy:
                copy.execute("PRAGMA journal_mode = WAL")
        except sqlite3.Error as error:
            raise LogError(
                f"The log at {database} could not be copied to {path} ({error}). Check both disks."
            ) from None


def _dump_postgresql(database: Database, path: Path) -> None:
    """Not with pg_dump, which must match the server's version, and whose session settings leak through a pooler."""
    import psycopg

    with database.snapshot() as connection, path.open("wb") as script:
        inspector, quote = inspect(connection), connection.dialect.identifier_preparer.quote
        present = inspector.get_table_names()
        if "alembic_version" not in present:
            raise LogError(f"The database {database} holds no log. Check database_url.")
        revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
        script.write(_SCRIPT_START.format(revision=revision).encode())
        driver = connection.connection.driver_connection
        assert driver is not None
        for table in (each.name for each in tables.metadata.sorted_tables if each.name in present):
            # The columns are the database's, since a backup is also taken before a migration.
            columns = ", ".join(quote(column["name"]) for column in inspector.get_columns(table))
            if table != tables.events.name:
                script.write(f"DELETE FROM {table};\n".encode())
            script.write(f"COPY {table} ({columns}) FROM stdin;\n".encode())
            try:
                with driver.cursor().copy(f"COPY {table} ({columns}) TO STDOUT") as rows:
                    script.writelines(rows)
            except psycopg.Error as error:
                cause = str(error).strip().partition("\n")[0]
                raise LogError(f"The log at {database} could not be read to its end ({cause}). Try again.") from None
            script.write(b"\\.\n")
        script.write(b"COMMIT;\n")
