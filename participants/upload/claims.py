"""Claims: a small object in a document's folder that says which log the folder belongs to.

The same file has the same id in every home, so two logs that share a destination want the same folder. The first gets
it. The second shares it, touching nothing, if it has exactly the files that it would deliver, and else takes `<id>~2/`.
"""

from collections.abc import Iterator
from itertools import count

from docsaga.events.commands import Claim, Target
from docsaga.events.replies import SUPERSEDED
from docsaga.events.values import CLAIM_NAME, File
from docsaga.participants.errors import PermanentError
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.interface import Condition, Store, conflict
from docsaga.participants.upload.fence import fenced
from docsaga.participants.upload.rendering import AS_CONVERTED


def is_foreign(store: Store, folder: str, target: Target) -> bool:
    """A folder of format 1 has no claim."""
    return bool(target.owner) and not target.is_mirror and owner_of(store, folder) not in (None, target.owner)


def claim(store: Store, document_id: str, target: Target, files: list[File]) -> Claim:
    for folder in _folders(document_id, target):
        if _take(store, folder, target):
            return Claim(folder)
        if target.rendering == AS_CONVERTED and _holds(store, folder, files):
            return Claim(folder, shared=True)
    raise AssertionError


def release(store: Store, document_id: str, target: Target) -> None:
    """A claim that was carried out twice may have taken two folders, so all are checked, up to the first free one."""
    for folder in _folders(document_id, target):
        key = folder + CLAIM_NAME

        def remove(condition: Condition, folder: str = folder, key: str = key) -> None:
            if owner_of(store, folder) == target.owner:
                store.delete(key, condition)

        owner = owner_of(store, folder)
        if owner == target.owner and folder not in target.held:
            fenced(store, key, target, remove)
        elif owner is None and folder != target.prefix and _is_empty(store, folder):
            return


def _folders(document_id: str, target: Target) -> Iterator[str]:
    yield target.prefix
    generations = (f"{document_id}~{number}/" if number > 1 else f"{document_id}/" for number in count(1))
    yield from (folder for folder in generations if folder != target.prefix)


def _take(store: Store, folder: str, target: Target) -> bool:
    def attempt(condition: Condition) -> bool:
        owner = owner_of(store, folder) if condition.seen.exists else None
        if owner == target.owner and folder in target.held:
            return True
        if owner != target.owner and (owner or not (folder in target.held or _is_empty(store, folder))):
            if owner is None and owner_of(store, folder) == target.owner:
                raise conflict(folder + CLAIM_NAME)  # A duplicate of this command has taken it meanwhile.
            return False
        small_objects.write(store, folder + CLAIM_NAME, f"{target.owner}\n".encode(), condition)
        return True

    taken = fenced(store, folder + CLAIM_NAME, target, attempt)
    if taken is None:
        raise superseded(folder)
    return taken


def superseded(key: str) -> PermanentError:
    message = f"{key} was written by a later run of this log. If the log was restored from a backup, retry."
    return PermanentError(SUPERSEDED, message, acted=False)


def owner_of(store: Store, folder: str) -> str | None:
    return small_objects.as_line(small_objects.read(store, folder + CLAIM_NAME))


def _is_empty(store: Store, folder: str) -> bool:
    return next(iter(store.list(folder)), None) is None


def _holds(store: Store, folder: str, files: list[File]) -> bool:
    # The Markdown is last, and the likeliest to differ.
    return all(small_objects.digest_of(store, folder + file.name) == file.sha256 for file in reversed(files))
