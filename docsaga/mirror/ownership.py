"""Which source and log a mirror belongs to: the log has a row for the source, and each destination an owner file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from docsaga.client import places
from docsaga.client.requests import Gateway
from docsaga.errors import UsageError
from docsaga.events.log.mirrors import Files, read_sources, update_source
from docsaga.events.log.rows import SourceRow
from docsaga.events.log.tables import LOG_ID
from docsaga.events.log.writing import transaction
from docsaga.events.plans import FOLDER
from docsaga.events.values import OWNER_KEY
from docsaga.mirror.audience import Audience
from docsaga.mirror.destinations import MirrorStore
from docsaga.mirror.mirrors import Mirror
from docsaga.participants.errors import ConflictError, PermanentError, UnhealthyError
from docsaga.participants.intake.naming import as_text
from docsaga.participants.stores import marks, small_objects
from docsaga.participants.stores.folder import FolderStore, checking_mark
from docsaga.participants.stores.interface import Condition, Stamp, Store
from docsaga.participants.upload.mirrors import OwnerFile
from docsaga.settings.destinations import distinct
from docsaga.sources.folder import FolderSource
from docsaga.wiring.resources import Resources

_PROBE = '.docsaga-probe-\u00c9:*?"<>|'


class Ownership(NamedTuple):
    row: SourceRow
    takes_over: bool
    """From another log."""


def find(resources: Resources, mirror: Mirror, *, take_over: bool) -> Ownership:
    """Changes nothing. Raises `UsageError` if a destination has another source's mirror, or another log's."""
    rows = read_sources(resources.database) if resources.has_log else []
    log_id = resources.reader.property(LOG_ID) if resources.has_log else None
    row, takes_over = _row_of(resources, mirror, rows), False
    is_confirmed = take_over
    for site in mirror.sites:
        owner = _read(site.open(), mirror)
        is_continued = owner and row and (owner.log, owner.key) == (log_id, row.key)
        if not is_continued:
            _require_not_swapped(mirror)
        if owner and not is_continued:
            is_ours = owner.log == log_id
            # The log has been restored from a backup that is older than the mirror.
            is_forgotten = is_ours and row is None and owner.source == as_text(mirror.source.describe())
            if not (take_over or (is_forgotten and all(each.key != owner.key for each in rows))):
                raise _already_mirrored(site.destination.name, owner, is_ours=is_ours)
            row, takes_over = _taken_over(resources, mirror, owner, row, rows, is_ours), takes_over or not is_ours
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
    return Ownership(row._replace(name=mirror.name if mirror.is_configured else row.name or row.key), takes_over)


def introduce(resources: Resources, mirror: Mirror, ownership: Ownership) -> None:
    """Gives a configured source its row at once, so that the console can say why even its first pass cannot finish."""
    if mirror.is_configured and not ownership.takes_over and ownership.row.last_pass is None:
        _remember(resources, ownership.row)


def open_stores(gateway: Gateway | None, mirror: Mirror, ownership: Ownership, audience: Audience) -> list[MirrorStore]:
    """Sets each destination up, and writes its owner file and the source's row. A dry run only opens them."""
    sites, stores = {site.destination.location: site for site in mirror.sites}, []
    for destination in distinct(mirror.sites):
        store = sites[destination.location].open()
        if (owner := _read(store, mirror)) is None:
            audience.require_closable(store.location)
        # A destination may have been left out of the pass that first saw the root with fewer readers.
        is_new = audience.is_new_since(owner.audience) if owner else audience.is_empty(store.location)
        if gateway:
            store = _set_up(gateway, store)
            if is_new:
                audience.close(store.location)
            owner = _write_owner(gateway.resources, mirror, store, ownership, audience)
            if mirror.prefix and isinstance(store, FolderStore):
                store.sweep(mirror.prefix)
        stores.append(
            MirrorStore(destination, store, mirror.prefix, is_like_windows=bool(owner and owner.like_windows))
        )
    if gateway:
        named = msgspec.json.encode(dict.fromkeys(sites, mirror.prefix)).decode()
        _remember(gateway.resources, ownership.row._replace(destinations=named, audience=audience.text))
    return stores


