"""`docsaga.Client`: the Python interface. Like the others, it checks arguments and calls the gateway."""

import builtins
import os
import weakref
from collections.abc import Generator, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import msgspec

from docsaga.client import ids
from docsaga.client.history import History
from docsaga.client.outcomes import Answer
from docsaga.client.relatives import beyond_reach
from docsaga.client.requests import Gateway
from docsaga.client.selection import checked_selection, narrowed
from docsaga.client.submission import Submission
from docsaga.coordinator.mirrors.facts import Policy
from docsaga.errors import RequestError, UsageError
from docsaga.events.log.vacuum import NOT_VACUUMED, vacuum
from docsaga.events.submissions import (
    DEFAULT_PIPELINE,
    CancelDocument,
    Change,
    DeleteDocument,
    Priority,
    ReconvertDocument,
    RetryDocument,
    SignalDocument,
    SignalFailure,
    SignalItem,
    StepName,
)
from docsaga.events.summary import State, Summary
from docsaga.events.values import File, Notice
from docsaga.maintenance.retention import Retention
from docsaga.mirror.mirrors import mirrors_to_sync
from docsaga.mirror.passes import FileChange
from docsaga.mirror.reconciler import FirstScan, Reconciler
from docsaga.mirror.watch import run_once
from docsaga.python import documents
from docsaga.python.arguments import StrPath, as_json_value, checked, text_of, texts_of
from docsaga.python.session import Session, Updates, public_errors
from docsaga.reports.results import read_results
from docsaga.reports.timeline import event_json
from docsaga.settings.loader import load_settings
from docsaga.wiring.resources import Resources

if TYPE_CHECKING:
    from docsaga.participants.convert.chunks import Chunk

_MAX_LISTED = 10**9
_Count = Annotated[int, msgspec.Meta(ge=0, le=_MAX_LISTED)]
_Seconds = Annotated[float, msgspec.Meta(ge=0)]


