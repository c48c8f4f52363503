"""Real file servers for rclone: its own WebDAV server, OpenSSH and Samba. Each serves the folder `files`."""

import functools
import getpass
import os
import subprocess

from tests.servers import fault_proxy
from tests.servers.process import LOOPBACK, Server

PASSWORD = "correct-horse-7"
_WITHOUT_PRIVILEGES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
"""So that a folder's mode shuts the server out."""


@functools.cache
def obscured(password):
    return subprocess.check_output(["rclone", "obscure", "-"], input=password, text=True).strip()


class _FileServer(Server):
    def __init__(self):
        super().__init__()
        self.files = self.folder / "files"
        self.files.mkdir()
        self.root = ""
        """The path of `files` in the remote."""


class WebDav(_FileServer):
    def __init__(self, files=None, *, caches=False):
        """With a cache, it shows changes to `files` only minutes later."""
        super().__init__()
        self._cache_options = [] if caches else ["--dir-cache-time=0"]
        self.files, self.url = files or self.files, f"http://{LOOPBACK}:{self.port}"

    def command(self):
        options = ["--config=", f"--addr={LOOPBACK}:{self.port}", "--user=ada", f"--pass={PASSWORD}"]
        return [*_WITHOUT_PRIVILEGES, "rclone", "serve", "webdav", self.files, *options, *self._cache_options]

    def settings(self, port=None):
        url = f"http://{LOOPBACK}:{port or self.port}"
        return {"type": "webdav", "url": url, "user": "ada", "pass": obscured(PASSWORD)}


class Sftp(_FileServer):
    def __init__(self):
        super().__init__()
        self.root = f"{self.files}/"
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key], check=True)
        (self.folder / "sshd_config").write_text(
            f"ListenAddress {LOOPBACK}:{self.port}\nHostKey {self.folder}/host\nPidFile none\nStrictModes no\n"
            f"AuthorizedKeysFile {self.folder}/user.pub\nPasswordAuthentication no\nMaxStartups 100\n"
            f"Subsystem sftp {' '.join(_WITHOUT_PRIVILEGES)} /usr/lib/openssh/sftp-server\n"
            f"SetEnv HOME={self.folder}\n"
        )
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", 0o755, exist_ok=True)  # noqa: PTH103

    def command(self):
        return ["/usr/sbin/sshd", "-D", "-E", self.folder / "log", "-f", self.folder / "sshd_config"]

    def settings(self, port=None):
        login = {"user": getpass.getuser(), "key_file": self.folder / "user", "shell_type": "none"}
        return {"type": "sftp", "host": LOOPBACK, "port": port or self.port, **login}

    def logins(self):
        return (self.folder / "log").read_text().count("Accepted publickey")


class Samba(_FileServer):
    """As root, it serves as `nobody`."""

    def __init__(self):
        super().__init__()
        self.root, self._config = "files/", self.folder / "smb.conf"
        self._user = "nobody" if os.geteuid() == 0 else getpass.getuser()
        self.folder.chmod(0o755)
        kinds = ("private dir", "lock directory", "state directory", "cache directory", "pid directory", "ncalrpc dir")
        self._config.write_text(
            f"[global]\nsmb ports = {self.port}\ninterfaces = {LOOPBACK}\nbind interfaces only = yes\n"
            f"log file = {self.folder}/log\nserver role = standalone\ndisable netbios = yes\nload printers = no\n"
            + "".join(f"{kind} = {self.folder}/{kind.split()[0]}\n" for kind in kinds)
            + f"[files]\npath = {self.files}\n"
        )
        for kind in kinds:
            (self.folder / kind.split()[0]).mkdir()
        adding = ["pdbedit", "--configfile", self._config, "--create", "--password-from-stdin", "--user", self._user]
        subprocess.run(adding, input=f"{PASSWORD}\n" * 2, text=True, check=True, stdout=subprocess.DEVNULL)

    def command(self):
        return ["/usr/sbin/smbd", "--foreground", "--no-process-group", "--configfile", self._config]

    def settings(self, port=None):
        login = {"user": self._user, "pass": obscured(PASSWORD)}
        return {"type": "smb", "host": LOOPBACK, "port": port or self.port, **login}


class _WebDavHandler(fault_proxy._Handler):
    do_PROPFIND = fault_proxy._Handler.serve


class WebDavProxy(fault_proxy.FaultProxy):
    def start(self):
        super().start()
        self._listener.RequestHandlerClass = _WebDavHandler
        return self

    def rewrite(self, change, but=lambda request: None):
        """`change(request, body)` gives the body of each reply, unless `but` gives another fault."""

        def amended(request):
            response, body = self._forward(request)
            return fault_proxy.Amend(response.status, body=change(request, body))

        self.inject(lambda request: but(request) or amended(request))

    def downloads(self):
        """The paths that were read since this was last asked."""
        paths = [each.path for each in self.requests if each.method == "GET"]
        self.requests.clear()
        return sorted(paths)
