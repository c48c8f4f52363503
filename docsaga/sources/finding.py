"""Finds the documents in the paths that a user gave."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from io import BytesIO, TextIOWrapper
from typing import IO

import msgspec

from docsaga.coordinator.mirrors.facts import Look
from docsaga.errors import CheckFailedError, UsageError
from docsaga.events.summary import Summary
from docsaga.participants.errors import RefusedError
from docsaga.participants.intake.naming import digest, document_id, document_name
from docsaga.participants.intake.staging import Snapshot, json_input
from docsaga.participants.stores.marks import folder_of
from docsaga.settings.catalog import MAX_JSON_INPUT_BYTES
from docsaga.settings.destinations import Site
from docsaga.sources import candidates
from docsaga.sources.candidates import Candidate, SourceFile
from docsaga.sources.folder import FolderSource
from docsaga.sources.opening import JSON_LINES, file_in_remote, in_store, refuse_bare_remote, selection_for
from docsaga.sources.selection import Selection
from docsaga.sources.source import Source, is_export, unreadable
from docsaga.sources.spool import Spool
from docsaga.wiring.resources import Resources

_LINES_REMEDY = "A file of one value a line needs a name that ends in .jsonl."
_MAX_READ = MAX_JSON_INPUT_BYTES + 1


@dataclass
class Found:
    """Each by its whole path."""

    files: dict[str, SourceFile] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    roots: list[str] = field(default_factory=list)


class Finder:
    def __init__(self, resources: Resources, pipeline: str) -> None:
        self._resources, self._pipeline = resources, pipeline
        known = resources.catalog.pipelines.get(pipeline)
        # A client with only the broker's address cannot know the pipeline. The intake will.
        self._settings = known.settings if known else None
        self._ahead: Iterator[tuple[SourceFile, Callable[[], Snapshot]]] = iter(())
        """The remote files that were found, each with its copy. They are read several at a time, in that order."""
        self._exports: dict[SourceFile, str] = {}
        """Each with its signature."""

    def find(
        self,
        paths: Sequence[str],
        exclude: Sequence[str],
        include: Sequence[str],
        sites: Sequence[Site],
        *,
        restricted: bool = False,
    ) -> Found:
        """A file that is named directly is taken whatever it is, so that it fails visibly."""
        found, settings = Found(), self._resources.settings
        selection = selection_for(settings, self._settings, sites, exclude, include)
        selection.takes_restricted = restricted
        outputs = [folder for site in sites if (folder := folder_of(site.destination.location))] or ["/"]
        for given in paths:
            source = in_store(settings, given)
            if source and (file := file_in_remote(source)):
                found.roots.append(str(file))
                if reason := selection.reason_to_skip(file.path, given, ()):
                    found.skipped[str(file)] = reason
                else:
                    found.files[str(file)] = file
                continue
            path = source.describe() if source else os.path.abspath(given)  # noqa: PTH100 (a link keeps its own name)
            found.roots.append(path)
            if os.path.isdir(path) or (source and not isinstance(source, FolderSource)):  # noqa: PTH112
                _walk(found, source or FolderSource(given), selection, outputs)
            elif not os.path.lexists(path):
                if source is None:
                    refuse_bare_remote(given)
                raise UsageError(f"{given} does not exist.")
            elif not os.path.isfile(path):  # noqa: PTH113 (Path's raises for an impossible name)
                found.unreadable[path] = "it is not an ordinary file"
            else:
                folder, _, name = path.rpartition("/")
                if reason := selection.reason_to_skip(name, given, ()):
                    found.skipped[path] = reason
                else:
                    holder = FolderSource(folder or "/")
                    holder.outputs, holder.is_named = outputs, True
                    found.files[path] = SourceFile(
                        holder, name, holder.with_access(name, Look("file"), selection).access
                    )
        remote = [file for file in found.files.values() if not isinstance(file.source, FolderSource)]
        self._ahead = zip(remote, candidates.read_ahead(self._copy, remote), strict=True)
        signatures = ((file, file.source.signature(file.path, selection)) for file in remote)
        self._exports = {file: signature for file, signature in signatures if is_export(signature)}
        return found

    def read(self, file: SourceFile) -> Iterator[Candidate | Summary]:
        """A summary is the failure of a JSON input, which is not accepted."""
        is_local = isinstance(file.source, FolderSource)
        copies = (copy for each, copy in (() if is_local else self._ahead) if each == file)
        try:
            if is_local and not self._takes_json(file):
                yield candidates.identify(file, self._pipeline, self._resources.settings.convert.max_file_bytes)
                return
            with next(copies, partial(self._copy, file))() as copy:
                if not self._takes_json(file):
                    yield self._of_remote(file, copy.file)
                    return
                text_file = TextIOWrapper(copy.file, "utf-8-sig", "surrogateescape")
                if not file.path.lower().endswith(JSON_LINES):
                    yield self._input(str(file), text_file.read(_MAX_READ), _LINES_REMEDY)
                    return
                for number, text in enumerate(_lines(text_file), 1):
                    if text.strip() or len(text) == _MAX_READ:
                        yield self._input(f"{file}:{number}", text, "Put each value on one line.")
        except RefusedError as error:
            yield candidates.unread(str(file), self._pipeline, error)

    def unreadable(self, path: str, reason: str | None) -> Candidate:
        return candidates.unread(path, self._pipeline, unreadable(document_name(path), reason))

    @cached_property
    def _spool(self) -> Spool:
        return Spool()

    def _takes_json(self, file: SourceFile) -> bool:
        return self._settings.input == "json" if self._settings else file.path.lower().endswith(JSON_LINES)

    def _copy(self, file: SourceFile) -> Snapshot:
        max_bytes = sys.maxsize if self._takes_json(file) else self._resources.settings.convert.max_file_bytes
        return candidates.copy_of(file, max_bytes)

    def _of_remote(self, file: SourceFile, copy: IO[bytes]) -> Candidate:
        candidate = candidates.of_copy(file, copy, self._pipeline)
        if signature := self._exports.get(file):
            # By its content, it would be a new document in every run.
            candidate.id = document_id(candidate.name, digest(file, signature), self._pipeline)
        # Any other file can be read a second time.
        if signature or self._spool.has_room(copy):
            candidate.content = self._spool.keep(candidate.name, copy)
        return candidate

    def _input(self, source: str, text: str, remedy: str) -> Candidate | Summary:
        if len(text) == _MAX_READ:
            message = f"A JSON input may have {MAX_JSON_INPUT_BYTES:,} bytes. Split it."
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


def _walk(found: Found, source: Source, selection: Selection, outputs: Sequence[str]) -> None:
    if isinstance(source, FolderSource):
        source.outputs = outputs
    listing = source.list(selection)
    if "" in listing.unreadable and not isinstance(source, FolderSource):
        raise CheckFailedError(
            f"{source.describe()} cannot be listed. {listing.unreadable['']}. Nothing was submitted."
        )
    for path in (*listing.files, *listing.undecided):
        look = source.with_access(path, Look("file"), selection) if isinstance(source, FolderSource) else Look("file")
        try:
            reason = look.reason or (source.decide(path, selection) if path in listing.undecided else None)
        except OSError as error:
            listing.unreadable[path] = error.strerror or "it cannot be read"
        else:
            if reason:
                listing.skipped[path] = reason
            else:
                found.files[source.describe(path)] = SourceFile(source, path, look.access)
    found.skipped |= {source.describe(path): reason for path, reason in listing.skipped.items()}
    found.unreadable |= {source.describe(path): reason for path, reason in listing.unreadable.items()}


def _lines(file: IO[str]) -> Iterator[str]:
    """A line past the limit is cut, so that it is never held whole."""
    while line := file.readline(_MAX_READ):
        yield line
        while len(line) == _MAX_READ and not line.endswith("\n"):
            line = file.readline(_MAX_READ)
