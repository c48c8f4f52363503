"""Which source and log a mirror belongs to: the log has a row for the source, and each destination an owner file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from docsaga.client.sync.mirror import Mirror
from docsaga.errors import UsageError
from docsaga.events.log.mirrors import decode_outputs, read_mirror, read_sources
from docsaga.events.log.rows import SourceRow
from docsaga.events.log.tables import LOG_ID
from docsaga.events.log.writing import transaction
from docsaga.events.plans import FOLDER
from docsaga.participants.errors import ConflictError, PermanentError, UnhealthyError
from docsaga.participants.intake.naming import as_text
from docsaga.participants.stores import marks, small_objects
from docsaga.participants.stores.interface import Condition, Stamp, Store
from docsaga.sources.folder import FolderSource
from docsaga.wiring.resources import Resources

_OWNER_KEY = ".docsaga-mirror"
_PROBE = '.docsaga-probe-\u00c9:*?"<>|'


class _OwnerFile(msgspec.Struct, frozen=True):
    log: str
    key: str
    source: str
    restricted: bool = False


class Ownership(NamedTuple):
    row: SourceRow
    restricted: set[str]
    """The locations that ignore case, or forbid the characters that Windows does."""
    adopts: bool
    """Output of another log is being taken over."""


def find(resources: Resources, mirror: Mirror, *, take_over: bool) -> Ownership:
    """Changes nothing. Raises `UsageError` if a destination has another source's mirror, or another log's."""
    rows = read_sources(resources.database) if resources.has_log else []
    log_id = resources.reader.property(LOG_ID) if resources.has_log else None
    row, restricted, adopts = _row_of(resources, mirror, rows), set(), False
    is_confirmed = take_over
    for site in mirror.sites:
        owner = _read(site.open(), mirror)
        is_continued = owner and row and (owner.log, owner.key) == (log_id, row.key)
        if not is_continued:
            _require_not_swapped(mirror)
        if owner and not is_continued:
            if not take_over:
                raise _already_mirrored(site.destination.name, owner, is_ours=owner.log == log_id)
            row, adopts = (
                _taken_over(resources, mirror, owner, row, rows, owner.log == log_id),
                adopts or owner.log != log_id,
            )
        restricted |= {site.destination.location} if owner and owner.restricted else set()
        is_confirmed |= owner is not None
        if row and owner is None and mirror.has_default_destination:
            _require_no_other_destination(resources, mirror, row)
    if row and row.location != mirror.source.location and not is_confirmed:
        _require_no_documents(resources, row)
    if row is None:
        taken = {each.key for each in rows} | (set() if mirror.is_configured else set(resources.settings.sync))
        keys = (mirror.name if number == 1 else f"{mirror.name}-{number}" for number in count(1))
        row = SourceRow(next(key for key in keys if key not in taken), "", "", "[]")
    if row.location != mirror.source.location or take_over:
        row = row._replace(location=mirror.source.location, mounts="[]")
    return Ownership(
        row._replace(name=mirror.name if mirror.is_configured else row.name or row.key), restricted, adopts
    )


def claim(resources: Resources, mirror: Mirror, stores: list[Store], ownership: Ownership) -> Ownership:
    """Writes each destination's owner file."""
    log_id, restricted = resources.reader.property(LOG_ID) or "", set(ownership.restricted)
    for store in stores:
        head, owner = store.head(mirror.prefix + _OWNER_KEY), _read(store, mirror)
        is_restricted = owner.restricted if owner else _is_restricted(store)
        restricted |= {store.location} if is_restricted else set()
        wanted = _OwnerFile(log_id, ownership.row.key, as_text(mirror.source.describe()), is_restricted)
        if owner != wanted:
            try:
                if owner and owner.log != log_id and not ownership.adopts:
                    raise ConflictError("conflict", "")
                small_objects.write(
                    store, mirror.prefix + _OWNER_KEY, msgspec.json.encode(wanted), Condition(head, Stamp("", 0))
                )
            except ConflictError:
                if _read(store, mirror) != wanted:
                    where = store.location.removeprefix(FOLDER)
                    raise UsageError(f"Another sync has just started a mirror in {where}. Try again.") from None
    return ownership._replace(restricted=restricted)


