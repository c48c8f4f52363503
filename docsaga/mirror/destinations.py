"""What a mirror's destinations hold, and how that differs from what the log says that it has delivered."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from msgspec import json
from msgspec.structs import replace

from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.documents.views import DeliveredFile
from docsaga.coordinator.mirrors.facts import Outputs, Stray
from docsaga.events.front_matter import FrontMatter, ours
from docsaga.events.log.rows import FileRow
from docsaga.events.plans import Destination
from docsaga.events.summary import IN_FLIGHT
from docsaga.events.values import OWNER_KEY, SIDECAR_SUFFIXES
from docsaga.participants.errors import PermanentError, UnhealthyError, WorkError
from docsaga.participants.intake.naming import digest
from docsaga.participants.stores import marks, small_objects
from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import Store
from docsaga.sources import keys

Signatures = dict[str, str]
"""By key. Each starts with the file's size and its time in nanoseconds."""

_decode = json.Decoder(dict[str, Signatures]).decode
_OUTPUT = re.compile(r"(.+?)(?:\.md|\.chunks\.jsonl|\.docling\.json|\.pictures/(?:\d+-\d+/)?\d{3,}\.\w+)")
_PICTURE = re.compile(r"\.pictures/(\d+-\d+/)?[^/]+$")
_CLOCK_SLACK_SECONDS = 1
"""A bucket gives times in whole seconds."""


class MirrorStore:
    """One destination of a mirror."""

    def __init__(self, destination: Destination, store: Store, prefix: str, *, is_like_windows: bool) -> None:
        """One that `is_like_windows` ignores case, or forbids the characters that Windows does."""
        self.destination, self.store, self.prefix, self.is_like_windows = destination, store, prefix, is_like_windows
        self.location, self.folder = destination.location, store if isinstance(store, FolderStore) else None
        self.tag = digest(self.location, prefix, destination.omits)[:8]
        """Stands for it in a row's `outputs`."""
        self.unmatched: Signatures = {}
        """What the last listing found, apart from the files that are known to be whole."""

    def refresh(self) -> None:
        """Folders of pictures stay unopened, since it is quicker for `match` to ask for their files by name."""
        if self.folder:
            is_missing = marks.is_missing_folder(self.folder)
            self.unmatched = {} if is_missing else self.folder.signatures(self.prefix, (".pictures",))
            return
        try:
            entries = self.store.list(self.prefix)
            self.unmatched = {each.key: f"{each.size} {each.modified_at * 1e9:.0f} {each.etag}" for each in entries}
        except UnhealthyError as error:
            # A dry run does not make the bucket.
            if error.code != "no_container":
                raise

    def open_unmatched_folders(self) -> None:
        for key in list(self.unmatched):
            if self.folder and key[-1] == "/":
                del self.unmatched[key]
                self.unmatched |= self.folder.signatures(key)

    def stem(self, path: str, *, collides: bool = False) -> str:
        return keys.stem_for(path, self.prefix, self.location, like_windows=self.is_like_windows, collides=collides)

    def read(self, key: str) -> bytes | None:
        with suppress(PermanentError):
            return None if marks.is_missing_folder(self.store) else small_objects.read(self.store, key)
        return None

    def path_of(self, key: str, source_key: str) -> str | None:
        """The path whose Markdown this is. A copy that someone has made of it has the front matter, but not the key."""
        fields = FrontMatter.read(self.read(key) or b"")
        if (
            fields is None
            or not keys.is_path_text(fields.source)
            or fields.id != keys.mirrored_id(source_key, fields.source)
        ):
            return None
        stems = (self.stem(fields.source, collides=each) for each in (False, True))
        return fields.source if self.spelling(key) in (self.spelling(f"{stem}.md") for stem in stems) else None

    def spelling(self, key: str) -> str:
        """Equal for keys that are one file here."""
        return keys.folded(key) if self.is_like_windows else key


