"""Guarantees 2, 3, 10 and 11 at rest: one revision stands whole everywhere, and other people's files are untouched."""

import json
import re
from urllib.parse import quote

from tests.chaos.checker.findings import Finding
from tests.chaos.evidence import digest
from tests.chaos.history import PLACES, linked_keys, subject_of


def check(evidence, histories, files):
    for history in histories.values():
        faults = [
            f"The working store does not hold {key}."
            for key, sha256 in history.originals.items()
            if evidence.working.get(key, [None])[0] != sha256
        ]
        if history.standing and history.standing.sha256 not in files:
            faults.append("What stands is of no file that was ever given.")
        elif history.standing:
            for place in PLACES:
                faults += _delivery(history, place, evidence.objects[place], files[history.standing.sha256])
        yield from (Finding("lost", history.id, fault) for fault in faults)
    for (place, key), content in evidence.foreign.items():
        if evidence.objects[place].get(key) != content:
            yield Finding("foreign", histories[subject_of(key)].id, f"Someone else's {key} in {place} was touched.")
    yield from _reviews(evidence, histories)


def _delivery(history, place, objects, file):
    run = history.standing
    key = run.markdown_key(place)
    yield from (f"{each} is missing in {place}." for each in run.keys_in(place) if each not in objects)
    markdown = objects.get(key, b"")
    links = linked_keys(key, markdown)
    if file.text.encode() not in markdown or links != run.picture_keys(place):
        yield f"{key} in {place} is not that of revision {run.revision}."
    if tuple(map(objects.get, links)) != file.pictures:
        yield f"{key} in {place} does not lead to its pictures."
    if "mirrored" in run.document:
        fields, markdown = _front_matter(markdown)
        wanted = {"source": history.subject, "sha256": run.sha256, "id": history.id, "revision": run.revision}
        if fields | wanted != fields:
            yield f"{key} in {place} has the front matter {fields}."
    converted = markdown.replace(f"]({quote(run.pictures[place])}".encode(), b"](pictures/")
    if digest(converted) != run.conversion["markdown"]["sha256"]:
        yield f"{key} is altered in {place}."


def _front_matter(markdown):
    match = re.match(rb"---\n(.*?)\n---\n\n(.*)", markdown, re.DOTALL)
    pairs = (line.partition(": ") for line in match[1].decode().splitlines()) if match else ()
    return {name: json.loads(value) for name, _, value in pairs}, match[2] if match else markdown


def _reviews(evidence, histories):
    """The work of a user's step stands and falls with its revision."""
    standing = (each for each in histories.values() if each.standing and each.document["pipeline"] == "reviewed")
    wanted = {f"{each.id}~{each.standing.revision}".removesuffix("~1") for each in standing}
    for name in sorted(wanted ^ set(evidence.reviews)):
        rule, fate = ("lost", "is gone") if name in wanted else ("orphaned", "was not undone")
        yield Finding(rule, subject_of(name), f"The review of {name} {fate}.")
