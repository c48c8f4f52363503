"""Runs the HTTP server on a thread, and beside it whatever else this process is to do."""

import re
import socket
import sys
import threading
import time
from contextlib import closing
from urllib.parse import quote

import uvicorn

from docsaga.client.requests import Gateway
from docsaga.errors import CheckFailedError, UsageError
from docsaga.events.logger import log
from docsaga.http.app import build_app
from docsaga.http.connections import MAX_CONNECTIONS, evicting_protocol, raise_open_file_limit
from docsaga.http.context import AppState
from docsaga.http.tokens import TOKEN_FILE, Tokens, load_token
from docsaga.maintenance.retention import Retention
from docsaga.mirror.mirrors import mirrors_for
from docsaga.mirror.watch import keep_current
from docsaga.settings.handler_checks import require_servable
from docsaga.telemetry.instrument import configured_tracing
from docsaga.telemetry.metrics import Metrics
from docsaga.wiring.resources import Resources
from docsaga.wiring.service import Service

_LOOK_SECONDS = 0.5
_GOODBYE_SECONDS = 5


def run_server(resources: Resources, host: str, port: int, *, front_only: bool) -> None:
    """Until `KeyboardInterrupt`, which is also how SIGTERM arrives."""
    settings = resources.settings
    if front_only and settings.broker_url is None:
        raise UsageError("--front-only leaves the work to processes on a broker: set DOCSAGA_BROKER_URL.")
    require_servable(settings, resources.catalog.pipelines.values())
    token = load_token(resources)
    tokens = Tokens(settings, token)
    mirrors = [] if front_only else mirrors_for(resources)
    stopping = threading.Event()
    raise_open_file_limit()
    with closing(_listen(host, port)) as listener:
        resources.wait_for_log()
        shared = AppState(Gateway(resources, resumes_all=True, interactive=False), Metrics(), tokens)
        config = uvicorn.Config(
            build_app(shared),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            http=evicting_protocol(),
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=_GOODBYE_SECONDS,
        )
        server = uvicorn.Server(config)
        serving = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        try:
            _start_work(shared, front_only)
            for mirror in mirrors:
                threading.Thread(target=keep_current, args=(shared.gateway, mirror, stopping), daemon=True).start()
            if not front_only:
                Retention(shared.gateway, stopping).start()
            serving.start()
            _announce(resources, listener, token)
            while serving.is_alive():
                time.sleep(_LOOK_SECONDS)
                # Another command may hold the home for a while. This also raises what stopped the coordinator.
                shared.gateway.dispatcher.serve_if_free()
            raise CheckFailedError("The HTTP server stopped. Start it again, and please report this.")
        except KeyboardInterrupt:
            log.info("stopping")
        finally:
            stopping.set()
            shared.watcher.stopping = server.should_exit = True
            if serving.is_alive():
                serving.join(_GOODBYE_SECONDS + 1)
            shared.gateway.dispatcher.close(settings.drain_seconds)


def _listen(host: str, port: int) -> socket.socket:
    # Anything else would be sent to a name server, with any password that is in it.
    if not re.fullmatch(r"[\w.%-]*|[0-9A-Fa-f:.]+(%[\w.-]+)?", host):
        raise UsageError("--host takes a host name or an IP address, such as 0.0.0.0, without a scheme or a port.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UsageError(f"Cannot listen on {host} port {port}: {cause}. Give another --port or --host.") from None
    # asyncio sets this only on sockets of its own. Without it, a body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _start_work(shared: AppState, front_only: bool) -> None:
    dispatcher, metrics, settings = shared.gateway.dispatcher, shared.metrics, shared.resources.settings
    metrics.watch_log(shared.resources)
    if settings.metrics_address:
        metrics.listen(settings.metrics_address)
    if front_only:
        return
    tracing = configured_tracing()

    def start_workers(service: Service) -> None:
        metrics.watch(service, coordinates=True)
        if tracing:
            tracing.watch(service, coordinates=True)
        for name in service.worker_specs:
            service.start_worker(name)
        if not service.embedded:
            service.listen_for_submissions()

    dispatcher.on_serve.append(start_workers)
    if settings.broker_url:
        dispatcher.join_broker(())
    else:
        dispatcher.serve_if_free()


def _announce(resources: Resources, listener: socket.socket, token: str) -> None:
    host, port = listener.getsockname()[:2]
    shown = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{shown}:{port}/"
    source = "the token setting" if resources.settings.token else str(resources.home / TOKEN_FILE)
    log.info("serving", url=url, token_from=source)
    # Anything but a terminal may be a log file, and no secret goes there.
    if sys.stderr.isatty():
        print(f"\nOpen the console: {url}#token={quote(token, safe='')}\n", file=sys.stderr, flush=True)
