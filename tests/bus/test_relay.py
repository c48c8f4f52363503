"""The in-process bus, lent to a worker over a socket."""

import threading
from multiprocessing import Pipe

from docsaga.events.bus import names
from docsaga.events.bus.interface import Depth, Message
from docsaga.events.bus.memory import MemoryBus
from docsaga.events.bus.relay import Relay, RelayedBus
from tests.site import eventually

QUEUE = names.command_queue("upload.out")


def test_both_ends_may_send_more_than_the_socket_holds_and_what_is_held_comes_back_when_the_child_goes():
    bus, (ours, theirs), held = MemoryBus(), Pipe(), []
    relay, child = Relay(ours, bus), RelayedBus(theirs)
    serving = threading.Thread(target=relay.serve, daemon=True)
    serving.start()

    def answer(envelope):
        """On the child's reader, as a worker answers an abort."""
        child.publish([Message(names.INBOX, envelope.message.body)])
        held.append(envelope)
        if len(held) == 1000:
            child.acknowledge(held[:-1])
            theirs.close()

    bus.publish([Message(QUEUE, b"x" * 2000)] * 1000)
    child.subscribe(QUEUE, answer, prefetch=1000)
    threading.Thread(target=child.serve, daemon=True).start()
    eventually(lambda: not serving.is_alive())
    assert (bus.depth(names.INBOX), bus.depth(QUEUE)) == (Depth(1000, 0), Depth(1, 0))