def remember(resources: Resources, row: SourceRow) -> None:
    if row not in read_sources(resources.database):
        with transaction(resources.database) as writer:
            writer.put_source(row)


def _already_mirrored(destination: str, owner: _OwnerFile, *, is_ours: bool) -> UsageError:
    whose, cause = ".", "that source has moved here"
    if not is_ours:
        whose = ", kept by another docsaga home. To continue it, run docsaga where you did before, or set DOCSAGA_HOME."
        cause = "that home is lost"
    return UsageError(
        f"{destination} already has a mirror of {owner.source}{whose} If {cause}, run this again with "
        "--take-over. For a new mirror, give another destination or prefix."
    )


def _require_not_swapped(mirror: Mirror) -> None:
    if isinstance(mirror.source, FolderSource):
        with suppress(OSError, msgspec.DecodeError):
            origin = msgspec.json.decode(Path(mirror.source.root, _OWNER_KEY).read_bytes(), type=_OwnerFile).source
            if any(site.destination.location == f"{FOLDER}{os.path.realpath(origin)}/" for site in mirror.sites):
                raise UsageError(f"{mirror.source.describe()} is the mirror of {origin}. Swap the source and --to.")


def _require_no_other_destination(resources: Resources, mirror: Mirror, row: SourceRow) -> None:
    """Whoever forgets --to does not mean to start a second mirror in the default folder."""
    documents = read_mirror(resources.database, row.key)[0].values()
    used = {each.location for document in documents for each in decode_outputs(document.summary).outputs}
    if used and used.isdisjoint(site.destination.location for site in mirror.sites):
        places = ", ".join(sorted(each.removeprefix(FOLDER) for each in used))
        raise UsageError(f"{as_text(mirror.source.describe())} is mirrored to {places}. Name that with --to.")


def _require_no_documents(resources: Resources, row: SourceRow) -> None:
    """For a `[sync.NAME]` that shares only its name with a mirror. A pass would remove that mirror's documents."""
    if read_mirror(resources.database, row.key)[0]:
        raise UsageError(
            f"This home already mirrors {row.location.removeprefix(FOLDER)} under the name {row.name}. Give "
            f"[sync.{row.name}] another name. If that source has moved, run this again with --take-over."
        )


def _row_of(resources: Resources, mirror: Mirror, rows: list[SourceRow]) -> SourceRow | None:
    def matching() -> Iterator[SourceRow]:
        yield from (row for row in rows if mirror.is_configured and row.name == mirror.name)
        # Two tables may have one source, and each has its own documents.
        others = resources.settings.sync if mirror.is_configured else ()
        yield from (row for row in rows if row.location == mirror.source.location and row.name not in others)

    return next(matching(), None)


def _taken_over(
    resources: Resources, mirror: Mirror, owner: _OwnerFile, row: SourceRow | None, rows: list[SourceRow], is_ours: bool
) -> SourceRow:
    """The owner file's key stays in use, since the documents' ids are made from it."""
    holder = next((each for each in rows if each.key == owner.key), None)
    has_own_documents = row and row.key != owner.key and read_mirror(resources.database, row.key)[0]
    if has_own_documents or (holder and holder is not row and not is_ours):
        raise UsageError(
            f"This home already has other documents for {mirror.name}. Take the mirror over from a new home."
        )
    return holder or SourceRow(owner.key, "", "", "[]")


def _read(store: Store, mirror: Mirror) -> _OwnerFile | None:
    try:
        content = None if marks.is_missing_folder(store) else small_objects.read(store, mirror.prefix + _OWNER_KEY)
    except UnhealthyError as error:
        if error.code != "no_container":
            raise
        return None
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(content or b"null", type=_OwnerFile | None)
    return None


def _is_restricted(store: Store) -> bool:
    if marks.folder_of(store.location) is None:
        return False
    try:
        small_objects.write(store, _PROBE, b"")
    except PermanentError:
        return True
    try:
        return any(store.head(_PROBE.replace("\u00c9", other)).exists for other in ("\u00e9", "E\u0301"))
    finally:
        store.delete(_PROBE)
