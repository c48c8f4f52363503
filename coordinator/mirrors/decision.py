"""`decide(facts, policy, now)`: the one thing to do next about one path of a mirror."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from docsaga.coordinator.documents import rows
from docsaga.coordinator.documents.access import has_narrowed
from docsaga.coordinator.documents.requests import judge
from docsaga.coordinator.documents.revisions import is_outdated
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.mirrors.facts import (
    DENIED,
    EXCLUDED,
    LEADS_OUT,
    OPEN_WRITER_SECONDS,
    RESTRICTED,
    Action,
    Look,
    Outputs,
    Policy,
)
from docsaga.events.log.rows import LEAVING, FileRow, Pending
from docsaga.events.plans import FOLDER
from docsaga.events.replies import NO_MIRROR
from docsaga.events.requests import Repair, Submit
from docsaga.events.summary import IN_FLIGHT
from docsaga.events.values import Problem

_ENCRYPTED, _KEY_TAKEN = "encrypted", "key_taken"
_CLOSED = "has got a password or lost readers"
_UNKNOWN_WRITER_SECONDS = 10
"""Where nothing can tell whether a file is open, only a longer silence shows that it is finished."""
_WRITER_POLL_SECONDS = 1
_MAX_REMOVAL_WAITS = 3
"""A folder that never stops changing must not keep its removals waiting."""
_MAX_WAITS = 1
_MAX_READS = 5
"""A single pass must end, so it leaves a file that keeps changing to the next."""


class Facts(NamedTuple):
    row: FileRow
    look: Look
    state: DocumentState
    outputs: Outputs
    request: Submit
    """The submission that the file would be, without its content."""
    marked_at: float
    """When the changes began that this one came with: the scan, or the burst of events."""
    changed_at: float
    """When the last of them was about this path."""
    seen_at: float
    """When the path was last known to be as its row says."""
    tried: Mapping[Action, str] = {}
    """What has been done since the path became dirty, each with the file's signature then. None is done twice."""
    waits: int = 0
    reads: int = 0
    content: str | Problem | None = None
    """The file's SHA-256 if it has just been read, or why it could not be."""

    def is_new(self, action: Action) -> bool:
        return self.tried.get(action) != self.look.signature


class Decision(NamedTuple):
    action: Action
    row: FileRow | None
    """The path's row from now on."""
    request: Submit | Repair | None = None
    """For `submit`, `restore` and `clear`."""
    at: float = 0
    """For `wait`."""
    ended: Pending = ""
    """The change whose outcome is now known."""


def decide(facts: Facts, policy: Policy, now: float) -> Decision:
    state, outputs = facts.state, facts.outputs
    if state.is_forgotten and facts.row.status != "new" and facts.row.version < state.version:
        # A row that was read just before the forget must not be saved again, with the path in it.
        if facts.look.kind == "unknown":
            return Decision("none", None)
        facts = facts._replace(row=FileRow(facts.row.id, facts.row.source, facts.row.path, added_at=facts.marked_at))
    row = facts.row._replace(version=state.version)
    is_idle = state.state is None or rows.is_idle(state, now)
    is_withdrawn = row.is_closed and row.status in LEAVING and is_idle and _is_live(state) and not state.deleting
    if is_withdrawn and facts.look.kind == "file" and _content(facts) is None:
        # Only its content can say whether the withdrawal is over.
        return _unread(facts, row, policy, now)._replace(row=row)
    is_absent = facts.look.kind in ("gone", "skipped") or (facts.look.kind == "file" and _must_withdraw(facts))
    adopts = bool(outputs.strays) and is_idle and "adopt" not in facts.tried and facts.look.kind != "unknown"
    row = row._replace(is_closed=_must_close(facts, is_absent=is_absent))
    if adopts:
        row = _adopted(facts, row, is_absent=is_absent)
    elif facts.look.kind == "file" and not (row.added_at or _is_live(state) or facts.tried):
        row = row._replace(added_at=facts.marked_at)
    if is_absent and isinstance(facts.content, str):
        row = row._replace(signature=facts.look.signature, content=facts.content)
    if is_absent and row.status not in LEAVING and (adopts or _is_live(state)):
        # From the first look, so that files which have gone together are judged together, whatever each needs first.
        seen_at = max(row.added_at, facts.seen_at)
        row = row._replace(status="gone", reason=_erased_elsewhere(facts), seen_at=seen_at, gone_at=now)
    if is_absent and row.status in LEAVING:
        row = row._replace(absence=_CLOSED if facts.look.kind == "file" else facts.look.reason)
    if facts.look.kind == "unknown":
        decision = _unknown(facts, row)
    elif adopts:
        decision = Decision("adopt", row._replace(pending="adopted") if is_absent else _sent(row, "adopted"))
    elif outputs.orphans and is_idle and state.state != "stuck" and "clear" not in facts.tried:
        row = row if row.status in LEAVING else _sent(row, "restored" if _is_live(state) else "removed")
        decision = Decision("clear", row, Repair(saga_id=state.id, request_id="", orphans=outputs.orphans))
    else:
        decision = (_absent if is_absent else _present)(facts, row, policy, now, is_idle)
    if facts.row.pending == "removed" and decision.action == "submit" and state.state == "deleted":
        return decision._replace(ended="removed")
    if facts.row.pending and is_idle and decision.action in ("none", "wait", "judge"):
        ended = facts.row.pending if state.state else ""
        return decision._replace(row=decision.row and decision.row._replace(pending=""), ended=ended)
    return decision


