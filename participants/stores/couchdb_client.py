"""A Cloudant SDK client that is logged in, never retries, and can be shared by threads."""

import base64
import time
from typing import Any

from ibm_cloud_sdk_core.authenticators import Authenticator
from ibmcloudant import CloudantV1
from requests import Session

from docsaga.participants.errors import UnhealthyError
from docsaga.participants.stores.connections import pooled_session
from docsaga.participants.stores.failures import mute_sdk_loggers
from docsaga.participants.stores.iam import iam_login
from docsaga.participants.stores.login import Login, Token
from docsaga.participants.stores.settings import CouchDbServer

_DEFAULT_SESSION_SECONDS = 600
"""CouchDB's own default, for a cookie that does not say when it expires."""


class _Header(Authenticator):  # type: ignore[misc]
    def __init__(self, name: str, lead: str, login: Login) -> None:
        self._name = name
        self._lead = lead
        self._login = login

    def authenticate(self, req: dict[str, Any]) -> None:
        req["headers"][self._name] = self._lead + self._login.token()

    def validate(self) -> None:
        """The settings have been checked already."""


class CouchDbClient:
    def __init__(self, settings: CouchDbServer, setting: str) -> None:
        mute_sdk_loggers()
        self.settings = settings
        self.setting = setting
        self._options: dict[str, Any] = {
            "timeout": settings.timeout_seconds,
            "verify": settings.ca_file or True,
            "allow_redirects": False,
        }
        session = pooled_session()
        password = settings.password.reveal() if settings.password else ""
        if settings.api_key:
            self.login = iam_login(
                settings.api_key,
                url=settings.iam_url,
                setting=setting,
                ca_file=settings.ca_file,
                timeout_seconds=settings.timeout_seconds,
            )
            header = _Header("Authorization", "Bearer ", self.login)
        elif settings.auth == "basic":
            pair = base64.b64encode(f"{settings.username}:{password}".encode()).decode()
            self.login = Login(lambda: Token(pair, float("inf")))
            header = _Header("Authorization", "Basic ", self.login)
        else:
            self.login = Login(lambda: self._open_session(session, password))
            header = _Header("Cookie", "AuthSession=", self.login)
        self.sdk = CloudantV1(header)
        self.sdk.set_service_url(settings.url.rstrip("/"))
        self.sdk.set_http_client(session)
        self.sdk.set_http_config(self._options)
        # PouchDB would store an attachment still compressed.
        self.sdk.set_enable_gzip_compression(False)

    def _open_session(self, session: Session, password: str) -> Token:
        """The SDK's own login sends `username`, which PouchDB does not read, and hides why a login failed."""
        url = f"{self.settings.url.rstrip('/')}/_session"
        who = f"The service at {self.setting}"
        try:
            response = session.post(url, json={"name": self.settings.username, "password": password}, **self._options)
        except OSError as error:
            message = f"{who} cannot be reached ({type(error).__name__}). Check that it is up, and {self.setting}.url."
            raise UnhealthyError("unreachable", message, acted=False) from None
        status = response.status_code
        for cookie in response.cookies:
            if status == 200 and cookie.name == "AuthSession" and cookie.value:
                seconds = cookie.expires - time.time() if cookie.expires else _DEFAULT_SESSION_SECONDS
                return Token(cookie.value, seconds)
        if status in (401, 403):
            message = f"{who} refused the credentials ({status}). Check {self.setting}.username and password."
            raise UnhealthyError("credentials", message, acted=False)
        message = f"{who} opened no session ({status}). If that lasts, check {self.setting}.url and auth."
        raise UnhealthyError("unavailable", message, acted=False)
