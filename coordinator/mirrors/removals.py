"""The rule for removals: which of the files that are gone may leave the mirror, and which are held back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from docsaga.coordinator.mirrors.facts import Policy
from docsaga.events.log.rows import LEAVING, FileRow


class Removals(NamedTuple):
    due: Sequence[FileRow]
    """Those that await a verdict: `gone` for long enough, or `held`."""
    others: Sequence[FileRow]
    """Those that have gone more recently, and those that the limit has counted within the policy's window."""
    same_content: Sequence[FileRow]
    """All rows that have the content of one of these."""
    count_staying: Callable[[float, int], int]
    """How many of the files that were mirrored by a given time are still there, up to a limit."""


def judge_removals(removals: Removals, policy: Policy, now: float, *, is_asked: bool) -> list[FileRow]:
    """Gives each due row as `allowed` or `held`. `is_asked` says that a person has just given `max_delete`."""
    together = {row.id: row for row in (*removals.others, *removals.due)}.values()
    moved = _moved([row for row in together if row.status in ("gone", "held")], removals.same_content)
    verdicts = [_allowed(row, 0) for row in removals.due if row.id in moved]
    due = [row for row in removals.due if row.id not in moved]
    new, held = ([row for row in due if row.status == status] for status in ("gone", "held"))
    if is_asked and policy.max_delete is not None and len(due) <= policy.max_delete:
        return verdicts + [_allowed(row, 0) for row in due]
    count = sum(row.id not in moved and (row.status == "gone" or _is_recent(row, policy, now)) for row in together)
    if policy.max_delete is not None:
        is_over = is_asked or count > policy.max_delete
        reason = f"More files are gone than the limit of {policy.max_delete:,}." if is_over else ""
    else:
        reason = next((row.reason for row in new if row.reason), "")
        if new and not reason and count > policy.few_removals:
            # Files that came after these were last seen are left out, or the wrong share would vouch for itself.
            staying = removals.count_staying(min(row.seen_at for row in new), count) + len(moved)
            reason = "More than half of the mirror's files are gone." if count > staying else ""
    judged = (
        row._replace(status="held", reason=reason, counted_at=now) if reason else _allowed(row, now) for row in new
    )
    return [*verdicts, *judged, *held]


def _moved(gone: Collection[FileRow], same_content: Collection[FileRow]) -> set[str]:
    """The ids of those whose content has since arrived under another path. Each arrival stands for one of them."""
    arrivals: defaultdict[str, list[float]] = defaultdict(list)
    for row in sorted(same_content, key=lambda each: each.changed_at):
        if row.content and row.status not in LEAVING:
            arrivals[row.content].append(row.changed_at)
    moved = set()
    for row in sorted(gone, key=lambda each: (-each.changed_at, each.id)):
        if (times := arrivals[row.content]) and times[-1] > row.changed_at:
            times.pop()
            moved.add(row.id)
    return moved


def _is_recent(row: FileRow, policy: Policy, now: float) -> bool:
    return row.counted_at > now - policy.window_seconds


def _allowed(row: FileRow, counted_at: float) -> FileRow:
    return row._replace(status="allowed", reason="", counted_at=counted_at)
