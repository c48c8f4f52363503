"""One RabbitMQ and one PostgreSQL for each test process. A conftest.py imports the fixtures that it needs."""

import pytest

from tests.servers.postgres import Postgres
from tests.servers.process import started
from tests.servers.rabbitmq import RabbitNode


@pytest.fixture(scope="session")
def rabbitmq(pytestconfig):
    """Shared: take a `new_vhost()`, and leave the node running."""
    return started(RabbitNode, pytestconfig)


@pytest.fixture(scope="session")
def postgres(pytestconfig):
    """Shared: take a `new_database()`, and leave the server running."""
    return started(Postgres, pytestconfig)
