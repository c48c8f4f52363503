"""Who may come in: whoever has the token, or a session cookie that was given for it."""

import hmac
import os
import re
import secrets
import tempfile
import time
from contextlib import suppress

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from docsaga.errors import UsageError
from docsaga.events.log.database import Database
from docsaga.events.log.sessions import end_session, has_ended
from docsaga.http.problems import ProblemError
from docsaga.http.watching import Session
from docsaga.wiring.resources import Resources

TOKEN_FILE = "token"

_SESSION_SECONDS = 7 * 86400
_READS = ("GET", "HEAD")


def load_token(resources: Resources) -> str:
    if resources.settings.token:
        token, source = resources.settings.token.reveal(), "DOCSAGA_TOKEN, or token in the settings,"
    else:
        path = resources.home / TOKEN_FILE
        if not path.exists():
            # Linked into place whole, with mode 0600, so two servers that start together agree on one.
            with tempfile.NamedTemporaryFile(dir=resources.home, buffering=0) as draft, suppress(FileExistsError):
                draft.write(f"{secrets.token_urlsafe(32)}\n".encode())
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        token, source = path.read_text("utf-8-sig", errors="replace"), str(path)
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise UsageError(f"{source} must hold a token of ASCII letters, digits and signs, with no spaces.")
    return token


class Access:
    def __init__(self, token: str, database: Database) -> None:
        self._token, self._database = token, database
        # Cookies do not tell ports apart, so two servers on one machine need two names.
        self._cookie = f"docsaga-{self._signature('name')[:8]}"

    async def require(self, request: Request) -> None:
        """Leaves the session in `request.state`, for a response that must not outlast it."""
        request.state.session = None
        if self.has_token(request):
            return
        session = request.state.session = self._session(request)
        if session is None or await run_in_threadpool(has_ended, self._database, session.id):
            detail = "This needs the server's token, as `Authorization: Bearer <token>`."
            detail += f" That is DOCSAGA_TOKEN if it is set, and otherwise the file `{TOKEN_FILE}` in the home."
            raise ProblemError(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        if request.method not in _READS and not _is_same_origin(request):
            detail = "A change that relies on the session cookie must come from the console's own pages."
            raise ProblemError(403, "cross_site", f"{detail} From anywhere else, send the token.")

    def has_token(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self._token.encode())

    def open_session(self, request: Request) -> Response:
        """The cookie is not the token, and it lapses. A new token ends every session."""
        if not self.has_token(request):
            raise ProblemError(403, "unauthorized", "A session is opened with the token, not with another session.")
        response, signed = Response(status_code=204), f"{int(time.time() + _SESSION_SECONDS)}.{secrets.token_hex(16)}"
        secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        value = f"{signed}.{self._signature(signed)}"
        response.set_cookie(self._cookie, value, _SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
        return response

    def close_session(self, request: Request) -> Response:
        """The log notes it, so that a copy of the cookie is refused too, by every front."""
        if session := self._session(request):
            end_session(self._database, session.id, session.ends_at)
        response = Response(status_code=204)
        response.delete_cookie(self._cookie)
        return response

    def _session(self, request: Request) -> Session | None:
        """Of a cookie that was signed with this token and has not lapsed."""
        signed, _, signature = request.cookies.get(self._cookie, "").rpartition(".")
        ends_at, _, session_id = signed.partition(".")
        is_ours = hmac.compare_digest(signature.encode(), self._signature(signed).encode())
        return Session(session_id, int(ends_at)) if is_ours and session_id and int(ends_at) > time.time() else None

    def _signature(self, text: str) -> str:
        return hmac.new(self._token.encode(), text.encode(), "sha256").hexdigest()


def _is_same_origin(request: Request) -> bool:
    """SameSite is not enough: another port of localhost is the same site."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    # Browsers leave that header out over plain HTTP to another machine.
    host = request.headers.get("host")
    return request.headers.get("origin") in (f"http://{host}", f"https://{host}")
