"""Guarantees 2 and 11 at rest: nothing is left that belongs to no revision which stands."""

from tests.chaos.checker.findings import LATE_WRITE, UNACCEPTED, Finding
from tests.chaos.history import CLAIM, MIRROR, PLACES, History, subject_of

_UNREPORTED_SECONDS = 60
"""How long after a write its worker may die without having reported it: the longest freeze, and as much again."""
_OUR_OWN = (".docsaga-mark", ".docsaga-fences/", f"{MIRROR}.docsaga-mirror")


def check(evidence, histories):
    for place in PLACES:
        yield from _in_destination(place, evidence, histories)
    for key in evidence.beneath_the_drive:
        yield Finding("orphaned", _history(histories, key).id, f"{key} was written while the drive was not mounted.")
    yield from _in_working_store(evidence, {history.id: history for history in histories.values()})


def _history(histories, key):
    return histories.get(subject_of(key)) or History(subject_of(key), [])


def _in_destination(place, evidence, histories):
    wanted = {key for each in histories.values() if each.standing for key in each.standing.keys_in(place)}
    for key in sorted(evidence.objects[place].keys() - wanted):
        if key.startswith(_OUR_OWN) or (place, key) in evidence.foreign:
            continue
        history = _history(histories, key)
        step = "markdown" if key.endswith(".md") else "claim" if key.endswith(CLAIM) else "pictures"
        undos = [run.undone_at.get(f"{step}.{place}") for run in history.runs if key in run.keys_in(place)]
        ended, began = _last_write(place, key, evidence)
        is_late = any(undos) and max(filter(None, undos)) < ended
        yield _orphan(history, f"{key} in {place}", is_late and _death(evidence, ("uploader", "sync"), began))


def _last_write(place, key, evidence):
    if place == "drive":
        return (evidence.drive_times.get(key, 0),) * 2
    puts = (each for each in evidence.writes[place] if (each.method, each.key) == ("PUT", key))
    return max(((each.ended, each.began) for each in puts), default=(0, 0))


def _in_working_store(evidence, histories):
    submitted = {document.id for document in evidence.documents}
    for key, (_, written_at) in sorted(evidence.working.items()):
        if key.startswith(("parked.messages/", ".docsaga-")):
            continue
        history, submission = _history(histories, key), key.split("/")[1]
        if submission in history.submissions:
            continue
        what = f"{key} in the working store"
        if history.id not in submitted and submission not in repr(history.events):
            yield Finding(UNACCEPTED, history.id, f"{what} was never submitted.")
            continue
        discards = [each["at"] for each in history.of_type("CopyDiscarded") if each["submission"] == submission]
        is_late = discards and discards[0] < written_at
        yield _orphan(history, what, is_late and _death(evidence, ("converter", "uploader", "sync"), written_at))


def _death(evidence, kinds, written_at):
    for name, at in evidence.deaths:
        if name.startswith(kinds) and -1 < at - written_at < _UNREPORTED_SECONDS:
            return f"{name} was killed {at - written_at:.1f} s after the write began"
    return None


def _orphan(history, what, death):
    if death:
        return Finding(LATE_WRITE, history.id, f"{what} was written after its undo, and {death}.")
    return Finding("orphaned", history.id, f"{what} belongs to nothing.")
