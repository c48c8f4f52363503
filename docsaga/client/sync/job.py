"""Submits a mirror's changed files and removals, and follows them to their end."""

import os
import time
from collections.abc import Iterator
from typing import IO, NamedTuple

from msgspec.structs import replace

from docsaga.client.disk_space import require_disk_space
from docsaga.client.feed import Feed
from docsaga.client.gateway import Gateway
from docsaga.client.sync.comparing import ChangeKind, Comparer, MirroredFile
from docsaga.client.sync.reuse import reused_conversion
from docsaga.coordinator.documents.requests import judge
from docsaga.coordinator.documents.revisions import is_outdated
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.log.reading import Status
from docsaga.events.log.rows import FileRow
from docsaga.events.log.writing import transaction
from docsaga.events.plans import Plan
from docsaga.events.requests import Request, Submit
from docsaga.events.submissions import DeleteDocument, Options
from docsaga.events.summary import IN_FLIGHT, Summary
from docsaga.events.values import Document, File, Mirrored, Problem
from docsaga.participants.errors import RefusedError
from docsaga.participants.intake.naming import digest
from docsaga.participants.intake.staging import Sender
from docsaga.participants.stores.working import measure
from docsaga.sources import candidates
from docsaga.sources.candidates import SourceFile
from docsaga.sources.folder import FolderSource

_MAX_ROUNDS = 5


class Change(NamedTuple):
    """What a pass did about one file."""

    path: str
    change: ChangeKind | None
    """None if the file needed nothing."""
    summary: Summary
    is_new_failure: bool = False
    is_predicted: bool = False
    """A dry run's: the change has not been made, and the summary is from before it."""


class Policy(NamedTuple):
    settle_seconds: float = 1
    """A file that has changed more recently than this may still be being written."""
    retry_after_seconds: float = 0
    """How long to wait before a temporary failure is tried again."""
    reconverts: bool = False
    """Outdated documents get a new revision."""
    serves_home: bool = False
    """It also finishes what others have left, such as notifications and deadlines, even if no file has changed."""


class UnfinishedError(Exception):
    """The file is still being written."""


class SyncJob(Feed[MirroredFile, Change]):
    def __init__(
        self, gateway: Gateway, key: str, pipeline: str, comparer: Comparer, plan: Plan, policy: Policy
    ) -> None:
        super().__init__(gateway)
        self.plan, self.comparer = plan, comparer
        self.unfinished_paths: list[str] = []
        self._key, self._pipeline, self._policy = key, pipeline, policy
        self._converting: dict[str, str] = {}
        """By content, the document that is being converted. Copies of it wait, and take its conversion."""
        self._blocked: dict[str | None, list[MirroredFile]] = {}
        self._blocked_ids: set[str] = set()
        self._unsaved_rows: dict[str, FileRow] = {}
        self._sent_ids: set[str] = set()

    def has(self, saga_id: str) -> bool:
        return saga_id in self._following or saga_id in self._blocked_ids

    def abandon(self) -> None:
        super().abandon()
        self._blocked.clear()
        self._blocked_ids.clear()
        self._converting.clear()

    def save(self) -> None:
        """Records the files whose outcome has been reported, so that the next pass need not read them."""
        if self._unsaved_rows:
            with transaction(self._resources.database) as writer:
                writer.put_files(list(self._unsaved_rows.values()))
            self._unsaved_rows.clear()

    def _requests(self, file: MirroredFile, status: Status | None) -> list[Request] | None:
        if file.change == "removed":
            self._sent_ids.add(file.id)
            return [self._gateway.stager.change(DeleteDocument(file.id), self._gateway.sender())]
        if file.after in self._following:
            self._block(file, file.after)
            return None
        state = self._load(file.id) if status else DocumentState(file.id)
        try:
            _wait_until_settled(file, self._policy.settle_seconds)
            requests = self._gateway.dispatcher.with_retry(lambda: self._submission(file, state))
        except UnfinishedError:
            self.unfinished_paths.append(_path_of(file))
            return None
        self._sent_ids.update([file.id] if requests or state.state in IN_FLIGHT else [])
        return requests

    def _submission(self, file: MirroredFile, state: DocumentState) -> list[Request] | None:
        request = unstaged(file, Mirrored(self._key, file.path), self._pipeline, self.plan, self.comparer)
        request = replace(request, reconvert=self._policy.reconverts and is_outdated(state, self.plan))
        if file.sha256 and (instead := self._without_submitting(file, state, request)) is not None:
            return instead
        try:
            with candidates.snapshot(file.content, self._resources.settings.convert.max_file_bytes) as copy:
                _require_unchanged(file)
                file.sha256, size = measure(copy)
                request = replace(request, document=_with_content(request.document, file.sha256))
                if (instead := self._without_submitting(file, state, request)) is not None:
                    return instead
                first = self._converting.setdefault(file.sha256, file.id)
                # Only once, or the copies would go one by one, and all be read again after each.
                if first != file.id and first in self._following and not file.has_waited:
                    file.has_waited = True
                    self._block(file, first)
                    return None
                require_disk_space(self._resources.settings, size)
                return [self._stage(file, state, request, copy)]
        except RefusedError as error:
            file.sha256, document = "", replace(_with_content(request.document, ""), submission="")
            request_id = f"sync-{digest(state.version, error.message)}"
            request = replace(
                request, request_id=request_id, document=document, rejection=Problem(error.code, error.message)
            )
            request = replace(request, webhooks=self._resources.catalog.webhooks)
            return [request] if judge(state, request, 0) else self._repair(file, state)

    def _without_submitting(self, file: MirroredFile, state: DocumentState, request: Submit) -> list[Request] | None:
        """What to send instead, if the file need not be submitted."""
        is_recent = time.time() - state.updated_at < self._policy.retry_after_seconds
        is_backing_off = file.is_reported and is_recent and state.state in ("failed", "cancelled", "stuck")
        return (
            self._repair(file, state)
            if is_backing_off or judge(state, replace(request, source=None), 0) == []
            else None
        )

    def _repair(self, file: MirroredFile, state: DocumentState) -> list[Request]:
        """Puts back the last good output of a file that no longer converts."""
        return [] if file.is_intact else self._repair_of(state)

    def _stage(self, file: MirroredFile, state: DocumentState, request: Submit, copy: IO[bytes]) -> Submit:
        options = Options(id=file.id, pipeline=self._pipeline, source=request.source, reconvert=request.reconvert)
        # The same after a crash, so the copy that was stored and never accepted is the one that is used.
        sender = Sender(f"sync-{digest(state.version, request.plan, request.repair, request.reconvert)}")
        staged = self._gateway.stager.submission(
            copy, file.name, options, sender, plan=request.plan, mirrored=request.document.mirrored
        )
        is_new_content = not (state.committed and state.committed.document.original.sha256 == file.sha256)
        given = reused_conversion(self._resources, self._key, staged) if is_new_content else None
        return replace(staged, repair=request.repair, given=given)

    def _block(self, file: MirroredFile, until_id: str | None) -> None:
        file.rounds -= 1
        self._blocked.setdefault(until_id, []).append(file)
        self._blocked_ids.add(file.id)

    def _conclude(self, file: MirroredFile, summary: Summary) -> Iterator[Change]:
        self._release(file)
        if file.change != "removed" and file.rounds < _MAX_ROUNDS and (signature := _new_signature(file)):
            file.signature, file.sha256, file.is_reported, file.is_intact = signature, "", False, True
            self.waiting.append(file)
            return
        was_sent = file.id in self._sent_ids
        self._sent_ids.discard(file.id)
        if file.change != "removed":
            self._unsaved_rows[file.id] = FileRow(file.id, self._key, file.path, file.signature, file.sha256)
        is_good = summary.state in (("deleted",) if file.change == "removed" else ("completed", "waiting"))
        was_waiting = file.known is not None and file.known.state == "waiting"
        is_failure = not is_good and (not file.is_reported or was_waiting or (was_sent and file.is_intact))
        yield Change(file.path, file.change if was_sent or is_failure else None, summary, is_failure)

    def _refuse(self, file: MirroredFile, summary: Summary) -> Change:
        self._release(file)
        return Change(file.path, file.change, summary, True)

    def _release(self, file: MirroredFile) -> None:
        released = self._blocked.pop(file.id, [])
        self._blocked_ids.difference_update(each.id for each in released)
        self.waiting.extendleft(reversed(released))
        if self._converting.get(file.sha256) == file.id:
            del self._converting[file.sha256]


