"""The plans that the settings define, as a submission gets them."""

import threading
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING

import msgspec
from cachetools import TTLCache, cached
from msgspec.structs import replace

from docsaga.events.plans import Plan, Webhook
from docsaga.events.submissions import Options
from docsaga.participants.convert.dependencies import engine_values
from docsaga.participants.errors import PermanentError, RefusedError
from docsaga.settings import destinations
from docsaga.settings.destinations import Site
from docsaga.settings.mistakes import wrong
from docsaga.settings.pipelines import Pipeline, build_pipelines
from docsaga.settings.schema import Settings

if TYPE_CHECKING:
    from docsaga.settings.input_schemas import InputSchema

BULK_FROM = 20
"""A command about this many documents runs them at bulk priority, unless it is told otherwise."""
LARGE_JOB = 400
"""From this many documents on, the embedded service's workers gain more from processes of their own than these cost."""
MAX_JSON_INPUT_BYTES = 15 * 2**20
ENGINES_KEPT_SECONDS = 5
"""Asking what is installed starts a program. A service still notices an installation soon."""


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sites = destinations.configured(settings)
        self.pipelines = build_pipelines(settings)
        self._schemas: dict[str, InputSchema] = {}
        # Someone with only the system's addresses must not strip a document of the system's steps and webhooks.
        self.is_partial = settings.file is None and bool(settings.database_url or settings.broker_url)
        webhooks = tuple(Webhook(name, each.states) for name, each in sorted(settings.notify.items()))
        self._engines = cached(TTLCache(2, ENGINES_KEPT_SECONDS), lock=threading.Lock())(self._find_engines)
        self.webhooks = None if self.is_partial and not webhooks else webhooks

    def plan(self, options: Options) -> Plan:
        """For a submission from outside, which may name only what is configured."""
        if not self._sites.keys() >= set(options.destinations):
            message = f"The request names a destination that is not configured. Known: {', '.join(self._sites)}."
            raise PermanentError("unknown_destination", message, acted=False)
        return self.plan_for([self._sites[name] for name in options.destinations or self._sites], options)

    def plan_for(self, sites: Sequence[Site], options: Options) -> Plan:
        pipeline = self._pipeline(options.pipeline)
        plan = _at_priority(pipeline, bulk=options.priority == "bulk")
        return replace(plan, destinations=destinations.distinct(sites) if pipeline.settings.deliver else ())

    def todays_plans(self, *, bulk: bool, engines: frozenset[str] | None = None) -> dict[str, Plan]:
        """`engines` names the only ones that matter, which spares asking about the others."""
        if self.is_partial:
            return {}
        every = tuple(site.destination for site in self._sites.values()) if self._settings.destinations else ()
        plans = {
            name: self.with_engines(_at_priority(each, bulk=bulk), engines) for name, each in self.pipelines.items()
        }
        return {name: replace(plan, destinations=every) for name, plan in plans.items()}

    def with_engines(self, plan: Plan, only: frozenset[str] | None = None) -> Plan:
        """For judging earlier conversions. A single submission does without, since it takes time to ask."""
        steps = (
            replace(step, dependencies=replace(each, engines=self._engines(only)))
            if (each := step.dependencies)
            else step
            for step in plan.steps
        )
        return replace(plan, steps=tuple(steps))

    def takes_json(self, pipeline: str) -> bool:
        return self._pipeline(pipeline).settings.input == "json"

    def check_input(self, pipeline: str, source: IO[bytes]) -> None:
        """Refuses what a pipeline for JSON cannot take. `source` is left at its start."""
        if not self.takes_json(pipeline):
            return
        source.seek(0)
        content = source.read(MAX_JSON_INPUT_BYTES + 1)
        source.seek(0)
        if len(content) > MAX_JSON_INPUT_BYTES:
            raise RefusedError("too_large", f"A JSON input may have {MAX_JSON_INPUT_BYTES:,} bytes. Split it.", False)
        try:
            value = msgspec.json.decode(content.removeprefix(b"\xef\xbb\xbf"))
            schema = self.schema(pipeline)
            fault = schema.fault(value) if schema else None
        except (ValueError, RecursionError):
            fault = "it is not JSON"
        if fault:
            raise RefusedError(
                "invalid_input", f'The input is not valid for the pipeline "{pipeline}": {fault}.', False
            )

    def schema(self, pipeline: str) -> "InputSchema | None":
        path = self.pipelines[pipeline].settings.schema
        if path and pipeline not in self._schemas:
            from docsaga.settings.input_schemas import InputSchema

            try:
                self._schemas[pipeline] = InputSchema(path)
            except ValueError as error:
                raise wrong(self._settings.file, f"pipelines.{pipeline}.schema", str(error)) from None
        return self._schemas.get(pipeline)

    def _find_engines(self, only: frozenset[str] | None) -> tuple[tuple[str, str], ...]:
        # With a broker the workers may be elsewhere, and this machine's libraries say nothing about theirs.
        with_versions = not self._settings.broker_url
        return tuple(engine_values(self._settings.convert, with_versions=with_versions, only=only).items())

    def _pipeline(self, name: str) -> Pipeline:
        if name not in self.pipelines:
            message = f"The request names a pipeline that is not configured. Known: {', '.join(self.pipelines)}."
            raise PermanentError("unknown_pipeline", message, acted=False)
        return self.pipelines[name]


def _at_priority(pipeline: Pipeline, *, bulk: bool) -> Plan:
    # A worker in another language may know only the normal queue.
    one_queue = {step.name for step, own in pipeline.own_steps if not own.handler and not own.bulk_queue}
    steps = tuple(replace(step, bulk=bulk and step.name not in one_queue) for step in pipeline.plan.steps)
    return replace(pipeline.plan, steps=steps)
