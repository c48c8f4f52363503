"""Rewrites a SQLite log, so that its file shrinks and no byte of what was removed is left in it or in its WAL.

`secure_delete` alone is not enough: it knows nothing of what was deleted without it, or moved between pages.
"""

import shutil

from sqlalchemy import delete

from docsaga.events.log import tables
from docsaga.events.log.database import BUSY_TIMEOUT_SECONDS, Database, LogError
from docsaga.events.log.reading import read_property
from docsaga.events.log.writing import Transaction

NOT_VACUUMED = "not_vacuumed"
"""The code of the warning that what was removed is still in the file."""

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


def is_worth_a_vacuum(database: Database) -> bool:
    if database.path is None:
        return False
    pages, free = _pragmas(database, "page_count", "freelist_count")
    return free > _WORTH_A_VACUUM * pages


def vacuum(database: Database) -> str | None:
    """Does it if it is due. If it cannot, it says why in a sentence, and stays due."""
    if database.path is None or not is_vacuum_due(database):
        return None
    # SQLite writes a copy to the folder for temporary files, and from there to the WAL. Both may be on this disk.
    if shutil.disk_usage(database.path.parent).free < (needed := 2 * _used_bytes(database)):
        cause = f"its disk lacks {needed / 1e6:,.0f} MB to rewrite it. Free that space"
    else:
        try:
            if _rewrite(database):
                return None
            cause = "a backup or another program is reading it. Let that end"
        except LogError as error:
            cause = f"it could not be rewritten. {error} Fix that"
    return f"What was removed is still in the log's file, because {cause}, and the next `sync` or `prune` clears it."


def _used_bytes(database: Database) -> int:
    pages, free, size = _pragmas(database, "page_count", "freelist_count", "page_size")
    return (pages - free) * size


def _pragmas(database: Database, *names: str) -> list[int]:
    with database.reading() as connection:
        return [connection.exec_driver_sql(f"PRAGMA {name}").scalar_one() for name in names]


def _rewrite(database: Database) -> bool:
    """False if a reader keeps the old pages in use."""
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
