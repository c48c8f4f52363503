"""File systems of their own, which a test can fill or unmount. Mounting one takes root, or sudo."""

import errno
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.servers.quick import leave_out


def as_root(*command):
    leave_out()
    command = [*(() if os.geteuid() == 0 else ("sudo", "-n")), *map(str, command)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def exfat_disk(mount_point):
    """It ignores case, and forbids the characters that Windows does."""
    image = mount_point.with_suffix(".img")
    mount_point.mkdir()
    image.touch()
    os.truncate(image, 2**25)
    as_root("/usr/sbin/mkfs.exfat", image)
    device = as_root("/usr/sbin/losetup", "--find", "--show", image).strip()
    try:
        as_root("/usr/sbin/mount.exfat-fuse", "-o", f"uid={os.geteuid()}", device, mount_point)
        yield mount_point
    finally:
        if os.path.ismount(mount_point):
            as_root("umount", "--lazy", mount_point)
        as_root("/usr/sbin/losetup", "--detach", device)


class Drive:
    def __init__(self, disk, path):
        self._disk, self.path = disk, path

    def mount(self):
        as_root("mount", "--bind", self._disk, self.path)

    def unmount(self):
        as_root("umount", "--lazy", self.path)


class SmallDisk:
    def __init__(self, size_bytes):
        self._size_bytes = size_bytes

    def __enter__(self):
        self.path = Path(tempfile.mkdtemp(prefix="docsaga-disk-"))
        as_root("mount", "-t", "tmpfs", "-o", f"size={self._size_bytes},mode=1777", "tmpfs", self.path)
        return self

    def __exit__(self, *_):
        as_root("umount", "--lazy", self.path)
        self.path.rmdir()

    @contextmanager
    def removable(self, mount_point):
        """The same disk at a second place, where it can be unmounted and keep its files."""
        mount_point.mkdir()
        drive = Drive(self.path, mount_point)
        drive.mount()
        try:
            yield drive
        finally:
            if os.path.ismount(mount_point):
                drive.unmount()

    def fill(self, *, leaving_bytes=0):
        with (self.path / "filler").open("ab", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(2**20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            filler.truncate(filler.tell() - leaving_bytes)

    def free(self):
        (self.path / "filler").unlink()
