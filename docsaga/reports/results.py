"""Reads back what users' steps returned."""

from typing import Any

from docsaga.coordinator.core.layout import whole_output
from docsaga.coordinator.documents.state import DocumentState
from docsaga.participants.steps.results import Resolver, as_file
from docsaga.settings.pipelines import BUILT_IN_STEPS
from docsaga.wiring.resources import Resources


def read_results(resources: Resources, saga: Saga) -> dict[str, Any]:
    """By step, for the latest run; a list for a step with `each`. What was pruned, or never returned, is None."""
    if saga.run is None or saga.deleting:
        return {}
    resolver = Resolver(resources.working)

    def read(output: Any) -> Any:
        if isinstance(output, list):
            return [read(each) for each in output]
        return resolver.output_if_kept(output) if output and as_file(output.get("result")) else output

    stages = (stage for stage in (*saga.run.kept, *saga.run.stages) if stage.step.name not in BUILT_IN_STEPS)
    return {stage.step.name: read(whole_output(stage)) for stage in stages if stage.finished or stage.complete}
