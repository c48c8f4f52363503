"""A private RabbitMQ node, and a cluster of three. DOCSAGA_TEST_RABBITMQ_BIN names another installation's programs."""

import contextlib
import ipaddress
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.servers.process import LOOPBACK, Child, free_port, is_listening, wait_for_port
from tests.servers.quick import leave_out

USER = "docsaga"
PASSWORD = "rabbit-test-secret"

_PROGRAMS = Path(os.environ.get("DOCSAGA_TEST_RABBITMQ_BIN", "/usr/lib/rabbitmq/bin"))
_PATH = f"{_PROGRAMS}{os.pathsep}{os.environ['PATH']}"
# Without the last flags, an idle Erlang spins on the cores that the tests need.
_ERLANG_FLAGS = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none"
_WRITE_QUEUE_DIRECTORY = (
    '[dets:sync(T) || T <- dets:all(), filename:basename(dets:info(T, filename)) == "names.dets"], mnesia:sync_log()'
)


def _program(name):
    found = shutil.which(name, path=_PATH)
    if found is None:
        raise RuntimeError(f"{name} is not installed. Run tests/servers/install.")
    return Path(found)


class _Site:
    """What the nodes of a cluster share: a folder, a cookie, and Erlang's name server."""

    def __init__(self):
        leave_out()
        self.folder = Path(tempfile.mkdtemp(prefix="docsaga-rabbitmq-"))
        cookie = self.folder / ".erlang.cookie"
        cookie.write_text(secrets.token_hex(16))
        cookie.chmod(0o400)
        port = free_port()
        self.environment = {"PATH": _PATH, "HOME": str(self.folder), "LANG": "C.UTF-8", "ERL_EPMD_PORT": str(port)}
        self._epmd = Child([_program("epmd"), "-address", LOOPBACK, "-port", port])
        wait_for_port(port, self._epmd)

    def close(self):
        self._epmd.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


class RabbitNode:
    """Use it in a `with` block, or call `start` and at last `close`.

    `settings` are lines of rabbitmq.conf. With `tls`, it also listens on `tls_port`, and demands a client
    certificate. The files `certificate` and `key`, signed by `authority`, serve both sides.
    """

    def __init__(self, *, tls=False, settings=(), name="rabbit", site=None):
        self.name = f"{name}@localhost"
        self.port = free_port()
        self._distribution_port = free_port()
        self._site = site or _Site()
        self._folder = self._site.folder / name
        self._folder.mkdir()
        self._child = None
        lines = [f"listeners.tcp.1 = {LOOPBACK}:{self.port}", f"default_user = {USER}", f"default_pass = {PASSWORD}"]
        if tls:
            self.tls_port = free_port()
            self.authority, self.certificate, self.key = _write_certificates(self._folder)
            lines += [
                f"listeners.ssl.1 = {LOOPBACK}:{self.tls_port}",
                f"ssl_options.cacertfile = {self.authority}",
                f"ssl_options.certfile = {self.certificate}",
                f"ssl_options.keyfile = {self.key}",
                "ssl_options.verify = verify_peer",
                "ssl_options.fail_if_no_peer_cert = true",
            ]
        (self._folder / "rabbitmq.conf").write_text("\n".join([*lines, *settings, ""]))
        (self._folder / "plugins").write_text("[].\n")
        (self._folder / "environment").touch()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    @property
    def running(self):
        return self._child is not None and self._child.running

    def start(self, *, wait=True):
        variables = {
            "NODENAME": self.name,
            "DIST_PORT": self._distribution_port,
            "CONF_ENV_FILE": self._folder / "environment",
            "CONFIG_FILE": self._folder / "rabbitmq.conf",
            "ADVANCED_CONFIG_FILE": self._folder / "advanced.config",
            "MNESIA_BASE": self._folder / "data",
            "LOG_BASE": self._folder / "log",
            "PID_FILE": self._folder / "pid",
            "ENABLED_PLUGINS_FILE": self._folder / "plugins",
            "SERVER_ADDITIONAL_ERL_ARGS": _ERLANG_FLAGS,
        }
        environment = self._site.environment | {f"RABBITMQ_{key}": str(value) for key, value in variables.items()}
        self._child = Child([_PROGRAMS / "rabbitmq-server"], env=environment, cwd=self._folder)
        if wait:
            self.wait_until_up()
        return self

    def wait_until_up(self):
        wait_for_port(self.port, self._child, timeout_seconds=120)
        self.evaluate("rabbit:await_startup()")

    def kill(self):
        """Crash it. Its data and ports stay for the next `start`.

        RabbitMQ writes its directory of quorum queues half a second late. A queue made in that time comes back empty
        and never elects a leader, which no client can mend, so the directory, and no message, is written first.
        """
        if self.running:
            with contextlib.suppress(RuntimeError):
                self.evaluate(_WRITE_QUEUE_DIRECTORY)
        self._kill()

    def _kill(self):
        if self._child is not None:
            self._child.kill()
            self._child = None
            # The child is a wrapper, which may end a moment before Erlang lets go of its ports.
            deadline = time.monotonic() + 10
            while (is_listening(self.port) or is_listening(self._distribution_port)) and time.monotonic() < deadline:
                time.sleep(0.01)

    def restart(self):
        self.kill()
        self.start()

    def close(self):
        self._kill()
        self._site.close()

    def new_vhost(self):
        """The URL of an empty virtual host."""
        name = f"test-{secrets.token_hex(4)}"
        self.evaluate(
            f'ok = rabbit_vhost:add(<<"{name}">>, <<"test">>), All = <<".*">>, '
            f'ok = rabbit_auth_backend_internal:set_permissions(<<"{USER}">>, <<"{name}">>, All, All, All, <<"test">>)'
        )
        return f"amqp://{USER}:{PASSWORD}@{LOOPBACK}:{self.port}/{name}"

    def delete_queues(self, url):
        """Delete every queue of the URL's virtual host, with its messages."""
        self.evaluate(
            f'[rabbit_amqqueue:delete(Q, false, false, <<"test">>) || Q <- rabbit_amqqueue:list({_vhost(url)})], ok'
        )

    def set_largest_message(self, size):
        """For channels opened from now. RabbitMQ 3 reads the first of these places, and 4 the second."""
        self.evaluate(
            f"application:set_env(rabbit, max_message_size, {size}), persistent_term:put(max_message_size, {size})"
        )

    def raise_memory_alarm(self):
        """Blocks the publishers of every virtual host."""
        self.evaluate("rabbit_alarm:set_alarm({{resource_limit, memory, node()}, []})")

    def clear_memory_alarm(self):
        self.evaluate("rabbit_alarm:clear_alarm({resource_limit, memory, node()})")

    def evaluate(self, expression):
        """Run Erlang on the node, as `rabbitmqctl eval` would in a hundred times as long. Returns the printed value."""
        erl_call = _program("erl").resolve().with_name("erl_call")
        command = [erl_call, "-address", f"{LOOPBACK}:{self._distribution_port}", "-r", "-e"]
        done = subprocess.run(
            command, input=f"{expression}.\n", env=self._site.environment, capture_output=True, text=True, timeout=60
        )
        if not done.stdout.startswith("{ok,"):
            raise RuntimeError(f"{self.name} could not evaluate {expression}: {done.stdout}{done.stderr}")
        return done.stdout.strip()[4:-1].strip()


