"""Conversions that come with a submission: that of a renamed file's old document, or output that is already there."""

import mimetypes
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from docsaga.client.history import Content
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.mirrors.decision import Facts
from docsaga.coordinator.mirrors.facts import Stray
from docsaga.errors import RequestError
from docsaga.events.commands import Rendering
from docsaga.events.conversion import Converted
from docsaga.events.front_matter import body_of, properties_in
from docsaga.events.log.mirrors import completed_with
from docsaga.events.plans import Destination, Step
from docsaga.events.requests import Submit
from docsaga.events.values import (
    CHUNKS_STEP,
    CHUNKS_SUFFIX,
    CHUNKS_TYPE,
    DOCLING_STEP,
    DOCLING_SUFFIX,
    JSON_TYPE,
    MARKDOWN_TYPE,
    PICTURES,
    TEXT_SUFFIXES,
    File,
    Given,
    Notice,
    Problem,
)
from docsaga.mirror.destinations import MirrorStore
from docsaga.participants.convert.formats import content_type, extension_of
from docsaga.participants.convert.readers import Readers, is_function
from docsaga.participants.errors import PermanentError, RefusedError
from docsaga.participants.intake.naming import digest, output_name
from docsaga.participants.stores.digests import measure
from docsaga.participants.upload.rendering import unrender
from docsaga.settings.pipelines import with_sidecars
from docsaga.sources.candidates import SourceFile, snapshot
from docsaga.wiring.resources import Resources

_MAX_TRIED = 3
_PICTURE_NAME = r"\d{3,}\.\w+"
_OUR_CHUNKS = re.compile(rb'\{"text":".*","headings":\[.*\],"pages":\[[\d,]*\],"sha256":"\w{64}"|\Z')
_OUR_DOCLING_JSON = re.compile(rb'\{"schema_name":"DoclingDocument","version":"[\d.]+","name":"document",')
"""How the converter's files start. Other programs write files with such names too."""
_ADOPTED_VERSION = "unknown"
"""No converter has it, so output that is adopted counts as outdated."""


def with_reused_conversions(resources: Resources, source: str, requests: Sequence[Submit]) -> Iterator[Submit]:
    """Each with the conversion of another path that has the same content, if there is one."""
    digests = {each.document.original.sha256 for each in requests}
    others = resources.with_retry(lambda: completed_with(resources.database, source, digests, _MAX_TRIED))
    for request in requests:
        ids = others.get(request.document.original.sha256)
        yield replace(request, given=_reused_conversion(resources, request, ids)) if ids else request


def _reused_conversion(resources: Resources, request: Submit, ids: list[str]) -> Given | None:
    """Its files are copied, since the other document may be deleted at any moment."""
    document = request.document
    if (step := next((each for each in request.plan.steps if each.name == "convert"), None)) is None:
        return None
    for state in resources.load_all(ids).values():
        if isinstance(state, Problem) or state.document is None:
            continue
        found = views.reusable_conversion(state, document.original.sha256, step)
        if found and _are_read_alike(resources, (state.document.name, document.name), found[0].engine):
            with suppress(RequestError, PermanentError):
                return Given(msgspec.to_builtins(_copied(resources, state, found[0], request)), found[1])
    return None


def _copied(resources: Resources, state: DocumentState, conversion: Converted, request: Submit) -> Converted:
    content = Content(state)

    def copy(file: File) -> File:
        """The old name must not go along, since that document may be forgotten."""
        suffix = next((each for each in TEXT_SUFFIXES if file.name.endswith(each)), None)
        name = output_name(request.document.name, suffix) if suffix else file.name
        with content.open(resources, file) as source:
            where = request.saga_id, request.document.submission
            return resources.working.keep(*where, source, name=name, content_type=file.content_type)

    # Alt texts are in the Markdown too. Apart, they are only for the record, and are never delivered.
    conversion = conversion if state.has_copy else replace(conversion, descriptions=None)
    files = {name: copy(each) for name, each in msgspec.structs.asdict(conversion).items() if isinstance(each, File)}
    return replace(conversion, **files, pictures=[copy(picture) for picture in conversion.pictures])


def _are_read_alike(resources: Resources, names: tuple[str, str], engine: str) -> bool:
    """The extension decides how text is read, and who reads a file. A user's reader is given the whole name."""
    if is_function(engine.partition(" + ")[0]):
        return names[0] == names[1]
    readers = Readers(resources.settings.convert.readers)
    return len({(extension_of(name), readers.ending_of(name)) for name in names}) == 1


