"""Translates an SDK's exceptions into docsaga's errors.

An SDK's text can hold a signed address or a password. So every message is written here, and takes from the service
only a status and a one-word code.
"""

import logging
import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from urllib3.exceptions import ConnectTimeoutError, ProxyError

from docsaga.participants.errors import MissingError, PermanentError, TransientError, UnhealthyError, WorkError
from docsaga.participants.stores.interface import conflict

_SDK_LOGGERS = ("azure", "msal", "ibm_botocore", "ibm-cloud-sdk-core", "urllib3")

_OUTCOME_BY_STATUS = {
    401: "credentials",
    402: "full",
    403: "credentials",
    404: "no_container",
    407: "unavailable",
    408: "failed",
    413: "too_large",
    429: "throttled",
    502: "unavailable",
    503: "unavailable",
    504: "unavailable",
    507: "full",
}
_OUTCOME_BY_HUNDRED = {3: "unavailable", 4: "rejected"}


class ErrorResponse(NamedTuple):
    """A response that was not a success."""

    status: int
    code: str = ""
    retry_after: str = ""

    def __str__(self) -> str:
        is_word = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,47}", self.code)
        return f"{self.status} {self.code}" if is_word else str(self.status)


class TooLargeError(PermanentError):
    """The service rejected an object for its size."""


def mute_sdk_loggers() -> None:
    """They print signed addresses, tokens and bodies. A level that the program has chosen itself stays."""
    for logger in map(logging.getLogger, _SDK_LOGGERS):
        logger.setLevel(logger.level or logging.CRITICAL + 1)


@dataclass(frozen=True, kw_only=True)
class ErrorTranslator:
    """Makes the errors for one container. Each `_setting` is the full name of a setting to look at."""

    setting: str
    container: str
    container_setting: str
    address_setting: str
    credentials_setting: str
    ca_file: str | None
    response_of: Callable[[Exception], ErrorResponse | None]
    outcome_by_code: Mapping[str, str]
    """The service's codes that mean something other than their status."""

    @contextmanager
    def translating(self, subject: str, *, writes: bool = False) -> Iterator[None]:
        """Turns whatever an SDK raises about `subject` into a `WorkError`, whose traceback leaves the SDK's out."""
        try:
            yield
        except WorkError:
            raise
        except Exception as error:
            if response := self.response_of(error):
                raise self.from_response(response, subject, writes) from None
            raise self._without_response(error, subject, writes) from None

    def is_forbidden(self, error: Exception) -> bool:
        response = self.response_of(error)
        return response is not None and response.status == 403

    def outcome_of(self, response: ErrorResponse) -> str:
        return (
            self.outcome_by_code.get(response.code)
            or _OUTCOME_BY_STATUS.get(response.status)
            or _OUTCOME_BY_HUNDRED.get(response.status // 100, "failed")
        )

    def from_response(self, response: ErrorResponse, subject: str, writes: bool) -> WorkError:
        outcome = self.outcome_of(response)
        # A server, or a gateway in front of it, may fail after it has made the write.
        acted = writes and not 300 <= response.status < 500
        who = f"The service at {self.setting}"
        match outcome:
            case "missing":
                return MissingError(outcome, f"{subject} is not in {self.container} of {self.setting}.", False)
            case "conflict":
                return conflict(subject)
            case "too_large":
                message = f"{who} rejected {subject} as too large ({response}). Raise its limit, or use another store."
                return TooLargeError(outcome, message, acted)
            case "rejected":
                message = f"{who} rejected {subject} ({response}). Look up that code, fix the cause, then retry."
                return PermanentError(outcome, message, acted)
            case "failed":
                return TransientError(outcome, f"{who} failed on {subject} ({response}).", acted)
            case "credentials":
                message = (
                    f"{who} rejected the credentials ({response}). "
                    f"Check {self.credentials_setting}, and its rights to {self.container}."
                )
            case "locked":
                message = (
                    f"{who} has locked the account after too many failed logins ({response}), for five minutes by "
                    "default. The password here may be right: look for a client that has a wrong one."
                )
            case "no_container":
                message = (
                    f"{who} does not have {self.container} ({response}). Create it, or check {self.container_setting}."
                )
            case "throttled":
                message = f"{who} is limiting requests ({response}). If that lasts, raise its capacity."
            case "full":
                message = f"{who} is full ({response}). Free some space, or raise its quota."
            case _:
                message = f"{who} is not available ({response}). If that lasts, check {self.address_setting}."
        return UnhealthyError(outcome, message, acted)

    def forbidden(self, response: ErrorResponse, subject: str) -> PermanentError:
        message = (
            f"The service at {self.setting} denies access to {subject} ({response}), though the credentials work. "
            f"Check the policies of {self.container} and any hold on that object, then retry."
        )
        return PermanentError("forbidden", message, acted=False)

    def retained(self, what: str, remedy: str) -> str:
        """The sentence that `Store.delete` returns. It names no key, so a document's warnings are all the same."""
        return f"In {self.container} of {self.setting}, the service keeps {what}. {remedy}."

    def damaged(self, subject: str) -> TransientError:
        return TransientError("damaged", f"The service at {self.setting} did not store {subject} as it was sent.")

    def _without_response(self, error: Exception, subject: str, writes: bool) -> WorkError:
        causes = _causes(error)
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes) or (
            self.ca_file and not Path(self.ca_file).is_file()
        ):
            message = (
                f"The certificate of the service at {self.setting} could not be verified. "
                f"Check {self.address_setting} and {self.setting}.ca_file."
            )
            return UnhealthyError("unreachable", message, acted=False)
        # urllib3 makes a closed port and an unknown host subclasses of ConnectTimeoutError.
        if any(isinstance(cause, ConnectTimeoutError | ProxyError) for cause in causes):
            message = (
                f"The service at {self.setting} cannot be reached. Check that it is up, and {self.address_setting}."
            )
            return UnhealthyError("unreachable", message, acted=False)
        what = "timed out" if any(isinstance(cause, TimeoutError) for cause in causes) else "did not finish"
        message = f"The request to {self.setting} for {subject} {what} ({type(error).__name__})."
        return TransientError("interrupted", message, writes)

    @contextmanager
    def as_unhealthy(self) -> Iterator[None]:
        """For a health check: any error in it means that the service is unhealthy, and fails no document."""
        try:
            yield
        except UnhealthyError:
            raise
        except WorkError as error:
            raise UnhealthyError("unavailable", f"{error.message} Check {self.address_setting}.", False) from None


def _causes(error: BaseException) -> list[BaseException]:
    """The error and all that it wraps."""
    found = [error]
    for cause in found:
        for inner in (cause.__cause__, cause.__context__, getattr(cause, "inner_exception", None), *cause.args):
            # One of ours is an earlier failure, which the caller was handling.
            if isinstance(inner, BaseException) and not isinstance(inner, WorkError) and inner not in found:
                found.append(inner)
    return found
