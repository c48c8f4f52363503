"""Holds the evidence of a run against the guarantees. It shares no code with the product, `verify` included."""

import hashlib
import re
from collections import defaultdict
from typing import NamedTuple

from tests.chaos.history import History, linked_keys

EXCUSED = "excused"
"""The rule of the design's one exception: an orphan that a worker wrote after its undo, and then died."""
GLIMPSED = "glimpsed"
"""The same exception, where the worker lived: Markdown that was written after its undo, and undone again."""

_UNREPORTED_SECONDS = 60
"""How long after a write its worker may die without having reported it: the longest freeze, and as much again."""
_HEALTH = ".docsaga-health"
"""A health check that is cut short leaves this, and the next one removes it."""
_MARK, _CLAIM = ".docsaga-mark", ".docsaga-owner"
_PARKED_PREFIX = "parked.messages/"
_UPLOAD_LISTS = {"azure": "az_upload", "ibm": "ibm_upload"}


class Finding(NamedTuple):
    rule: str
    saga_id: str
    detail: str


def check(documents, evidence):
    histories = {document.id: History(evidence.events.get(document.id, [])) for document in documents}
    pictures = defaultdict(dict)
    for each in evidence.record["pictures"].values():
        pictures[each["correlation_id"]][f"pictures/{each['filename']}"] = each["_attachments"].get(each["filename"])
    findings = [
        Finding("unasked", stream, f"The log has a stream that is neither a document nor nonsense: {events[0]}")
        for stream, events in evidence.events.items()
        if stream not in histories and events[0].get("code") != "malformed"
    ]
    for document in documents:
        history = histories[document.id]
        faults = [*_finished(document, history, evidence), *_whole(document, history, evidence)]
        if history.state:
            faults += (("record", detail) for detail in _recorded(document, history, evidence, pictures[document.id]))
        findings += (Finding(rule, document.id, detail) for rule, detail in faults)
    for cloud in evidence.clouds:
        findings += _cloud_orphans(cloud, histories, evidence)
        findings += _order_of_writes(cloud, histories, evidence)
    findings += _working_orphans(histories, evidence)
    findings += (Finding("crash", "", f"{name} ended by itself.") for name in evidence.crashes)
    for source, text in evidence.said.items():
        if any(secret in text for secret in evidence.secrets):
            findings.append(Finding("leak", "", f"A secret or a document's text is in {source}."))
        if "Traceback" in text:
            findings.append(Finding("crash", "", f"A traceback is in {source}."))
    return findings


def _digest(content):
    return None if content is None else hashlib.sha256(content).hexdigest()


def _saga_of(key):
    return re.split("[/~]", key)[0]


def _finished(document, history, evidence):
    """Each request was answered and logged, and the saga came to the rest that they ask for."""
    goal, revision = None, 1
    natural = "failed" if document.doomed else "completed"
    for place, (action, _) in enumerate(document.story):
        request_id = f"{document.id}/{place}"
        if request_id not in evidence.answers or request_id not in history.requests:
            yield "lost", f"Its {action} was {'not logged' if request_id in evidence.answers else 'never answered'}."
            return
        met = history.requests[request_id]
        if action == "submit" or (action == "retry" and met in ("cancelled", "failed")):
            goal = natural
        elif action == "reconvert":
            revision += 1
        elif action == "delete":
            goal, revision = "deleted", 1
        elif action == "cancel" and met == "running":
            goal = "cancelled"
    if history.state != goal:
        yield "lost", f"It is {history.state}, and should be {goal}."
    elif goal == "completed" and history.revision != revision:
        yield "lost", f"It has revision {history.revision}, and should have {revision}."
    for event in history.of_type("CompensationStarted"):
        if event["goal"] == "failed" and not document.doomed:
            yield "failed", f"It had only to wait, and failed: {event['problem']}"


def _whole(document, history, evidence):
    """A completed document is in every cloud, with its own text and its own pictures."""
    if history.state != "deleted" and history.original:
        kept, _ = evidence.working.get(history.original["key"], (None, None))
        if kept != document.content:
            yield "lost", "The working store does not hold its original."
    if history.state != "completed":
        return
    for cloud, objects in evidence.clouds.items():
        folder, pictures = history.deliveries[cloud]
        for key, sha256 in history.standing(cloud).items():
            content = objects.get(key)
            if content and key.endswith(".md"):
                content = content.replace(f"]({pictures}".encode(), b"](pictures/")
            if _digest(content) != sha256:
                yield "lost", f"{key} is {'altered' if key in objects else 'missing'} in {cloud}."
        if folder != f"{document.id}/" or folder + _CLAIM not in objects:
            yield "lost", f"{folder} in {cloud} is not the document's folder, or is not claimed."
        key = f"{document.id}/{document.name.rpartition('.')[0]}.md"
        markdown = objects.get(key, b"")
        linked = [objects.get(link) for link in linked_keys(key, markdown)]
        if document.text.encode() not in markdown or linked != document.pictures:
            yield "lost", f"The Markdown in {cloud} lacks its text, or does not lead to its pictures."


