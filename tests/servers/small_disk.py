"""A file system of its own that a test can fill. Mounting it takes root, or sudo."""

import errno
import os
import subprocess
import tempfile
from pathlib import Path


def _as_root(*command):
    subprocess.run([*(() if os.geteuid() == 0 else ("sudo", "-n")), *map(str, command)], check=True)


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
