"""Reading the record: for the prototype's protocol, and for `docsaga verify`."""

from typing import IO, NamedTuple

from docsaga.events.summary import IN_FLIGHT, Summary
from docsaga.participants.errors import MissingError, PermanentError
from docsaga.participants.record.fields import CONVERTED, picture_prefix, uploads
from docsaga.participants.record.merging import has_attachment, is_vacated, omissions, original_name, version_of
from docsaga.participants.stores.couchdb_client import CouchDbClient
from docsaga.participants.stores.couchdb_database import Database
from docsaga.participants.stores.couchdb_encoding import Fields
from docsaga.participants.stores.settings import RecordSettings


class Databases(NamedTuple):
    files: Database
    markdown: Database
    pictures: Database


def open_databases(settings: RecordSettings) -> Databases:
    client = CouchDbClient(settings, "record")
    return Databases(
        Database(client, settings.files_database, "files_database"),
        Database(client, settings.markdown_database, "markdown_database"),
        Database(client, settings.pictures_database, "pictures_database"),
    )


class Records:
    """Safe to call from any thread. Every failure is a `WorkError`."""

    def __init__(self, settings: RecordSettings) -> None:
        self._databases = open_databases(settings)

    def read(self, record_id: str) -> Fields | None:
        ufile = self._databases.files.read(record_id)
        return ufile and {key: value for key, value in ufile.items() if key != "_conflicts"}

    def fetch_original(self, record_id: str, sink: IO[bytes]) -> str:
        """Copy the file that is attached to a `ufiles` document into `sink`, and return its name."""
        files = self._databases.files
        ufile = files.read(record_id)
        subject = f"The document {record_id[:200]!r}"
        if ufile is None:
            raise MissingError("missing", f"{subject} is not in {files.name}. Save it there, then send its id.", False)
        if not ufile.get("_attachments"):
            message = f"{subject} in {files.name} has no attachment. Attach the file, then send its id again."
            raise MissingError("missing", message, acted=False)
        name = original_name(ufile)
        if name is None:
            message = f"{subject} in {files.name} has no attachment under its `name`. Set that to the file's name."
            raise PermanentError("bad_record", message, acted=False)
        files.download(record_id, name, sink)
        return name

    def faults(self, record_id: str, summary: Summary, pictures: int) -> list[str]:
        """What in the record disagrees with a saga whose conversion has that many pictures."""
        if summary.state in IN_FLIGHT:
            return []  # The record catches up when the saga comes to rest.
        files, markdown_database, pictures_database = self._databases
        ufile = files.read(record_id)
        if ufile is None:
            return [f"{files.name} has no document {record_id}."]
        markdown = markdown_database.read(record_id)
        existing = list(pictures_database.documents(picture_prefix(summary.id)))
        documents = {files: [ufile], markdown_database: [markdown or {}], pictures_database: existing}
        faults = [
            f"{database.name} has conflicting revisions of {document['_id']}."
            for database in documents
            for document in documents[database]
            if "_conflicts" in document
        ]
        if ufile.get("saga_state") != summary.state:
            faults.append(f"{files.name} gives the state as {ufile.get('saga_state')}, not {summary.state}.")
        if version_of(ufile) > summary.version:
            faults.append(f"{files.name} is at a later version than the log, and cannot be updated. Remove its record.")
        if summary.state == "deleted":
            left = {files: ufile.get("_attachments"), markdown_database: markdown, pictures_database: existing}
            return faults + [f"{database.name} still holds deleted content." for database in left if left[database]]
        if not _has_its_attachment(ufile, "name"):
            faults.append(f"{files.name} lacks the original.")
        for field, wanted in uploads(summary).items():
            listed = ufile.get(field)
            if ufile.get("saga_lists_cut") and isinstance(listed, list):
                wanted = wanted[: len(listed)]
            if listed != wanted:
                faults.append(f"{field} in {files.name} does not list the pictures that were delivered.")
        marked = ufile.get("proc_status") == CONVERTED and "converter" in ufile
        converted = summary.state == "completed" or summary.outputs or pictures
        if converted and not marked:
            faults.append(f"{files.name} does not say that the document was converted.")
        if (converted or marked) and not (markdown and _has_its_attachment(markdown, "filename")):
            faults.append(f"{markdown_database.name} lacks the Markdown.")
        existing = [picture for picture in existing if not is_vacated(picture)]
        whole = sum(_has_its_attachment(picture, "filename") for picture in existing)
        if converted and not whole == len(existing) == pictures:
            faults.append(
                f"{pictures_database.name} has {whole} pictures in {len(existing)} documents, not {pictures}."
            )
        return faults

    def omissions(self, record_id: str, saga_id: str) -> list[str]:
        """What the server rejected as too large. This is not an error, but writing the record again may add it."""
        files, markdown, pictures = self._databases
        documents = [files.read(record_id), markdown.read(record_id), *pictures.documents(picture_prefix(saga_id))]
        return [
            f"The record lacks {name}, which was too large for its server."
            for name in omissions(filter(None, documents))
        ]


def _has_its_attachment(document: Fields, name_field: str) -> bool:
    """An attachment that the server rejected as too large does not count as missing."""
    return has_attachment(document, str(document.get(name_field))) or "saga_too_large" in document