def _must_withdraw(facts: Facts) -> bool:
    """A file that makes no new revision keeps its last output, unless it has got a password or lost readers."""
    state, row = facts.state, facts.row
    if state.committed is None or state.document is None or state.state in (*IN_FLIGHT, "completed") or state.deleting:
        return False
    if (content := _content(facts)) is None:
        return False
    has_password = _has_password(state) and _has_failed_on(state, content)
    is_sent = not (facts.is_new("submit") and _would_change(state, _submission(facts, content, Policy())))
    is_answered = is_sent or row.status in LEAVING
    return is_answered and (has_password or has_narrowed(state.committed.document, facts.request.document))


def _content(facts: Facts) -> str | Problem | None:
    """None for a file that has changed, and has not been read since."""
    return facts.row.content if facts.content is None and facts.row.signature == facts.look.signature else facts.content


def _has_password(state: DocumentState) -> bool:
    return bool(state.run and state.run.problem and state.run.problem.code == _ENCRYPTED)


def _must_close(facts: Facts, *, is_absent: bool) -> bool:
    """A withdrawal may be held back, and a new revision may wait for a step. The output is closed meanwhile."""
    look, state, committed = facts.look, facts.state, facts.state.committed
    if not _is_live(state) or (committed and committed.document.has_closed_output and not is_absent):
        return False
    if look.kind == "file":
        is_restricted = bool(committed and look.access and look.access.restricted)
        # New content may have a password too, which only its conversion can tell.
        is_new = committed is not None and _content(facts) != committed.document.original.sha256
        is_in_doubt = facts.row.is_closed and is_new and (state.state in IN_FLIGHT or _has_password(state))
        return is_absent or is_restricted or is_in_doubt
    return look.is_restricted or look.reason in (RESTRICTED, DENIED, LEADS_OUT) or facts.row.is_closed


def _adopted(facts: Facts, row: FileRow, *, is_absent: bool) -> FileRow:
    """To a restored log, a file with unknown output is an addition. To a new log, it was always in the mirror."""
    content = max(facts.outputs.strays, key=lambda each: each.fields.revision).fields.sha256
    at = facts.marked_at if facts.seen_at and not is_absent else 0
    added_at = row.added_at if _is_live(facts.state) else at
    return row._replace(signature="", content=content, added_at=added_at, changed_at=at or row.changed_at)


def _unknown(facts: Facts, row: FileRow) -> Decision:
    """Nothing is concluded from a look that failed, and a hold outlasts it."""
    if not facts.look.reason or row.status in LEAVING:
        return Decision("none", row if row.status != "new" else None)
    row = row._replace(status="unreadable" if _is_live(facts.state) else "unlisted", reason=facts.look.reason)
    return Decision("none", row)