class Destinations:
    def __init__(self, stores: list[MirrorStore], load_whole: Callable[[str], DocumentState]) -> None:
        self.stores, self._load_whole = stores, load_whole
        self._listed: dict[str, dict[str, Signatures]] = {}
        """By dirty path and location, its files as the last scan found them."""
        self._twins: defaultdict[str, set[str]] = defaultdict(set)
        """For destinations that are like Windows: the source's paths, by their folded form."""
        self._is_like_windows = any(each.is_like_windows for each in stores)

    def lack_owner_file(self) -> bool:
        """Whether the mirror has been removed from a folder that is itself still there."""
        folders = ((each.folder, each.prefix) for each in self.stores if each.folder)
        return any(not folder.holds(prefix + OWNER_KEY) and folder.holds(marks.MARK_KEY) for folder, prefix in folders)

    def match(self, outputs: str) -> bool:
        """Whether the listings have a row's files unchanged. If so, those need no further look."""
        remembered, matched = _decode(outputs) if outputs else {}, []
        for each in self.stores:
            files, unmatched = remembered.get(each.tag), each.unmatched
            if files is None:
                return False
            for key, signature in files.items():
                if (found := unmatched.get(key)) is not None:
                    matched.append((unmatched, key))
                elif each.folder and (folder := key[: key.rfind("/") + 1]) in unmatched:
                    found = each.folder.signature(key)
                    matched.append((unmatched, folder))
                if found != signature:
                    return False
        for unmatched, listed in matched:
            unmatched.pop(listed, None)
        return True

    def attribute(
        self, dirty: Collection[str], source_key: str, foreign: Mapping[str, str]
    ) -> tuple[set[str], dict[str, str]]:
        """Sorts the unmatched files by path. Gives the paths that have some, and the Markdown that is someone else's.

        Both that and `foreign`, which says what need not be read again, have signatures by location and key.
        """
        self._listed = {path: {} for path in dirty}
        paths, others = set(), {}
        for store in (each for each in self.stores if each.unmatched):
            store.open_unmatched_folders()
            by_stem = {store.spelling(store.stem(path)): path for path in dirty}
            outputs = ((key, match[1]) for key in store.unmatched if (match := _OUTPUT.fullmatch(key)))
            for key, stem in sorted(outputs, key=lambda each: not each[0].endswith(".md")):
                path, signature = by_stem.get(store.spelling(stem)), store.unmatched[key]
                place = store.location + keys.path_text(key)
                if path is None and key.endswith(".md"):
                    path = None if foreign.get(place) == signature else store.path_of(key, source_key)
                    if path is None:
                        others[place] = signature
                        continue
                    by_stem[store.spelling(stem)] = path
                elif path is None and not others.get(store.location + keys.path_text(f"{stem}.md"), "0 ").startswith(
                    "0 "
                ):
                    continue  # It belongs to someone else's Markdown, such as another mirror's, which is not empty.
                # A name that had to be changed has a hash, and only its Markdown says what it was.
                path = path or (store.path_of(f"{stem}.md", source_key) if "~" in stem else None)
                path = path or keys.path_text(stem.removeprefix(store.prefix))
                self._listed.setdefault(path, {}).setdefault(store.location, {})[key] = signature
                paths.add(path)
            store.unmatched = {}
        return paths, others

    def forget(self, path: str, *, is_gone: bool) -> None:
        if is_gone or not any(self._listed.get(path, {}).values()):  # A later look must still find what is left over.
            self._listed.pop(path, None)
        if is_gone and self._is_like_windows:
            self._twins[keys.folded(path)].discard(path)

    def note_paths(self, paths: Iterable[str]) -> None:
        for path in paths if self._is_like_windows else ():
            self._twins[keys.folded(path)].add(path)

    def twins(self, path: str) -> set[str]:
        """The other paths that would have the same key in a destination that is like Windows."""
        return self._twins[keys.folded(path)] - {path} if self._is_like_windows else set()

    def planned(self, path: str, state: DocumentState) -> tuple[Destination, ...]:
        """Each with the path's key there. A delivered key stays the same when a twin comes or goes."""
        planned = []
        for store in self.stores:
            stems = [store.stem(path, collides=each) for each in (False, True)[: 1 + store.is_like_windows]]
            delivered = (each.destination.stem for each in state.committed_in(store.location))
            stem = next((each for each in delivered if each in stems), stems[-1 if self.twins(path) else 0])
            planned.append(replace(store.destination, stem=stem))
        return tuple(planned)

    def set_closed(
        self,
        path: str,
        state: DocumentState,
        outputs: Outputs,
        unnamed: Callable[[str], Store | None],
        *,
        is_closed: bool,
    ) -> None:
        """For a path's output in folders. That of a revision which is closed itself stays as it is.

        `unnamed` opens a destination that the mirror no longer names. One that is away must not end the pass.
        """
        # One that is no longer named keeps its open revision when a closed one replaces that in the others.
        is_closed |= state.committed is not None and state.committed.document.has_closed_output
        deliveries = zip(state.delivered.values(), views.committed_deliveries(state), strict=True)
        are_open = (view for each, view in deliveries if not each.document.has_closed_output)
        places = [(each.destination.location, file.key) for each in are_open for file in each.files]
        for stray in outputs.strays:
            places += [(stray.location, key) for key in self._listed.get(path, {}).get(stray.location, ())]
        folders = {each.location: each.folder for each in self.stores}
        for location, key in places:
            if folder := folders.get(location):
                folder.set_closed(key, is_closed=is_closed)
            elif location not in folders and isinstance(store := unnamed(location), FolderStore):
                with suppress(WorkError):
                    store.set_closed(key, is_closed=is_closed)

    def inspect(self, row: FileRow, state: DocumentState, *, must_read: bool, is_just_submitted: bool) -> Outputs:
        """A bucket is asked only if there is a reason to, since that takes a request for each file."""
        if state.state in IN_FLIGHT:
            return Outputs()
        found = _Inspection(row, state, self._load_whole, must_read=must_read)
        listed = self._listed.get(row.path)
        for store in self.stores:
            there = (listed or {}).get(store.location, {})
            is_doubted = listed is not None or row.status in ("missing", "edited", "held") or bool(row.pending)
            is_doubted = is_doubted and not (is_just_submitted and found.is_from_latest_run(store))
            if store.folder or is_doubted:
                found.check_delivered(store, there)
            elif row.version == state.version and store.tag in found.remembered:
                found.signatures[store.tag] = found.remembered[store.tag]
            found.check_others(store, there)
        return found.outputs(are_absent=listed is not None and not any(listed.values()))


