"""Compares a listing of a source with the log and the destinations. It reads no document, and changes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from docsaga.client.sync.mirror import Mirror
from docsaga.client.sync.ownership import Ownership
from docsaga.events.log.mirrors import Known, Seen, decode_outputs
from docsaga.events.log.rows import FileRow
from docsaga.events.plans import Destination, Plan
from docsaga.participants.convert.fingerprint import CONVERTER_VERSION
from docsaga.participants.convert.formats import is_unrecognised
from docsaga.participants.intake.naming import document_name
from docsaga.sources import keys
from docsaga.sources.candidates import Candidate, SourceFile
from docsaga.sources.folder import FolderSource
from docsaga.sources.selection import EXCLUDED, VANISHED, Listing, folders_of

ChangeKind = Literal["added", "updated", "removed"]

_SKIPPED = f"!{CONVERTER_VERSION} "
"""Starts a skipped file's row in the log. It has the version, so that a later converter checks the file again."""


@dataclass(slots=True)
class MirroredFile(Candidate):
    """A path that may need work."""

    path: str = ""
    change: ChangeKind = "added"
    signature: str = ""
    known: Known | None = None
    is_reported: bool = False
    """It has not changed since an earlier pass reported its outcome."""
    is_intact: bool = True
    """Whether the destinations have all that the log says."""
    after: str | None = None
    """The id of a document that must end first."""
    has_waited: bool = False
    """It has waited for the conversion of another file with its content."""


@dataclass(slots=True)
class Differences:
    files: list[MirroredFile] = field(default_factory=list)
    removals: list[MirroredFile] = field(default_factory=list)
    begun_removals: list[MirroredFile] = field(default_factory=list)
    """Those that an earlier pass has allowed, and that have not finished."""
    unchanged: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    unlisted: dict[str, str] = field(default_factory=dict)
    """Folders that could not be read, with the reason."""
    skipped_rows: list[FileRow] = field(default_factory=list)
    """Files that were skipped for their content, so that the next pass need not open them."""
    stale_ids: list[str] = field(default_factory=list)
    """The ids of such rows whose files are gone."""
    other_destinations: set[str] = field(default_factory=set)
    """Locations that the pass does not serve, and that would lose output of files which it excludes."""


