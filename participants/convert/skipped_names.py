"""The names of files and folders that hold no documents, in a source and in an archive alike."""

import re

LOCK = "lock file"
OWN = "docsaga's own"
TRASH = "trash"
SNAPSHOT = "snapshots"
VERSION_CONTROL = "version control"
SYSTEM = "kept by the system"

_PATTERNS = {
    # Word's and LibreOffice's locks, and what macOS leaves beside each file on a foreign disk.
    LOCK: r"(?:~\$|\.~lock\.|\._).*",
    OWN: r"\.docsaga.*",
    TRASH: r"\.trash(?:es|-\d+)?|\$recycle\.bin|[#@]recycle|\.recycle|recycler|network trash folder",
    SNAPSHOT: r"\.snap(?:shots?)?|[#~]snapshot|@recently-snapshot|\.zfs|\.stversions|\.sync",
    VERSION_CONTROL: r"\.(?:git|hg|svn|bzr|jj)",
    SYSTEM: (
        r"__macosx|\.ds_store|\.appledouble|\.spotlight-v100|\.fseventsd|\.temporaryitems|\.documentrevisions-v100"
        r"|system volume information|thumbs\.db|desktop\.ini|lost\+found|@eadir|\.dropbox\.cache|\.ipynb_checkpoints"
    ),
}
_REASONS = tuple(_PATTERNS)
# One pattern, since this is asked about every name of a drive in every pass.
_SKIPPED = re.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()), re.IGNORECASE | re.DOTALL)


def reason_to_skip(name: str) -> str | None:
    """For the name of one file or folder, without its path."""
    found = _SKIPPED.fullmatch(name)
    return _REASONS[found.lastindex - 1] if found and found.lastindex else None
