"""A file system of its own that a test can fill. Mounting it takes root, or sudo."""

import errno
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


def _as_root(*command):
    subprocess.run([*(() if os.geteuid() == 0 else ("sudo", "-n")), *map(str, command)], check=True)


class Drive:
    def __init__(self, disk, path):
        self._disk, self.path = disk, path

    def mount(self):
        _as_root("mount", "--bind", self._disk, self.path)

    def unmount(self):
        _as_root("umount", "--lazy", self.path)


class SmallDisk:
    def __init__(self, size_bytes):
        self._size_bytes = size_bytes

    def __enter__(self):
        self.path = Path(tempfile.mkdtemp(prefix="docsaga-disk-"))
        _as_root("mount", "-t", "tmpfs", "-o", f"size={self._size_bytes},mode=1777", "tmpfs", self.path)
        return self

    def __exit__(self, *_):
        _as_root("umount", "--lazy", self.path)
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