class _Inspection:
    """Of one document's files."""

    def __init__(
        self, row: FileRow, state: DocumentState, load_whole: Callable[[str], DocumentState], *, must_read: bool
    ) -> None:
        self._load_whole = load_whole
        self._row, self._state, self._must_read = row, state, must_read
        self._committed = views.committed_deliveries(state)
        self.remembered = _decode(row.outputs) if row.outputs else {}
        self.signatures: dict[str, Signatures] = {}
        self._differing: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        self._strays: list[Stray] = []

    @cached_property
    def _whole(self) -> DocumentState:
        """With its earlier deliveries, which are read only to explain a file that is not as it should be."""
        return self._load_whole(self._state.id) if self._state.retired_at else self._state

    def outputs(self, *, are_absent: bool) -> Outputs:
        kinds = {kind: tuple(places) for kind, places in self._differing.items()}
        signatures = json.encode(self.signatures).decode()
        return Outputs(**kinds, strays=tuple(self._strays), signatures=signatures, are_absent=are_absent)

    def is_from_latest_run(self, store: MirrorStore) -> bool:
        run = self._state.run
        return run is not None and all(file.sent_at >= run.started_at for file in self._files_in(store))

    def check_delivered(self, store: MirrorStore, listed: Signatures) -> None:
        whole: Signatures = {}
        kinds: dict[str, str] = {}
        listed_as = {store.spelling(key): key for key in listed}
        for file in self._files_in(store):
            key = listed_as.get(store.spelling(file.key), file.key)
            signature = store.folder.signature(key) if store.folder else listed.get(key)
            if kind := None if self._is_untouched(store, key, file, signature) else self._difference(store, file):
                kinds[file.key] = kind
            # No listing matches an empty signature, so the next scan looks again.
            whole[key] = "" if kind else signature or ""
        markdown = next((kind for key, kind in kinds.items() if key.endswith(".md")), None)
        for key, kind in kinds.items():
            # Nothing is put back beside someone else's file, and the sidecars go back with their Markdown.
            if markdown != "foreign" or kind == "foreign":
                is_old = kind == "edited" and markdown == "old" and key.endswith(SIDECAR_SUFFIXES)
                self._differing["old" if is_old else "edited" if kind == "foreign" else kind].append(
                    (store.location, key)
                )
        self.signatures[store.tag] = whole

    def check_others(self, store: MirrorStore, listed: Signatures) -> None:
        """The files at the path's keys that no committed delivery has."""
        wanted = {store.spelling(file.key) for file in self._files_in(store)}
        others = [key for key in listed if store.spelling(key) not in wanted]
        for key in listed.keys() - others:
            del listed[key]  # What happens to it from here on is the log's own doing.
        deliveries = self._deliveries_in(store) if others else []
        wanted = {store.spelling(file.key) for each in deliveries if each.is_pending for file in each.files}
        undone = {store.spelling(file.key): file for each in deliveries for file in each.files}
        for key in (each for each in others if store.spelling(each) not in wanted):
            content, file = store.read(key), undone.get(store.spelling(key))
            fields = ours(content or b"", self._state.id) if key.endswith(".md") else None
            if fields and not (self._knows(fields) and (file or self._state.state != "deleted")):
                self._strays.append(Stray(fields, store.location, key))
            elif file and content is not None and (fields or self._was_written(store, file.key, content)):
                self._differing["orphans"].append((store.location, file.key))
            elif file is None and content is not None and self._is_named_like_a_revisions(key, deliveries):
                self._differing["unknown"].append((store.location, key))

    def _is_untouched(self, store: MirrorStore, key: str, file: DeliveredFile, signature: str | None) -> bool:
        """Without reading it: it is as it was last found, or has our size and the time of our write."""
        if signature is None or self._must_read:
            return False
        remembered, (size, time, *etag) = self.remembered.get(store.tag, {}).get(key) or None, signature.split(" ")
        if remembered == signature and self._row.version == self._state.version:
            return True
        slack = _CLOCK_SLACK_SECONDS if etag else 0
        # A repair comes after the commit. One that has taken more than a second costs only a read.
        written_by = max(self._state.committed.since if self._state.committed else 0, file.sent_at + 1)
        written_by = min(written_by, self._state.updated_at)
        is_ours = int(size) == file.size and file.sent_at - slack <= int(time) / 1e9 <= written_by + slack
        return is_ours and (remembered in (None, signature) or self._row.pending in ("added", "updated"))

    def _difference(self, store: MirrorStore, file: DeliveredFile) -> str | None:
        content = store.read(file.key)
        if content is None:
            return "missing"
        if hashlib.sha256(content).hexdigest() == file.sha256:
            return None
        fields = ours(content, self._state.id) if file.key.endswith(".md") else None
        if fields and not self._knows(fields):
            self._strays.append(Stray(fields, store.location, file.key))
            return "old"
        deliveries = self._deliveries_in(store)
        if any(one.key == file.key for each in deliveries if each.is_pending for one in each.files):
            return None  # A revision that waits for a signal has written it.
        assert self._state.committed is not None
        is_earlier = fields and fields.revision != self._state.committed.number
        if not content or is_earlier or self._was_written(store, file.key, content):
            return "old"
        return "foreign" if file.key.endswith(".md") and not fields else "edited"

    def _is_named_like_a_revisions(self, key: str, deliveries: list[views.DeliveryView]) -> bool:
        """Anyone may have a folder named like a first revision's, so that counts only if the log may lack its delivery.

        That is so if its history is gone, or if it was restored from before the approval of that revision.
        """
        if (match := _PICTURE.search(key)) is None:
            return False
        first_delivered = min((each.revision for each in deliveries if each.files), default=1)
        return bool(match[1] or first_delivered > 1 or self._state.tombstone or views.last_pruned_revision(self._whole))

    def _knows(self, fields: FrontMatter) -> bool:
        return views.has_delivered(self._whole, fields.revision, fields.sha256)

    def _was_written(self, store: MirrorStore, key: str, content: bytes) -> bool:
        files = (file for each in self._deliveries_in(store) for file in each.files if file.key == key)
        return hashlib.sha256(content).hexdigest() in {file.sha256 for file in files}

    def _files_in(self, store: MirrorStore) -> Iterator[DeliveredFile]:
        return (file for each in self._committed if each.destination.location == store.location for file in each.files)

    def _deliveries_in(self, store: MirrorStore) -> list[views.DeliveryView]:
        return [each for each in views.deliveries(self._whole) if each.destination.location == store.location]
