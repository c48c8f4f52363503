"""One attempt to bring the three databases up to one version of a saga.

The `ufiles` document is read first and written last, by compare-and-swap. So a
writer that was overtaken always finds out, starts again, and then removes what it wrote after a delete.
"""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from typing import IO

import msgspec

from docsaga.events.conversion import Converted
from docsaga.events.replies import WORKING_COPY_LOST
from docsaga.events.summary import Summary
from docsaga.events.values import File, Notice
from docsaga.participants.errors import ConflictError, PermanentError, TransientError
from docsaga.participants.participant import Work
from docsaga.participants.record import merging
from docsaga.participants.record.conflicts import resolved
from docsaga.participants.record.fields import attachment_name, file_name, picture_id, picture_prefix
from docsaga.participants.record.merging import (
    DESCRIPTION_TOO_LARGE,
    erased_version,
    has_attachment,
    outdated_version,
    version_of,
)
from docsaga.participants.record.records import Databases
from docsaga.participants.stores.couchdb_database import Database
from docsaga.participants.stores.couchdb_encoding import Attachment, Fields
from docsaga.participants.stores.translation import TooLargeError
from docsaga.participants.stores.working import WorkingStore

_WARNINGS = {
    "record_too_large": "The record lacks {}, which is too large for its server. The destinations are not affected.",
    "record_incomplete": "The record lacks {}, whose working copy is gone. Submit the document again to restore it.",
    "record_cut": "The record has only the start of {}, which are too large for its server. The log has everything.",
}


