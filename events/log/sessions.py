"""The console's sessions that were signed out. They are kept in the log, which every front shares."""

import time

from sqlalchemy import delete, insert, select

from docsaga.events.log.database import Database
from docsaga.events.log.tables import ended_sessions

_KEPT_SECONDS = 365 * 86400
"""Past the session's own end, so that a clock that is wrong for a while does not bring it back."""


def end_session(database: Database, session_id: str, expires_at: float) -> None:
    with database.writing() as connection:
        outdated = ended_sessions.c.expires_at < time.time() - _KEPT_SECONDS
        connection.execute(delete(ended_sessions).where(outdated | (ended_sessions.c.id == session_id)))
        connection.execute(insert(ended_sessions).values(id=session_id, expires_at=expires_at))


def has_ended(database: Database, session_id: str) -> bool:
    with database.reading() as connection:
        return connection.scalar(select(ended_sessions.c.id).where(ended_sessions.c.id == session_id)) is not None
