"""Opens the compound file in which an old Office format or an Outlook message is kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

import olefile

from docsaga.participants.convert import input_errors


@contextmanager
def open_container(content: bytes) -> "Iterator[olefile.OleFileIO[str]]":
    """Rejects a truncated one, of which a lenient parser would silently return a part."""
    try:
        container = olefile.OleFileIO(BytesIO(content))
        is_whole = all(
            len(container.openstream(path).read()) == container.get_size(path) for path in container.listdir()
        )
    except (OSError, ValueError, IndexError):
        is_whole = False
    if not is_whole:
        raise input_errors.corrupt()
    with container:
        yield container


def read_streams(content: bytes, *names: str) -> dict[str, bytes]:
    """One that is missing is empty."""
    with open_container(content) as container:
        return {name: container.openstream(name).read() if container.exists(name) else b"" for name in names}


def with_streams(content: bytes, edited: dict[str, bytes]) -> bytes:
    """A copy in which some streams have other content, of the same length."""
    if not edited:
        return content
    with olefile.OleFileIO(copy := BytesIO(content)) as container:
        for name, stream in edited.items():
            container.write_stream(name, stream)
        return copy.getvalue()
