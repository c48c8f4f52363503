"""Opens a source in a store or a remote, and builds the selection of a source's files from the settings."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from docsaga.errors import UsageError
from docsaga.events.plans import FOLDER
from docsaga.participants.convert.dependencies import CONVERTER_VERSION
from docsaga.participants.convert.readers import Readers, has_image_name
from docsaga.participants.intake.naming import digest
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import FolderSettings, key_prefix, location_of
from docsaga.settings import destinations
from docsaga.settings.destinations import Site
from docsaga.settings.schema import PipelineSettings, Settings
from docsaga.sources import keys
from docsaga.sources.candidates import SourceFile
from docsaga.sources.folder import FolderSource
from docsaga.sources.selection import Selection, Wanted
from docsaga.sources.source import AddressError, Source
from docsaga.sources.store import StoreSource

JSON_LINES = (".jsonl", ".ndjson")
_RCLONE = "rclone:"
_CONNECTION_STRING = re.compile(r"[\w.+@ :-]+,[\w,]+=.*:")


def in_store(settings: Settings, given: str, base: str = "") -> Source | None:
    """For `NAME:prefix` and `rclone:REMOTE:PATH`. A path that exists is never taken for one."""
    name, colon, prefix = given.partition(":")
    table = "stores" if name in settings.stores else "destinations" if name in settings.destinations else None
    if not colon or os.path.lexists(given):
        return None
    if table is None:
        return _through_rclone(prefix, base) if given.startswith(_RCLONE) else None
    store = getattr(settings, table)[name]
    if isinstance(store, FolderSettings):
        return FolderSource(location_of(store).removeprefix(FOLDER) + key_prefix(prefix))
    return StoreSource(name, open_store(store, setting=f"{table}.{name}"), prefix)


def shown(settings: Settings, given: str) -> str:
    """What a user typed, without the secrets of a connection string."""
    if given.startswith(_RCLONE) and (source := in_store(settings, given)):
        return source.describe().rstrip("/")
    return f"{given.partition(',')[0]},…" if is_connection_string(given) else given


def is_connection_string(given: str, base: str = "") -> bool:
    """Whether it looks like one of rclone's, which may hold secrets, and is no path that exists."""
    return bool(_CONNECTION_STRING.match(given)) and not os.path.lexists(os.path.join(base, given))  # noqa: PTH118


def refuse_bare_remote(given: str) -> None:
    """For what is no source. It may be a connection string, so only its start is quoted."""
    if (found := re.match(r"(:?[\w.+@ -]+)(?:,[\w,]+=.*)?:", given)) and not os.path.lexists(given):
        raise AddressError(
            f"There is no such folder, and the settings have no store {found[1]}. For a remote of rclone's, "
            "write rclone:REMOTE:PATH."
        )


def at_location(settings: Settings, location: str) -> Source | None:
    """None for a store or a connection string that the settings do not have."""
    if location.startswith(FOLDER):
        return FolderSource(keys.raw_path(location.removeprefix(FOLDER)))
    if location.startswith(_RCLONE):
        return _remote_at(settings, location)
    stores = ((name, location_of(store)) for name, store in (settings.destinations | settings.stores).items())
    found = (f"{name}:{location.removeprefix(start)}" for name, start in stores if location.startswith(start))
    return next((in_store(settings, given) for given in found), None)


def file_in_remote(source: Source) -> SourceFile | None:
    """For a path of rclone's that names one file, which only the remote can tell."""
    if not source.location.startswith(_RCLONE):
        return None
    from docsaga.sources.rclone.source import RcloneSource

    assert isinstance(source, RcloneSource)
    return source.as_file()


def _through_rclone(path: str, base: str) -> Source:
    """A folder of this machine is read directly, since rclone would hide its permissions."""
    from docsaga.sources.rclone.address import Address
    from docsaga.sources.rclone.remote import local_folder
    from docsaga.sources.rclone.source import RcloneSource

    if path.startswith(("/", "./", "../")):
        return FolderSource(path, base)
    folder = local_folder(address := Address.parse(path))
    return FolderSource(folder) if folder else RcloneSource(address)


def _remote_at(settings: Settings, location: str) -> Source | None:
    from docsaga.sources.rclone.address import Address
    from docsaga.sources.rclone.source import RcloneSource

    for given in (location, *(table.source for table in settings.sync.values())):
        with suppress(UsageError):
            address = Address.parse(given.removeprefix(_RCLONE))
            if given.startswith(_RCLONE) and address.is_complete and address.shown == location:
                return RcloneSource(address)
    return None


def selection_for(
    settings: Settings,
    pipeline: PipelineSettings | None,
    sites: Sequence[Site],
    exclude: Sequence[str],
    include: Sequence[str],
) -> Selection:
    """A client with only the broker's address knows no pipeline, and takes every file."""
    own = {site.destination.location for site in (*sites, *destinations.configured(settings).values())}
    own |= {location_of(settings.working_store), f"{FOLDER}{os.path.realpath(settings.home)}/"}
    if pipeline and pipeline.input == "json":
        return Selection(
            exclude, include, own, lambda name: name.lower().endswith((".json", *JSON_LINES)), lambda _: "not JSON"
        )
    if pipeline and pipeline.converts:
        readers = Readers(settings.convert.readers)
        version = f"{CONVERTER_VERSION}-{digest(*sorted(settings.convert.readers), *sorted(include))[:8]}"
        # Other text often holds secrets, so only a pattern that names it takes it.
        images = Wanted(has_image_name, partial(readers.why_skipped, with_images=True))
        return Selection(
            exclude,
            include,
            own,
            readers.has_document_name,
            readers.why_skipped,
            converts=True,
            version=version,
            by_wildcard=images,
        )
    return Selection(exclude, include, own, lambda _: True, lambda _: None)
