"""Carries out one upload command in one store."""

import hashlib
from functools import cache, partial
from io import BytesIO
from typing import IO

import msgspec

from docsaga.events.commands import Claim, Command, Rendering, Restore
from docsaga.events.front_matter import ours, properties_in
from docsaga.events.replies import BYTES_KEPT, WORKING_COPY_LOST
from docsaga.events.values import TEXT_TYPES, File, Notice, Output
from docsaga.participants.errors import PermanentError
from docsaga.participants.participant import Result
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.digests import measure
from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import Condition, Store
from docsaga.participants.stores.working import WorkingStore
from docsaga.participants.upload import claims, mirrors
from docsaga.participants.upload.fence import fence_of, fenced, fenced_with_content
from docsaga.participants.upload.rendering import AS_CONVERTED, render, unrender

_PICTURES_STEP = "pictures"


class Upload:
    def __init__(self, store: Store, working: WorkingStore, command: Command) -> None:
        assert command.target is not None
        if command.target.permissions and isinstance(store, FolderStore):
            store = store.with_permissions(command.target.permissions)
        self._lacks_mirror = False
        """Only a pass knows who may read a mirror's folder, so nothing else may make that."""
        may_write = command.target.restore or (command.action == "do" and command.step != "claim")
        mirrored = command.document.mirrored if command.target.is_mirror else None
        if may_write and mirrored and isinstance(store, FolderStore):
            top = mirrors.top_of(store, command.target.prefix, mirrored.source)
            store, self._lacks_mirror = store.with_temporary_files_in(top) if top else store, top is None
        self._store, self._working, self._command, self._target = store, working, command, command.target

    def claim(self) -> Claim:
        """Also backs up what the run will replace, which may be all that is left of it after a `prune`."""
        command, target = self._command, self._target
        files, read = msgspec.convert(command.item, list[File]), cache(self._store.read)
        if target.is_mirror:
            claim = mirrors.claim(self._store, command.saga_id, target, files, read)
        else:
            claim = claims.claim(self._store, command.saga_id, target, files)
        backups, fences = [], {}
        is_replacing = claim.folder == target.prefix and not claim.shared and target.mode == "write"
        with self._working.flushing_once(trusts_folders=True):
            for name in target.back_up if is_replacing else ():
                head, content = read(claim.folder + name)
                if content is not None:
                    kind = next(kind for suffix, kind in TEXT_TYPES.items() if name.endswith(suffix))
                    where = command.saga_id, command.document.submission
                    backups.append(self._working.keep(*where, BytesIO(content), name=name, content_type=kind))
                    fences[name] = fence_of(head, target)
        return msgspec.structs.replace(claim, backups=tuple(backups), backup_fences=fences)

    def release(self) -> Result:
        claims.release(self._store, self._command.saga_id, self._target)
        return Result({})

    def put(self) -> Result:
        file, target = msgspec.convert(self._command.item, File), self._target
        key = target.prefix + file.name
        if target.mode == "shared":
            return Result({})
        if self._lacks_mirror:
            raise mirrors.not_set_up(target)
        if claims.is_foreign(self._store, target.prefix, target):
            message = f"{target.prefix} in {target.destination} now belongs to another docsaga installation. Retry."
            raise PermanentError("taken", message, acted=False)
        if self._command.step == _PICTURES_STEP:
            if not (target.mode == "repair" and self._store.head(key).exists):
                self._write(key, file, None, None)
            return Result({})

        def swap(content: bytes | None, condition: Condition) -> Result:
            found = None if self._is_repeat(condition) else content
            if self._is_someone_elses(key, found):
                raise mirrors.taken(key, target)
            if target.mode == "repair" and condition.seen.exists:
                return Result({})
            output = self._write(key, file, target.rendering, condition)
            is_same = _sha256(found) == output.get("sha256", file.sha256)
            return Result(output, () if is_same else self._lost_edit(key, found, "replaced"))

        result = fenced_with_content(self._store, key, target, swap)
        if result is None:
            raise claims.superseded(key)
        return result

    def undo(self) -> Result:
        target = self._target
        key = target.prefix + self._command.item["name"]
        if target.mode == "shared" or claims.is_foreign(self._store, target.prefix, target):
            return Result({})
        if self._command.step != _PICTURES_STEP:
            return Result({}, self._undo_fenced(key) or ())
        is_ours = small_objects.digest_of(self._store, key) in (None, _sha256(None), self._command.item["sha256"])
        return Result(
            {}, self._delete(key, None) if is_ours and not mirrors.is_link(self._store, key) else self._kept(key)
        )

    def _undo_fenced(self, key: str) -> tuple[Notice, ...] | None:
        store, target = self._store, self._target
        if target.restore is None:
            return fenced_with_content(store, key, target, partial(self._take_back, key))

        def restore(condition: Condition) -> tuple[Notice, ...]:
            # After a commit, what belongs under the key is nearly always there, and need not be read.
            is_doubted = condition.seen.exists and not self._is_repeat(condition)
            return self._take_back(key, small_objects.read(store, key) if is_doubted else None, condition)

        return fenced(store, key, target, restore)

    def _take_back(self, key: str, content: bytes | None, condition: Condition) -> tuple[Notice, ...]:
        found, restore = None if self._is_repeat(condition) else content, self._target.restore
        if self._is_someone_elses(key, found):
            return self._kept(key)
        if restore is None:
            return (*self._delete(key, condition), *self._lost_edit(key, found, "removed"))
        self._restore(key, restore, condition)
        # With a token it is the write that is being undone, even if the log has not heard of that.
        is_undone = fence_of(condition.seen, self._target) is not None or _sha256(found) == restore.file.sha256
        return () if is_undone else self._lost_edit(key, found, "replaced")

    def _delete(self, key: str, condition: Condition | None) -> tuple[Notice, ...]:
        kept = self._store.delete(key, condition)
        return (Notice(BYTES_KEPT, kept),) if kept else ()

    def _is_repeat(self, condition: Condition) -> bool:
        """Whether the key was written with this command's own token, and so holds nothing that a person put there."""
        return self._target.fence > 0 and fence_of(condition.seen, self._target) == self._target.fence

    def _is_someone_elses(self, key: str, found: bytes | None) -> bool:
        if not self._target.is_mirror:
            return False
        is_foreign = key.endswith(".md") and mirrors.is_someone_elses(found, self._command.saga_id, self._target)
        return is_foreign or (not found and mirrors.is_link(self._store, key))

    def _lost_edit(self, key: str, found: bytes | None, fate: str) -> tuple[Notice, ...]:
        if not found or _sha256(found) in self._target.written:
            return ()
        # With no earlier write, other bytes are an edit only if they are of this very revision, as after a crash.
        fields = None if self._target.written else ours(found, self._command.saga_id)
        if not (self._target.written or (fields and fields.revision == self._command.revision and fate == "replaced")):
            return ()
        return (Notice("edit_lost", f"{key} in {self._target.destination} had been edited, and was {fate}."),)

    def _kept(self, key: str) -> tuple[Notice, ...]:
        message = f"{key} in {self._target.destination} is not the file that docsaga wrote, and was left there."
        return (Notice("edit_kept", message),)

    def _restore(self, key: str, restore: Restore, condition: Condition) -> None:
        """It writes even over the same bytes, so that the token blocks the put that is being undone."""
        if condition.seen.exists and fence_of(condition.seen, self._target) == self._target.fence:
            return
        if self._lacks_mirror and not condition.seen.exists:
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
        plain, properties = unrender(there, rendering), properties_in(there) if rendering.properties else None
        is_same = _sha256(plain) == restore.file.sha256
        is_same = is_same and (rendering.properties is None or _sha256(properties) == rendering.properties.sha256)
        # An earlier delivery may have the same text, with links to pictures that are gone.
        if is_same and render(plain, rendering, properties) == there:
            self._put(key, BytesIO(there), restore.file.content_type, condition)
        elif fence_of(condition.seen, self._target) is not None:
            self._store.delete(key, condition)

    def _write(self, key: str, file: File, rendering: Rendering | None, condition: Condition | None) -> Output:
        """The output has the digest and size of what was written, if they are not the file's."""
        if rendering and rendering != AS_CONVERTED:
            properties = self._working.read(rendering.properties) if rendering.properties else None
            content = render(self._working.read(file), rendering, properties)
            return self._put(key, BytesIO(content), file.content_type, condition)
        with self._working.open(file) as source:
            size, sha256, content_type = file.size, file.sha256, file.content_type
            self._store.put(key, source, size=size, sha256=sha256, content_type=content_type, condition=condition)
        return {}

    def _put(self, key: str, source: IO[bytes], content_type: str, condition: Condition | None) -> Output:
        sha256, size = measure(source)
        self._store.put(key, source, size=size, sha256=sha256, content_type=content_type, condition=condition)
        return {"sha256": sha256, "size": size}


def _sha256(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()
