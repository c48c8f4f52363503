"""In a mirror, a document's keys lie among other people's files. Its front matter says which are ours."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from itertools import accumulate

import msgspec

from docsaga.events.commands import Claim, Rendering, Target
from docsaga.events.front_matter import ours
from docsaga.events.replies import NO_MIRROR
from docsaga.events.values import DOCLING_SUFFIX, OWNER_KEY, SIDECAR_SUFFIXES, File
from docsaga.participants.errors import MissingError, PermanentError
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import Head, Store
from docsaga.participants.upload.fence import fence_of
from docsaga.participants.upload.rendering import unrender


class OwnerFile(msgspec.Struct, frozen=True):
    """At the top of a mirror. A pass writes it once it has closed the mirror's folder."""

    log: str
    key: str
    source: str
    like_windows: bool = msgspec.field(default=False, name="restricted")  # The name is from format 2.
    audience: str | None = None
    """JSON: who could read the source's root at the last pass that delivered here."""


def top_of(store: FolderStore, folder: str, source_key: str) -> str | None:
    """The prefix of the source's mirror that a folder lies in. None if that mirror has lost its owner file."""
    for prefix in accumulate((f"{name}/" for name in folder.split("/")[:-1]), initial=""):
        with suppress(MissingError, msgspec.DecodeError):
            store.get(prefix + OWNER_KEY, content := BytesIO())
            if msgspec.json.decode(content.getvalue(), type=OwnerFile).key == source_key:
                return prefix
    return None


def not_set_up(target: Target) -> PermanentError:
    message = (
        f"The mirror in {target.destination} was removed, or has lost its {OWNER_KEY}. Run `docsaga sync`, "
        "or `docsaga reset` for that destination if the mirror no longer names it."
    )
    return PermanentError(NO_MIRROR, message, acted=False)


def is_someone_elses(content: bytes | None, document_id: str, target: Target) -> bool:
    """Of what is under a Markdown file's key. An empty file holds nobody's work."""
    if not content or hashlib.sha256(content).hexdigest() in target.written:
        return False
    return ours(content, document_id) is None


def is_link(store: Store, key: str) -> bool:
    """A folder store treats a link as a missing object, and would replace it. docsaga makes none."""
    return isinstance(store, FolderStore) and store.is_link(key)


def claim(
    store: Store, document_id: str, target: Target, files: list[File], read: Callable[[str], tuple[Head, bytes | None]]
) -> Claim:
    """Makes sure, before anything is written, that no key of the delivery has someone else's file.

    `read` is the store's, and may remember its answers.
    """
    keys = {target.prefix + file.name: file for file in files}
    markdown = next((key for key in keys if key.endswith(".md")), None)
    is_ours = markdown is not None and read(markdown)[0].exists
    if markdown and is_someone_elses(read(markdown)[1], document_id, target):
        raise taken(markdown, target)
    if link := next((key for key in keys if is_link(store, key)), None):
        raise taken(link, target)
    assert target.rendering is not None
    pictures = target.prefix + target.rendering.pictures
    has_pictures = not is_ours and any(key.startswith(pictures) for key in keys)
    there = {entry.key for entry in store.list(pictures)} if has_pictures and target.mode == "write" else set()
    for key in (key for key in keys if key.endswith(SIDECAR_SUFFIXES) and target.mode == "write"):
        there |= {key} if (head := store.head(key)).exists and fence_of(head, target) is None else set()
    for key in sorted(there & keys.keys() - {target.prefix + name for name in target.back_up}):
        if _digest_as_converted(store, key, target.rendering.pictures) != keys[key].sha256:
            raise taken(key, target)
    return Claim(target.prefix)


def _digest_as_converted(store: Store, key: str, pictures: str) -> str | None:
    if not key.endswith(DOCLING_SUFFIX):
        return small_objects.digest_of(store, key)
    content = unrender(small_objects.read(store, key) or b"", Rendering(pictures, is_docling=True))
    return hashlib.sha256(content).hexdigest()


def taken(key: str, target: Target) -> PermanentError:
    message = f"{key} in {target.destination} is someone else's file, and was left alone. Move it, then sync again."
    return PermanentError("key_taken", message, acted=False)
