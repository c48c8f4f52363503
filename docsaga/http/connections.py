"""Keeps connections that send no request from taking the places of those that do."""

import asyncio
import resource
from contextlib import suppress
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_CONNECTIONS = 1000

_HEADER_SECONDS = 20
_OPEN_FILES = 8192


def raise_open_file_limit() -> None:
    """The usual 1,024 would run out before `MAX_CONNECTIONS` do."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def evicting_protocol() -> type[asyncio.Protocol]:
    """For one server. uvicorn's own waits for headers for ever, and counts such a connection toward its limit."""
    idle: dict[Any, asyncio.TimerHandle] = {}
    """Connections that owe a request's headers, the longest waiting first, each with its deadline."""

    class Protocol(HttpToolsProtocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            while idle and len(self.connections) >= MAX_CONNECTIONS:
                next(iter(idle))._evict()
            self._await_headers()

        def on_headers_complete(self) -> None:
            self._stop_awaiting()
            super().on_headers_complete()

        def on_response_complete(self) -> None:
            if not self.pipeline and not self.transport.is_closing():
                self._await_headers()
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._stop_awaiting()
            super().connection_lost(exc)

        def _await_headers(self) -> None:
            self._stop_awaiting()
            idle[self] = self.loop.call_later(_HEADER_SECONDS, self._evict)

        def _stop_awaiting(self) -> None:
            if deadline := idle.pop(self, None):
                deadline.cancel()

        def _evict(self) -> None:
            self._stop_awaiting()
            self.connections.discard(self)
            # Not `abort`: the end of the last response may still be on its way to a slow reader.
            self.transport.close()

    return Protocol