def _present(facts: Facts, row: FileRow, policy: Policy, now: float, is_idle: bool) -> Decision:
    look, state = facts.look, facts.state
    if row.status in (*LEAVING, "new", "skipped", "removed", "unlisted"):
        added_at = row.added_at if _is_live(state) else facts.marked_at
        # Output that was withdrawn goes on counting toward the limit, until the file has some again.
        counted_at = row.counted_at if row.pending == "removed" else 0
        row = row._replace(returned_at=facts.marked_at) if row.status == "held" else row
        row = row._replace(status="submitted", reason="", absence="", allowed_by="")
        row = row._replace(added_at=added_at, seen_at=0, gone_at=0, counted_at=counted_at)
    change: Pending = "updated" if state.committed else "added"
    if state.state in IN_FLIGHT:
        return Decision("follow", row if facts.tried or state.deleting else _sent(row, change))
    if state.forgetting and not is_idle:
        return Decision("follow", row)
    is_unchanged = bool(look.signature and row.content) and row.signature == look.signature
    content = row.content if facts.content is None and is_unchanged else facts.content
    if content is None:
        return _unread(facts, row, policy, now)
    if isinstance(content, Problem) and state.state == "waiting":
        # A rejection would end the wait, though the file may be readable again in a moment.
        return Decision("none", row._replace(status="failed", reason=content.message))
    request = _submission(facts, content, policy)
    sha256 = request.document.original.sha256
    row = row._replace(
        signature=look.signature,
        content=sha256,
        changed_at=row.changed_at if sha256 == row.content else facts.changed_at,
    )
    outputs, is_behind = facts.outputs, _would_change(state, request)
    request = replace(request, repair=bool(outputs.missing or outputs.old), overwrite=outputs.old)
    is_recent = abs(now - state.updated_at) < policy.retry_after_seconds
    if is_behind and facts.is_new("submit") and not (is_recent and is_unchanged and _failure_stands(facts, sha256)):
        return Decision("read", row) if facts.content is None else Decision("submit", _sent(row, change), request)
    if not is_idle:
        return Decision(
            "follow", _sent(row, change) if state.state == "waiting" and not state.has_commands_out else row
        )
    has_just_tried = is_recent and (facts.row.status, facts.row.version) == ("missing", state.version)
    if request.repair and state.state not in ("waiting", "stuck") and not has_just_tried:
        if state.can_restore and "restore" not in facts.tried:
            repair = Repair(saga_id=state.id, request_id="", missing=outputs.missing, altered=outputs.old)
            return Decision("restore", _sent(row, "restored"), repair)
        if state.state == "completed" and facts.is_new("submit"):
            is_read = facts.content is not None
            return Decision("submit", _sent(row, "restored"), request) if is_read else Decision("read", row)
    return Decision("none", _settled(row, facts, is_behind))


def _failure_stands(facts: Facts, sha256: str) -> bool:
    """Whether this content has failed, and nothing suggests that it would fare better now."""
    state = facts.state
    if not _has_failed_on(state, sha256) or state.needs_original:
        return False
    if facts.row.version != state.version:
        return True  # The look that finds a cancel lets it stand, or a watch would undo it at once.
    problem = state.run.problem if state.run else None
    # Someone else's file stood in the place of its output, and has gone.
    is_vacant = not facts.outputs.edited if state.committed else facts.outputs.are_absent
    is_key_free = problem and problem.code == _KEY_TAKEN and is_vacant
    is_set_up_again = problem and problem.code == NO_MIRROR
    return state.state != "cancelled" and not ((is_key_free or is_set_up_again) and not facts.tried)


def _unread(facts: Facts, row: FileRow, policy: Policy, now: float) -> Decision:
    """A file is read only once it seems to be finished."""
    look = facts.look
    quiet_seconds = {True: OPEN_WRITER_SECONDS, None: _UNKNOWN_WRITER_SECONDS, False: policy.settle_seconds}
    needed_seconds = quiet_seconds[look.has_writer]
    unfinished = row._replace(status="unfinished", reason="still being written")
    at = look.changed_at + needed_seconds
    if not look.changed_at - needed_seconds < now < at:
        return Decision("read", row) if policy.is_watch or facts.reads < _MAX_READS else Decision("none", unfinished)
    if not policy.is_watch:
        is_left = look.has_writer or facts.waits >= _MAX_WAITS
        return Decision("none", unfinished) if is_left else Decision("wait", row, at=at)
    if look.has_writer is False:
        return Decision("wait", unfinished if facts.waits > _MAX_WAITS else row, at=at)
    return Decision("wait", unfinished, at=min(at, now + _WRITER_POLL_SECONDS))


def _submission(facts: Facts, content: str | Problem, policy: Policy) -> Submit:
    request, document = facts.request, facts.request.document
    if isinstance(content, Problem):
        return replace(request, document=replace(document, submission=""), rejection=content)
    document = replace(document, original=replace(document.original, sha256=content))
    return replace(request, document=document, reconvert=policy.reconverts and is_outdated(facts.state, request.plan))


def _would_change(state: DocumentState, request: Submit) -> bool:
    document, known = request.document, state.document
    if known and state.state == "completed":
        # Another pipeline in the settings makes a document outdated, which is no reason to submit it.
        document = replace(document, pipeline=known.pipeline)
    return judge(state, replace(request, document=document, source=None), 0) != []


