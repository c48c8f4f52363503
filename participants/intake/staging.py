"""Turns what a client asks for into a request, and stores any file that comes with it. Every interface uses this."""

import codecs
import io
import re
import tempfile
import time
from contextlib import suppress
from typing import IO, Any, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from docsaga.events.plans import Plan, Webhook
from docsaga.events.requests import Cancel, Delete, Reconvert, Request, RetryRun, Signal, Submit
from docsaga.events.submissions import (
    CancelDocument,
    Change,
    DeleteDocument,
    Options,
    ReconvertDocument,
    RetryDocument,
    SignalDocument,
)
from docsaga.events.values import Document, Mirrored, ReplyAddress, document_of
from docsaga.participants.convert.formats import content_type
from docsaga.participants.errors import RefusedError, UnhealthyError, WorkError
from docsaga.participants.intake.naming import digest, document_id
from docsaga.participants.intake.signals import unstored_signal
from docsaga.participants.stores.digests import measure
from docsaga.participants.stores.working import WorkingStore

_IN_MEMORY_BYTES = 4 * 2**20


class Catalog(Protocol):
    """The plans that the settings define."""

    webhooks: tuple[Webhook, ...] | None

    def plan(self, options: Options) -> Plan:
        """Raises `PermanentError` for a pipeline or a destination that is not configured."""

    def takes_json(self, pipeline: str) -> bool: ...

    def check_input(self, pipeline: str, source: IO[bytes]) -> None:
        """Raises `RefusedError` for what the pipeline cannot take."""

    def todays_plans(self, *, bulk: bool) -> dict[str, Plan]: ...


class Sender(NamedTuple):
    request_id: str
    anonymous: bool = False
    reply_to: ReplyAddress | None = None
    traceparent: str | None = None
    actor: str | None = None


def valid_traceparent(header: str) -> str | None:
    return header if re.fullmatch(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}", header) else None


class Snapshot(io.RawIOBase):
    """Takes a file in, up to a limit. What is stored is this copy, which cannot change as the file itself may."""

    def __init__(self, name: str, max_bytes: int) -> None:
        self.file: IO[bytes] = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self.document_name = name
        self._max_bytes = max_bytes

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        require_size(self.document_name, self.file.tell() + len(data), self._max_bytes)
        try:
            return self.file.write(data)
        except OSError as error:
            message = f"The folder for temporary files cannot be written: {error.strerror}. Free space, or set TMPDIR."
            raise UnhealthyError("full", message, acted=False) from None

    def truncate(self, size: int | None = 0) -> int:
        """Empties it, for another attempt."""
        self.file.seek(0)
        return self.file.truncate(0)

    def close(self) -> None:
        self.file.close()


def require_size(name: str, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        message = f"{name} is larger than the limit of {max_bytes:,} bytes. Split it, or raise convert.max_file_bytes."
        raise RefusedError("too_large", message, acted=False)


def require_unchanged(name: str, sha256: str, expected: str) -> None:
    if sha256 != expected:
        raise RefusedError("changed", f"{name} changed while it was being submitted. Submit it again.", acted=False)


def json_input(pipeline: str, value: Any) -> tuple[str, bytes]:
    """A JSON value as a named file. Equal values give equal bytes, and so one id."""
    return f"{pipeline}.json", msgspec.json.encode(value, order="sorted")


class Stager:
    def __init__(self, working: WorkingStore, catalog: Catalog) -> None:
        self._working, self._catalog = working, catalog

    def submission(
        self,
        source: IO[bytes],
        name: str,
        options: Options,
        sender: Sender,
        *,
        plan: Plan | None = None,
        record_id: str | None = None,
        sha256: str | None = None,
        mirrored: Mirrored | None = None,
        owner: str | None = None,
    ) -> Submit:
        """`source` must not change meanwhile. The same request always stores the same key, so a repeat leaves nothing.

        `plan` is for destinations that are not configured, and `sha256` is what the file had when it was first read.
        """
        plan = plan or self._catalog.plan(options)
        self._catalog.check_input(options.pipeline, source)
        if self._catalog.takes_json(options.pipeline):
            # A JSON input is the same whether it came as a file or as a value.
            source.seek(0)
            name, content = json_input(
                options.pipeline, msgspec.json.decode(source.read().removeprefix(codecs.BOM_UTF8))
            )
            source = io.BytesIO(content)
        expected, (sha256, _) = sha256, measure(source)
        require_unchanged(name, sha256, expected or sha256)
        saga_id = options.id or document_id(name, sha256, options.pipeline, owner)
        request_id, submission = self._ids(sender, sha256)
        original = self._working.keep(saga_id, submission, source, name=name, content_type=content_type(source, name))
        return Submit(
            saga_id=saga_id,
            request_id=request_id,
            anonymous=sender.anonymous,
            reply_to=sender.reply_to,
            webhooks=self._catalog.webhooks,
            actor=sender.actor,
            asked_at=time.time(),
            document=Document(
                name,
                options.pipeline,
                submission,
                original,
                record_id,
                self._working.assumed_location,
                mirrored,
                options.access,
                owner,
            ),
            plan=plan,
            source=options.source,
            reconvert=options.reconvert,
            traceparent=sender.traceparent,
        )

    def change(self, change: Change, sender: Sender, *, bulk: bool = False, redelivered: bool = False) -> Request:
        fields: dict[str, Any] = {
            "saga_id": document_of(change.id),
            "request_id": sender.request_id,
            "anonymous": sender.anonymous,
            "reply_to": sender.reply_to,
            "webhooks": self._catalog.webhooks,
            "actor": sender.actor,
            "asked_at": time.time(),
        }
        match change:
            case RetryDocument():
                return RetryRun(**fields, plans=self._catalog.todays_plans(bulk=bulk))
            case ReconvertDocument():
                return Reconvert(**fields, plans=self._catalog.todays_plans(bulk=bulk), outdated=change.outdated)
            case CancelDocument():
                return Cancel(**fields)
            case SignalDocument():
                return self._signal(change, sender, fields | {"redelivered": redelivered})
            case DeleteDocument():
                found = self._stored_submissions(fields["saga_id"])
                return Delete(
                    **fields,
                    redelivered=redelivered,
                    unless_delivered=change.unless_delivered,
                    submissions=found,
                    forget=change.forget,
                )

    def _signal(self, change: SignalDocument, sender: Sender, fields: dict[str, Any]) -> Signal:
        request, content = unstored_signal(change)
        # One key may be used for the signals to several steps or items.
        sender = sender._replace(request_id=f"{sender.request_id}#{digest(change.step, change.item)[:8]}")
        if request.result is None or content is None:
            return replace(request, **fields | {"request_id": sender.request_id})
        request_id, submission = self._ids(sender, request.result.sha256)
        name, kind = request.result.name, request.result.content_type
        result = self._working.keep(request.saga_id, submission, io.BytesIO(content), name=name, content_type=kind)
        return replace(request, **fields | {"request_id": request_id}, result=result)

    def _ids(self, sender: Sender, sha256: str) -> tuple[str, str]:
        """Of the request and of the submission that stores this content."""
        # With the content in it, an id that a client uses again for another file is not taken for a repeat.
        request_id = f"{sender.request_id}#{sha256[:8]}"
        return request_id, digest(request_id, sha256, *filter(None, [self._working.log_id]))

    def _stored_submissions(self, saga_id: str) -> tuple[str, ...]:
        """A store that is away must not keep a delete from being accepted. `verify` finds what it then misses."""
        with suppress(WorkError):
            return tuple(submission for _, submission in self._working.submissions(saga_id))
        return ()
