"""From what a user typed to a document's id."""

from docsaga.errors import RequestError, UsageError
from docsaga.events.values import document_of
from docsaga.participants.intake.naming import is_id
from docsaga.wiring.resources import Resources

_MOST_NAMED = 5


def resolve(resources: Resources, given: str) -> str:
    """Takes an id, a unique prefix of one, or a folder's or a task's name such as `<id>~2`."""
    prefix = document_of(given.removesuffix("/"))
    found = resources.reader.ids_starting(prefix, _MOST_NAMED + 1) if resources.has_log and is_id(prefix) else []
    if not found:
        raise UsageError(f"No document has an id that starts with {given!r}. `docsaga status` lists the ids.")
    if len(found) > 1 and found[0] != prefix:
        named = ", ".join(found[:_MOST_NAMED]) + (" and more" if len(found) > _MOST_NAMED else "")
        raise UsageError(f"{prefix!r} starts several ids: {named}. Give more of it.")
    return found[0]


def unknown(given: str) -> RequestError:
    return RequestError("unknown", f"No document has the id {given[:200]!r}. The list of documents has the ids.")