def _settled(row: FileRow, facts: Facts, is_behind: bool) -> FileRow:
    outputs, state = facts.outputs, facts.state
    counted_at = 0 if state.committed else row.counted_at
    row = row._replace(status="mirrored", reason="", outputs=outputs.signatures, counted_at=counted_at)
    if lost := (*outputs.missing, *outputs.old):
        if state.state == "waiting":
            remedy = "It is restored when the wait ends."
        else:
            remedy = "It could not be restored. Mend the file if it is broken, or run `docsaga reconvert` on it."
        return row._replace(status="missing", reason=f"{_name(lost[0])} is missing or old. {remedy}")
    if (is_behind and state.state == "completed") or state.state is None or outputs.orphans or outputs.strays:
        return row._replace(
            status="failed", reason="Something else keeps changing its output. The next pass tries again."
        )
    if outputs.unknown:
        return _with_leftover(row, outputs)
    if outputs.edited:
        remedy = "It stays until the file changes. To undo the edit, remove it, and sync again."
        return row._replace(status="edited", reason=f"{_name(outputs.edited[0])} was edited. {remedy}")
    return row


def _absent(facts: Facts, row: FileRow, policy: Policy, now: float, is_idle: bool) -> Decision:
    look, state = facts.look, facts.state
    if not is_idle and state.deleting:
        return Decision("follow", row if row.status == "allowed" else row._replace(status="allowed"))
    # A run that someone else has started may write output, which must then be closed too.
    if (not is_idle and row.pending == "adopted") or (
        row.is_closed and row.status == "held" and state.state in IN_FLIGHT
    ):
        return Decision("follow", row)
    if not (_is_live(state) or (facts.outputs.strays and row.status in LEAVING)):
        left = FileRow(row.id, row.source, row.path, version=row.version, counted_at=row.counted_at)
        if facts.outputs.orphans or facts.outputs.unknown:
            return Decision("none", _with_leftover(left, facts.outputs))
        if look.kind == "skipped":
            return Decision("none", left._replace(status="skipped", signature=look.signature, reason=look.reason))
        is_counted = abs(now - row.counted_at) < policy.window_seconds
        return Decision("none", left._replace(status="removed") if is_counted else None)
    if row.status == "allowed" or state.deleting:
        row = row._replace(status="allowed")
        if "remove" in facts.tried:
            return Decision("none", row)
        # The file may have come back unseen, and be in the middle of a save just now.
        if abs(now - look.changed_at) < policy.settle_seconds and facts.waits < _MAX_REMOVAL_WAITS:
            return Decision("wait", row, at=look.changed_at + policy.settle_seconds)
        return Decision("remove", row._replace(pending="removed"))
    if row.status == "held":
        return Decision("judge", row)
    # A single pass cannot afford to wait for each removal, so it believes the time of the folder.
    at = min(now, row.gone_at if policy.is_watch else min(row.gone_at, look.changed_at)) + policy.grace_seconds
    return Decision("wait", row, at=at) if now < at and row.gone_at <= now else Decision("judge", row)


def _with_leftover(row: FileRow, outputs: Outputs) -> FileRow:
    cause = "could not be removed" if outputs.orphans else "is of a revision that the log does not know"
    return row._replace(status="failed", reason=f"{_name((outputs.orphans or outputs.unknown)[0])} {cause}. Remove it.")


def _erased_elsewhere(facts: Facts) -> str:
    """An exclusion is meant for this pass's destinations, but a removal reaches all that the document is in."""
    others = {each.destination.location for each in facts.state.delivered.values()}
    others -= {each.location for each in facts.request.plan.destinations}
    if facts.look.reason != EXCLUDED or not others:
        return ""
    return (
        f"What is excluded would also be erased from {', '.join(sorted(each.removeprefix(FOLDER) for each in others))}."
    )


def _sent(row: FileRow, change: Pending) -> FileRow:
    """A file that is new stays so until its outcome is reported, however often it is submitted."""
    return row._replace(status="submitted", reason="", pending="added" if row.pending == "added" else change)


def _is_live(state: DocumentState) -> bool:
    return state.state not in (None, "deleted")


def _has_failed_on(state: DocumentState, sha256: str | Problem) -> bool:
    is_failure = state.state in ("failed", "cancelled", "stuck") and not state.deleting
    return is_failure and state.document is not None and state.document.original.sha256 == sha256


def _name(place: tuple[str, str]) -> str:
    return "".join(place).removeprefix(FOLDER)
