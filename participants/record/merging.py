"""Pure rules for merging a saga's state into the documents of the record."""

from collections.abc import Iterable

from docsaga.events.summary import Summary
from docsaga.events.values import Document
from docsaga.participants.record.fields import UPLOAD_FIELD_BY_KIND, record_fields
from docsaga.participants.stores.couchdb_encoding import Fields

DESCRIPTION_TOO_LARGE = "saga_description_too_large"
_LISTS = (*UPLOAD_FIELD_BY_KIND.values(), "saga_warnings")
_SHARED_WITH_THE_PROTOTYPE = ("name", "content_type", "proc_status", "converter", *UPLOAD_FIELD_BY_KIND.values())
_OUTPUT_FIELDS = ("typedoc", "filename", "content_type", "contenttype", "description", "correlation_id")
"""Those of the prototype's in `dbmd` and `dbimage`."""


def version_of(document: Fields) -> int:
    """Zero for a document that no saga has written."""
    return int(document.get("saga_version", 0))


def erased_version(ufile: Fields) -> int:
    """Whatever was written to `dbmd` and `dbimage` at this version or before belongs to a file that was deleted."""
    return int(ufile.get("saga_erased_version", -1))


def outdated_version(ufile: Fields) -> int:
    """The same, for a file that was deleted or, in a mirror, edited."""
    return max(erased_version(ufile), int(ufile.get("saga_edited_version", -1)))


def has_attachment(document: Fields, name: str) -> bool:
    return name in document.get("_attachments", {})


def without_attachment(document: Fields, name: str) -> Fields:
    rest = {key: stub for key, stub in document.get("_attachments", {}).items() if key != name}
    fields = {key: value for key, value in document.items() if key != "_attachments"}
    return fields | {"_attachments": rest} if rest else fields


def original_name(ufile: Fields) -> str | None:
    """The attachment that is the original: the one under `name`, or else the only one."""
    names = list(ufile.get("_attachments", {}))
    if ufile.get("name") in names:
        return str(ufile["name"])
    # Once a saga has named the original, any other attachment is someone else's.
    return names[0] if len(names) == 1 and "saga_sha256" not in ufile else None


def foreign_fields(document: Fields) -> Fields:
    """Those that are neither CouchDB's, nor the saga's, nor the ones that it writes to `ufiles`."""
    return {
        key: value
        for key, value in document.items()
        if not (key in _SHARED_WITH_THE_PROTOTYPE or key.startswith(("_", "saga_")))
    }


def tombstone(ufile: Fields, summary: Summary) -> Fields:
    """What is left of a `ufiles` document after a delete: its version, and other people's fields."""
    kept = {key: ufile[key] for key in ("_id", "_rev") if key in ufile} | foreign_fields(ufile)
    return kept | record_fields(summary, False) | {"saga_erased_version": summary.version}


def vacated(output: Fields) -> Fields | None:
    """A `dbmd` or `dbimage` document with only what other people have added to it, or None if that is nothing."""
    rest = without_attachment(output, output.get("filename", ""))
    theirs = {key: value for key, value in foreign_fields(rest).items() if key not in _OUTPUT_FIELDS}
    if not (theirs or "_attachments" in rest):
        return None
    return theirs | {key: rest[key] for key in ("_id", "_rev", "_attachments", "saga_version") if key in rest}


def is_vacated(output: Fields) -> bool:
    return "saga_version" in output and "saga_sha256" not in output


def omissions(documents: Iterable[Fields]) -> list[str]:
    """What the server rejected as too large, of these documents."""
    names = []
    for document in documents:
        name = str(document.get("filename", document.get("name")))
        if "saga_too_large" in document and not has_attachment(document, name):
            names.append(name)
        if DESCRIPTION_TOO_LARGE in document:
            names.append(f"the description of {name}")
    return names


def merged(ufile: Fields, summary: Summary, document: Document, converter: Fields | None) -> Fields:
    """The `ufiles` document of a saga that is not deleted."""
    original = document.original
    is_another_file = ufile.get("saga_sha256", original.sha256) != original.sha256
    if is_another_file and document.mirrored:
        ufile = _without_the_file(ufile) | {"saga_edited_version": summary.version - 1}
    elif is_another_file:
        # Only a mirror's file can change, so there was a delete whose command has not come.
        ufile = tombstone(ufile, summary) | {"saga_erased_version": summary.version - 1}
    ours = record_fields(summary, converter is not None) | {"saga_sha256": original.sha256}
    if converter:
        ours["converter"] = converter
    elif "proc_status" in ufile:
        del ours["proc_status"]  # A conversion that is in the record stays there.
    name = original_name(ufile)
    if name and (name == ufile.get("name") or ufile["_attachments"][name].get("length") == original.size):
        ours["name"] = name
    fields = {"content_type": original.content_type} | ufile | ours
    fields.pop("saga_lists_cut", None)
    return fields


def _without_the_file(ufile: Fields) -> Fields:
    """What an edit leaves of a `ufiles` document: all but the old original and what describes it."""
    rest = without_attachment(ufile, original_name(ufile) or "")
    return {key: value for key, value in rest.items() if key not in (*_SHARED_WITH_THE_PROTOTYPE, "saga_too_large")}


def longest_list(ufile: Fields) -> int:
    return max(len(ufile[field]) for field in _LISTS)


def cut(ufile: Fields, length: int) -> Fields:
    return ufile | {field: ufile[field][:length] for field in _LISTS} | {"saga_lists_cut": True}
