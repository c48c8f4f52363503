"""What a pass tells its user about one file."""

from typing import Self

from msgspec.structs import asdict

from docsaga.client.sync.comparing import ChangeKind
from docsaga.events.summary import Summary


class FileChange(Summary, frozen=True, kw_only=True):
    """A mirrored document, with its `path` in the source and the `change` that the pass found there."""

    path: str
    change: ChangeKind

    @classmethod
    def of(cls, summary: Summary, path: str, change: ChangeKind) -> Self:
        return cls(**asdict(summary), path=path, change=change)
