"""From the paths that a user gave to the documents in them."""

import os
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import IO

import msgspec

from docsaga.events.summary import Summary
from docsaga.participants.convert.formats import is_document
from docsaga.participants.errors import RefusedError, WorkError
from docsaga.participants.intake.naming import document_name
from docsaga.participants.intake.staging import json_input
from docsaga.participants.stores.settings import location_of
from docsaga.settings import destinations
from docsaga.settings.catalog import LARGEST_JSON_INPUT_BYTES
from docsaga.settings.destinations import Site
from docsaga.sources import candidates
from docsaga.sources.candidates import Candidate
from docsaga.sources.walking import Walk, walk
from docsaga.wiring.resources import Resources

_JSON_LINES = (".jsonl", ".ndjson")
_LINES_REMEDY = "A file of one value a line needs a name that ends in .jsonl."
_MOST_READ = LARGEST_JSON_INPUT_BYTES + 1


class Finder:
    def __init__(self, resources: Resources, pipeline: str) -> None:
        self._resources, self._pipeline = resources, pipeline
        known = resources.catalog.pipelines.get(pipeline)
        # A client with only the broker's address cannot know the pipeline. The intake will.
        self._settings = known.settings if known else None

    def walk(self, paths: Sequence[Path], exclude: Sequence[str], sites: Sequence[Site]) -> Walk:
        settings = self._resources.settings
        stores = [site.store_settings for site in (*sites, *destinations.configured(settings).values())]
        folders = (location_of(store).removeprefix("folder:")[:-1] for store in (settings.working_store, *stores))
        return walk(paths, exclude, {os.path.realpath(settings.home), *folders}, self._wanted())

    def _wanted(self) -> Callable[[Path], bool]:
        if self._settings and self._settings.input == "json":
            return lambda path: path.suffix.lower() in (".json", *_JSON_LINES)
        return is_document if self._settings and self._settings.converts else lambda _: True

    def read(self, path: str) -> Iterator[Candidate | Summary]:
        """A summary is the failure of a JSON input, which is not accepted."""
        has_lines = path.lower().endswith(_JSON_LINES)
        takes_json = self._settings.input == "json" if self._settings else has_lines
        try:
            if not takes_json:
                yield candidates.identify(path, self._pipeline, self._resources.settings.convert.max_file_bytes)
                return
            with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:  # noqa: PTH123
                if not has_lines:
                    yield self._input(path, file.read(_MOST_READ), _LINES_REMEDY)
                    return
                for number, text in enumerate(_lines(file), 1):
                    if text.strip() or len(text) == _MOST_READ:
                        yield self._input(f"{path}:{number}", text, "Put each value on one line.")
        except OSError as error:
            yield self.unreadable(path, error.strerror)
        except WorkError as error:
            yield candidates.unread(path, self._pipeline, error)

    def unreadable(self, path: str, reason: str | None) -> Candidate:
        return candidates.unread(path, self._pipeline, candidates.unreadable(document_name(path), reason))

    def _input(self, source: str, text: str, remedy: str) -> Candidate | Summary:
        if len(text) == _MOST_READ:
            message = f"A JSON input may have {LARGEST_JSON_INPUT_BYTES:,} bytes. Split it."
            return candidates.unread(source, self._pipeline).failed("too_large", message)
        try:
            name, content = json_input(self._pipeline, msgspec.json.decode(text))
            if self._settings:
                self._resources.catalog.check_input(self._pipeline, BytesIO(content))
        except RefusedError as error:
            return candidates.unread(source, self._pipeline).failed(error.code, error.message)
        except (ValueError, RecursionError) as error:
            message = f"This is not a JSON value ({error}). {remedy}"
            if isinstance(error, UnicodeError) or "\0" in text:
                message = "This is not UTF-8. Save the file as UTF-8."
            return candidates.unread(source, self._pipeline).failed("invalid_input", message)
        return candidates.of_content(name, content, source, self._pipeline)


def _lines(file: IO[str]) -> Iterator[str]:
    """A line past the limit is cut, so that it is never held whole."""
    while line := file.readline(_MOST_READ):
        yield line
        while len(line) == _MOST_READ and not line.endswith("\n"):
            line = file.readline(_MOST_READ)
