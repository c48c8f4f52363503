"""Which source of which log a mirror belongs to. The log has a row for the source, and each destination a note."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import msgspec

from docsaga.client.sync.mirror import Mirror
from docsaga.errors import UsageError
from docsaga.events.log.mirrors import read_mirror, read_sources
from docsaga.events.log.rows import SourceRow
from docsaga.events.log.tables import LOG_ID
from docsaga.events.log.writing import transaction
from docsaga.events.plans import FOLDER
from docsaga.participants.errors import ConflictError, PermanentError
from docsaga.participants.intake.naming import as_text
from docsaga.participants.stores import marks, small_objects
from docsaga.participants.stores.interface import Condition, Stamp, Store
from docsaga.wiring.resources import Resources

_NOTE = ".docsaga-mirror"
_PROBE = '.docsaga-probe-\u00c9:*?"<>|'


class _Note(msgspec.Struct, frozen=True):
    log: str
    key: str
    source: str
    restricted: bool = False


class Ownership(NamedTuple):
    row: SourceRow
    restricted: set[str]
    """The locations that fold case, or refuse what Windows refuses in a name."""
    inherits: bool
    """Output of another log is being taken over."""


def find(resources: Resources, mirror: Mirror, *, take_over: bool) -> Ownership:
    """Changes nothing. Raises `UsageError` if a destination has another source's mirror, or another log's."""
    rows = read_sources(resources.database) if resources.has_log else []
    log_id = resources.reader.property(LOG_ID) if resources.has_log else None
    row, restricted, inherits = _row_of(resources, mirror, rows), set(), False
    is_vouched_for = take_over
    for site in mirror.sites:
        note = _read(site.open(), mirror)
        if note and (note.log != log_id or row is None or note.key != row.key):
            if not take_over:
                raise _refusal(site.destination.name, note, is_ours=note.log == log_id)
            row, inherits = (
                _taken_over(resources, mirror, note, row, rows, note.log == log_id),
                inherits or note.log != log_id,
            )
        restricted |= {site.destination.location} if note and note.restricted else set()
        is_vouched_for |= note is not None
    if row and row.location != mirror.source.location and not is_vouched_for:
        _require_no_documents(resources, row)
    if row is None:
        taken = {each.key for each in rows} | (set() if mirror.is_configured else set(resources.settings.sync))
        keys = (mirror.name if number == 1 else f"{mirror.name}-{number}" for number in count(1))
        row = SourceRow(next(key for key in keys if key not in taken), "", "", "[]")
    if row.location != mirror.source.location or take_over:
        row = row._replace(location=mirror.source.location, mounts="[]")
    return Ownership(
        row._replace(name=mirror.name if mirror.is_configured else row.name or row.key), restricted, inherits
    )


def claim(resources: Resources, mirror: Mirror, stores: list[Store], ownership: Ownership) -> Ownership:
    """Notes in each destination that the mirror is this source's."""
    log_id, restricted = resources.reader.property(LOG_ID) or "", set(ownership.restricted)
    for store in stores:
        head, note = store.head(mirror.prefix + _NOTE), _read(store, mirror)
        is_restricted = note.restricted if note else _is_restricted(store)
        restricted |= {store.location} if is_restricted else set()
        wanted = _Note(log_id, ownership.row.key, as_text(mirror.source.describe()), is_restricted)
        if note != wanted:
            try:
                if note and note.log != log_id and not ownership.inherits:
                    raise ConflictError("conflict", "")
                small_objects.write(
                    store, mirror.prefix + _NOTE, msgspec.json.encode(wanted), Condition(head, Stamp("", 0))
                )
            except ConflictError:
                if _read(store, mirror) != wanted:
                    where = store.location.removeprefix(FOLDER)
                    raise UsageError(f"Another sync has just begun a mirror in {where}. Try again.") from None
    return ownership._replace(restricted=restricted)


def remember(resources: Resources, row: SourceRow) -> None:
    if row not in read_sources(resources.database):
        with transaction(resources.database) as writer:
            writer.put_source(row)


def _refusal(destination: str, note: _Note, *, is_ours: bool) -> UsageError:
    whose, cause = ("", "that source has moved here") if is_ours else (", kept by another home", "that home is lost")
    return UsageError(
        f"{destination} already has a mirror of {note.source}{whose}. Give another destination or prefix. "
        f"If {cause}, run this again with --take-over."
    )


def _require_no_documents(resources: Resources, row: SourceRow) -> None:
    """For a table that shares only its name with a mirror. A pass would remove that mirror's documents."""
    if read_mirror(resources.database, row.key)[0]:
        raise UsageError(
            f"This home already mirrors {row.location.removeprefix(FOLDER)} under the name {row.name}. Give "
            f"[sync.{row.name}] another name. If that source has moved, run this again with --take-over."
        )


def _row_of(resources: Resources, mirror: Mirror, rows: list[SourceRow]) -> SourceRow | None:
    def fitting() -> Iterator[SourceRow]:
        yield from (row for row in rows if mirror.is_configured and row.name == mirror.name)
        # Two tables may have one source, and each has its own documents.
        others = resources.settings.sync if mirror.is_configured else ()
        yield from (row for row in rows if row.location == mirror.source.location and row.name not in others)

    return next(fitting(), None)


def _taken_over(
    resources: Resources, mirror: Mirror, note: _Note, row: SourceRow | None, rows: list[SourceRow], is_ours: bool
) -> SourceRow:
    """The note's key goes on being used, since the documents' ids are made from it."""
    holder = next((each for each in rows if each.key == note.key), None)
    has_own_documents = row and row.key != note.key and read_mirror(resources.database, row.key)[0]
    if has_own_documents or (holder and holder is not row and not is_ours):
        raise UsageError(
            f"This home already has other documents for {mirror.name}. Take the mirror over from a new home."
        )
    return holder or SourceRow(note.key, "", "", "[]")


def _read(store: Store, mirror: Mirror) -> _Note | None:
    content = None if marks.is_missing_folder(store) else small_objects.read(store, mirror.prefix + _NOTE)
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(content or b"null", type=_Note | None)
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
