"""The fields of a `ufiles` document that follow from a saga's summary. Imports no SDK."""

from pathlib import PurePosixPath
from typing import Any

import msgspec

from docsaga.events.summary import Summary
from docsaga.participants.stores.settings import ServiceLocation

CONVERTED = "MarkDownCreated"
UPLOAD_FIELD_BY_KIND = {"azure": "az_upload", "cos": "ibm_upload"}


def record_fields(summary: Summary, converted: bool, markdown_database: str = "dbmd") -> dict[str, Any]:
    """Without `_id` and `content_type`, which a summary does not hold."""
    fields: dict[str, Any] = {"saga_id": summary.id, "saga_state": summary.state, "saga_version": summary.version}
    if summary.state == "deleted":
        return fields
    fields |= {
        "name": attachment_name(summary.name),
        "proc_status": CONVERTED if converted else "new",
        "saga_error": msgspec.to_builtins(summary.error),
        "saga_warnings": [{"code": notice.code, "message": notice.message} for notice in summary.warnings],
    }
    if converted:
        keys = [delivery.markdown for delivery in summary.outputs if delivery.markdown]
        name = file_name(keys[0]) if keys else f"{PurePosixPath(summary.name).stem}.md"
        fields["converter"] = {"mdname": attachment_name(name), "dbname": markdown_database}
    return fields | uploads(summary)


def uploads(summary: Summary) -> dict[str, list[dict[str, str]]]:
    """One entry for each picture in an Azure container or a COS bucket."""
    lists: dict[str, list[dict[str, str]]] = {field: [] for field in UPLOAD_FIELD_BY_KIND.values()}
    for delivery in summary.outputs:
        place = ServiceLocation.parse(delivery.location)
        if place and place.kind in UPLOAD_FIELD_BY_KIND:
            lists[UPLOAD_FIELD_BY_KIND[place.kind]] += [
                {
                    "file_name": attachment_name(file_name(key)),
                    "file_id": picture_id(summary.id, key),
                    "blobName": place.prefix + key,
                    "containerName": place.container,
                }
                for key in delivery.pictures
            ]
    return lists


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def picture_prefix(saga_id: str) -> str:
    """No id holds a colon, so one range of `dbimage` is exactly one saga's pictures."""
    return f"{saga_id}:"


def picture_id(saga_id: str, path: str) -> str:
    return picture_prefix(saga_id) + file_name(path)


def attachment_name(name: str) -> str:
    """The nearest name that CouchDB takes for an attachment."""
    name = name.encode(errors="replace").decode().replace("\\", "_")
    return f"file{name}" if name.startswith("_") else name
