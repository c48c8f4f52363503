"""Who is asking: whoever has a token, or a session cookie that was given for one."""

import hmac
import re
import secrets
import time
from typing import NamedTuple

from fastapi import Request, Response

from docsaga.events.log.reading import LogReader
from docsaga.events.log.sessions import end_session, has_ended
from docsaga.events.log.tables import LOG_ID
from docsaga.http.problems import ProblemError
from docsaga.http.tokens import TOKEN_FILE, Token, Tokens
from docsaga.participants.intake.naming import digest

_SESSION_SECONDS = 7 * 86400
_READS = ("GET", "HEAD")


class Session(NamedTuple):
    id: str
    ends_at: int


class Caller(NamedTuple):
    token: Token
    session: Session | None = None


class Authenticator:
    def __init__(self, tokens: Tokens, reader: LogReader) -> None:
        self._tokens, self._database = tokens, reader.database
        # Cookies do not tell ports apart, so two systems on one machine need two names.
        self._cookie = f"docsaga-{digest(reader.property(LOG_ID))[:8]}"

    def identify(self, request: Request) -> Caller:
        tokens = self._tokens.current()
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        for token in tokens if scheme.lower() == "bearer" else ():
            if hmac.compare_digest(given.strip().encode(), token.secret.reveal().encode()):
                return Caller(token)
        caller = self._signed_in(request, tokens)
        if caller is None or self.has_lapsed(caller):
            detail = "This needs a token, as `Authorization: Bearer <token>`. The server's own is DOCSAGA_TOKEN"
            detail += f" if that is set, and otherwise the file `{TOKEN_FILE}` in the home."
            raise ProblemError(401, "unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        if request.method not in _READS and not _is_same_origin(request):
            detail = "A change that relies on the session cookie must come from the console's own pages."
            raise ProblemError(403, "cross_site", f"{detail} From anywhere else, send the token.")
        return caller

    def has_lapsed(self, caller: Caller) -> bool:
        """Whether its token has been removed or changed, or its session has ended."""
        if caller.token not in self._tokens.current():
            return True
        session = caller.session
        return session is not None and (session.ends_at <= time.time() or has_ended(self._database, session.id))

    def open_session(self, request: Request) -> Response:
        """The cookie is not the token, and it lapses."""
        token, session = request.state.caller
        if session:
            raise ProblemError(403, "unauthorized", "A session is opened with a token, not with another session.")
        response, signed = Response(status_code=204), f"{int(time.time() + _SESSION_SECONDS)}.{secrets.token_hex(16)}"
        secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        value = f"{signed}.{_signature(token, signed)}"
        response.set_cookie(self._cookie, value, _SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
        return response

    def close_session(self, request: Request) -> Response:
        """The log notes it, so that a copy of the cookie is refused too, by every front."""
        if (caller := self._signed_in(request, self._tokens.current())) and caller.session:
            end_session(self._database, *caller.session)
        response = Response(status_code=204)
        response.delete_cookie(self._cookie)
        return response

    def _signed_in(self, request: Request, tokens: list[Token]) -> Caller | None:
        signed, _, signature = request.cookies.get(self._cookie, "").rpartition(".")
        # Whoever has a token can sign any text with it.
        if session := re.fullmatch(r"([0-9]{1,12})\.([0-9a-f]{32})", signed):
            for token in tokens:
                if hmac.compare_digest(signature.encode(), _signature(token, signed).encode()):
                    return Caller(token, Session(session[2], int(session[1])))
        return None


def _signature(token: Token, text: str) -> str:
    """It covers the token's whole table, so any change of that ends its sessions."""
    message = repr((token.name, token.role, token.sources, text))
    return hmac.new(token.secret.reveal().encode(), message.encode(), "sha256").hexdigest()


def _is_same_origin(request: Request) -> bool:
    """SameSite is not enough: another port of localhost is the same site."""
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    # Browsers leave that header out over plain HTTP to another machine.
    host = request.headers.get("host")
    return request.headers.get("origin") in (f"http://{host}", f"https://{host}")
