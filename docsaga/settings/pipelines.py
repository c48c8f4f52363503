"""Builds each pipeline's plan from the settings, and refuses one that is wrong."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from docsaga.events.conversion import Dependencies
from docsaga.events.plans import Code, Plan, Projection, Retry, Step
from docsaga.events.submissions import DEFAULT_PIPELINE
from docsaga.events.values import CHUNKS_STEP, DOCLING_STEP
from docsaga.participants.convert.dependencies import fingerprints, settings_values
from docsaga.settings.mistakes import wrong
from docsaga.settings.schema import NAME_PATTERN, PipelineSettings, Settings, StepSettings

BUILT_IN_STEPS = ("input", "convert", "pictures", CHUNKS_STEP, DOCLING_STEP, "markdown")

_SIDECAR_FIELDS = {CHUNKS_STEP: "chunks", DOCLING_STEP: "docling_json"}
"""By the step that delivers it, a file's field in the conversion. The setting that asks for it has that name too."""
_RESERVED = {*BUILT_IN_STEPS, "all", "copy", "intake", "record", "upload"}
_MAX_DELAY_SECONDS = 60


class Pipeline(NamedTuple):
    name: str
    plan: Plan
    """Without destinations."""
    settings: PipelineSettings
    table: str
    """Where its steps are in the settings."""

    @property
    def own_steps(self) -> list[tuple[Step, StepSettings]]:
        return [(step, self.settings.steps[step.name]) for step in self.plan.steps if step.name not in BUILT_IN_STEPS]


def build_pipelines(settings: Settings) -> dict[str, Pipeline]:
    default = PipelineSettings(deliver=True, steps=settings.steps)
    pipelines = {DEFAULT_PIPELINE: _Builder(settings, DEFAULT_PIPELINE, default, "steps").build()}
    for name, pipeline in settings.pipelines.items():
        _require_name(settings, f"pipelines.{name}", name, {DEFAULT_PIPELINE, *settings.steps})
        if not pipeline.steps and not pipeline.converts:
            raise wrong(settings.file, f"pipelines.{name}", f"It has no steps. Add [pipelines.{name}.steps.NAME].")
        pipelines[name] = _Builder(settings, name, pipeline, f"pipelines.{name}.steps").build()
    return pipelines


def with_sidecars(markdown: Step, names: Sequence[str]) -> list[Step]:
    """The steps with these names, which wait for all that the Markdown does, and then its own, which waits for them."""
    sidecars = [replace(markdown, name=name, each=f"convert.{_SIDECAR_FIELDS[name]}") for name in names]
    return [*sidecars, replace(markdown, after=tuple(names) or markdown.after)]


def _require_name(settings: Settings, setting: str, name: str, taken: set[str]) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise wrong(settings.file, setting, "A name is up to 40 letters, digits, hyphens and underscores.")
    if name in _RESERVED or name in taken:
        raise wrong(settings.file, setting, f'The name "{name}" is taken. Choose another.')


