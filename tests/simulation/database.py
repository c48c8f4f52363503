"""The real log, in memory, with commits that fail on cue."""

import functools
import sqlite3
from contextlib import contextmanager

from sqlalchemy import URL

from docsaga.events.log.database import ConflictError, Database, LogUnavailableError
from docsaga.migrations.runner import migrate

_JOURNAL = """
CREATE TABLE journal (saga_id, data);
CREATE TRIGGER journal_events AFTER INSERT ON events BEGIN INSERT INTO journal VALUES (NEW.saga_id, NEW.data); END;
CREATE TRIGGER journal_forgotten AFTER DELETE ON sagas BEGIN INSERT INTO journal VALUES (OLD.id, NULL); END;
"""
"""For the referee: every event that there ever was, and a row without data where a document was forgotten."""


class Crash(BaseException):
    """The process died here."""


class FlakyDatabase(Database):
    fault = None
    commits_to_fault = 0
    """What a commit meets, and how many go well before it."""

    def __init__(self):
        super().__init__(URL.create("sqlite"))
        migrate(self)
        self.raw = self.engine.raw_connection().driver_connection
        self.raw.executescript(_JOURNAL)
        self._empty = sqlite3.connect(":memory:")
        self.raw.backup(self._empty)

    @contextmanager
    def writing(self):
        fault, self.fault = (None, self.fault) if self.commits_to_fault else (self.fault, None)
        self.commits_to_fault = max(0, self.commits_to_fault - 1)
        with super().writing() as connection:
            yield connection
            if fault == "conflict":
                raise ConflictError
            _strike(fault, "before")
        _strike(fault, "after")


FAULTS = ("conflict", "crash before", "crash after", "away before", "away after")


def _strike(fault, when):
    if fault == f"crash {when}":
        raise Crash
    if fault == f"away {when}":
        raise LogUnavailableError("The connection broke.")


@functools.cache
def _shared(number):
    return FlakyDatabase()


def empty_database(number):
    database = _shared(number)
    database._empty.backup(database.raw)
    database.raw.execute("UPDATE properties SET value = ?", (f"log{number}",))
    database.fault, database.commits_to_fault = None, 0
    return database
