"""Reads one file from a request's body into a temporary file, a chunk at a time and up to the size limit."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from docsaga.http.problems import ProblemError
from docsaga.participants.intake.naming import document_name
from docsaga.participants.intake.staging import Snapshot, require_size
from docsaga.wiring.disk_space import require_disk_space
from docsaga.wiring.resources import Resources

_FORM_BYTES = 2**16
"""What a form may hold beside its file."""
_SILENCE_SECONDS = 60


def media_type(request: Request) -> str:
    return parse_options_header(request.headers.get("content-type"))[0].decode("latin-1")


@asynccontextmanager
async def received(
    request: Request, resources: Resources, name: str | None, *, other_fields: bool = False
) -> AsyncIterator[Snapshot]:
    """A form names its file itself. Any other body is the file, and needs `name`."""
    max_bytes = resources.settings.convert.max_file_bytes
    is_form = media_type(request) == "multipart/form-data"
    if not is_form and not name:
        raise _malformed("Send the file in a multipart form, or as the body with ?name=<its name>.")
    declared_bytes = int(request.headers.get("content-length", 0))
    with Snapshot(_file_name(name) if name else "The file", max_bytes) as snapshot:
        require_size(snapshot.document_name, declared_bytes - is_form * _FORM_BYTES, max_bytes)
        await run_in_threadpool(require_disk_space, resources.settings, declared_bytes)
        form = _Form(request, snapshot, bool(name), other_fields) if is_form else None
        async for chunk in _chunks(request):
            await run_in_threadpool(form.write if form else snapshot.write, chunk)
        if form:
            form.finish()
        yield snapshot


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    stream = request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(stream, b""), _SILENCE_SECONDS):
            yield chunk
    except TimeoutError:
        raise ProblemError(408, "stalled", f"The upload stalled for {_SILENCE_SECONDS} s. Send it again.") from None
    except ClientDisconnect:
        raise _malformed("The upload was cut off. Send it again.") from None


class _Form:
    """Starlette's own reader would store the whole form before anyone could refuse it."""

    def __init__(self, request: Request, snapshot: Snapshot, is_named: bool, other_fields: bool) -> None:
        self._snapshot, self._is_named, self._other_fields = snapshot, is_named, other_fields
        self._header, self._disposition = bytearray(), b""
        self._in_file = self._has_file = self._ended = False
        self._beside_bytes = 0
        boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
        if not boundary:
            raise _malformed("The form's Content-Type has no boundary. Let the HTTP client set that header.")
        with _explained():
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._add_to_header,
                    "on_header_value": self._add_to_header,
                    "on_header_end": self._end_header,
                    "on_headers_finished": self._start_part,
                    "on_part_data": self._add_to_part,
                    "on_end": self._end,
                },
            )

    def write(self, chunk: bytes) -> None:
        self._beside_bytes += len(chunk)
        with _explained():
            self._parser.write(chunk)
        if self._beside_bytes > _FORM_BYTES:
            raise _malformed(f"The form holds over {_FORM_BYTES:,} bytes that are no file. Give the file a filename.")

    def finish(self) -> None:
        if not self._ended:
            raise _malformed("The form ends too early. Send it again.")
        if not self._has_file:
            raise _malformed("The form holds no file. With curl, attach one as -F file=@report.docx.")

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _end_header(self) -> None:
        if self._header.lower().startswith(b"content-disposition"):
            self._disposition = bytes(self._header)
        self._header.clear()

    def _start_part(self) -> None:
        given = parse_options_header(self._disposition)[1].get(b"filename")
        self._in_file, self._disposition = bool(given), b""
        if not given:
            if not self._other_fields:
                raise _malformed("The form may hold only a file, as in -F file=@report.docx. Options go in the query.")
            return
        if self._has_file:
            raise _malformed("The form holds several files. Send each in a request of its own.")
        self._has_file = True
        if not self._is_named:
            # Browsers and curl write a quotation mark so.
            self._snapshot.document_name = _file_name(given.replace(b"%22", b'"').decode(errors="surrogateescape"))

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        if self._in_file:
            self._beside_bytes -= end - start
            self._snapshot.write(data[start:end])

    def _end(self) -> None:
        self._ended = True


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FormParserError:
        raise _malformed("The body is not the multipart form that its Content-Type announces.") from None


def _file_name(given: str) -> str:
    return document_name(given.replace("\\", "/"))


def _malformed(detail: str) -> ProblemError:
    return ProblemError(400, "malformed", detail)
