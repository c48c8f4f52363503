"""The one logger. Its lines go to the standard logger `docsaga`, however a program has configured structlog."""

import logging
from typing import Any

import structlog
from structlog.typing import EventDict

standard_logger = logging.getLogger("docsaga")
standard_logger.addHandler(logging.NullHandler())


def _as_record(_logger: object, _level: str, fields: EventDict) -> tuple[tuple[str], dict[str, Any]]:
    """A plain formatter shows everything in the message, and any other can read the record's `fields`."""
    details = (f"{name}={value!r}" for name, value in fields.items() if name != "event")
    return (" ".join((str(fields.get("event")), *details)),), {"extra": {"fields": fields}}


log = structlog.stdlib.BoundLogger(standard_logger, [structlog.stdlib.filter_by_level, _as_record], {})