def _recorded(document, history, evidence, pictures):
    head = evidence.record["files"].get(document.id, {})
    markdown = evidence.record["markdown"].get(document.id, {})
    products = {name: _digest(content) for name, content in (pictures | markdown.get("_attachments", {})).items()}
    if head.get("saga_state") != history.state:
        yield f"The record says {head.get('saga_state')}, and the log {history.state}."
    elif history.state == "deleted":
        if markdown or pictures or head["_attachments"] or "name" in head:
            yield "The record holds more than a stub of a deleted document."
    else:
        if head["_attachments"] != {document.name: document.content}:
            yield "The record does not hold the original."
        if products != history.products or head["proc_status"] != ("MarkDownCreated" if products else "new"):
            yield f"The record is {head['proc_status']} with {sorted(products)}, unlike the conversion."
        for cloud, field in _UPLOAD_LISTS.items():
            listed = sorted(entry["blobName"] for entry in head[field])
            if listed != sorted(key for key in history.standing(cloud) if "/pictures" in key):
                yield f"{field} lists {listed}, unlike {cloud}."


def _cloud_orphans(cloud, histories, evidence):
    standing = {key for history in histories.values() for key in history.standing(cloud)}
    standing |= {_MARK, *(f"{_saga_of(key)}/{_CLAIM}" for key in standing)}
    for key in sorted(key for key in evidence.clouds[cloud].keys() - standing if not key.startswith(_HEALTH)):
        writes = [write for write in evidence.writes[cloud] if write.key == key]
        last = max((write for write in writes if write.method == "PUT"), key=lambda write: write.ended, default=None)
        undos = [write.began for write in writes if write.method == "DELETE"]
        late = last and undos and max(undos) < last.ended
        yield _orphan(f"{key} in {cloud}", key, _death(evidence, "uploader", last.began) if late else None)


def _working_orphans(histories, evidence):
    for key, (_, written_at) in sorted(evidence.working.items()):
        if key.startswith((_PARKED_PREFIX, ".docsaga-")):
            continue
        history = histories.get(_saga_of(key), History([]))
        folder = key.rpartition("/")[0]
        if history.state in (None, "deleted") or not history.original["key"].startswith(f"{folder}/"):
            discards = [each for each in history.of_type("CopyDiscarded") if folder.endswith(each["submission"])]
            late = discards and discards[0]["at"] < written_at
            death = _death(evidence, "converter", written_at) if late else None
            yield _orphan(f"{key} in the working store", key, death)


def _death(evidence, kind, written_at):
    for name, at in evidence.deaths:
        if name.startswith(kind) and -1 < at - written_at < _UNREPORTED_SECONDS:
            return f"{name} was killed {at - written_at:.1f} s after the write began"
    return None


def _orphan(what, key, death):
    if death:
        return Finding(EXCUSED, _saga_of(key), f"{what} was written after its undo, and {death}.")
    return Finding("orphaned", _saga_of(key), f"{what} belongs to nothing.")


def _order_of_writes(cloud, histories, evidence):
    """Replays each folder, taking every write to have happened at the worst moment that its times allow."""
    by_prefix = defaultdict(list)
    for write in evidence.writes[cloud]:
        exposes = write.key.endswith(".md") == (write.method == "PUT")
        by_prefix[write.key.partition("/")[0]].append((write.began if exposes else write.ended, write))
    for prefix, writes in by_prefix.items():
        saga_id = _saga_of(prefix)
        if saga_id not in histories:
            continue
        standing = histories[saga_id].standing(cloud)
        present, undone, shown, late = set(), set(), set(), False
        for _, write in sorted(writes):
            if write.key.endswith(".md"):
                # Its key is used again, so only its links tell a late write from a new revision's.
                undone |= shown if write.method == "DELETE" else set()
                shown = set(write.links)
                late = bool(shown & undone)
            elif write.method == "PUT":
                present.add(write.key)
            else:
                present.discard(write.key)
                undone.add(write.key)
                if write.key in standing:
                    yield Finding("order", saga_id, f"{write.key} stands in {cloud}, and was deleted once.")
            if shown - present:
                detail = f"The Markdown under {prefix} was in {cloud} without {min(shown - present)}."
                yield Finding(GLIMPSED if late else "order", saga_id, detail)
                break
