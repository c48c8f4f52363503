"""Guarantee 15: what only its owner can read in the source reaches nobody else through the mirror."""

import math

from tests.chaos.checker.findings import Finding
from tests.chaos.evidence import digest
from tests.chaos.history import subject_of


def check(evidence, histories):
    for file, until in evidence.private.items():
        for history in histories.values():
            if any(run.sha256 == digest(file.content) and run.began < until for run in history.runs):
                yield Finding("exposed", history.id, f"{history.subject} was taken in while it was restricted.")
        for place, key, at in _appearances(file, evidence):
            if at < until or until == math.inf:
                history = histories.get(subject_of(key))
                yield Finding("exposed", history.id if history else "", f"{key} in {place} showed a restricted file.")
    for key in sorted(evidence.open_in_drive - {key for _, key in evidence.foreign}):
        if (path := subject_of(key)) in evidence.source and path.startswith(tuple(evidence.closed)):
            yield Finding("exposed", histories[path].id, f"{key} is open in drive, though its file is restricted.")


def _appearances(file, evidence):
    """Each place and key that has held the file's text or one of its pictures, and by when."""
    seen = [(each.place, each.key, each.ended, each.markdown) for each in evidence.sightings]
    seen += (
        (cloud, each.key, each.ended, each.markdown) for cloud, writes in evidence.writes.items() for each in writes
    )
    seen += ((place, key, math.inf, each) for place, found in evidence.objects.items() for key, each in found.items())
    return [(place, key, at) for place, key, at, content in seen if content and file.is_in(content)]
