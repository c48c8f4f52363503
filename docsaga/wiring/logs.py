"""The command line's log lines, on standard error. A service logs, and a command that ends only warns, in words."""

import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from msgspec import json

from docsaga.reports.terminal import printable

_LABELS = {"saga_id": "document", "command_id": "command"}


class _ToStandardError(logging.Handler):
    """Looks the stream up for each line, because a progress bar replaces it while it is shown."""

    def __init__(self, processors: Sequence[Any]) -> None:
        super().__init__()
        self._processors = processors

    def emit(self, record: logging.LogRecord) -> None:
        line = dict(vars(record)["fields"])
        for process in self._processors:
            line = process(None, record.levelname.lower(), line)
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()


def configure_logs(level: str, *, service: bool = True) -> None:
    """Log lines are in columns on a terminal, and JSON anywhere else. The levels info and debug ask for them too."""
    import_structlog_without_rich()
    from structlog.dev import ConsoleRenderer
    from structlog.processors import TimeStamper, add_log_level

    from docsaga.events.logger import standard_logger

    if not service and level in ("warning", "error"):
        handler = _ToStandardError([_in_words])
    elif sys.stderr.isatty():
        handler = _ToStandardError([add_log_level, TimeStamper("%H:%M:%S", utc=False), _defuse, ConsoleRenderer()])
    else:
        handler = _ToStandardError([add_log_level, TimeStamper("iso"), _as_json])
    standard_logger.handlers = [handler]
    standard_logger.propagate = False
    standard_logger.setLevel(level.upper())
    # Libraries log addresses with signatures in them. What matters of their failures reaches us as exceptions.
    logging.getLogger().addHandler(logging.NullHandler())


def import_structlog_without_rich() -> None:
    """It would load rich and pygments, at a cost to every start, for tracebacks that are never logged."""
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        try:
            import_module("structlog")
        finally:
            del sys.modules["rich"]


def _in_words(_logger: object, level: str, fields: dict[str, Any]) -> str:
    """Such as `Warning: waiting (worker upload.archive): The disk is full.`"""
    event, reason = str(fields.pop("event")), fields.pop("reason", None)
    facts = ", ".join(f"{_LABELS.get(name, name).replace('_', ' ')} {value}" for name, value in fields.items() if value)
    if facts or reason:
        event = event.removesuffix(".") + (f" ({facts})" if facts else "") + (f": {reason}" if reason else ".")
    return printable(f"{level.capitalize()}: {event}")


def _defuse(_logger: object, _level: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {name: printable(value) if isinstance(value, str) else value for name, value in fields.items()}


def _as_json(_logger: object, _level: str, fields: dict[str, Any]) -> str:
    try:
        return json.encode(fields, enc_hook=str).decode()
    except UnicodeEncodeError:
        return json.encode(_defuse(None, "", fields), enc_hook=str).decode()
