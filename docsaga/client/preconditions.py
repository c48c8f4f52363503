"""What is checked before anything is submitted."""

from docsaga.errors import UsageError
from docsaga.settings.handler_checks import require_handlers, require_servable
from docsaga.wiring.resources import Resources


def require_own_broker(resources: Resources) -> None:
    if resources.settings.broker_url and not resources.has_log:
        from docsaga.wiring.service import require_unused_broker

        require_unused_broker(resources)


def require_pipeline(resources: Resources, name: str) -> None:
    known = resources.catalog.pipelines
    if name not in known:
        raise UsageError(f"There is no pipeline {name!r}. The settings define {', '.join(known)}.")
    require_handlers(resources.settings, [known[name]])
    require_servable(resources.settings, [known[name]])
    resources.catalog.schema(name)
