"""Carries out one upload command in one store."""

import hashlib
from functools import partial
from io import BytesIO
from typing import IO

import msgspec

from docsaga.events.commands import Claim, Command, Rendering, Restore
from docsaga.events.replies import BYTES_KEPT, WORKING_COPY_LOST
from docsaga.events.values import CHUNKS_SUFFIX, CHUNKS_TYPE, MARKDOWN_TYPE, File, Notice, Output
from docsaga.participants.errors import PermanentError
from docsaga.participants.participant import Result
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.interface import Condition, Store
from docsaga.participants.stores.working import WorkingStore, measure
from docsaga.participants.upload import claims, mirrors
from docsaga.participants.upload.fence import fence_of, fenced
from docsaga.participants.upload.rendering import AS_CONVERTED, render, unrender

_PICTURES_STEP = "pictures"


class Upload:
    def __init__(self, store: Store, working: WorkingStore, command: Command) -> None:
        assert command.target is not None
        self._store, self._working, self._command, self._target = store, working, command, command.target

    def claim(self) -> Claim:
        """Also backs up what the run will replace, which may be all that is left of it after a `prune`."""
        command, target = self._command, self._target
        take = mirrors.claim if target.is_mirror else claims.claim
        claim = take(self._store, command.saga_id, target, msgspec.convert(command.item, list[File]))
        backups, fences = [], {}
        for name in (
            target.back_up if claim.folder == target.prefix and not claim.shared and target.mode == "write" else ()
        ):
            key = claim.folder + name
            before, content = self._store.head(key), small_objects.read(self._store, key)
            if content is not None and self._store.head(key) == before:
                kind = CHUNKS_TYPE if name.endswith(CHUNKS_SUFFIX) else MARKDOWN_TYPE
                where = command.saga_id, command.document.submission
                backups.append(self._working.keep(*where, BytesIO(content), name=name, content_type=kind))
                fences[name] = fence_of(before, target)
        return msgspec.structs.replace(claim, backups=tuple(backups), backup_fences=fences)

    def release(self) -> Result:
        claims.release(self._store, self._command.saga_id, self._target)
        return Result({})

    def put(self) -> Result:
        file, target = msgspec.convert(self._command.item, File), self._target
        key = target.prefix + file.name
        if target.mode == "shared":
            return Result({})
        if claims.is_foreign(self._store, target.prefix, target):
            message = f"{target.prefix} in {target.destination} now belongs to another docsaga installation. Retry."
            raise PermanentError("taken", message, acted=False)
        if self._command.step == _PICTURES_STEP:
            if not (target.mode == "repair" and self._store.head(key).exists):
                self._write(key, file, None, None)
            return Result({})

        def swap(condition: Condition) -> Output:
            is_needless = target.mode == "repair" and condition.seen.exists
            if self._is_someone_elses(key, condition):
                raise mirrors.taken(key, target)
            return {} if is_needless else self._write(key, file, target.rendering, condition)

        output = fenced(self._store, key, target, swap)
        if output is None:
            raise claims.superseded(key)
        return Result(output)

    def undo(self) -> Result:
        target = self._target
        key = target.prefix + self._command.item["name"]
        if target.mode == "shared" or claims.is_foreign(self._store, target.prefix, target):
            return Result({})
        if self._command.step == _PICTURES_STEP:
            kept = self._store.delete(key)
        else:
            kept = fenced(self._store, key, target, partial(self._take_back, key))
        return Result({}, (Notice(BYTES_KEPT, kept),) if kept else ())

    def _take_back(self, key: str, condition: Condition) -> str | None:
        if self._is_someone_elses(key, condition):
            return None
        if self._target.restore is None:
            return self._store.delete(key, condition)
        self._restore(key, self._target.restore, condition)
        return None

    def _is_someone_elses(self, key: str, condition: Condition) -> bool:
        if self._target.is_mirror and mirrors.is_link(self._store, key):
            return True
        is_doubtful = (
            self._target.is_mirror and condition.seen.exists and fence_of(condition.seen, self._target) is None
        )
        return is_doubtful and key.endswith(".md") and mirrors.owner_of(self._store, key) != self._command.saga_id

    def _restore(self, key: str, restore: Restore, condition: Condition) -> None:
        """It writes even over the same bytes, so that the token blocks the put that is being undone."""
        if condition.seen.exists and fence_of(condition.seen, self._target) == self._target.fence:
            return
        try:
            self._write(key, restore.file, restore.rendering, condition)
        except PermanentError as error:
            if error.code != WORKING_COPY_LOST:
                raise
            self._restore_in_place(key, restore, condition)

    def _restore_in_place(self, key: str, restore: Restore, condition: Condition) -> None:
        """For when there is no copy to put back. The old file stays if it is there, and a newer one is removed."""
        there = small_objects.read(self._store, key)
        if there is None:
            return
        rendering = restore.rendering or AS_CONVERTED
        plain = unrender(there, rendering)
        # An earlier delivery may have the same text, with links to pictures that are gone.
        if hashlib.sha256(plain).hexdigest() == restore.file.sha256 and render(plain, rendering) == there:
            self._put(key, BytesIO(there), restore.file.content_type, condition)
        elif fence_of(condition.seen, self._target) is not None:
            self._store.delete(key, condition)

    def _write(self, key: str, file: File, rendering: Rendering | None, condition: Condition | None) -> Output:
        """The output has the digest and size of what was written, if they are not the file's."""
        if rendering and rendering != AS_CONVERTED:
            return self._put(key, BytesIO(render(self._working.read(file), rendering)), file.content_type, condition)
        with self._working.open(file) as source:
            size, sha256, content_type = file.size, file.sha256, file.content_type
            self._store.put(key, source, size=size, sha256=sha256, content_type=content_type, condition=condition)
        return {}

    def _put(self, key: str, source: IO[bytes], content_type: str, condition: Condition | None) -> Output:
        sha256, size = measure(source)
        self._store.put(key, source, size=size, sha256=sha256, content_type=content_type, condition=condition)
        return {"sha256": sha256, "size": size}
