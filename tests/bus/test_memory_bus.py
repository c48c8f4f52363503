import pytest

from docsaga.events.bus import names
from docsaga.events.bus.memory import MemoryBus
from tests.bus.contract import BusContract
from tests.bus.mailbox import COMMANDS, bodies, numbered, subscribe


class TestMemoryBus(BusContract):
    @pytest.fixture
    def bus(self):
        return MemoryBus()


def test_a_worker_can_be_started_for_a_command_that_nobody_serves():
    started = []
    bus = MemoryBus(lambda envelope: started.append(subscribe(bus, envelope.queue)[0]))
    bus.publish(numbered(1))
    bus.publish(numbered(1, start=1))
    [mailbox] = started
    assert bodies(mailbox.take(2)) == bodies(numbered(2))


def test_only_a_command_queue_with_no_subscription_at_all_is_unserved():
    unserved = []
    bus = MemoryBus(unserved.append)
    _, subscription = subscribe(bus)
    subscription.pause()
    bus.publish([*numbered(1), *numbered(1, names.INBOX)])
    assert unserved == []
    subscription.close()
    bus.publish(numbered(1))
    assert [envelope.queue for envelope in unserved] == [COMMANDS]
    assert bus.depth(COMMANDS).ready == 2
