"""An HTTP proxy on loopback that notes each request, and fails those that a test chooses."""

import contextlib
import http.client
import json
import socket
import ssl
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

from tests.servers.process import LOOPBACK, free_port

DROP = "close the connection without passing the request on"
DROP_REPLY = "pass the request on, then close the connection"
CUT_REPLY = "send half of the reply's body"
STALL = "never answer"
STALL_REPLY = "send half of the reply's body, and then nothing"

_HOP_HEADERS = ("connection", "keep-alive", "transfer-encoding", "content-length", "expect")


class Refusal(NamedTuple):
    """An error in the dialect of the client that asked. It quotes the request, credentials and all."""

    status: int
    code: str = "Injected"
    reason: str | None = None
    """CouchDB's, in place of the quotation."""
    retry_after: str | None = None


class Amend(NamedTuple):
    """Pass the request on, and change the reply."""

    status: int | None = None
    headers: dict[str, str] | None = None
    body: bytes | None = None


@dataclass
class Request:
    method: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes
    status: int | None = None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        length = int(self.headers.get("Content-Length", 0))
        if length > self.server.owner.largest_body_bytes:
            self.close_connection = True
            self.reply(413, *_error(Refusal(413, "too_large"), self))
            return
        body = self.rfile.read(length)
        if len(body) < length:  # No server acts on a request that was cut short.
            self.close_connection = True
            return
        self.server.owner.answer(self, Request(self.command, self.path, self.headers, body))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def reply(self, status, headers, body, length=None):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in _HOP_HEADERS:
                self.send_header(name, value)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def finish_request(self, connection, address):
        with contextlib.suppress(OSError):
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            self.connections.add(connection)
            try:
                super().finish_request(connection, address)
            finally:
                self.connections.discard(connection)
                connection.close()


class ThreadServer:
    """An HTTP server in this process; HTTPS if given a certificate. Subclasses give `answer(handler, request)`."""

    largest_body_bytes = float("inf")
    """A larger one is answered with 413 before it is read, as CouchDB does."""

    def __init__(self, certificate=None):
        self.certificate = certificate
        self.port = free_port()
        self.url = f"{'https' if certificate else 'http'}://{LOOPBACK}:{self.port}"
        self._listener = None

    def start(self):
        listener = self._listener = _Listener((LOOPBACK, self.port), _Handler)
        listener.owner, listener.connections = self, set()
        listener.tls = self.certificate and self.certificate.server_context()
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def stop(self):
        """Refuse connections, and cut those that are open."""
        listener, self._listener = self._listener, None
        if listener:
            listener.shutdown()
            listener.server_close()
            for connection in list(listener.connections):
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    close = stop

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class FaultProxy(ThreadServer):
    """Stands before the server at `upstream`. Stopping it is an outage that loses no data."""

    def __init__(self, upstream, certificate=None, gate=None):
        """`gate` is a standing fault: it sees every request that is not failed otherwise."""
        super().__init__(certificate)
        self._port = urlsplit(upstream).port
        self._tls = upstream.startswith("https:") and ssl.create_default_context(cafile=certificate.path)
        self._gate = gate
        self._lock = threading.Lock()
        self.requests = deque(maxlen=100_000)
        self.heal()

    def inject(self, fault, *, when=lambda request: True, times=float("inf")):
        """`fault` is a `Refusal`, an `Amend`, a constant above, or a function of the request that may return one."""
        with self._lock:
            self._fault, self._when, self._times = fault, when, times

    def heal(self):
        self.inject(None, times=0)

    def answer(self, handler, request):
        with self._lock:
            fault = self._fault if self._times and self._when(request) else None
            self._times -= fault is not None
        if callable(fault):
            fault = fault(request)
        fault = fault or (self._gate and self._gate(request))
        noted = Request(request.method, request.path, request.headers, b"")
        self.requests.append(noted)
        if fault in (DROP, DROP_REPLY, CUT_REPLY, STALL, STALL_REPLY):
            handler.close_connection = True
        if isinstance(fault, Refusal):
            noted.status = fault.status
            headers, body = _error(fault, request)
            handler.reply(fault.status, headers + [("Retry-After", fault.retry_after)] * bool(fault.retry_after), body)
        elif isinstance(fault, Amend):
            response, body = self._forward(request)
            noted.status = fault.status or response.status
            headers = {name.lower(): value for name, value in response.getheaders()} | (fault.headers or {})
            handler.reply(noted.status, headers.items(), body if fault.body is None else fault.body)
        elif fault == STALL:
            handler.rfile.read(1)  # Returns when the client gives up.
        elif fault != DROP:
            response, body = self._forward(request)
            noted.status = response.status
            if fault != DROP_REPLY:
                sent = body[: len(body) // 2] if fault in (CUT_REPLY, STALL_REPLY) else body
                handler.reply(response.status, response.getheaders(), sent, response.getheader("Content-Length"))
            if fault == STALL_REPLY:
                handler.rfile.read(1)

    def _forward(self, request):
        if self._tls:
            upstream = http.client.HTTPSConnection(LOOPBACK, self._port, timeout=60, context=self._tls)
        else:
            upstream = http.client.HTTPConnection(LOOPBACK, self._port, timeout=60)
        headers = {name: value for name, value in request.headers.items() if name.lower() not in _HOP_HEADERS}
        with contextlib.closing(upstream):
            upstream.request(request.method, request.path, request.body or None, headers)
            response = upstream.getresponse()
            return response, response.read()


def _error(refusal, request):
    quoted = f"{request.path} {request.headers}"
    if "json" in request.headers.get("Content-Type", "") or "cloudant" in request.headers.get("User-Agent", ""):
        return [("Content-Type", "application/json")], json.dumps(
            {"error": refusal.code, "reason": refusal.reason or quoted}
        ).encode()
    body = f"<Error><Code>{refusal.code}</Code><Message>{escape(quoted)}</Message></Error>"
    return [("Content-Type", "application/xml"), ("x-ms-error-code", refusal.code)], body.encode()
