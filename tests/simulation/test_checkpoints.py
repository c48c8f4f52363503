"""Properties of checkpoints, over the histories that the simulator makes."""

import dataclasses
from random import Random
from unittest.mock import patch

import msgspec
import pytest

from docsaga.coordinator.documents import checkpoint
from docsaga.coordinator.documents.evolve import fold
from docsaga.coordinator.documents.retirement import Named, named_by, retire
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.saga.stage import SparseList
from docsaga.events.log import codec
from tests.simulation.world import World

SEEDS, CUTS = range(8), 10
NEVER = 10**9


def unfolded(value, seen):
    """Every field and every shared object, without the help of the code that is under test."""
    is_mutable = dataclasses.is_dataclass(value) or (
        isinstance(value, msgspec.Struct) and not value.__struct_config__.frozen
    )
    if is_mutable and id(value) in seen:
        return seen[id(value)]
    if is_mutable:
        seen[id(value)] = len(seen)
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else msgspec.structs.fields(value)
        return {each.name: unfolded(getattr(value, each.name), seen) for each in fields if each.name[0] != "_"}
    if isinstance(value, SparseList):
        return len(value), unfolded(value.members, seen)
    if isinstance(value, dict):
        return type(value), [(key, unfolded(each, seen)) for key, each in value.items()]
    return [unfolded(each, seen) for each in value] if isinstance(value, list) else value


def play(seed, checkpoint_events):
    with patch("secrets.token_hex", lambda _: "mark"):
        (world := World(seed, removes=False, checkpoint_events=checkpoint_events)).run()
    return world


@pytest.fixture(scope="module", params=SEEDS)
def played(request):
    """A world that never wrote a checkpoint, and each of its streams."""
    world = play(request.param, NEVER)
    streams = {}
    for log in world.logs:
        for saga_id, data in log.database.raw.execute("SELECT * FROM journal ORDER BY rowid"):
            streams.setdefault((log.number, saga_id), []).append(codec.decode(saga_id, data))
    return request.param, world, streams


def test_loading_from_any_checkpoint_gives_the_state_that_a_full_replay_does(played):
    seed, _, streams = played
    for (_, saga_id), events in streams.items():
        whole = unfolded(fold(DocumentState(saga_id), events), {})
        retire(what_matters := fold(DocumentState(saga_id), events), Named())
        for cut in Random(seed).sample(range(len(events) + 1), min(CUTS, len(events))):
            state, tail = fold(DocumentState(saga_id), events[:cut]), events[cut:]
            assert unfolded(fold(checkpoint.decode(checkpoint.encode(state)), tail), {}) == whole
            retire(state, named_by(tail))
            retire(loaded := fold(checkpoint.decode(checkpoint.encode(state)), tail), Named())
            assert unfolded(loaded, {}) == unfolded(what_matters, {})


def test_checkpoints_change_no_event_and_no_command_however_late_a_message_is(played):
    seed, without, _ = played
    world = play(seed, 1)
    assert world.history == without.history
    assert [log.commands for log in world.logs] == [log.commands for log in without.logs]
