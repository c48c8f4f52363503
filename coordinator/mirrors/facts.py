"""What is known about one path of a mirror, and the policy under which it is judged."""

from typing import Literal, NamedTuple

from docsaga.events.front_matter import FrontMatter
from docsaga.events.values import Access

EXCLUDED = "excluded"
"""Why a file is skipped, if a pattern says so."""
RESTRICTED, DENIED, LEADS_OUT = "restricted", "closed to docsaga's account", "link that leads out of the source"
"""The reasons that make its output a leak."""

OPEN_WRITER_SECONDS = 60
"""An editor keeps a file open for as long as it shows it, so an open file counts as unfinished only this long."""

Action = Literal["none", "wait", "follow", "read", "submit", "restore", "clear", "adopt", "judge", "remove"]
"""`wait` looks again at a given time, and `follow` when the document's run has ended. `read` asks for the file's
content. `clear` removes output that was undone and has come back. `judge` leaves a file that is gone to the rule for
removals."""

Keys = tuple[tuple[str, str], ...]
"""Pairs of a location and a key."""


class Policy(NamedTuple):
    is_watch: bool = False
    settle_seconds: float = 1
    """A file that has changed more recently than this may still be being written."""
    grace_seconds: float = 1
    """Programs save a file by removing it and renaming another, so it must stay away this long to be gone."""
    window_seconds: float = 0
    """A folder that is being removed is seen a few files at a time, so removals this close together are added up."""
    retry_after_seconds: float = 0
    """How long a failure stands before it is tried again."""
    few_removals: int = 10
    """So many are never held back, whatever share of the mirror they are."""
    max_delete: int | None = None
    """A person's limit, in place of the usual one."""
    reconverts: bool = False
    """Outdated documents get a new revision."""


WATCH = Policy(is_watch=True, settle_seconds=0.4, grace_seconds=3, window_seconds=600, retry_after_seconds=3600)


class Look(NamedTuple):
    """What the source has at a path."""

    kind: Literal["file", "undecided", "skipped", "gone", "unknown"]
    """A file is `undecided` if only its content can say whether it is a document."""
    signature: str = ""
    """Changes when the file does. Empty if that cannot be told. In a folder, it starts with the size and the time."""
    reason: str = ""
    """Why it is skipped or unknown. For one that is gone, why a folder above it is skipped."""
    changed_at: float = 0
    """When the file was last written, or the folder that it is gone from."""
    has_writer: bool | None = False
    """None if the system cannot tell."""
    access: Access | None = None
    is_restricted: bool = False
    """For one that is gone or skipped: what is left of its path is closed to some of the root's readers."""


class Stray(NamedTuple):
    """Markdown that is the document's by its front matter, of a revision that the log does not know."""

    fields: FrontMatter
    location: str
    key: str


class Outputs(NamedTuple):
    """How the destinations differ from what the log says that it has delivered."""

    missing: Keys = ()
    old: Keys = ()
    """They hold an earlier revision, or nothing."""
    edited: Keys = ()
    orphans: Keys = ()
    """They were undone, and are there again."""
    unknown: Keys = ()
    """Pictures that are named like a revision's, which a restored or pruned log does not know and no Markdown links."""
    strays: tuple[Stray, ...] = ()
    signatures: str = ""
    """Of the files that were found whole, for the path's row."""
    are_absent: bool = False
    """The last scan found nothing at its keys, of docsaga's or of anyone else's."""