class Update:
    def __init__(self, databases: Databases, working: WorkingStore, work: Work, summary: Summary) -> None:
        command = work.command
        self._databases = databases
        self._working = working
        self._work = work
        self._summary = summary
        self._document = command.document
        self._record_id = command.document.record_id or command.saga_id
        self._conversion: Converted | None = msgspec.convert(command.outputs.get("convert"), Converted | None)
        self._missing: dict[str, list[str]] = defaultdict(list)
        self._wrote = False

    def apply(self) -> tuple[Notice, ...]:
        """Returns the warnings. Raises `ConflictError` if another writer got in between."""
        ufile = self._read_ufile()
        if version_of(ufile) > self._summary.version:
            self._remove_outdated(ufile)
            self._repeat_omissions([ufile, *self._outputs(ufile)])
        elif self._summary.state == "deleted":
            if (version_of(ufile), ufile.get("saga_state")) != (self._summary.version, "deleted"):
                ufile = merging.tombstone(ufile, self._summary)
                self._databases.files.write(ufile)
            self._remove_outdated(ufile)
        else:
            self._write_undeleted(ufile)
        return tuple(Notice(code, _WARNINGS[code].format(_listed(names))) for code, names in self._missing.items())

    def remove(self) -> None:
        """Removes all that was written up to this version. The `ufiles` document goes too, since its id is a name."""
        ufile = self._read_ufile()
        self._remove_outdated({"saga_erased_version": self._summary.version})
        if "_rev" in ufile and version_of(ufile) <= self._summary.version:
            self._databases.files.remove(ufile)

    def _read_ufile(self) -> Fields:
        return self._read(self._databases.files, {})

    def _read(self, database: Database, ufile: Fields) -> Fields:
        """This saga's document, which has no `_rev` if it is yet to be written."""
        return resolved(database, database.read(self._record_id) or {"_id": self._record_id}, ufile)

    def _read_pictures(self, ufile: Fields) -> list[Fields]:
        database = self._databases.pictures
        return [resolved(database, each, ufile) for each in database.documents(picture_prefix(self._summary.id))]

    def _outputs(self, ufile: Fields) -> list[Fields]:
        if "converter" not in ufile:
            return []
        return [self._read(self._databases.markdown, ufile), *self._read_pictures(ufile)]

    def _repeat_omissions(self, documents: list[Fields]) -> None:
        """A reply's warnings replace the last one's, so they also cover documents that this command leaves alone."""
        for name in merging.omissions(documents):
            self._missing["record_too_large"].append(name)

    def _write_undeleted(self, ufile: Fields) -> None:
        converter = None
        if self._conversion:
            name = attachment_name(self._conversion.markdown.name)
            converter = {"mdname": name, "dbname": self._databases.markdown.name}
        wanted = merging.merged(ufile, self._summary, self._document, converter)
        if self._conversion:
            self._write_pictures(self._conversion.pictures, wanted)
            self._write_markdown(self._conversion.markdown, wanted)
        else:
            self._remove_outdated(wanted)
            self._repeat_omissions(self._outputs(wanted))
        revision = self._write_ufile(ufile, wanted)
        # A `ufiles` document that needed no write is read again, to detect another writer.
        if self._wrote and revision == ufile.get("_rev") and self._read_ufile().get("_rev") != revision:
            raise ConflictError("conflict", f"Something else keeps changing the record {self._record_id}.")

    def _write_ufile(self, ufile: Fields, wanted: Fields) -> str:
        """Write as much as the server accepts: everything, or the lists without the original, or shorter lists."""
        files, original = self._databases.files, self._document.original
        with suppress(TooLargeError):
            return self._write(files, ufile, wanted, wanted["name"], original)
        length = merging.longest_list(wanted)
        while length:
            length //= 2
            with suppress(TooLargeError):
                revision = self._write(files, ufile, merging.cut(wanted, length), wanted["name"], original)
                self._missing["record_cut"].append("its lists of pictures")
                return revision
        message = f"The record {self._record_id} is too large for its server. Remove what others have added to it."
        raise PermanentError("too_large", message)

    def _write_markdown(self, markdown: File, ufile: Fields) -> None:
        name = attachment_name(markdown.name)
        fields = {"typedoc": "MARKDOWN", "filename": name, "content_type": markdown.content_type}
        current = self._read(self._databases.markdown, ufile)
        self._write_output(self._databases.markdown, current, fields, markdown, ufile)

    def _write_pictures(self, pictures: list[File], ufile: Fields) -> None:
        database, saga_id, outdated = self._databases.pictures, self._summary.id, outdated_version(ufile)
        existing = {document["_id"]: document for document in self._read_pictures(ufile)}
        for done, picture in enumerate(pictures):
            if self._work.aborted:
                raise TransientError("aborted", "Writing the record was interrupted.")
            self._work.report(done, len(pictures))
            document_id = picture_id(saga_id, picture.name)
            current = existing.pop(document_id, {"_id": document_id})
            fields: Fields = {"filename": attachment_name(file_name(picture.name)), "contenttype": picture.content_type}
            if not (_holds(current, picture, outdated) and current.get("description")):
                fields |= self._description(picture, current)
            try:
                self._write_output(database, current, fields, picture, ufile)
            except TooLargeError:
                fields |= {"description": "", DESCRIPTION_TOO_LARGE: True}
                self._write_output(database, current, fields, picture, ufile)
                self._missing["record_too_large"].append(f"the description of {picture.name}")
        for leftover in existing.values():
            if version_of(leftover) <= erased_version(ufile):
                database.remove(leftover)
            elif version_of(leftover) <= self._summary.version:
                self._vacate(database, leftover)

    def _write_output(self, database: Database, current: Fields, fields: Fields, file: File, ufile: Fields) -> None:
        if version_of(current) > self._summary.version:
            return
        wanted = current
        if version_of(current) <= erased_version(ufile):  # The delete has not got this far, so it is made up for.
            wanted = {key: value for key, value in current.items() if key != "_attachments"}
        if not _holds(current, file, outdated_version(ufile)):
            wanted = merging.without_attachment(wanted, current.get("filename", ""))
            wanted |= {"saga_version": self._summary.version, "saga_sha256": file.sha256}
        if "description" in fields:
            wanted = {key: value for key, value in wanted.items() if key != DESCRIPTION_TOO_LARGE}
        wanted = wanted | fields | {"correlation_id": self._record_id}
        self._write(database, current, wanted, fields["filename"], file)

    def _write(self, database: Database, current: Fields, wanted: Fields, name: str, file: File) -> str:
        """Store `wanted`, with `file` attached under `name` if that can be done. Returns the current revision."""
        if has_attachment(wanted, name):
            return self._write_fields(database, current, wanted)
        if source := self._open(file):
            with source, suppress(TooLargeError):
                self._wrote = True
                fields = {key: value for key, value in wanted.items() if key != "saga_too_large"}
                return database.write(fields, Attachment(name, file.content_type, file.size, source))
            wanted = wanted | {"saga_too_large": True}
        revision = self._write_fields(database, current, wanted)
        self._missing["record_too_large" if "saga_too_large" in wanted else "record_incomplete"].append(file.name)
        return revision

    def _write_fields(self, database: Database, current: Fields, wanted: Fields) -> str:
        if wanted == current:
            return str(current["_rev"])
        self._wrote = True
        return database.write(wanted)

    def _remove_outdated(self, ufile: Fields) -> None:
        """Removes the output of a file that was deleted or edited. Only a delete takes other people's data too."""
        if outdated_version(ufile) < 0:
            return
        markdown, pictures = self._databases.markdown, self._databases.pictures
        outputs = [(markdown, self._read(markdown, ufile)), *((pictures, each) for each in self._read_pictures(ufile))]
        for database, output in (each for each in outputs if "_rev" in each[1]):
            if version_of(output) <= erased_version(ufile):
                database.remove(output)
            elif version_of(output) <= outdated_version(ufile):
                self._vacate(database, output)

    def _vacate(self, database: Database, output: Fields) -> None:
        rest = merging.vacated(output)
        if rest is None:
            database.remove(output)
        elif rest != output:
            database.write(rest)

    def _description(self, picture: File, current: Fields) -> Fields:
        if self._descriptions is not None:
            return {"description": self._descriptions.get(picture.name, "")}
        if DESCRIPTION_TOO_LARGE in current:
            self._missing["record_too_large"].append(f"the description of {picture.name}")
        elif "description" not in current:
            self._missing["record_incomplete"].append(f"the description of {picture.name}")
        return {}

    @cached_property
    def _descriptions(self) -> dict[str, str] | None:
        """None if their working copy is gone."""
        if not (self._conversion and self._conversion.descriptions):
            return {}
        source = self._open(self._conversion.descriptions)
        if source is None:
            return None
        with source:
            return msgspec.json.decode(source.read(), type=dict[str, str])

    def _open(self, file: File) -> IO[bytes] | None:
        try:
            return self._working.open(file) if file.key else None  # A file that was rejected has no copy.
        except PermanentError as error:
            if error.code != WORKING_COPY_LOST:
                raise
            return None


def _holds(current: Fields, file: File, outdated: int) -> bool:
    """Whether a document was written for this same file, and no delete or edit is due to remove it."""
    return current.get("saga_sha256") == file.sha256 and version_of(current) > outdated


def _listed(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
