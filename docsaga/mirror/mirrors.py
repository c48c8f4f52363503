"""A mirror: a source, the destinations that get its tree, and which of its files they get."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from docsaga.errors import UsageError
from docsaga.events.log.mirrors import read_sources
from docsaga.participants.stores.settings import key_prefix
from docsaga.settings import destinations
from docsaga.settings.destinations import Site
from docsaga.settings.mistakes import wrong
from docsaga.settings.schema import SyncSettings
from docsaga.sources.folder import FolderSource
from docsaga.sources.opening import in_store, is_connection_string, refuse_bare_remote, selection_for
from docsaga.sources.selection import Selection
from docsaga.sources.source import AddressError, Source
from docsaga.wiring.resources import Resources


class Mirror(NamedTuple):
    name: str
    is_configured: bool
    source: Source
    sites: list[Site]
    selection: Selection
    prefix: str
    pipeline: str
    interval_seconds: float
    has_default_destination: bool
    """Neither --to nor the settings name any."""
    is_plain: bool = True
    """It is as its table in the settings says, so its name alone gives the same mirror."""


def mirrors_for(
    resources: Resources,
    source: str | None = None,
    to: Sequence[str] = (),
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
) -> list[Mirror]:
    """Without `source`, all that are configured. A configured source keeps its settings, however it is named."""
    settings = resources.settings
    if source == "":
        raise UsageError("The source is empty. For the current folder, give a dot.")
    tables = settings.sync
    if source in tables:
        tables = {source: tables[source]}
    elif source is not None:
        opened = _open(resources, source, "")
        tables = {
            name: each for name, each in tables.items() if _source_of(resources, name).location == opened.location
        }
        if not tables:
            if isinstance(opened, FolderSource) and os.path.isfile(opened.root):  # noqa: PTH113 (Path's may raise)
                raise UsageError(f"{source} is a file. Give its folder, or convert it once with `docsaga run`.")
            if isinstance(opened, FolderSource) and not in_store(settings, source):
                refuse_bare_remote(source)
            ad_hoc = SyncSettings(source=source, exclude=tuple(exclude), include=tuple(include))
            return [_mirror(resources, None, opened, ad_hoc, to)]
    return [
        _mirror(
            resources,
            name,
            _source_of(resources, name),
            replace(table, exclude=(*table.exclude, *exclude), include=(*table.include, *include)),
            to,
        )
        for name, table in tables.items()
    ]


def mirrors_to_sync(
    resources: Resources,
    source: str | None,
    to: Sequence[str],
    exclude: Sequence[str],
    include: Sequence[str],
    not_files: Sequence[str] = (),
    *,
    restricted: bool,
) -> list[Mirror]:
    """For a pass that a person or a program asks for. `not_files` are patterns for what the command itself writes."""
    mirrors = mirrors_for(resources, source, to, [*exclude, *not_files], include)
    mirrors = [
        each._replace(is_plain=each.is_configured and not (to or exclude or include or restricted)) for each in mirrors
    ]
    if not mirrors:
        raise UsageError("Name a source, as in `docsaga sync drive --to mirror`, or add [sync.NAME] to the settings.")
    for mirror in mirrors:
        resources.require_pipeline(mirror.pipeline)
        mirror.selection.takes_restricted |= restricted
    return mirrors


def sources_without(resources: Resources, location: str) -> list[str]:
    """The keys of the sources that no longer name a destination: in their settings, or else in their last pass."""
    configured = {each.name: [site.destination.location for site in each.sites] for each in mirrors_for(resources)}
    rows = read_sources(resources.database) if resources.has_log else []
    named = ((row.key, configured.get(row.name, json.decode(row.destinations or "null"))) for row in rows)
    return [key for key, locations in named if locations is not None and location not in locations]


def _source_of(resources: Resources, name: str) -> Source:
    settings, given = resources.settings, resources.settings.sync[name].source
    try:
        # Any other folder that is missing may be a drive that is not mounted yet.
        if is_connection_string(given, settings.base) and not in_store(settings, given, settings.base):
            refuse_bare_remote(given)
        return _open(resources, given, settings.base)
    except AddressError as error:
        raise wrong(settings.file, f"sync.{name}.source", str(error)) from None


def _open(resources: Resources, given: str, base: str) -> Source:
    return in_store(resources.settings, given, base) or FolderSource(given, base)


def _mirror(resources: Resources, name: str | None, source: Source, table: SyncSettings, to: Sequence[str]) -> Mirror:
    settings, pipelines = resources.settings, resources.catalog.pipelines
    if table.pipeline not in pipelines or pipelines[table.pipeline].settings.input != "file":
        known = ", ".join(each for each, pipeline in pipelines.items() if pipeline.settings.input == "file")
        raise wrong(settings.file, f"sync.{name}.pipeline", f"It must name a pipeline that takes files: {known}.")
    pipeline = pipelines[table.pipeline].settings
    configured = [table.to] if isinstance(table.to, str) else table.to
    sites = destinations.named(settings, to) if to else destinations.named(settings, configured, settings.base)
    sites, prefix = sites if pipeline.deliver else [], key_prefix(table.prefix)
    for site in sites:
        if source.location.startswith(site.destination.location + prefix):
            raise UsageError(
                f"{source.describe()} lies inside its own mirror, {site.destination.name}. Give another destination."
            )
    selection = selection_for(settings, pipeline, sites, table.exclude, table.include)
    selection.own = {*selection.own, *(site.destination.location + prefix for site in sites)}
    selection.takes_restricted = table.restricted
    is_default = not (to or configured or settings.destinations)
    return Mirror(
        name or source.name,
        name is not None,
        source,
        sites,
        selection,
        prefix,
        table.pipeline,
        table.interval_seconds,
        is_default,
    )