def adoption(resources: Resources, facts: Facts, stores: list[MirrorStore], file: SourceFile) -> Submit:
    """Makes output that the log does not know a revision, as it is. It is then replaced or removed like any other."""
    request, working, by_location = facts.request, resources.marked_working, {each.location: each for each in stores}
    strays = sorted(facts.outputs.strays, key=lambda each: each.fields.revision)
    found = {stray.location: _as_converted(stray, by_location[stray.location]) for stray in strays}
    fields, store = strays[-1].fields, by_location[strays[-1].location]
    markdown, properties, place = found[store.location]
    submission = digest("adopted", fields.sha256, working.log_id, facts.state.version)

    def keep(name: str, content: bytes, kind: str | None = None) -> File:
        kind = kind or mimetypes.guess_type(name)[0] or "application/octet-stream"
        return working.keep(request.saga_id, submission, BytesIO(content), name=name, content_type=kind)

    folder = place.stem.removesuffix(place.stem.rpartition("/")[2]) + place.pictures
    names = sorted(
        name for each in store.store.list(folder) if re.fullmatch(_PICTURE_NAME, name := each.key.removeprefix(folder))
    )
    pictures = [keep(PICTURES + name, store.read(folder + name) or b"") for name in names]
    conversion = Converted(keep("document.md", markdown, MARKDOWN_TYPE), pictures, fields.engine)
    if properties:
        conversion = replace(conversion, properties=keep("properties.json", properties, JSON_TYPE))
    # These are taken whatever the settings now are, or they would outlast their document.
    if (chunks := store.read(place.stem + CHUNKS_SUFFIX)) is not None and _OUR_CHUNKS.match(chunks):
        conversion = replace(conversion, chunks=keep(f"document{CHUNKS_SUFFIX}", chunks, CHUNKS_TYPE))
    if _OUR_DOCLING_JSON.match(docling := store.read(place.stem + DOCLING_SUFFIX) or b""):
        docling = unrender(docling, Rendering(place.pictures, is_docling=True))
        conversion = replace(conversion, docling_json=keep(f"document{DOCLING_SUFFIX}", docling, JSON_TYPE))
    warnings = [Notice(code, "The details were lost with the earlier log.") for code in fields.warnings]
    # Markdown that has lost a picture is the conversion of no content, so the file is converted again.
    is_whole = set(re.findall(rf"\]\({PICTURES}({_PICTURE_NAME})\)", markdown.decode(errors="replace"))) <= set(names)
    sha256, name = fields.sha256 if is_whole else "", request.document.name
    original = File(name, f"{request.saga_id}/{submission}/{'0' * 64}", sha256, 0, "application/octet-stream")
    if facts.look.kind == "file":
        with suppress(RefusedError), snapshot(file, resources.settings.convert.max_file_bytes) as copy:
            if measure(copy)[0] == sha256:
                original = working.keep(
                    request.saga_id, submission, copy, name=name, content_type=content_type(copy, name)
                )
    steps, places = tuple(_as_adopted(request.plan.steps, conversion)), tuple(each[2] for each in found.values())
    return replace(
        request,
        request_id=submission,
        document=replace(request.document, submission=submission, original=original, kept_in=working.assumed_location),
        plan=replace(request.plan, steps=steps, destinations=places),
        given=Given(msgspec.to_builtins(conversion), tuple(warnings), fields.revision),
    )


def _as_converted(stray: Stray, store: MirrorStore) -> tuple[bytes, bytes | None, Destination]:
    """The Markdown and properties as the converter made them, and the destination with the keys in use there."""
    content, stem = store.read(stray.key) or b"", stray.key.removesuffix(".md")
    pictures = f"{stem.rpartition('/')[2]}.{PICTURES}"
    link = re.search(rf"{re.escape(f']({quote(pictures)}')}(\d+-\d+/)?{_PICTURE_NAME}\)".encode(), content)
    pictures += (link[1] or b"").decode() if link else ""
    place = replace(store.destination, stem=stem, pictures=pictures)
    return unrender(body_of(content), Rendering(pictures)), properties_in(content), place


def _as_adopted(steps: tuple[Step, ...], conversion: Converted) -> Iterator[Step]:
    """A user's step runs again under the same `task.id`. The output is there already, so it may not undo or hold it."""
    sidecars = {CHUNKS_STEP: conversion.chunks, DOCLING_STEP: conversion.docling_json}
    for step in steps:
        if step.name == "convert":
            yield replace(step, version=_ADOPTED_VERSION)
        elif step.name == "markdown":
            after = next((each.after for each in steps if each.name in sidecars), step.after)
            yield from with_sidecars(replace(step, after=after), [name for name, file in sidecars.items() if file])
        elif step.name not in sidecars:
            yield step if step.per_destination else replace(step, optional=True, never_waits=True)
