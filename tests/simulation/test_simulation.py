import pytest

from docsaga.coordinator.core import replies, runs
from docsaga.coordinator.runtime import Coordinator
from tests.simulation.seeds import failure_of
from tests.simulation.world import World

SEEDS = 300
SEEDS_A_TEST = 25


@pytest.mark.parametrize("first", range(0, SEEDS, SEEDS_A_TEST))
def test_the_guarantees_hold_under_chaos_and_everything_comes_to_rest(first):
    failures = list(filter(None, map(failure_of, range(first, first + SEEDS_A_TEST))))
    assert not failures, "\n".join(failures)


def test_a_seed_gives_the_same_history_every_time():
    def history():
        world = World(7)
        world.run()
        return world.referee.history

    assert history() == history() != []


def is_caught_by(guarantee, coordinator_class=Coordinator):
    return any(guarantee in (failure_of(seed, coordinator_class) or "") for seed in range(SEEDS))


def test_it_catches_no_undo_after_a_late_upload(monkeypatch):
    late = replies._late
    monkeypatch.setattr(
        replies, "_late", lambda saga, stage, *rest: [] if stage.destination else late(saga, stage, *rest)
    )
    assert is_caught_by("2. All or nothing")


def test_it_catches_the_reuse_of_a_spent_prefix(monkeypatch):
    prefix = runs._prefix

    def forgetful(saga, *rest):
        saga.spent.clear()
        return prefix(saga, *rest)

    monkeypatch.setattr(runs, "_prefix", forgetful)
    assert is_caught_by("3. Completed stays whole")


def test_it_catches_an_acknowledgement_before_the_commit():
    class Hasty(Coordinator):
        def step(self):
            self._bus.acknowledge(list(self._waiting))
            super().step()

    assert is_caught_by("1. A request that the broker kept is in the log", Hasty)