class Client:
    """Submits documents, changes them and reads them. Any number of threads may share one.

    Without a broker it also does the work, on threads of its own, unless another process is serving the home.
    """

    def __init__(self, config: StrPath | None = None, *, environment: Mapping[str, str] | None = None) -> None:
        """Reads the settings as the command line does. `environment` stands in for `os.environ` there."""
        with public_errors():
            path = None if config is None else Path(text_of("config", config))
            variables = os.environ if environment is None else checked("environment", environment, dict[str, str])
            self._resources = Resources(load_settings(path, variables))
        self._session = Session(self._resources)
        # At exit the threads just end, which loses no more than a crash does: nothing.
        weakref.finalize(self, self._session.close_in_background).atexit = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(wait=error is None)

    def close(self, *, wait: bool = True) -> None:
        """Finishes the work that this process is doing. Without `wait`, it stays in the log for the next one."""
        self._session.close(wait=wait)

    def submit(
        self,
        source: StrPath | bytes,
        *,
        name: str | None = None,
        to: StrPath | Iterable[StrPath] = (),
        pipeline: str = DEFAULT_PIPELINE,
        id: str | None = None,
        priority: Priority = "normal",
        reconvert: bool = False,
        wait: bool = False,
    ) -> Summary:
        """Submits a file: its path, or its bytes and `name`. Returns once it is accepted, unless you `wait`."""
        with self._session.call():
            submission = self._submission(texts_of("to", to), pipeline, id, priority, reconvert)
            if isinstance(source, bytes | bytearray | memoryview):
                if not isinstance(name, str) or not name:
                    raise UsageError('Bytes need a file name, as in name="report.docx".')
                candidate = submission.of_bytes(text_of("name", name), bytes(source))
            elif not isinstance(source, str | os.PathLike):
                raise UsageError(f"Give a path or bytes, such as file.read(), not {type(source).__name__}.")
            elif name is not None:
                raise UsageError("A path has its own name. To give another, submit the file's bytes.")
            else:
                candidate = documents.find_one(self._resources, submission, text_of("source", source))
            return documents.submit(self._session, submission, candidate, wait=wait)

    def submit_input(
        self,
        value: object,
        *,
        pipeline: str,
        id: str | None = None,
        priority: Priority = "normal",
        reconvert: bool = False,
        wait: bool = False,
    ) -> Summary:
        """Submits a JSON value to a pipeline that takes one."""
        with self._session.call():
            submission = self._submission([], pipeline, id, priority, reconvert)
            candidate = submission.of_value(as_json_value("value", value))
            return documents.submit(self._session, submission, candidate, wait=wait)

    def sync(
        self,
        source: StrPath | None = None,
        *,
        to: StrPath | Iterable[StrPath] = (),
        exclude: str | Iterable[str] = (),
        include: str | Iterable[str] = (),
        restricted: bool = False,
        dry_run: bool = False,
        max_delete: int | None = None,
        checksum: bool = False,
        reconvert: bool = False,
        take_over: bool = False,
    ) -> Generator[FileChange, None, None]:
        """Starts a pass of `docsaga sync`, and gives each change as it ends. Leaving the iterator early stops it.

        A pass that could not finish raises `SyncError` after its last change, or from `close` if nobody reads it.
        """
        with self._session.call():
            mirrors = mirrors_to_sync(
                self._resources,
                None if source is None else text_of("source", source),
                texts_of("to", to),
                texts_of("exclude", exclude),
                texts_of("include", include),
                restricted=bool(restricted),
            )
            policy = Policy(max_delete=checked("max_delete", max_delete, _Count | None), reconverts=bool(reconvert))
            if not dry_run:
                self._resources.require_own_broker()
            gateway, first_scan = None if dry_run else self._session.gateway, FirstScan(bool(checksum), bool(take_over))
            reconcilers = [Reconciler(self._resources, gateway, mirror, policy, first_scan) for mirror in mirrors]
            return self._session.start_pass(_passes(reconcilers, gateway)).changes()

    def wait(self, id: str, *, timeout_seconds: float | None = documents.WAIT_SECONDS) -> Summary:
        """Returns when the document has ended, in whatever state, or waits for a signal."""
        with self._session.call():
            checked("timeout_seconds", timeout_seconds, _Seconds | None)
            return documents.wait_for(self._session, self._known(id), timeout_seconds)

    def status(self, id_or_path: StrPath) -> Summary:
        """The document with this id, or the one that came from this file or has it as output."""
        with self._session.call():
            given = text_of("id_or_path", id_or_path)
            if self._has_log() and ids.is_path(given):
                given = next(ids.documents_at(self._resources, given), given)
            return self._status(self._known(given))

    def list(
        self,
        *,
        state: State | Iterable[State] = (),
        code: str | Iterable[str] = (),
        since: datetime | None = None,
        source: str | None = None,
        outdated: bool = False,
        limit: int | None = 100,
    ) -> builtins.list[Summary]:
        """The latest change first. `code` is an error's, `source` names a mirror, and a `limit` of None gives all."""
        with self._session.call():
            if not isinstance(since, datetime | None):
                raise UsageError(f"The argument since takes a datetime, not {type(since).__name__}.")
            selection = checked_selection(
                texts_of("state", state), texts_of("code", code), since.timestamp() if since else None
            )
            selection = narrowed(
                self._resources, selection, checked("source", source, str | None), outdated=bool(outdated)
            )
            most = _MAX_LISTED if limit is None else checked("limit", limit, _Count)
            found = self._resources.reader.latest(selection, most) if self._has_log() else []
            return [each.summary for each in found]

    def events(self, id: str) -> builtins.list[dict[str, Any]]:
        """In order, as `docsaga log --json` prints them."""
        with self._session.call():
            saga_id = self._known(id)
            events = [event_json(saga_id, *each) for each in self._resources.reader.recorded(saga_id)]
            return msgspec.json.decode(msgspec.json.encode(events), type=builtins.list[dict[str, Any]])

    def markdown(self, id: str) -> str:
        """There as soon as the document is converted."""
        with self._session.call():
            history = self._revision(id)
            return self._read(history, history.content.require_markdown()).decode()

    def pictures(self, id: str) -> dict[str, bytes]:
        """By the link that the Markdown has to each, such as `pictures/001.png`."""
        with self._session.call():
            history = self._revision(id)
            history.content.require_markdown()
            return {file.name: self._read(history, file) for file in history.content.pictures.values()}

    def chunks(self, id: str) -> "builtins.list[Chunk]":
        """There if it was converted with `convert.chunks`."""
        from docsaga.participants.convert.chunks import Chunk

        with self._session.call():
            history = self._revision(id)
            return msgspec.json.Decoder(Chunk).decode_lines(self._read(history, history.content.require_chunks()))

    def results(self, id: str) -> dict[str, Any]:
        """What your own steps have returned, by step."""
        with self._session.call():
            history = self._revision(id)
            history.content.require_not_deleted()
            return read_results(self._resources, history.state)

    def retry(self, id: str, *, wait: bool = False) -> Summary:
        """Runs a failed, cancelled or stuck document again, with this client's settings."""
        return self._change(RetryDocument(id), wait)

    def reconvert(self, id: str, *, outdated: bool = False, wait: bool = False) -> Summary:
        """Makes a new revision; with `outdated`, only if its converter, conversion settings or steps are old."""
        return self._change(ReconvertDocument(id, bool(outdated)), wait)

    def cancel(self, id: str, *, wait: bool = False) -> Summary:
        """Stops a document that is in flight or waiting, and undoes what it has delivered."""
        return self._change(CancelDocument(id), wait)

    def delete(self, id: str, *, forget: bool = False, wait: bool = False) -> Summary:
        """Erases all that was made from the file, in every destination. The file itself is not touched.

        With `forget`, its events and its name then leave the log. The answer's `is_forgotten` says if they have.
        """
        if not forget:
            return self._change(DeleteDocument(id), wait)
        with self._session.call():
            saga_id = self._known(id)
            notices = beyond_reach(self._session.queries, [saga_id], with_paths=True)[saga_id]
            summary = self._change(DeleteDocument(id, forget=True), wait)
            if wait and (trouble := vacuum(self._resources.database)):
                notices.append(Notice(NOT_VACUUMED, trouble))
            return msgspec.structs.replace(summary, warnings=[*summary.warnings, *notices])

    def signal(
        self,
        id: str,
        step: str,
        *,
        result: object = None,
        fail: str | None = None,
        item: int | None = None,
        wait: bool = False,
    ) -> Summary:
        """Ends a step's wait with a JSON `result`, or fails it with the message `fail`."""
        with self._session.call():
            if result is not None and fail is not None:
                raise UsageError("Give result or fail, not both.")
            self._known(id)
            change = SignalDocument(
                id,
                checked("step", step, StepName),
                as_json_value("result", result),
                checked("fail", fail, SignalFailure),
                checked("item", item, SignalItem),
            )
            return self._outcome(self._session.gateway.signal(change), wait)

    def _submission(
        self, to: builtins.list[str], pipeline: str, id: str | None, priority: Priority, reconvert: bool
    ) -> Submission:
        return Submission(
            self._resources,
            to=to,
            pipeline=checked("pipeline", pipeline, str),
            priority=checked("priority", priority, Priority),
            reconvert=bool(reconvert),
            saga_id=checked("id", id, str | None),
            is_remote=self._resources.settings.broker_url is not None,
        )

    def _known(self, id: str) -> str:
        """Unlike the command line, it takes no prefix: `invoice-1` must never mean `invoice-10`."""
        checked("id", id, str)
        if not self._has_log():
            raise ids.unknown(id)
        return self._session.queries.row(id).id

    def _has_log(self) -> bool:
        if self._resources.settings.broker_url and not self._resources.has_log:
            raise UsageError("This needs the system's log: set DOCSAGA_DATABASE_URL.")
        return self._resources.has_log

    def _status(self, saga_id: str) -> Summary:
        return self._session.queries.last_status(saga_id).summary

    def _revision(self, id: str) -> History:
        self._known(id)
        return self._session.queries.revision(id)

    def _read(self, history: History, file: File) -> bytes:
        with history.content.open(self._resources, file) as copy:
            return copy.read()

    def _change(self, change: Change, wait: bool) -> Summary:
        with self._session.call():
            self._known(change.id)
            [answer] = self._session.gateway.change([change])
            return self._outcome(answer, wait)

    def _outcome(self, answer: Answer, wait: bool) -> Summary:
        if answer.refusal:
            raise RequestError(answer.refusal.code, answer.refusal.message)
        self._session.leave_running(answer.id)
        return documents.wait_for(self._session, answer.id, documents.WAIT_SECONDS) if wait else self._status(answer.id)


def _passes(reconcilers: Iterable[Reconciler], gateway: Gateway | None) -> Updates:
    for each in reconcilers:
        yield from run_once(each)
    if gateway:
        Retention(gateway).apply_once()
