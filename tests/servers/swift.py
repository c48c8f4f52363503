"""OpenStack Swift, from Debian's `python3-swift`: a real S3 server, which checks signatures and digests."""

import getpass
import os
from pathlib import Path

from tests.servers.moto import s3_client
from tests.servers.process import LOOPBACK, Server, free_port, fresh_name

ACCESS_KEY = "docsaga:tests"


class Memcached(Server):
    def command(self):
        return ["memcached", "-l", LOOPBACK, "-p", self.port, "-U", 0, "-t", 1, "-u", getpass.getuser()]


class Swift(Server):
    def __init__(self, memcached):
        super().__init__()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.secret = f"secret-{os.urandom(12).hex()}"
        self._ports = [self.port, memcached.port, free_port(), free_port(), free_port()]

    def command(self):
        # Isolated, or this file would hide the package.
        return ["/usr/bin/python3", "-I", Path(__file__).with_name("swift_in_one.py"), *self._ports, self.secret]

    def table(self, *, url=None):
        """The settings of a bucket that is yet to be made. `url` is that of a proxy before this server."""
        login = {"access_key_id": ACCESS_KEY, "secret_access_key": self.secret}
        return {"type": "s3", "endpoint": url or self.url, "bucket": fresh_name()} | login

    def client(self):
        return s3_client(self.url, ACCESS_KEY, self.secret)
