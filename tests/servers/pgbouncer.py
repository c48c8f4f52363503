"""PgBouncer in transaction mode, before the tests' PostgreSQL."""

import os
import shutil

from tests.servers.postgres import PASSWORD, USER
from tests.servers.process import LOOPBACK, Server


class PgBouncer(Server):
    """It has one server connection for each database, so whatever one client leaves there, the next one meets."""

    def __init__(self, postgres):
        super().__init__()
        self._postgres = postgres

    def command(self):
        (users := self.folder / "users").write_text(f'"{USER}" "{PASSWORD}"\n')
        (settings := self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={LOOPBACK} port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = {LOOPBACK}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {users}\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        self.folder.chmod(0o755)
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        # It refuses to run as root.
        return [program, *(("--user", "postgres") if os.geteuid() == 0 else ()), settings]

    def in_front_of(self, url):
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")
