"""Gives a renamed or copied file the conversion that its content already has."""

from pathlib import PurePosixPath

import msgspec

from docsaga.client.content import Content
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.state import DocumentState
from docsaga.errors import RequestError
from docsaga.events.conversion import Converted
from docsaga.events.log.mirrors import with_content
from docsaga.events.requests import Submit
from docsaga.events.values import File, Given, Problem
from docsaga.participants.errors import PermanentError
from docsaga.wiring.resources import Resources

_MAX_TRIED = 3


def reused_conversion(resources: Resources, source_key: str, request: Submit) -> Given | None:
    """Its files are copied into the new submission, since the other document may be deleted at any moment."""
    document = request.document
    version = next((step.version for step in request.plan.steps if step.name == "convert"), None)
    duplicate_ids = (
        with_content(resources.database, source_key, document.original.sha256, _MAX_TRIED) if version else []
    )
    for state in resources.load_all(duplicate_ids).values() if duplicate_ids else ():
        # The extension decides how text is read.
        if (
            isinstance(state, Problem)
            or state.document is None
            or _suffix(state.document.name) != _suffix(document.name)
        ):
            continue
        if found := views.reusable_conversion(state, document.original.sha256, version or ""):
            try:
                return Given(msgspec.to_builtins(_copied(resources, state, found[0], request)), found[1])
            except (RequestError, PermanentError):
                continue
    return None


def _copied(resources: Resources, state: DocumentState, conversion: Converted, request: Submit) -> Converted:
    content = Content(state)

    def copy(file: File) -> File:
        with content.open(resources, file) as source:
            where = request.saga_id, request.document.submission
            return resources.working.keep(*where, source, name=file.name, content_type=file.content_type)

    # Alt texts are in the Markdown too. Apart, they are only for the record, and are never delivered.
    descriptions = conversion.descriptions if state.has_copy else None
    files = {
        name: copy(value)
        for name, value in msgspec.structs.asdict(conversion).items()
        if isinstance(value, File) and name != "descriptions"
    }
    pictures = [copy(picture) for picture in conversion.pictures]
    return msgspec.structs.replace(
        conversion, **files, pictures=pictures, descriptions=descriptions and copy(descriptions)
    )


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
