import pytest

from docsaga.coordinator.mirrors import decision, removals
from docsaga.mirror import reconciler, worker
from tests.simulation.mirror import guarantees
from tests.simulation.mirror.world import World
from tests.simulation.seeds import failure_of

SEEDS = 50
SEEDS_A_TEST = 25


@pytest.mark.parametrize("first", range(0, SEEDS, SEEDS_A_TEST))
def test_a_mirror_loses_nothing_converges_and_tells_the_truth(first):
    failures = [failure for seed in range(first, first + SEEDS_A_TEST) if (failure := failure_of(World, seed))]
    assert not failures, "\n".join(failures)


def test_a_watch_delivers_a_file_once_someone_elses_has_left_its_key():
    """In this seed, the file has no earlier output by then."""
    assert failure_of(World, 3815) is None


def is_caught_by(guarantee):
    return any(guarantee in (failure_of(World, seed) or "") for seed in range(500))


def test_it_catches_a_limit_that_counts_the_additions_and_forgets_its_holds(monkeypatch):
    def judge_afresh(given, policy, now, is_asked):
        due = [row._replace(status="gone", seen_at=now) for row in given.due]
        return removals.judge_removals(given._replace(due=due), policy, now, is_asked=is_asked)

    monkeypatch.setattr(reconciler, "judge_removals", judge_afresh)
    assert is_caught_by(guarantees.HELD)


def test_it_catches_a_removal_in_the_middle_of_a_save(monkeypatch):
    def hasty(facts, policy, now):
        return decision.decide(facts, policy._replace(grace_seconds=0, settle_seconds=0), now)

    monkeypatch.setattr(worker, "decide", hasty)
    assert is_caught_by(guarantees.FRESH_LOOK)


def test_it_catches_a_path_that_is_not_looked_at_again_after_its_run(monkeypatch):
    def forgetful(facts, policy, now):
        return (
            decision.Decision("none", facts.row._replace(status="mirrored"))
            if facts.tried
            else decision.decide(facts, policy, now)
        )

    monkeypatch.setattr(worker, "decide", forgetful)
    assert is_caught_by("14. ")


def test_it_catches_an_allowance_that_frees_a_later_hold(monkeypatch):
    def judge_loosely(given, policy, now, is_asked):
        every_hold = {row.counted_at: "ada" for row in given.due if given.allowed_holds}
        return removals.judge_removals(given._replace(allowed_holds=every_hold), policy, now, is_asked=is_asked)

    monkeypatch.setattr(reconciler, "judge_removals", judge_loosely)
    assert is_caught_by(guarantees.ALLOWED)
