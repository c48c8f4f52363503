"""Turns a plan into stages, and finds each stage's items in the outputs before it."""

from typing import Any

from docsaga.coordinator.core.stage import Stage
from docsaga.coordinator.core.state import Run, Saga
from docsaga.events.history import RunStarted
from docsaga.events.plans import Plan, Step
from docsaga.events.values import Document, Output


def ancestry(plan: Plan) -> dict[str, frozenset[str]]:
    ancestors: dict[str, frozenset[str]] = {}
    for step in plan.steps:
        parents = {*step.after, step.each.partition(".")[0]} if step.each else set(step.after)
        ancestors[step.name] = frozenset(parents).union(*(ancestors[parent] for parent in parents))
    return ancestors


def lay_out(saga: Saga, document: Document, event: RunStarted) -> Run:
    ancestors = ancestry(event.plan)
    kept = [saga.stages[run, name] for name, run in event.kept.items()]
    stages: list[Stage] = []
    for step in event.plan.steps:
        if step.name in event.kept:
            continue
        before = ancestors[step.name]
        inputs = [stage for stage in (*kept, *stages) if stage.step.name in before]
        if not step.per_destination:
            epoch = _epoch(saga, step, document, inputs, event.run)
            stages.append(Stage(event.run, step.name, step, document, epoch, None, "", before, inputs))
            continue
        for destination in event.plan.destinations:
            if destination.slug in event.prefixes and step.name not in destination.omits:
                name, prefix = f"{step.name}.{destination.slug}", event.prefixes[destination.slug]
                stages.append(Stage(event.run, name, step, document, event.run, destination, prefix, before, inputs))
    return Run(event.run, event.plan, stages, kept, event.traceparent)


def _epoch(saga: Saga, step: Step, document: Document, inputs: list[Stage], run: int) -> int:
    """Work that cannot be undone keeps its idempotency keys in a new run, unless its input was made anew."""
    earlier = saga.stages.get((run - 1, step.name))
    same_work = earlier and not earlier.step.undo and earlier.document == document
    return earlier.epoch if earlier and same_work and all(stage.epoch < run for stage in inputs) else run


def open_ready_stages(run: Run) -> None:
    for stage in run.stages:
        if stage.items is None and all(earlier.complete for earlier in stage.inputs):
            stage.items = _items(stage)


def _items(stage: Stage) -> list[Any]:
    if stage.step.each is None:
        return [None]
    source_name, _, field = stage.step.each.partition(".")
    outputs = [
        task.output
        for source in stage.inputs
        if source.step.name == source_name
        for task in source.tasks
        if task.output is not None
    ]
    if not field:
        return outputs
    # A field that is no list is one item, which is how the Markdown is delivered.
    values = [output[field] for output in outputs if field in output]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def fan_out_fields(plan: Plan, step: Step) -> tuple[str, ...]:
    sources = (later.each.partition(".") for later in plan.steps if later.each)
    return tuple(dict.fromkeys(field for name, _, field in sources if name == step.name and field))


def outputs_for(stage: Stage, index: int) -> dict[str, Any]:
    """A stage that fans out gets no lists, or its commands together would grow with the square of its items."""
    outputs: dict[str, Any] = {}
    for earlier in stage.inputs:
        if earlier.destination:
            continue
        if stage.step.each is None:
            outputs[earlier.step.name] = whole_output(earlier)
        elif earlier.step.each is None:
            outputs[earlier.step.name] = _without_lists(earlier.tasks[0].output if earlier.tasks else None)
        elif earlier.step.each == stage.step.each and index < len(earlier.tasks):
            outputs[earlier.step.name] = _without_lists(earlier.tasks[index].output)
    return outputs


def whole_output(stage: Stage) -> Output | list[Output | None] | None:
    outputs = [task.output for task in stage.tasks]
    return outputs if stage.step.each else next(iter(outputs), None)


def _without_lists(output: Output | None) -> Output | None:
    return output and {name: value for name, value in output.items() if not isinstance(value, list)}
