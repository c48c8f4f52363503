"""The error for a file that cannot be read."""

from docsaga.participants.errors import RefusedError


def unreadable(name: str, reason: str | None) -> RefusedError:
    return RefusedError("unreadable", f"{name} cannot be read: {reason}. Check the path and its permissions.", False)
