"""A document at one version: its state, and the Markdown and pictures that it then has."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from io import BytesIO
from typing import IO

from msgspec.structs import replace

from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.layout import ancestry
from docsaga.coordinator.documents.revisions import is_rejected
from docsaga.coordinator.documents.state import DocumentState
from docsaga.errors import RequestError
from docsaga.events.front_matter import properties_in
from docsaga.events.values import PICTURES, Document, File
from docsaga.participants.errors import MissingError, PermanentError, WorkError
from docsaga.participants.stores.working import WorkingStore
from docsaga.participants.upload.rendering import unrender
from docsaga.settings.pipelines import BUILT_IN_STEPS
from docsaga.wiring.resources import Resources


class Content:
    """A document's files: from the working store, or after `prune` from a delivery that is committed."""

    def __init__(self, state: DocumentState) -> None:
        self._state = state
        steps, conversion = views.step_names(state), views.conversion(state)
        self.converts = "convert" in steps
        """Whether its pipeline makes Markdown at all."""
        self.has_own_steps = any(step not in BUILT_IN_STEPS for step in steps)
        self.markdown = conversion.markdown if conversion else None
        self.chunks = conversion.chunks if conversion else None
        self.docling_json = conversion.docling_json if conversion else None
        self.engine = conversion.engine if conversion else None
        self.pictures = {file.name.removeprefix(PICTURES): file for file in (conversion.pictures if conversion else ())}

    def require_not_deleted(self) -> None:
        state = self._state
        if state.deleting:
            fates = {
                "deleted": "was deleted. Submit the file again",
                "stuck": "is not yet deleted everywhere: its delete is stuck. Its status says what is left",
            }
            raise RequestError("erased", f"{state.id} {fates.get(state.state or '', 'is being deleted')}.")

    def require_markdown(self) -> File:
        self.require_not_deleted()
        if self.markdown:
            return self.markdown
        state = self._state
        if not self.converts and state.has_copy:
            raise RequestError("no_markdown", f"The pipeline of {state.id} makes no Markdown. See its results.")
        why = "has not been converted yet. Wait for it" if state.in_flight else "was not converted. Its status says why"
        raise RequestError("not_converted", f"{state.id} {why}.")

    def require_chunks(self) -> File:
        self.require_markdown()
        if self.chunks is None:
            remedy = "Set convert.chunks = true, and reconvert it."
            raise RequestError("no_chunks", f"{self._state.id} was converted without chunks. {remedy}")
        return self.chunks

    def require_picture(self, name: str) -> File:
        self.require_markdown()
        if name not in self.pictures:
            raise RequestError("unknown_picture", f"{self._state.id} has no picture {name[:200]!r}.")
        return self.pictures[name]

    def open(self, resources: Resources, file: File) -> IO[bytes]:
        """A private copy. Its digest is checked, so a file that was edited in a destination is not served."""
        trouble: WorkError | None = None
        for open_copy in self._copies(resources, file):
            try:
                return open_copy()
            except WorkError as error:
                trouble = trouble if isinstance(error, PermanentError) else error
        if trouble:
            raise trouble
        message = f"{file.name} is in neither the working store nor a destination. Run the file again to remake it."
        raise RequestError("gone", message)

    def _copies(self, resources: Resources, file: File) -> Iterator[Callable[[], IO[bytes]]]:
        if file.key.split("/")[1] in self._state.held:
            yield partial(resources.working.open, file)
        for delivery in views.committed_deliveries(self._state):
            for delivered in (each for each in delivery.files if _holds(each, file)):
                if store := resources.store_at(delivery.destination.location):
                    yield partial(_open_delivered, WorkingStore(store), delivered, file)


def _holds(delivered: views.DeliveredFile, file: File) -> bool:
    """As itself, or as the properties in its front matter."""
    held = (delivered.file, delivered.rendering and delivered.rendering.properties)
    return any(each and each.sha256 == file.sha256 for each in held)


def _open_delivered(store: WorkingStore, delivered: views.DeliveredFile, file: File) -> IO[bytes]:
    written = replace(delivered.file, key=delivered.key, sha256=delivered.sha256)
    if delivered.rendering is None or written.sha256 == file.sha256:
        return store.open(written)
    content = store.read(written)
    is_itself = file.sha256 == delivered.file.sha256
    content = unrender(content, delivered.rendering) if is_itself else properties_in(content) or b""
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise MissingError("missing", f"{delivered.key} is not what was converted.")
    return BytesIO(content)


class History:
    """A document at one version. It never changes, so threads may share it."""

    def __init__(self, state: DocumentState) -> None:
        self.saga_id, self.state = state.id, state

    @cached_property
    def content(self) -> Content:
        return Content(self.state)

    @cached_property
    def unapproved(self) -> Document | None:
        """The file that its content is of, if that was rejected, or a step that holds the Markdown is not done."""
        state = self.state
        run = state.run and (state.run.interrupted or state.run)
        if run is None or state.committed or state.deleting:
            return None
        # In a pipeline that delivers nothing, no step comes after the Markdown.
        before, stages = ancestry(run.plan.steps).get("markdown", run.work.keys()), views.stages(state)
        holding = (stages[each.key] for name, each in run.work.items() if name in before and name not in BUILT_IN_STEPS)
        is_held = any(stage.done != stage.total for stage in holding)
        return run.document if is_held or is_rejected(state, run.plan) else None

    def of_revision(self, number: int | None) -> "History":
        """For reading content. A revision in progress is shown as if it were committed, since a reviewer needs it."""
        if number is not None and number == views.new_revision(self.state):
            return self._new_revision
        if number is None or not self.state.work or views.is_current(self.state, number):
            return self
        message = f"Revision {number} of {self.saga_id} is neither delivered nor in progress."
        raise RequestError("old_revision", f"{message} Its status shows the revisions that are.")

    @cached_property
    def _new_revision(self) -> "History":
        return History(dataclasses.replace(self.state, committed=None))
