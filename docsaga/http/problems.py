"""Every error is one problem: RFC 9457 JSON for a program, and a page for a browser."""

import errno
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from msgspec import Struct, json
from starlette.exceptions import HTTPException

from docsaga.errors import RequestError
from docsaga.events.faults import describe
from docsaga.events.log.codec import UnreadableError
from docsaga.events.log.database import LogError
from docsaga.events.logger import log
from docsaga.http.console.templates import page
from docsaga.participants.errors import WorkError

PROBLEM_TYPE = "application/problem+json"

_STATUS_BY_CODE = {"too_large": 413, "full": 507}
_STATUS_BY_REFUSAL = {
    "not_approved": 403,
    "unknown": 404,
    "no_markdown": 404,
    "unknown_picture": 404,
    "no_chunks": 404,
    "erased": 410,
    "gone": 410,
    "internal": 500,
}
_MAX_FAULTS_NAMED = 3


class ProblemDetails(Struct, frozen=True):
    """`code` is for programs, and `detail` says what happened and what to do."""

    title: str
    status: int
    code: str
    detail: str


class ProblemError(Exception):
    def __init__(self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.details = ProblemDetails(HTTPStatus(status).phrase, status, code, detail)
        self.headers = headers or {}


def wants_page(request: Request) -> bool:
    """Some HTTP libraries ask for HTML by default, so the API answers with it only to a link of the console."""
    is_signed_in = "cookie" in request.headers and "authorization" not in request.headers
    is_api = request.scope["path"].startswith("/api/")
    return "text/html" in request.headers.get("accept", "") and (is_signed_in or not is_api)


async def answer_error(request: Request, error: Exception) -> Response:
    problem = _as_problem(request, error)
    details, headers = problem.details, dict(problem.headers)
    if details.status == 503:
        headers["Retry-After"] = "5"
    if request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers:
        # To keep the connection, the server would have to read the rest of a body that it has refused.
        headers["Connection"] = "close"
    if not wants_page(request):
        return Response(json.encode(details), details.status, headers, PROBLEM_TYPE)
    token = request.state.caller.token if hasattr(request.state, "caller") else None
    response = page("login.html" if details.status == 401 else "problem.html", token, problem=details)
    response.status_code = details.status
    response.headers.update(headers)
    return response


def _as_problem(request: Request, error: Exception) -> ProblemError:
    match error:
        case ProblemError():
            return error
        case RequestError():
            code = "deleted" if error.code == "erased" else error.code
            return ProblemError(_STATUS_BY_REFUSAL.get(error.code, 409), code, str(error))
        case UnreadableError():
            return ProblemError(409, "unreadable_log", str(error))
        case WorkError():
            status = _STATUS_BY_CODE.get(error.code, 503 if error.kind == "transient" else 422)
            return ProblemError(status, error.code, error.message)
        case LogError():
            return ProblemError(503, "log_unavailable", str(error))
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return ProblemError(507, "full", "The folder for temporary files is full. Free space, or set TMPDIR.")
        case RequestValidationError():
            faults = (f"{fault['loc'][1]}: {fault['msg']}." for fault in error.errors()[:_MAX_FAULTS_NAMED])
            return ProblemError(422, "malformed", " ".join(faults))
        case HTTPException():
            detail = f"There is no {request.method} {request.scope['path'][:200]!r} here. /docs lists the routes."
            return ProblemError(error.status_code, "no_route", detail, error.headers)
    detail = f"docsaga failed on this request ({describe(error)}). Please report this."
    log.error(detail, method=request.method, path=request.scope["path"])
    return ProblemError(500, "internal", detail)
