import pytest
from msgspec.structs import replace

from docsaga.coordinator.documents import commands, forgetting, planning, reaction, signals
from docsaga.coordinator.runtime import Coordinator
from docsaga.coordinator.saga import replies
from docsaga.events.log.retired import Retired
from docsaga.participants.upload import claims, fence
from docsaga.participants.upload.place import Place
from tests.simulation.seeds import failure_of
from tests.simulation.world import World

SEEDS = 50
SEEDS_A_TEST = 25


@pytest.mark.parametrize("first", range(0, SEEDS, SEEDS_A_TEST))
def test_the_guarantees_hold_under_chaos_and_everything_comes_to_rest(first):
    failures = list(filter(None, (failure_of(World, seed) for seed in range(first, first + SEEDS_A_TEST))))
    assert not failures, "\n".join(failures)


def test_a_seed_gives_the_same_history_every_time():
    def history():
        world = World(7)
        world.run()
        return world.history

    assert history() == history() != []


def is_caught_by(guarantee, coordinator_class=Coordinator):
    return any(
        guarantee in (failure_of(World, seed, coordinator_class=coordinator_class) or "") for seed in range(1000)
    )


def test_it_catches_no_undo_after_a_late_upload(monkeypatch):
    late = replies._late
    monkeypatch.setattr(replies, "_late", lambda stage, *rest: [] if stage.branch else late(stage, *rest))
    assert is_caught_by("is left at")


def test_it_catches_the_reuse_of_a_pictures_key(monkeypatch):
    new_delivery = planning._new_delivery
    monkeypatch.setattr(planning, "_new_delivery", lambda *given: replace(new_delivery(*given), pictures="pictures/"))
    assert is_caught_by("3. Completed stays whole")


def test_it_catches_a_fence_that_lets_an_older_command_through(monkeypatch):
    monkeypatch.setattr(fence, "is_superseded", lambda head, target: False)
    assert is_caught_by("10. A revision replaces the last one whole")


def test_it_catches_an_undo_that_does_not_put_the_old_revision_back(monkeypatch):
    restore = commands._restore
    monkeypatch.setattr(
        commands, "_restore", lambda state, *rest: restore(state, *rest) if state.run.goal == "completed" else None
    )
    assert is_caught_by("10. A revision replaces the last one whole")


def test_it_catches_a_log_that_takes_another_logs_folder(monkeypatch):
    monkeypatch.setattr(claims, "owner_of", lambda store, folder: None)
    monkeypatch.setattr(claims, "_is_empty", lambda store, folder: True)
    assert is_caught_by("11. Only what this log put there is touched")


def test_it_catches_a_worker_that_does_not_look_for_the_mark(monkeypatch):
    monkeypatch.setattr(Place, "_verify", lambda place, acted=False: None)
    assert is_caught_by("11. Nothing is done to a place that is not there")


def test_it_catches_an_acknowledgement_before_the_commit():
    class Hasty(Coordinator):
        def step(self):
            self._bus.acknowledge(list(self._waiting))
            super().step()

    assert is_caught_by("1. A request that the broker kept is in the log", Hasty)


def test_it_catches_a_signal_that_is_taken_for_another_revision(monkeypatch):
    on_signal = signals.on_signal
    monkeypatch.setattr(signals, "on_signal", lambda state, it, now: on_signal(state, replace(it, revision=None), now))
    assert is_caught_by("A signal is for its revision")


def test_it_catches_an_old_request_that_brings_a_forgotten_document_back(monkeypatch):
    monkeypatch.setattr(forgetting, "is_from_before", lambda state, request: False)
    monkeypatch.setattr(Retired, "find", lambda *_: {})
    assert is_caught_by("16. A document can be forgotten: Requested")


def test_it_catches_a_late_write_that_is_not_retracted(monkeypatch):
    monkeypatch.setattr(reaction._Reactor, "_retract", lambda reactor, reply: None)
    assert is_caught_by("is left at")
