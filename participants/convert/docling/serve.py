"""The reader `docling-serve`: Docling on the server that the settings name, through Docling's own client.

Nothing here watches the time or a cancel, since both end this process.
"""

from contextlib import suppress
from http import HTTPStatus
from typing import IO

from docling.datamodel.base_models import ConversionStatus, FailureCategory, OutputFormat
from docling.datamodel.document import ConversionResult
from docling.datamodel.service.options import ConvertDocumentsOptions
from docling.datamodel.service.targets import InBodyTarget
from docling.service_client import DoclingServiceClient, StatusWatcherKind, exceptions
from pydantic import ValidationError

from docsaga.participants.convert.context import FileContext, ReadResult
from docsaga.participants.convert.docling.checks import checked_stream, result_blocks, unreadable
from docsaga.participants.convert.input_errors import InputError
from docsaga.participants.convert.readers import DOCLING_SERVE
from docsaga.participants.convert.settings import DoclingServeSettings
from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError, WorkError

POLL_SECONDS = 0.25
"""For a server that answers at once instead of waiting for the task to change."""
DEFAULT_OPTIONS = {"pipeline": "standard"}
"""docling-serve 1.38 fails on every file unless the request names a pipeline."""
OWN_OPTIONS = {"to_formats": [OutputFormat.JSON], "image_export_mode": "embedded"}
"""The writer needs the document itself, with its pictures in it."""


def request_options(server: DoclingServeSettings) -> ConvertDocumentsOptions:
    # Docling ignores an option that it does not know, so a misspelt one would go unnoticed.
    wrong = [name for name in server.options if name not in ConvertDocumentsOptions.model_fields or name in OWN_OPTIONS]
    try:
        options = ConvertDocumentsOptions.model_validate(DEFAULT_OPTIONS | server.options | OWN_OPTIONS)
    except ValidationError as error:
        wrong += [str(each["loc"][0]) if each["loc"] else "their combination" for each in error.errors()]
    if wrong:
        message = (
            f"convert.docling_serve.options has what cannot be sent to the server: {', '.join(sorted(set(wrong)))}."
        )
        raise UnhealthyError("bad_settings", f"{message} See docling-serve's options for a conversion.", acted=False)
    return options


def read_on_server(source: IO[bytes], context: FileContext) -> ReadResult:
    server = context.settings.docling_serve
    assert server is not None  # The settings are refused without one.
    context.notices.depends_on(DOCLING_SERVE)
    stream = checked_stream(source, context)
    client = DoclingServiceClient(
        server.url,
        server.api_key.reveal() if server.api_key else "",
        request_options(server),
        status_watcher=StatusWatcherKind.POLLING,
        poll_client_interval=POLL_SECONDS,
        job_timeout=2 * context.settings.timeout_seconds,
        http_retries=1,
    )
    with client:
        try:
            result = client.submit(stream, target=InBodyTarget()).result()
        except (exceptions.DoclingServiceClientError, ValidationError) as error:
            raise _explained(error, server.url, context) from None
        version = ""
        with suppress(exceptions.DoclingServiceClientError, ValueError):  # A server may keep it to itself.
            version = str(client.version().get("docling-serve", ""))[:40]
    assert isinstance(result, ConversionResult)  # That is what a result in the body is.
    if result.status not in (ConversionStatus.SUCCESS, ConversionStatus.PARTIAL_SUCCESS):
        if any(each.category == FailureCategory.POLICY and "exceed" in each.error_message for each in result.errors):
            raise _too_large(server.url)
        raise _failure([each.category for each in result.errors], server.url, context)
    return result_blocks(result, source, context), f"docling-serve {version}".strip()


def _too_large(url: str) -> InputError:
    return InputError("too_large", f"exceeds a limit of docling-serve at {url}. Split it, or raise the server's limit.")


def _failure(causes: list[FailureCategory], url: str, context: FileContext) -> WorkError | InputError:
    if causes and all(each in (FailureCategory.BACKEND_FAILURE, FailureCategory.POLICY) for each in causes):
        return unreadable(context)
    message = f"docling-serve at {url} failed on {context.name}. Its own log says why."
    return TransientError("docling_serve_failed", message, acted=False)


def _explained(error: Exception, url: str, context: FileContext) -> WorkError | InputError:
    """The server's own words are left out, since they may quote the file."""
    status = error.status_code if isinstance(error, exceptions.ServiceError) else None
    who = f"docling-serve at {url}"
    if isinstance(error, exceptions.TaskExecutionError):
        return _failure([error.failure.category] if error.failure else [], url, context)
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return _too_large(url)
    if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
        message = f"{who} refused {context.name} (HTTP {status}). Check convert.docling_serve.options, then retry."
        return PermanentError("docling_serve_failed", message, acted=False)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        message = f"{who} refused the key (HTTP {status}). Check convert.docling_serve.api_key."
    elif isinstance(error, exceptions.TaskNotFoundError | exceptions.ResultExpiredError):
        message = f"{who} has lost a task, as it does when it restarts. The file will be sent again."
    elif isinstance(error, ValidationError | exceptions.ResponseSchemaMismatchError):
        message = (
            f"{who} gave an answer that its client does not know. Check convert.docling_serve.url and its version."
        )
    else:
        cause = f"answers with HTTP {status}" if status else "cannot be reached"
        message = f"{who} {cause}. Start it, or check convert.docling_serve.url."
    return UnhealthyError("unavailable", message, acted=False)