def _set_up(gateway: Gateway, store: Store) -> Store:
    resources = gateway.resources
    _ = resources.marked_working
    if gateway.interactive or (known := resources.reader.places().get(store.location)) is None:
        return places.set_up(resources, store)
    marks.require_mark(store, known.mark)
    return checking_mark(store, known.mark)


def _write_owner(
    resources: Resources, mirror: Mirror, store: Store, ownership: Ownership, audience: Audience
) -> OwnerFile:
    log_id, key = resources.reader.property(LOG_ID) or "", mirror.prefix + OWNER_KEY
    head, owner = store.head(key), _read(store, mirror)
    is_like_windows = owner.like_windows if owner else _is_like_windows(store)
    wanted = OwnerFile(log_id, ownership.row.key, as_text(mirror.source.describe()), is_like_windows, audience.text)
    if owner != wanted and (owner is None or owner.log == log_id or ownership.takes_over):
        # The row goes first, or a crash would leave an owner file that no source continues.
        _remember(resources, ownership.row)
        with suppress(ConflictError):
            small_objects.write(store, key, msgspec.json.encode(wanted), Condition(head, Stamp("", 0)))
        owner = _read(store, mirror)
    if owner != wanted:
        raise UsageError(f"Another sync has just started a mirror in {store.location.removeprefix(FOLDER)}. Try again.")
    return wanted


def _remember(resources: Resources, row: SourceRow) -> None:
    """It leaves alone what others write to the row."""
    values = {name: getattr(row, name) for name in ("name", "location", "mounts", "destinations", "audience")}
    known = next((each for each in read_sources(resources.database) if each.key == row.key), None)
    if known is None:
        with transaction(resources.database) as writer:
            writer.put_source(row)
    elif known != known._replace(**values):
        update_source(resources.database, row.key, **values)


def _already_mirrored(destination: str, owner: OwnerFile, *, is_ours: bool) -> UsageError:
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
            origin = msgspec.json.decode(Path(mirror.source.root, OWNER_KEY).read_bytes(), type=OwnerFile).source
            if any(site.destination.location == f"{FOLDER}{os.path.realpath(origin)}/" for site in mirror.sites):
                raise UsageError(f"{mirror.source.describe()} is the mirror of {origin}. Swap the source and --to.")


def _require_no_other_destination(resources: Resources, mirror: Mirror, row: SourceRow) -> None:
    """Whoever forgets --to does not mean to start a second mirror in the default folder."""
    if any(site.destination.location in msgspec.json.decode(row.destinations or "{}") for site in mirror.sites):
        return
    ids = Files(resources.database, row.key).document_ids()
    used = {each.location for status in resources.reader.statuses(ids).values() for each in status.summary.outputs}
    if used and used.isdisjoint(site.destination.location for site in mirror.sites):
        places = ", ".join(sorted(each.removeprefix(FOLDER) for each in used))
        raise UsageError(f"{as_text(mirror.source.describe())} is mirrored to {places}. Name that with --to.")


def _require_no_documents(resources: Resources, row: SourceRow) -> None:
    """For a `[sync.NAME]` that shares only its name with a mirror. A pass would remove that mirror's documents."""
    if Files(resources.database, row.key).document_ids(1):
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
    resources: Resources, mirror: Mirror, owner: OwnerFile, row: SourceRow | None, rows: list[SourceRow], is_ours: bool
) -> SourceRow:
    """The owner file's key stays in use, since the documents' ids are made from it."""
    holder = next((each for each in rows if each.key == owner.key), None)
    has_own_documents = row and row.key != owner.key and Files(resources.database, row.key).document_ids(1)
    if has_own_documents or (holder and holder is not row and not is_ours):
        raise UsageError(
            f"This home already has other documents for {mirror.name}. Take the mirror over from a new home."
        )
    return holder or SourceRow(owner.key, "", "", "[]")


def _read(store: Store, mirror: Mirror) -> OwnerFile | None:
    try:
        content = None if marks.is_missing_folder(store) else small_objects.read(store, mirror.prefix + OWNER_KEY)
    except UnhealthyError as error:
        if error.code != "no_container":
            raise
        return None
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(content or b"null", type=OwnerFile | None)
    return None


def _is_like_windows(store: Store) -> bool:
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
