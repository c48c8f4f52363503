"""Stands before every route, so that a new one is closed and confined unless it is named here."""

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from docsaga.http.access import Authenticator
from docsaga.http.permissions import OPEN_PATHS
from docsaga.http.problems import answer_error

STATIC = "/static"
"""The console's style sheet and script, which the login page needs."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Authenticator) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, answered = Request(scope), False

        async def send_confined(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            if scope["path"] not in OPEN_PATHS and not scope["path"].startswith(f"{STATIC}/"):
                request.state.caller = await run_in_threadpool(self._access.identify, request)
            await self._app(scope, receive, send_confined)
        except Exception as error:
            response = await answer_error(request, error)
            if answered:
                raise  # The server cuts the connection, so half a download is not taken for a whole one.
            await response(scope, receive, send_confined)
