"""The CouchDB record agrees with the log."""

from collections import defaultdict

from tests.chaos.checker.findings import Finding
from tests.chaos.evidence import digest

_UPLOAD_LISTS = {"azure": "az_upload", "ibm": "ibm_upload"}


def check(evidence, histories, files):
    pictures = defaultdict(dict)
    for each in evidence.record["pictures"].values():
        pictures[each["correlation_id"]][f"pictures/{each['filename']}"] = each["_attachments"].get(each["filename"])
    # A mirrored file that could never be read has had no plan, and so has no record.
    for history in (each for each in histories.values() if any(run.sha256 in files for run in each.runs)):
        if history.is_forgotten:
            continue
        head, markdown = (evidence.record[name].get(history.id, {}) for name in ("files", "markdown"))
        products = pictures[history.id] | markdown.get("_attachments", {})
        faults = _faults(history, head, {name: digest(content) for name, content in products.items()}, files)
        yield from (Finding("record", history.id, fault) for fault in faults)


def _faults(history, head, products, files):
    if head.get("saga_state") != history.state:
        yield f"The record says {head.get('saga_state')}, and the log {history.state}."
        return
    if history.state == "deleted":
        if products or head["_attachments"] or "name" in head:
            yield "The record holds more than a stub of a deleted document."
        return
    run = history.standing or history.runs[-1]
    if head["_attachments"] != ({run.document["name"]: files[run.sha256].content} if run.sha256 in files else {}):
        yield "The record does not hold the original."
    if products != run.products or head["proc_status"] != ("MarkDownCreated" if products else "new"):
        yield f"The record is {head['proc_status']} with {sorted(products)}, unlike the conversion."
    for cloud, field in _UPLOAD_LISTS.items():
        listed = tuple(entry["blobName"] for entry in head[field])
        if listed != (run.picture_keys(cloud) if history.standing else ()):
            yield f"{field} lists {listed}, unlike {cloud}."
