"""`submit` with a broker. It is a client like any other, so the broker's address is all that it needs."""

import queue
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Raw, json
from msgspec.structs import asdict, replace

from docsaga.client.submission import FileInMemory
from docsaga.errors import CheckFailedError
from docsaga.events.bus import names
from docsaga.events.bus.interface import MAX_MESSAGE_BYTES, Envelope, Message
from docsaga.events.bus.rabbitmq.address import user_of
from docsaga.events.submissions import Options, SubmitInput
from docsaga.events.summary import Summary
from docsaga.events.values import ReplyAddress
from docsaga.participants.errors import RefusedError, WorkError
from docsaga.participants.intake.reading import UNNAMED_CLIENT
from docsaga.participants.intake.staging import Sender, Stager, require_unchanged
from docsaga.participants.stores.digests import measure
from docsaga.reports.terminal import counted
from docsaga.sources import candidates
from docsaga.sources.candidates import Candidate, Outcome
from docsaga.wiring.resources import Resources

_MAX_UNANSWERED = 200
_MAX_UNANSWERED_BYTES = 64 * 2**20


@dataclass
class _Asked:
    candidate: Candidate
    source: str | None
    accepted: bool = False


class Submitter:
    """A connection to the broker, for one `submit` after another."""

    def __init__(self, resources: Resources) -> None:
        self._resources, self._bus = resources, resources.open_broker()
        self._user = user_of(url.reveal()) if (url := resources.settings.broker_url) else None
        self._options, self._wait = Options(), False
        self._answers: queue.SimpleQueue[Envelope] = queue.SimpleQueue()
        self._reply_queue = self._bus.open_reply_queue(self._answers.put)
        self._asked: dict[str, _Asked] = {}
        """By request id, until its last answer."""
        self._unanswered: dict[str, int] = {}
        """By request id, the bytes that are on their way."""
        self._paths_left: Counter[str] = Counter()

    def close(self) -> None:
        self._bus.close()

    def submit(self, found: Sequence[Candidate], options: Options, *, wait: bool) -> Iterator[Outcome | str]:
        """A string among the updates says what is going on."""
        self._options, self._wait = options, wait
        self._unanswered.clear()
        patience_seconds = self._resources.settings.patience_seconds
        if not self._bus.flush(patience_seconds):
            raise CheckFailedError(f"{self._bus.trouble()} Nothing was submitted.")
        self._asked = {uuid.uuid4().hex: _Asked(each, source) for each in found for source in each.sources or (None,)}
        self._paths_left = Counter(asked.candidate.id for asked in self._asked.values())
        quiet_seconds = patience_seconds
        unsent = deque(self._asked)
        heard_at = asked_at = time.monotonic()
        while self._asked:
            while unsent and self._has_room():
                yield from self._send(unsent.popleft())
            try:
                yield from self._hear(self._answers.get(timeout=0.25))
                heard_at = asked_at = time.monotonic()
            except queue.Empty:
                yield (trouble := self._bus.trouble() or "")
                if trouble:
                    # The reply queue ends with its connection, so ask again soon after that is back.
                    quiet_seconds = min(quiet_seconds, 1)
            now = time.monotonic()
            unaccepted = sum(not each.accepted for each in self._asked.values()) if now > heard_at + 1 else 0
            if unaccepted and now - heard_at > 3 * patience_seconds:
                raise CheckFailedError(self._explain_silence(unaccepted))
            if now - asked_at > quiet_seconds and self._is_quiet():
                # Answers die with a reply queue, and requests with theirs. A repeat has its id, so it acts once.
                unsent, asked_at, quiet_seconds = deque(self._asked), now, 2 * quiet_seconds
                self._unanswered.clear()

    def _has_room(self) -> bool:
        return len(self._unanswered) < _MAX_UNANSWERED and sum(self._unanswered.values()) < _MAX_UNANSWERED_BYTES

    def _is_quiet(self) -> bool:
        depths = (self._bus.depth(each) for each in (names.SUBMIT, names.INBOX))
        return not self._bus.trouble() and all(depth and not depth.ready for depth in depths)

    def _send(self, request_id: str) -> Iterator[Outcome]:
        if (asked := self._asked.get(request_id)) is None:
            return
        try:
            message = self._message(request_id, asked.candidate, asked.source)
        except WorkError as error:
            # One that was accepted no longer depends on its file.
            if not asked.accepted:
                yield from self._conclude(request_id, asked.candidate.failed(error.code, error.message))
            return
        self._unanswered[request_id] = len(message.body)
        self._bus.publish([message])

    def _message(self, request_id: str, candidate: Candidate, path: str | None) -> Message:
        if problem := candidate.rejection:
            raise RefusedError(problem.code, problem.message)
        settings = self._resources.settings
        options = replace(self._options, source=path, access=candidate.access)
        if isinstance(candidate.content, bytes) and not isinstance(candidate, FileInMemory):
            value = SubmitInput(**asdict(options), input=Raw(candidate.content))
            return Message(names.SUBMIT, json.encode(value), id=request_id, reply_to=self._reply_queue, user=self._user)
        with candidates.snapshot(candidate.content, settings.convert.max_file_bytes) as source:
            require_unchanged(candidate.name, measure(source)[0], candidate.sha256)
            body = source.read(MAX_MESSAGE_BYTES + 1)
            if len(body) <= MAX_MESSAGE_BYTES:
                headers = {"filename": candidate.name, **json.decode(json.encode(options))}
                return Message(
                    names.SUBMIT,
                    body,
                    id=request_id,
                    content_type=None,
                    reply_to=self._reply_queue,
                    headers=headers,
                    user=self._user,
                )
            if settings.working is None and not Path(settings.home, "working").is_dir():
                reason = (
                    "is too large for a message. Submit it with the system's settings, which name its working store."
                )
                raise RefusedError("too_large", f"{candidate.name} {reason}")
            reply_to = ReplyAddress(self._reply_queue, request_id)
            sender = Sender(request_id, reply_to=reply_to, actor=self._user or UNNAMED_CLIENT)
            request = Stager(self._resources.working, self._resources.catalog).submission(
                source, candidate.name, options, sender
            )
        return Message(names.INBOX, json.encode(request))

    def _hear(self, envelope: Envelope) -> Iterator[Outcome]:
        request_id = envelope.message.correlation_id or ""
        self._unanswered.pop(request_id, None)
        if (asked := self._asked.get(request_id)) is None:
            return
        asked.accepted = True
        summary = json.decode(envelope.message.body, type=Summary)
        if envelope.message.type != "accepted" or not self._wait:
            yield from self._conclude(request_id, summary)

    def _conclude(self, request_id: str, summary: Summary) -> Iterator[Outcome]:
        """Each path is a request, so that the log notes it, and the document is reported once."""
        candidate = self._asked.pop(request_id).candidate
        self._paths_left[candidate.id] -= 1
        if not self._paths_left[candidate.id]:
            sources = list(dict.fromkeys((*candidate.sources, *summary.sources)))
            yield Outcome(replace(summary, id=summary.id or candidate.id, sources=sources))

    def _explain_silence(self, unaccepted: int) -> str:
        cause = self._bus.trouble()
        for queue_name, command in ((names.SUBMIT, "worker intake"), (names.INBOX, "coordinator")):
            if not cause and (depth := self._bus.depth(queue_name)) and not depth.consumers:
                cause = f"Nothing is taking messages from {queue_name}: start `docsaga {command}`."
        return (
            f"{counted(unaccepted, 'document has', 'documents have')} not been accepted. "
            f"{cause or 'The logs of the intake and the coordinator may say why.'} Submitting again is safe."
        )
