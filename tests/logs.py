"""Collects what docsaga logs in this process."""

import logging
from contextlib import contextmanager

from docsaga.events.logger import standard_logger


@contextmanager
def capture_logs():
    """Gives a list that receives the fields of each line."""
    lines, handler, level = [], logging.Handler(), standard_logger.level
    handler.emit = lambda record: lines.append({**record.fields, "log_level": record.levelname.lower()})
    standard_logger.addHandler(handler)
    standard_logger.setLevel(logging.DEBUG)
    try:
        yield lines
    finally:
        standard_logger.removeHandler(handler)
        standard_logger.setLevel(level)