class RabbitCluster:
    """Three nodes. Use it in a `with` block, or call `start` and at last `close`."""

    def __init__(self):
        self._site = _Site()
        self._is_new = True
        names = ["n1", "n2", "n3"]
        settings = [
            "cluster_formation.peer_discovery_backend = classic_config",
            "cluster_formation.discovery_retry_limit = 1",
        ]
        settings += [f"cluster_formation.classic_config.nodes.{name[1]} = {name}@localhost" for name in names]
        self.nodes = [RabbitNode(name=name, settings=settings, site=self._site) for name in names]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    def start(self):
        """Start the nodes that are down."""
        down = [node for node in self.nodes if not node.running]
        for node in down:
            # New nodes that start together wait on a lock for many seconds. Old ones wait for each other.
            node.start(wait=self._is_new)
        for node in down:
            node.wait_until_up()
        self._is_new = False
        return self

    def close(self):
        for node in self.nodes:
            node._kill()
        self._site.close()

    def new_vhost(self):
        """The URL of an empty virtual host, with all three hosts."""
        hosts = ",".join(f"{LOOPBACK}:{node.port}" for node in self.nodes)
        return f"amqp://{USER}:{PASSWORD}@{hosts}{urlsplit(self._any_node().new_vhost()).path}"

    def delete_queues(self, url):
        self._any_node().delete_queues(url)

    def leader(self, url, queue):
        name = self._any_node().evaluate(
            f'{{ok, Q}} = rabbit_amqqueue:lookup(rabbit_misc:r({_vhost(url)}, queue, <<"{queue}">>)), '
            "{ok, _, {_, Leader}} = ra:members(amqqueue:get_pid(Q)), Leader"
        )
        return next(node for node in self.nodes if node.name == name.strip("'"))

    def kill_leader(self, url, queue):
        """Crash the node that leads a queue, and return it."""
        node = self.leader(url, queue)
        node.kill()
        return node

    def _any_node(self):
        return next(node for node in self.nodes if node.running)


def _vhost(url):
    return f'<<"{urlsplit(url).path[1:]}">>'


def _write_certificates(folder):
    """An authority, and a certificate from it that is good for the loopback address but for no host name."""
    authority_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer = x509.Name.from_rfc4514_string("CN=docsaga test authority")
    now = datetime.now(UTC)

    def write(file_name, subject, public_key, *extensions):
        validity = now - timedelta(days=1), now + timedelta(days=7)
        builder = x509.CertificateBuilder(issuer, subject, public_key, x509.random_serial_number(), *validity)
        for extension in extensions:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        (folder / file_name).write_bytes(builder.sign(authority_key, hashes.SHA256()).public_bytes(Encoding.PEM))
        return folder / file_name

    # From Python 3.13, verification also demands the key usage and both key identifiers.
    authority = write(
        "authority.pem",
        issuer,
        authority_key.public_key(),
        x509.BasicConstraints(ca=True, path_length=0),
        x509.KeyUsage(*[False] * 5, key_cert_sign=True, crl_sign=True, encipher_only=False, decipher_only=False),
        x509.SubjectKeyIdentifier.from_public_key(authority_key.public_key()),
    )
    certificate = write(
        "certificate.pem",
        x509.Name.from_rfc4514_string("CN=docsaga test"),
        key.public_key(),
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()),
    )
    (folder / "key.pem").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return authority, certificate, folder / "key.pem"
