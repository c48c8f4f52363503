"""A document's Markdown and pictures: from the working store, or after `prune` from a delivery that stands."""

from collections.abc import Iterator
from functools import lru_cache
from typing import IO

import msgspec
from msgspec.structs import replace

from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.values import File
from docsaga.http.problems import ProblemError
from docsaga.participants.errors import PermanentError, WorkError
from docsaga.participants.stores.working import WorkingStore
from docsaga.settings import destinations
from docsaga.settings.pipelines import BUILT_IN_STEPS
from docsaga.wiring.resources import Resources

PICTURES = "pictures/"


class _Conversion(msgspec.Struct):
    markdown: File | None = None
    pictures: list[File] = []
    engine: str | None = None


class Products:
    def __init__(self, saga: Saga) -> None:
        self._saga = saga
        stages = [*saga.run.kept, *saga.run.stages] if saga.run and not saga.deleting else []
        self.converts = any(stage.step.name == "convert" for stage in stages)
        """Whether its pipeline makes Markdown at all."""
        self.has_own_steps = any(stage.step.name not in BUILT_IN_STEPS for stage in stages)
        outputs = (task.output for stage in stages if stage.step.name == "convert" for task in stage.tasks)
        conversion = msgspec.convert(next(filter(None, outputs), {}), _Conversion)
        self.markdown, self.engine = conversion.markdown, conversion.engine
        self.pictures = {file.name.removeprefix(PICTURES): file for file in conversion.pictures}

    def require_not_deleted(self) -> None:
        if self._saga.deleting:
            raise ProblemError(410, "deleted", f"{self._saga.id} was deleted. Submit the file again.")

    def require_markdown(self) -> File:
        self.require_not_deleted()
        if self.markdown:
            return self.markdown
        saga = self._saga
        if not self.converts:
            raise ProblemError(404, "no_markdown", f"The pipeline of {saga.id} makes no Markdown. See its results.")
        why = "has not been converted yet. Wait for it" if saga.in_flight else "was not converted. Its status says why"
        raise ProblemError(409, "not_converted", f"{saga.id} {why}.")

    def require_picture(self, name: str) -> File:
        self.require_markdown()
        if name not in self.pictures:
            raise ProblemError(404, "unknown_picture", f"{self._saga.id} has no picture {name[:200]!r}.")
        return self.pictures[name]

    def open(self, resources: Resources, file: File) -> IO[bytes]:
        """A private copy. Its digest is checked, so a file that was edited in a destination is not served."""
        trouble: WorkError | None = None
        for store, copy in self._places(resources, file):
            try:
                return store.open(copy)
            except WorkError as error:
                trouble = trouble if isinstance(error, PermanentError) else error
        if trouble:
            raise trouble
        message = f"{file.name} is in neither the working store nor a destination. Run the file again to remake it."
        raise ProblemError(410, "gone", message)

    def _places(self, resources: Resources, file: File) -> Iterator[tuple[WorkingStore, File]]:
        if self._saga.has_copy:
            yield resources.working, file
        standing = (stage for stage in self._saga.stages.values() if stage.standing)
        places = dict.fromkeys((stage.destination.location, stage.prefix) for stage in standing if stage.destination)
        for location, prefix in places:
            if store := _store_at(resources, location):
                yield store, replace(file, key=prefix + file.name)


@lru_cache(32)
def _store_at(resources: Resources, location: str) -> WorkingStore | None:
    site = destinations.at_location(resources.settings, location, any_folder=resources.settings.broker_url is None)
    return WorkingStore(site.open()) if site else None
