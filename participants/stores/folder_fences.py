"""The sidecar files in which a folder store keeps stamps.

A sidecar names the size and time of the file that it was written for, or none if it is a tombstone. Its stamp counts
only while that still matches, so a file that someone else has edited, replaced or removed has no stamp.
"""

import hashlib
import os
from contextlib import ExitStack, suppress

import msgspec

from docsaga.participants.stores.folder_handles import open_file, read_small_file
from docsaga.participants.stores.folder_locks import key_hash
from docsaga.participants.stores.interface import RESERVED_PREFIX, Head, Stamp

FENCES_FOLDER = f"{RESERVED_PREFIX}-fences"


class _Sidecar(msgspec.Struct):
    owner: str
    fence: int
    file: str
    nonce: str
    """Makes the ETag change with every write, even from one tombstone to the next."""


def sidecar_key(key: str) -> str:
    return f"{FENCES_FOLDER}/{RESERVED_PREFIX}-{key_hash(key)}"


def encode_sidecar(stamp: Stamp, status: os.stat_result | None) -> bytes:
    """`status` is that of the object's file, or None for a tombstone."""
    return msgspec.json.encode(_Sidecar(stamp.owner, stamp.fence, _signature(status), os.urandom(8).hex()))


def needs_sidecar(root: int, key: str, stamp: Stamp) -> bool:
    """A first delivery has fence 0, which refuses nobody, so it is spared the second write."""
    return stamp.fence > 0 or bool(read_small_file(root, sidecar_key(key)))


def read_head(root: int, key: str) -> Head:
    with ExitStack() as handles:
        file = open_file(root, key, handles)
        status = None if file is None else os.fstat(file)
    content = read_small_file(root, sidecar_key(key))
    stamp = None
    with suppress(msgspec.DecodeError):
        sidecar = msgspec.json.decode(content, type=_Sidecar)
        if sidecar.file == _signature(status):
            stamp = Stamp(sidecar.owner, sidecar.fence)
    state = f"{status and status.st_ino} {_signature(status)} ".encode() + content
    return Head(status is not None, stamp, hashlib.sha256(state).hexdigest()[:32])


def _signature(status: os.stat_result | None) -> str:
    """Without the inode, so that stamps survive a move of the folder to another disk."""
    return f"{status.st_size} {status.st_mtime_ns}" if status else ""