class Comparer:
    def __init__(self, mirror: Mirror, ownership: Ownership, plan: Plan) -> None:
        self._mirror, self._key, self._restricted, self._plan = mirror, ownership.row.key, ownership.restricted, plan
        self._by_folded_path: defaultdict[str, set[str]] = defaultdict(set)
        """For destinations that ignore case: the source's paths, by their case-folded form."""

    def compare(
        self,
        listing: Listing,
        known: dict[str, Known],
        seen: dict[str, Seen],
        present: Mapping[str, set[str]] | None,
        *,
        checksum: bool = False,
    ) -> Differences:
        """`present` has each destination's keys, by location. Without it the listing is only of some files."""
        found = Differences(skipped=listing.skipped)
        self._decide(listing, known, seen, found, checksum)
        files = {keys.path_text(raw): (raw, signature) for raw, signature in listing.files.items()}
        for raw, reason in listing.unreadable.items():
            if raw not in listing.unlisted and self._mirror.selection.takes(raw.rpartition("/")[2], raw, ()):
                files[keys.path_text(raw)] = raw, ""
            else:
                found.unlisted[raw] = reason
        if self._restricted:
            self._index_folded_paths(files, is_complete=present is not None)
        for path, (raw, signature) in files.items():
            document, last = known.get(path), seen.get(path)
            is_same = document and last and (last.signature, last.content) == (signature, document.sha256)
            is_intact, is_served = self._check_outputs(document, present) if document else (True, False)
            if (
                document
                and is_same
                and is_intact
                and is_served
                and not (checksum or document.busy)
                and document.state == "completed"
            ):
                found.unchanged += 1
                continue
            file = self._file(path, raw, "updated" if document and _was_delivered(document) else "added", document)
            file.signature, file.is_reported, file.is_intact = signature, bool(is_same), is_intact
            file.sha256 = document.sha256 if document and is_same and not checksum else ""
            found.files.append(file)
        if present is not None:
            self._find_removals(listing, files.keys(), known, seen, found)
        return found

    def destinations_for(self, path: str, known: Known | None) -> tuple[Destination, ...]:
        """Each with the path's key there. A delivered key stays the same when a colliding path comes or goes."""
        delivered = {each.location: each.markdown for each in decode_outputs(known.summary).outputs} if known else {}
        return tuple(
            replace(each, stem=self._stem(path, each.location, delivered.get(each.location)))
            for each in self._plan.destinations
        )

    def _stem(self, path: str, location: str, markdown: str | None) -> str:
        restricted, prefix = location in self._restricted, self._mirror.prefix
        plain = keys.stem_for(path, prefix, location, restricted=restricted)
        if not restricted or markdown == f"{plain}.md":
            return plain
        marked = keys.stem_for(path, prefix, location, restricted=True, collides=True)
        return marked if markdown == f"{marked}.md" or len(self._by_folded_path[keys.folded(path)]) > 1 else plain

    def _index_folded_paths(self, paths: Iterable[str], *, is_complete: bool) -> None:
        if is_complete:
            self._by_folded_path.clear()
        for path in paths:
            self._by_folded_path[keys.folded(path)].add(path)

    def _decide(
        self, listing: Listing, known: dict[str, Known], seen: dict[str, Seen], found: Differences, checksum: bool
    ) -> None:
        for raw, signature in listing.undecided.items():
            path = keys.path_text(raw)
            last, reason = None if checksum else seen.get(path), None
            if last and last.signature == signature and last.content.startswith(_SKIPPED):
                reason = last.content.removeprefix(_SKIPPED)
            elif not (last and last.signature == signature and self._is_document(known.get(path))):
                try:
                    reason = self._mirror.source.decide(raw, self._mirror.selection)
                except OSError as error:
                    listing.unreadable[raw] = error.strerror or "it cannot be read"
                    continue
                # A file that an edit has made unrecognisable must fail, and so keep its last good output.
                reason = None if path in known and reason and is_unrecognised(reason) else reason
                if reason:
                    found.skipped_rows.append(
                        FileRow(keys.mirrored_id(self._key, path), self._key, path, signature, _SKIPPED + reason)
                    )
            (listing.skipped if reason else listing.files)[raw] = reason or signature

    def _is_document(self, known: Known | None) -> bool:
        """A folder's file that has been converted need not be opened again. A store goes by names alone."""
        return known is not None and known.state == "completed" and isinstance(self._mirror.source, FolderSource)

    def _check_outputs(self, document: Known, present: Mapping[str, set[str]] | None) -> tuple[bool, bool]:
        """Whether all delivered files are there, and whether every destination has the latest revision."""
        summary = decode_outputs(document.summary)
        is_intact, served = True, 0
        for destination in self._plan.destinations:
            for output in summary.outputs:
                if output.location != destination.location:
                    continue
                if present is not None:
                    there = present[output.location]
                    is_intact &= there.issuperset(filter(None, (output.markdown, output.chunks, *output.pictures)))
                if output.revision == summary.revision and self._has_its_key(
                    document.path, destination, output.markdown
                ):
                    served += 1
                    break
        return is_intact, served == len(self._plan.destinations)

    def _has_its_key(self, path: str, destination: Destination, markdown: str | None) -> bool:
        if markdown is None:
            return bool(destination.omits)
        return (
            markdown == f"{self._mirror.prefix}{path}.md"
            or markdown == f"{self._stem(path, destination.location, markdown)}.md"
        )

    def _find_removals(
        self,
        listing: Listing,
        paths: Collection[str],
        known: dict[str, Known],
        seen: dict[str, Seen],
        found: Differences,
    ) -> None:
        # What vanished during the listing may have gone with a folder that comes back. The next pass will tell.
        vanished = (raw for raw, reason in listing.skipped.items() if reason == VANISHED)
        hidden = {keys.path_text(raw) for raw in (*listing.unreadable, *vanished)}
        undecided = {keys.path_text(raw) for raw in listing.undecided}
        excluded = {keys.path_text(raw) for raw, reason in listing.skipped.items() if reason == EXCLUDED}
        for path in (path for path in known if path not in paths and hidden.isdisjoint((path, *folders_of(path)))):
            found.removals.append(self._file(path, path, "removed", known[path]))
            if not excluded.isdisjoint((path, *folders_of(path))):
                found.other_destinations.update(each.location for each in decode_outputs(known[path].summary).outputs)
        found.other_destinations -= {each.location for each in self._plan.destinations}
        found.stale_ids = [
            keys.mirrored_id(self._key, path)
            for path in seen
            if path not in known and path not in undecided and path not in paths
        ]
        # A name that only changed its case gets the same key, once the old file has left it.
        leaving = {keys.folded(each.path): each.id for each in found.removals} if self._restricted else {}
        for file in found.files if leaving else ():
            file.after = leaving.get(keys.folded(file.path))

    def _file(self, path: str, raw: str, change: ChangeKind, known: Known | None) -> MirroredFile:
        file, saga_id = SourceFile(self._mirror.source, raw), known.id if known else keys.mirrored_id(self._key, path)
        return MirroredFile(saga_id, document_name(raw), "", [str(file)], file, path=path, change=change, known=known)


def _was_delivered(document: Known) -> bool:
    """False until a first revision is delivered: to a reader of the mirror, the file is then still new."""
    return bool(document.state == "completed" or document.fingerprint or decode_outputs(document.summary).outputs)