def unstaged(file: MirroredFile, mirrored: Mirrored, pipeline: str, plan: Plan, comparer: Comparer) -> Submit:
    """The request as it would be, for judging what it would do."""
    original = File(file.name, "", file.sha256, 0, "application/octet-stream")
    return Submit(
        saga_id=file.id,
        request_id="",
        document=Document(file.name, pipeline, "unstaged", original, mirrored=mirrored),
        plan=replace(plan, destinations=comparer.destinations_for(file.path, file.known)),
        source=file.sources[0],
        repair=not file.is_intact,
    )


def _with_content(document: Document, sha256: str) -> Document:
    return replace(document, original=replace(document.original, sha256=sha256))


def _folder_of(file: MirroredFile) -> FolderSource | None:
    """An object in a store appears whole or not at all, so only a folder's files are watched for change."""
    source = file.content.source if isinstance(file.content, SourceFile) else None
    return source if isinstance(source, FolderSource) else None


def _path_of(file: MirroredFile) -> str:
    assert isinstance(file.content, SourceFile)
    return file.content.path


def _new_signature(file: MirroredFile) -> str | None:
    folder = _folder_of(file)
    signature = folder.signature(_path_of(file)) if folder else None
    return None if signature == file.signature else signature


def _require_unchanged(file: MirroredFile) -> None:
    if _new_signature(file):
        raise UnfinishedError


def _wait_until_settled(file: MirroredFile, settle_seconds: float) -> None:
    """It waits only for a change that the listing saw, so all the waits of a pass together are short."""
    folder, path = _folder_of(file), _path_of(file)
    if folder is None or not file.signature:
        return
    signature = folder.signature(path)
    if signature is None and not os.path.lexists(folder.describe(path)):
        raise UnfinishedError
    if (left_seconds := settle_seconds - folder.seconds_since_change(path)) > 0:
        _require_unchanged(file)
        time.sleep(left_seconds)
        _require_unchanged(file)
    elif signature and signature != file.signature:
        file.signature, file.sha256, file.is_reported = signature, "", False
    if not file.is_reported and folder.has_writer(path):
        raise UnfinishedError
