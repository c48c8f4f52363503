"""Reads back what users' steps returned."""

from typing import Any

from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.state import DocumentState
from docsaga.participants.steps.results import Resolver, as_file
from docsaga.settings.pipelines import BUILT_IN_STEPS
from docsaga.wiring.resources import Resources


def read_results(resources: Resources, state: DocumentState) -> dict[str, Any]:
    """By step; a list for a step with `each`. What was pruned, or never returned, is None."""
    resolver = Resolver(resources.working)

    def read(output: Any) -> Any:
        if isinstance(output, list):
            return [read(each) for each in output]
        return resolver.output_if_kept(output) if output and as_file(output.get("result")) else output

    return {step: read(output) for step, output in views.step_outputs(state).items() if step not in BUILT_IN_STEPS}
