"""The rule for removals: which of the files that are gone may leave the mirror, and which are held back."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from docsaga.coordinator.mirrors.facts import Policy
from docsaga.events.log.rows import LEAVING, FileRow

_changed_at = attrgetter("changed_at")


class Removals(NamedTuple):
    due: Sequence[FileRow]
    """Those that await a verdict: `gone` for long enough, or `held`."""
    others: Sequence[FileRow]
    """Those that have gone more recently, and those that the limit has counted within the policy's window."""
    same_content: Sequence[FileRow]
    """All rows that have the content of one of these."""
    count_staying: Callable[[float, float, int], int]
    """How many files are still there, up to a limit, of those that were in the source at a first time. One that was
    held then, and has come back, counts only if it was added before a second time."""
    allowed_holds: Mapping[float, str] = {}
    """By the time of a hold, who has allowed it. A file that is held later, or again, has another time."""


def judge_removals(removals: Removals, policy: Policy, now: float, *, is_asked: bool) -> list[FileRow]:
    """Gives each due row as `allowed` or `held`, and the rows that moved files now have.

    `is_asked` says that a person has just given `max_delete`.
    """
    together = {row.id: row for row in (*removals.others, *removals.due)}.values()
    moves = _moves([row for row in together if row.status in ("gone", "held")], removals.same_content, policy)
    verdicts = [*(_allowed(row, 0) for row in removals.due if row.id in moves), *_successors(moves, removals.due)]
    due = []
    for row in (row for row in removals.due if row.id not in moves):
        if row.status == "held" and (actor := removals.allowed_holds.get(row.counted_at)):
            verdicts.append(_allowed(row, 0, actor))
        else:
            due.append(row)
    new, held = ([row for row in due if row.status == status] for status in ("gone", "held"))
    if is_asked and policy.max_delete is not None and len(due) <= policy.max_delete:
        return verdicts + [_allowed(row, 0) for row in due]
    count = sum(row.id not in moves and (row.status == "gone" or _is_recent(row, policy, now)) for row in together)
    if policy.max_delete is not None:
        is_over = is_asked or count > policy.max_delete
        reason = f"More files are gone than the limit of {policy.max_delete:,}." if is_over else ""
    else:
        reason = next((row.reason for row in new if row.reason), "")
        if new and not reason and count > policy.few_removals:
            # Files that came after these were last seen are left out, or the wrong share would vouch for itself.
            seen_at, added_at = min(row.seen_at for row in new), min(row.added_at for row in new)
            staying = removals.count_staying(seen_at, added_at, count)
            staying += len({each.arrival.id for each in moves.values() if each.arrival.added_at > seen_at})
            reason = (
                "More than half of the mirror's files are gone, or no longer belong in it." if count > staying else ""
            )
    judged = (
        row._replace(status="held", reason=reason, counted_at=now) if reason else _allowed(row, now) for row in new
    )
    return [*verdicts, *judged, *held]


def closed_if_moved(judged: Iterable[FileRow], restricted: Iterable[FileRow]) -> list[FileRow]:
    """A held file that was moved to a restricted path has become private. That path is not read, so has no digest."""
    arrivals = {_size_and_time(row) for row in restricted if row.signature}
    return [
        row._replace(is_closed=True) if row.status == "held" and _size_and_time(row) in arrivals else row
        for row in judged
    ]


def _size_and_time(row: FileRow) -> tuple[str, ...]:
    return tuple(row.signature.split()[:2])


def needs_listing(changed: Collection[FileRow], listed_at: float, missed: Collection[str], *, is_empty: bool) -> bool:
    """A hold, or the removal of the last file, is not made on events alone: one may be lost, or a folder renamed since.

    `missed` are the paths that the last listing did not find, and `is_empty` says that no file would stay.
    """
    is_grave = is_empty or any(row.status == "held" for row in changed)
    return is_grave and any(row.gone_at > listed_at and row.path not in missed for row in changed)


class _Move(NamedTuple):
    gone: FileRow
    arrival: FileRow


def _moves(gone: Collection[FileRow], same_content: Collection[FileRow], policy: Policy) -> dict[str, _Move]:
    """By id, those whose content has arrived under another path since they were last seen.

    An arrival stands for one of them, and then for any that this one was renamed from.
    """
    present = {row.id: row for row in same_content if row.content and row.status not in LEAVING}
    arrivals: defaultdict[str, list[FileRow]] = defaultdict(list)
    for row in sorted(present.values(), key=_changed_at):
        arrivals[row.content].append(row)
    moves = {}
    for row in sorted(gone, key=lambda each: (-each.changed_at, each.id)):
        found = arrivals[row.content]
        if found and row.changed_at < found[-1].changed_at >= row.seen_at - policy.window_seconds:
            arrival = found.pop()
            moves[row.id] = _Move(row, present[arrival.id])
            insort(found, arrival._replace(changed_at=row.changed_at), key=_changed_at)
    return moves


def _successors(moves: dict[str, _Move], due: Sequence[FileRow]) -> list[FileRow]:
    """An arrival takes the age of the file that it was, so that it counts as staying, and excuses no other removal."""
    due_ids = {row.id for row in due}
    awaited = {arrival.id for gone, arrival in moves.values() if gone.id not in due_ids}
    rows: dict[str, FileRow] = {}
    for gone, arrival in (each for each in moves.values() if each.gone.id in due_ids):
        row = rows.get(arrival.id, arrival)
        changed_at = row.changed_at if row.id in awaited else gone.changed_at
        rows[row.id] = row._replace(added_at=min(row.added_at, gone.added_at), changed_at=changed_at)
    return list(rows.values())


def _is_recent(row: FileRow, policy: Policy, now: float) -> bool:
    return row.counted_at > now - policy.window_seconds


def _allowed(row: FileRow, counted_at: float, actor: str = "") -> FileRow:
    return row._replace(status="allowed", reason="", counted_at=counted_at, allowed_by=actor)
