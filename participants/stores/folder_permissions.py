"""Closes the files and folders of a folder store to those who cannot read their source."""

import os
import shutil
import stat
from contextlib import suppress

from docsaga.events.commands import Permissions
from docsaga.participants.errors import PermanentError

_UMASK = os.umask(0o077)
os.umask(_UMASK)


def restrict(handle: int, mode: int, group: str) -> bool:
    """Gives it the usual mode, less what `mode` denies. False if the file system leaves it more open than that."""
    status = os.fstat(handle)
    if mode & 0o040 and not mode & 0o004:
        try:
            shutil.chown(handle, group=int(group) if group.isdecimal() else group)
        except (OSError, LookupError):
            mode &= 0o700
    if not mode & 0o004 and not _remove_acls(handle):
        mode &= 0o700
    kept = 0o700 | (0o070 if mode & 0o040 else 0) | (0o007 if mode & 0o004 else 0)
    usual = (0o777 if stat.S_ISDIR(status.st_mode) else 0o666) & ~_UMASK
    with suppress(OSError):
        os.fchmod(handle, status.st_mode & stat.S_ISGID | usual & kept & (mode | 0o711))
    return not os.fstat(handle).st_mode & 0o077 & ~kept


def _remove_acls(handle: int) -> bool:
    """An inherited ACL lets its users and groups in, as far as the mode lets the group. False if one stays."""
    names: list[str] = []
    with suppress(OSError):
        names = os.listxattr(handle) if hasattr(os, "listxattr") else []
    try:
        for name in (each for each in names if each.startswith("system.posix_acl_")):
            os.removexattr(handle, name)
    except OSError:
        return False
    return True


def apply_to_file(handle: int, permissions: Permissions, where: str) -> None:
    if not restrict(handle, permissions.mode, permissions.group) and permissions.is_required:
        message = f"The file system of {where} cannot keep a restricted file for its owner alone. Use another folder."
        raise PermanentError("not_private", message, acted=False)


def apply_to_folder(handle: int, permissions: Permissions, depth: int) -> None:
    """`depth` counts the folders of the key that come before this one."""
    if permissions.closed_from is not None and depth >= permissions.closed_from:
        restrict(handle, permissions.mode, permissions.group)
    elif permissions.opened_from is not None and depth >= permissions.opened_from:
        restrict(handle, 0o777, "")
