"""A Cloudant SDK client that is logged in, never retries, and can be shared by threads."""

import base64
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ibm_cloud_sdk_core import ApiException
from ibm_cloud_sdk_core.authenticators import Authenticator
from ibmcloudant import CloudantV1
from requests import Response, Session

from docsaga.participants.errors import UnhealthyError
from docsaga.participants.stores.connections import pooled_session
from docsaga.participants.stores.iam import iam_login
from docsaga.participants.stores.login import Login, Token
from docsaga.participants.stores.sending import RequestSender
from docsaga.participants.stores.settings import CouchDbServer
from docsaga.participants.stores.silence import SilenceDetector
from docsaga.participants.stores.translation import ErrorResponse, ErrorTranslator, mute_sdk_loggers

_DEFAULT_SESSION_SECONDS = 600
"""CouchDB's own default, for a cookie that does not say when it expires."""
_LOCKOUT_SECONDS = 300
"""CouchDB locks an account, for every client at this address, after five wrong passwords within this time."""
_OUTCOME_BY_CODE = {"not_found": "missing", "conflict": "conflict", "account_locked": "locked", "enospc": "full"}
# CouchDB's error names are too broad to tell these apart.
_CODE_BY_REASON = {
    "Database does not exist.": "no_database",
    "no_db_file": "no_database",
    "Name or password is incorrect.": "wrong_password",
    "Account is temporarily locked due to multiple authentication failures": "account_locked",
}

_rejected_at: dict[tuple[object, ...], float] = {}
"""When a server last rejected a user and password. All the clients of a process share it."""


class _Header(Authenticator):  # type: ignore[misc]
    def __init__(self, name: str, value: Callable[[], str]) -> None:
        self._name = name
        self._value = value

    def authenticate(self, req: dict[str, Any]) -> None:
        req["headers"][self._name] = self._value()

    def validate(self) -> None:
        """The settings have been checked already."""


class CouchDbClient:
    def __init__(self, settings: CouchDbServer, setting: str) -> None:
        mute_sdk_loggers()
        self._settings = settings
        self._setting = setting
        self._options: dict[str, Any] = {
            "timeout": settings.timeout_seconds,
            "verify": settings.ca_file or True,
            "allow_redirects": False,
        }
        self._account = (settings.url.rstrip("/"), settings.username, settings.password)
        self._login: Login | None = None
        self._silence = SilenceDetector(setting, settings.timeout_seconds)
        session = pooled_session()
        session.hooks["response"].append(self._note_wrong_password)
        if settings.api_key:
            login = self._login = iam_login(
                settings.api_key,
                url=settings.iam_url,
                setting=setting,
                ca_file=settings.ca_file,
                timeout_seconds=settings.timeout_seconds,
            )
            header = _Header("Authorization", lambda: f"Bearer {login.token()}")
        elif settings.auth == "basic":
            header = _Header("Authorization", self._basic)
        else:
            login = self._login = Login(lambda: self._open_session(session))
            header = _Header("Cookie", lambda: f"AuthSession={login.token()}")
        self.sdk = CloudantV1(header)
        self.sdk.set_service_url(settings.url.rstrip("/"))
        self.sdk.set_http_client(session)
        self.sdk.set_http_config(self._options)
        # PouchDB would store an attachment still compressed.
        self.sdk.set_enable_gzip_compression(False)

    def sender(self, database: str, database_setting: str) -> RequestSender:
        """For the requests to one database. `database_setting` is the key that names it in this client's table."""
        table = self._setting
        translator = ErrorTranslator(
            setting=table,
            container=f"the database {database}",
            container_setting=f"{table}.{database_setting}",
            address_setting=f"{table}.url",
            credentials_setting=f"{table}.{'api_key' if self._settings.api_key else 'username and password'}",
            ca_file=self._settings.ca_file,
            response_of=lambda error: _parse_error(error.http_response) if isinstance(error, ApiException) else None,
            outcome_by_code=_OUTCOME_BY_CODE,
        )
        return RequestSender(translator, self._login, self._silence)

    def _password(self) -> str:
        """Withholds a password that was just rejected, so that health checks do not lock the account."""
        if 0 <= time.time() - _rejected_at.get(self._account, 0) < _LOCKOUT_SECONDS:
            raise self._wrong_password()
        return self._settings.password.reveal() if self._settings.password else ""

    def _note_wrong_password(self, response: Response, **_: object) -> None:
        if response.status_code == 401 and _parse_error(response).code == "wrong_password":
            _rejected_at[self._account] = time.time()

    def _wrong_password(self) -> UnhealthyError:
        message = (
            f"The service at {self._setting} rejected the credentials (401). Check {self._setting}.username and "
            "password. They are tried again every five minutes, and at a restart."
        )
        return UnhealthyError("credentials", message, acted=False)

    def _basic(self) -> str:
        return "Basic " + base64.b64encode(f"{self._settings.username}:{self._password()}".encode()).decode()

    def _open_session(self, session: Session) -> Token:
        """The SDK's own login sends `username`, which PouchDB does not read, and hides why a login failed."""
        url = f"{self._settings.url.rstrip('/')}/_session"
        who = f"The service at {self._setting}"
        login = {"name": self._settings.username, "password": self._password()}
        try:
            response = session.post(url, json=login, **self._options)
        except OSError as error:
            message = f"{who} cannot be reached ({type(error).__name__}). Check that it is up, and {self._setting}.url."
            raise UnhealthyError("unreachable", message, acted=False) from None
        status = response.status_code
        for cookie in response.cookies:
            if status == 200 and cookie.name == "AuthSession" and cookie.value:
                seconds = cookie.expires - time.time() if cookie.expires else _DEFAULT_SESSION_SECONDS
                return Token(cookie.value, seconds)
        code = _parse_error(response).code
        if code == "wrong_password":
            raise self._wrong_password()
        if status == 429 or code == "account_locked":  # Handled as for any other request.
            raise ApiException(status, http_response=response)
        if status in (401, 403):
            message = f"{who} rejected the credentials ({status}). Check {self._setting}.username and password."
            raise UnhealthyError("credentials", message, acted=False)
        message = f"{who} did not start a session ({status}). If that lasts, check {self._setting}.url and auth."
        raise UnhealthyError("unavailable", message, acted=False)


def _parse_error(response: Response) -> ErrorResponse:
    code = ""
    with suppress(ValueError, AttributeError):
        body = response.json()
        code = _CODE_BY_REASON.get(str(body.get("reason"))) or str(body.get("error", ""))
        # A full disk is a 500 that quotes the system's error.
        if response.status_code == 500 and "enospc" in response.text:
            code = "enospc"
    return ErrorResponse(response.status_code, code, response.headers.get("Retry-After", ""))
