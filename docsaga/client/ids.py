"""From what a user typed to a document's id."""

import os
from collections.abc import Iterator
from itertools import chain, islice

from docsaga.errors import RequestError, UsageError
from docsaga.events.log.mirrors import count_mirrored, read_sources
from docsaga.events.log.rows import SagaRow
from docsaga.events.plans import FOLDER
from docsaga.events.values import document_of, revision_of
from docsaga.participants.intake.naming import as_text, is_id
from docsaga.settings.destinations import configured
from docsaga.sources import keys
from docsaga.sources.opening import in_store, shown
from docsaga.wiring.resources import Resources

_MAX_NAMED = 5


def resolve(resources: Resources, given: str, *, must_be_one: bool = False) -> str:
    """Takes an id, a unique prefix of one, a folder's or a task's name such as `<id>~2`, or a file's path.

    Of several documents that came from one path, it gives the first, unless there `must_be_one`.
    """
    prefix = document_of(given.removesuffix("/"))
    found = resources.reader.ids_starting(prefix, _MAX_NAMED + 1) if resources.has_log and is_id(prefix) else []
    if given and given not in found and is_path(given):
        return _resolve_path(resources, given, must_be_one=must_be_one)
    if prefix in found:
        return prefix
    # An id starts with its file's name, so a folder's name may well fit a document from elsewhere.
    if given.endswith("/") or (must_be_one and os.path.isdir(given)):  # noqa: PTH112
        raise UsageError(f"{given} is a folder. Give a whole id or a file's path. `docsaga status` lists the ids.")
    if not found:
        raise UsageError(f"No document has an id that starts with {given!r}. `docsaga status` lists the ids.")
    if len(found) > 1:
        named = ", ".join(found[:_MAX_NAMED]) + (" and more" if len(found) > _MAX_NAMED else "")
        raise UsageError(f"{prefix!r} matches several ids: {named}. Give more of it.")
    return found[0]


def named_revision(given: str) -> int | None:
    """Of what `resolve` takes."""
    return None if is_path(given) else revision_of(given.removesuffix("/"))


def _resolve_path(resources: Resources, given: str, *, must_be_one: bool) -> str:
    found = list(islice(documents_at(resources, given), None if must_be_one else 1)) if resources.has_log else []
    path = shown(resources.settings, given)
    if not found:
        raise UsageError(f"No document came from {path}, or has it as output. `docsaga status` lists the documents.")
    if len(found) > 1:
        raise UsageError(f"Several documents came from {path}: {', '.join(found)}. Name them by id.")
    return found[0]


def is_path(given: str) -> bool:
    return not is_id(document_of(given.removesuffix("/"))) or os.path.isfile(given)  # noqa: PTH113


def documents_at(resources: Resources, given: str) -> Iterator[str]:
    """For a source or a delivered file: a mirror's first, then the latest. A deleted one only if there is no other."""
    source = in_store(resources.settings, given)
    absolute = source.describe().rstrip("/") if source else os.path.abspath(given)  # noqa: PTH100
    folder, _, name = absolute.rpartition("/")
    # A source or a destination is known by its real path, and a file in it by its own name.
    location = source.location.rstrip("/") if source else FOLDER + os.path.realpath(folder).rstrip("/") + f"/{name}"
    states: dict[str, str | None] = {}
    for row in chain(
        _mirrored(resources, location), _delivered(resources, location), _submitted(resources, as_text(absolute))
    ):
        if row.id not in states and row.state != "deleted":
            yield row.id
        states[row.id] = row.state
    if set(states.values()) == {"deleted"}:
        yield next(iter(states))


def _mirrored(resources: Resources, location: str) -> Iterator[SagaRow]:
    sources = (row for row in read_sources(resources.database) if location.startswith(row.location))
    ids = [keys.mirrored_id(row.key, keys.path_text(location.removeprefix(row.location))) for row in sources]
    return (status.row for status in resources.reader.statuses(ids).values())


def _delivered(resources: Resources, location: str) -> Iterator[SagaRow]:
    places = {
        *resources.reader.places(),
        *(each.destination.location for each in configured(resources.settings).values()),
    }
    for place in (each for each in places if location.startswith(each)):
        key = as_text(location.removeprefix(place))
        for row, summary in resources.reader.mentioning(key):
            if any(each.location == place and key in each.keys for each in summary.outputs):
                yield row


def _submitted(resources: Resources, path: str) -> Iterator[SagaRow]:
    found = (row for row, summary in resources.reader.mentioning(path) if path in summary.sources)
    # A mirrored document also lists where its source was before it moved.
    found = (row for row in found if not count_mirrored(resources.database, [row.id]))
    yield from sorted(found, key=lambda row: row.created_at, reverse=True)


def unknown(given: str) -> RequestError:
    return RequestError("unknown", f"No document has the id {given[:200]!r}. The list of documents shows the ids.")
