"""The real disks under a model: ext4 on loop devices, so that docsaga meets the file system that its users have."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.servers.small_disk import as_root

_SIZE_BYTES = 2**28
_SPARE_LINKS = "spare-links"


@contextmanager
def ext4_disk(mount_point):
    image = mount_point.with_suffix(".img")
    mount_point.mkdir()
    image.touch()
    os.truncate(image, _SIZE_BYTES)
    as_root("/usr/sbin/mkfs.ext4", "-q", "-E", f"root_owner={os.geteuid()}:{os.getegid()},lazy_journal_init=1", image)
    as_root("mount", "-o", "loop,noinit_itable", image, mount_point)
    try:
        (mount_point / "lost+found").rmdir()
        (mount_point / _SPARE_LINKS).mkdir()
        yield mount_point
    finally:
        if os.path.ismount(mount_point):
            as_root("umount", "--lazy", mount_point)
        image.unlink()


def _paths_on(disks):
    """Each folder comes before its files."""
    tops = [top for disk in disks for top in disk.iterdir() if top.name != _SPARE_LINKS]
    return sorted([*tops, *(path for top in tops for path in top.rglob("*"))])


def require_match(disks, entries):
    """A model that has missed a write would prove nothing."""
    real = {str(path): path.read_bytes() if path.is_file() else None for path in _paths_on(disks)}
    modelled = {path: entry.content for path, entry in entries.items()}
    differing = sorted({path for path, _ in real.items() ^ modelled.items() if not path.endswith("-shm")})
    assert not differing, f"These were changed by a system call that trace.py does not know: {differing}"


def keep_files(entries):
    """Gives each file a second name, so that it can return with its inode number and its time."""
    for path, (node, _) in entries.items():
        if not node.is_folder and not _spare_link(node).exists():
            _spare_link(node).hardlink_to(path)


def _spare_link(node):
    return Path(node.disk, _SPARE_LINKS, node.id)


def restore(disks, entries):
    """Makes the disks hold just these."""
    for path in reversed(_paths_on(disks)):
        if path.is_file():
            path.unlink()
        elif str(path) not in entries:
            shutil.rmtree(path)
    for path, (node, content) in ((Path(path), entry) for path, entry in entries.items()):
        if node.is_folder:
            path.mkdir(exist_ok=True)
            continue
        if _spare_link(node).exists():
            path.hardlink_to(_spare_link(node))
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)