class _Builder:
    def __init__(self, settings: Settings, name: str, pipeline: PipelineSettings, table: str) -> None:
        self._settings, self._name, self._pipeline, self._table = settings, name, pipeline, table
        self._steps: dict[str, Step] = {}

    def build(self) -> Pipeline:
        self._add_built_in_steps()
        for name, own in self._pipeline.steps.items():
            _require_name(self._settings, f"{self._table}.{name}", name, set())
            self._steps[name] = self._own_step(name, own)
        for name in self._pipeline.steps:
            self._require_known_inputs(self._steps[name])
        if self._pipeline.deliver:
            self._hold_pictures()
            self._hold_markdown()
        projection = Projection("record", "convert") if self._settings.record and self._pipeline.converts else None
        plan = Plan(tuple(self._steps[name] for name in self._in_order()), projection=projection)
        return Pipeline(self._name, plan, self._pipeline, self._table)

    def _add_built_in_steps(self) -> None:
        settings, upload, pipeline = self._settings, self._settings.upload, self._pipeline
        quick = Retry(3, 1, _MAX_DELAY_SECONDS)
        fanned_out = {own.each.partition(".")[0] for own in pipeline.steps.values() if own.each}
        if pipeline.input == "json" and "input" in fanned_out:
            self._steps["input"] = Step("input", "intake", quick, 600, repeatable=True)
        if pipeline.converts:
            version, limits = fingerprints(settings.convert)
            step = Step("convert", "convert", quick, settings.convert.timeout_seconds, repeatable=True, splits=True)
            dependencies = Dependencies(tuple(settings_values(settings.convert).items()))
            self._steps["convert"] = replace(step, version=version, limits=limits, dependencies=dependencies)
        if pipeline.deliver:
            self._steps["pictures"] = pictures = Step(
                "pictures",
                "upload",
                Retry(upload.attempts, 1, _MAX_DELAY_SECONDS),
                upload.timeout_seconds,
                after=tuple(name for name, own in pipeline.steps.items() if own.before_pictures),
                each="convert.pictures",
                per_destination=True,
                undo=True,
                deadline_seconds=upload.deadline_seconds,
            )
            self._steps["markdown"] = replace(
                pictures, name="markdown", each="convert.markdown", after=("pictures",), overwrites=True
            )

    def _own_step(self, name: str, own: StepSettings) -> Step:
        after = (own.after,) if isinstance(own.after, str) else own.after
        code = None
        if own.handler:
            undo = self._absolute(own.undo) if isinstance(own.undo, str) else None
            takes_json = self._pipeline.input == "json"
            code = Code(self._absolute(own.handler), self._settings.base, own.memory_limit_bytes, undo, takes_json)
        return Step(
            name,
            name if self._name == DEFAULT_PIPELINE else f"{self._name}.{name}",
            Retry(own.attempts, own.retry_delay_seconds, max(own.retry_delay_seconds, own.max_retry_delay_seconds)),
            own.timeout_seconds,
            after=(("convert",) if self._pipeline.converts else ()) if after is None else after,
            each=own.each,
            undo=bool(own.undo),
            deadline_seconds=own.deadline_seconds,
            optional=own.optional,
            window=own.window,
            code=code,
        )

    def _absolute(self, handler: str) -> str:
        source, _, function = handler.rpartition(":")
        return f"{Path(self._settings.base, source)}:{function}" if source.endswith(".py") else handler

    def _require_known_inputs(self, step: Step) -> None:
        source, _, field = (step.each or "").partition(".")
        for key, names in (("after", step.after), ("each", [] if step.each is None else [source])):
            for name in names:
                if name not in self._steps:
                    raise self._wrong(step, key, f'There is no step "{name}". The steps are {", ".join(self._steps)}.')
        if not step.each:
            return
        if source in ("convert", "pictures", "markdown") and step.each != "convert.pictures":
            raise self._wrong(step, "each", 'The one list that the built-in steps give is "convert.pictures".')
        if not field and not self._steps[source].each:
            raise self._wrong(step, "each", f'Name a list that "{source}" returns, as in "{source}.items".')
        if field == "result" and (source == "input" or self._steps[source].code):
            raise self._wrong(step, "each", 'A list that is fanned out over cannot be called "result".')

    def _hold_pictures(self) -> None:
        """The pictures wait for the steps that hold the Markdown, so that a rejected document's are never published."""
        later, pictures = self._from_on("pictures"), self._steps["pictures"]
        held_by = (
            name
            for name, own in self._pipeline.steps.items()
            if own.before_pictures or (own.before_pictures is None and own.before_markdown and name not in later)
        )
        self._steps["pictures"] = replace(pictures, after=tuple(held_by))

    def _hold_markdown(self) -> None:
        """The Markdown waits for every step of the user's that does not itself come after it."""
        later = self._from_on("markdown")
        held_by = (name for name, own in self._pipeline.steps.items() if own.before_markdown and name not in later)
        markdown = replace(self._steps["markdown"], after=("pictures", *held_by))
        sidecars = [name for name, field in _SIDECAR_FIELDS.items() if getattr(self._settings.convert, field)]
        self._steps |= {step.name: step for step in with_sidecars(markdown, sidecars)}

    def _from_on(self, first: str) -> set[str]:
        """That step, and all that come after it."""
        later = {first}
        for name in self._in_order():
            if later & self._parents(name):
                later.add(name)
        return later

    def _parents(self, name: str) -> set[str]:
        step = self._steps[name]
        return {*step.after, *([step.each.partition(".")[0]] if step.each else [])}

    def _in_order(self) -> list[str]:
        try:
            return list(TopologicalSorter({name: sorted(self._parents(name)) for name in self._steps}).static_order())
        except CycleError as error:
            cycle = error.args[1]
            at = next(index for index in range(len(cycle) - 1) if cycle[index] not in BUILT_IN_STEPS)
            first = self._steps[cycle[at]]
            key = "after" if cycle[:-1][at - 1] in first.after else "each"
            raise self._wrong(first, key, f"These steps form a cycle: {' → '.join(cycle)}.") from None

    def _wrong(self, step: Step, key: str, message: str) -> Exception:
        return wrong(self._settings.file, f"{self._table}.{step.name}.{key}", message)
