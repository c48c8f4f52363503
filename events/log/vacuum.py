"""Rewrites a SQLite log, so that its file shrinks and no byte of what was removed is left in it or in its WAL.

`secure_delete` alone is not enough: it knows nothing of what was deleted without it, or moved between pages.
"""

from sqlalchemy import delete

from docsaga.events.log import tables
from docsaga.events.log.database import BUSY_TIMEOUT_SECONDS, Database
from docsaga.events.log.reading import read_property
from docsaga.events.log.writing import Transaction

_READER_PATIENCE_SECONDS = 2
"""Every writer waits meanwhile, so it does not wait for a long reader, such as a backup."""
_WORTH_A_VACUUM = 0.25
"""The share of the file that is free."""


def ask_for_vacuum(writer: Transaction) -> None:
    """It is noted in the log, so that it outlasts a crash. PostgreSQL vacuums by itself."""
    if writer.connection.dialect.name == "sqlite":
        writer.put_property(tables.VACUUM, "due")


def is_vacuum_due(database: Database) -> bool:
    if database.path is None:
        return False
    with database.reading() as connection:
        return read_property(connection, tables.VACUUM) is not None


def is_mostly_free(database: Database) -> bool:
    if database.path is None:
        return False
    with database.reading() as connection:
        free = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
        return bool(free > _WORTH_A_VACUUM * connection.exec_driver_sql("PRAGMA page_count").scalar_one())


def vacuum(database: Database) -> bool:
    """Does it if it is due. False if a reader keeps the old pages in use: then it stays due."""
    if not is_vacuum_due(database):
        return True
    with database.sole_writer(), database.reading() as connection:
        if read_property(connection, tables.VACUUM) is None:
            return True
        run = connection.exec_driver_sql
        run(f"PRAGMA busy_timeout = {1000 * _READER_PATIENCE_SECONDS}")
        try:
            # The first checkpoint finds a long reader before the whole file has been written for nothing.
            for statement in ("PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
                if (result := run(statement)).returns_rows and result.one()[0]:
                    return False
        finally:
            run(f"PRAGMA busy_timeout = {1000 * BUSY_TIMEOUT_SECONDS}")
        connection.execute(delete(tables.properties).where(tables.properties.c.name == tables.VACUUM))
    return True
