"""Takes over the output that a lost log left in a mirror. Each file becomes a revision of this log, as it is."""

import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from docsaga.client.feed import Feed
from docsaga.client.gateway import Gateway
from docsaga.client.sync.mirror import Mirror
from docsaga.events.commands import Rendering
from docsaga.events.conversion import Converted
from docsaga.events.front_matter import FrontMatter
from docsaga.events.log.reading import Status
from docsaga.events.plans import Destination, Plan, Step
from docsaga.events.requests import Request, Submit
from docsaga.events.summary import Summary
from docsaga.events.values import (
    CHUNKS_STEP,
    CHUNKS_SUFFIX,
    CHUNKS_TYPE,
    MARKDOWN_TYPE,
    PICTURES,
    Document,
    File,
    Given,
    Mirrored,
    Notice,
)
from docsaga.participants.convert.formats import content_type
from docsaga.participants.errors import RefusedError
from docsaga.participants.intake.naming import digest, document_name
from docsaga.participants.stores import marks, small_objects
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.working import measure
from docsaga.participants.upload.rendering import unrender
from docsaga.sources import candidates, keys
from docsaga.sources.candidates import Candidate, SourceFile

_VERSION = "unknown"
"""No converter has it, so what is taken over counts as outdated."""


class Adoption(Feed[Candidate, Summary]):
    def __init__(self, gateway: Gateway, mirror: Mirror, stores: list[Store], source_key: str, plan: Plan) -> None:
        super().__init__(gateway)
        self._mirror, self._key = mirror, source_key
        self._plan = replace(plan, steps=tuple(map(_as_adopted, plan.steps)))
        self._stores = {store.location: store for store in stores}
        self._found: dict[str, dict[str, str]] = {}
        """By id and location, the Markdown's key."""
        for fields, location, key in existing_markdown(mirror, stores, source_key):
            if fields.id not in self._found:
                self.waiting.append(Candidate(fields.id, document_name(fields.source), "", []))
            self._found.setdefault(fields.id, {})[location] = key

    def _requests(self, candidate: Candidate, status: Status | None) -> list[Request] | None:
        if status:
            return []
        found = {location: self._read(location, key) for location, key in self._found[candidate.id].items()}
        location, (fields, markdown, place) = max(found.items(), key=lambda each: each[1][0].revision)
        submission = digest("adopted", fields.sha256, self._resources.marked_working.log_id)

        def keep(name: str, content: bytes, kind: str | None = None) -> File:
            kind = kind or mimetypes.guess_type(name)[0] or "application/octet-stream"
            return self._resources.working.keep(
                candidate.id, submission, BytesIO(content), name=name, content_type=kind
            )

        store, folder = self._stores[location], place.stem.removesuffix(place.stem.rpartition("/")[2]) + place.pictures
        names = sorted(
            name for entry in store.list(folder) if re.fullmatch(r"\d{3,}\.\w+", name := entry.key.removeprefix(folder))
        )
        if not set(re.findall(rf"\]\({PICTURES}(\d{{3,}}\.\w+)\)", markdown.decode(errors="replace"))) <= set(names):
            return None  # The pass converts it again.
        pictures = [keep(PICTURES + name, small_objects.read(store, folder + name) or b"") for name in names]
        conversion = Converted(keep("document.md", markdown, MARKDOWN_TYPE), pictures, fields.engine)
        wants_chunks = any(step.name == CHUNKS_STEP for step in self._plan.steps)
        if chunks := wants_chunks and small_objects.read(store, place.stem + CHUNKS_SUFFIX):
            conversion = replace(conversion, chunks=keep(f"document{CHUNKS_SUFFIX}", chunks, CHUNKS_TYPE))
        warnings = tuple(Notice(code, "The details were lost with the earlier log.") for code in fields.warnings)
        original = self._original(candidate, fields, submission)
        mirrored, kept_in = Mirrored(self._key, fields.source), self._resources.working.assumed_location
        request = Submit(
            saga_id=candidate.id,
            request_id=submission,
            document=Document(candidate.name, self._mirror.pipeline, submission, original, None, kept_in, mirrored),
            plan=replace(self._plan, destinations=tuple(each[2] for each in found.values())),
            source=self._mirror.source.describe(fields.source),
            given=Given(msgspec.to_builtins(conversion), warnings, fields.revision),
        )
        return [request]

    def _read(self, location: str, key: str) -> tuple[FrontMatter, bytes, Destination]:
        """Gives the Markdown as the converter made it, and the destination with the keys that are in use there."""
        content = small_objects.read(self._stores[location], key) or b""
        fields, stem = FrontMatter.read(content), key.removesuffix(".md")
        if fields is None:
            raise RefusedError("changed", f"{key} changed while it was being taken over. Run this again.")
        pictures = f"{stem.rpartition('/')[2]}.{PICTURES}"
        link = re.search(re.escape(f"]({quote(pictures)}").encode() + rb"(\d+-\d+/)?\d{3,}\.\w+\)", content)
        pictures += (link[1] or b"").decode() if link else ""
        destination = next(each for each in self._plan.destinations if each.location == location)
        markdown = unrender(content, Rendering(pictures, fields.text()))
        return fields, markdown, replace(destination, stem=stem, pictures=pictures)

    def _original(self, candidate: Candidate, fields: FrontMatter, submission: str) -> File:
        """It is stored only if the source still has the content. If not, the pass replaces or removes it."""
        file, max_bytes = (
            SourceFile(self._mirror.source, fields.source),
            self._resources.settings.convert.max_file_bytes,
        )
        with suppress(RefusedError), candidates.snapshot(file, max_bytes) as copy:
            if measure(copy)[0] == fields.sha256:
                kind = content_type(copy, candidate.name)
                return self._resources.working.keep(
                    candidate.id, submission, copy, name=candidate.name, content_type=kind
                )
        return File(
            candidate.name, f"{candidate.id}/{submission}/{fields.sha256}", fields.sha256, 0, "application/octet-stream"
        )

    def _conclude(self, candidate: Candidate, summary: Summary) -> Iterator[Summary]:
        yield summary

    def _refuse(self, candidate: Candidate, summary: Summary) -> Summary:
        return summary


def existing_markdown(mirror: Mirror, stores: list[Store], source_key: str) -> Iterator[tuple[FrontMatter, str, str]]:
    """Each Markdown file of this source that a destination has: its front matter, location and key."""
    for store in stores:
        location, entries = store.location, () if marks.is_missing_folder(store) else store.list(mirror.prefix)
        for key in (entry.key for entry in entries if entry.key.endswith(".md")):
            fields = FrontMatter.read(small_objects.read(store, key) or b"")
            is_ours = fields and fields.id == keys.mirrored_id(source_key, fields.source)
            if fields and is_ours and _is_its_key(key, fields.source, mirror.prefix, location):
                yield fields, location, key


def _is_its_key(key: str, path: str, prefix: str, location: str) -> bool:
    """A copy that someone has made of our Markdown has our front matter too."""
    variants = ((False, False), (True, False), (True, True))
    stems = (keys.stem_for(path, prefix, location, restricted=one, collides=two) for one, two in variants)
    return key.removesuffix(".md") in stems


def _as_adopted(step: Step) -> Step:
    """A user's step runs again under the same `task.id`. The output is there already, so it may not undo or hold it."""
    if step.name == "convert":
        return replace(step, version=_VERSION)
    return step if step.per_destination else replace(step, optional=True, never_waits=True)
