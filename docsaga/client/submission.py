"""What a `run` or a `submit` asks for, checked: where the documents go, and with which options."""

import hashlib
from collections.abc import Sequence
from io import BytesIO

from msgspec.structs import replace

from docsaga.errors import UsageError
from docsaga.events.submissions import Options, Priority
from docsaga.events.values import ID_PATTERN
from docsaga.participants.intake.naming import document_id, document_name, is_id
from docsaga.participants.intake.staging import json_input, require_size
from docsaga.settings import destinations
from docsaga.settings.catalog import BULK_FROM
from docsaga.sources.candidates import Candidate
from docsaga.wiring.resources import Resources


class FileInMemory(Candidate):
    """A file that came as bytes. Any other candidate that holds bytes is a JSON input."""


class Submission:
    def __init__(
        self,
        resources: Resources,
        *,
        to: Sequence[str],
        pipeline: str,
        priority: Priority | None,
        reconvert: bool,
        saga_id: str | None = None,
        is_remote: bool = False,
    ) -> None:
        """One that `is_remote` goes through the broker, and the intake judges its pipeline and destinations."""
        if saga_id is not None and not is_id(saga_id):
            raise UsageError(f"An id must match {ID_PATTERN}.")
        if not is_remote:
            resources.require_pipeline(pipeline)
        self.pipeline, self.is_remote = pipeline, is_remote
        self.sites = destinations.named(resources.settings, () if is_remote else to)
        self._resources, self._priority = resources, priority
        self._options = Options(
            id=saga_id, pipeline=pipeline, destinations=tuple(to) if is_remote else (), reconvert=reconvert
        )

    def options_for(self, found: Sequence[Candidate]) -> Options:
        """Also gives the document the id that was asked for."""
        if self._options.id and len(found) > 1:
            raise UsageError(f"--id names one document, and these paths hold {len(found)}.")
        for candidate in found:
            candidate.id = self._options.id or candidate.id
        return replace(self._options, priority=self._priority or ("bulk" if len(found) >= BULK_FROM else "normal"))

    def of_bytes(self, given_name: str, content: bytes) -> Candidate:
        if self._input_kind() == "json":
            raise UsageError(f'The pipeline "{self.pipeline}" takes JSON. Give the value to submit_input.')
        name = document_name(given_name)
        require_size(name, len(content), self._resources.settings.convert.max_file_bytes)
        return self._held(FileInMemory, name, content)

    def of_value(self, value: object) -> Candidate:
        if self._input_kind() == "file":
            raise UsageError(f'The pipeline "{self.pipeline}" takes files. Give a path or bytes to submit.')
        name, content = json_input(self.pipeline, value)
        if self._input_kind():
            self._resources.catalog.check_input(self.pipeline, BytesIO(content))
        return self._held(Candidate, name, content)

    def _held(self, kind: type[Candidate], name: str, content: bytes) -> Candidate:
        sha256 = hashlib.sha256(content).hexdigest()
        return kind(document_id(name, sha256, self.pipeline), name, sha256, [], content)

    def _input_kind(self) -> str | None:
        """None for a client with only the broker's address, which cannot know the pipeline."""
        known = self._resources.catalog.pipelines.get(self.pipeline)
        return known.settings.input if known else None
