"""Swift's four servers in one process, for Debian's own Python. Its arguments are five ports and a secret."""

import logging
import sys
from pathlib import Path

import eventlet
from eventlet import wsgi
from swift.common import utils

FOLDER = Path.cwd()
KINDS = ("account", "container", "object")
proxy_port, memcached_port, *ports = map(int, sys.argv[1:-1])

# Before the imports that read it.
utils.SWIFT_CONF_FILE = str(FOLDER / "swift.conf")
Path(utils.SWIFT_CONF_FILE).write_text("[swift-hash]\nswift_hash_path_suffix = docsaga\n")
utils.eventlet_monkey_patch()
# Its data does not outlive the tests.
utils.fsync = utils.fdatasync = lambda _: None
# Its errors belong in a test's report, and not in the machine's syslog.
utils.ThreadSafeSysLogHandler = lambda *_, **__: logging.StreamHandler()

from swift.common.ring import RingBuilder  # noqa: E402
from swift.common.wsgi import SwiftHttpProtocol, loadapp  # noqa: E402

DEFAULTS = f"[DEFAULT]\nswift_dir = {FOLDER}\ndevices = {FOLDER}/devices\nmount_check = false\nlog_level = ERROR\n"
PROXY = f"""
[pipeline:main]
pipeline = catch_errors gatekeeper cache listing_formats s3api tempauth copy slo versioned_writes symlink proxy-server
[app:proxy-server]
use = egg:swift#proxy
account_autocreate = true
node_timeout = 60
conn_timeout = 60
error_suppression_limit = 1000000
[filter:cache]
use = egg:swift#memcache
memcache_servers = 127.0.0.1:{memcached_port}
connect_timeout = 60
io_timeout = 60
pool_timeout = 60
[filter:tempauth]
use = egg:swift#tempauth
user_docsaga_tests = {sys.argv[-1]} .admin
[filter:versioned_writes]
use = egg:swift#versioned_writes
allow_object_versioning = true
""" + "".join(
    f"[filter:{name}]\nuse = egg:swift#{name}\n"
    for name in ("catch_errors", "gatekeeper", "listing_formats", "s3api", "copy", "slo", "symlink")
)


def serve(name, port, configuration):
    file = FOLDER / f"{name}.conf"
    file.write_text(DEFAULTS + configuration)
    application = loadapp(str(file))
    options = {"protocol": SwiftHttpProtocol, "capitalize_response_headers": False}
    return eventlet.spawn(wsgi.server, eventlet.listen(("127.0.0.1", port)), application, utils.NullLogger(), **options)


(FOLDER / "devices/disk").mkdir(parents=True, exist_ok=True)
for kind, port in zip(KINDS, ports, strict=True):
    ring = RingBuilder(1, 1, 0)
    ring.add_dev({"id": 0, "region": 1, "zone": 1, "weight": 1, "ip": "127.0.0.1", "port": port, "device": "disk"})
    ring.rebalance()
    ring.get_ring().save(str(FOLDER / f"{kind}.ring.gz"))
for kind, port in zip(KINDS, ports, strict=True):
    server = f"use = egg:swift#{kind}\ncontainer_update_timeout = 60\nconn_timeout = 60\nnode_timeout = 60\n"
    serve(kind, port, f"[pipeline:main]\npipeline = server\n[app:server]\n{server}")
serve("proxy", proxy_port, PROXY).wait()
