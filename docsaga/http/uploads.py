"""What a token's upload may ask for: its id, its pipeline and its destinations.

No answer here depends on a document that the token cannot reach.
"""

from docsaga.events.plans import Plan
from docsaga.events.submissions import DEFAULT_PIPELINE, Options
from docsaga.http.context import AppContext
from docsaga.http.permissions import forbidden
from docsaga.participants.intake.naming import looks_derived
from docsaga.settings import destinations
from docsaga.settings.schema import SyncSettings


def pipelines_of(context: AppContext) -> list[str]:
    """The first is its default. Another source's pipeline may have steps that write to that source's index."""
    if not context.token.is_limited:
        return list(context.resources.catalog.pipelines)
    return list(dict.fromkeys(table.pipeline for table in _tables(context))) or [DEFAULT_PIPELINE]


def destinations_of(context: AppContext) -> list[str]:
    """The configured ones. A token that is limited to sources has those that its sources deliver to."""
    configured = list(destinations.configured(context.resources.settings))
    if not context.token.is_limited:
        return configured
    named = [[table.to] if isinstance(table.to, str) else table.to or configured for table in _tables(context)]
    return [name for name in configured if any(name in each for each in named)]


def checked_plan(context: AppContext, options: Options) -> Plan:
    token, resources = context.token, context.resources
    if options.id and token.is_limited:
        raise forbidden(f"The token {token.name} is limited to sources, so it cannot choose an id. Leave the id out.")
    # Such an id may be that of a file which was withdrawn from a mirror, or which a mirror has yet to take.
    if options.id and looks_derived(options.id) and not (token.may("manage") or context.queries.find(options.id)):
        raise forbidden("Only an admin may choose a new id that ends in a hyphen and 16 hex digits. Choose another.")
    if not token.is_limited:
        return resources.catalog.plan(options)
    if options.pipeline not in (pipelines := pipelines_of(context)):
        raise forbidden(f"The token {token.name} may use only these pipelines: {', '.join(pipelines)}.")
    if not set(options.destinations) <= set(allowed := destinations_of(context)):
        raise forbidden(f"The token {token.name} may name only these destinations: {', '.join(allowed) or 'none'}.")
    sites = destinations.configured(resources.settings)
    return resources.catalog.plan_for([sites[name] for name in options.destinations or allowed], options)


def _tables(context: AppContext) -> list[SyncSettings]:
    tables = context.resources.settings.sync
    return [tables[name] for name in context.token.sources or () if name in tables]
