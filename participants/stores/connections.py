"""The HTTP connections that a store's threads share."""

import ssl
from contextlib import suppress
from http.cookiejar import DefaultCookiePolicy
from typing import Any

from requests import Session
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPSConnection
from urllib3.connectionpool import HTTPSConnectionPool

POOL_SIZE = 64


class _EarlyReplyConnection(HTTPSConnection):
    """Reads the reply of a server that answers, as with 413, and closes before it has the whole body.

    urllib3 does so over plain HTTP. Over TLS the failed write raises another error, which would hide the reply.
    """

    def request(self, *arguments: Any, **options: Any) -> None:
        with suppress(ssl.SSLEOFError, ssl.SSLZeroReturnError):
            super().request(*arguments, **options)


class _Adapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool = super().get_connection_with_tls_context(*arguments, **options)
        if type(pool) is HTTPSConnectionPool:
            pool.ConnectionCls = _EarlyReplyConnection
        return pool


def pooled_session() -> Session:
    """It never retries, and sends no credentials but those in a request's own headers."""
    session = Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter(pool_maxsize=POOL_SIZE, max_retries=0))
    session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
    # Without this, an entry in ~/.netrc would replace the Authorization header.
    session.auth = lambda request: request
    return session
