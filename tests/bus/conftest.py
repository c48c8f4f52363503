import pytest

from docsaga.events.bus.rabbitmq.bus import RabbitBus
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
        assert not wait or buses[-1].wait_until_connected(30), buses[-1].trouble()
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
