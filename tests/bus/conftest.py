import pytest

from docsaga.events.bus import names
from docsaga.events.bus.rabbitmq.bus import RabbitBus
from tests.bus.mailbox import eventually
from tests.bus.plain_client import PlainClient
from tests.servers.broker_fixtures import rabbitmq  # noqa: F401
from tests.servers.rabbitmq import RabbitNode


@pytest.fixture
def url(rabbitmq):  # noqa: F811
    """Of an empty virtual host."""
    return rabbitmq.new_vhost()


@pytest.fixture
def connect():
    """Makes buses, and closes them after the test."""
    buses = []

    def connect(url, *, wait=True):
        buses.append(RabbitBus(url))
        if wait:
            # The answer comes after the public queues have been declared.
            eventually(lambda: buses[-1].trouble() is None and buses[-1].depth(names.INBOX))
        return buses[-1]

    yield connect
    for bus in buses:
        bus.close()


@pytest.fixture
def bus(connect, url):
    return connect(url)


@pytest.fixture
def client(url):
    return PlainClient(url)


@pytest.fixture(scope="session")
def rabbitmq_with_tls():
    """Only these tests use it, so they may also crash it."""
    with RabbitNode(tls=True) as node:
        yield node
