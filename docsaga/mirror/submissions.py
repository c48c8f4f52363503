"""Conversions that come with a submission: that of a renamed file's old document, or output that is already there."""

import mimetypes
import re
from contextlib import suppress
from io import BytesIO
from pathlib import PurePosixPath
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
from docsaga.events.front_matter import body_of
from docsaga.events.log.mirrors import with_content
from docsaga.events.plans import Destination, Step
from docsaga.events.requests import Submit
from docsaga.events.values import (
    CHUNKS_STEP,
    CHUNKS_SUFFIX,
    CHUNKS_TYPE,
    MARKDOWN_TYPE,
    PICTURES,
    File,
    Given,
    Notice,
    Problem,
)
from docsaga.mirror.destinations import MirrorStore
from docsaga.participants.convert.formats import content_type
from docsaga.participants.errors import PermanentError, RefusedError
from docsaga.participants.intake.naming import digest
from docsaga.participants.stores.working import measure
from docsaga.participants.upload.rendering import unrender
from docsaga.sources.candidates import SourceFile, snapshot
from docsaga.wiring.resources import Resources

_MAX_TRIED = 3
_PICTURE_NAME = r"\d{3,}\.\w+"
_ADOPTED_VERSION = "unknown"
"""No converter has it, so output that is adopted counts as outdated."""


def reused_conversion(resources: Resources, request: Submit) -> Given | None:
    """From another path with the same content. Its files are copied, since that may be deleted at any moment."""
    document = request.document
    version = next((step.version for step in request.plan.steps if step.name == "convert"), None)
    assert document.mirrored is not None
    ids = (
        with_content(resources.database, document.mirrored.source, document.original.sha256, _MAX_TRIED)
        if version
        else []
    )
    others = [each for each in ids if each != request.saga_id]
    for state in resources.load_all(others).values() if others else ():
        # The extension decides how text is read.
        if (
            isinstance(state, Problem)
            or state.document is None
            or _suffix(state.document.name) != _suffix(document.name)
        ):
            continue
        if found := views.reusable_conversion(state, document.original.sha256, version or ""):
            with suppress(RequestError, PermanentError):
                return Given(msgspec.to_builtins(_copied(resources, state, found[0], request)), found[1])
    return None


def _copied(resources: Resources, state: DocumentState, conversion: Converted, request: Submit) -> Converted:
    content = Content(state)

    def copy(file: File) -> File:
        with content.open(resources, file) as source:
            where = request.saga_id, request.document.submission
            return resources.working.keep(*where, source, name=file.name, content_type=file.content_type)

    # Alt texts are in the Markdown too. Apart, they are only for the record, and are never delivered.
    conversion = conversion if state.has_copy else replace(conversion, descriptions=None)
    files = {name: copy(each) for name, each in msgspec.structs.asdict(conversion).items() if isinstance(each, File)}
    return replace(conversion, **files, pictures=[copy(picture) for picture in conversion.pictures])


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def adoption(resources: Resources, facts: Facts, stores: list[MirrorStore], file: SourceFile) -> Submit:
    """Makes output that the log does not know a revision, as it is. It is then replaced or removed like any other."""
    request, working, by_location = facts.request, resources.marked_working, {each.location: each for each in stores}
    strays = sorted(facts.outputs.strays, key=lambda each: each.fields.revision)
    found = {stray.location: _as_converted(stray, by_location[stray.location]) for stray in strays}
    fields, store = strays[-1].fields, by_location[strays[-1].location]
    markdown, place = found[store.location]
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
    wants_chunks = any(step.name == CHUNKS_STEP for step in request.plan.steps)
    if chunks := wants_chunks and store.read(place.stem + CHUNKS_SUFFIX):
        conversion = replace(conversion, chunks=keep(f"document{CHUNKS_SUFFIX}", chunks, CHUNKS_TYPE))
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
    steps, places = tuple(map(_as_adopted, request.plan.steps)), tuple(each[1] for each in found.values())
    return replace(
        request,
        request_id=submission,
        document=replace(request.document, submission=submission, original=original, kept_in=working.assumed_location),
        plan=replace(request.plan, steps=steps, destinations=places),
        given=Given(msgspec.to_builtins(conversion), tuple(warnings), fields.revision),
    )


def _as_converted(stray: Stray, store: MirrorStore) -> tuple[bytes, Destination]:
    """The Markdown as the converter made it, and the destination with the keys that are in use there."""
    content, stem = store.read(stray.key) or b"", stray.key.removesuffix(".md")
    pictures = f"{stem.rpartition('/')[2]}.{PICTURES}"
    link = re.search(rf"{re.escape(f']({quote(pictures)}')}(\d+-\d+/)?{_PICTURE_NAME}\)".encode(), content)
    pictures += (link[1] or b"").decode() if link else ""
    place = replace(store.destination, stem=stem, pictures=pictures)
    return unrender(body_of(content), Rendering(pictures)), place


def _as_adopted(step: Step) -> Step:
    """A user's step runs again under the same `task.id`. The output is there already, so it may not undo or hold it."""
    if step.name == "convert":
        return replace(step, version=_ADOPTED_VERSION)
    return step if step.per_destination else replace(step, optional=True, never_waits=True)
