"""The names in a destination of `run`. Each document has a folder there, which is named after its file."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from docsaga.participants.stores.folder_handles import DIRECTORY, Handles, sync_directory
from docsaga.participants.stores.folder_permissions import restrict
from docsaga.participants.stores.interface import is_reserved
from docsaga.participants.stores.marks import folder_of
from docsaga.sources.candidates import Candidate
from docsaga.sources.permissions import access_of, readers_above, readers_of


def hide_names(location: str, found: Sequence[Candidate]) -> None:
    """Lets only those list an empty folder who can list the folders that the files come from.

    Others can still pass through it, to output that they may read. One that holds files is not docsaga's to close.
    """
    closed = (each for each in found if each.access and not each.access.mode & 0o004)
    folders = {Path(path).parent for each in closed for path in each.paths}
    if folders and (destination := folder_of(location)):
        _close_if_empty(destination, (_listers(each, destination) for each in folders))


def hide_names_again(location: str) -> None:
    """For a folder that has been made again, and is to get closed output back. Who could list it is not known."""
    if destination := folder_of(location):
        _close_if_empty(destination, [""])


def _close_if_empty(destination: str, groups: Iterable[str | None]) -> None:
    """`groups` are as `_listers` gives them."""
    with suppress(OSError), Handles() as handles, os.scandir(destination) as entries:
        if all(is_reserved(each.name) for each in entries) and (listers := set(groups) - {None}):
            handle = handles.open(destination, DIRECTORY)
            before, group = os.fstat(handle).st_mode, len(listers) == 1 and listers.pop()
            restrict(handle, before & (0o770 if group else 0o700), group or "")
            os.fchmod(handle, stat.S_IMODE(os.fstat(handle).st_mode | before & 0o011))
            sync_directory(handle)


def _listers(folder: Path, destination: str) -> str | None:
    """The group that can list it, which is empty if there is none. None if everyone can."""
    with suppress(OSError):
        real = os.path.realpath(folder)
        access = access_of(readers_of(real, folder.stat()), (), None, readers_above(real, [destination]))
        return None if access.mode & 0o004 else access.group if access.mode & 0o040 else ""
    return ""
