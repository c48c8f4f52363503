"""Puts a submitted file into the working store, and makes the request that refers to it."""

import codecs
import io
import re
import tempfile
from typing import IO, Any, NamedTuple, Protocol

import msgspec

from docsaga.events.plans import Plan
from docsaga.events.requests import Submit
from docsaga.events.submissions import Options
from docsaga.events.values import Document, ReplyAddress
from docsaga.participants.convert.formats import content_type
from docsaga.participants.errors import RefusedError, UnhealthyError
from docsaga.participants.intake.naming import digest, document_id
from docsaga.participants.stores.working import WorkingStore, measure

_IN_MEMORY_BYTES = 4 * 2**20


class Catalog(Protocol):
    """The plans that the settings define."""

    def plan(self, options: Options) -> Plan:
        """Raises `PermanentError` for a pipeline or a destination that is not configured."""

    def takes_json(self, pipeline: str) -> bool: ...

    def check_input(self, pipeline: str, source: IO[bytes]) -> None:
        """Raises `RefusedError` for what the pipeline cannot take."""

    def plans_for_retry(self, *, bulk: bool) -> dict[str, Plan]: ...


class Sender(NamedTuple):
    request_id: str
    anonymous: bool = False
    reply_to: ReplyAddress | None = None
    traceparent: str | None = None


def valid_traceparent(header: str) -> str | None:
    return header if re.fullmatch(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}", header) else None


class Snapshot(io.RawIOBase):
    """Takes a file in, up to a limit. What is stored is this copy, which cannot change as the file itself may."""

    def __init__(self, name: str, most_bytes: int) -> None:
        self.file: IO[bytes] = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self.document_name = name
        self._most_bytes = most_bytes

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        require_size(self.document_name, self.file.tell() + len(data), self._most_bytes)
        try:
            return self.file.write(data)
        except OSError as error:
            message = f"The folder for temporary files cannot be written: {error.strerror}. Free space, or set TMPDIR."
            raise UnhealthyError("full", message, acted=False) from None

    def close(self) -> None:
        self.file.close()


def require_size(name: str, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        message = f"{name} is larger than the limit of {most_bytes:,} bytes. Split it, or raise convert.max_file_bytes."
        raise RefusedError("too_large", message, acted=False)


def require_unchanged(name: str, sha256: str, expected: str) -> None:
    if sha256 != expected:
        raise RefusedError("changed", f"{name} changed while it was being submitted. Submit it again.", acted=False)


def json_input(pipeline: str, value: Any) -> tuple[str, bytes]:
    """A JSON value as a named file. Equal values give equal bytes, and so one id."""
    return f"{pipeline}.json", msgspec.json.encode(value, order="sorted")


def admit(catalog: Catalog, pipeline: str, name: str, source: IO[bytes]) -> tuple[str, IO[bytes]]:
    """Checks a submission, and gives what to stage: a JSON input is the same whether it came as a file or a value."""
    catalog.check_input(pipeline, source)
    if not catalog.takes_json(pipeline):
        return name, source
    name, content = json_input(pipeline, msgspec.json.decode(source.read().removeprefix(codecs.BOM_UTF8)))
    return name, io.BytesIO(content)


def stage(
    working: WorkingStore,
    source: IO[bytes],
    name: str,
    options: Options,
    plan: Plan,
    sender: Sender,
    *,
    record_id: str | None = None,
    sha256: str | None = None,
) -> Submit:
    """`source` must not change meanwhile. The same request always stores the same key, so a repeat leaves no litter."""
    expected, (sha256, _) = sha256, measure(source)
    require_unchanged(name, sha256, expected or sha256)
    saga_id = options.id or document_id(name, sha256, options.pipeline)
    # With the content in it, an id that a client uses again for another file is not taken for a repeat.
    request_id = f"{sender.request_id}#{sha256[:8]}"
    submission = digest(request_id, sha256)
    original = working.keep(saga_id, submission, source, name=name, content_type=content_type(source))
    return Submit(
        saga_id=saga_id,
        request_id=request_id,
        anonymous=sender.anonymous,
        reply_to=sender.reply_to,
        document=Document(name, options.pipeline, submission, original, record_id, working.assumed_location),
        plan=plan,
        source=options.source,
        traceparent=sender.traceparent,
    )
