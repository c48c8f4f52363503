"""Opens the compound file in which an old Office format or an Outlook message is kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

import olefile

from docsaga.participants.convert import refusals


@contextmanager
def open_container(content: bytes) -> "Iterator[olefile.OleFileIO[str]]":
    """Refuses one that is cut short, of which a lenient parser would give a part without a word."""
    try:
        container = olefile.OleFileIO(BytesIO(content))
        is_whole = all(
            len(container.openstream(path).read()) == container.get_size(path) for path in container.listdir()
        )
    except (OSError, ValueError, IndexError):
        is_whole = False
    if not is_whole:
        raise refusals.corrupt()
    with container:
        yield container
