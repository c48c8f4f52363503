"""Runs one seed, and says how to see it again."""

from docsaga.coordinator.runtime import Coordinator
from tests.simulation.world import World


def failure_of(seed, coordinator_class=Coordinator):
    try:
        World(seed, coordinator_class).run()
    except Exception as error:
        return f"{type(error).__name__}: {str(error)[:300]}\n  to reproduce: python -m tests.simulation {seed} 1"
    return None
